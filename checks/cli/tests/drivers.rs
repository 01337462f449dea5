//! Replays each built-in scenario on each of Debian's drivers and providers, and compares what is
//! found with `known-faults.txt` and `known-provider-faults.txt`.
//!
//! These drivers have races, and the machine may be loaded. So a difference from the file fails
//! the test only if further replays, with other seeds and longer waits, all show it too.

mod common;

use common::{Sandbox, is_usable, on_driver};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use tenure_model::Api;

/// Each driver, and its runs in the first replay. rusticl takes four times as long to load.
const DRIVERS: [(&str, usize); 3] = [("pocl", 2), ("rusticl", 1), ("oclgrind", 2)];

/// The providers of Debian's libfabric, and those of one that `LD_LIBRARY_PATH` may select.
const PROVIDERS: [[&str; 6]; 2] = [
    [
        "fabric:udp@1.17",
        "fabric:sockets@1.17",
        "fabric:net@1.17",
        "fabric:shm@1.17",
        "fabric:rxm@1.17",
        "fabric:rxd@1.17",
    ],
    [
        "fabric:udp@2.6",
        "fabric:sockets@2.6",
        "fabric:tcp@2.6",
        "fabric:shm@2.6",
        "fabric:rxm@2.6",
        "fabric:rxd@2.6",
    ],
];

/// Loading Debian's libfabric is mostly sleep.
const PARALLEL_PROVIDER_RUNS: &str = "6";

/// Known hangs use up these waits, so the first replay keeps them short.
const SHORT_WAITS: &str = "--patience 0.3 --deadline 2";

const FURTHER_REPLAYS: usize = 4;

/// Stands for every scenario, or every rule.
const ANY: &str = "*";

/// A line of known faults.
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
        _ => panic!("malformed known fault: {line}"),
    };
    let files = [include_str!("known-faults.txt"), include_str!("known-provider-faults.txt")];
    let lines = files.into_iter().flat_map(str::lines);
    lines.filter_map(|line| parse(line.split('#').next()?)).collect()
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern == ANY || pattern == name
}

fn scenario_names(api: Api) -> Vec<&'static str> {
    let mut files = tenure_spec::scenarios();
    files.retain(|file| tenure_scenario::parse(file.text).is_ok_and(|it| it.version.api() == api));
    files.iter().map(|file| file.name.trim_end_matches(".scenario")).collect()
}

/// Unless `TENURE_DEEP` is set, the providers share out the further forms of each rule.
fn scenarios_of_provider(index: usize) -> Vec<&'static str> {
    let is_deep = std::env::var_os("TENURE_DEEP").is_some();
    let is_its = |&(number, name): &(usize, &str)| {
        is_deep || !name.starts_with("forms/") || number % PROVIDERS[0].len() == index
    };
    scenario_names(Api::Fabric).into_iter().enumerate().filter(is_its).map(|it| it.1).collect()
}

fn replay(driver: &str, arguments: &str) -> common::Ran {
    let (sandbox, selector) = match driver.split_once('@') {
        Some((selector, _)) => {
            (Sandbox::with_drivers().env("RAYON_NUM_THREADS", PARALLEL_PROVIDER_RUNS), selector)
        }
        None => (Sandbox::with_drivers(), driver),
    };
    sandbox.report(&format!("replay {arguments} --driver {selector}"))
}

fn main() {
    let arguments = Arguments::from_args();
    let mut trials = vec![
        Trial::test("known_faults_name_real_things", names_are_real),
        Trial::test("new_and_vanished_findings_are_differences", differences_are_noticed),
    ];
    let drivers = DRIVERS.map(|(driver, runs)| (driver, runs, scenario_names(Api::OpenCl)));
    let release = PROVIDERS.into_iter().find(|it| is_usable(it[0])).unwrap_or(PROVIDERS[0]);
    let providers = (0..).zip(release).map(|(index, it)| (it, 1, scenarios_of_provider(index)));
    for (driver, runs, scenarios) in drivers.into_iter().chain(providers) {
        // One command replays all the chosen scenarios, so that the driver is probed only once.
        let mut chosen = scenarios.clone();
        chosen.retain(|name| !arguments.is_filtered_out(&on_driver(driver, name, || Ok(()))));
        let command = format!("{} --runs {runs} {SHORT_WAITS}", chosen.join(" "));
        let first_replay = Arc::new(LazyLock::new(move || replay(driver, &command).json));
        for scenario in scenarios {
            let first_replay = first_replay.clone();
            trials.push(on_driver(driver, scenario, move || test(driver, scenario, &first_replay)));
        }
    }
    libtest_mimic::run(&arguments, trials).exit();
}

fn test(driver: &str, scenario: &str, first_replay: &Value) -> Result<(), Failed> {
    let mut known = known_faults();
    known.retain(|fault| fault.driver == driver && covers(fault.scenario, scenario));

    let mut results = first_replay["results"].as_array().into_iter().flatten();
    let result = results.find(|result| result["subject"] == format!("{scenario}.scenario"));
    let mut lasting = differences(result.ok_or("the scenario has no result")?, &known);
    let mut printed = String::new();
    for seed in 0..FURTHER_REPLAYS {
        if lasting.is_empty() {
            break;
        }
        eprintln!("{driver} {scenario}: replaying again for {lasting:?}");
        let ran = replay(driver, &format!("{scenario} --runs 1 --seed {seed}"));
        lasting = &lasting & &differences(&ran.json["results"][0], &known);
        printed = ran.stdout + &ran.stderr;
    }
    if lasting.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n\n{printed}", Vec::from_iter(lasting).join("\n")).into())
    }
}

/// How a result differs from the known faults of its driver and scenario.
fn differences(result: &Value, known: &[KnownFault]) -> BTreeSet<String> {
    let findings = result["findings"].as_array().expect("a result lists its findings");
    let found: BTreeSet<(&str, &str)> = (findings.iter())
        .filter(|finding| finding["blame"] == "driver")
        .map(|finding| {
            let weight = if finding["disputed"] == true { "disputed" } else { "violation" };
            (finding["rule"].as_str().unwrap_or_default(), weight)
        })
        .collect();

    let mut differences = BTreeSet::new();
    for &(rule, weight) in &found {
        if !known.iter().any(|fault| covers(fault.rule, rule) && fault.weight == weight) {
            differences.insert(format!("new: {rule} {weight}"));
        }
    }
    for &KnownFault { rule, weight, is_racy, .. } in known {
        if !is_racy && !found.contains(&(rule, weight)) {
            differences.insert(format!("vanished: {rule} {weight}"));
        }
    }
    if let Some(verdict @ ("misuse" | "inconclusive")) = result["verdict"].as_str() {
        differences.insert(format!("the verdict is {verdict}"));
    }
    differences
}

/// A line with a misspelt name would never be compared with anything.
fn names_are_real() -> Result<(), Failed> {
    let scenarios = [Api::OpenCl, Api::Fabric].map(scenario_names).concat();
    let drivers = [&DRIVERS.map(|(driver, _)| driver), PROVIDERS.as_flattened()].concat();
    let is_real = |fault: &KnownFault| {
        let is_wildcard = |name| name == ANY && fault.is_racy;
        drivers.contains(&fault.driver)
            && (scenarios.contains(&fault.scenario) || is_wildcard(fault.scenario))
            && (tenure_model::Rule::from_name(fault.rule).is_some() || is_wildcard(fault.rule))
    };
    match known_faults().iter().find(|fault| !is_real(fault)) {
        Some(fault) => Err(format!("no such driver, scenario or rule: {fault:?}").into()),
        None => Ok(()),
    }
}

fn differences_are_noticed() -> Result<(), Failed> {
    let result = serde_json::json!({"verdict": "violation", "findings": [
        {"rule": "listed", "blame": "driver", "disputed": false},
        {"rule": "unlisted", "blame": "driver", "disputed": false},
    ]});
    let known = [("listed", false), ("gone", false), ("racy", true)].map(|(rule, is_racy)| {
        KnownFault { driver: "pocl", scenario: ANY, rule, weight: "violation", is_racy }
    });
    let noticed = Vec::from_iter(differences(&result, &known));
    assert_eq!(noticed, ["new: unlisted violation", "vanished: gone violation"]);
    Ok(())
}
