//! The benchmark's twins in Promela have the outcomes of its scenarios.

#[path = "../benches/explore/families.rs"]
mod families;
#[path = "../benches/explore/spin.rs"]
mod spin;

use families::{FAMILIES, Family};
use libtest_mimic::{Arguments, Failed, Trial};
use tenure_explore::{ClaimStatus, Limits, explore};
use tenure_scenario::outcome::Watch;

fn main() -> std::process::ExitCode {
    let has_spin = std::process::Command::new("spin").arg("-V").output().is_ok();
    let is_ignored = !has_spin && std::env::var_os("CI").is_none();
    let twins = FAMILIES.iter().map(|family| {
        let agrees = move || Ok(spin::check_twin(family, family.least + 1).map(drop)?);
        Trial::test(format!("{}_agrees", family.name), agrees).with_ignored_flag(is_ignored)
    });
    let others = [
        Trial::test("a_wrong_twin_is_caught", a_wrong_twin_is_caught).with_ignored_flag(is_ignored),
        Trial::test("large_cases_take_few_states", large_cases_take_few_states),
    ];
    libtest_mimic::run(&Arguments::from_args(), twins.chain(others).collect()).exit_code()
}

fn a_wrong_twin_is_caught() -> Result<(), Failed> {
    let promela = FAMILIES[0].promela.replace("= has_dropped", "= 1").leak();
    let error = spin::check_twin(&Family { promela, ..FAMILIES[0] }, 1).unwrap_err();
    assert!(error.to_string().contains("and its twin"), "{error}");
    Ok(())
}

fn large_cases_take_few_states() -> Result<(), Failed> {
    let scenarios = FAMILIES.iter().map(|it| it.scenario).chain([families::private_buffers as _]);
    for text in scenarios.map(|scenario| scenario(8)) {
        let scenario = tenure_scenario::parse(&text).unwrap();
        let limits = Limits { max_states: 40_000, ..Limits::default() };
        let found = explore(&scenario, &scenario.semantics(), &Watch::new(&scenario, &[]), &limits);
        assert_eq!((found.cut, found.faults.len()), (None, 0), "{text}");
        assert!(found.claims.iter().all(|it| it.status == ClaimStatus::Holds), "{text}");
    }
    Ok(())
}
