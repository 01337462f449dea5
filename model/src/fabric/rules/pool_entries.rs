//! What the entries of a multi-receive buffer say: one for each message, and then its release.

use super::closing::check_silent;
use super::matching::pair;
use super::pools::{ALIGNMENT, change, release};
use super::queues::{check_error, is_exempt};
use super::receives::check_entry;
use super::{is_reliable, memory};
use crate::core::datagram::matching::{Offer, Post};
use crate::core::machine::Machine;
use crate::fabric::{Delivery, Fate, Message, Packed, Precedence, Receive, Senders};
use crate::*;

/// One of a buffer's entries is read.
pub(crate) fn complete(m: &mut Machine, id: Id, entry: &Completion) {
    let Receive { endpoint, silent, .. } = m.fabric.receives[&id];
    let is_last = !entry.more || entry.status == Code::FI_ECANCELED;
    if !require!(m, Rule::CompletionOnce, id, !(is_last && m.fabric.pools[&id].is_handed_back),
        seen: "{id} was handed back again", allowed: "one release or cancellation")
    {
        return;
    }
    if entry.status == Code::FI_ECANCELED {
        check_error(m, id, endpoint, entry.status, false);
    } else if entry.message != Payload::Absent {
        complete_message(m, id, entry);
    }
    if !is_last {
        memory::share_buffer(m.fabric_mut(), endpoint, id);
        require!(m, Rule::OnlyOnRequest, id, !silent || is_exempt(entry),
            seen: "{id} had an entry for a message, though it had asked for none", allowed: "only its release");
    } else {
        hand_back(m, id, entry.status);
    }

    // It is remembered for any entries that are still to come.
    let pool = &m.fabric.pools[&id];
    if pool.is_handed_back && (silent || pool.unreported.is_empty()) {
        m.fabric_mut().receives.remove(&id);
        m.fabric_mut().pools.remove(&id);
    }
}

/// A buffer's last entry is read.
fn hand_back(m: &mut Machine, id: Id, status: Code) {
    let Receive { endpoint, fate, silent, .. } = m.fabric.receives[&id];
    if status != Code::FI_ECANCELED {
        require!(m, Rule::PostedOrder, id, fate != Fate::Cancelled,
            seen: "{id} was released", allowed: "FI_ECANCELED, without which later receives matched out of turn");
        if fate == Fate::Unmatched {
            release(m, id);
        }
    }
    // The rest of a message may have been lost with its sender, and an error may overtake any entry.
    let unreported = m.fabric.pools[&id].unreported.clone();
    let mut overtaken = unreported
        .iter()
        .map(|packed| packed.message.offer)
        .filter(|offer| status == Code::SUCCESS && !silent && !m.fabric.is_closed(offer.from));
    forbid!(m, Rule::ReleaseIsLast, sent = overtaken.next().map(|offer| offer.id) => id,
        seen: "{id} was handed back before its entry for {sent}", allowed: "the entries for its messages first");

    let is_whole = |packed: &&Packed| {
        silent && !packed.counted && packed.message.length <= *packed.room.start()
    };
    for _ in unreported.iter().filter(is_whole) {
        m.fabric_mut().count(endpoint, Direction::Receive, |counter| counter.succeeded += 1);
    }
    let fabric = m.fabric_mut();
    fabric.settle_receive(id, Fate::Cancelled);
    fabric.pools[&id].is_handed_back = true;
}

fn complete_message(m: &mut Machine, id: Id, entry: &Completion) {
    let Receive { endpoint, fate, .. } = m.fabric.receives[&id];
    if let Some(message) = packed_before_last(m, id, entry) {
        let room = message.length..=message.length;
        let fabric = m.fabric_mut();
        change(fabric, id, |pool| {
            pool.room = 0..=pool.room.end() - message.length;
            pool.unreported.push_back(Packed { message, room, counted: false });
        });
        fabric.settle_send(message.offer.id, Delivery::Matched { truncated: false });
        fabric.count(endpoint, Direction::Receive, |counter| counter.possible += 1);
    }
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
    let Packed { message, room, counted } = m.fabric_mut().pools[&id].unreported.remove(position);

    let kept = match entry.status {
        Code::SUCCESS => entry.length.filter(|&length| length < message.length.into()),
        _ => entry.overflow.map(|lost| u64::from(message.length).saturating_sub(lost)),
    };
    let assumed = if entry.status == Code::SUCCESS { room.end() } else { room.start() };
    let capacity = kept
        .map_or(*assumed, |kept| kept.clamp((*room.start()).into(), (*room.end()).into()) as u32);
    check_entry(m, id, Receive { capacity, ..m.fabric.receives[&id] }, Some(message), entry);
    check_place(m, id, message.offer.id, entry);
    if entry.status == Code::SUCCESS && !counted {
        m.fabric_mut().count(endpoint, Direction::Receive, |counter| counter.succeeded += 1);
    }
}

/// Entries come in any order, and a trace shows a match only by its entry. So one that is read after
/// the message that filled the buffer may tell of a message that went in before it.
fn packed_before_last(m: &Machine, id: Id, entry: &Completion) -> Option<Message> {
    let (receive, pool) = (m.fabric.receives[&id], &m.fabric.pools[&id]);
    (receive.fate == Fate::Retired && pool.is_full() && pool.position(entry).is_none())
        .then_some(())?;
    let order = Precedence::at(m, m.semantics, receive.endpoint, Senders::Known);
    let post = Post { id, from: pool.from, filter: None };
    let may_be_earlier = |offer: &Offer| {
        !is_reliable(m) || pool.last_sender != Some(offer.from) || m.fabric.is_in_doubt(*offer)
    };
    let offers = order.mailbox.offers_for(post).filter(may_be_earlier);
    offers.map(|offer| m.fabric.sends[&offer.id].message).find(|message| {
        message.length <= *pool.room.end()
            && message.may_explain(entry, message.length)
            && order.older_message(post, message.offer).is_none()
    })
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

fn check_place(m: &mut Machine, id: Id, sent: Id, entry: &Completion) {
    let place = entry
        .offset
        .zip(entry.length)
        .filter(|&(_, length)| entry.status == Code::SUCCESS && length > 0);
    let place = place.map(|(start, length)| (start, start.saturating_add(length)));
    let pool = &m.fabric.pools[&id];
    let size = pool.size;
    let is_wrong = |&(start, end): &(u64, u64)| {
        end > size.into()
            || pool.filled.get_prev(&(end - 1)).is_some_and(|(_, &other_end)| other_end > start)
    };
    forbid!(m, Rule::PoolPacksMessages, (start, end) = place.filter(is_wrong) => id,
        seen: "{id} had {sent} in bytes {start}..{end}", allowed: "a place of its own among the buffer's {size} bytes");

    let Some((start, end)) = place else { return };
    change(m.fabric_mut(), id, |pool| {
        pool.filled.insert(start, end);
        // The places show how little the provider has padded.
        if let Some(&(_, last)) = pool.filled.get_max().filter(|_| pool.unreported.is_empty()) {
            let used =
                u32::try_from(last).ok().and_then(|last| last.checked_next_multiple_of(ALIGNMENT));
            let (least, most) = pool.room.clone().into_inner();
            pool.room =
                used.map_or(least, |used| size.saturating_sub(used).clamp(least, most))..=most;
        }
    });
}
