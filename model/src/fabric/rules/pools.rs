//! Multi-receive buffers, which take one message after another until they are released.

use super::closing::{check_silent, success};
use super::matching::pair;
use super::objects::fid;
use super::queues::check_error;
use super::receives::check_entry;
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::{Fabric, Fate, Message, Packed, Pool, Receive};
use crate::*;

/// The most that a provider is taken to align messages to.
const ALIGNMENT: u32 = 256;

/// The most room that a message may use up.
pub(crate) fn padded(message: Message) -> u32 {
    message.length.next_multiple_of(ALIGNMENT)
}

impl Pool {
    fn is_full(&self) -> bool {
        self.room.end() < self.minimum.start()
    }

    /// A buffer with no room at all is consumed, whatever the minimum.
    fn may_be_full(&self) -> bool {
        *self.room.start() < (*self.minimum.end()).max(1)
    }
}

/// A buffer that is posted already may go by the old minimum or the new.
pub(crate) fn set_minimum(mut m: Guards, call: &Call) -> Option<Due> {
    let endpoint = fid(&mut m, call, Param::Endpoint, &[Kind::Endpoint])?;
    let (minimum, due) = (call.number(Param::MinMultiRecv)?.unsigned_abs(), success(&m, call));
    let fabric = m.proceed()?.fabric_mut();

    fabric.endpoints[&endpoint].min_multi_recv = minimum;
    for post in Vec::from_iter(fabric.mailboxes[&endpoint].posts.iter()) {
        fabric.pools.update(post.id, |pool| {
            pool.minimum = minimum.min(*pool.minimum.start())..=minimum.max(*pool.minimum.end());
        });
    }
    Some(due)
}

pub(crate) fn open(fabric: &mut Fabric, call: &Call, endpoint: Id) {
    let (size, minimum) = (call.length(), fabric.endpoints[&endpoint].min_multi_recv);
    let (unreported, filled, is_handed_back) = Default::default();
    let pool = Pool {
        size,
        room: size..=size,
        minimum: minimum..=minimum,
        unreported,
        filled,
        is_handed_back,
    };
    fabric.pools.insert(call.id, pool);
}

pub(crate) fn pack(fabric: &mut Fabric, id: Id, message: Message) {
    let pool = &mut fabric.pools[&id];
    pool.unreported.push_back(Packed { message, room: pool.room.clone() });
    let least = pool.room.start().saturating_sub(padded(message));
    pool.room = least..=pool.room.end().saturating_sub(message.length);
    let is_full = pool.is_full();
    fabric.receives[&id].capacity = least;
    if is_full {
        retire(fabric, id);
    }
}

/// The provider releases a buffer that may still have its minimum of room.
pub(crate) fn release(m: &mut Machine, id: Id) {
    let pool = &m.fabric.pools[&id];
    let (room, minimum, may_be_full) = (*pool.room.end(), *pool.minimum.end(), pool.may_be_full());
    let too_long = m.fabric.sends_for(id).find(|send| send.message.length > *pool.room.start());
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

/// One of a buffer's entries is read.
pub(crate) fn complete(m: &mut Machine, id: Id, entry: &Completion) {
    let Receive { endpoint, silent, .. } = m.fabric.receives[&id];
    if entry.status == Code::FI_ECANCELED {
        check_error(m, id, endpoint, entry.status, false);
    } else if entry.message != Payload::Absent {
        complete_message(m, id, entry);
    }
    if entry.more {
        require!(m, Rule::OnlyOnRequest, id, !silent || entry.status != Code::SUCCESS,
            seen: "{id} had an entry for a message, though it had asked for none", allowed: "only its release");
    } else {
        hand_back(m, id, entry.status);
    }

    // One that was handed back too soon is remembered for the entries that are still to come.
    let pool = &m.fabric.pools[&id];
    if pool.is_handed_back && (silent || pool.unreported.is_empty()) {
        m.fabric_mut().receives.remove(&id);
        m.fabric_mut().pools.remove(&id);
    }
}

/// A buffer's last entry is read.
fn hand_back(m: &mut Machine, id: Id, status: Code) {
    let Receive { fate, silent, .. } = m.fabric.receives[&id];
    match fate {
        _ if status == Code::FI_ECANCELED => {}
        Fate::Unmatched => release(m, id),
        _ => {
            _ = require!(m, Rule::PostedOrder, id, fate == Fate::Retired,
            seen: "{id} was released", allowed: "FI_ECANCELED, without which later receives matched out of turn")
        }
    }
    // The rest of a message may have been lost with its sender.
    let mut unreported = m.fabric.pools[&id].unreported.clone();
    unreported.retain(|packed| !silent && !m.fabric.is_closed(packed.message.offer.from));
    forbid!(m, Rule::ReleaseIsLast, sent = unreported.front().map(|packed| packed.message.offer.id) => id,
        seen: "{id} was handed back before its entry for {sent}", allowed: "the entries for its messages first");

    let fabric = m.fabric_mut();
    fabric.settle_receive(id, Fate::Cancelled);
    fabric.pools.update(id, |pool| (pool.unreported, pool.is_handed_back) = (unreported, true));
}

fn complete_message(m: &mut Machine, id: Id, entry: &Completion) {
    let Receive { endpoint, fate, .. } = m.fabric.receives[&id];
    let pool = &m.fabric.pools[&id];
    let position = match (pool.position(entry), entry.message) {
        (Some(position), _) => Some(position),
        (None, Payload::Of(sent)) if fate == Fate::Unmatched => {
            let position = pool.unreported.len();
            let Some(_) = pair(m, id, sent) else { return };
            Some(position)
        }
        (None, Payload::Of(_)) => None,
        // The entry fits none of them, and the checks will say how.
        (None, _) => (!pool.unreported.is_empty()).then_some(0),
    };
    let Some(position) = position else { return blame_stray_entry(m, id, entry) };
    let Packed { message, room } = m.fabric_mut().pools[&id].unreported.remove(position);

    let kept = match entry.status {
        Code::SUCCESS => entry.length.filter(|&length| length < message.length.into()),
        _ => entry.overflow.map(|lost| u64::from(message.length).saturating_sub(lost)),
    };
    let assumed = if entry.status == Code::SUCCESS { room.end() } else { room.start() };
    let capacity = kept
        .map_or(*assumed, |kept| kept.clamp((*room.start()).into(), (*room.end()).into()) as u32);
    check_entry(m, id, Receive { capacity, ..m.fabric.receives[&id] }, Some(message), entry);
    if let Some((start, length)) =
        entry.offset.zip(entry.length).filter(|_| entry.status == Code::SUCCESS)
    {
        check_place(m, id, message.offer.id, start, length);
    }
    if entry.status == Code::SUCCESS {
        m.fabric_mut().count(endpoint, Direction::Receive, |counter| counter.succeeded += 1);
    }
}

fn blame_stray_entry(m: &mut Machine, id: Id, entry: &Completion) {
    let (Receive { endpoint, fate, .. }, pool) = (m.fabric.receives[&id], &m.fabric.pools[&id]);
    let (room, minimum) = (*pool.room.end(), *pool.minimum.start());
    let is_waiting = |sent| m.fabric.mailboxes[&endpoint].offer(sent).is_some();
    let is_another =
        fate == Fate::Retired && !matches!(entry.message, Payload::Of(sent) if !is_waiting(sent));
    if entry.status != Code::SUCCESS {
        check_error(m, id, endpoint, entry.status, false);
    } else if is_another && room < minimum {
        require!(m, Rule::PoolIsReleased, id, false,
            seen: "{id} took another message with {room} bytes left", allowed: "its release once fewer than {minimum} are left");
    } else if check_silent(m, id, endpoint, entry.status) {
        require!(m, Rule::DeliveredOnce, id, false,
            seen: "{id} had an entry for a message that was not waiting for it", allowed: "one entry for each message that it takes");
    }
}

fn check_place(m: &mut Machine, id: Id, sent: Id, start: u64, length: u64) {
    let (pool, end) = (&m.fabric.pools[&id], start.saturating_add(length));
    let Some(last) = end.checked_sub(1).filter(|_| length > 0) else { return };
    let size = pool.size;
    let is_free = pool.filled.get_prev(&last).is_none_or(|(_, &other_end)| other_end <= start);
    require!(m, Rule::PoolPacksMessages, id, is_free && end <= size.into(),
        seen: "{id} had {sent} in bytes {start}..{end}", allowed: "a place of its own among the buffer's {size} bytes");

    m.fabric_mut().pools[&id].filled.insert(start, end);
}
