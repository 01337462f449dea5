//! What a receive's completion says.

use super::closing::check_silent;
use super::matching::pair;
use super::overrun::note_overrun;
use super::peeks;
use super::queues::check_error;
use crate::core::machine::Machine;
use crate::fabric::{Fate, Message, Peers, Receive};
use crate::*;

pub(crate) fn complete(m: &mut Machine, id: Id, entry: &Completion) {
    let receive = m.fabric.receives[&id];
    if receive.intent.peeks() && entry.status == Code::FI_ENOMSG {
        check_miss(m, id, receive);
    } else {
        let message = message_of(m, id, receive, entry);
        check_entry(m, id, receive, message, entry);
    }

    m.fabric_mut().settle_receive(id, Fate::Cancelled);
    m.fabric_mut().receives.remove(&id);
}

fn check_miss(m: &mut Machine, id: Id, receive: Receive) {
    match receive.fate {
        Fate::Unmatched => peeks::miss(m, id),
        fate => {
            _ = require!(m, Rule::PostedOrder, id, fate == Fate::Retired,
            seen: "{id} found no message", allowed: "another end, without which later receives matched out of turn")
        }
    }
}

fn message_of(m: &mut Machine, id: Id, receive: Receive, entry: &Completion) -> Option<Message> {
    match (receive.fate, entry.message) {
        // A cancelled receive's buffer may hold anything.
        (Fate::Unmatched, _) if entry.status == Code::FI_ECANCELED => None,
        (Fate::Matched(message), _) if entry.status == Code::FI_ECANCELED => Some(message),
        // A trace need not show a match before the completion that tells of it.
        (Fate::Unmatched, Payload::Of(sent)) => take(m, id, receive, sent, entry.status),
        (Fate::Unmatched, _) if entry.status != Code::SUCCESS => None,
        _ => check_fate(m, id, receive, entry),
    }
}

/// What an entry says of the message that its receive has matched, if any.
pub(crate) fn check_entry(
    m: &mut Machine,
    id: Id,
    receive: Receive,
    message: Option<Message>,
    entry: &Completion,
) {
    match message {
        _ if entry.status != Code::SUCCESS => check_failure(m, id, receive, message, entry),
        Some(message) if receive.intent.peeks() => peeks::report(m, id, receive, message, entry),
        Some(message) if receive.intent.has_buffer() => {
            check_success(m, id, receive, message, entry)
        }
        _ => {}
    }
}

fn take(m: &mut Machine, id: Id, receive: Receive, sent: Id, status: Code) -> Option<Message> {
    let came_too_late = m.fabric.mailboxes[&receive.endpoint].offer(sent).is_none();
    if came_too_late && !check_silent(m, id, receive.endpoint, status) {
        return None;
    }
    pair(m, id, sent)
}

/// Other completions may have left this receive only one way to end.
fn check_fate(m: &mut Machine, id: Id, receive: Receive, entry: &Completion) -> Option<Message> {
    match (receive.fate, entry.message) {
        (Fate::Matched(message), Payload::Of(got)) if receive.intent.claims() => {
            let due = message.offer.id;
            require!(m, Rule::ClaimGetsReserved, id, got == due,
                seen: "{id} got {got}", allowed: "{due}, which was reserved for it")
            .then_some(message)
        }
        (Fate::Matched(message), Payload::Of(got)) => {
            let due = message.offer.id;
            require!(m, Rule::PostedOrder, id, got == due,
                seen: "{id} got {got}", allowed: "{due}, without which later receives matched out of turn")
            .then_some(message)
        }
        (Fate::Matched(message), _) => Some(message),
        (fate @ (Fate::Cancelled | Fate::Retired), _) => {
            let error = if fate == Fate::Retired { "FI_ENOMSG" } else { "FI_ECANCELED" };
            require!(m, Rule::PostedOrder, id, entry.status != Code::SUCCESS,
                seen: "{id} got a message", allowed: "{error}, without which later receives matched out of turn");
            None
        }
        (Fate::Unmatched, _) => {
            require!(m, Rule::DeliveredOnce, id, false,
                seen: "{id} completed, though no message was waiting for it", allowed: "waiting for one");
            None
        }
    }
}

fn check_success(m: &mut Machine, id: Id, receive: Receive, message: Message, entry: &Completion) {
    let (sent, size, capacity) = (message.offer.id, message.length, receive.capacity);
    let digests = message.digest.zip(entry.digest).filter(|_| size <= capacity);
    let is_intact =
        entry.message != Payload::Corrupt && digests.is_none_or(|(ours, got)| ours == got);
    require!(m, Rule::MessageIsIntact, id, is_intact,
        seen: "the buffer of {id} held bytes that no one had sent", allowed: "those of {sent}");
    if let Some(length) = entry.length {
        let rule = if size > capacity { Rule::TruncatedLength } else { Rule::MessageIsIntact };
        let due = size.min(capacity);
        require!(m, rule, id, length == u64::from(due),
            seen: "{id}, with room for {capacity} bytes, reported {length} of the {size} in {sent}", allowed: "{due}");
    }
    if let Some((reported, tag)) = entry.tag.zip(message.offer.tag) {
        require!(m, Rule::ReportsTag, id, reported == tag,
            seen: "{id} reported the tag {reported:#x}", allowed: "{tag:#x}, the tag of {sent}");
    }
    check_data(m, id, message, entry, Rule::DataReachesEntry);
    check_source(m, id, receive.endpoint, message, entry);
}

/// `rule` is the one under which this entry must have the data that was sent.
pub(crate) fn check_data(
    m: &mut Machine,
    id: Id,
    message: Message,
    entry: &Completion,
    rule: Rule,
) {
    let (sent, Some(reported)) = (message.offer.id, entry.cq_data) else { return };
    let what = || {
        reported.map_or("no remote data".to_owned(), |data| format!("the remote data {data:#x}"))
    };
    match message.data {
        Some(data) => m.require(rule, id, reported == Some(data), || {
            (format!("{id} reported {}", what()), format!("{data:#x}, that of {sent}"))
        }),
        None => m.require(Rule::DataOnlyIfSent, id, reported.is_none(), || {
            (format!("{id} reported {}", what()), format!("none, as {sent} had none"))
        }),
    };
}

pub(crate) fn check_source(
    m: &mut Machine,
    id: Id,
    endpoint: Id,
    message: Message,
    entry: &Completion,
) {
    let Some(source) = entry.source else { return };
    let peeks = m.fabric.receives.get(&id).is_some_and(|receive| receive.intent.peeks());
    let unless_peek = |rule| if peeks { Rule::PeekNamesSender } else { rule };
    let (sent, sender) = (message.offer.id, message.offer.from);
    let reported = match source {
        Handle::Null => "FI_ADDR_NOTAVAIL".to_owned(),
        Handle::Garbage => "an address that is not in the vector".to_owned(),
        Handle::Of(peer) => peer.to_string(),
    };
    let names_sender = source == Handle::Of(sender);
    if message.from_stranger {
        // The address may have been inserted since, even into a vector that is closed by now.
        let is_gone = matches!(m.fabric.endpoints[&endpoint].peers, Peers::In(av) if !m.fabric.fids.contains(&av));
        let may_know = m.fabric.knows(endpoint, sender) || is_gone;
        require!(m, unless_peek(Rule::SourceOfStranger), id, source == Handle::Null || (names_sender && may_know),
            seen: "{id} reported {reported} as the source of {sent}",
            allowed: "FI_ADDR_NOTAVAIL, as {endpoint} did not have the address of {sender}");
    } else {
        require!(m, unless_peek(Rule::SourceNamesSender), id, names_sender,
            seen: "{id} reported {reported} as the source of {sent}", allowed: "{sender}");
    }
}

fn check_failure(
    m: &mut Machine,
    id: Id,
    receive: Receive,
    message: Option<Message>,
    entry: &Completion,
) {
    let capacity = receive.capacity;
    let is_cut_off = message.is_some_and(|matched| m.fabric.is_closed(matched.offer.from));
    let truncated =
        message.filter(|matched| matched.length > capacity && entry.status != Code::FI_ECANCELED);
    check_error(m, id, receive.endpoint, entry.status, is_cut_off || truncated.is_some());

    if let Some(message) = truncated {
        require!(m, Rule::MessageIsIntact, id, entry.message != Payload::Corrupt,
            seen: "bytes were written outside the buffer of {id}", allowed: "{capacity} bytes at most");
        note_overrun(m.fabric_mut(), [message.offer.from, receive.endpoint]);
    }
    if let Some((message, overflow)) =
        truncated.filter(|_| !is_cut_off && !receive.silent).zip(entry.overflow)
    {
        let (sent, size) = (message.offer.id, u64::from(message.length));
        let excess = size - u64::from(capacity);
        // A provider that keeps less than would fit may count the rest as discarded too.
        let discarded = entry.length.map(|kept| size.saturating_sub(kept).max(excess));
        require!(m, Rule::TruncatedOverflow, id, overflow == excess || Some(overflow) == discarded,
            seen: "{id}, with room for {capacity} of the {size} bytes in {sent}, reported an olen of {overflow}",
            allowed: "{excess}");
    }
}
