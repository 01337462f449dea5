//! The end of one run.

use crate::world::{Past, World};
use crate::{Move, Witness};
use std::collections::BTreeSet;
use tenure_model::{Breach, Rule, Semantics};
use tenure_scenario::outcome::{Ending, Outcome};

pub(crate) struct End {
    pub outcome: Outcome,
    /// The application's faults.
    pub breaches: Vec<Breach>,
    pub blocked: Vec<Move>,
    pub past: Past,
    /// A breadth-first search has come to it.
    pub is_shortest: bool,
}

impl End {
    pub fn new(world: World, ending: fn(BTreeSet<Rule>) -> Ending, breaches: Vec<Breach>) -> End {
        let ending = ending(breaches.iter().map(|breach| breach.rule).collect());
        let outcome = Outcome { notes: world.notes().clone(), ending };
        End { outcome, breaches, blocked: Vec::new(), past: world.past, is_shortest: false }
    }

    /// Whether the run is the same under every reading of the open questions.
    pub fn is_undisputed(&self) -> bool {
        self.past.disputes.iter().next().is_none()
    }

    pub fn witness(&self, semantics: &Semantics) -> Witness {
        Witness {
            trail: self.past.trail.clone(),
            is_shortest: self.is_shortest,
            blocked: self.blocked.clone(),
            outcome: self.outcome.clone(),
            readings: semantics.readings().to_vec(),
        }
    }
}
