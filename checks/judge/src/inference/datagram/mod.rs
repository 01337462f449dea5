//! Inference for libfabric and GNI. A receive that took one message can never take another, so there
//! is no one least advanced state, and hidden steps are found by a bounded search.

mod fabric;
mod gni;
mod settling;
mod shortcut;
mod suspects;

pub(super) use settling::Choice;
pub(super) use shortcut::{force, step_in_place, tactics};

use std::collections::{HashSet, VecDeque};
use tenure_model::*;

/// What the judge knows of a trace besides the records so far.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    /// The entry that an operation has later in the trace, if that has been read ahead.
    pub entry_of: &'a dyn Fn(Id) -> Option<Completion>,
    /// The trace is a program's. It names no messages, and is too long to keep a state for each
    /// that an entry could be about.
    pub may_guess: bool,
}

impl Sight<'_> {
    pub const NONE: Sight<'static> = Sight { entry_of: &|_| None, may_guess: false };
}

/// A state, with the rules broken on the way there.
type Observed = (State, Vec<Breach>);

/// The most states that one search visits.
const MAX_STATES: usize = 4096;

/// The most states from which judging goes on after a step that is wrong in them all.
const MAX_EXCUSES: usize = 32;

/// What a step breaks whenever too little progress has been made. Any other breach says more.
const LAST_RESORTS: &[Rule] = &[
    Rule::CallSucceeds,
    Rule::ErrorNeedsCause,
    Rule::CancelOnRequest,
    Rule::CompletionQueue,
    Rule::DeliveredOnce,
    Rule::GniCallbackAfterMatch,
];

/// The least advanced states in which `visible` is legal, each after it. If there are none,
/// those in which it is least wrong. Gives nothing if the search is too large.
pub(super) fn explain(
    state: &State,
    semantics: &Semantics,
    visible: &Step,
    sight: Sight,
) -> Vec<Observed> {
    let named = shortcut::with_message(state, semantics, visible, sight);
    let search = |sight| search(state.clone(), semantics, named.as_ref().unwrap_or(visible), sight);
    if sight.may_guess {
        let mut found = search(sight);
        let is_wrong = |(_, breaches): &Observed| !breaches.iter().all(Breach::is_disputed);
        found.truncate(if found.first().is_some_and(is_wrong) { 1 } else { found.len() });
        return found;
    }
    // With no sight, a fault is found at the first record that proves it, however the trace is read.
    Some(search(Sight::NONE)).filter(|found| !found.is_empty()).unwrap_or_else(|| search(sight))
}

fn search(state: State, semantics: &Semantics, visible: &Step, sight: Sight) -> Vec<Observed> {
    let (mut legal, mut wrong) = (Vec::new(), Vec::new());
    let (mut seen, mut frontier) = (HashSet::new(), VecDeque::from([(state, Vec::new())]));
    while let Some((state, disputes)) = frontier.pop_front() {
        let mut after = state.clone();
        let breaches = after.step(semantics, visible).breaches;
        let needs_more = !breaches.is_empty() || fabric::may_overtake(&state, visible);
        let breaches = [disputes.clone(), breaches].concat();
        if breaches.iter().all(Breach::is_disputed) {
            legal.push((after, breaches));
        } else {
            wrong.push((after, breaches));
        }
        if !needs_more {
            continue;
        }
        // Any other hidden step is just as possible after `visible`, with the same result.
        let mut steps = match semantics.version().api() {
            Api::Gni => gni::steps_bearing_on(&state, semantics, visible),
            _ => fabric::steps_bearing_on(&state, semantics, visible, sight),
        };
        steps.retain(|step| fabric::is_foreseen(&state, sight, step));
        // Hidden steps never lead back, and hashing a large state costs more than all the rest.
        let is_only_way = frontier.is_empty() && steps.len() == 1;
        for step in steps {
            let Some((next, fresh)) = attempt(&state, semantics, &step) else { continue };
            let disputes = [disputes.clone(), fresh].concat();
            if is_only_way || seen.insert((next.clone(), disputes.len())) {
                frontier.push_back((next, disputes));
            }
        }
        if seen.len() > MAX_STATES {
            return Vec::new();
        }
    }
    if !legal.is_empty() {
        return legal;
    }
    // A release with no message is likelier to have overtaken one than to have had no cause.
    if matches!(visible, Step::Complete { completion, .. } if completion.message == Payload::Absent)
    {
        wrong.sort_by_key(|(_, breaches)| {
            breaches.iter().all(|breach| breach.rule != Rule::ReleaseIsLast)
        });
    }
    let least = wrong.iter().map(|(_, breaches)| severity(breaches)).min();
    wrong
        .into_iter()
        .filter(|(_, breaches)| Some(severity(breaches)) == least)
        .take(MAX_EXCUSES)
        .collect()
}

/// That an operation was not posted says least of all, when its post may have taken effect.
fn severity(breaches: &[Breach]) -> (bool, bool, usize) {
    let breaks = |rules: &[Rule]| breaches.iter().any(|breach| rules.contains(&breach.rule));
    (breaks(&[Rule::CompletionOnce]), breaks(LAST_RESORTS), breaches.len())
}

/// The state after a hidden step, with the driver's disputed breaches, unless it is forbidden.
fn attempt(state: &State, semantics: &Semantics, step: &Step) -> Option<Observed> {
    let mut next = state.clone();
    let mut breaches = next.step(semantics, step).breaches;
    // The application's were found as hazards, when its call was entered.
    breaches.retain(|breach| breach.rule.party() == Party::Driver);
    breaches.iter().all(Breach::is_disputed).then_some((next, breaches))
}

/// Misuse by one call in progress, alone or straight after another.
pub(super) fn hazards(state: &mut State, semantics: &Semantics, newest: Id) -> Vec<Breach> {
    let own = state.activation(newest).filter(|_| semantics.version().api() == Api::Fabric);
    let may_clash = |call: &&Call| own.is_none_or(|(_, own)| fabric::may_clash(&own.call, call));
    let others = state.pending_calls().filter(|call| call.id != newest).filter(may_clash);
    let others = Vec::from_iter(others.map(|call| Step::TakeEffect(call.id)));
    let mut found = state.check_guards(semantics, newest).breaches;
    let newest = Step::TakeEffect(newest);
    let last_of = |steps: &[&Step]| {
        let mut state = state.clone();
        steps.iter().fold(Vec::new(), |_, step| state.step(semantics, step).breaches)
    };
    for other in others {
        found.extend(last_of(&[&other, &newest]));
        found.extend(last_of(&[&newest, &other]));
    }
    found
}

/// Where a driver can get by hidden steps alone.
enum Silence {
    /// To a state in which it owes nothing.
    Rest(State),
    /// Only to states in which it owes something visible, such as this one.
    Owing(State, Vec<Obligation>),
}

pub(super) fn fall_silent(state: &mut State, semantics: &Semantics) -> Option<Vec<Breach>> {
    let (owing, due, premise) = match keep_silent(state, semantics, Stance::Open)? {
        Silence::Rest(rest) => (rest, Vec::new(), None),
        Silence::Owing(owing, due) => match keep_silent(state, semantics, Stance::Binding)? {
            Silence::Owing(owing, due) => (owing, due, None),
            // What follows from a disputed obligation is disputed too.
            Silence::Rest(rest) => {
                (owing, due, rest.obligations(semantics).first().map(|first| first.rule))
            }
        },
    };
    *state = owing;
    // A driver that hangs in a call may be failing to complete only because of that.
    let hangs = due.iter().any(|obligation| matches!(obligation.owed, Owed::Return(_)));
    let missing = due.iter().filter(|due| !hangs || matches!(due.owed, Owed::Return(_)));
    let blame =
        |due: &Obligation| state.omission(semantics, &due.owed, premise.unwrap_or(due.rule));
    Some(missing.flat_map(blame).collect())
}

/// Looks for a way to be rid of the obligations that weigh `least` or more, without showing anything.
fn keep_silent(start: &State, semantics: &Semantics, least: Stance) -> Option<Silence> {
    let (mut seen, mut stack) = (HashSet::new(), vec![start.clone()]);
    let mut owing = None;
    while let Some(state) = stack.pop() {
        let mut obligations = state.obligations(semantics);
        obligations.retain(|obligation| obligation.stance >= least);
        if obligations.is_empty() {
            return Some(Silence::Rest(state));
        }
        let is_owed = |step: &Step| {
            obligations.iter().any(|obligation| obligation.owed == Owed::Hidden(step.clone()))
        };
        let mut steps = state.hidden_steps(semantics);
        // The owed steps are tried first, so that the blame falls on what was owed.
        steps.sort_by_key(is_owed);
        obligations.retain(|obligation| !matches!(obligation.owed, Owed::Hidden(_)));
        if !obligations.is_empty() {
            owing.get_or_insert(Silence::Owing(state, obligations));
            continue;
        }
        let next = steps.iter().filter_map(|step| Some(attempt(&state, semantics, step)?.0));
        stack.extend(next.filter(|next| seen.insert(next.clone())));
        if seen.len() > MAX_STATES {
            return None;
        }
    }
    owing
}
