//! A run, move by move.

use std::sync::Arc;
use tenure_model::{Reading, Step, Thread};
use tenure_scenario::outcome::Outcome;

/// A complete run of a scenario.
#[derive(Clone, Debug)]
pub struct Witness {
    pub(crate) trail: Trail,
    /// In a deadlock, the `join` and `await` statements that never finish.
    pub blocked: Vec<Move>,
    pub outcome: Outcome,
    /// The readings that were in force.
    pub readings: Vec<Reading>,
}

impl Witness {
    pub fn moves(&self) -> Vec<Move> {
        self.trail.moves()
    }

    /// Whether one search found both at the same end of the same run.
    pub fn is_same_run_as(&self, other: &Witness) -> bool {
        self.trail.0.as_ref().map(Arc::as_ptr) == other.trail.0.as_ref().map(Arc::as_ptr)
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

/// The moves that led to a state, newest first. States with a common past share it.
#[derive(Clone, Default)]
pub(crate) struct Trail(Option<Arc<Link>>);

struct Link {
    latest: Move,
    earlier: Trail,
    length: usize,
}

impl Trail {
    pub fn push(&mut self, latest: Move) {
        let length = self.length() + 1;
        *self = Trail(Some(Arc::new(Link { latest, earlier: std::mem::take(self), length })));
    }

    pub fn length(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    pub fn moves(&self) -> Vec<Move> {
        let links = std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref());
        let mut moves: Vec<Move> = links.map(|link| link.latest.clone()).collect();
        moves.reverse();
        moves
    }
}

impl std::fmt::Debug for Trail {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.moves().fmt(f)
    }
}

impl Drop for Trail {
    /// The default would recurse once per move, and overflow the stack on a long run.
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Arc::into_inner) {
            self.0 = link.earlier.0.take();
        }
    }
}
