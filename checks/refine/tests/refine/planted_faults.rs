//! Each planted fault is caught for the right reason, in a scenario that the correct driver passes.

use crate::common::is_verbose;
use libtest_mimic::Trial;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;
use tenure_reference::faults::{FabricFault, Fault, GniFault, Symptom};
use tenure_reference::{AnyReference, Driver, Primitives};
use tenure_refine::{Bounds, Cause, Check, Coverage, Failure, Schedules, reference_semantics};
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

macro_rules! planted {
    ($($table:ident),*) => {$(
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
    )*};
}

planted!(Fault, FabricFault, GniFault);

pub fn trials() -> Vec<Trial> {
    fn of_table<F: Planted>(api: &str) -> Vec<Trial> {
        let group = format!("planted_faults::{api}");
        trials![group; catch_under_shuttle::<F>, pass_under_shuttle::<F>, pass_under_loom::<F>]
    }
    let mut trials = trials![
        "planted_faults";
        only_loom_sees_a_relaxed_decrement,
        loom_too_catches_each_fault_in_the_history_of_gni,
        loom_too_catches_the_races_of_peeks_and_counters,
    ];
    trials.extend(of_table::<Fault>("opencl"));
    trials.extend(of_table::<FabricFault>("libfabric"));
    trials.extend(of_table::<GniFault>("gni"));
    trials
}

fn parse(text: &str) -> Scenario {
    tenure_scenario::parse(text).unwrap_or_else(|wrong| panic!("{text}{wrong:?}"))
}

fn check(scenario: &Scenario) -> Check {
    Check::new(scenario, reference_semantics(scenario.version))
}

fn shows(symptom: Symptom, cause: &Cause) -> bool {
    match (symptom, cause) {
        (Symptom::Breaks(expected), Cause::Rule(rule)) => rule.name() == expected,
        (Symptom::BreaksEither(one, other), Cause::Rule(rule)) => {
            [one, other].contains(&rule.name())
        }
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
            if is_verbose() {
                println!("{fault:?}: execution {}: {}", failure.execution, failure.cause);
            }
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
            if is_verbose() {
                println!(
                    "{} executions: {}",
                    coverage.executions,
                    text.lines().next().unwrap_or("")
                );
            }
            None
        }
        Err(failure) => Some(format!("{text}\n{failure}")),
    }));
}

fn pass_under_shuttle<F: Planted>() {
    pass::<F>(|scenario| {
        check(&scenario).shuttle(move || AnyReference::of(scenario.version), SCHEDULES)
    });
}

fn pass_under_loom<F: Planted>() {
    let bounds = Bounds::preemptions(PREEMPTIONS);
    pass::<F>(|scenario| check(&scenario).loom(move || AnyReference::of(scenario.version), bounds));
}

fn only_loom_sees_a_relaxed_decrement() {
    let fault = Fault::RelaxedDecrement;
    assert_none([complaint(fault, under_loom(fault))]);
    under_shuttle(fault).expect("shuttle's atomics are all SeqCst");
}

fn loom_too_catches_each_fault_in_the_history_of_gni() {
    use GniFault::*;
    let faults = [LostRaceIsAnError, SleepsOnBacklog, RequestAndReply, ReleaseBeforeCancel];
    assert_none(faults.map(|fault| complaint(fault, under_loom(fault))));
}

fn loom_too_catches_the_races_of_peeks_and_counters() {
    use FabricFault::*;
    let faults =
        [ReserveRacesReceive, ArrivalMissesPeek, CountRacesCount, CounterSleepsThroughTraffic];
    assert_none(faults.map(|fault| complaint(fault, under_loom(fault))));
}
