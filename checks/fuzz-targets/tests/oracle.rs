//! The judge against the plain set-of-states judge, on the explorer's runs and on damaged ones.

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::RefCell;
use std::collections::BTreeMap;
use tenure_explore::schedule;
use tenure_fuzz_targets::{Damage, decode};
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_judge::{Comparison, Record, compare_judges};
use tenure_model::{Reading, Semantics, Version};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

pub fn trials() -> [Trial; 4] {
    let trial = |name: &str, test: fn()| {
        Trial::test(format!("oracle::{name}"), move || {
            test();
            Ok(())
        })
    };
    [
        trial("suite", on_runs_of_the_suite),
        trial("opencl", on_runs_of_generated_scenarios),
        trial("libfabric", on_runs_of_generated_libfabric_scenarios),
        trial("gni", on_runs_of_generated_gni_scenarios),
    ]
}

fn run_of(scenario: &Scenario, seed: u64) -> (Semantics, Vec<Record>) {
    let is_chosen =
        |reading: &Reading| reading.strict == (seed >> reading.question as u32 & 1 == 1);
    let readings: Vec<Reading> = Reading::all().filter(is_chosen).collect();
    let semantics =
        Semantics::new(scenario.version).with_profiles(&scenario.profiles).with_readings(&readings);
    let run = tenure_explore::walk(scenario, &semantics, &Watch::new(scenario, &[]), seed).unwrap();
    let (_, mut records) = schedule(scenario, &semantics, &run);
    if let Some(Record::End { waited_ms, .. }) = records.last_mut() {
        *waited_ms = Some(1000);
    }
    (semantics, records)
}

fn assert_judges_agree(scenarios: impl Strategy<Value = Scenario>, cases: u32) {
    let cases = if std::env::var_os("TENURE_DEEP").is_some() { 20 * cases } else { cases };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let tally = RefCell::new(BTreeMap::<String, u32>::new());
    let inputs = (scenarios, any::<u64>(), prop::collection::vec(any::<[u8; 4]>(), 0..3));
    let result = TestRunner::new(config).run(&inputs, |(scenario, seed, damages)| {
        let (semantics, mut records) = run_of(&scenario, seed);
        for bytes in &damages {
            decode::<Damage>(bytes).unwrap().apply(&mut records);
        }
        let comparison = compare_judges(&semantics, &records);
        if let Comparison::Disagree(how) = comparison {
            let trace: Vec<String> = records.iter().map(Record::to_line).collect();
            return Err(TestCaseError::fail(format!("{how}\n{semantics:?}\n{}", trace.join("\n"))));
        }
        *tally.borrow_mut().entry(format!("{comparison:?}")).or_default() += 1;
        Ok(())
    });
    if let Err(proptest::test_runner::TestError::Fail(reason, _)) = result {
        panic!("{reason}");
    }

    let tally = tally.into_inner();
    println!("{tally:?}");
    let share = |kind: &str| f64::from(tally.get(kind).copied().unwrap_or(0)) / f64::from(cases);
    for kind in ["Agree(None)", "Agree(Some(Driver))", "Agree(Some(Application))"] {
        assert!(share(kind) > 0.02, "too few cases were {kind}: {tally:?}");
    }
    assert!(share("TooLarge") < 0.1, "too many cases were cut short: {tally:?}");
}

fn on_runs_of_the_suite() {
    let files = tenure_spec::scenarios().into_iter();
    let suite: Vec<Scenario> =
        files.map(|file| tenure_scenario::parse(file.text).unwrap()).collect();
    assert_judges_agree(prop::sample::select(suite).no_shrink(), 6000);
}

fn generated(bounds: Bounds) -> impl Strategy<Value = Scenario> {
    let mode = prop_oneof![3 => Just(Mode::Legal), 1 => Just(Mode::Any)];
    let generate = move |(bytes, mode): (Vec<u8>, Mode)| {
        tenure_generate::scenario(&mut Unstructured::new(&bytes), mode, bounds).unwrap()
    };
    let bytes = prop::collection::vec(any::<u8>(), 100..400);
    (bytes, mode).prop_map(generate).no_shrink()
}

fn on_runs_of_generated_scenarios() {
    assert_judges_agree(generated(Bounds::new(8, 3)), 600);
}

fn on_runs_of_generated_libfabric_scenarios() {
    let of = |version| generated(Bounds::new(5, 3).with_version(version));
    assert_judges_agree(prop_oneof![2 => of(Version::Rdm), 1 => of(Version::Dgram)], 300);
}

fn on_runs_of_generated_gni_scenarios() {
    assert_judges_agree(generated(Bounds::new(5, 3).with_version(Version::Gni)), 200);
}
