//! Each planted fault is caught for the right reason, in a scenario that the correct driver passes.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;
use tenure_reference::faults::{FabricFault, Fault, GniFault, Symptom};
use tenure_reference::{AnyReference, Driver, Primitives, semantics};
use tenure_refine::{Bounds, Cause, Check, Coverage, Failure, Schedules};
use tenure_scenario::Scenario;

const SCHEDULES: Schedules = Schedules::Pct { seed: 1, depth: 3, executions: 1000 };
const PREEMPTIONS: usize = 2;

/// What the tables of the three drivers' faults have in common.
trait Planted: Copy + Debug + Send + Sync + 'static {
    const ALL: &[Self];

    fn symptom(self) -> Symptom;
    fn scenario(self) -> &'static str;
    fn plant<P: Primitives>(self) -> Arc<impl Driver<P>>;
}

macro_rules! test_each_table {
    ($($api:ident: $table:ident),*) => {$(
        impl Planted for $table {
            const ALL: &[Self] = $table::ALL;

            fn symptom(self) -> Symptom {
                self.symptom()
            }

            fn scenario(self) -> &'static str {
                self.scenario()
            }

            fn plant<P: Primitives>(self) -> Arc<impl Driver<P>> {
                self.plant::<P>()
            }
        }

        mod $api {
            #[test]
            fn shuttle_catches_each_fault_that_needs_no_weak_memory() {
                super::catch_under_shuttle::<super::$table>();
            }

            #[test]
            fn the_correct_driver_passes_the_same_schedules() {
                super::pass_under_shuttle::<super::$table>();
            }

            #[test]
            fn the_correct_driver_passes_the_same_scenarios_under_loom() {
                super::pass_under_loom::<super::$table>();
            }
        }
    )*};
}

test_each_table!(opencl: Fault, libfabric: FabricFault, gni: GniFault);

fn parse(text: &str) -> Scenario {
    tenure_scenario::parse(text).unwrap_or_else(|wrong| panic!("{text}{wrong:?}"))
}

fn check(scenario: &Scenario) -> Check {
    Check::new(scenario, semantics(scenario.version))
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
fn complaint(fault: impl Planted, result: Result<Coverage, Box<Failure>>) -> Option<String> {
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

fn under_shuttle(fault: impl Planted) -> Result<Coverage, Box<Failure>> {
    check(&parse(fault.scenario())).shuttle(move || fault.plant(), SCHEDULES)
}

fn under_loom(fault: impl Planted) -> Result<Coverage, Box<Failure>> {
    check(&parse(fault.scenario())).loom(move || fault.plant(), Bounds::preemptions(PREEMPTIONS))
}

fn assert_none(complaints: impl IntoIterator<Item = Option<String>>) {
    let complaints: Vec<String> = complaints.into_iter().flatten().collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n\n"));
}

fn catch_under_shuttle<F: Planted>() {
    let faults = F::ALL.iter().filter(|fault| fault.symptom() != Symptom::DataRace);
    assert_none(faults.map(|&fault| complaint(fault, under_shuttle(fault))));
}

/// Searches each scenario of a table once, however many faults share it.
fn pass<F: Planted>(search: impl Fn(Scenario) -> Result<Coverage, Box<Failure>>) {
    let texts: BTreeSet<&str> = F::ALL.iter().map(|fault| fault.scenario()).collect();
    assert_none(texts.into_iter().map(|text| match search(parse(text)) {
        Ok(coverage) => {
            println!("{} executions: {}", coverage.executions, text.lines().next().unwrap_or(""));
            None
        }
        Err(failure) => Some(format!("{text}\n{failure}")),
    }));
}

fn pass_under_shuttle<F: Planted>() {
    pass::<F>(|it| check(&it).shuttle(move || AnyReference::of(it.version), SCHEDULES));
}

fn pass_under_loom<F: Planted>() {
    let bounds = Bounds::preemptions(PREEMPTIONS);
    pass::<F>(|it| check(&it).loom(move || AnyReference::of(it.version), bounds));
}

#[test]
fn only_loom_sees_a_relaxed_decrement() {
    let fault = Fault::RelaxedDecrement;
    assert_none([complaint(fault, under_loom(fault))]);
    under_shuttle(fault).expect("shuttle's atomics are all SeqCst");
}

#[test]
fn loom_too_catches_each_fault_in_the_history_of_gni() {
    use GniFault::*;
    let faults = [LostRaceIsAnError, SleepsOnBacklog, RequestAndReply, ReleaseBeforeCancel];
    assert_none(faults.map(|fault| complaint(fault, under_loom(fault))));
}
