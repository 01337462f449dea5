//! A run, move by move.

use crate::trail::Trail;
use tenure_model::{Reading, Step, Thread};
use tenure_scenario::outcome::Outcome;

/// A complete run of a scenario.
#[derive(Clone, Debug)]
pub struct Witness {
    pub(crate) trail: Trail<Move>,
    pub(crate) is_shortest: bool,
    /// In a deadlock, the `join` and `await` statements that never finish.
    pub blocked: Vec<Move>,
    pub outcome: Outcome,
    /// The readings that were in force.
    pub readings: Vec<Reading>,
}

impl Witness {
    pub fn moves(&self) -> Vec<Move> {
        self.trail.steps()
    }

    /// Whether the search that found it would have found any shorter run first.
    pub fn is_shortest(&self) -> bool {
        self.is_shortest
    }

    /// Whether one search found both at the same end of the same run.
    pub fn is_same_run_as(&self, other: &Witness) -> bool {
        self.trail.is(&other.trail)
    }
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Move {
    pub deed: Deed,
    /// The routine that moves: an index into `Scenario::routines`. Hidden steps have none.
    pub routine: Option<usize>,
    /// The source line of the statement, or of the call that the step concerns.
    pub line: Option<u32>,
}

/// What happens in a [`Move`]. Application thread `n` runs routine `n`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deed {
    Model(Step),
    /// The thread starts this routine.
    Spawn(Thread, usize),
    /// The thread has waited for this routine's thread to exit.
    Join(Thread, usize),
    /// The thread has waited for this routine's callback to return.
    Await(Thread, usize),
    Exit(Thread),
}
