//! The steps that a provider might take next. These lists only have to leave nothing out: whether
//! a step is allowed is for the rules to say when it is taken.

use super::rules::posting::may_withdraw;
use super::{Fabric, Fate, Message, Pool, Reader, Receive};
use crate::core::datagram::Due;
use crate::core::datagram::matching::{Mailbox, Post};
use crate::*;
use std::sync::Arc;

pub(super) fn progress(state: &State, scope: Scope) -> Vec<Step> {
    let fabric = &*state.fabric;
    let mailboxes = fabric.mailboxes.within(scope).map(|(_, mailbox)| mailbox);
    let matches = mailboxes
        .flat_map(|mailbox| mailbox.posts.iter().flat_map(|post| matches_of(mailbox, post)));
    // The code is promised under both readings, so a provider gives up only after returning it.
    let refused = fabric.refused.within(scope);
    let returned = refused.filter(|(_, refusal)| state.activation(refusal.call).is_none());
    let abandonments = returned.map(|(id, _)| Step::Abandon(id));
    matches.chain(exits(fabric, fabric.unread(scope))).chain(abandonments).collect()
}

pub fn matches_of(mailbox: &Mailbox, post: Post) -> impl Iterator<Item = Step> {
    mailbox.offers.iter().map(move |offer| Step::Match { receive: post.id, message: offer.id })
}

/// The ways for these operations to leave their mailbox without a match.
pub fn exits(fabric: &Fabric, of: impl Iterator<Item = Id>) -> impl Iterator<Item = Step> {
    let may_retire =
        |receive: &Receive| receive.fate == Fate::Unmatched && receive.intent != Intent::Take;
    of.flat_map(move |id| {
        let retirement =
            fabric.receives.get(&id).is_some_and(may_retire).then_some(Step::Retire(id));
        may_withdraw(fabric, id).then_some(Step::Withdraw(id)).into_iter().chain(retirement)
    })
}

/// The replies to a read of a counter.
pub(super) fn counts(fabric: &Fabric, read: &Activation) -> Option<Vec<Reply>> {
    read.datagram_due().filter(|_| read.call.function == Function::FiCntrRead)?;
    let possible = fabric.counters.get(&read.subject?).map_or(0, |counter| counter.possible);
    Some((0..=possible as i32).map(|count| Reply::success(Answer::Number(count))).collect())
}

pub(super) fn completions(state: &State, scope: Scope) -> Vec<Step> {
    let (fabric, mut steps) = (&*state.fabric, Vec::new());
    for operation in fabric.unread(scope) {
        let queue_of = |(poster, direction)| fabric.endpoints[&poster].half(direction).queue;
        let Some(queue) = fabric.poster(operation).and_then(queue_of) else {
            continue;
        };
        let is_reading = |&thread: &Thread| {
            state.current_call(thread).is_some_and(|read| {
                read.datagram_due().is_some_and(|due| !matches!(due, Due::Code(_, Code::SUCCESS)))
                    && read.call.object(Param::CompletionQueue) == Some(queue.id)
            })
        };
        let callers = state.threads_calling_on(queue.id);
        let readers = callers.filter(is_reading);
        let poller = (queue.reader == Reader::Background && !state.is_driver_thread_busy())
            .then_some(Thread::Spare(operation));
        for thread in readers.chain(poller) {
            let complete =
                |entry| Step::Complete { thread, operation, completion: Arc::new(entry) };
            steps.extend(entries(fabric, operation).into_iter().map(complete));
        }
    }
    steps
}

/// `FI_ETRUNC` stands for every error but `FI_ECANCELED` and `FI_ENOMSG`.
fn entries(fabric: &Fabric, id: Id) -> Vec<Completion> {
    let Some(receive) = fabric.receives.get(&id) else {
        return [Code::SUCCESS, Code::FI_ETRUNC, Code::FI_ECANCELED].map(Completion::new).into();
    };
    let mut entries = match (fabric.pools.get(&id), receive.fate) {
        (Some(pool), _) => entries_of_pool(pool),
        (None, Fate::Matched(message)) => return entries_with(message, receive.capacity),
        (None, _) if receive.intent.peeks() => vec![Completion::new(Code::FI_ENOMSG)],
        (None, _) => Vec::new(),
    };
    entries.push(Completion::new(Code::FI_ECANCELED));
    entries
}

/// The least and the most room that a message may have found stand for all that lies between.
fn entries_of_pool(pool: &Pool) -> Vec<Completion> {
    let mut entries =
        vec![Completion { message: Payload::Absent, ..Completion::new(Code::SUCCESS) }];
    for packed in &pool.unreported {
        let rooms = [*packed.room.start(), *packed.room.end()];
        for entry in rooms.into_iter().flat_map(|room| entries_with(packed.message, room)) {
            if !entries.contains(&entry) {
                entries.extend([Completion { more: true, ..entry.clone() }, entry]);
            }
        }
    }
    entries
}

fn entries_with(Message { offer, length, data, .. }: Message, capacity: u32) -> Vec<Completion> {
    let entry = |status, source| Completion {
        message: Payload::Of(offer.id),
        source,
        tag: offer.tag,
        length: Some(length.min(capacity).into()),
        overflow: (status != Code::SUCCESS).then(|| length.saturating_sub(capacity).into()),
        cq_data: (status == Code::SUCCESS).then_some(data),
        ..Completion::new(status)
    };
    let successes =
        [Handle::Of(offer.from), Handle::Null].map(|source| entry(Code::SUCCESS, Some(source)));
    successes.into_iter().chain([entry(Code::FI_ETRUNC, None)]).collect()
}
