//! Making objects. A creation either gives one reference to a new object or changes nothing.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;
use std::sync::Arc;

impl Guards<'_> {
    pub(crate) fn discover(self, call: &Call, kind: Kind) -> Option<Due> {
        let state = self.proceed()?;
        state.add(call.product()?, Object::new(kind, None, None, Detail::None));
        Some(Due::Success)
    }

    pub(crate) fn create(mut self, call: &Call, kind: Kind) -> Option<Due> {
        let (parent, detail) = match kind {
            Kind::Context => (None, self.new_context(call)),
            Kind::Queue => self.new_queue(call),
            Kind::SubDevice => (call.subject(), Detail::None),
            Kind::Buffer => {
                self.check_svm_pointers(call, Param::Svm);
                self.made_from(call, call.object(Param::Svm).or(call.object(Param::Host)))
            }
            Kind::SubBuffer => {
                self.check_memory_kind(call, Param::Buffer, &[Kind::Buffer]);
                self.made_from(call, call.subject())
            }
            Kind::Image => self.made_from(call, call.object(Param::Buffer)),
            Kind::Svm => {
                let is_fine_grained = call.flag(Param::FineGrained);
                (None, Detail::Svm(Svm { is_fine_grained, maps: Vec::new() }))
            }
            Kind::Program => {
                let is_source = call.function == Function::CreateProgramWithSource;
                let program = Program::new(if is_source { Build::None } else { Build::Unknown });
                (None, Detail::Program(Program { broken: call.flag(Param::Broken), ..program }))
            }
            Kind::Kernel => self.new_kernel(call),
            Kind::UserEvent => (None, Detail::Event(Event::of_user())),
            Kind::CommandBuffer => {
                (call.subject(), Detail::CommandBuffer { recorded: Default::default() })
            }
            _ => (None, Detail::None),
        };
        let state = self.proceed()?;

        let implies_device =
            call.function == Function::CreateContext || !call.has_unknown_arguments;
        if kind == Kind::Context && call.get(Param::Devices).is_none() && implies_device {
            state.add(Id::FIRST_DEVICE, Object::new(Kind::RootDevice, None, None, Detail::None));
        }
        let context = call.subject().and_then(|id| state.context_of(id));
        state.add(call.id, Object::new(kind, context, parent, detail));
        state.allow_error_callback(call);
        Some(Due::Success)
    }

    fn made_from(&self, call: &Call, parent: Option<Id>) -> (Option<Id>, Detail) {
        (parent, self.new_memory(call, parent))
    }

    fn new_context(&mut self, call: &Call) -> Detail {
        let devices = match call.get(Param::Devices) {
            Some(list) => {
                let empty = list.handles().is_empty();
                self.refuse_if(empty, Code::INVALID_VALUE, Rule::ContextNeedsDevice);
                call.ids(Param::Devices).collect()
            }
            // Nothing shows which devices the driver picked.
            None if call.function == Function::CreateContextFromType => Vec::new(),
            None => vec![Id::FIRST_DEVICE],
        };
        Detail::Context { devices }
    }

    fn new_queue(&mut self, call: &Call) -> (Option<Id>, Detail) {
        let devices = self.devices_of_context(call);
        // A scenario's context of a type has every root device.
        let first = devices.first().copied().unwrap_or(Id::FIRST_DEVICE);
        let device = call.object(Param::Device).unwrap_or(first);
        let is_listed = |device| self.lineage(device).any(|whole| devices.contains(&whole));
        let foreign = !devices.is_empty() && !is_listed(device);
        self.refuse_if(foreign, Code::INVALID_DEVICE, Rule::QueueDeviceInContext);

        let queue = Queue {
            in_order: !call.flag(Param::OutOfOrder),
            timing: Timing::of_queue(call),
            enqueued: 0,
            fences: Default::default(),
            has_overlaps: false,
        };
        (Some(device), Detail::Queue(queue))
    }
}

impl State {
    /// A driver may refuse a queue on a mere part of one of the context's devices, or accept it.
    pub(crate) fn names_unlisted_device(&self, call: &Call) -> bool {
        call.function.makes() == Some(Kind::Queue)
            && call
                .ids(Param::Device)
                .any(|device| !self.devices_of_context(call).contains(&device))
    }

    fn devices_of_context(&self, call: &Call) -> &[Id] {
        self.devices_of(call.subject())
    }

    pub(crate) fn devices_of(&self, context: Option<Id>) -> &[Id] {
        match context.and_then(|id| self.object(id)).map(|object| &object.detail) {
            Some(Detail::Context { devices }) => devices,
            _ => &[],
        }
    }

    /// Brings an object into being, holding whatever it was made from.
    pub(crate) fn add(&mut self, id: Id, object: Object) {
        for owner in object.owners() {
            self.hold(owner, id);
        }
        self.list_wrapper(id, &object);
        self.opencl.objects.insert(id, Arc::new(object));
    }
}

impl Machine<'_> {
    /// At a call's return: there is a handle exactly if the call succeeded, and it is unique.
    pub(crate) fn check_creation(&mut self, activation: &Activation, reply: Reply) {
        let call = &*activation.call;
        let (function, code) = (call.function, reply.code);
        if call.function.makes().is_none() && !call.flag(Param::WantEvent) {
            return;
        }
        let created = matches!(reply.answer, Answer::Created { .. });
        // A link that fails may hand out its program, for the sake of the log.
        let keeps_log = function.has(Effect::Links)
            && code == Code::LINK_PROGRAM_FAILURE
            && activation.due().is_some();
        if code == Code::SUCCESS {
            require!(self, Rule::CreationAllOrNothing, call.id, created,
                seen: "{function} returned CL_SUCCESS and NULL", allowed: "a handle, or an error");
        } else if matches!(function.operation(), Operation::Create(_)) && !keeps_log {
            require!(self, Rule::CreationAllOrNothing, call.id, !created,
                seen: "{function} returned a handle with {code}", allowed: "NULL with an error");
        }
        if let Answer::Created { reuses } = reply.answer {
            let old = reuses.unwrap_or(call.id);
            require!(self, Rule::HandleIsUnique, old, !reuses.is_some_and(|old| self.is_valid(old)),
                seen: "{function} returned the handle of {old}, which is still valid",
                allowed: "a handle that no valid object has");
        }

        // A blocking enqueue can fail after its command was made. It hands nothing out.
        if !(created && (code == Code::SUCCESS || keeps_log)) {
            self.disown(call.id);
            self.disown(call.id.mapping());
        }
    }
}
