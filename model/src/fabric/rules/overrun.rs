//! What a message that is too long for its receive may do to the two endpoints.

use super::pools::padded;
use super::{is_reliable, weaker};
use crate::core::datagram::matching::Post;
use crate::core::machine::Machine;
use crate::fabric::{Delivery, Fabric, Fate, Packed, Pool, Precedence, Receive, Send, Senders};
use crate::*;

/// Whether a message has met a receive that is too short for it, or is the next that could. A
/// provider may fail the send for that, and then need not use up the receive.
pub(crate) fn meets_short_receive(m: &Machine, Send { to, message, delivery, .. }: Send) -> bool {
    let (fabric, order) = (&m.fabric, Precedence::at(m, m.semantics, to, Senders::Known));
    let is_next = |post: Post| {
        let capacity = fabric.receives[&post.id].capacity;
        // One that is too long as well may have failed already.
        let mut ahead = order.sent_before(message.offer).filter(|&older| {
            order.fits(post, older)
                && !fabric.is_in_doubt(older)
                && fabric.sends[&older.id].message.length <= capacity
        });
        capacity < message.length
            && order.older_receive(post, message.offer).is_none()
            && (!is_reliable(m) || ahead.next().is_none())
    };
    match delivery {
        Delivery::Unmatched { .. } => order.mailbox.posts.fitting(message.offer).any(is_next),
        _ => delivery == Delivery::Matched { truncated: true },
    }
}

/// The same, whatever other matches must come first.
pub(crate) fn may_be_truncated(fabric: &Fabric, Send { to, message, delivery, .. }: Send) -> bool {
    let mut claimants = fabric.mailboxes[&to].posts.fitting(message.offer);
    match delivery {
        Delivery::Unmatched { .. } => {
            claimants.any(|post| least_room(fabric, post.id, message.offer.id) < message.length)
        }
        Delivery::Matched { truncated } => truncated,
        Delivery::Reserved | Delivery::Cancelled => false,
    }
}

/// A multi-receive buffer may take all the other messages first.
fn least_room(fabric: &Fabric, receive: Id, message: Id) -> u32 {
    let others = fabric.pools.get(&receive).into_iter().flat_map(|_| fabric.sends_for(receive));
    let sizes =
        others.filter(|other| other.message.offer.id != message).map(|other| padded(other.message));
    let capacity = fabric.receives[&receive].capacity;
    let minimum = fabric.pools.get(&receive).map_or(0, |pool| *pool.minimum.start());
    sizes.fold(capacity, u32::saturating_sub).max(minimum.min(capacity))
}

/// Whether a message that is too long for it is waiting for a receive.
pub(crate) fn may_overflow(fabric: &Fabric, id: Id) -> bool {
    fabric
        .sends_for(id)
        .any(|send| send.message.length > least_room(fabric, id, send.message.offer.id))
}

/// A truncation has been reported as an error.
pub(crate) fn note_overrun(fabric: &mut Fabric, ends: [Id; 2]) {
    for end in ends {
        fabric.endpoints[&end].overrun = true;
    }
}

/// The rule under which an endpoint owes what it would otherwise owe under `rule`.
pub(crate) fn owed_under(m: &Machine, ends: &[Id], rule: Rule) -> Rule {
    let is_overrun = ends.iter().any(|end| m.fabric.endpoints[end].overrun);
    if is_overrun { weaker(m, Rule::EndpointSurvives, rule) } else { rule }
}

/// The rule that a failure on an endpoint breaks, if not `rule`. The failure may show before the
/// truncation that caused it. A judge does not search for the matches that would lead to one.
pub(crate) fn failure_under(m: &Machine, endpoint: Id, rule: Rule) -> Rule {
    let (fabric, is_judged) = (&*m.fabric, m.semantics.admits_incidental_failures());
    let cuts = |receive: &Receive| match receive.fate {
        Fate::Matched(matched) => {
            matched.length > receive.capacity
                && [receive.endpoint, matched.offer.from].contains(&endpoint)
        }
        Fate::Unmatched | Fate::Retired | Fate::Cancelled => false,
    };
    let pool_cuts = |(id, pool): (&Id, &Pool)| {
        let is_cut = |Packed { message, room, .. }: &Packed| {
            cuts(&Receive {
                capacity: *room.start(),
                fate: Fate::Matched(*message),
                ..fabric.receives[id]
            })
        };
        pool.unreported.iter().any(is_cut)
    };
    let is_cut = |&send: &Send| {
        [send.to, send.message.offer.from].contains(&endpoint)
            && may_be_truncated(fabric, send)
            && (is_judged || meets_short_receive(m, send))
    };
    let is_overrun = fabric.endpoints.get(&endpoint).is_some_and(|entry| entry.overrun)
        || fabric.receives.values().any(cuts)
        || fabric.pools.iter().any(pool_cuts)
        || fabric.sends.values().any(is_cut);
    if is_overrun { Rule::EndpointSurvives } else { rule }
}
