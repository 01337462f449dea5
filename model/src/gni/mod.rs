//! The datagrams of libfabric's GNI provider.
//!
//! A post is *paired* in the kernel, or *fails* there. A *reaper* (the progress thread, or a call
//! that polls) then takes it out and runs its callback. Only the post and the callback are seen.

mod choices;
pub(crate) mod footprints;
mod rules;
mod slot;
mod state;

pub use state::*;

use crate::core::datagram::{self, Due};
use crate::core::machine::{Guards, Machine};
use crate::core::rulebook::{Freedom, Rulebook};
use crate::dependence::Part;
use crate::*;
use rules::*;

pub(crate) struct Rules;

impl Rulebook for Rules {
    fn perform(&self, guards: Guards, call: &Call) -> Option<Expected> {
        let due = match call.function {
            Function::NicAlloc => nics::alloc(guards, call),
            Function::NicName => nics::name(guards, call),
            Function::NicFree => teardown::free(guards, call),
            Function::DgramAlloc => pools::alloc(guards, call),
            Function::DgramFree => pools::free(guards, call),
            Function::DgramPack => buffers::pack(guards, call),
            Function::DgramUnpack => buffers::unpack(guards, call),
            Function::DgramRewind => buffers::rewind(guards, call),
            Function::WildcardPost => posts::post_wildcard(guards, call),
            Function::BoundPost => posts::post_bound(guards, call),
            Function::PostCancel => failures::cancel(guards, call),
            Function::DgramPoll => polls::poll(guards, call),
            Function::NicProgress => polls::progress(guards, call),
            Function::NicEnable => connections::enable(guards, call),
            Function::NicSend => messages::send(guards, call),
            Function::VcConnect => connections::connect(guards, call),
            _ => None,
        };
        due.map(Expected::Datagram)
    }

    fn check_return(&self, m: &mut Machine, activation: &Activation, reply: Reply) {
        let call = &*activation.call;
        match (activation.datagram_due(), call.function) {
            (Some(Due::Guarded(_)), Function::NicFree) => {
                teardown::check_return(m, call, reply.code)
            }
            (Some(Due::Guarded(_)), Function::NicSend) => {
                messages::check_return(m, call, reply.code)
            }
            (Some(Due::Guarded(_)), _) => polls::check_return(m, call, reply.code),
            _ => datagram::check_return(m, activation, reply, |_| Some(Rule::CallSucceeds)),
        }
    }

    fn advance(&self, m: &mut Machine, step: &Step) {
        match *step {
            Step::Match { receive, message } => matching::pair(m, receive, message),
            Step::Lose(request) => matching::lose(m, request),
            Step::Terminate(post) => failures::terminate(m, post),
            Step::TimeOut(post) => failures::time_out(m, post),
            Step::Reap { operation, by } => reaping::reap(m, operation, by),
            Step::EndCallback(thread) => reaping::end_callback(m, thread),
            _ => datagram::complete(m, step, callbacks::begin),
        }
    }

    fn owe(&self, m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
        datagram::owe_returns(m, scope, owed);
        matching::owe(m, scope, owed);
        reaping::owe(m, scope, owed);
        polls::owe(m, scope, owed);
        buffers::owe(m, scope, owed);
        messages::owe(m, scope, owed);
        connections::owe(m, scope, owed);
        teardown::owe(m, scope, owed);
    }

    fn check_leaks(&self, m: &mut Machine) {
        endings::check_leaks(m);
    }

    fn explain_deadlock(&self, m: &mut Machine, awaited: &[Id], _: &dyn Fn(Id) -> bool) {
        datagram::attend_to_blocked_call(m);
        endings::explain_deadlock(m, awaited);
    }

    fn progress(&self, state: &State, _: &Semantics, scope: Scope) -> Vec<Step> {
        choices::progress(state, scope)
    }

    fn replies(&self, _: &State, _: Freedom, call: &Activation) -> Vec<Reply> {
        datagram::replies(call)
    }

    fn callback_starts(&self, state: &State, _: Freedom, scope: Scope) -> Vec<Step> {
        choices::completions(state, scope)
    }

    fn sure_part(&self, state: &State, semantics: &Semantics, step: &Step) -> Option<(Id, Part)> {
        footprints::sure_part(state, semantics, step)
    }
}
