//! What the tests of the reference drivers share.

use libtest_mimic::Failed;
use std::path::Path;
use tenure_explore::Limits;
use tenure_model::{Kind, Param, Version};
use tenure_reference::AnyReference;
use tenure_refine::{Bounds, Check, Coverage, Failure, Schedules, reference_semantics};
use tenure_scenario::{Role, Scenario};

const SEED: u64 = 0x7e_2026;
const MANUAL: &str = "FI_PROGRESS_MANUAL";

/// A scenario with the name of its test.
pub type Case = (String, Scenario);

/// The second value if `TENURE_DEEP=1` asks for deeper bounds.
pub fn by_depth(usual: usize, deep: usize) -> usize {
    if std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1") { deep } else { usual }
}

pub fn suite() -> Vec<Case> {
    tenure_spec::scenarios().iter().map(|file| case(file.name, file.text)).collect()
}

/// The scenarios in a folder beside the tests.
pub fn folder(folder: &str) -> Vec<Case> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).read_dir();
    let mut files: Vec<_> = files.unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let read = |path: &Path| {
        let name = format!("{folder}/{}", path.file_name().unwrap().display());
        case(&name, &std::fs::read_to_string(path).unwrap())
    };
    files.iter().map(|path| read(path)).collect()
}

fn case(file: &str, text: &str) -> Case {
    let scenario = tenure_scenario::parse(text).unwrap_or_else(|wrong| panic!("{file}: {wrong:?}"));
    (file.trim_end_matches(".scenario").to_owned(), scenario)
}

/// The scenario's threads and the driver's.
pub fn threads(scenario: &Scenario) -> usize {
    let own =
        scenario.routines.iter().filter(|routine| !matches!(routine.role, Role::Callback { .. }));
    let calls = || scenario.sites.iter().map(|site| &site.call);
    let making = |kind| calls().filter(move |call| call.function.makes() == Some(kind));

    let queues = making(Kind::Queue).count();
    let nics =
        making(Kind::Nic).filter(|call| call.choice(Param::Progress) != Some(MANUAL)).count();
    // libfabric's has one for all automatic progress, and one for the queues not read by hand.
    let progresses = making(Kind::Domain)
        .chain(making(Kind::Endpoint))
        .any(|call| call.choice(Param::Progress).is_some_and(|mode| mode != MANUAL));
    let bare_endpoints = making(Kind::Endpoint).filter(|call| call.get(Param::Domain).is_none());
    let reads =
        making(Kind::CompletionQueue).chain(bare_endpoints).any(|call| !call.flag(Param::ByHand));
    own.count() + queues + nics + usize::from(progresses) + usize::from(reads)
}

/// One scenario, on the reference driver of its API.
pub struct Subject {
    name: String,
    version: Version,
    pub check: Check,
}

impl Subject {
    /// Holds the driver to the judge alone.
    pub fn judged(name: &str, scenario: &Scenario) -> Subject {
        let check = Check::new(scenario, reference_semantics(scenario.version));
        Subject { name: name.to_owned(), version: scenario.version, check }
    }

    /// Holds it to the explorer's outcomes too.
    pub fn judged_and_compared(name: &str, scenario: &Scenario) -> Result<Subject, Failed> {
        let subject = Subject::judged(name, scenario);
        Ok(Subject { check: subject.check.comparing_outcomes(&Limits::default())?, ..subject })
    }

    pub fn on_loom(&self, preemptions: usize) -> Result<Coverage, Box<Failure>> {
        let (version, bounds) = (self.version, Bounds::preemptions(preemptions));
        let coverage = self.check.loom(move || AnyReference::of(version), bounds)?;
        announce(&self.name, &format!("loom, {preemptions} preemptions"), &coverage);
        Ok(coverage)
    }

    /// Runs this many random schedules and as many from PCT, or the one in `TENURE_SCHEDULE`.
    pub fn on_shuttle(&self, executions: usize) -> Result<Vec<Coverage>, Failed> {
        let searches = match std::env::var("TENURE_SCHEDULE") {
            Ok(hex) => {
                vec![("given", Schedules::from_hex(&hex).ok_or("TENURE_SCHEDULE is not hex")?)]
            }
            Err(_) => vec![
                ("random", Schedules::Random { seed: SEED, executions }),
                ("PCT", Schedules::Pct { seed: SEED, depth: 3, executions }),
            ],
        };
        let version = self.version;
        let search = |(kind, schedules)| {
            let coverage = self.check.shuttle(move || AnyReference::of(version), schedules)?;
            announce(&self.name, &format!("shuttle, {kind}"), &coverage);
            Ok(coverage)
        };
        searches.into_iter().map(search).collect()
    }
}

/// A test program with a `main` of its own captures nothing, so it prints only when asked.
pub fn is_verbose() -> bool {
    std::env::args().any(|argument| argument == "--nocapture")
}

fn announce(name: &str, search: &str, coverage: &Coverage) {
    if is_verbose() {
        let Coverage { executions, traces, outcomes, .. } = coverage;
        let outcomes = outcomes.len();
        println!("{name}: {search}: {executions} executions, {traces} traces, {outcomes} outcomes");
    }
}
