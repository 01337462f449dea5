//! Replays each built-in scenario on each of Debian's drivers, and compares what is found with
//! `known-faults.txt`.

mod common;

use common::{Sandbox, on_driver};
use libtest_mimic::{Arguments, Failed, Trial};
use std::collections::BTreeSet;

const DRIVERS: [&str; 3] = ["pocl", "rusticl", "oclgrind"];

/// A line of `known-faults.txt`.
#[derive(Clone, Copy, Debug)]
struct KnownFault {
    driver: &'static str,
    scenario: &'static str,
    rule: &'static str,
    weight: &'static str,
    is_racy: bool,
}

fn known_faults() -> Vec<KnownFault> {
    let parse = |line: &'static str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] => None,
        [driver, scenario, rule, weight @ ("violation" | "disputed"), ref rest @ ..]
            if matches!(rest, [] | ["sometimes"]) =>
        {
            Some(KnownFault { driver, scenario, rule, weight, is_racy: !rest.is_empty() })
        }
        _ => panic!("malformed line in known-faults.txt: {line}"),
    };
    let lines = include_str!("known-faults.txt").lines();
    lines.filter_map(|line| parse(line.split('#').next()?)).collect()
}

fn scenario_names() -> Vec<&'static str> {
    tenure_spec::scenarios().iter().map(|file| file.name.trim_end_matches(".scenario")).collect()
}

fn main() {
    let known = known_faults();

    let mut trials = vec![Trial::test("known_faults_name_real_things", names_are_real)];
    for driver in DRIVERS {
        for scenario in scenario_names() {
            let applies =
                |fault: &&KnownFault| (fault.driver, fault.scenario) == (driver, scenario);
            let known: Vec<_> = known.iter().filter(applies).copied().collect();
            trials.push(on_driver(driver, scenario, move || replay(driver, scenario, &known)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// A line with a misspelt name would never be compared with anything.
fn names_are_real() -> Result<(), Failed> {
    let scenarios = scenario_names();
    let is_real = |fault: &KnownFault| {
        DRIVERS.contains(&fault.driver)
            && scenarios.contains(&fault.scenario)
            && tenure_model::Rule::from_name(fault.rule).is_some()
    };
    match known_faults().iter().find(|fault| !is_real(fault)) {
        Some(fault) => Err(format!("no such driver, scenario or rule: {fault:?}").into()),
        None => Ok(()),
    }
}

fn replay(driver: &str, scenario: &str, known: &[KnownFault]) -> Result<(), Failed> {
    let ran = Sandbox::with_drivers().report(&format!("replay {scenario} --driver {driver}"));
    let (result, printed) = (&ran.json["results"][0], ran.stdout + &ran.stderr);
    let findings = result["findings"].as_array().ok_or(&printed)?;
    let found: BTreeSet<(&str, &str)> = (findings.iter())
        .filter(|finding| finding["blame"] == "driver")
        .map(|finding| {
            let weight = if finding["disputed"] == true { "disputed" } else { "violation" };
            (finding["rule"].as_str().unwrap_or_default(), weight)
        })
        .collect();

    let mut problems = Vec::new();
    for &(rule, weight) in &found {
        if !known.iter().any(|fault| (fault.rule, fault.weight) == (rule, weight)) {
            problems.push(format!("new: {driver} {scenario} {rule} {weight}"));
        }
    }
    for &KnownFault { rule, weight, is_racy, .. } in known {
        if !is_racy && !found.contains(&(rule, weight)) {
            problems.push(format!("vanished: {driver} {scenario} {rule} {weight}"));
        }
    }
    if result["verdict"] == "misuse" || result["verdict"] == "inconclusive" {
        problems.push(format!("the verdict is {}", result["verdict"]));
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n\n{printed}", problems.join("\n")).into())
    }
}
