//! One explanation of a trace: a state of the model, and what the judge has inferred to get there.

use super::opencl::{Digests, Inferences};
use super::undo::UndoLog;
use super::{datagram, opencl};
use std::ops::Deref;
use std::sync::Arc;
use tenure_model::*;

/// A hypothesis after a visible step, with the rules broken on the way there.
pub(super) type Observed = (Hypothesis, Vec<Breach>);

#[derive(Clone)]
pub struct Hypothesis {
    pub(super) state: State,
    pub(super) inferences: Inferences,
    pub(super) digests: Digests,
    undo: Arc<UndoLog>,
}

impl Hypothesis {
    pub fn new(mut state: State, semantics: &Semantics) -> Hypothesis {
        let (undo, digests) = (Arc::new(UndoLog::default()), Digests::of(&state, semantics));
        state.attach(undo.clone());
        Hypothesis { state, inferences: Inferences::default(), digests, undo }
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
    pub fn observe(self, semantics: &Semantics, visible: &Step) -> Vec<Observed> {
        if is_opencl(semantics) {
            return opencl::observe(self, semantics, visible);
        }
        let with_state = |(state, breaches)| (Hypothesis { state, ..self.clone() }, breaches);
        datagram::explain(self.state.clone(), semantics, visible)
            .into_iter()
            .map(with_state)
            .collect()
    }

    /// Takes a visible step without copying the state, if there is plainly one way to explain it.
    /// Gives what [`Hypothesis::observe`] would, or else changes nothing.
    pub fn observe_in_place(&mut self, semantics: &Semantics, step: &Step) -> Option<Vec<Breach>> {
        if let (&Step::Return(thread, reply), true) = (step, is_opencl(semantics)) {
            return self.return_in_place(semantics, thread, reply);
        }
        let inferences = self.inferences.clone();
        self.undo.begin();
        let attempt = match is_opencl(semantics) {
            true => self.call_back_in_place(semantics, step),
            false => datagram::step_in_place(&mut self.state, semantics, step),
        };
        if attempt.is_some() {
            self.undo.commit();
        } else {
            self.undo.roll_back(&mut self.state);
            self.inferences = inferences;
        }
        attempt.map(|()| Vec::new())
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
            false => datagram::hazards(self, semantics, newest),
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
            false => datagram::fall_silent(&mut self.state, semantics),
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
