//! Why a program waits for a completion that the provider does not owe.

use super::is_reliable;
use crate::core::machine::Machine;
use crate::fabric::state::Fate;
use crate::*;

pub(crate) fn explain(m: &mut Machine, awaited: &[Id]) {
    let fabric = m.fabric.clone();
    let is_being_read = |&id: &Id| {
        let queue =
            fabric.poster(id).and_then(|poster| fabric.queue_of(poster)).map(|queue| queue.id);
        m.waiting_calls(Scope::ALL).any(|read| read.subject() == queue)
    };
    let suspects: Vec<Id> =
        awaited.iter().copied().chain(fabric.unread(Scope::ALL).filter(is_being_read)).collect();
    if suspects.iter().all(|&id| may_go_on(m, id).unwrap_or(true)) {
        let queue = m.waiting_calls(Scope::ALL).find_map(|read| read.subject());
        m.blame_circular_wait(awaited.first().copied().or(queue));
    }
}

/// False if a rule says why the operation need never complete.
fn may_go_on(m: &mut Machine, id: Id) -> Option<bool> {
    let fabric = m.fabric.clone();
    let endpoint = fabric.poster(id).filter(|&poster| !fabric.is_closed(poster))?;
    let (peer, is_matched) = match (fabric.sends.get(&id), fabric.receives.get(&id)) {
        (Some(send), _) => (send.to, send.fate != Fate::Unmatched),
        (_, receive) => match receive?.fate {
            Fate::Matched(message) => (message.offer.from, true),
            Fate::Cancelled => (endpoint, true),
            Fate::Unmatched if receive?.cancelling => (endpoint, false),
            Fate::Unmatched => (fabric.sends_for(id).next()?.message.offer.from, false),
        },
    };
    if fabric.is_closed(peer) && (is_reliable(m) || is_matched) {
        return None;
    }

    let idle = if m.is_polled(endpoint) { peer } else { endpoint };
    let is_attended = m.is_polled(endpoint) && (m.is_driven(peer) || fabric.is_closed(peer));
    let is_unmatched_send = fabric.sends.contains(&id) && !is_matched;
    let is_blameless = require!(m, Rule::ProgressNeedsPolling, id, is_attended,
            seen: "a thread waits for {id}, and no one reads the queue of {idle}",
            allowed: "reading the queues at both ends while waiting")
        && require!(m, Rule::MessageMayBeLost, id, is_matched,
            seen: "a thread waits for {id}, whose message may have been lost",
            allowed: "a reliable endpoint, or a wait that gives up")
        && require!(m, Rule::MessageMayBeRefused, id, !fabric.endpoints[&endpoint].overrun,
            seen: "a thread waits for {id}, after a message has failed for being too long",
            allowed: "a buffer with room, or a wait that gives up")
        && require!(m, Rule::SendMayWait, id, !is_unmatched_send,
            seen: "a thread waits for {id}, which may not complete until a receive takes it",
            allowed: "posting the receive first");
    Some(is_blameless)
}
