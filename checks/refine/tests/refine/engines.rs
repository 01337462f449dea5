//! loom and shuttle must find the same outcomes, since each has blind spots that the other lacks.
//!
//! The scenarios in `races/` watch only what the driver's own state decides. loom does not try
//! both orders of two calls that share nothing, so it would miss outcomes of a `before`.

use crate::common;
use libtest_mimic::{Failed, Trial};
use std::collections::BTreeSet;
use tenure_scenario::Scenario;

fn compare(name: &str, scenario: &Scenario) -> Result<(), Failed> {
    let subject = common::Subject::judged_and_compared(name, scenario)?;
    let loom = subject.on_loom(common::by_depth(3, 4))?;
    let shuttle = subject.on_shuttle(common::by_depth(1_000, 20_000))?;

    let check = subject.check;
    let loom: BTreeSet<_> = loom.outcomes.iter().map(|outcome| check.describe(outcome)).collect();
    let shuttle: BTreeSet<_> = shuttle
        .iter()
        .flat_map(|search| &search.outcomes)
        .map(|outcome| check.describe(outcome))
        .collect();
    assert!(loom.len() > 1, "there is no race: {loom:#?}");
    assert_eq!(loom, shuttle, "loom's outcomes are on the left");
    Ok(())
}

pub fn trials() -> Vec<Trial> {
    let trial = |(name, scenario): common::Case| {
        Trial::test(format!("engines::{name}"), move || compare(&name, &scenario))
    };
    common::folder("races").into_iter().map(trial).collect()
}
