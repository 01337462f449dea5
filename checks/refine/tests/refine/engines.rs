//! loom and shuttle must find the same outcomes, since each has blind spots that the other lacks.
//!
//! The scenarios in `races/` watch only what the driver's own state decides. loom does not try
//! both orders of two calls that share nothing, so it would miss outcomes of a `before`.

mod common;

use libtest_mimic::{Failed, Trial};
use std::collections::BTreeSet;
use tenure_scenario::Scenario;

fn compare(name: &str, scenario: &Scenario) -> Result<(), Failed> {
    let subject = common::Subject::judged_and_compared(name, scenario)?;
    let loom = subject.on_loom(common::by_depth(3, 4))?;
    let shuttle = subject.on_shuttle(common::by_depth(1_000, 20_000))?;

    let check = subject.check;
    let loom: BTreeSet<_> = loom.outcomes.iter().map(|it| check.describe(it)).collect();
    let shuttle: BTreeSet<_> =
        shuttle.iter().flat_map(|it| &it.outcomes).map(|it| check.describe(it)).collect();
    assert!(loom.len() > 1, "there is no race: {loom:#?}");
    assert_eq!(loom, shuttle, "loom's outcomes are on the left");
    Ok(())
}

fn main() {
    common::run(
        common::folder("races")
            .into_iter()
            .map(|(name, scenario)| Trial::test(name.clone(), move || compare(&name, &scenario))),
    );
}
