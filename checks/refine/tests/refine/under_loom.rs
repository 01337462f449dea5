//! The reference drivers under loom, on every small scenario of the suite.

use crate::common::{self, Case, Subject, by_depth, threads};
use libtest_mimic::{Completion, Trial};
use tenure_refine::{Cause, Failure};
use tenure_scenario::Scenario;

const LOOM_THREADS: usize = 4;

/// The orders multiply with threads and calls, so a few scenarios would take most of the time.
fn preemptions(scenario: &Scenario) -> usize {
    let threads = threads(scenario);
    let is_costly = threads == LOOM_THREADS || (threads == 3 && scenario.sites.len() > 10);
    by_depth(2, 3) - usize::from(is_costly)
}

/// loom cannot search past a deadlock. One that the judge blames on the driver is not `Cut`.
fn is_deadlock_of_application(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::Cut(_))
        && failure.findings.iter().any(|found| found.waited_ms.is_some())
}

fn trial((name, scenario): Case) -> Trial {
    let is_small = threads(&scenario) <= LOOM_THREADS;
    Trial::ignorable_test(format!("loom::{name}"), move || {
        match Subject::judged_and_compared(&name, &scenario)?.on_loom(preemptions(&scenario)) {
            Ok(_) => Ok(Completion::Completed),
            Err(failure) if is_deadlock_of_application(&failure) => {
                Ok(Completion::ignored_with("the scenario deadlocks, and is left to shuttle"))
            }
            Err(failure) => Err(failure.into()),
        }
    })
    .with_ignored_flag(!is_small)
}

pub fn trials() -> Vec<Trial> {
    common::suite().into_iter().map(trial).collect()
}
