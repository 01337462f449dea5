//! What a message that is too long for its receive may do to the two endpoints.

use super::weaker;
use crate::core::datagram::matching::Priority;
use crate::core::machine::Machine;
use crate::fabric::state::{Fabric, Fate, Receive, Send};
use crate::*;

/// A provider may fail the send for it, and then need not use up the receive.
pub(crate) fn may_be_truncated(fabric: &Fabric, Send { to, message, fate, .. }: Send) -> bool {
    let mut claimants = fabric.mailboxes[&to].claimants(message.offer, Priority::Posted);
    match fate {
        Fate::Unmatched => {
            claimants.any(|post| fabric.receives[&post.id].capacity < message.length)
        }
        Fate::Matched(truncated) => truncated,
        Fate::Cancelled => false,
    }
}

/// Whether a message that is too long for it is waiting for a receive.
pub(crate) fn may_overflow(fabric: &Fabric, id: Id) -> bool {
    fabric.sends_for(id).any(|send| send.message.length > fabric.receives[&id].capacity)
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
/// truncation that caused it.
pub(crate) fn failure_under(fabric: &Fabric, endpoint: Id, rule: Rule) -> Rule {
    let cuts = |receive: &Receive| match receive.fate {
        Fate::Matched(matched) => {
            matched.length > receive.capacity
                && [receive.endpoint, matched.offer.from].contains(&endpoint)
        }
        Fate::Unmatched | Fate::Cancelled => false,
    };
    let is_cut = |&send: &Send| {
        [send.to, send.message.offer.from].contains(&endpoint) && may_be_truncated(fabric, send)
    };
    let is_overrun = fabric.endpoints.get(&endpoint).is_some_and(|entry| entry.overrun)
        || fabric.receives.values().any(cuts)
        || fabric.sends.values().any(is_cut);
    if is_overrun { Rule::EndpointSurvives } else { rule }
}
