//! Posting receives and sends, and cancelling them.

use super::closing::success;
use super::objects::{enabled_endpoint, fid};
use super::overrun::failure_under;
use crate::core::datagram::Due;
use crate::core::datagram::matching::{Filter, Offer, Post};
use crate::core::machine::{Guards, Machine};
use crate::fabric::state::{Fabric, Fate, Message, Receive, Send};
use crate::*;

/// The peer that a call names, if any. A peer's address stays good after the peer has closed.
fn peer(m: &mut Guards, call: &Call, param: Param, endpoint: Id) -> Option<Id> {
    let (function, given) = (call.function, *call.handles(param).first()?);
    let peer = given.id().filter(|&peer| m.fabric.knows(endpoint, peer));
    let is_anyone = param == Param::From && given == Handle::Null;
    require!(m, Rule::AddressIsInserted, endpoint, peer.is_some() || is_anyone,
        seen: "{function} named {given}, whose address {endpoint} does not have",
        allowed: "a peer that has been inserted in its address vector");
    peer
}

pub(crate) fn receive(mut m: Guards, call: &Call) -> Option<Due> {
    let endpoint = enabled_endpoint(&mut m, call)?;
    let (from, ignored_source) = match m.fabric.endpoints[&endpoint].directed {
        true => (peer(&mut m, call, Param::From, endpoint), None),
        false => (None, call.object(Param::From)),
    };
    let due = success(&m, call);
    let state = m.proceed()?;

    let post = Post::of(call, from);
    let fabric = state.fabric_mut();
    let mailbox = &mut fabric.mailboxes[&endpoint];
    let late = mailbox.offers_for(post).next().is_some();
    mailbox.posts.push(post);
    let (capacity, fate) = (call.length(), Fate::Unmatched);
    let receive = Receive { endpoint, capacity, ignored_source, late, cancelling: false, fate };
    fabric.receives.insert(call.id, receive);
    Some(due)
}

pub(crate) fn send(mut m: Guards, call: &Call) -> Option<Due> {
    let from = enabled_endpoint(&mut m, call)?;
    let to = peer(&mut m, call, Param::To, from)?;
    let due = success(&m, call);
    let state = m.proceed()?;

    let offer = Offer::of(call, from);
    let fabric = state.fabric_mut();
    let message = Message { offer, length: call.length(), from_stranger: !fabric.knows(to, from) };
    let send = Send { to, message, cancelling: false, fate: Fate::Unmatched, succeeded: None };
    fabric.sends.insert(call.id, send);
    if !fabric.is_closed(to) {
        // There is no order between senders, so the state keeps none.
        let offers = &mut fabric.mailboxes[&to].offers;
        offers.insert(offers.partition_point(|other| other.from <= from), offer);
    }
    Some(due)
}

/// The excuse that returning `code` amounts to.
pub(crate) fn excuse(function: Function, code: Code) -> Option<Excuse> {
    match (function.operation(), -code) {
        (Operation::Post | Operation::Cancel, Code::FI_EAGAIN) | (_, Code::FI_ENOMEM) => {
            Some(Excuse::Resources)
        }
        // A signal or a timeout has ended the wait.
        (_, Code::FI_EAGAIN) if function == Function::FiCqSread => Some(Excuse::Resources),
        (_, Code::FI_ENOSYS | Code::FI_EOPNOTSUPP) => Some(Excuse::Feature),
        (Operation::Create(_), Code::FI_ENODATA) => Some(Excuse::Feature),
        (Operation::Post, Code::FI_EMSGSIZE) => Some(Excuse::Feature),
        _ => None,
    }
}

/// A send to a peer that has closed may fail at once, with any error.
pub(crate) fn rule_against_failing(fabric: &Fabric, call: &Call) -> Option<Rule> {
    match (call.object(Param::To), call.subject()) {
        (Some(peer), _) if fabric.is_closed(peer) => None,
        (_, Some(endpoint)) if call.function.operation() == Operation::Post => {
            Some(failure_under(fabric, endpoint, Rule::CallSucceeds))
        }
        _ => Some(Rule::CallSucceeds),
    }
}

/// Only asks. The operation's completion tells what happened, and not what the call returns.
pub(crate) fn cancel(mut m: Guards, call: &Call) -> Option<Due> {
    let endpoint = fid(&mut m, call, Param::Endpoint, &[Kind::Endpoint]);
    let state = m.proceed()?;

    let fabric = state.fabric_mut();
    let is_its = |&id: &Id| {
        fabric.poster(id).is_some_and(|poster| endpoint.is_none_or(|given| given == poster))
    };
    if let Some(id) = call.object(Param::Posted).filter(is_its) {
        fabric.receives.get_mut(&id).into_iter().for_each(|receive| receive.cancelling = true);
        fabric.sends.get_mut(&id).into_iter().for_each(|send| send.cancelling = true);
    }
    Some(Due::Any(&[Code::SUCCESS, Code(-Code::FI_ENOENT.0)]))
}

/// Whether a cancel has been asked for, and there is still something to cancel.
pub(crate) fn may_withdraw(fabric: &Fabric, id: Id) -> bool {
    let receive = fabric.receives.get(&id);
    let send = fabric.sends.get(&id).filter(|send| send.succeeded.is_none());
    receive.is_some_and(|receive| receive.cancelling && receive.fate == Fate::Unmatched)
        || send.is_some_and(|send| send.cancelling && send.fate == Fate::Unmatched)
}

pub(crate) fn withdraw(m: &mut Machine, id: Id) {
    require!(m, Rule::CancelOnRequest, id, may_withdraw(&m.fabric, id),
        seen: "{id} was cancelled", allowed: "that only after an fi_cancel that finds it unmatched");

    m.fabric_mut().settle_receive(id, Fate::Cancelled);
    m.fabric_mut().settle_send(id, Fate::Cancelled);
}

impl Post {
    pub(crate) fn of(receive: &Call, from: Option<Id>) -> Post {
        let filter = Filter { tag: receive.bits(Param::Tag), ignore: receive.bits(Param::Ignore) };
        let filter = (receive.function == Function::FiTrecv).then_some(filter);
        Post { id: receive.id, from, filter }
    }
}

impl Offer {
    pub(crate) fn of(send: &Call, from: Id) -> Offer {
        let tag = (send.function == Function::FiTsend).then(|| send.bits(Param::Tag));
        Offer { id: send.id, from, tag }
    }
}
