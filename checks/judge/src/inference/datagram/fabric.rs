//! Which of libfabric's hidden steps need be tried before a visible one.

use super::Sight;
use crate::inference::dependence::{footprint, order_shows};
use tenure_model::datagram::matching::{Offer, Post, Priority};
use tenure_model::fabric::{Fate, Message, Precedence, Senders, exits, matches_of};
use tenure_model::*;

/// Matches are put off until a completion needs them: a later call never takes one away.
pub(super) fn steps_bearing_on(
    state: &State,
    semantics: &Semantics,
    visible: &Step,
    sight: Sight,
) -> Vec<Step> {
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
        state.current_call(thread).is_some_and(|open| open.call.id == call.id)
            || needed.is_some_and(|(id, sent)| id == call.id || sent == Payload::Of(call.id))
    };
    let effect = |call: &&Call| Step::TakeEffect(call.id);
    let fails = matches!(visible, Step::Return(_, reply) if reply.code != Code::SUCCESS);
    match (pending.iter().find(is_needed), needed) {
        // Any other call may be what excuses a post that fails.
        (Some(call), _) if fails && call.function.operation() == Operation::Post => {
            pending.iter().map(effect).collect()
        }
        (Some(call), _) => {
            dependent_calls(state, semantics, &pending, call).iter().map(effect).collect()
        }
        (None, Some((operation, sent))) => {
            let mut settling = match state.fabric.sends.get(&operation) {
                Some(send) => steps_failing(state, semantics, send),
                None => steps_settling(state, semantics, operation, sent).unwrap_or_default(),
            };
            // A receive's own entry tells whether it has retired, unless a buffer's is an error.
            let is_error = matches!(visible, Step::Complete { completion, .. } if completion.status != Code::SUCCESS);
            let is_open = is_error && state.fabric.pools.contains(&operation);
            settling.retain(|step| is_open || *step != Step::Retire(operation));
            let ends = ends_of(state, operation);
            let concerns_it = |call: &&&Call| {
                !sight.may_guess
                    || call.function.direction().is_none()
                    || call.mentioned().any(|id| ends.contains(&Some(id)))
            };
            settling.into_iter().chain(pending.iter().filter(concerns_it).map(effect)).collect()
        }
        (None, None) => {
            let counter =
                state.current_call(thread).and_then(|read| read.call.object(Param::Counter));
            counter.map_or(Vec::new(), |counter| steps_counting(state, semantics, counter))
        }
    }
}

/// The steps that could add to a counter, or make one of its operations fail.
fn steps_counting(state: &State, semantics: &Semantics, counter: Id) -> Vec<Step> {
    let is_counted =
        |endpoint, direction| state.fabric.counter_of(endpoint, direction) == Some(counter);
    let mut steps = state.hidden_steps(semantics);
    steps.retain(|step| match step.continues().map(|id| state.fabric.poster(id)) {
        Some(Some((endpoint, direction))) => is_counted(endpoint, direction),
        _ => matches!(step, Step::TakeEffect(_)),
    });
    steps
}

/// Whether an entry hands back a multi-receive buffer that may have taken messages unseen: it is an
/// error, which can overtake their entries, or they have none. It is too late to infer them afterwards.
pub(super) fn may_overtake(state: &State, visible: &Step) -> bool {
    let Step::Complete { operation, completion, .. } = visible else { return false };
    let is_silent = state.fabric.receives.get(operation).is_some_and(|receive| receive.silent);
    (completion.status != Code::SUCCESS || is_silent)
        && !completion.more
        && state.fabric.pools.contains(operation)
        && state.fabric.sends_for(*operation).next().is_some()
}

/// The endpoint of an operation, and its peer if that is known.
fn ends_of(state: &State, operation: Id) -> [Option<Id>; 2] {
    let fabric = &state.fabric;
    let sender = fabric.receives.get(&operation).and_then(|receive| match receive.fate {
        Fate::Matched(message) => Some(message.offer.from),
        _ => None,
    });
    let peer = fabric.sends.get(&operation).map(|send| send.to).or(sender);
    [fabric.poster(operation).map(|(endpoint, _)| endpoint), peer]
}

/// Whether a hidden step agrees with the entry that its receive is to have.
pub(super) fn is_foreseen(state: &State, sight: Sight, step: &Step) -> bool {
    let fabric = &state.fabric;
    let entry = step.continues().filter(|id| !fabric.pools.contains(id)).and_then(sight.entry_of);
    entry.is_none_or(|entry| match *step {
        Step::Match { receive, message } => {
            fabric.sends[&message].message.may_explain(&entry, fabric.receives[&receive].capacity)
        }
        Step::Retire(_) => entry.status == Code::FI_ENOMSG,
        Step::Withdraw(_) => entry.status == Code::FI_ECANCELED,
        _ => true,
    })
}

/// Whether nothing that is in progress could make a difference by taking effect before this call.
pub(super) fn is_independent(state: &State, semantics: &Semantics, call: &Call) -> bool {
    let is_traffic = |call: &Call| call.function.direction().is_some() && !call.blocks();
    state
        .pending_calls()
        .all(|other| other.id == call.id || (is_traffic(call) && is_traffic(other)))
        || dependent_calls(state, semantics, &Vec::from_iter(state.pending_calls()), call).len()
            == 1
}

/// Whether one of two calls could be misuse because the other has just taken effect.
pub(super) fn may_clash(one: &Call, other: &Call) -> bool {
    let is_routine = |call: &Call| {
        matches!(call.function.operation(), Operation::Post | Operation::Poll | Operation::Cancel)
    };
    let share = |param| one.get(param).is_some() && one.get(param) == other.get(param);
    let buffers = one.region(Param::HostBytes).zip(other.region(Param::HostBytes));
    !(is_routine(one) && is_routine(other))
        || [Param::Host, Param::OpContext, Param::Claim].into_iter().any(share)
        || buffers.is_some_and(|(ours, theirs)| ours.overlaps(theirs))
}

/// A call, and those in progress whose order against it matters, directly or through one another.
fn dependent_calls<'a>(
    state: &State,
    semantics: &Semantics,
    pending: &[&'a Call],
    call: &'a Call,
) -> Vec<&'a Call> {
    let with_footprint = |&call: &&'a Call| (call, footprint(state, semantics, call));
    let mut others: Vec<_> =
        pending.iter().filter(|other| other.id != call.id).map(with_footprint).collect();
    let mut group = vec![with_footprint(&call)];
    let mut next = 0;
    while let Some((_, member)) = group.get(next).cloned() {
        group.extend(others.extract_if(.., |(_, other)| order_shows(&member, other)));
        next += 1;
    }
    group.into_iter().map(|(member, _)| member).collect()
}

/// The steps that lead towards a message meeting a receive that may be too short for it.
fn steps_failing(state: &State, semantics: &Semantics, send: &fabric::Send) -> Vec<Step> {
    let (fabric, Message { offer, length, .. }) = (&state.fabric, send.message);
    let is_short = |post: &Post| {
        fabric.pools.contains(&post.id) || fabric.receives[&post.id].capacity < length
    };
    let short = fabric.mailboxes[&send.to].posts.fitting(offer).filter(is_short);
    let mut steps = Vec::new();
    for step in short
        .filter_map(|post| steps_settling(state, semantics, post.id, Payload::Of(offer.id)))
        .flatten()
    {
        if !steps.contains(&step) {
            steps.push(step);
        }
    }
    steps
}

/// The steps that lead towards `receive` taking `sent`, or towards its taking any message.
fn steps_settling(
    state: &State,
    semantics: &Semantics,
    receive: Id,
    sent: Payload,
) -> Option<Vec<Step>> {
    let fabric = &state.fabric;
    let endpoint = fabric.receives.get(&receive)?.endpoint;
    let mailbox = &fabric.mailboxes[&endpoint];
    let post = mailbox.post(receive)?;
    let ahead_of = |post: Post, offer| {
        mailbox.claimants(offer, Priority::Posted).take_while(move |older| *older != post)
    };
    let mut steps = Vec::new();
    // Every way there removes the first obstacle, so the others can wait. Which is the first
    // depends on the reading.
    let mut posts = match sent {
        // A multi-receive buffer may have to take any number of messages before it is full.
        Payload::Of(id) if !fabric.pools.contains(&receive) => {
            let offer = mailbox.offer(id).filter(|offer| post.fits(offer))?;
            let mut posts = Vec::new();
            for senders in [Senders::Known, Senders::All] {
                let order = Precedence::at(state, semantics, endpoint, senders);
                if let Some(older) = order.older_receive(post, offer) {
                    posts.push(older);
                } else if let Some(older) = order.older_message(post, offer) {
                    steps.extend(exits(fabric, std::iter::once(older.id)));
                    posts.extend(ahead_of(post, older).chain(beside(order, post, older)));
                }
            }
            steps.dedup();
            posts.sort_by_key(|each| each.id);
            posts.dedup();
            posts
        }
        _ => vec![post],
    };
    let mut next = 0;
    while let Some(&post) = posts.get(next) {
        let offers = || mailbox.offers_for(post);
        steps.extend(matches_of(mailbox, post));
        steps.extend(exits(fabric, offers().map(|each| each.id).chain([post.id])));
        let order = Precedence::at(state, semantics, endpoint, Senders::All);
        for older in
            offers().flat_map(|offer| ahead_of(post, offer).chain(beside(order, post, offer)))
        {
            if !posts.contains(&older) {
                posts.push(older);
            }
        }
        next += 1;
    }
    Some(steps)
}

/// The receives behind `post` that could take a message all the same.
fn beside(order: Precedence, post: Post, offer: Offer) -> impl Iterator<Item = Post> {
    let behind = order.claimants(offer).skip_while(move |other| *other != post).skip(1);
    behind.filter(move |&other| order.may_pass(other, post))
}
