//! Whether a shrunk scenario is still legal, for a driver with no promises of its own.

use std::time::{Duration, Instant};
use tenure_explore::{Explorer, Limits};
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
    let explorer = explorer(max_states, Instant::now() + Duration::from_secs(10));
    explorer.explore(scenario, &portable(semantics), &Watch::of_endings(scenario)).faults.is_empty()
}

/// The time that a state takes varies a hundredfold, so a hunt's searches have both limits.
pub(crate) fn explorer(max_states: usize, deadline: Instant) -> Explorer {
    let explorer = Explorer::new(Limits { max_states, ..Limits::default() });
    explorer.with_time_limit(deadline.saturating_duration_since(Instant::now()))
}
