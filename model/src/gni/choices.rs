//! The steps that the provider or the kernel might take next. These lists only have to leave nothing
//! out: whether a step is allowed is for the rules to say when it is taken.

use super::rules::{failures, matching, reaping};
use super::state::{Phase, Purpose};
use crate::core::datagram::matching::Priority;
use crate::*;
use std::sync::Arc;

pub(super) fn progress(state: &State, scope: Scope) -> Vec<Step> {
    let (gni, mut steps) = (&*state.gni, Vec::new());
    for (nic, request) in matching::requests(gni, scope) {
        let claimants = gni.nics[&nic].mailbox.claimants(request, Priority::BoundFirst);
        steps.extend(claimants.map(|post| Step::Match { receive: post.id, message: request.id }));
        if matching::meets_failed_post(gni, nic, request) {
            steps.push(Step::Lose(request.id));
        }
    }
    let doomed = gni.posts.within(scope).filter(|(_, post)| failures::may_be_terminated(post));
    steps.extend(doomed.map(|(id, _)| Step::Terminate(id)));
    for (operation, post) in reaping::reapable_posts(gni, scope) {
        let reapers = reaping::ready_reapers(state, post.nic);
        steps.extend(reapers.map(|(by, _)| Step::Reap { operation, by }));
    }
    steps
}

/// The callbacks that could begin now, each with all that the model knows of it.
pub(super) fn completions(state: &State, scope: Scope) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut offer = |host, operation, completion: &Completion| {
        let (thread, completion) = (reaping::thread_of(state, host), Arc::new(completion.clone()));
        steps.push(Step::Complete { thread, operation, completion });
    };
    for (id, post) in state.gni.posts.within(scope) {
        let Some(host) = post.reaped_by else { continue };
        let mut completion = Completion::new(failures::status(post).0);
        if let Phase::Paired { partner, .. } = post.phase {
            (completion.source, completion.message) =
                (post.peer.map(Handle::Of), Payload::Of(partner));
        }
        offer(host, id, &completion);
    }
    for (id, transfer) in state.gni.transfers.within(scope) {
        let (nic, peer) = transfer.ends();
        let mut completion = match &transfer.purpose {
            Purpose::Deliver(bytes) => carrying(bytes),
            Purpose::Connect { .. } => Completion::new(Code::SUCCESS),
        };
        completion.source = Some(Handle::Of(peer));
        let idle = state
            .gni
            .reapers_of(nic)
            .filter(|(_, reaper)| reaper.calling.is_none())
            .map(|entry| entry.0);
        let own_call = (transfer.is_connect() && state.activation(id).is_some()).then_some(id);
        idle.chain(own_call).for_each(|host| offer(host, id, &completion));
    }
    for (id, unpacked) in state.gni.unpacks.within(scope) {
        offer(id, id, &carrying(&unpacked.bytes));
    }
    steps
}

fn carrying(bytes: &[u8]) -> Completion {
    let (data, length) = (Some(bytes.to_vec()), Some(bytes.len() as u64));
    Completion { data, length, ..Completion::new(Code::SUCCESS) }
}
