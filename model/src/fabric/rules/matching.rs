//! Which receive takes which message.
//!
//! A message is unmatched from its send until it is taken. Whether it is on its way, buffered as
//! unexpected, or being retried shows only to a peek.

use super::{is_reliable, peeks, pools};
use crate::core::datagram::matching::{Offer, Post};
use crate::core::machine::Machine;
use crate::fabric::{Delivery, Fabric, Fate, Message, Precedence, Receive, Senders};
use crate::*;

/// Gives the message, unless it was not there for the receive to take.
pub(crate) fn pair(m: &mut Machine, receive: Id, message: Id) -> Option<Message> {
    let endpoint = m.fabric.receives.get(&receive)?.endpoint;
    let mailbox = &m.fabric.mailboxes[&endpoint];
    let (post, offer) = (mailbox.post(receive)?, mailbox.offer(message));
    let holder = if offer.is_none() { peeks::holder_of(&m.fabric, message) } else { None };
    forbid!(m, Rule::ClaimReserves, holder = holder => receive,
        seen: "{receive} got {message}, which was reserved for {holder}", allowed: "only its claim getting it")
    .then_some(())?;
    require!(m, Rule::DeliveredOnce, receive, offer.is_some(),
        seen: "{receive} got {message}, which was not waiting at {endpoint}",
        allowed: "each message once, at the endpoint that it was sent to");
    let offer = offer?;
    if check_fit(m, post, offer) {
        check_order(m, endpoint, post, offer);
        check_order_of_late_senders(m, endpoint, post, offer);
    }

    let taken = m.fabric.sends[&message].message;
    deliver(m.fabric_mut(), receive, taken);
    Some(taken)
}

/// A receive does with a message what it was posted to do.
pub(crate) fn deliver(fabric: &mut Fabric, receive: Id, message: Message) {
    let Receive { endpoint, intent, capacity, .. } = fabric.receives[&receive];
    fabric.count(endpoint, Direction::Receive, |counter| counter.possible += 1);
    match intent {
        Intent::TakeMany => pools::pack(fabric, receive, message),
        _ => fabric.settle_receive(receive, Fate::Matched(message)),
    }
    match intent {
        Intent::Peek => {}
        Intent::Reserve => fabric.settle_send(message.offer.id, Delivery::Reserved),
        _ => fabric.settle_send(
            message.offer.id,
            Delivery::Matched { truncated: message.length > capacity },
        ),
    }
}

fn check_fit(m: &mut Machine, post: Post, offer: Offer) -> bool {
    let (receive, message, sender) = (post.id, offer.id, offer.from);
    let kind = if offer.tag.is_some() { "tagged" } else { "untagged" };
    require!(m, Rule::SameKind, receive, post.takes_kind(&offer),
        seen: "{receive} got {message}, which is {kind}", allowed: "a message of its own kind");

    if let Some((filter, sent)) = post.filter.zip(offer.tag) {
        let (tag, ignore) = (filter.tag, filter.ignore);
        require!(m, Rule::TagMatches, receive, post.takes_tag(&offer),
            seen: "{receive} got {message}, whose tag is {sent:#x}",
            allowed: "the tag {tag:#x}, outside the mask {ignore:#x}");
    }
    if let Some(source) = post.from {
        require!(m, Rule::SourceMatches, receive, post.takes_sender(&offer),
            seen: "{receive} got {message}, from {sender}", allowed: "a message from {source}");
    }
    post.fits(&offer)
}

fn check_order(m: &mut Machine, endpoint: Id, post: Post, offer: Offer) {
    let (receive, message, sender) = (post.id, offer.id, offer.from);
    let order = Precedence::at(m, m.semantics, endpoint, Senders::Known);
    let older_receive = order.older_receive(post, offer).map(|older| older.id);
    let older_message = order.older_message(post, offer).map(|older| older.id);

    let first = older_receive.unwrap_or(receive);
    let names_another =
        m.fabric.receives[&first].ignored_source.is_some_and(|source| source != sender);
    let rule = if names_another { Rule::SourceIsIgnored } else { Rule::PostedOrder };
    require!(m, rule, receive, older_receive.is_none(),
        seen: "{receive} got {message} ahead of {first}, which fits it and was posted earlier",
        allowed: "{first} taking it");

    let first = older_message.unwrap_or(message);
    require!(m, Rule::SenderOrder, receive, older_message.is_none(),
        seen: "{receive} got {message} ahead of {first}, which fits it and left {sender} earlier",
        allowed: "{first} first");
}

/// Under one reading, both orders also hold for what was sent before its sender was inserted.
fn check_order_of_late_senders(m: &mut Machine, endpoint: Id, post: Post, offer: Offer) {
    let (receive, message, sender) = (post.id, offer.id, offer.from);
    let passed = |senders| {
        let order = Precedence::at(m, m.semantics, endpoint, senders);
        let older_receive = order.older_receive(post, offer).map(|older| older.id);
        older_receive.or_else(|| Some(order.older_message(post, offer)?.id))
    };
    let passed =
        passed(Senders::All).filter(|_| is_reliable(m) && passed(Senders::Known).is_none());

    let first = passed.unwrap_or(receive);
    require!(m, Rule::KnowsLateSender, receive, passed.is_none(),
        seen: "{receive} got {message} ahead of {first}, as if the address of {sender} were still unknown",
        allowed: "{first} first");
}
