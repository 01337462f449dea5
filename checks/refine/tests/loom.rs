//! The reference driver under loom, on every small scenario of the suite.

mod common;

use libtest_mimic::Trial;
use tenure_model::Kind;
use tenure_scenario::{Fact, Quantifier, Role, Scenario};

/// The scenario's threads, and the driver's one for each queue.
fn threads(scenario: &Scenario) -> usize {
    let own = scenario.routines.iter().filter(|it| !matches!(it.role, Role::Callback { .. }));
    let queues = scenario.sites.iter().filter(|it| it.call.function.makes() == Some(Kind::Queue));
    own.count() + queues.count()
}

/// loom cannot search past a deadlock.
fn must_deadlock(scenario: &Scenario) -> bool {
    let claims = scenario.claims.iter().filter(|claim| claim.quantifier == Quantifier::Always);
    claims.flat_map(|claim| &claim.conjuncts).any(|it| !it.negated && it.fact == Fact::Deadlock)
}

fn main() {
    common::run(common::suite().into_iter().map(|(name, scenario)| {
        let is_small = threads(&scenario) <= 4 && !must_deadlock(&scenario);
        let preemptions = common::by_depth(2, 3);
        Trial::test(name.clone(), move || {
            common::on_loom(&name, &common::judged_and_compared(&scenario)?, preemptions).map(drop)
        })
        .with_ignored_flag(!is_small)
    }));
}
