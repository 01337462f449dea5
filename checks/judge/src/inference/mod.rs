//! Infers the hidden steps that a trace implies.
//!
//! Nothing here is a rule. It chooses steps, and the model's rules pass or fail them as they do any.
//! The fast judge is `Candidates`. `Plain` is the definition that it is tested against.

mod candidates;
mod datagram;
mod dependence;
mod hypothesis;
mod opencl;
mod plain;
mod undo;

pub(crate) use candidates::Candidates;
pub use datagram::Sight;
pub use hypothesis::Hypothesis;
pub(crate) use plain::Plain;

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
pub(crate) trait StateSet: Send {
    fn semantics(&self) -> &Semantics;

    fn semantics_mut(&mut self) -> &mut Semantics;

    /// Those that hold nothing against the driver.
    fn states(&self) -> Box<dyn Iterator<Item = &State> + '_>;

    /// Any one state, for what they all share: which calls and callbacks are in progress.
    fn any(&self) -> &State;

    /// Takes a step that is the application's to take, and so needs no explanation.
    fn apply(&mut self, step: &Step);

    /// The application's breaches in any order that fits, now that `call` has been entered.
    fn hazards(&mut self, call: Id) -> Forks<Breach>;

    /// Takes a visible step of the driver. Gives the charges that no state escapes.
    fn observe(&mut self, visible: &Step, line: usize, sight: Sight) -> Forks<Charge>;

    /// Takes note that a command is running, and gives the breaches on the way there.
    fn observe_running(&mut self, command: Id) -> Vec<Breach>;

    /// Supposes that the driver does nothing more. Gives what it then owes in every state.
    fn fall_silent(&mut self, line: usize) -> Forks<Charge>;

    /// Whether a later record may yet turn a past one into a charge.
    fn holds_charges(&self) -> bool {
        false
    }

    /// Frees the memory of what no later record can tell of.
    fn compact(&mut self, _is_recent: &dyn Fn(Id) -> bool) {}
}
