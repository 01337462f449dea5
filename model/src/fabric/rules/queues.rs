//! Reading completion queues, and what holds for every entry.

use super::closing::check_silent;
use super::objects::fid;
use super::overrun::{failure_under, may_overflow};
use super::posting::may_withdraw;
use super::{memory, pool_entries, receives, sends, spell};
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::{Delivery, Endpoint, Fate, Life, Queue, Reader, Receive};
use crate::*;

/// A read that does not block may always find nothing, since nothing says how soon entries come.
pub(crate) fn read(mut m: Guards, call: &Call) -> Option<Due> {
    let is_ready_made =
        |id| m.fabric.queue_of(id, Direction::Receive).is_some_and(|queue| queue.id == id);
    if !call.subject().is_some_and(is_ready_made) {
        let id = fid(&mut m, call, Param::CompletionQueue, &[Kind::CompletionQueue])?;
        let feeds_it = |endpoint: &Endpoint| {
            endpoint.life == Life::Enabled && endpoint.queues().any(|queue| queue.id == id)
        };
        require!(m, Rule::ReadNeedsEndpoint, id, m.fabric.endpoints.values().any(feeds_it),
            seen: "{id} was read while no enabled endpoint was bound to it",
            allowed: "reading after the first fi_enable and before the last fi_close");
        m.go_on()?;
    }
    Some(match call.blocks() {
        true => Due::Waiting(Rule::CompletionQueue),
        false => Due::Code(Rule::CompletionQueue, -Code::FI_EAGAIN),
    })
}

pub(crate) fn hand_over(m: &mut Machine, thread: Thread, operation: Id, entry: &Completion) {
    let poster = m.fabric.poster(operation);
    require!(m, Rule::CompletionOnce, operation, poster.is_some(),
        seen: "{operation} completed again, or without having been posted",
        allowed: "one completion for each operation");

    let is_reading = |open: &&Activation| {
        open.datagram_due().is_some() && open.call.get(Param::CompletionQueue).is_some()
    };
    let read = m.current_call(thread).filter(is_reading).map(|read| (read.id, read.subject));
    if let Some((call, _)) = read {
        m.set_due(call, Due::success(Rule::CompletionQueue));
    }
    let Some((endpoint, direction)) = poster else { return };
    let is_its_own = |queue: Queue| match read {
        Some((_, read)) => read == Some(queue.id),
        // The background thread may have taken the entry just before the queue was closed.
        None => {
            queue.reader != Reader::ByHand
                && m.current_call(thread).is_none_or(|open| open.result.is_some())
        }
    };
    require!(m, Rule::CompletionQueue, operation, m.fabric.endpoints[&endpoint].half(direction).queue.is_some_and(is_its_own),
        seen: "the completion of {operation} came from somewhere else",
        allowed: "a read of the queue that {endpoint} is bound to");

    let positive = Code(entry.status.0.saturating_abs());
    if positive != Code::SUCCESS {
        let (status, error) = (spell(entry.status), spell(positive));
        require!(m, Rule::ErrorIsPositive, operation, entry.status == positive,
            seen: "{operation} completed with {status}", allowed: "{error}");
    }
    let entry = &Completion { status: positive, ..entry.clone() };
    let was_counted = m.fabric.is_counted(operation);
    if m.fabric.pools.contains(&operation) {
        pool_entries::complete(m, operation, entry);
    } else {
        complete_once(m, operation, (endpoint, direction), entry);
    }

    let fabric = m.fabric_mut();
    if entry.status != Code::SUCCESS && !was_counted {
        fabric.count(endpoint, direction, |counter| counter.has_failure = true);
    }
    if !entry.more {
        memory::hand_back(fabric, endpoint, operation);
    }
    memory::confirm_silent(fabric, endpoint);
}

/// Whether even a silent operation may have this entry. Remote data has no other way to arrive.
pub(crate) fn is_exempt(entry: &Completion) -> bool {
    entry.status != Code::SUCCESS || entry.cq_data.flatten().is_some()
}

/// The entry of anything but a multi-receive buffer.
fn complete_once(
    m: &mut Machine,
    id: Id,
    (endpoint, direction): (Id, Direction),
    entry: &Completion,
) {
    let intent = m.fabric.receives.get(&id).map_or(Intent::Take, |receive| receive.intent);
    let is_new = intent.has_buffer() && !m.fabric.is_counted(id);
    require!(m, Rule::CompletionOnce, id, !entry.more && entry.message != Payload::Absent,
        seen: "{id} had the entry of a multi-receive buffer", allowed: "one entry, for its own message");
    // A peek's entry is its whole purpose, so a provider may write one unasked.
    if !is_exempt(entry) && !intent.peeks() {
        require!(m, Rule::OnlyOnRequest, id, !m.fabric.is_silent(id),
            seen: "{id} had an entry for its success, though it had asked for none", allowed: "an entry only if it fails");
    }
    match direction {
        Direction::Receive => receives::complete(m, id, entry),
        Direction::Transmit => {
            memory::check_unchanged(m, id, endpoint, entry);
            sends::complete(m, id, entry.status);
        }
    }

    if entry.status == Code::SUCCESS && is_new {
        m.fabric_mut().count(endpoint, direction, |counter| counter.succeeded += 1);
    }
    // A call that repeats a peek ends with that peek's answer.
    if m.activation(id).is_some_and(|(_, call)| call.is_waiting()) {
        m.set_due(id, Due::success(Rule::CallSucceeds));
    }
}

/// `is_explained` says that a short buffer or a closed peer accounts for the error.
pub(crate) fn check_error(m: &mut Machine, id: Id, endpoint: Id, error: Code, is_explained: bool) {
    let was_withdrawn =
        m.fabric.receives.get(&id).is_some_and(|receive| receive.fate == Fate::Cancelled)
            || m.fabric.sends.get(&id).is_some_and(|send| send.delivery == Delivery::Cancelled);
    let is_cancelled = error == Code::FI_ECANCELED;
    let has_cause =
        is_explained || (is_cancelled && (was_withdrawn || may_withdraw(&m.fabric, id)));
    if !has_cause && !check_silent(m, id, endpoint, error) {
        return;
    }
    let error = spell(error);
    // A receive that is itself too short has failed for that, and not from another's overrun.
    let is_cut =
        |own: &Receive| matches!(own.fate, Fate::Matched(message) if message.length > own.capacity);
    let is_own =
        has_cause || may_overflow(&m.fabric, id) || m.fabric.receives.get(&id).is_some_and(is_cut);
    let rule = |rule| if is_own { rule } else { failure_under(m, endpoint, rule) };
    if is_cancelled {
        let rule = rule(Rule::CancelOnRequest);
        require!(m, rule, id, has_cause,
            seen: "{id} completed with {error}", allowed: "that only after an fi_cancel that finds it unmatched");
    } else {
        let rule = rule(Rule::ErrorNeedsCause);
        require!(m, rule, id, has_cause,
            seen: "{id} completed with {error}", allowed: "an error only for a short buffer, a cancel or a closed peer");
    }
}
