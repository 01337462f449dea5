//! Matching is not monotone, so the model searches for the few hidden steps that a record needs.
//! This holds that search to the plain judge, which tries them all.

mod damage;

use std::collections::BTreeMap;
use tenure_explore::schedule;
use tenure_explore::walk;
use tenure_judge::{Comparison, Record, compare_judges};
use tenure_model::{Api, Reading, Semantics};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// Scenarios in which more is undecided at once than in the suite's.
const CROWDS: &[&str] = &[
    include_str!("assembly.scenario"),
    include_str!("cancels.scenario"),
    include_str!("closing.scenario"),
    include_str!("lossy.scenario"),
    include_str!("peeks.scenario"),
    include_str!("pools.scenario"),
    include_str!("posters.scenario"),
    include_str!("polling.scenario"),
    include_str!("senders.scenario"),
    include_str!("gni-cancels.scenario"),
    include_str!("gni-connections.scenario"),
    include_str!("gni-posts.scenario"),
];

const MAX_FAILURES: usize = 10;

pub fn crowds() -> impl Iterator<Item = Scenario> {
    CROWDS.iter().map(|text| tenure_scenario::parse(text).unwrap())
}

fn run_of(scenario: &Scenario, seed: u64) -> (Semantics, Vec<Record>) {
    let readings: Vec<Reading> =
        Reading::all().filter(|reading| reading.strict == (seed % 2 == 1)).collect();
    let semantics = Semantics::new(scenario.version).with_readings(&readings);
    let run = walk(scenario, &semantics, &Watch::new(scenario, &[]), seed).unwrap();
    let (_, mut records) = schedule(scenario, &semantics, &run);
    if let Some(Record::End { waited_ms, .. }) = records.last_mut() {
        *waited_ms = Some(1000);
    }
    (semantics, records)
}

/// Describes a disagreement, on a trace from which nothing more can be left out.
fn shrunk(semantics: &Semantics, mut records: Vec<Record>) -> String {
    let disagree = |records: &Vec<Record>| {
        matches!(compare_judges(semantics, records), Comparison::Disagree(_))
    };
    while let Some(fewer) =
        (0..records.len()).rev().map(|at| damage::without(&records, at)).find(disagree)
    {
        records = fewer;
    }
    let lines: Vec<String> = records.iter().map(Record::to_line).collect();
    format!("{:?}\n{semantics:?}\n{}", compare_judges(semantics, &records), lines.join("\n"))
}

/// Compares the judges on `runs` runs of each scenario, and on `copies` damaged copies of each run.
fn assert_judges_agree(scenarios: impl Iterator<Item = Scenario>, runs: u64, copies: usize) {
    let runs = if std::env::var_os("TENURE_DEEP").is_some() { 10 * runs } else { runs };
    let (mut tally, mut failures) = (BTreeMap::<String, usize>::new(), Vec::new());
    let mut random = fastrand::Rng::with_seed(1);
    for scenario in scenarios {
        for seed in 0..runs {
            let (semantics, run) = run_of(&scenario, seed);
            for records in damage::copies(&run, &mut random).take(copies).chain([run.clone()]) {
                match compare_judges(&semantics, &records) {
                    Comparison::Disagree(_) if failures.len() == MAX_FAILURES => {}
                    Comparison::Disagree(_) => failures.push(shrunk(&semantics, records)),
                    comparison => *tally.entry(format!("{comparison:?}")).or_default() += 1,
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));

    println!("{tally:?}");
    let percent = |kind| 100 * tally.get(kind).unwrap_or(&0) / tally.values().sum::<usize>();
    assert!(percent("Agree(None)") >= 15 && percent("Agree(Some(Driver))") >= 15, "{tally:?}");
    assert!(percent("TooLarge") < 10, "too many traces were cut short: {tally:?}");
}

#[test]
fn the_judges_agree_on_the_suites_operations() {
    let files = tenure_spec::scenarios().into_iter();
    let suite = files.map(|file| tenure_scenario::parse(file.text).unwrap());
    // Filling a pool makes a long trace, and leaves nothing undecided.
    let is_apt =
        |scenario: &Scenario| scenario.version.api() != Api::OpenCl && scenario.sites.len() < 60;
    assert_judges_agree(suite.filter(is_apt), 2, 10);
}

#[test]
fn the_judges_agree_on_crowds_of_operations() {
    assert_judges_agree(crowds(), 12, 10);
}
