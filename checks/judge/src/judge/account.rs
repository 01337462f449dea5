//! What the judge needs from a way of tracking the driver's possible states.

use tenure_model::{Breach, Id, Semantics, State, Step};

/// More states fit the trace than this, the most that are kept.
#[derive(Debug)]
pub(crate) struct TooAmbiguous(pub usize);

impl std::fmt::Display for TooAmbiguous {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "overlapping calls or matches leave more than {} orders open", self.0)
    }
}

pub(crate) type Forks<T> = Result<Vec<T>, TooAmbiguous>;

/// A breach, and the line of the trace at which it showed.
pub(crate) type Charge = (Breach, usize);

/// The states that can account for a trace so far. There is always at least one.
pub(crate) trait Account: Send {
    fn semantics(&self) -> &Semantics;

    fn states(&self) -> Box<dyn Iterator<Item = &State> + '_>;

    /// Any one state, for what they all share: which calls and callbacks are in progress.
    fn any(&self) -> &State;

    /// Takes a step that is the application's to take, and so needs no explanation.
    fn apply(&mut self, step: &Step);

    /// The application's breaches in any order that fits, now that `call` has been entered.
    fn hazards(&mut self, call: Id) -> Forks<Breach>;

    /// Takes a visible step of the driver. Gives the charges that no state escapes.
    fn observe(&mut self, visible: &Step, line: usize) -> Forks<Charge>;

    /// Supposes that the driver does nothing more. Gives what it then owes in every state.
    fn fall_silent(&mut self, line: usize) -> Forks<Charge>;
}
