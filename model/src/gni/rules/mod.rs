//! The datagrams of libfabric's GNI provider, a file per subject.
//!
//! A post is *paired* in the kernel, or *fails* there. A *reaper* (the progress thread, or a call
//! that polls) then takes it out and runs its callback. Only the post and the callback are seen.

mod buffers;
mod callbacks;
mod connections;
mod endings;
mod failures;
mod handles;
mod matching;
mod messages;
mod nics;
mod polls;
mod pools;
mod posts;
mod reaping;
mod relevance;
mod teardown;

use crate::core::cells::Scope;
use crate::core::datagram::{Due, Protocol};
use crate::core::machine::Machine;
use crate::*;

pub(crate) struct GniProvider;

impl Protocol for GniProvider {
    fn perform(&self, m: &mut Machine, call: &Call) -> Option<Due> {
        match call.function {
            Function::NicAlloc => nics::alloc(m, call),
            Function::NicName => nics::name(m, call),
            Function::NicFree => teardown::free(m, call),
            Function::DgramAlloc => pools::alloc(m, call),
            Function::DgramFree => pools::free(m, call),
            Function::DgramPack => buffers::pack(m, call),
            Function::DgramUnpack => buffers::unpack(m, call),
            Function::DgramRewind => buffers::rewind(m, call),
            Function::WildcardPost => posts::post_wildcard(m, call),
            Function::BoundPost => posts::post_bound(m, call),
            Function::PostCancel => failures::cancel(m, call),
            Function::DgramPoll => polls::poll(m, call),
            Function::NicProgress => polls::progress(m, call),
            Function::NicEnable => connections::enable(m, call),
            Function::NicSend => messages::send(m, call),
            Function::VcConnect => connections::connect(m, call),
            _ => None,
        }
    }

    fn check_return(&self, m: &mut Machine, call: &Call, code: Code) {
        match call.function {
            Function::NicFree => teardown::check_return(m, call, code),
            Function::NicSend => messages::check_return(m, call, code),
            _ => polls::check_return(m, call, code),
        }
    }

    fn advance(&self, m: &mut Machine, step: &Step) {
        match *step {
            Step::Match { receive, message } => matching::pair(m, receive, message),
            Step::Lose(request) => matching::lose(m, request),
            Step::Terminate(post) => failures::terminate(m, post),
            Step::TimeOut(post) => failures::time_out(m, post),
            Step::Reap { operation, by } => reaping::reap(m, operation, by),
            _ => {}
        }
    }

    fn complete(&self, m: &mut Machine, thread: Thread, operation: Id, completion: &Completion) {
        callbacks::begin(m, thread, operation, completion);
    }

    fn end_callback(&self, m: &mut Machine, operation: Id) {
        reaping::end_callback(m, operation);
    }

    fn owe(&self, m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
        matching::owe(m, scope, duties);
        reaping::owe(m, scope, duties);
        polls::owe(m, scope, duties);
        buffers::owe(m, scope, duties);
        messages::owe(m, scope, duties);
        connections::owe(m, scope, duties);
        teardown::owe(m, scope, duties);
    }

    fn check_leaks(&self, m: &mut Machine) {
        endings::check_leaks(m);
    }

    fn explain_deadlock(&self, m: &mut Machine, awaited: &[Id]) {
        endings::explain_deadlock(m, awaited);
    }

    fn progress(&self, state: &State, scope: Scope) -> Vec<Step> {
        let kernel =
            matching::candidates(&state.gni, scope).chain(failures::candidates(&state.gni, scope));
        kernel.chain(reaping::candidates(state, scope)).collect()
    }

    fn completions(&self, state: &State, scope: Scope) -> Vec<Step> {
        callbacks::candidates(state, scope)
    }

    fn steps_bearing_on(&self, state: &State, _: &Semantics, visible: &Step) -> Vec<Step> {
        relevance::select(state, self.progress(state, Scope::ALL), visible)
    }
}
