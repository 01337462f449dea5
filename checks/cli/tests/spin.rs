//! The benchmark's twins in Promela have the outcomes of its scenarios.

#[path = "../benches/explore/families.rs"]
mod families;
#[path = "../benches/explore/spin.rs"]
mod verifier;

use families::{FAMILIES, Family};
use libtest_mimic::{Failed, Trial};
use tenure_explore::{ClaimStatus, Limits, explore};
use tenure_scenario::outcome::Watch;

pub fn trials() -> Vec<Trial> {
    let is_ignored = !crate::common::is_ci();
    let twins = FAMILIES.iter().map(|family| {
        let agrees = move || Ok(verifier::check_twin(family, family.least + 1).map(drop)?);
        Trial::test(format!("{}_agrees", family.name), agrees).with_ignored_flag(is_ignored)
    });
    let others = [
        Trial::test("a_wrong_twin_is_caught", a_wrong_twin_is_caught).with_ignored_flag(is_ignored),
        Trial::test("large_cases_take_few_states", large_cases_take_few_states),
    ];
    twins.chain(others).collect()
}

fn a_wrong_twin_is_caught() -> Result<(), Failed> {
    let promela = FAMILIES[0].promela.replace("= has_dropped", "= 1").leak();
    let error = verifier::check_twin(&Family { promela, ..FAMILIES[0] }, 1).unwrap_err();
    assert!(error.to_string().contains("and its twin"), "{error}");
    Ok(())
}

fn large_cases_take_few_states() -> Result<(), Failed> {
    let scenarios = FAMILIES.iter().map(|family| family.scenario);
    for text in scenarios.map(|scenario| scenario(24)) {
        let scenario = tenure_scenario::parse(&text).unwrap();
        let limits = Limits { max_states: 20_000, ..Limits::default() };
        let found = explore(&scenario, &scenario.semantics(), &Watch::new(&scenario, &[]), &limits);
        assert_eq!((found.cut, found.faults.len()), (None, 0), "{text}");
        assert!(found.claims.iter().all(|claim| claim.status == ClaimStatus::Holds), "{text}");
    }
    Ok(())
}
