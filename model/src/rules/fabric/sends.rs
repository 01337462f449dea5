//! What a send's completion says. Success may come at any time, so it proves no match.

use super::posting::may_withdraw;
use super::queues::check_error;
use crate::datagram::fabric::{Fabric, Fate, Send};
use crate::datagram::matching::Priority;
use crate::machine::Machine;
use crate::*;

pub(super) fn complete(m: &mut Machine, id: Id, status: Code) {
    let send = m.fabric.sends[&id];
    if status == Code::SUCCESS {
        require!(m, Rule::SenderOrder, id, send.fate != Fate::Cancelled,
            seen: "{id} was sent", allowed: "FI_ECANCELED, without which later messages overtook it");
    } else {
        let is_too_long = status != Code::FI_ECANCELED && may_be_truncated(&m.fabric, send);
        let is_explained = is_too_long || m.fabric.is_closed(send.to);
        check_error(m, id, send.message.offer.from, status, is_explained);
    }

    let is_withdrawn = status == Code::FI_ECANCELED && may_withdraw(&m.fabric, id);
    let fabric = m.fabric_mut();
    if is_withdrawn && !fabric.is_closed(send.to) {
        fabric.settle_send(id, Fate::Cancelled);
    }
    fabric.sends[&id].succeeded = Some(status == Code::SUCCESS);
    fabric.forget_if_done(id);
}

/// A provider may fail the send for it, and then need not use up the receive.
fn may_be_truncated(fabric: &Fabric, Send { to, message, fate, .. }: Send) -> bool {
    let mut claimants = fabric.endpoints[&to].mailbox.claimants(message.offer, Priority::Posted);
    match fate {
        Fate::Unmatched => {
            claimants.any(|post| fabric.receives[&post.id].capacity < message.length)
        }
        Fate::Matched(truncated) => truncated,
        Fate::Cancelled => false,
    }
}
