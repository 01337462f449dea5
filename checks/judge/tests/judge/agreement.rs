//! The judge and the explorer step one model in different ways, and must agree on its runs.

use tenure_explore::schedule;
use tenure_explore::walk;
use tenure_judge::Judge;
use tenure_model::{Api, Function, Party, Reading, Rule, Semantics};
use tenure_scenario::outcome::{Ending, Watch};

const RUNS_PER_SCENARIO: u64 = 60;

/// Runs with operations cost more, above all those that fill a pool.
fn runs(scenario: &tenure_scenario::Scenario) -> u64 {
    let in_full =
        scenario.version.api() == Api::OpenCl || std::env::var_os("TENURE_DEEP").is_some();
    if in_full { RUNS_PER_SCENARIO } else { (200 / scenario.sites.len().max(10) as u64).max(1) }
}

/// Odd seeds take every strict reading and even ones every lenient one, so nothing is disputed.
fn disagreement(scenario: &tenure_scenario::Scenario, seed: u64) -> Option<String> {
    let readings: Vec<Reading> =
        Reading::all().filter(|reading| reading.strict == (seed % 2 == 1)).collect();
    let semantics =
        Semantics::new(scenario.version).with_profiles(&scenario.profiles).with_readings(&readings);
    let run = walk(scenario, &semantics, &Watch::new(scenario, &[]), seed).unwrap();
    let (header, records) = schedule(scenario, &semantics, &run);
    let mut judge = Judge::new(header.semantics());
    for (index, record) in records.iter().enumerate() {
        judge.feed(index + 2, record).unwrap();
    }
    let judgement = judge.finish();

    let found: Vec<Rule> = judgement.findings.iter().map(|finding| finding.rule).collect();
    let ending = &run.outcome.ending;
    // The judge also faults a race that this run happened to win, which a claim must announce.
    let announced = scenario.claims.iter().any(|claim| claim.text.contains("misuse"));
    // No record need show whether a cancel gave a datagram back, and so whether it has leaked.
    let cancels = scenario.sites.iter().any(|site| site.call.function == Function::PostCancel);
    let agrees = found.iter().all(|rule| rule.party() == Party::Application)
        && match ending {
            Ending::Misuse(_) => !found.is_empty(),
            Ending::ImplementationDefined => found.is_empty(),
            Ending::Leak(_) if cancels && found.is_empty() => true,
            _ if announced && !found.is_empty() => true,
            _ => {
                judgement.inconclusive.is_none()
                    && found.iter().all(|rule| ending.rules().any(|other| other == *rule))
                    && ending.rules().all(|rule| found.contains(&rule))
            }
        };
    let trace: Vec<String> = records.iter().map(|record| record.to_line()).collect();
    (!agrees).then(|| format!("seed {seed}: {ending:?}, but {judgement:?}\n{}", trace.join("\n")))
}

#[test]
fn the_judge_agrees_with_random_runs_of_the_suite() {
    let mut failures = Vec::new();
    for file in tenure_spec::scenarios() {
        let scenario = tenure_scenario::parse(file.text).unwrap();
        let first = (0..runs(&scenario)).find_map(|seed| disagreement(&scenario, seed));
        failures.extend(first.map(|failure| format!("{}, {failure}", file.name)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn the_judge_agrees_with_random_runs_of_crowds() {
    for scenario in crate::oracle::crowds() {
        let first = (0..RUNS_PER_SCENARIO).find_map(|seed| disagreement(&scenario, seed));
        assert!(first.is_none(), "{}", first.unwrap_or_default());
    }
}
