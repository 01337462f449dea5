//! What an exploration finds.

use crate::{Cut, Witness};
use tenure_model::{Breach, Question, Reading, RuleSet};
use tenure_scenario::outcome::Outcome;

/// The result of [`explore`](crate::explore).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exploration {
    /// The distinct outcomes, in order. Some may be missing if the search was [cut](Self::cut).
    pub outcomes: Vec<Allowed>,
    /// One result for each of the scenario's claims, in the same order.
    pub claims: Vec<ClaimResult>,
    pub faults: Vec<Fault>,
    /// The states visited, summed over the combinations of readings. Where a search needs several
    /// passes, only the last counts.
    pub states: usize,
    pub cut: Option<Cut>,
    /// The rules that had a say in allowing, forbidding or requiring some step.
    pub consulted: RuleSet,
}

/// An outcome that some run has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Allowed {
    pub outcome: Outcome,
    /// Some combination of readings rules it out.
    pub disputed: bool,
    /// The readings without which it cannot happen.
    pub readings: Vec<Reading>,
    pub witness: Witness,
}

/// Whether a claim is true in the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimStatus {
    Holds,
    Refuted,
    /// It depends on a reading, or on what a driver does once behaviour is implementation-defined.
    Disputed,
    /// The search was cut before it could tell.
    Unknown,
}

/// What came of one claim.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClaimResult {
    pub status: ClaimStatus,
    /// For a disputed claim, the readings without which it does not hold.
    pub needs: Vec<Reading>,
    /// A run that refutes an `always` or `never` claim, or proves a `sometimes`.
    pub witness: Option<Witness>,
}

/// A misuse, leak or deadlock on some schedule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    pub breach: Breach,
    /// Under some combination of readings the program is free of it.
    pub disputed: bool,
    /// An open question that it depends on, if it is disputed.
    pub question: Option<Question>,
    /// The readings without which it cannot happen.
    pub readings: Vec<Reading>,
    /// A claim says that it happens.
    pub claimed: bool,
    pub witness: Witness,
}
