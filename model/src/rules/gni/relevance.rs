//! Which hidden steps a judge need try before a visible one. Nothing here is a rule.

use crate::datagram::gni::Gni;
use crate::*;
use std::collections::BTreeSet;

/// Every effect, and those of the kernel's `steps` that cannot just as well come after `visible`.
pub(super) fn select(state: &State, mut steps: Vec<Step>, visible: &Step) -> Vec<Step> {
    let gni = &*state.gni;
    let (returning, ending) = match *visible {
        Step::Return(thread, _) => (state.current_call(thread).map(|it| &*it.call), None),
        Step::Complete { operation, .. } => (None, Some(operation)),
        _ => (None, None),
    };
    let racing = state.pending_calls().chain(returning).filter_map(|call| raced_nic(gni, call));
    let racing: BTreeSet<Id> = racing.flat_map(|nic| with_targets(gni, nic)).collect();
    let unmatched = ending.and_then(|id| gni.posts.get(&id)).filter(|post| post.is_unmatched());
    let seeking = |nic| unmatched.is_some_and(|post| post.nic == nic || post.peer == Some(nic));

    steps.retain(|step| match *step {
        Step::Match { receive, .. } => {
            let nic = gni.posts[&receive].nic;
            racing.contains(&nic) || seeking(nic)
        }
        Step::Reap { operation: id, .. } | Step::Terminate(id) => {
            Some(id) == ending || racing.contains(&gni.posts[&id].nic)
        }
        _ => true,
    });
    // A timeout that no scenario injected is believed only once a callback reports it.
    if let Step::Complete { operation, ref completion, .. } = *visible
        && completion.status == Code::FI_ETIMEDOUT
    {
        steps.push(Step::TimeOut(operation));
    }
    state.pending_calls().map(|call| Step::TakeEffect(call.id)).chain(steps).collect()
}

/// The NIC of a call whose result depends on how far the kernel has come there.
fn raced_nic(gni: &Gni, call: &Call) -> Option<Id> {
    let subject = call.subject()?;
    match call.function {
        Function::BoundPost | Function::PostCancel => Some(gni.datagrams.get(&subject)?.nic),
        Function::NicFree | Function::DgramPoll | Function::NicProgress => Some(subject),
        _ => None,
    }
}

/// A NIC's bound posts find their partners at their targets.
fn with_targets(gni: &Gni, nic: Id) -> impl Iterator<Item = Id> {
    let unmatched = gni.unreaped(nic).filter(|(_, post)| post.is_unmatched());
    unmatched.filter_map(|(_, post)| post.peer).chain([nic])
}
