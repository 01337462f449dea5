//! An OpenCL sketch in the making, and its objects.

use crate::choices::Choices;
use crate::routine::Var;
use tenure_model::{Function, Kind, Operation, Type, Version};

/// The kinds that have a count of references.
pub(super) const COUNTED: [Kind; 11] = {
    use Kind::*;
    [
        SubDevice, Context, Queue, Buffer, SubBuffer, Image, Sampler, Program, Kernel, Event,
        UserEvent,
    ]
};

/// The kinds of parent that [`Sketch::create`] can give an object.
pub(super) fn parents(kind: Kind) -> &'static [Kind] {
    use Kind::*;
    match kind {
        Context => &[SubDevice],
        Queue => &[Context, SubDevice],
        Buffer | Sampler | Program | UserEvent => &[Context],
        SubBuffer | Image => &[Context, Buffer],
        Kernel => &[Context, Program],
        Event => &[Context, Queue, Buffer, SubBuffer, Image, Kernel, UserEvent],
        _ => &[],
    }
}

pub(super) struct Sketch<'a, 'bytes> {
    pub choices: Choices<'a, 'bytes>,
    pub version: Version,
    pub objects: Vec<Object>,
    /// The one in which new objects are made.
    pub context: Option<Var>,
    /// What `main` does first.
    pub set_up: Vec<String>,
    /// What it does once the acts are over: first the waits, and then what they make safe.
    pub waits: Vec<String>,
    pub clean_up: Vec<String>,
    names: usize,
}

pub(super) struct Object {
    pub name: String,
    pub kind: Kind,
    pub context: Option<Var>,
    /// A context's sub-device.
    device: Option<Var>,
    pub is_built: bool,
    pub need: Need,
}

/// How long an object's one reference must be kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    ForSetUp,
    ForActs,
    ToTheEnd,
    /// Its release has been written, or it has no count.
    Released,
}

impl<'a, 'bytes> Sketch<'a, 'bytes> {
    pub fn new(version: Version, choices: Choices<'a, 'bytes>) -> Self {
        let (objects, set_up, waits, clean_up) = Default::default();
        Sketch { choices, version, objects, context: None, set_up, waits, clean_up, names: 0 }
    }

    pub fn new_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{}{}", stem.replace('-', "_"), self.names)
    }

    pub fn name(&self, object: Var) -> String {
        self.objects[object].name.clone()
    }

    /// Its name, for a statement that needs it for so long.
    pub fn keep(&mut self, object: Var, need: Need) -> String {
        self.objects[object].need = self.objects[object].need.max(need);
        self.name(object)
    }

    /// An object whose creation the caller writes.
    pub fn declare(&mut self, kind: Kind) -> Var {
        let (name, own) = (self.new_name(kind.name()), self.objects.len());
        let need = if COUNTED.contains(&kind) { Need::ForSetUp } else { Need::Released };
        let context = if kind == Kind::Context { Some(own) } else { self.context };
        self.objects.push(Object { name, kind, context, device: None, is_built: false, need });
        own
    }

    pub fn make(&mut self, kind: Kind, call: &str) -> Var {
        let object = self.declare(kind);
        self.set_up.push(format!("{} = {call}", self.objects[object].name));
        object
    }

    /// The current context. If there is none yet, it is made, on `parent` if that is a sub-device.
    pub fn context(&mut self, parent: Option<Var>) -> Var {
        self.context.unwrap_or_else(|| self.create(Kind::Context, parent))
    }

    /// `parent` if it is of this kind, and else a new object.
    pub fn provide(&mut self, kind: Kind, parent: Option<Var>) -> Var {
        self.of_kind(parent, kind).unwrap_or_else(|| self.create(kind, None))
    }

    pub fn of_kind(&self, object: Option<Var>, kind: Kind) -> Option<Var> {
        object.filter(|&object| self.objects[object].kind == kind)
    }

    /// A new object, made from `parent` if there is one. A user event is set, and a command flushed.
    pub fn create(&mut self, kind: Kind, parent: Option<Var>) -> Var {
        match kind {
            Kind::RootDevice => self.make(kind, "clGetDeviceIDs()"),
            Kind::SubDevice => self.derive(kind, "clCreateSubDevices", Kind::RootDevice, None),
            Kind::SubBuffer => self.derive(kind, "clCreateSubBuffer", Kind::Buffer, parent),
            Kind::Context => {
                let device = self.of_kind(parent, Kind::SubDevice);
                let devices = device.map(|device| format!("devices: [{}]", self.name(device)));
                let call = format!("clCreateContext({})", devices.unwrap_or_default());
                let context = self.make(kind, &call);
                (self.context, self.objects[context].device) = (Some(context), device);
                context
            }
            Kind::Queue => {
                let context = self.context(parent);
                let mut arguments = vec![self.name(context)];
                let device = self.objects[context].device;
                arguments.extend(device.map(|device| format!("device: {}", self.name(device))));
                arguments.extend(self.choices.one_in(5).then(|| "out_of_order: true".to_owned()));
                arguments.extend(self.choices.one_in(5).then(|| "profiling: true".to_owned()));
                self.make(kind, &format!("clCreateCommandQueue({})", arguments.join(", ")))
            }
            Kind::Image => {
                let context = self.context(None);
                let buffer = self.of_kind(parent, Kind::Buffer);
                let buffer = buffer.map(|buffer| format!(", buffer: {}", self.name(buffer)));
                let arguments = self.name(context) + &buffer.unwrap_or_default();
                self.make(kind, &format!("clCreateImage({arguments})"))
            }
            Kind::Kernel => {
                let program = self.provide(Kind::Program, parent);
                self.build(program);
                self.make(kind, &format!("clCreateKernel({})", self.name(program)))
            }
            Kind::Event => {
                let queue = self.provide(Kind::Queue, parent);
                let command = self.command(queue, parent, None);
                let event = self.make(kind, &command);
                self.set_up.push(format!("clFlush({})", self.name(queue)));
                event
            }
            Kind::UserEvent => {
                let event = self.unset_event();
                self.set_up.push(self.setting(event));
                event
            }
            Kind::Svm => self.derive(kind, "clSVMAlloc", Kind::Context, self.context),
            Kind::Sampler => self.derive(kind, "clCreateSampler", Kind::Context, self.context),
            Kind::Program => {
                self.derive(kind, "clCreateProgramWithSource", Kind::Context, self.context)
            }
            _ => self.derive(kind, "clCreateBuffer", Kind::Context, self.context),
        }
    }

    fn derive(&mut self, kind: Kind, function: &str, from: Kind, parent: Option<Var>) -> Var {
        let source = self.provide(from, parent);
        self.make(kind, &format!("{function}({})", self.name(source)))
    }

    pub fn unset_event(&mut self) -> Var {
        self.derive(Kind::UserEvent, "clCreateUserEvent", Kind::Context, self.context)
    }

    pub fn setting(&self, event: Var) -> String {
        format!("clSetUserEventStatus({}, CL_COMPLETE)", self.name(event))
    }

    pub fn build(&mut self, program: Var) {
        if !std::mem::replace(&mut self.objects[program].is_built, true) {
            self.set_up.push(format!("clBuildProgram({})", self.name(program)));
        }
    }

    /// Gives a kernel an argument, so that it can be launched.
    pub fn arm(&mut self, kernel: Var) {
        let buffer = self.create(Kind::Buffer, None);
        let (kernel, buffer) = (self.name(kernel), self.keep(buffer, Need::ForActs));
        self.set_up.push(format!("clSetKernelArg({kernel}, 0, {buffer})"));
    }

    /// An enqueue that uses `object`, and waits for `gate`.
    pub fn command(&mut self, queue: Var, object: Option<Var>, gate: Option<Var>) -> String {
        let kind = object.map(|object| self.objects[object].kind);
        let is_event = matches!(kind, Some(Kind::Event | Kind::UserEvent));
        let on_buffers = ["clEnqueueWriteBuffer", "clEnqueueReadBuffer"];
        let (function, operand) = match (kind, object) {
            (Some(Kind::Buffer | Kind::SubBuffer), _) => (self.choices.pick(&on_buffers), object),
            (Some(Kind::Image), _) => (Some("clEnqueueWriteImage"), object),
            (Some(Kind::Kernel), Some(kernel)) => {
                self.arm(kernel);
                (Some("clEnqueueNDRangeKernel"), object)
            }
            _ if self.version < Version::V1_2 || self.choices.one_in(2) => {
                (self.choices.pick(&on_buffers), Some(self.create(Kind::Buffer, None)))
            }
            _ => (Some("clEnqueueMarkerWithWaitList"), None),
        };
        let mut arguments = vec![self.name(queue)];
        arguments.extend(operand.map(|operand| self.name(operand)));
        let after = object.filter(|_| is_event).into_iter().chain(gate);
        let after = Vec::from_iter(after.map(|event| self.name(event))).join(", ");
        arguments.extend((!after.is_empty()).then(|| format!("after: [{after}]")));
        format!("{}({})", function.unwrap_or_default(), arguments.join(", "))
    }

    /// A retain or a release.
    pub fn count(&self, operation: Operation, object: Var) -> String {
        let subject = Type::Handle(self.objects[object].kind.class());
        let fits = |function: &&Function| {
            function.operation() == operation && function.required()[0].ty() == subject
        };
        let function = Function::ALL.iter().find(fits).expect("the kind has a count");
        format!("{function}({})", self.name(object))
    }

    pub fn release(&mut self, object: Var) -> String {
        self.objects[object].need = Need::Released;
        self.count(Operation::Release, object)
    }

    /// Releases all that is needed no longer than this: the youngest first, or now and then in
    /// any order.
    pub fn release_all(&mut self, need: Need) -> Vec<String> {
        let all = (0..self.objects.len()).rev();
        let mut spare = Vec::from_iter(all.filter(|&object| self.objects[object].need <= need));
        if self.choices.one_in(3) {
            spare = self.choices.shuffled(spare);
        }
        spare.into_iter().map(|object| self.release(object)).collect()
    }

    /// The whole of `main`, with these statements in the middle.
    pub fn around(mut self, middle: Vec<String>) -> Vec<String> {
        let releases = self.release_all(Need::ToTheEnd);
        [self.set_up, middle, self.waits, self.clean_up, releases].concat()
    }
}
