//! OpenCL: objects with reference counts, queues of commands, and callbacks.

mod choices;
mod claim;
pub(crate) mod footprints;
mod object;
mod past;
pub(crate) mod rules;
mod state;

pub use claim::{ByBytes, Claim, Extent, Via};
pub use object::*;
pub use past::Past;
pub use rules::host_memory::Tampering;
pub use rules::stalls::Stall;
pub use state::*;

use crate::core::machine::{Guards, Machine};
use crate::core::rulebook::{Freedom, Rulebook};
use crate::dependence::Part;
use crate::*;

pub(crate) struct Rules;

impl Rulebook for Rules {
    fn at_entry(&self, state: &State, call: &Call) -> AtEntry {
        let context = call.subject().and_then(|id| state.context_of(id));
        AtEntry {
            context,
            status: call.subject().map_or(0, |id| state.status_number(id)),
            busy_kernels: state.may_have_busy_kernels(call),
            unset_event: state.may_await_unset_event(call, context),
        }
    }

    fn perform(&self, mut guards: Guards, call: &Call) -> Option<Expected> {
        guards.check_handles(call);
        guards.check_call_from_callback(call);
        if let Some(injected) = call.number(Param::Fail) {
            guards.refuse_if(true, Code(injected), Rule::CreationAllOrNothing);
        }
        let due = match call.function.operation() {
            _ if call.is_opaque() => return Some(Expected::Undefined),
            Operation::Discover(kind) => guards.discover(call, kind),
            Operation::Create(_) if call.function.has(Effect::Links) => guards.link(call),
            Operation::Create(kind) => guards.create(call, kind),
            Operation::Retain => guards.retain(call),
            Operation::Release => guards.release(call),
            Operation::Query => guards.query(call),
            Operation::SetDestructor => guards.set_destructor(call),
            Operation::SetEventCallback => guards.set_event_callback(call),
            Operation::SetUserEventStatus => guards.set_user_event_status(call),
            Operation::SetArgument => guards.set_argument(call),
            Operation::Build => guards.build(call),
            Operation::Enqueue => guards.enqueue(call),
            Operation::Record => guards.record(call),
            Operation::Flush => guards.flush(call),
            Operation::Finish => guards.finish(call),
            Operation::Wait => guards.wait_for_events(call),
            Operation::SvmFree => guards.svm_free(call),
            Operation::Profile => guards.profile(call),
            Operation::Touch => guards.touch(call),
            Operation::Use => Some(Due::Anything),
            Operation::Post | Operation::Poll | Operation::Cancel | Operation::Configure => None,
        };
        Some(match due? {
            Due::Anything => Expected::Undefined,
            due => Expected::OpenCl(due),
        })
    }

    fn note_refusal(&self, m: &mut Machine, call: &Call) {
        m.allow_callback_of_failed_call(call);
    }

    fn check_return(&self, m: &mut Machine, activation: &Activation, reply: Reply) {
        m.check_return(activation, reply);
    }

    fn advance(&self, m: &mut Machine, step: &Step) {
        match *step {
            Step::BeginCallback { thread, callback, handle, status } => {
                m.begin_callback(thread, callback, handle, status);
            }
            Step::Complete { thread, operation, .. } => {
                m.begin_callback(thread, operation, None, None);
            }
            Step::EndCallback(thread) => m.end_callback(thread),
            Step::Advance(command, stage) => m.advance(command, stage),
            Step::Terminate(command) => m.terminate(command),
            Step::EndBuild(program) => m.end_build(program),
            Step::Delete(object) => m.delete(object),
            Step::Abandon(context) => m.abandon(context),
            _ => {}
        }
    }

    fn tidy(&self, m: &mut Machine) {
        m.forget_unneeded();
    }

    fn owe(&self, m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
        m.owe_all(scope, owed);
    }

    fn blame_missing_callback(&self, m: &mut Machine, callback: Id, rule: Rule) {
        m.blame_missing_callback(callback, rule);
    }

    fn check_leaks(&self, m: &mut Machine) {
        m.check_leaks();
    }

    fn explain_deadlock(
        &self,
        m: &mut Machine,
        awaited: &[Id],
        may_set_event: &dyn Fn(Id) -> bool,
    ) {
        m.explain_deadlock(awaited, may_set_event);
    }

    fn progress(&self, state: &State, semantics: &Semantics, scope: Scope) -> Vec<Step> {
        choices::progress(state, semantics, scope)
    }

    fn replies(&self, state: &State, freedom: Freedom, call: &Activation) -> Vec<Reply> {
        choices::replies(state, freedom, call)
    }

    fn callback_starts(&self, state: &State, freedom: Freedom, scope: Scope) -> Vec<Step> {
        choices::callback_starts(state, freedom, scope)
    }

    fn sure_part(&self, state: &State, _: &Semantics, step: &Step) -> Option<(Id, Part)> {
        state.sure_opencl_part(step)
    }
}
