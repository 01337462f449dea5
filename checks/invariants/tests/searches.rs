//! The exhaustive searches. `TENURE_DEEP=1` adds calls to most of them.

mod exchanges;

use std::collections::BTreeSet;
use tenure_invariants::{Family, Invariant, Plan, Summary, search};
use tenure_model::{Api, Function, Profile, Reading, Rule};

/// Each family's states, without profiles and with both. A change to the rules may move them;
/// check that it moves them the way you meant.
macro_rules! families {
    ($($family:ident: $bare:literal, $promised:literal;)*) => {
        const PINNED: &[&str] = &[$(stringify!($family),)*];

        $(mod $family {
            use super::*;

            #[test]
            fn keeps_the_invariants() {
                check_in_full(plan(stringify!($family)), $bare);
            }

            #[test]
            fn loses_outcomes_only_under_profiles() {
                let mut plan = plan(stringify!($family));
                plan.profiles = Profile::ALL.to_vec();
                // Each of its steps is taken twice, with the profiles and without.
                plan.calls -= usize::from(!is_deep());
                check_in_full(plan, $promised);
            }

            #[test]
            fn keeps_them_under_each_profile_and_settled_readings() {
                check_other_semantics(plan(stringify!($family)));
            }

            #[test]
            fn needs_nothing_that_is_skipped() {
                check_reductions(plan(stringify!($family)));
            }
        })*
    };
}

families! {
    memory: 15_217, 5_584;
    transfers: 17_496, 11_271;
    devices: 7_771, 4_635;
    contexts: 18_363, 5_770;
    programs: 2_453, 929;
    builds: 100_585, 88_130;
    links: 3_409, 2_983;
    kernels: 36_411, 7_950;
    events: 16_675, 9_826;
    waits: 4_743, 2_943;
    queues: 52_133, 51_721;
    svm: 10_406, 7_285;
    mappings: 19_282, 13_694;
    image_mappings: 505, 435;
    host: 274, 254;
}

fn is_deep() -> bool {
    std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1")
}

fn plan(name: &str) -> Plan {
    Plan::new(*Family::ALL.iter().find(|family| family.name == name).unwrap())
}

/// Searches to the end, and finds no invariant broken.
fn complete(plan: &Plan) -> Summary {
    let summary = search(plan);
    if let Some(run) = &summary.counterexample {
        panic!("{run}");
    }
    assert!(!summary.is_cut, "cut short at {} states: {plan:?}", summary.states);
    summary
}

fn check_in_full(mut plan: Plan, pinned_states: usize) {
    plan.calls += usize::from(is_deep());
    let summary = complete(&plan);
    let Plan { family, profiles, calls, .. } = &plan;
    let Summary { states, attempts, .. } = summary;
    println!("{} {profiles:?}: {calls} calls, {states} states, {attempts} attempts", family.name);

    for &invariant in Invariant::ALL {
        let applies = invariant != Invariant::ProfileOnlyRemoves || !profiles.is_empty();
        assert_eq!(summary.exercised.contains(&invariant), applies, "{}", invariant.witness());
    }
    for function in family.functions() {
        // A set-up may have released what one of the group's functions needs.
        let is_left_to_another = !family.borrowed.contains(&function)
            && Family::ALL.iter().any(|other| other.borrowed.contains(&function));
        assert!(
            is_left_to_another || summary.succeeded.contains(&function),
            "{function} never succeeds"
        );
    }
    for rule in [Rule::NeverValid, Rule::WrongType, Rule::UseAfterRelease, Rule::DoubleRelease] {
        assert_eq!(summary.misuses.contains(rule), profiles.is_empty(), "{rule}");
    }
    if !is_deep() {
        assert_eq!(states, pinned_states, "the number of states has changed");
    }
}

fn check_other_semantics(mut plan: Plan) {
    plan.calls = if is_deep() { 5 } else { 3 };
    for strict in [true, false] {
        let readings: Vec<Reading> =
            Reading::all().filter(|reading| reading.strict == strict).collect();
        plan.semantics = plan.semantics.with_readings(&readings);
        for &profile in Profile::ALL {
            plan.profiles = vec![profile];
            complete(&plan);
        }
    }
}

fn check_reductions(mut plan: Plan) {
    plan.calls = 2;
    let reduced = complete(&plan).idle_ledgers;

    let mut interleaved = plan.clone();
    (interleaved.reduces, interleaved.bad_arguments) = (false, 0);
    let interleaved = complete(&interleaved).idle_ledgers;
    assert!(interleaved.len() > 1 && interleaved.is_subset(&reduced), "reductions lose a state");

    plan.bad_arguments = usize::MAX;
    assert!(complete(&plan).idle_ledgers.is_superset(&reduced));
}

#[test]
fn the_families_cover_every_function_with_four_objects_each() {
    let names: Vec<&str> = Family::ALL.iter().map(|family| family.name).collect();
    assert_eq!(names, PINNED);
    let called: BTreeSet<Function> = Family::ALL.iter().flat_map(Family::functions).collect();
    assert_eq!(called, Api::OpenCl.functions().collect());
    for family in Family::ALL {
        let objects = family.set_up.matches(" = ").count() + family.new_objects;
        assert!(objects >= 4, "{} has {objects} objects", family.name);
    }
}

#[test]
fn a_search_that_is_cut_says_so() {
    let mut plan = plan("memory");
    plan.max_states = 100;
    let summary = search(&plan);
    assert!(summary.is_cut);
    assert_eq!(summary.states, 100);
}
