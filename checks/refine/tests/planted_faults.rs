//! Each planted fault is caught for the right reason, in a scenario that the correct driver passes.

use std::collections::BTreeSet;
use tenure_model::Semantics;
use tenure_reference::faults::{Fault, Symptom};
use tenure_reference::{Driver, PROFILES, Reference, VERSION};
use tenure_refine::{Bounds, Cause, Check, Coverage, Failure, Schedules};

const SCHEDULES: Schedules = Schedules::Pct { seed: 1, depth: 3, executions: 1000 };
const PREEMPTIONS: usize = 2;

fn check(scenario: &str) -> Check {
    let scenario = tenure_scenario::parse(scenario).unwrap_or_else(|it| panic!("{scenario}{it:?}"));
    Check::new(&scenario, Semantics::new(VERSION).with_profiles(PROFILES))
}

fn shows(symptom: Symptom, cause: &Cause) -> bool {
    match (symptom, cause) {
        (Symptom::Breaks(expected), Cause::Rule(rule)) => *rule == expected,
        (Symptom::BreaksEither(one, other), Cause::Rule(rule)) => [one, other].contains(rule),
        (Symptom::Asserts(assertion), Cause::Panic(text)) => text.contains(assertion.name()),
        (Symptom::DataRace, Cause::Panic(text)) => text.contains("Causality violation"),
        _ => false,
    }
}

/// What is amiss, unless the first execution that failed has the fault's symptom.
fn complaint(fault: Fault, result: Result<Coverage, Box<Failure>>) -> Option<String> {
    let symptom = fault.symptom();
    match result {
        Ok(coverage) => Some(format!("{fault:?} passed {} executions", coverage.executions)),
        Err(failure) if shows(symptom, &failure.cause) => {
            println!("{fault:?}: execution {}: {}", failure.execution, failure.cause);
            None
        }
        Err(failure) => Some(format!("{fault:?} should show {symptom:?}, but in {failure}")),
    }
}

fn scenarios() -> BTreeSet<&'static str> {
    Fault::ALL.iter().map(|fault| fault.scenario()).collect()
}

#[test]
fn shuttle_catches_each_fault_that_needs_no_weak_memory() {
    let faults = Fault::ALL.iter().filter(|fault| fault.symptom() != Symptom::DataRace);
    let caught = |&fault: &Fault| {
        complaint(fault, check(fault.scenario()).shuttle(move || fault.plant(), SCHEDULES))
    };
    let complaints: Vec<String> = faults.filter_map(caught).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n\n"));
}

#[test]
fn only_loom_sees_a_relaxed_decrement() {
    let fault = Fault::RelaxedDecrement;
    let check = check(fault.scenario());
    let under_loom = check.loom(move || fault.plant(), Bounds::preemptions(PREEMPTIONS));
    assert_eq!(complaint(fault, under_loom), None);
    check.shuttle(move || fault.plant(), SCHEDULES).expect("shuttle's atomics are all SeqCst");
}

#[test]
fn the_correct_driver_passes_the_same_schedules() {
    for scenario in scenarios() {
        let result = check(scenario).shuttle(Reference::<_>::new, SCHEDULES);
        result.unwrap_or_else(|failure| panic!("{scenario}\n{failure}"));
    }
}

#[test]
fn the_correct_driver_passes_the_same_scenarios_under_loom() {
    for scenario in scenarios() {
        let result = check(scenario).loom(Reference::<_>::new, Bounds::preemptions(PREEMPTIONS));
        let coverage = result.unwrap_or_else(|failure| panic!("{scenario}\n{failure}"));
        println!("{} executions: {}", coverage.executions, scenario.lines().next().unwrap_or(""));
    }
}
