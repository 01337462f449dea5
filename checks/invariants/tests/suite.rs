//! On every scenario of the suite, a profile only removes outcomes.

use std::collections::BTreeSet;
use tenure_explore::{Limits, explore};
use tenure_model::{Profile, Semantics};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::{Ending, Outcome, Watch};

fn outcomes(name: &str, scenario: &Scenario, profiles: &[Profile]) -> BTreeSet<Outcome> {
    let semantics = Semantics::new(scenario.version).with_readings(&scenario.readings);
    let watch = Watch::new(scenario, &[]);
    let found = explore(scenario, &semantics.with_profiles(profiles), &watch, &Limits::default());
    assert_eq!(found.cut, None, "{name} with {profiles:?}");
    found.outcomes.into_iter().map(|allowed| allowed.outcome).collect()
}

fn is_misuse(outcome: &Outcome) -> bool {
    matches!(outcome.ending, Ending::Misuse(_))
}

/// Gives the number of scenarios from which the profile removes something.
fn compare(profile: Profile) -> usize {
    let is_narrowed = |file: &tenure_spec::ScenarioFile| {
        let scenario = tenure_scenario::parse(file.text).expect(file.name);
        if !profile.concerns(scenario.version.api()) {
            return false;
        }
        let bare = outcomes(file.name, &scenario, &[]);
        let promised = outcomes(file.name, &scenario, &[profile]);
        assert!(!promised.is_empty(), "{profile} leaves {} no outcome", file.name);
        if !bare.iter().any(is_misuse) {
            let watch = Watch::new(&scenario, &[]);
            let added: Vec<_> =
                promised.difference(&bare).map(|outcome| watch.describe(outcome)).collect();
            assert!(added.is_empty(), "{profile} adds to {}: {added:#?}", file.name);
        }
        !bare.is_subset(&promised)
    };
    tenure_spec::scenarios().into_iter().filter(is_narrowed).count()
}

#[test]
fn amd_queue_thread_only_removes_outcomes() {
    assert!(compare(Profile::AmdQueueThread) > 0);
}

#[test]
fn checked_handles_only_removes_outcomes() {
    assert!(compare(Profile::CheckedHandles) > 0);
}
