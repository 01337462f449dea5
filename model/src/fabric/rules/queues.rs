//! Reading completion queues, and what holds for every entry.

use super::closing::check_silent;
use super::objects::fid;
use super::overrun::{failure_under, may_overflow};
use super::posting::may_withdraw;
use super::{receives, sends, spell};
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::state::{Endpoint, Fate, Life, Queue};
use crate::*;

/// A read that does not block may always find nothing, since nothing says how soon entries come.
pub(crate) fn read(mut m: Guards, call: &Call) -> Option<Due> {
    let is_ready_made = |id| m.fabric.queue_of(id).is_some_and(|queue| queue.id == id);
    if !call.subject().is_some_and(is_ready_made) {
        let id = fid(&mut m, call, Param::CompletionQueue, &[Kind::CompletionQueue])?;
        let feeds_it = |endpoint: &Endpoint| {
            endpoint.life == Life::Enabled && endpoint.queue.is_some_and(|queue| queue.id == id)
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
    let endpoint = m.fabric.poster(operation);
    require!(m, Rule::CompletionOnce, operation, endpoint.is_some(),
        seen: "{operation} completed again, or without having been posted",
        allowed: "one completion for each operation");

    let is_reading = |open: &&Activation| {
        open.datagram_due().is_some() && open.call.function.operation() == Operation::Poll
    };
    let read = m.current_call(thread).filter(is_reading).map(|read| (read.id, read.subject));
    if let Some((call, _)) = read {
        m.set_due(call, Due::success(Rule::CompletionQueue));
    }
    let Some(endpoint) = endpoint else { return };
    let is_its_own = |queue: Queue| match read {
        Some((_, read)) => read == Some(queue.id),
        // The background thread may have taken the entry just before the queue was closed.
        None => !queue.by_hand && m.current_call(thread).is_none_or(|open| open.result.is_some()),
    };
    require!(m, Rule::CompletionQueue, operation, m.fabric.endpoints[&endpoint].queue.is_some_and(is_its_own),
        seen: "the completion of {operation} came from somewhere else",
        allowed: "a read of the queue that {endpoint} is bound to");

    let positive = Code(entry.status.0.saturating_abs());
    if positive != Code::SUCCESS {
        let (status, error) = (spell(entry.status), spell(positive));
        require!(m, Rule::ErrorIsPositive, operation, entry.status == positive,
            seen: "{operation} completed with {status}", allowed: "{error}");
    }
    let entry = &Completion { status: positive, ..entry.clone() };
    if m.fabric.receives.contains(&operation) {
        receives::complete(m, operation, entry);
    } else {
        sends::complete(m, operation, entry.status);
    }
}

/// `is_explained` says that a short buffer or a closed peer accounts for the error.
pub(crate) fn check_error(m: &mut Machine, id: Id, endpoint: Id, error: Code, is_explained: bool) {
    let was_withdrawn =
        m.fabric.receives.get(&id).is_some_and(|receive| receive.fate == Fate::Cancelled)
            || m.fabric.sends.get(&id).is_some_and(|send| send.fate == Fate::Cancelled);
    let is_cancelled = error == Code::FI_ECANCELED;
    let has_cause =
        is_explained || (is_cancelled && (was_withdrawn || may_withdraw(&m.fabric, id)));
    if !has_cause && !check_silent(m, id, endpoint, error) {
        return;
    }
    let error = spell(error);
    // A receive that is itself too short has failed for that, and not from another's overrun.
    let is_own = has_cause || may_overflow(&m.fabric, id);
    let rule = |rule| if is_own { rule } else { failure_under(&m.fabric, endpoint, rule) };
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
