//! Takes a visible step of libfabric or GNI with no search, where that gives what a search would.

use super::Sight;
use super::fabric::{is_independent, may_overtake};
use super::settling::{Choice, Settler, take_hidden};
use super::suspects::{lookalikes, suspects};
use std::sync::Arc;
use tenure_model::fabric::Fate;
use tenure_model::*;

/// What an entry can break although its match is right.
const ABOUT_ENTRIES: &[Rule] = &[
    Rule::MessageIsIntact,
    Rule::DataReachesEntry,
    Rule::DataOnlyIfSent,
    Rule::PeekReportsMessage,
    Rule::PeekNamesSender,
    Rule::SourceNamesSender,
    Rule::SourceOfStranger,
    Rule::TruncatedOverflow,
    Rule::BufferInUse,
    Rule::OnlyOnRequest,
    Rule::PoolPacksMessages,
];

/// The ways to try, as values of [`Settler::serves_earliest`].
pub(in crate::inference) fn tactics(sight: Sight) -> &'static [bool] {
    if sight.may_guess { &[true, false] } else { &[false] }
}

/// Gives the breaches that are left when nothing about the matches is in doubt. If it gives `None`,
/// its changes must be undone. Either way, `choice` says whether it has had to guess.
pub(in crate::inference) fn step_in_place(
    state: &mut State,
    semantics: &Semantics,
    visible: &Step,
    (sight, serves_earliest): (Sight, bool),
    choice: &mut Choice,
) -> Option<Vec<Breach>> {
    match *visible {
        _ if semantics.version().api() == Api::Gni => {
            let is_early =
                |thread| state.current_call(thread).is_some_and(|own| own.result.is_none());
            (!matches!(*visible, Step::Return(thread, _) if is_early(thread))).then_some(())?;
        }
        Step::Return(thread, reply) => {
            let own = state.current_call(thread)?;
            // A post that is turned down has done nothing.
            if reply.code == Code::SUCCESS || own.call.function.operation() != Operation::Post {
                (own.result.is_some() || reply.code == Code::SUCCESS).then_some(())?;
                take_effect(state, semantics, own.id)?;
            }
        }
        Step::Complete { thread, operation, ref completion } => {
            for call in
                state.current_call(thread).map(|read| read.id).into_iter().chain([operation])
            {
                take_effect(state, semantics, call)?;
            }
            (!may_overtake(state, visible)).then_some(())?;
            let receive = state.fabric.receives.get(&operation);
            if receive.is_some_and(|receive| receive.fate == Fate::Unmatched)
                && completion.message != Payload::Absent
            {
                let entry = likeliest(state, semantics, operation, completion, sight);
                let mut settler =
                    Settler { state, semantics, sight, serves_earliest, choice: *choice };
                let settled = settler.settle(operation, &entry);
                *choice = settler.choice;
                settled?;
            }
        }
        _ => {}
    }
    let breaches = state.step(semantics, visible).breaches;
    let is_about_entry = |breach: &Breach| {
        breach.rule == Rule::ReleaseIsLast
            || (sight.may_guess && ABOUT_ENTRIES.contains(&breach.rule))
    };
    breaches.iter().all(is_about_entry).then_some(breaches)
}

/// Has a call take effect, unless it has already.
fn take_effect(state: &mut State, semantics: &Semantics, id: Id) -> Option<()> {
    let Some((_, open)) = state.activation(id).filter(|(_, open)| open.result.is_none()) else {
        return Some(());
    };
    is_independent(state, semantics, &open.call).then_some(())?;
    take_hidden(state, semantics, &Step::TakeEffect(id))
}

/// An entry, less the fewest fields that keep it from being about any message.
fn likeliest(
    state: &State,
    semantics: &Semantics,
    receive: Id,
    entry: &Completion,
    sight: Sight,
) -> Completion {
    const BLANKS: [fn(&mut Completion); 4] = [
        |entry| entry.source = None,
        |entry| entry.digest = None,
        |entry| entry.length = None,
        |entry| entry.cq_data = None,
    ];
    let mut less = entry.clone();
    if sight.may_guess && entry.status == Code::SUCCESS {
        for blank in BLANKS {
            if !suspects(state, semantics, receive, &less).is_empty()
                || !lookalikes(state, receive, &less).is_empty()
            {
                break;
            }
            blank(&mut less);
        }
    }
    less
}

/// A program's completion with its message named, if only one can be meant. The rules can then say
/// what is wrong with that match.
pub(super) fn with_message(
    state: &State,
    semantics: &Semantics,
    visible: &Step,
    sight: Sight,
) -> Option<Step> {
    let &Step::Complete { thread, operation, ref completion } = visible else { return None };
    let is_open = state.fabric.receives.get(&operation)?.fate == Fate::Unmatched;
    (sight.may_guess && is_open && completion.message == Payload::Unknown).then_some(())?;
    let entry = likeliest(state, semantics, operation, completion, sight);
    let [only] = lookalikes(state, operation, &entry)[..] else { return None };
    let completion =
        Completion { message: Payload::Of(only.offer.id), ..Completion::clone(completion) };
    Some(Step::Complete { thread, operation, completion: Arc::new(completion) })
}

/// Takes a receive's completion where an earlier guess may be all that stands in its way: with the
/// oldest message that it could be about, whatever else has a claim to that. Gives the breaches, and
/// whether there was such a message.
pub(in crate::inference) fn force(
    state: &mut State,
    semantics: &Semantics,
    visible: &Step,
) -> (Vec<Breach>, bool) {
    let &Step::Complete { operation, ref completion, .. } = visible else {
        return (Vec::new(), true);
    };
    state.step(semantics, &Step::TakeEffect(operation));
    let oldest =
        lookalikes(state, operation, completion).iter().map(|message| message.offer.id).min();
    let steps = oldest
        .map(|message| [Step::TakeEffect(message), Step::Match { receive: operation, message }]);
    let steps = steps.iter().flatten().chain([visible]);
    (steps.flat_map(|step| state.step(semantics, step).breaches).collect(), oldest.is_some())
}
