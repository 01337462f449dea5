//! The reference drivers under loom, on every small scenario of the suite.

mod common;

use libtest_mimic::Trial;
use tenure_model::{Kind, Param};
use tenure_scenario::{Fact, Quantifier, Role, Scenario};

const MANUAL: &str = "FI_PROGRESS_MANUAL";

/// The scenario's threads and the driver's.
fn threads(scenario: &Scenario) -> usize {
    let own = scenario.routines.iter().filter(|it| !matches!(it.role, Role::Callback { .. }));
    let calls = || scenario.sites.iter().map(|site| &site.call);
    let making = |kind| calls().filter(move |call| call.function.makes() == Some(kind));

    let queues = making(Kind::Queue).count();
    let nics = making(Kind::Nic).filter(|it| it.choice(Param::Progress) != Some(MANUAL)).count();
    // libfabric's has one for all automatic progress, and one for the queues not read by hand.
    let progresses = making(Kind::Domain)
        .chain(making(Kind::Endpoint))
        .any(|call| call.choice(Param::Progress).is_some_and(|mode| mode != MANUAL));
    let bare_endpoints = making(Kind::Endpoint).filter(|call| call.get(Param::Domain).is_none());
    let reads =
        making(Kind::CompletionQueue).chain(bare_endpoints).any(|it| !it.flag(Param::ByHand));
    own.count() + queues + nics + usize::from(progresses) + usize::from(reads)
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
            common::Subject::judged_and_compared(&name, &scenario)?.on_loom(preemptions).map(drop)
        })
        .with_ignored_flag(!is_small)
    }));
}
