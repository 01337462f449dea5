//! Why a program waits for a completion that the provider does not owe.

use super::counters::outstanding;
use super::is_reliable;
use crate::core::machine::Machine;
use crate::fabric::{Delivery, Fabric, Fate};
use crate::*;

/// How a thread would learn that an operation has ended.
#[derive(Clone, Copy, PartialEq)]
enum News {
    Entry,
    Count,
}

pub(crate) fn explain(m: &mut Machine, awaited: &[Id]) {
    let fabric = m.fabric.clone();
    let mut suspects = Vec::from_iter(awaited.iter().map(|&id| (id, News::Entry)));
    for call in m.waiting_calls(Scope::ALL) {
        suspects.extend(awaited_by(&fabric, call));
    }
    if suspects.iter().all(|&(id, news)| may_go_on(m, id, news).unwrap_or(true)) {
        let queue = m.waiting_calls(Scope::ALL).find_map(|read| read.subject());
        m.blame_circular_wait(awaited.first().copied().or(queue));
    }
}

/// The operations whose end could let a blocked call return.
fn awaited_by(fabric: &Fabric, call: &Call) -> Vec<(Id, News)> {
    if let Some(counter) = call.object(Param::Counter) {
        return outstanding(fabric, counter).map(|id| (id, News::Count)).collect();
    }
    let Some(queue) = call.object(Param::CompletionQueue) else {
        return vec![(call.id, News::Entry)];
    };
    let feeds_it = |(endpoint, direction)| {
        fabric.queue_of(endpoint, direction).is_some_and(|own| own.id == queue)
    };
    let mut operations = Vec::from_iter(
        fabric.unread(Scope::ALL).filter(|&id| fabric.poster(id).is_some_and(feeds_it)),
    );
    if operations.iter().any(|&id| !fabric.is_silent(id)) {
        operations.retain(|&id| !fabric.is_silent(id));
    }
    operations.into_iter().map(|id| (id, News::Entry)).collect()
}

/// False if a rule says why the operation need never complete.
fn may_go_on(m: &mut Machine, id: Id, news: News) -> Option<bool> {
    let fabric = m.fabric.clone();
    let (endpoint, direction) =
        fabric.poster(id).filter(|&(poster, _)| !fabric.is_closed(poster))?;
    if !require!(m, Rule::SilentIsNotAwaited, id, news == News::Count || !fabric.is_silent(id),
        seen: "a thread waits for an entry for {id}, which has none unless it fails",
        allowed: "a post with FI_COMPLETION, or a wait for a counter")
    {
        return Some(false);
    }
    let (peer, is_matched) = peer_of(&fabric, id)?;
    if fabric.is_closed(peer) && (is_reliable(m) || is_matched) {
        return None;
    }

    let opposite =
        if direction == Direction::Transmit { Direction::Receive } else { Direction::Transmit };
    let is_watched =
        (news == News::Count || m.is_polled(endpoint, direction)) && !m.neglects_messages(endpoint);
    let idle = if is_watched { peer } else { endpoint };
    let is_attended = is_watched && (m.is_driven(peer, opposite) || fabric.is_closed(peer));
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

/// The endpoint that an operation needs in order to end, and whether it has been matched.
fn peer_of(fabric: &Fabric, id: Id) -> Option<(Id, bool)> {
    if let Some(send) = fabric.sends.get(&id) {
        return Some((send.to, !send.is_unmatched() && send.delivery != Delivery::Reserved));
    }
    let receive = fabric.receives.get(&id)?;
    let packed = fabric.pools.get(&id).and_then(|pool| pool.unreported.front());
    Some(match packed.map_or(receive.fate, |packed| Fate::Matched(packed.message)) {
        Fate::Matched(message) => (message.offer.from, true),
        Fate::Cancelled | Fate::Retired => (receive.endpoint, true),
        Fate::Unmatched if receive.cancelling => (receive.endpoint, false),
        Fate::Unmatched => (fabric.sends_for(id).next()?.message.offer.from, false),
    })
}
