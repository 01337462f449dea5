//! The statements of one act in an OpenCL sketch, with all that it needs before and after.

use super::objects::{COUNTED, Need, Sketch};
use crate::draft::takes;
use crate::routine::Var;
use crate::{Act, Verb};
use tenure_model::{Api, Effect, Function, Info, Kind, Operation, Param};

/// Every function on every kind of object that its first argument can be, and each last release.
pub(super) fn all() -> Vec<Act> {
    let calls = Api::OpenCl.functions().flat_map(|function| {
        subjects(function).iter().map(move |&kind| Act { verb: Verb::Call(function), kind })
    });
    COUNTED.iter().map(|&kind| Act { verb: Verb::LastRelease, kind }).chain(calls).collect()
}

/// The same by [families](Verb::broadly), and a command on each kind that one can name.
pub(super) fn broad() -> Vec<Act> {
    use Kind::*;
    let named = [Buffer, SubBuffer, Image, Kernel, Event, UserEvent];
    let mut acts = Vec::from_iter(named.map(|kind| Act { verb: Verb::Enqueue, kind }));
    acts.extend(all().into_iter().map(|act| Act { verb: act.verb.broadly(), ..act }));
    acts.sort();
    acts.dedup();
    acts
}

fn subjects(function: Function) -> &'static [Kind] {
    match function.required().first() {
        _ if function == Function::CreateSubDevices => &[Kind::RootDevice],
        _ if function == Function::SetUserEventStatus => &[Kind::UserEvent],
        Some(Param::Device) => &[Kind::SubDevice],
        Some(Param::Context) => &[Kind::Context],
        Some(Param::Queue) => &[Kind::Queue],
        Some(Param::Memory) => &[Kind::Buffer, Kind::SubBuffer, Kind::Image],
        Some(Param::Buffer) => &[Kind::Buffer],
        Some(Param::Sampler) => &[Kind::Sampler],
        Some(Param::Program) => &[Kind::Program],
        Some(Param::Kernel) => &[Kind::Kernel],
        Some(Param::Event | Param::Events) => &[Kind::Event, Kind::UserEvent],
        _ => &[],
    }
}

impl Sketch<'_, '_> {
    /// A new object for an act to be done on.
    pub fn subject(&mut self, act: Act, parent: Option<Var>) -> Var {
        match act.verb {
            Verb::Call(Function::SetUserEventStatus) => self.unset_event(),
            _ => self.create(act.kind, parent),
        }
    }

    pub fn act(&mut self, verb: Verb, subject: Var) -> Option<Vec<String>> {
        let kind = self.objects[subject].kind;
        self.context = self.objects[subject].context.or(self.context);
        self.keep(subject, Need::ForActs);
        match verb {
            Verb::LastRelease => Some(vec![self.release(subject)]),
            Verb::Enqueue => {
                let (known, queue) = (self.objects.len(), self.provide(Kind::Queue, Some(subject)));
                let command = self.command(queue, Some(subject), None);
                (known..self.objects.len()).for_each(|new| _ = self.keep(new, Need::ForActs));
                self.finish(queue);
                Some(vec![command])
            }
            Verb::Create => {
                let fits = |function: &Function| {
                    Verb::Call(*function).broadly() == verb
                        && subjects(*function).contains(&kind)
                        && !function.has(Effect::Links)
                        && function.makes() != Some(Kind::Svm)
                };
                let functions = Vec::from_iter(Api::OpenCl.functions().filter(fits));
                let function = self.choices.pick(&functions)?;
                self.call(function, subject)
            }
            Verb::Call(function) => match function.operation() {
                Operation::Retain | Operation::Release => Some(Vec::from(
                    [Operation::Retain, Operation::Release].map(|step| self.count(step, subject)),
                )),
                _ => self.call(function, subject),
            },
            _ => None,
        }
    }

    fn finish(&mut self, queue: Var) -> String {
        let finish = format!("clFinish({})", self.keep(queue, Need::ToTheEnd));
        if !self.waits.contains(&finish) {
            self.waits.push(finish.clone());
        }
        finish
    }

    fn call(&mut self, function: Function, subject: Var) -> Option<Vec<String>> {
        let name = self.name(subject);
        let (first, others) = function.required().split_first()?;
        let mut arguments = vec![if *first == Param::Events { format!("[{name}]") } else { name }];
        for &param in others {
            arguments.push(self.argument(function, param, &arguments)?);
        }
        let mut results = Vec::new();
        if function.operation() == Operation::Enqueue {
            let finish = self.finish(subject);
            let (queue, operand) = (&arguments[0], arguments.get(1).map_or("", String::as_str));
            let unmap = match function {
                _ if function.maps() => {
                    results.push(self.new_name("mapping"));
                    Some(format!("clEnqueueUnmapMemObject({queue}, {operand}, {})", results[0]))
                }
                Function::EnqueueSvmMap => Some(format!("clEnqueueSVMUnmap({queue}, {operand})")),
                _ => None,
            };
            self.waits.extend(unmap.into_iter().flat_map(|unmap| [unmap, finish.clone()]));
            let wants_event = function == Function::EnqueueMarker || self.choices.one_in(3);
            if takes(function, Param::WantEvent) && wants_event {
                results.push(self.product(Kind::Event));
            }
        } else if let Some(kind) = function.makes() {
            results.push(self.product(kind));
        }
        if function == Function::CreateKernel {
            self.build(subject);
        }
        if function.operation() == Operation::Build || function.has(Effect::Links) {
            // Without a callback it would block.
            let built = self.new_name("built");
            self.keep(subject, Need::ToTheEnd);
            arguments.push(format!("notify: {built}"));
            self.waits.push(format!("await {built}"));
        }
        let call = format!("{function}({})", arguments.join(", "));
        Some(vec![if results.is_empty() { call } else { results.join(", ") + " = " + &call }])
    }

    /// The name of an object that an act makes, and `main` disposes of.
    fn product(&mut self, kind: Kind) -> String {
        let object = self.declare(kind);
        let name = self.keep(object, Need::ToTheEnd);
        match kind {
            Kind::Svm => self.free_later(&name),
            Kind::UserEvent => self.clean_up.push(self.setting(object)),
            _ => {}
        }
        name
    }

    fn free_later(&mut self, svm: &str) {
        let context = self.context(None);
        let free = format!("clSVMFree({}, {svm})", self.keep(context, Need::ToTheEnd));
        self.clean_up.push(free);
    }

    fn operand(&mut self, kind: Kind) -> String {
        let object = self.create(kind, None);
        match kind {
            Kind::Kernel => self.arm(object),
            Kind::Program => self.set_up.push(format!("clCompileProgram({})", self.name(object))),
            _ => {}
        }
        self.keep(object, Need::ToTheEnd)
    }

    fn argument(&mut self, function: Function, param: Param, earlier: &[String]) -> Option<String> {
        Some(match param {
            Param::Buffer | Param::Target | Param::Memory | Param::Value => {
                self.operand(Kind::Buffer)
            }
            Param::Image => self.operand(Kind::Image),
            Param::Kernel => self.operand(Kind::Kernel),
            Param::Memories if function == Function::EnqueueCopyImage => {
                format!("[{}, {}]", self.operand(Kind::Image), self.operand(Kind::Image))
            }
            Param::Memories => format!("[{}]", self.operand(Kind::Buffer)),
            Param::Programs => format!("[{}]", self.operand(Kind::Program)),
            Param::After => format!("[{}]", self.operand(Kind::Event)),
            Param::Mapping => {
                let map = format!("clEnqueueMapBuffer({}, blocking: true)", earlier.join(", "));
                let mapping = self.make(Kind::Mapping, &map);
                self.name(mapping)
            }
            Param::Svm | Param::Regions | Param::Pointers => {
                let count = function.list_length(param).unwrap_or(1);
                let all = Vec::from_iter((0..count).map(|_| self.operand(Kind::Svm)));
                if function.operation() != Operation::SvmFree && !function.has(Effect::Frees) {
                    all.iter().for_each(|svm| self.free_later(svm));
                }
                let all = all.join(", ");
                if function == Function::EnqueueSvmUnmap {
                    let map = format!("clEnqueueSVMMap({}, [{all}], blocking: true)", earlier[0]);
                    self.set_up.push(map);
                }
                if param == Param::Svm { all } else { format!("[{all}]") }
            }
            Param::Index => "0".to_owned(),
            Param::Status => "CL_COMPLETE".to_owned(),
            Param::Notify => self.new_name("called"),
            Param::Info => {
                // Without its profile, nothing is promised about a vendor's query.
                let infos = function.infos().filter(|&info| info != Info::QueueThread);
                self.choices.pick(&Vec::from_iter(infos))?.name().to_owned()
            }
            _ => return None,
        })
    }
}
