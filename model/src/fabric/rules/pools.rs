//! Multi-receive buffers, which take one message after another until they are released.

use super::closing::success;
use super::objects::fid;
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::{Fabric, Fate, Life, Message, Packed, Pool, Precedence, Senders};
use crate::*;
use std::ops::RangeInclusive;

/// The most that a provider is taken to align messages to.
pub(super) const ALIGNMENT: u32 = 256;

/// The most room that a message may use up.
pub(crate) fn padded(message: Message) -> u32 {
    message.length.next_multiple_of(ALIGNMENT)
}

impl Pool {
    /// However it pads, a provider that has kept the buffer has its minimum of room.
    fn room_for_next(&self) -> RangeInclusive<u32> {
        let (least, most) = self.room.clone().into_inner();
        least.max(most.min(*self.minimum.start()))..=most
    }

    pub(super) fn is_full(&self) -> bool {
        self.room.end() < self.minimum.start()
    }

    /// A buffer with no room at all is consumed, whatever the minimum.
    fn may_be_full(&self) -> bool {
        *self.room.start() < (*self.minimum.end()).max(1)
    }
}

/// An endpoint that is enabled already may go by the old minimum or the new.
pub(crate) fn set_minimum(mut m: Guards, call: &Call) -> Option<Due> {
    let endpoint = fid(&mut m, call, Param::Endpoint, &[Kind::Endpoint])?;
    let (minimum, due) = (call.number(Param::MinMultiRecv)?.unsigned_abs(), success(&m, call));
    let fabric = m.proceed()?.fabric_mut();

    let widened = |old: &RangeInclusive<u32>| minimum.min(*old.start())..=minimum.max(*old.end());
    let own = &mut fabric.endpoints[&endpoint];
    own.min_multi_recv =
        if own.life == Life::Disabled { minimum..=minimum } else { widened(&own.min_multi_recv) };
    for post in Vec::from_iter(fabric.mailboxes[&endpoint].posts.iter()) {
        change(fabric, post.id, |pool| pool.minimum = widened(&pool.minimum));
    }
    Some(due)
}

/// Changes a buffer, and with it the longest message that is sure to fit.
pub(super) fn change(fabric: &mut Fabric, id: Id, how: impl FnOnce(&mut Pool)) {
    if let Some(pool) = fabric.pools.get_mut(&id) {
        how(pool);
        fabric.receives[&id].capacity = *pool.room_for_next().start();
    }
}

pub(crate) fn open(fabric: &mut Fabric, call: &Call, endpoint: Id, from: Option<Id>) {
    let (size, minimum) = (call.length(), fabric.endpoints[&endpoint].min_multi_recv.clone());
    let (unreported, filled, is_handed_back) = Default::default();
    let pool = Pool {
        size,
        from,
        last_sender: None,
        room: size..=size,
        minimum,
        unreported,
        filled,
        is_handed_back,
    };
    fabric.pools.insert(call.id, pool);
}

pub(crate) fn pack(fabric: &mut Fabric, id: Id, message: Message) {
    change(fabric, id, |pool| {
        let room = pool.room_for_next();
        pool.room = room.start().saturating_sub(padded(message))
            ..=room.end().saturating_sub(message.length);
        pool.last_sender = Some(message.offer.from);
        pool.unreported.push_back(Packed { message, room, counted: false });
    });
    if fabric.pools[&id].is_full() {
        retire(fabric, id);
    }
}

/// The provider releases a buffer that may still have its minimum of room.
pub(crate) fn release(m: &mut Machine, id: Id) {
    let pool = &m.fabric.pools[&id];
    let (room, minimum, may_be_full) = (*pool.room.end(), *pool.minimum.end(), pool.may_be_full());
    let receive = m.fabric.receives[&id];
    let order = Precedence::at(m, m.semantics, receive.endpoint, Senders::Known);
    let is_next = |offer| {
        order.mailbox.post(id).is_some_and(|post| order.older_message(post, offer).is_none())
    };
    let too_long = m
        .fabric
        .sends_for(id)
        .find(|send| send.message.length > receive.capacity && is_next(send.message.offer));
    match too_long.filter(|_| !may_be_full).map(|send| send.message.offer.id) {
        Some(sent) => require!(m, Rule::PoolIsNotPassedOver, id, false,
            seen: "{id} was released with {room} bytes left, which were too few for {sent}",
            allowed: "truncating {sent}"),
        None => require!(m, Rule::PoolIsKept, id, may_be_full,
            seen: "{id} was released with {room} bytes left", allowed: "keeping it while {minimum} are left"),
    };

    retire(m.fabric_mut(), id);
}

fn retire(fabric: &mut Fabric, id: Id) {
    fabric.settle_receive(id, Fate::Retired);
    // A release may be an entry of its own, and may be counted as one.
    let endpoint = fabric.receives[&id].endpoint;
    fabric.count(endpoint, Direction::Receive, |counter| counter.possible += 1);
}
