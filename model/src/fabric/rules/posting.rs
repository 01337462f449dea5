//! Posting receives and sends, and cancelling them.

use super::closing::success;
use super::objects::{enabled_endpoint, fid};
use super::overrun::failure_under;
use super::{matching, memory, peeks, pools};
use crate::core::datagram::Due;
use crate::core::datagram::matching::{Filter, Offer, Post};
use crate::core::machine::{Guards, Machine};
use crate::fabric::{Delivery, Fabric, Fate, Message, Receive, Search, Send};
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

/// Whether a post has asked for no entry unless it fails.
fn is_silent(fabric: &Fabric, call: &Call, endpoint: Id, direction: Direction) -> bool {
    let endpoint = &fabric.endpoints[&endpoint];
    let is_selective = endpoint.half(direction).selective;
    call.function.has(Effect::Injects)
        || (is_selective && !call.asks_for_completion(endpoint.completes_by_default))
}

pub(crate) fn receive(mut m: Guards, call: &Call) -> Option<Due> {
    let endpoint = enabled_endpoint(&mut m, call)?;
    let intent = call.intent()?;
    let (from, ignored_source) = match m.fabric.endpoints[&endpoint].directed {
        _ if intent.claims() => (None, None),
        true => (peer(&mut m, call, Param::From, endpoint), None),
        false => (None, call.object(Param::From)),
    };
    let post = Post::of(call, from);
    let claim = if intent.claims() { Some(peeks::claim(&mut m, call, endpoint)?) } else { None };
    let search =
        if intent.peeks() { peeks::search(&m, call, endpoint, post) } else { Search::Once };
    let silent = is_silent(&m.fabric, call, endpoint, Direction::Receive);
    let loans = memory::borrow(&mut m, call, endpoint, silent);
    let due = match search {
        Search::UntilFound => Due::Waiting(Rule::PeekCompletes),
        _ => success(&m, call),
    };
    let fabric = m.proceed()?.fabric_mut();

    let receive = Receive {
        endpoint,
        intent,
        capacity: if intent.has_buffer() { call.length() } else { u32::MAX },
        silent,
        search,
        ignored_source,
        late: claim.is_none() && has_waiting_message(fabric, endpoint, post),
        cancelling: false,
        fate: Fate::Unmatched,
        counted: false,
    };
    fabric.receives.insert(call.id, receive);
    memory::note_loans(fabric, call, endpoint, loans);
    match claim {
        Some((peek, message)) => {
            fabric.reservations.remove(&peek);
            matching::deliver(fabric, call.id, message);
        }
        None => fabric.mailboxes[&endpoint].posts.push(post),
    }
    if search == Search::UntilFound {
        // Each of its misses is an error.
        fabric.count(endpoint, Direction::Receive, |counter| counter.has_failure = true);
    }
    if intent == Intent::TakeMany {
        pools::open(fabric, call, endpoint, from);
    }
    Some(due)
}

fn has_waiting_message(fabric: &Fabric, endpoint: Id, post: Post) -> bool {
    let mailbox = &fabric.mailboxes[&endpoint];
    match post.from {
        Some(sender) => mailbox.offers.sent_by(sender).any(|offer| post.fits(&offer)),
        None => mailbox.offers_for(post).next().is_some(),
    }
}

pub(crate) fn send(mut m: Guards, call: &Call) -> Option<Due> {
    let from = enabled_endpoint(&mut m, call)?;
    let to = peer(&mut m, call, Param::To, from)?;
    let (function, length, limit) =
        (call.function, call.length(), m.fabric.endpoints[&from].inject_size);
    if call.injects() {
        require!(m, Rule::InjectWithinLimit, from, length <= limit,
            seen: "{function} injected {length} bytes", allowed: "at most {limit}, the inject_size of {from}");
    }
    let silent = is_silent(&m.fabric, call, from, Direction::Transmit);
    let loans = memory::borrow(&mut m, call, from, silent);
    let due = success(&m, call);
    let fabric = m.proceed()?.fabric_mut();

    let message = Message::of(fabric, call, from, to);
    let delivery = Delivery::Unmatched { arrived: false };
    let send =
        Send { to, message, silent, cancelling: false, delivery, counted: false, succeeded: None };
    fabric.sends.insert(call.id, send);
    memory::note_loans(fabric, call, from, loans);
    // A send may complete at any time.
    fabric.count(from, Direction::Transmit, |counter| counter.possible += 1);
    if !fabric.is_closed(to) {
        fabric.mailboxes[&to].offers.push_by_sender(message.offer);
    }
    Some(due)
}

/// The excuse that returning `code` amounts to.
pub(crate) fn excuse<H>(call: &Call<H>, code: Code) -> Option<Excuse> {
    let function = call.function;
    match (function.operation(), -code) {
        (Operation::Post | Operation::Cancel, Code::FI_EAGAIN) | (_, Code::FI_ENOMEM) => {
            Some(Excuse::Resources)
        }
        // A signal or a timeout has ended the wait.
        (_, Code::FI_EAGAIN) if function == Function::FiCqSread => Some(Excuse::Resources),
        (_, Code::FI_ETIMEDOUT) if function == Function::FiCntrWait => Some(Excuse::Resources),
        (_, Code::FI_ENOSYS | Code::FI_EOPNOTSUPP | Code::FI_ENOPROTOOPT) => Some(Excuse::Feature),
        (Operation::Create(_), Code::FI_ENODATA) => Some(Excuse::Feature),
        (Operation::Post, Code::FI_EMSGSIZE) => Some(Excuse::Feature),
        // A program's trace shows no descriptor, and not every object that keeps another open.
        (Operation::Post | Operation::Cancel | Operation::Release, error)
            if call.has_unknown_arguments && error.0 > 0 && error != Code::FI_ENOENT =>
        {
            Some(Excuse::Feature)
        }
        _ => None,
    }
}

/// A send to a peer that has closed may fail at once, with any error.
pub(crate) fn rule_against_failing(m: &Machine, call: &Call) -> Option<Rule> {
    match (call.object(Param::To), call.subject()) {
        (Some(peer), _) if m.fabric.is_closed(peer) => None,
        (_, Some(endpoint)) if call.function.operation() == Operation::Post => {
            Some(failure_under(m, endpoint, Rule::CallSucceeds))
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
        fabric.poster(id).is_some_and(|(poster, _)| endpoint.is_none_or(|given| given == poster))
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
        || send.is_some_and(|send| send.cancelling && send.is_unmatched())
}

pub(crate) fn withdraw(m: &mut Machine, id: Id) {
    require!(m, Rule::CancelOnRequest, id, may_withdraw(&m.fabric, id),
        seen: "{id} was cancelled", allowed: "that only after an fi_cancel that finds it unmatched");

    m.fabric_mut().settle_receive(id, Fate::Cancelled);
    m.fabric_mut().settle_send(id, Delivery::Cancelled);
}

impl Post {
    pub fn of(receive: &Call, from: Option<Id>) -> Post {
        let filter = Filter { tag: receive.bits(Param::Tag), ignore: receive.bits(Param::Ignore) };
        let filter = receive.function.has(Effect::Tagged).then_some(filter);
        Post { id: receive.id, from, filter }
    }
}

impl Offer {
    pub(crate) fn of(send: &Call, from: Id) -> Offer {
        let tag = send.function.has(Effect::Tagged).then(|| send.bits(Param::Tag));
        Offer { id: send.id, from, tag }
    }
}

impl Message {
    pub fn of(fabric: &Fabric, send: &Call, from: Id, to: Id) -> Message {
        Message {
            offer: Offer::of(send, from),
            length: send.length(),
            data: send.cq_data(),
            digest: send.get(Param::Digest).map(|_| send.bits(Param::Digest)),
            from_stranger: !fabric.knows(to, from),
        }
    }
}
