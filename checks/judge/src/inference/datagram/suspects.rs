//! Which messages a receive's entry could be about, when the trace does not say.

use tenure_model::fabric::Message;
use tenure_model::*;

/// Of each sender, the oldest two messages that fit a receive and agree with its entry.
pub(super) fn suspects(
    state: &State,
    semantics: &Semantics,
    receive: Id,
    entry: &Completion,
) -> Vec<Message> {
    let fabric = &state.fabric;
    let Some(endpoint) = fabric.receives.get(&receive).map(|own| own.endpoint) else {
        return Vec::new();
    };
    let posts = &fabric.mailboxes[&endpoint].posts;
    let Some(post) = posts.get(receive) else { return Vec::new() };
    // To get to a message, a receive needs another to take each that is ahead of it. So a long line of
    // unexpected messages need not be searched, unless the entry is about none at its front.
    let reach = |sender| {
        let is_strict = semantics.binds(Rule::SenderOrder)
            && !has_overlap(state, endpoint, sender)
            && !fabric.is_closed(sender)
            && (post.filter.is_some() || fabric.pools.is_empty());
        if is_strict { posts.count() + 2 } else { usize::MAX }
    };
    let fits = |message: &Message| post.fits(&message.offer);
    let near = agreeing(state, receive, entry, (post.from, &reach), &fits);
    if near.is_empty() {
        agreeing(state, receive, entry, (post.from, &|_| usize::MAX), &fits)
    } else {
        near
    }
}

/// The same, whether or not they fit.
pub(super) fn lookalikes(state: &State, receive: Id, entry: &Completion) -> Vec<Message> {
    agreeing(state, receive, entry, (None, &|_| usize::MAX), &|_| true)
}

/// Looks at one sender or at all, and at as many of each one's fitting messages as `reach` says.
/// Messages that are on the point of being sent count too.
fn agreeing(
    state: &State,
    receive: Id,
    entry: &Completion,
    (from, reach): (Option<Id>, &dyn Fn(Id) -> usize),
    fits: &dyn Fn(&Message) -> bool,
) -> Vec<Message> {
    let fabric = &state.fabric;
    let Some(own) = fabric.receives.get(&receive) else { return Vec::new() };
    let offers = &fabric.mailboxes[&own.endpoint].offers;
    let agrees = |message: &Message| message.may_explain(entry, own.capacity);
    let message = |id| fabric.sends[&id].message;
    let mut found = Vec::new();
    if let Payload::Of(sent) = entry.message {
        found.extend(offers.get(sent).map(|_| message(sent)).filter(fits));
    } else {
        let named = from.or(entry.source.filter(|_| !own.intent.peeks()).and_then(Handle::id));
        for sender in offers.senders().filter(|&sender| named.is_none_or(|named| named == sender)) {
            let line = offers.sent_by(sender).map(|offer| message(offer.id)).filter(fits);
            found.extend(line.take(reach(sender)).filter(agrees).take(2));
        }
    }
    let unsent = state.pending_calls().filter(|call| call.object(Param::To) == Some(own.endpoint));
    let unsent =
        unsent.filter_map(|call| Some(Message::of(fabric, call, call.subject()?, own.endpoint)));
    found.extend(unsent.filter(fits).filter(agrees));
    found
}

pub(super) fn is_sure_to_come(
    state: &State,
    Message { offer, from_stranger, .. }: Message,
) -> bool {
    let is_cancelled = |call: &Call| call.object(Param::Posted) == Some(offer.id);
    let may_be_lost = |send: &fabric::Send| send.cancelling || state.fabric.is_in_doubt(offer);
    !(from_stranger
        || state.fabric.sends.get(&offer.id).is_some_and(may_be_lost)
        || state.pending_calls().any(is_cancelled))
}

/// Whether posts on an endpoint, or sends to it from this sender, may be in no known order.
pub(super) fn has_overlap(state: &State, endpoint: Id, sender: Id) -> bool {
    let overlap_on = |id, effect| {
        state.calls_on(id).filter(|(_, open)| open.call.function.has(effect)).count() > 1
    };
    !state.fabric.unordered.is_empty()
        || overlap_on(endpoint, Effect::Receives)
        || overlap_on(sender, Effect::Sends)
}
