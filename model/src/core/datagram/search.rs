//! Help for a judge. Matching is not monotone, so hidden steps are found by a bounded search.
//!
//! Nothing here is a rule. It chooses steps, and the rules pass or fail them as they do any.

use super::{Protocol, calls};
use crate::core::cells::Scope;
use crate::core::rulebook::Observed;
use crate::*;
use std::collections::{HashSet, VecDeque};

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
    protocol: &impl Protocol,
    state: State,
    semantics: &Semantics,
    visible: &Step,
) -> Vec<Observed> {
    let (mut legal, mut wrong) = (Vec::new(), Vec::new());
    let (mut seen, mut frontier) = (HashSet::new(), VecDeque::from([(state, Vec::new())]));
    while let Some((state, disputes)) = frontier.pop_front() {
        let mut after = state.clone();
        let breaches = after.step(semantics, visible).breaches;
        let needs_more = !breaches.is_empty();
        let breaches = [disputes.clone(), breaches].concat();
        if breaches.iter().all(Breach::is_disputed) {
            legal.push((after, breaches));
        } else {
            wrong.push((after, breaches));
        }
        if !needs_more {
            continue;
        }
        let steps = protocol.steps_bearing_on(&state, semantics, visible);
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
    let least = wrong.iter().map(|(_, breaches)| gravity(breaches)).min();
    wrong.into_iter().filter(|(_, it)| Some(gravity(it)) == least).take(MAX_EXCUSES).collect()
}

/// That an operation was not posted says least of all, when its post may have taken effect.
fn gravity(breaches: &[Breach]) -> (bool, bool, usize) {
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
pub(super) fn hazards(state: &State, semantics: &Semantics, newest: Id) -> Vec<Breach> {
    let newest = Step::TakeEffect(newest);
    let last_of = |steps: &[&Step]| {
        let mut state = state.clone();
        steps.iter().fold(Vec::new(), |_, step| state.step(semantics, step).breaches)
    };
    let mut found = last_of(&[&newest]);
    for other in calls::effects(state, Scope::ALL).filter(|other| *other != newest) {
        found.extend(last_of(&[&other, &newest]));
        found.extend(last_of(&[&newest, &other]));
    }
    found.retain(|breach| breach.rule.party() == Party::Application);
    found
}

/// Where a driver can get by hidden steps alone.
enum Silence {
    /// To a state in which it owes nothing.
    Rest(State),
    /// Only to states in which it owes something visible, such as this one.
    Owing(State, Vec<Duty>),
}

pub(super) fn fall_silent(state: &mut State, semantics: &Semantics) -> Option<Vec<Breach>> {
    let (owing, due, premise) = match keep_silent(state, semantics, Stance::Open)? {
        Silence::Rest(rest) => (rest, Vec::new(), None),
        Silence::Owing(owing, due) => match keep_silent(state, semantics, Stance::Binding)? {
            Silence::Owing(owing, due) => (owing, due, None),
            // What follows from a disputed duty is disputed too.
            Silence::Rest(rest) => (owing, due, rest.duties(semantics).first().map(|it| it.rule)),
        },
    };
    *state = owing;
    // A driver that hangs in a call may be failing to complete only because of that.
    let hangs = due.iter().any(|duty| matches!(duty.debt, Debt::Return(_)));
    let report = state.inspect(semantics, |m| {
        for Duty { debt, rule, .. } in &due {
            let rule = premise.unwrap_or(*rule);
            match *debt {
                Debt::Callback(operation) if !hangs => {
                    require!(m, rule, operation, false,
                        seen: "{operation} was due to complete and did not", allowed: "one completion");
                }
                Debt::Return(_) => m.blame_debt(debt, rule),
                _ => {}
            }
        }
    });
    Some(report.breaches)
}

/// Looks for a way to be rid of the duties that weigh `least` or more, without showing anything.
fn keep_silent(start: &State, semantics: &Semantics, least: Stance) -> Option<Silence> {
    let (mut seen, mut stack) = (HashSet::new(), vec![start.clone()]);
    let mut owing = None;
    while let Some(state) = stack.pop() {
        let mut duties = state.duties(semantics);
        duties.retain(|duty| duty.stance >= least);
        if duties.is_empty() {
            return Some(Silence::Rest(state));
        }
        let is_owed = |step: &Step| duties.iter().any(|it| it.debt == Debt::Hidden(step.clone()));
        let mut steps = state.hidden_steps(semantics);
        // The owed steps are tried first, so that the blame falls on what was owed.
        steps.sort_by_key(is_owed);
        duties.retain(|duty| !matches!(duty.debt, Debt::Hidden(_)));
        if !duties.is_empty() {
            owing.get_or_insert(Silence::Owing(state, duties));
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
