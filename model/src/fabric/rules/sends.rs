//! What a send's completion says. Success may come at any time, so it proves no match.

use super::overrun::{meets_short_receive, note_overrun};
use super::posting::may_withdraw;
use super::queues::check_error;
use crate::core::machine::Machine;
use crate::fabric::Delivery;
use crate::*;

pub(crate) fn complete(m: &mut Machine, id: Id, status: Code) {
    let send = m.fabric.sends[&id];
    if status == Code::SUCCESS {
        require!(m, Rule::SenderOrder, id, send.delivery != Delivery::Cancelled,
            seen: "{id} was sent", allowed: "FI_ECANCELED, without which later messages overtook it");
    } else {
        let is_too_long = status != Code::FI_ECANCELED && meets_short_receive(m, send);
        let is_explained = is_too_long || m.fabric.is_closed(send.to);
        check_error(m, id, send.message.offer.from, status, is_explained);
        if is_too_long || (!send.cancelling && meets_short_receive(m, send)) {
            note_overrun(m.fabric_mut(), [send.message.offer.from, send.to]);
        }
    }

    let is_withdrawn = status == Code::FI_ECANCELED && may_withdraw(&m.fabric, id);
    let fabric = m.fabric_mut();
    if is_withdrawn && !fabric.is_closed(send.to) {
        fabric.settle_send(id, Delivery::Cancelled);
    }
    fabric.sends[&id].succeeded = Some(status == Code::SUCCESS);
    fabric.forget_if_done(id);
}
