//! Whether a shrunk scenario is still legal, for a driver with no promises of its own.

use tenure_explore::{Limits, explore};
use tenure_model::Semantics;
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// The semantics that a scenario must be legal under.
pub(crate) fn portable(semantics: &Semantics) -> Semantics {
    Semantics::new(semantics.version()).with_readings(semantics.readings())
}

/// A brief search finds no fault. The judge has passed one run already.
pub(crate) fn seems_legal(scenario: &Scenario, semantics: &Semantics) -> bool {
    has_no_fault(scenario, semantics, 600)
}

pub(crate) fn is_legal(scenario: &Scenario, semantics: &Semantics) -> bool {
    has_no_fault(scenario, semantics, 30_000)
}

fn has_no_fault(scenario: &Scenario, semantics: &Semantics, max_states: usize) -> bool {
    let limits = Limits { max_states, ..Limits::default() };
    explore(scenario, &portable(semantics), &Watch::of_endings(scenario), &limits).faults.is_empty()
}
