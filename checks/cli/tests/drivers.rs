//! Replays each built-in scenario on each of Debian's drivers and providers, and compares what is
//! found with `known-faults.txt` and `known-provider-faults.txt`.
//!
//! These drivers have races, and the machine may be loaded. [`unexplained`] says which differences
//! from the files get another replay, and which fail at once.

use crate::common::{Ran, Sandbox, is_usable, on_driver};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use tenure_model::Api;

pub const GROUP: &str = "drivers";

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

/// Several drivers are replayed at once.
const JOBS: usize = 4;

/// Known hangs use up these waits, so the first replay keeps them short.
const SHORT_WAITS: &str = "--patience 0.3 --deadline 2";

const FURTHER_REPLAYS: usize = 4;

/// A line of known faults.
#[derive(Clone, Copy, Debug)]
struct KnownFault {
    driver: &'static str,
    scenario: &'static str,
    rule: &'static str,
    weight: &'static str,
    is_racy: bool,
}

/// How a result differs from the known faults. A finding is given as its rule and its weight.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    New(String),
    /// A new finding that something never came, which too short a wait could explain.
    NewTimeout(String),
    Vanished(String),
    Inconclusive,
}

static KNOWN_FAULTS: LazyLock<Vec<KnownFault>> = LazyLock::new(|| {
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
});

fn scenario_names(api: Api) -> Vec<&'static str> {
    let mut files = tenure_spec::scenarios();
    files.retain(|file| {
        tenure_scenario::parse(file.text).is_ok_and(|scenario| scenario.version.api() == api)
    });
    files.iter().map(|file| file.name.trim_end_matches(".scenario")).collect()
}

/// Unless `TENURE_DEEP` is set, the providers share out the further forms of each rule.
fn scenarios_of_provider(index: usize) -> Vec<&'static str> {
    let is_deep = std::env::var_os("TENURE_DEEP").is_some();
    let is_its = |&(number, name): &(usize, &str)| {
        is_deep || !name.starts_with("forms/") || number % PROVIDERS[0].len() == index
    };
    scenario_names(Api::Fabric).into_iter().enumerate().filter(is_its).map(|pair| pair.1).collect()
}

fn replay(driver: &str, arguments: &str) -> Ran {
    let selector = driver.split_once('@').map_or(driver, |(selector, _)| selector);
    Sandbox::with_drivers()
        .report(&format!("replay {arguments} --driver {selector} --jobs {JOBS} --verbose"))
}

pub fn trials(arguments: &Arguments) -> Vec<Trial> {
    let mut trials = vec![
        Trial::test("known_faults_name_real_things", names_are_real),
        Trial::test("new_and_vanished_findings_are_differences", differences_are_noticed),
        Trial::test("only_some_differences_get_another_replay", only_some_are_replayed),
    ];
    let mut followers = Vec::new();
    let drivers = DRIVERS.map(|(driver, runs)| (driver, runs, scenario_names(Api::OpenCl)));
    let release = PROVIDERS.into_iter().find(|names| is_usable(names[0])).unwrap_or(PROVIDERS[0]);
    let providers = (0..).zip(release).map(|(index, name)| (name, 1, scenarios_of_provider(index)));
    for (driver, runs, scenarios) in drivers.into_iter().chain(providers) {
        // One command replays all the chosen scenarios, so that the driver is probed only once.
        let named = |name| Trial::test(format!("{driver}::{name}"), || Ok(())).with_kind(GROUP);
        let mut chosen = scenarios.clone();
        chosen.retain(|&name| !arguments.is_filtered_out(&named(name)));
        let command = format!("{} --runs {runs} {SHORT_WAITS}", chosen.join(" "));
        let first_replay = Arc::new(LazyLock::new(move || replay(driver, &command).json));
        let mut own = scenarios.into_iter().map(|scenario| {
            let first_replay = first_replay.clone();
            on_driver(driver, scenario, move || test(driver, scenario, &first_replay))
        });
        // A driver's first test runs that command, and the rest would only wait for it. With those
        // at the end, several drivers are replayed at once.
        trials.extend(own.next());
        followers.extend(own);
    }
    trials.extend(followers);
    trials
}

fn test(driver: &str, scenario: &str, first_replay: &Value) -> Result<(), Failed> {
    let mut known = KNOWN_FAULTS.clone();
    known.retain(|fault| fault.driver == driver && fault.scenario == scenario);

    let mut results = first_replay["results"].as_array().into_iter().flatten();
    let subject = format!("{scenario}.scenario");
    let result = results.find(|result| result["subject"] == subject);
    let first = result.ok_or("the scenario has no result")?;
    let mut printed = format!("{:#}", first["findings"]);
    let again = |seed| {
        eprintln!("{driver} {scenario}: replaying again with the seed {seed}");
        let ran = replay(driver, &format!("{scenario} --runs 1 --seed {seed}"));
        printed = ran.stdout + &ran.stderr;
        differences(&ran.json["results"][0], &known)
    };
    let left = unexplained(differences(first, &known), (0..FURTHER_REPLAYS).map(again));
    if left.is_empty() { Ok(()) } else { Err(format!("{left:?}\n\n{printed}").into()) }
}

/// The differences that fail the test. `further` replays with the full waits, each time it is asked.
///
/// A race may show only once, so a new finding fails in whichever replay it shows. The exception is
/// a timeout in the first replay, whose waits are short: it fails if any further replay has one.
/// A vanished finding or an inconclusive result fails only if every replay has it.
fn unexplained(
    first: BTreeSet<Difference>,
    mut further: impl Iterator<Item = BTreeSet<Difference>>,
) -> BTreeSet<Difference> {
    use Difference::{New, NewTimeout};
    if first.iter().any(|difference| matches!(difference, New(_))) {
        return first;
    }
    let timed_out = first.iter().any(|difference| matches!(difference, NewTimeout(_)));
    let mut lasting = first;
    while (timed_out || !lasting.is_empty())
        && let Some(next) = further.next()
    {
        if next.iter().any(|difference| matches!(difference, New(_) | NewTimeout(_))) {
            return next;
        }
        lasting = &lasting & &next;
    }
    lasting
}

/// How a result differs from the known faults of its driver and scenario.
fn differences(result: &Value, known: &[KnownFault]) -> BTreeSet<Difference> {
    let name = |finding: &Value| {
        let weight = match (finding["disputed"] == true, finding["blame"] == "driver") {
            (true, _) => "disputed",
            (false, true) => "violation",
            (false, false) => "misuse",
        };
        format!("{} {weight}", finding["rule"].as_str().unwrap_or_default())
    };
    // Many scenarios misuse the API on purpose, and claim as much.
    let counts = |finding: &&Value| {
        finding["blame"] == "driver" || (finding["disputed"] != true && finding["claimed"] != true)
    };
    let findings = result["findings"].as_array().expect("a result lists its findings");
    let found: Vec<(String, bool)> = findings
        .iter()
        .filter(counts)
        .map(|finding| (name(finding), !finding["waited_ms"].is_null()))
        .collect();
    let listed = |fault: &KnownFault| format!("{} {}", fault.rule, fault.weight);

    let mut differences = BTreeSet::new();
    for (name, waited) in
        found.iter().filter(|seen| known.iter().all(|fault| listed(fault) != seen.0))
    {
        let kind = if *waited { Difference::NewTimeout } else { Difference::New };
        differences.insert(kind(name.clone()));
    }
    for name in known.iter().filter(|fault| !fault.is_racy).map(listed) {
        if found.iter().all(|seen| seen.0 != name) {
            differences.insert(Difference::Vanished(name));
        }
    }
    if result["verdict"] == "inconclusive" {
        differences.insert(Difference::Inconclusive);
    }
    differences
}

/// A line with a misspelt name would never be compared with anything.
fn names_are_real() -> Result<(), Failed> {
    let scenarios = [Api::OpenCl, Api::Fabric].map(scenario_names).concat();
    let drivers = [&DRIVERS.map(|(driver, _)| driver), PROVIDERS.as_flattened()].concat();
    let is_real = |fault: &KnownFault| {
        drivers.contains(&fault.driver)
            && scenarios.contains(&fault.scenario)
            && tenure_model::Rule::from_name(fault.rule).is_some()
    };
    match KNOWN_FAULTS.iter().find(|fault| !is_real(fault)) {
        Some(fault) => Err(format!("no such driver, scenario or rule: {fault:?}").into()),
        None => Ok(()),
    }
}

fn differences_are_noticed() -> Result<(), Failed> {
    use Difference::*;
    let result = serde_json::json!({"verdict": "inconclusive", "findings": [
        {"rule": "listed", "blame": "driver", "disputed": false, "waited_ms": null},
        {"rule": "listed", "blame": "driver", "disputed": true, "waited_ms": null},
        {"rule": "late", "blame": "driver", "disputed": false, "waited_ms": 300},
        {"rule": "meant", "blame": "application", "disputed": false, "claimed": true},
        {"rule": "unmeant", "blame": "application", "disputed": false, "claimed": false},
    ]});
    let known = [("listed", false), ("gone", false), ("racy", true)].map(|(rule, is_racy)| {
        KnownFault { driver: "pocl", scenario: "any", rule, weight: "violation", is_racy }
    });
    let expected = [
        New("listed disputed".into()),
        New("unmeant misuse".into()),
        NewTimeout("late violation".into()),
        Vanished("gone violation".into()),
        Inconclusive,
    ];
    assert_eq!(differences(&result, &known), expected.into());
    Ok(())
}

fn only_some_are_replayed() -> Result<(), Failed> {
    let read = |letters: &str| -> BTreeSet<Difference> {
        let difference = |letter| match letter {
            'n' => Difference::New("rule".into()),
            't' => Difference::NewTimeout("rule".into()),
            'v' => Difference::Vanished("rule".into()),
            _ => Difference::Inconclusive,
        };
        letters.chars().map(difference).collect()
    };
    // What each replay would show, what fails the test, and how many further replays are made.
    for (replays, failure, made) in [
        (["", "n", "n", "n"], "", 0),
        (["n", "", "", ""], "n", 0),
        (["nt", "", "", ""], "nt", 0),
        (["t", "", "", ""], "", 3),
        (["t", "", "t", ""], "t", 2),
        (["t", "n", "", ""], "n", 1),
        (["v", "v", "", "n"], "", 2),
        (["v", "v", "v", "v"], "v", 3),
        (["v", "n", "", ""], "n", 1),
        (["v", "t", "", ""], "t", 1),
        (["i", "", "i", "i"], "", 1),
        (["iv", "i", "iv", "iv"], "i", 3),
    ] {
        let mut count = 0;
        let further = replays[1..].iter().map(|letters| read(letters)).inspect(|_| count += 1);
        let left = unexplained(read(replays[0]), further);
        assert_eq!((left, count), (read(failure), made), "{replays:?}");
    }
    Ok(())
}
