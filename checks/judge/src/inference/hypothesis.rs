//! One explanation of a trace: a state of the model, and what the judge has inferred to get there.

use super::datagram::{Choice, Sight};
use super::opencl::{Digests, Inferences};
use super::undo::UndoLog;
use super::{datagram, opencl};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use tenure_model::*;

/// A hypothesis after a visible step, with the rules broken on the way there.
pub(super) type Observed = (Hypothesis, Vec<Breach>);

#[derive(Clone)]
pub struct Hypothesis {
    pub(super) state: State,
    pub(super) api: Api,
    pub(super) inferences: Inferences,
    pub(super) digests: Digests,
    /// The libfabric endpoints at which messages that cannot be told apart may have been mixed up.
    guesses: BTreeMap<Id, Choice>,
    undo: Arc<UndoLog>,
}

impl Hypothesis {
    pub fn new(mut state: State, semantics: &Semantics) -> Hypothesis {
        let (undo, digests) = (Arc::new(UndoLog::default()), Digests::of(&state, semantics));
        state.attach(undo.clone());
        Hypothesis {
            state,
            api: semantics.version().api(),
            inferences: Inferences::default(),
            digests,
            guesses: BTreeMap::new(),
            undo,
        }
    }

    /// Takes a step, and gives the rules that it breaks.
    pub fn step(&mut self, semantics: &Semantics, step: &Step) -> Vec<Breach> {
        if !is_opencl(semantics) {
            return self.state.step(semantics, step).breaches;
        }
        self.digests.follow(&self.state, semantics, step);
        self.inferences.step(&mut self.state, semantics, step)
    }

    /// Makes the least progress that `visible` needs, as far as the rules allow, then takes it.
    /// There is a result for each way to do so, and none if there are too many ways to try.
    pub fn observe(mut self, semantics: &Semantics, visible: &Step, sight: Sight) -> Vec<Observed> {
        if is_opencl(semantics) {
            return opencl::observe(self, semantics, visible);
        }
        if let Some(breaches) = self.observe_in_place(semantics, visible, sight) {
            return vec![(self, breaches)];
        }
        if let Some(endpoint) = self.receiver(visible).filter(|id| self.guesses.contains_key(id)) {
            let (mut breaches, has_message) = datagram::force(&mut self.state, semantics, visible);
            breaches.iter_mut().for_each(|breach| breach.presumes = Some(Presumption::RightGuess));
            self.guesses.extend((!has_message).then_some((endpoint, Choice::GuessedForGood)));
            return vec![(self, breaches)];
        }
        let found = datagram::explain(&self.state, semantics, visible, sight);
        let with_state = |(state, breaches)| (Hypothesis { state, ..self.clone() }, breaches);
        found.into_iter().map(with_state).collect()
    }

    /// Takes a visible step without copying the state, if there is plainly one way to explain it.
    /// Gives what [`Hypothesis::observe`] would, or else leaves the state as it is.
    pub fn observe_in_place(
        &mut self,
        semantics: &Semantics,
        step: &Step,
        sight: Sight,
    ) -> Option<Vec<Breach>> {
        match *step {
            _ if !is_opencl(semantics) => {
                let mut tactics = datagram::tactics(sight).iter();
                tactics.find_map(|&tactic| self.exchange_in_place(semantics, step, (sight, tactic)))
            }
            Step::Return(thread, reply) => self.return_in_place(semantics, thread, reply),
            _ => self.or_undo(|this| this.call_back_in_place(semantics, step)).map(|()| Vec::new()),
        }
    }

    fn or_undo<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let inferences = self.inferences.clone();
        self.undo.begin();
        let result = attempt(self);
        if result.is_some() {
            self.undo.commit();
        } else {
            self.undo.roll_back(&mut self.state);
            self.inferences = inferences;
        }
        result
    }

    fn exchange_in_place(
        &mut self,
        semantics: &Semantics,
        step: &Step,
        way: (Sight, bool),
    ) -> Option<Vec<Breach>> {
        let receiver = self.receiver(step);
        let earlier = receiver.and_then(|endpoint| self.guesses.get(&endpoint).copied());
        let may_be_mixed_up = |breach: &Breach| {
            earlier == Some(Choice::GuessedForGood) && breach.rule == Rule::MessageIsIntact
        };
        let mut choice = earlier.unwrap_or(Choice::Forced);
        let breaches = self.or_undo(|this| {
            let taken = datagram::step_in_place(&mut this.state, semantics, step, way, &mut choice);
            taken.filter(|breaches| !breaches.iter().any(may_be_mixed_up))
        });
        if let Some(endpoint) = receiver {
            // Once every message has been taken, it no longer matters which went where.
            let is_drained = || self.fabric.mailboxes[&endpoint].offers.iter().next().is_none();
            match choice {
                Choice::Forced => None,
                Choice::Guessed if breaches.is_some() && is_drained() => {
                    self.guesses.remove(&endpoint)
                }
                guess => self.guesses.insert(endpoint, guess),
            };
        }
        breaches
    }

    /// The endpoint of the receive that a step completes.
    fn receiver(&self, step: &Step) -> Option<Id> {
        let &Step::Complete { operation, .. } = step else { return None };
        let posting = || {
            self.activation(operation)
                .filter(|(_, open)| open.call.function.has(Effect::Receives))?
                .1
                .subject
        };
        self.fabric.receives.get(&operation).map(|receive| receive.endpoint).or_else(posting)
    }

    /// Frees the memory of what no later record can tell of.
    pub(super) fn compact(&mut self, semantics: &Semantics, is_recent: &dyn Fn(Id) -> bool) {
        self.end_unobservable_commands(semantics);
        self.state.forget_finished_transfers(is_recent);
        self.guesses.retain(|endpoint, _| self.state.fabric.endpoints.contains(endpoint));
    }

    /// The application's breaches in the worst orders of the calls now in progress, of which
    /// `newest` has just been entered. Hazards among the others were found when they were.
    pub fn hazards(&mut self, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        let is_isolated = match self.activation(newest) {
            Some((_, open)) if is_opencl(semantics) => self.is_isolated(semantics, &open.call),
            _ => self.pending_calls().count() == 1,
        };
        let mut found = match is_opencl(semantics) {
            _ if is_isolated => self.state.check_guards(semantics, newest).breaches,
            true => self.hazards_of_pending(semantics, newest),
            false => datagram::hazards(&mut self.state, semantics, newest),
        };
        found.retain(|breach| breach.rule.party() == Party::Application);
        found
    }

    /// Takes every hidden step that is owed, and reports the returns and callbacks then due.
    /// Those that are due under one reading only are reported if no others are.
    ///
    /// `None` means that there are too many orders of the hidden steps to try.
    pub fn fall_silent(&mut self, semantics: &Semantics) -> Option<Vec<Breach>> {
        match is_opencl(semantics) {
            true => Some(self.overdue(semantics)),
            false => datagram::fall_silent(&mut self.state, semantics)
                .filter(|overdue| overdue.is_empty() || self.guesses.is_empty()),
        }
    }
}

fn is_opencl(semantics: &Semantics) -> bool {
    semantics.version().api() == Api::OpenCl
}

impl Deref for Hypothesis {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl PartialEq for Hypothesis {
    fn eq(&self, other: &Hypothesis) -> bool {
        self.state == other.state && self.inferences == other.inferences
    }
}
