//! Whether a sketch or a shrunk scenario is legal, for a driver with no promises of its own.

use std::time::{Duration, Instant};
use tenure_explore::{Exploration, Explorer, Limits};
use tenure_model::Semantics;
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// The semantics that a scenario must be legal under.
pub(crate) fn portable(semantics: &Semantics) -> Semantics {
    Semantics::new(semantics.version()).with_readings(semantics.readings())
}

/// The most time for one search.
pub(crate) const LONGEST: Duration = Duration::from_secs(10);
const BRIEFLY: Duration = Duration::from_secs(1);

/// A brief search finds no fault. The judge has passed one run already.
pub(crate) fn seems_legal(scenario: &Scenario, semantics: &Semantics) -> bool {
    search(scenario, &portable(semantics), 600, BRIEFLY).faults.is_empty()
}

pub(crate) fn is_legal(scenario: &Scenario, semantics: &Semantics, time: Duration) -> bool {
    search(scenario, &portable(semantics), 30_000, time).faults.is_empty()
}

/// A search of every schedule, under every reading, finds no fault.
pub(crate) fn is_surely_legal(scenario: &Scenario) -> bool {
    let found = search(scenario, &scenario.semantics(), 2_000, LONGEST);
    found.faults.is_empty() && found.cut.is_none()
}

fn search(
    scenario: &Scenario,
    semantics: &Semantics,
    states: usize,
    time: Duration,
) -> Exploration {
    explorer(states, Instant::now() + time).explore(
        scenario,
        semantics,
        &Watch::of_endings(scenario),
    )
}

/// The time that a state takes varies a hundredfold, so a hunt's searches have both limits.
pub(crate) fn explorer(max_states: usize, deadline: Instant) -> Explorer {
    let explorer = Explorer::new(Limits { max_states, ..Limits::default() });
    explorer.with_time_limit(deadline.saturating_duration_since(Instant::now()))
}
