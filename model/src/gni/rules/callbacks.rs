//! A completion callback: that it comes once, and what it is told.

use super::{buffers, connections, failures, matching, messages, reaping, teardown};
use crate::core::machine::Machine;
use crate::gni::state::{Phase, Post, Purpose, Transfer};
use crate::*;

pub(crate) fn begin(m: &mut Machine, thread: Thread, id: Id, completion: &Completion) {
    let is_posted = m.activation(id).is_none_or(|(_, open)| open.result.is_some());
    if !require!(m, Rule::GniCallbackAfterMatch, id, is_posted,
        seen: "the callback of {id} ran before it was posted", allowed: "one after it has ended")
    {
        return;
    }
    if let Some(&rule) = m.gni.silenced.get(&id) {
        require!(m, rule, id, false,
            seen: "the callback of {id} ran after it had been withdrawn", allowed: "no callback");
        return;
    }
    require!(m, Rule::GniCallbackOnce, id, m.gni.is_awaitable(id),
        seen: "the callback of {id} ran with nothing outstanding", allowed: "one for each post");

    if let Some(post) = m.gni.posts.get(&id).cloned() {
        end_post(m, thread, id, post, completion);
    } else if let Some(transfer) = m.gni_mut().transfers.remove(&id) {
        end_transfer(m, thread, id, transfer, completion);
    } else {
        buffers::hand_over(m, thread, id, completion);
    }
}

fn end_post(m: &mut Machine, thread: Thread, id: Id, post: Post, completion: &Completion) {
    let host = reaping::begin_callback(m, thread, post.nic, id);
    if post.is_unmatched() {
        check_unmatched(m, id, &post, completion);
    } else if check_status(m, id, failures::status(&post), completion) {
        check_peer(m, id, post.peer, completion);
        check_partner(m, id, &post, completion);
    }
    // Any other breach says more than that the post was not reaped.
    if m.report.breaches.iter().all(Breach::is_disputed) {
        require!(m, Rule::GniCallbackAfterMatch, id, host.is_some() && post.reaped_by == host,
            seen: "the callback of {id} ran, though nothing could have ended that post",
            allowed: "a callback once it has been paired or has failed");
    }

    m.gni_mut().unlist(id);
    m.gni_mut().posts.remove(&id);
    let is_closing = teardown::has_begun(m, post.nic);
    let Some(datagram) = m.gni_mut().datagrams.get_mut(&post.datagram) else { return };
    datagram.was_posted_at_teardown = is_closing;
    if let Phase::Paired { received, .. } = post.phase {
        datagram.slot.received.bytes = received;
        datagram.slot.received.shaped_by = Some(Rule::GniSwapsPayloads);
    }
}

/// Says what is wrong with the ending that the callback of an unmatched post reports.
fn check_unmatched(m: &mut Machine, id: Id, post: &Post, completion: &Completion) {
    let is_success = check_status(m, id, failures::status(post), completion);
    let Payload::Of(partner) = completion.message else { return };
    match post.peer {
        _ if !is_success => {}
        None => matching::check_pair(m, id, partner),
        Some(_) => matching::check_pair(m, partner, id),
    }
}

fn check_partner(m: &mut Machine, id: Id, post: &Post, completion: &Completion) {
    let Phase::Paired { partner, .. } = post.phase else { return };
    let is_partners = [Payload::Unknown, Payload::Of(partner)].contains(&completion.message);
    require!(m, Rule::GniSwapsPayloads, id, is_partners,
        seen: "{id} got bytes that were not its partner's", allowed: "those of {partner}");
}

fn end_transfer(
    m: &mut Machine,
    thread: Thread,
    id: Id,
    transfer: Transfer,
    completion: &Completion,
) {
    let (nic, peer) = transfer.ends();
    if !transfer.is_connect() || m.current_call(thread).is_none_or(|open| open.call.id != id) {
        reaping::begin_callback(m, thread, nic, id);
    }
    if check_status(m, id, (Code::SUCCESS, Rule::GniFailureNeedsCause), completion) {
        check_peer(m, id, Some(peer), completion);
        match transfer.purpose {
            Purpose::Deliver(bytes) => messages::check_delivery(m, id, nic, &bytes, completion),
            Purpose::Connect { may_be_answered } => {
                connections::check_answer(m, id, peer, may_be_answered)
            }
        }
    }
}

fn check_status(
    m: &mut Machine,
    id: Id,
    (due, rule): (Code, Rule),
    completion: &Completion,
) -> bool {
    m.require(rule, id, completion.status == due, || {
        let status = Api::Gni.describe(completion.status);
        (format!("the callback of {id} got {status}"), Api::Gni.describe(due))
    })
}

fn check_peer(m: &mut Machine, id: Id, peer: Option<Id>, completion: &Completion) {
    // The address that comes with a failure means nothing.
    if let (Some(peer), Some(named), Code::SUCCESS) = (peer, completion.source, completion.status) {
        require!(m, Rule::GniCallbackNamesPeer, id, named == Handle::Of(peer),
            seen: "the callback of {id} named {named} as its peer", allowed: "{peer}");
    }
}
