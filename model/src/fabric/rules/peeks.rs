//! Looking for a message without taking it, and reserving it for a claim.
//!
//! A peek takes its turn among the receives, and matches as one does. Unlike them, it may give up.

use super::receives::{check_data, check_source};
use crate::core::datagram::matching::{Offer, Post};
use crate::core::machine::{Guards, Machine};
use crate::fabric::{
    Delivery, Fabric, Fate, Message, Precedence, Receive, Reservation, Search, Senders,
};
use crate::*;

/// What could keep a new peek from missing.
pub(crate) fn search(m: &Machine, peek: &Call, endpoint: Id, post: Post) -> Search {
    if peek.get(Param::UntilFound).is_some() {
        return Search::UntilFound;
    }
    let order = Precedence::at(m, m.semantics, endpoint, Senders::Known);
    let is_there = |offer: &Offer| {
        m.fabric.sends[&offer.id].delivery == Delivery::Unmatched { arrived: true }
            && order.fits(post, *offer)
            && order.mailbox.posts.fitting(*offer).next().is_none()
    };
    order
        .mailbox
        .offers_for(post)
        .find(is_there)
        .map_or(Search::Once, |offer| Search::For(offer.id))
}

/// Nothing says how soon a message arrives, so a peek may miss any that none has found before.
pub(crate) fn miss(m: &mut Machine, peek: Id) {
    let Some(&Receive { endpoint, search, .. }) = m.fabric.receives.get(&peek) else { return };
    require!(m, Rule::PeekCompletes, peek, search != Search::UntilFound,
        seen: "{peek} ended with FI_ENOMSG", allowed: "another peek, until one finds a message");
    if let Search::For(sent) = search {
        let is_sure =
            |offer: Offer| !m.fabric.is_in_doubt(offer) && !m.fabric.sends[&sent].cancelling;
        require!(m, Rule::PeekFindsArrived, peek, !m.fabric.mailboxes[&endpoint].offer(sent).is_some_and(is_sure),
            seen: "{peek} found no message, though an earlier peek had shown that {sent} had arrived",
            allowed: "finding {sent}");
    }

    m.fabric_mut().settle_receive(peek, Fate::Retired);
}

/// The application reads that a peek has found a message.
pub(crate) fn report(
    m: &mut Machine,
    peek: Id,
    receive: Receive,
    message: Message,
    entry: &Completion,
) {
    let (sent, size, endpoint) = (message.offer.id, message.length, receive.endpoint);
    if let Some(length) = entry.length {
        require!(m, Rule::PeekReportsMessage, peek, length == u64::from(size),
            seen: "{peek} reported a length of {length}", allowed: "{size}, that of {sent}");
    }
    if let Some((reported, tag)) = entry.tag.zip(message.offer.tag) {
        require!(m, Rule::PeekReportsMessage, peek, reported == tag,
            seen: "{peek} reported the tag {reported:#x}", allowed: "{tag:#x}, the tag of {sent}");
    }
    check_data(m, peek, message, entry, Rule::PeekReportsMessage);
    check_source(m, peek, endpoint, message, entry);

    match receive.intent {
        Intent::Peek => note_arrival(m, endpoint, message.offer),
        Intent::Reserve => {
            m.fabric_mut().reservations.insert(peek, Reservation { endpoint, message });
        }
        _ => {}
    }
}

fn note_arrival(m: &mut Machine, endpoint: Id, offer: Offer) {
    if m.fabric.mailboxes[&endpoint].offer(offer.id).is_some() {
        m.fabric_mut().sends[&offer.id].delivery = Delivery::Unmatched { arrived: true };
    }
}

/// The peek that a claim names, and the message that it has reserved.
pub(crate) fn claim(m: &mut Guards, call: &Call, endpoint: Id) -> Option<(Id, Message)> {
    let (function, peek) = (call.function, call.object(Param::Claim));
    let reservation = peek.and_then(|peek| m.fabric.reservations.get(&peek).copied());
    let reservation = reservation.filter(|reservation| reservation.endpoint == endpoint);
    let named = peek.map_or("its context".to_owned(), |peek| peek.to_string());
    require!(m, Rule::ClaimNeedsReservation, peek.unwrap_or(call.id), reservation.is_some(),
        seen: "{function} claimed a message, though none was known to be reserved for {named} at {endpoint}",
        allowed: "one claim, after reading the success of a peek with FI_CLAIM");
    Some((peek?, reservation?.message))
}

/// The peek or the claim that a message is reserved for.
pub(crate) fn holder_of(fabric: &Fabric, sent: Id) -> Option<Id> {
    let holds_it = |other: &Receive| {
        (other.intent == Intent::Reserve || other.intent.claims())
            && matches!(other.fate, Fate::Matched(message) if message.offer.id == sent)
    };
    let known = fabric.reservations.iter().find(|(_, known)| known.message.offer.id == sent);
    let unread = || fabric.receives.iter().find(|(_, other)| holds_it(other)).map(|(&id, _)| id);
    known.map(|(&id, _)| id).or_else(unread)
}

pub(crate) fn check_all_claimed(m: &mut Machine) {
    let unclaimed = m.fabric.reservations.iter().map(|(&peek, own)| (peek, own.message.offer.id));
    for (peek, sent) in Vec::from_iter(unclaimed) {
        require!(m, Rule::LeakedClaim, peek, false,
            seen: "{peek} reserved {sent}, which was never claimed",
            allowed: "a receive with FI_CLAIM, with or without FI_DISCARD");
    }
}
