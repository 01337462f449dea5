//! The steps that a provider might take next. These lists only have to leave nothing out: whether
//! a step is allowed is for the rules to say when it is taken.

use super::rules::posting::may_withdraw;
use super::state::{Fabric, Fate, Message, Receive};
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
    matches.chain(withdrawals(fabric, fabric.unread(scope))).chain(abandonments).collect()
}

pub fn matches_of(mailbox: &Mailbox, post: Post) -> impl Iterator<Item = Step> {
    mailbox.offers.iter().map(move |offer| Step::Match { receive: post.id, message: offer.id })
}

pub fn withdrawals(fabric: &Fabric, of: impl Iterator<Item = Id>) -> impl Iterator<Item = Step> {
    of.filter(|&id| may_withdraw(fabric, id)).map(Step::Withdraw)
}

pub(super) fn completions(state: &State, scope: Scope) -> Vec<Step> {
    let (fabric, mut steps) = (&*state.fabric, Vec::new());
    for operation in fabric.unread(scope) {
        let Some(queue) =
            fabric.poster(operation).and_then(|poster| fabric.endpoints[&poster].queue)
        else {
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
        let poller =
            (!queue.by_hand && !state.is_driver_thread_busy()).then_some(Thread::Spare(operation));
        for thread in readers.chain(poller) {
            let complete =
                |entry| Step::Complete { thread, operation, completion: Arc::new(entry) };
            steps.extend(entries(fabric, operation).into_iter().map(complete));
        }
    }
    steps
}

/// `FI_ETRUNC` stands for every error but `FI_ECANCELED`.
fn entries(fabric: &Fabric, id: Id) -> Vec<Completion> {
    let statuses: &[Code] = match fabric.receives.get(&id) {
        Some(&Receive { fate: Fate::Matched(message), capacity, .. }) => {
            return entries_with(message, capacity);
        }
        Some(_) => &[Code::FI_ECANCELED],
        None => &[Code::SUCCESS, Code::FI_ETRUNC, Code::FI_ECANCELED],
    };
    statuses.iter().copied().map(Completion::new).collect()
}

fn entries_with(Message { offer, length, .. }: Message, capacity: u32) -> Vec<Completion> {
    let entry = |status, source| Completion {
        message: Payload::Of(offer.id),
        source,
        tag: offer.tag,
        length: Some(length.min(capacity).into()),
        overflow: (status != Code::SUCCESS).then(|| length.saturating_sub(capacity).into()),
        ..Completion::new(status)
    };
    let successes =
        [Handle::Of(offer.from), Handle::Null].map(|source| entry(Code::SUCCESS, Some(source)));
    successes.into_iter().chain([entry(Code::FI_ETRUNC, None)]).collect()
}
