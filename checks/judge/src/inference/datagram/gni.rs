//! Which of GNI's hidden steps need be tried before a visible one.

use crate::inference::dependence::footprint;
use std::collections::BTreeSet;
use tenure_model::dependence::{Access, Footprint, Resource};
use tenure_model::gni::{Gni, Post};
use tenure_model::*;

/// The hidden steps that cannot just as well come after `visible`.
pub(super) fn steps_bearing_on(state: &State, semantics: &Semantics, visible: &Step) -> Vec<Step> {
    let mut steps = state.hidden_steps(semantics);
    steps.retain(|step| !matches!(step, Step::TakeEffect(_)));
    let gni = &*state.gni;
    let (thread, ending) = match *visible {
        Step::Return(thread, _) => (Some(thread), None),
        Step::Complete { thread, operation, .. } => (Some(thread), Some(operation)),
        _ => (None, None),
    };
    let current = thread.and_then(|thread| state.current_call(thread)).map(|open| &*open.call);
    let calls = dependent_calls(state, current, ending);

    let returning = current.filter(|_| ending.is_none());
    let racing = calls
        .iter()
        .copied()
        .chain(returning)
        .filter(|call| races_kernel(&footprint(state, semantics, call)));
    let racing = racing.filter_map(|call| nic_of(gni, call));
    let racing: BTreeSet<Id> = racing.flat_map(|nic| with_targets(gni, nic)).collect();
    let unmatched = ending.and_then(|id| gni.posts.get(&id)).filter(|post| post.is_unmatched());
    let seeking = |nic| unmatched.is_some_and(|post| post.nic == nic || post.peer == Some(nic));

    steps.retain(|step| match *step {
        Step::Match { receive, message } => {
            let nic = gni.posts[&receive].nic;
            racing.contains(&nic) || seeking(nic) && !contradicts(gni, [receive, message], visible)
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
    calls.iter().map(|call| Step::TakeEffect(call.id)).chain(steps).collect()
}

/// The calls, yet to take effect, that could bear on the `current` one or on an `ending` operation.
fn dependent_calls<'s>(
    state: &'s State,
    current: Option<&Call>,
    ending: Option<Id>,
) -> Vec<&'s Call> {
    let gni = &*state.gni;
    let is_own = |call: &Call| [current.map(|each| each.id), ending].contains(&Some(call.id));
    let mut calls: Vec<&Call> =
        state.pending_calls().filter(|call| is_own(call) || !is_independent(state, call)).collect();

    let ends_of_post = |post: &Post| [Some(post.nic), post.peer];
    let own = calls.iter().copied().filter(|call| is_own(call)).chain(current);
    let mut reached: BTreeSet<Id> = (own.map(|call| ends(gni, call)))
        .chain(ending.and_then(|id| gni.posts.get(&id)).map(ends_of_post))
        .chain(
            ending
                .and_then(|id| gni.transfers.get(&id))
                .map(|transfer| [Some(transfer.from), Some(transfer.to)]),
        )
        .flat_map(|ends| ends.into_iter().flatten())
        .collect();
    // A post, or a call that names a peer, ties two NICs' fates together.
    let ties = gni.posts.values().map(ends_of_post).chain(calls.iter().map(|call| ends(gni, call)));
    let ties: Vec<[Id; 2]> = ties.filter_map(|[one, other]| Some([one?, other?])).collect();
    while let Some(tie) = ties.iter().find(|[a, b]| reached.contains(a) != reached.contains(b)) {
        reached.extend(tie);
    }

    calls
        .retain(|call| is_own(call) || nic_of(gni, call).is_some_and(|nic| reached.contains(&nic)));
    calls
}

/// Whether a call's effect, early or late, changes nothing that another call could show.
fn is_independent(state: &State, call: &Call) -> bool {
    use Function::*;
    let is_pending = |functions: &[Function]| {
        state.pending_calls().any(|other| functions.contains(&other.function))
    };
    match call.function {
        NicAlloc | NicName => true,
        VcConnect => !is_pending(&[NicSend, NicFree]),
        DgramPoll | NicProgress => {
            !state.gni.posts.values().any(|post| Some(post.nic) == call.subject())
                && !is_pending(&[WildcardPost, BoundPost])
        }
        _ => false,
    }
}

/// Whether a call's result depends on how far the kernel has come at its NIC.
fn races_kernel(footprint: &Footprint) -> bool {
    let is_kernels = |access: &(Resource, Access)| {
        matches!(access, (Resource::Life(_) | Resource::Channel(..), Access::Write))
    };
    *footprint == Footprint::Everything || footprint.accesses().iter().any(is_kernels)
}

/// Whether a pairing is of no use to a callback that names its partner.
fn contradicts(gni: &Gni, pair: [Id; 2], visible: &Step) -> bool {
    let Step::Complete { operation, ref completion, .. } = *visible else { return false };
    let Payload::Of(partner) = completion.message else { return false };
    !gni.posts.get(&partner).is_some_and(Post::is_unmatched)
        || pair.contains(&operation) != pair.contains(&partner)
}

fn nic_of(gni: &Gni, call: &Call) -> Option<Id> {
    let subject = call.subject()?;
    Some(gni.datagrams.get(&subject).map_or(subject, |datagram| datagram.nic))
}

fn ends(gni: &Gni, call: &Call) -> [Option<Id>; 2] {
    [nic_of(gni, call), call.object(Param::To)]
}

/// A NIC's bound posts find their partners at their targets.
fn with_targets(gni: &Gni, nic: Id) -> impl Iterator<Item = Id> {
    let unmatched = gni.unreaped(nic).filter(|(_, post)| post.is_unmatched());
    unmatched.filter_map(|(_, post)| post.peer).chain([nic])
}
