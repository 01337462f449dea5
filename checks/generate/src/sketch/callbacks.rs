//! OpenCL sketches of a call inside a callback.

use super::objects::{Need, Sketch, parents};
use crate::routine::{Var, block};
use crate::{Act, Callback, Relation, Situation, Verb};
use tenure_model::{Function, Kind, Operation};

/// Each kind of callback, the kind of its own object if it may use that, and the kinds of parent.
/// A driver need never call an error callback or a program's destructor, so those can own nothing.
fn kinds() -> [(Callback, Option<Kind>, &'static [Kind]); 7] {
    use Kind::*;
    [
        (Callback::Command, Some(Event), parents(Event)),
        (Callback::UserEvent, Some(UserEvent), parents(UserEvent)),
        (Callback::MemoryDestructor, None, parents(SubBuffer)),
        (Callback::ContextDestructor, None, parents(Context)),
        (Callback::Build, Some(Program), parents(Program)),
        (Callback::SvmFree, Some(Event), &[Context, Queue]),
        (Callback::NativeKernel, Some(Event), &[Context, Queue, Buffer]),
    ]
}

pub(super) fn situations() -> Vec<Situation> {
    let mut situations = Vec::new();
    for (callback, own, parents) in kinds() {
        for act in super::acts::all() {
            let relations = [
                (Relation::Own, own == Some(act.kind)),
                (Relation::Parent, parents.contains(&act.kind)),
                (Relation::Other, true),
            ];
            for (relation, exists) in relations {
                if exists && is_allowed(callback, act, relation) {
                    situations.push(Situation::Inside { callback, act, relation });
                }
            }
        }
    }
    situations
}

/// Whether every reading of the standard lets a callback do this.
fn is_allowed(callback: Callback, act: Act, relation: Relation) -> bool {
    let Verb::Call(function) = act.verb else {
        // A queue's release may wait for the very command whose function makes it.
        let is_of_a_command = matches!(callback, Callback::NativeKernel | Callback::SvmFree);
        return !(is_of_a_command && (relation, act.kind) == (Relation::Parent, Kind::Queue));
    };
    match function.operation() {
        Operation::Retain | Operation::Release if act.kind == Kind::Queue => {
            is_allowed(callback, Act { verb: Verb::LastRelease, ..act }, relation)
        }
        // The callback of a user event, or of a command that waits for it, comes when it is set.
        Operation::SetUserEventStatus => relation == Relation::Other,
        _ => !function.blocks() && function.makes() != Some(Kind::Queue),
    }
}

/// The statements by which `main` brings a callback about.
#[derive(Default)]
struct Cue {
    start: Vec<String>,
    register: Vec<String>,
    fire: Vec<String>,
    /// `start` closes a gate, so that only events may be released until `fire` has opened it.
    is_gated: bool,
    /// What the callback must do in any case.
    duties: Vec<String>,
}

impl Sketch<'_, '_> {
    pub fn inside(
        mut self,
        callback: Callback,
        act: Act,
        relation: Relation,
    ) -> Option<Vec<String>> {
        let parent = (relation == Relation::Parent).then(|| self.create(act.kind, None));
        let (own, mut cue) = self.cue(callback, parent)?;
        let subject = match relation {
            Relation::Own => own,
            Relation::Parent => parent?,
            Relation::Other => {
                if callback == Callback::ContextDestructor || self.choices.one_in(4) {
                    self.context = None;
                }
                self.subject(act, None)
            }
        };
        let mut body = self.act(act.verb, subject)?;
        if (callback, relation, act.verb) == (Callback::Build, Relation::Own, Verb::LastRelease) {
            // The build needs a reference until its call returns. So the callback's release is the
            // last only on a driver that builds in the background.
            cue.start.push(self.count(Operation::Retain, own));
            cue.fire.push(self.count(Operation::Release, own));
        }

        // The rest is released after the callback, or by `main` as early as can be, or by the
        // callback itself. Only the last two leave the act the last hold on anything.
        match self.choices.up_to(2) {
            0 => {}
            1 if cue.is_gated => cue.fire.extend(self.release_all(Need::ForSetUp)),
            1 => {
                let need = std::mem::replace(&mut self.objects[own].need, Need::ToTheEnd);
                cue.start.extend(self.release_all(Need::ForSetUp));
                self.objects[own].need = need;
                cue.fire.extend(self.release_all(Need::ForSetUp));
            }
            _ => {
                cue.duties.extend(self.release_all(Need::ForSetUp));
                body.extend(self.release_all(Need::ForActs));
            }
        }
        let Cue { start, register, fire, duties, .. } = cue;
        let body = block("callback", "reaction", &[duties, body].concat());
        let main = self.around([start, register, fire, vec!["await reaction".to_owned()]].concat());
        Some([main, body].concat())
    }

    /// The object that the callback belongs to, and how it comes to be called.
    fn cue(&mut self, callback: Callback, parent: Option<Var>) -> Option<(Var, Cue)> {
        Some(match callback {
            Callback::Command => self.command_cue(parent),
            Callback::UserEvent => {
                let event = self.unset_event();
                let register = self.event_callback(event, &["CL_COMPLETE", "CL_SUBMITTED"]);
                let mut cue = Cue { register, ..Cue::default() };
                let is_late = self.choices.one_in(3);
                (if is_late { &mut cue.start } else { &mut cue.fire }).push(self.setting(event));
                (event, cue)
            }
            Callback::MemoryDestructor => {
                let kinds: &[Kind] = match self.of_kind(parent, Kind::Buffer) {
                    Some(_) => &[Kind::SubBuffer, Kind::SubBuffer, Kind::Image],
                    None => &[Kind::Buffer, Kind::SubBuffer, Kind::Image],
                };
                let kind = self.choices.pick(kinds)?;
                let memory = self.create(kind, parent);
                // A command moves the destruction to one of the driver's threads.
                if self.choices.one_in(3) {
                    let queue = self.create(Kind::Queue, None);
                    let command = self.command(queue, Some(memory), None);
                    self.set_up.extend([command, format!("clFlush({})", self.name(queue))]);
                }
                self.destructor_cue(Function::SetMemObjectDestructorCallback, memory)
            }
            Callback::ContextDestructor => {
                let context = self.create(Kind::Context, parent);
                self.destructor_cue(Function::SetContextDestructorCallback, context)
            }
            Callback::Build => {
                let program = self.create(Kind::Program, None);
                self.objects[program].is_built = true;
                let name = self.keep(program, Need::ToTheEnd);
                let register = vec![format!("clBuildProgram({name}, notify: reaction)")];
                (program, Cue { register, ..Cue::default() })
            }
            Callback::SvmFree => {
                let (context, svm) = (self.context(None), self.create(Kind::Svm, None));
                let (context, svm) = (self.keep(context, Need::ForActs), self.name(svm));
                let (event, mut cue) =
                    self.function_cue("clEnqueueSVMFree", &format!(", pointers: [{svm}]"), parent);
                cue.duties.push(format!("clSVMFree({context}, {svm})"));
                (event, cue)
            }
            Callback::NativeKernel => {
                let buffer = self.of_kind(parent, Kind::Buffer);
                let memories = buffer.map(|buffer| format!(", memories: [{}]", self.name(buffer)));
                self.function_cue("clEnqueueNativeKernel", &memories.unwrap_or_default(), parent)
            }
            _ => return None,
        })
    }

    /// Half the time it is for the first of the statuses.
    fn event_callback(&mut self, event: Var, statuses: &[&str]) -> Vec<String> {
        let status = if self.choices.one_in(2) { self.choices.pick(statuses) } else { None };
        let status = status.unwrap_or(statuses[0]);
        self.registrations(&format!("clSetEventCallback({}, {status}", self.name(event)))
    }

    /// Ends a call with the callback's name. Half the time, another callback is registered first.
    fn registrations(&mut self, start: &str) -> Vec<String> {
        let names =
            ["bystander", "reaction"].into_iter().skip(usize::from(!self.choices.one_in(2)));
        names.map(|name| format!("{start}, {name})")).collect()
    }

    /// The callback is registered while the command waits at a gate, or may be running, or is over.
    fn command_cue(&mut self, parent: Option<Var>) -> (Var, Cue) {
        let queue = self.provide(Kind::Queue, parent);
        let timing = self.choices.up_to(2);
        let gate = (timing == 0).then(|| self.unset_event());
        let (command, event) = (self.command(queue, parent, gate), self.declare(Kind::Event));
        let wait = if timing == 2 { "clFinish" } else { "clFlush" };
        let cue = Cue {
            start: vec![
                format!("{} = {command}", self.name(event)),
                format!("{wait}({})", self.name(queue)),
            ],
            register: self.event_callback(event, &["CL_COMPLETE", "CL_RUNNING", "CL_SUBMITTED"]),
            ..gate.map(|gate| self.gated(gate)).unwrap_or_default()
        };
        (event, cue)
    }

    /// Only behind a gate may its function use the event that the enqueue returns.
    fn function_cue(&mut self, function: &str, more: &str, parent: Option<Var>) -> (Var, Cue) {
        let queue = self.provide(Kind::Queue, parent);
        let gate = (!self.choices.one_in(2)).then(|| self.unset_event());
        let after = gate.map(|gate| format!(", after: [{}]", self.name(gate))).unwrap_or_default();
        let (queue, event) = (self.name(queue), self.declare(Kind::Event));
        let enqueue = format!("{function}({queue}, notify: reaction{after}{more})");
        let start = vec![format!("{} = {enqueue}", self.name(event)), format!("clFlush({queue})")];
        (event, Cue { start, ..gate.map(|gate| self.gated(gate)).unwrap_or_default() })
    }

    fn gated(&mut self, gate: Var) -> Cue {
        Cue { fire: vec![self.setting(gate)], is_gated: true, ..Cue::default() }
    }

    fn destructor_cue(&mut self, function: Function, object: Var) -> (Var, Cue) {
        let register = self.registrations(&format!("{function}({}", self.name(object)));
        (object, Cue { register, fire: vec![self.release(object)], ..Cue::default() })
    }
}
