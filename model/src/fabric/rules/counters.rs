//! Counters, which tell how many operations have ended and not which.

use super::memory::{confirm_silent, return_buffer};
use super::objects::fid;
use super::overrun::{may_be_truncated, may_overflow};
use super::progress::send_rule;
use super::spell;
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::{Counter, Fabric, Fate, Message};
use crate::*;

const FAILED: Code = Code(-Code::FI_EAVAIL.0);

/// `fi_cntr_read` and `fi_cntr_wait`, whose replies depend on the moment of their return.
pub(crate) fn read(mut m: Guards, call: &Call) -> Option<Due> {
    if !call.subject().is_some_and(|id| m.fabric.counters.contains(&id)) {
        fid(&mut m, call, Param::Counter, &[Kind::Counter])?;
    }
    Some(Due::Guarded(&[Code::SUCCESS, FAILED]))
}

pub(crate) fn check_return(m: &mut Machine, read: &Activation, Reply { code, answer }: Reply) {
    let Some(id) = read.call.object(Param::Counter).filter(|_| read.is_waiting()) else { return };
    let Some(&Counter { shown, possible, .. }) = m.fabric.counters.get(&id) else { return };
    if code != Code::SUCCESS {
        let is_explained =
            (code.0 < 0 && may_have_failure(&m.fabric, id)) || m.is_excused(&read.call, code);
        let code = spell(code);
        require!(m, Rule::CounterWaitEnds, id, read.call.blocks() && is_explained,
            seen: "a wait for {id} returned {code}", allowed: "success, or an error after one of its operations has failed");
        return;
    }
    let value = match (read.call.number(Param::Threshold), answer) {
        (Some(threshold), _) => threshold.unsigned_abs().max(shown),
        (None, Answer::Number(value)) => value.unsigned_abs(),
        (None, _) => shown,
    };
    require!(m, Rule::CounterCounts, id, (shown..=possible).contains(&value),
        seen: "the count of {id} was shown as {value}", allowed: "{shown} to {possible}");

    // Another thread's read may have come before this one, and not yet returned.
    if !m.calls_on(id).any(|(_, other)| other.call.function == Function::FiCntrRead) {
        m.fabric_mut().counters[&id].shown = value.min(possible).max(shown);
    }
    let counted =
        m.fabric.endpoints.iter().filter(|(_, entry)| {
            [entry.transmit.counter, entry.receive.counter].contains(&Some(id))
        });
    for endpoint in Vec::from_iter(counted.map(|(&endpoint, _)| endpoint).filter(|_| value > 0)) {
        confirm_silent(m.fabric_mut(), endpoint);
    }
    if value == possible {
        note_all_counted(m.fabric_mut(), id);
    }
}

/// A counter has shown its greatest possible value, so whatever could have ended has.
fn note_all_counted(fabric: &mut Fabric, counter: Id) {
    fabric.counters.update(counter, |counter| counter.succeeded = counter.possible);
    let uncounted = outstanding(fabric, counter).filter(|&id| !fabric.is_counted(id));
    for id in Vec::from_iter(uncounted) {
        fabric
            .pools
            .update(id, |pool| pool.unreported.iter_mut().for_each(|packed| packed.counted = true));
        fabric.sends.update(id, |send| send.counted = true);
        fabric
            .receives
            .update(id, |receive| receive.counted = matches!(receive.fate, Fate::Matched(_)));
        if let Some((endpoint, _)) = fabric.poster(id).filter(|_| fabric.is_counted(id)) {
            return_buffer(fabric, endpoint, id);
        }
    }
}

pub(crate) fn owe_returns(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for call in m.waiting_calls(scope) {
        let Some(id) = call.object(Param::Counter) else { continue };
        match call.number(Param::Threshold) {
            None => m.owe(owed, Rule::CallReturns, Owed::Return(call.id)),
            Some(threshold) if bound_to_reach(m, id) >= threshold.unsigned_abs() => {
                m.owe(owed, Rule::CounterWaitEnds, Owed::Return(call.id));
            }
            Some(_) => {}
        }
    }
}

/// The operations that a counter counts, and whose entries have not been read.
pub(crate) fn outstanding(fabric: &Fabric, counter: Id) -> impl Iterator<Item = Id> {
    let counts =
        move |(endpoint, direction)| fabric.counter_of(endpoint, direction) == Some(counter);
    fabric.unread(Scope::ALL).filter(move |&id| fabric.poster(id).is_some_and(counts))
}

/// The value that a counter must come to, if the application goes on as it is doing now.
fn bound_to_reach(m: &Machine, counter: Id) -> u32 {
    let fabric = &m.fabric;
    let Some(&Counter { shown, succeeded, .. }) = fabric.counters.get(&counter) else { return 0 };
    let successes = |id: Id| {
        let is_coming = |message: Message, capacity| {
            message.length <= capacity && m.is_driven(message.offer.from, Direction::Transmit)
        };
        match (fabric.sends.get(&id), fabric.receives.get(&id), fabric.pools.get(&id)) {
            _ if fabric.is_counted(id) || may_fail(fabric, id) => 0,
            (Some(&send), ..) => send_rule(m, send).is_some_and(|rule| m.semantics.binds(rule)).into(),
            (.., Some(pool)) => pool.unreported.iter().filter(|packed| !packed.counted && is_coming(packed.message, *packed.room.start())).count() as u32,
            (_, Some(receive), _) => {
                (receive.intent.has_buffer() && matches!(receive.fate, Fate::Matched(message) if is_coming(message, receive.capacity))).into()
            }
            _ => 0,
        }
    };
    shown.max(succeeded + outstanding(fabric, counter).map(successes).sum::<u32>())
}

fn may_have_failure(fabric: &Fabric, counter: Id) -> bool {
    fabric.counters[&counter].has_failure
        || outstanding(fabric, counter).any(|id| !fabric.is_counted(id) && may_fail(fabric, id))
}

/// Whether something could make an operation end in an error, or leave it uncounted.
fn may_fail(fabric: &Fabric, id: Id) -> bool {
    let is_troubled = |endpoint| fabric.is_closed(endpoint) || fabric.endpoints[&endpoint].overrun;
    if let Some(&send) = fabric.sends.get(&id) {
        return send.cancelling
            || may_be_truncated(fabric, send)
            || [send.to, send.message.offer.from].into_iter().any(is_troubled);
    }
    let receive = fabric.receives[&id];
    let is_cut =
        |message: Message, capacity| message.length > capacity || is_troubled(message.offer.from);
    let mut packed = fabric.pools.get(&id).into_iter().flat_map(|pool| &pool.unreported);
    receive.cancelling
        || receive.intent.peeks()
        || is_troubled(receive.endpoint)
        || may_overflow(fabric, id)
        || matches!(receive.fate, Fate::Matched(message) if is_cut(message, receive.capacity))
        || packed.any(|packed| is_cut(packed.message, *packed.room.start()))
}
