//! No reduction, table or thread changes an answer. `TENURE_DEEP=1` tries twenty times as many
//! generated scenarios, and larger searches.

mod compare;
mod shapes;
mod workloads;

use compare::{Tally, compare, compare_shortcuts};
use fastrand::Rng;
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_model::{Api, Version};
use tenure_scenario::outcome::{Observation, Watch};
use tenure_scenario::{Scenario, parse, parse_observation};

fn is_deep() -> bool {
    std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1")
}

/// A few facts about whatever the scenario has names for.
fn observations(scenario: &Scenario, random: &mut Rng) -> Vec<(String, Observation)> {
    let routines = scenario.routines.iter().map(|routine| routine.name.clone());
    let labels = scenario.sites.iter().filter_map(|site| site.label.clone());
    let variables = scenario.variables.iter().map(|variable| variable.name.clone());
    let names: Vec<String> = routines.chain(labels).chain(variables).collect();
    let mut facts = Vec::new();
    let wanted = random.usize(..=3);
    for _ in 0..200 {
        let [first, second] = [(); 2].map(|()| {
            let instants = ["", "", "", "start of ", "end of ", "deletion of "];
            format!("{}{}", random.choice(instants).unwrap(), random.choice(&names).unwrap())
        });
        let fact = match random.u8(..12) {
            0 => first,
            1..6 => format!("{first} on {second}"),
            _ => format!("{first} before {second}"),
        };
        facts.extend(parse_observation(scenario, &fact).map(|parsed| (fact, parsed)));
    }
    facts.truncate(wanted);
    facts
}

fn compare_many(cases: u64, make: impl Fn(&mut Rng) -> Scenario) -> Tally {
    let mut tally = Tally::default();
    for seed in 0..if is_deep() { 20 * cases } else { cases } {
        let random = &mut Rng::with_seed(seed);
        let scenario = make(random);
        let (facts, observations): (Vec<_>, Vec<_>) =
            observations(&scenario, random).into_iter().unzip();
        let watch = Watch::new(&scenario, &observations);
        // libfabric's states take the longest.
        let usual = if scenario.version.api() == Api::Fabric { 6_000 } else { 20_000 };
        let max_states = if is_deep() { 300_000 } else { usual };
        if let Err(problem) = compare(&scenario, &watch, max_states, &mut tally) {
            panic!("seed {seed}, observing {facts:?}: {problem}\n{scenario}");
        }
    }
    tally.check();
    tally
}

fn compare_generated(cases: u64, version: Version) {
    compare_many(cases, |random| {
        let mut bytes = [0; 200];
        random.fill(&mut bytes);
        let mode = if random.bool() { Mode::Legal } else { Mode::Any };
        let bounds = Bounds::new(random.usize(2..=4), 2).with_version(version);
        tenure_generate::scenario(&mut Unstructured::new(&bytes), mode, bounds).unwrap()
    });
}

fn compare_shape(cases: u64, shape: fn(&mut Rng) -> String) {
    compare_many(cases, |random| {
        let text = shape(random);
        parse(&text).unwrap_or_else(|mistakes| panic!("{}\n{text}", mistakes[0]))
    });
}

fn compare_workloads(cases: u64, workload: fn(&mut Rng) -> String) {
    let (cases, max_states) = if is_deep() { (20 * cases, 30_000) } else { (cases, 4_000) };
    let mut compared = 0;
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let text = workload(random);
        let scenario = parse(&text).unwrap_or_else(|mistakes| panic!("{}\n{text}", mistakes[0]));
        let (facts, observations): (Vec<_>, Vec<_>) =
            observations(&scenario, random).into_iter().unzip();
        match compare_shortcuts(&scenario, &Watch::new(&scenario, &observations), max_states) {
            Ok(has_ended) => compared += u64::from(has_ended),
            Err(problem) => panic!("seed {seed}, observing {facts:?}: {problem}\n{text}"),
        }
    }
    assert!(2 * compared >= cases, "only {compared} of {cases} were searched to the end");
}

#[test]
fn workers_with_any_mix_of_features() {
    compare_workloads(60, workloads::workers);
}

#[test]
fn ranks_with_any_mix_of_features() {
    compare_workloads(40, workloads::ranks);
}

#[test]
fn the_whole_suite() {
    let mut tally = Tally::default();
    for file in tenure_spec::scenarios() {
        let scenario = parse(file.text).unwrap();
        let max_states = if is_deep() { 20_000_000 } else { 200_000 };
        let result = compare(&scenario, &Watch::new(&scenario, &[]), max_states, &mut tally);
        result.unwrap_or_else(|problem| panic!("{}: {problem}", file.name));
    }
    tally.check();
}

#[test]
fn generated_opencl() {
    compare_generated(60, Version::V3_0);
}

#[test]
fn generated_libfabric() {
    compare_generated(20, Version::Rdm);
    compare_generated(20, Version::Dgram);
}

#[test]
fn generated_gni() {
    compare_generated(40, Version::Gni);
}

#[test]
fn threads_that_are_symmetric_or_nearly() {
    compare_shape(40, shapes::like_threads);
}

#[test]
fn commands_that_are_invisible_or_nearly() {
    compare_shape(40, shapes::commands);
}

#[test]
fn datagrams_that_are_invisible_or_nearly() {
    compare_shape(40, shapes::datagrams);
}

#[test]
fn cases_that_a_shortcut_could_get_wrong() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reductions/cases");
    let mut problems = Vec::new();
    for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let scenario = parse(&std::fs::read_to_string(&path).unwrap())
            .unwrap_or_else(|mistakes| panic!("{path:?}: {}", mistakes[0]));
        let watch = Watch::new(&scenario, &[]);
        let result = compare(&scenario, &watch, 100_000, &mut Tally::default())
            .and_then(|()| compare_shortcuts(&scenario, &watch, 100_000));
        problems.extend((result != Ok(true)).then(|| format!("{path:?}: {result:?}")));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
