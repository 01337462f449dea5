//! The steps that a provider might take next. These lists only have to leave nothing out: whether
//! a step is allowed is for the rules to say when it is taken.

use super::posting::may_withdraw;
use crate::core::cells::{Group, Scope};
use crate::core::datagram::Due;
use crate::core::datagram::matching::{Mailbox, Post, Priority};
use crate::fabric::state::{Fabric, Fate, Message, Receive, Senders};
use crate::*;
use std::sync::Arc;

pub(super) fn matches_and_withdrawals(fabric: &Fabric, scope: Scope) -> Vec<Step> {
    let mailboxes = fabric.endpoints.within(scope).map(|(_, endpoint)| &endpoint.mailbox);
    let matches = mailboxes.flat_map(|it| it.posts.iter().flat_map(|post| matches_of(it, post)));
    matches.chain(withdrawals(fabric, fabric.unread(scope))).collect()
}

fn matches_of(mailbox: &Mailbox, post: Post) -> impl Iterator<Item = Step> {
    mailbox.offers.iter().map(move |offer| Step::Match { receive: post.id, message: offer.id })
}

fn withdrawals(fabric: &Fabric, of: impl Iterator<Item = Id>) -> impl Iterator<Item = Step> {
    of.filter(|&id| may_withdraw(fabric, id)).map(Step::Withdraw)
}

pub(super) fn completions(state: &State, scope: Scope) -> Vec<Step> {
    let (fabric, mut steps) = (&*state.fabric, Vec::new());
    for operation in fabric.unread(scope) {
        let Some(queue) = fabric.poster(operation).and_then(|it| fabric.endpoints[&it].queue)
        else {
            continue;
        };
        let is_reading = |&thread: &Thread| match state.due(thread) {
            Some((_, Due::OneOf(_, codes))) if *codes == [Code::SUCCESS] => false,
            Some((call, _)) => call.object(Param::CompletionQueue) == Some(queue.id),
            None => false,
        };
        let callers = state.frames.threads_in(Group::CallingOn(queue.id));
        let readers = callers.filter(is_reading);
        let poller = (!queue.by_hand && state.is_poller_free()).then_some(Thread::Spare(operation));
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
    let successes = [Handle::Of(offer.from), Handle::Null].map(|it| entry(Code::SUCCESS, Some(it)));
    successes.into_iter().chain([entry(Code::FI_ETRUNC, None)]).collect()
}

/// Matches are put off until a completion needs them: a later call never takes one away.
pub(super) fn steps_bearing_on(state: &State, visible: &Step) -> Vec<Step> {
    let (thread, needed) = match *visible {
        Step::Return(thread, _) => (thread, None),
        Step::Complete { thread, operation, ref completion } => {
            (thread, Some((operation, completion.message)))
        }
        Step::BeginCallback { thread, callback, .. } => {
            (thread, Some((callback, Payload::Unknown)))
        }
        _ => return Vec::new(),
    };
    let pending: Vec<&Call> = state.pending_calls().collect();
    let is_needed = |call: &&&Call| {
        state.current_call(thread).is_some_and(|it| it.call.id == call.id)
            || needed.is_some_and(|(id, sent)| id == call.id || sent == Payload::Of(call.id))
    };
    let effect = |call: &&Call| Step::TakeEffect(call.id);
    let fails = matches!(visible, Step::Return(_, reply) if reply.code != Code::SUCCESS);
    match (pending.iter().find(is_needed), needed) {
        // Any other call may be what excuses a post that fails.
        (Some(call), _) if fails && call.function.operation() == Operation::Post => {
            pending.iter().map(effect).collect()
        }
        (Some(call), _) => rivals(&pending, call).iter().map(effect).collect(),
        (None, Some((operation, sent))) => {
            let settling = steps_settling(&state.fabric, operation, sent).unwrap_or_default();
            settling.into_iter().chain(pending.iter().map(effect)).collect()
        }
        (None, None) => Vec::new(),
    }
}

/// A call, and those in progress whose order against it matters, directly or through one another.
fn rivals<'a>(pending: &[&'a Call], call: &'a Call) -> Vec<&'a Call> {
    let are_rivals = |a: &Call, b: &Call| match (a.function.operation(), b.function.operation()) {
        (Operation::Post, Operation::Post) => {
            a.subject() == b.subject() && a.object(Param::To) == b.object(Param::To)
        }
        (Operation::Cancel, Operation::Post) => a.object(Param::Posted) == Some(b.id),
        (Operation::Post, Operation::Cancel) => b.object(Param::Posted) == Some(a.id),
        (Operation::Poll | Operation::Cancel, _) | (_, Operation::Poll | Operation::Cancel) => {
            false
        }
        (Operation::Create(_), other) | (other, Operation::Create(_)) => {
            other == Operation::Release
        }
        _ => true,
    };
    let mut group = vec![call];
    while let Some(next) = pending
        .iter()
        .find(|it| !group.contains(it) && group.iter().any(|member| are_rivals(member, it)))
    {
        group.push(next);
    }
    group
}

/// The steps that lead towards `receive` taking `sent`, or towards its taking any message.
fn steps_settling(fabric: &Fabric, receive: Id, sent: Payload) -> Option<Vec<Step>> {
    let mailbox = &fabric.endpoints[&fabric.receives.get(&receive)?.endpoint].mailbox;
    let post = mailbox.post(receive)?;
    let ahead_of = |post: Post, offer| {
        mailbox.claimants(offer, Priority::Posted).take_while(move |it| *it != post)
    };
    let mut steps = Vec::new();
    // Every way there removes the first obstacle, so the others can wait. Which is the first
    // depends on the reading.
    let mut posts = match sent {
        Payload::Of(id) => {
            let offer = mailbox.offer(id).filter(|offer| post.fits(offer))?;
            let mut posts = Vec::new();
            for senders in [Senders::Known, Senders::All] {
                if let Some(older) = fabric.older_receive(mailbox, post, offer, senders) {
                    posts.push(older);
                } else if let Some(older) = fabric.older_message(mailbox, post, offer, senders) {
                    steps.extend(withdrawals(fabric, std::iter::once(older.id)));
                    posts.extend(ahead_of(post, older));
                }
            }
            steps.dedup();
            posts.sort_by_key(|it| it.id);
            posts.dedup();
            posts
        }
        _ => vec![post],
    };
    let mut next = 0;
    while let Some(&post) = posts.get(next) {
        let offers = || mailbox.offers_for(post);
        steps.extend(matches_of(mailbox, post));
        steps.extend(withdrawals(fabric, offers().map(|it| it.id).chain([post.id])));
        for older in offers().flat_map(|offer| ahead_of(post, offer)) {
            if !posts.contains(&older) {
                posts.push(older);
            }
        }
        next += 1;
    }
    Some(steps)
}
