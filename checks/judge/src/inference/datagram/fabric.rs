//! Which of libfabric's hidden steps need be tried before a visible one.

use crate::inference::dependence::{footprint, order_shows};
use tenure_model::datagram::matching::{Post, Priority};
use tenure_model::fabric::{Fabric, Senders, matches_of, withdrawals};
use tenure_model::*;

/// Matches are put off until a completion needs them: a later call never takes one away.
pub(super) fn steps_bearing_on(state: &State, semantics: &Semantics, visible: &Step) -> Vec<Step> {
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
            let settling = steps_settling(&state.fabric, operation, sent).unwrap_or_default();
            settling.into_iter().chain(pending.iter().map(effect)).collect()
        }
        (None, None) => Vec::new(),
    }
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

/// The steps that lead towards `receive` taking `sent`, or towards its taking any message.
fn steps_settling(fabric: &Fabric, receive: Id, sent: Payload) -> Option<Vec<Step>> {
    let mailbox = &fabric.mailboxes[&fabric.receives.get(&receive)?.endpoint];
    let post = mailbox.post(receive)?;
    let ahead_of = |post: Post, offer| {
        mailbox.claimants(offer, Priority::Posted).take_while(move |older| *older != post)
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
        steps.extend(withdrawals(fabric, offers().map(|each| each.id).chain([post.id])));
        for older in offers().flat_map(|offer| ahead_of(post, offer)) {
            if !posts.contains(&older) {
                posts.push(older);
            }
        }
        next += 1;
    }
    Some(steps)
}
