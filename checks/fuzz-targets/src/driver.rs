//! A real driver stays inside the model on legal scenarios, but for the faults known of it.

use crate::run::any_api;
use arbitrary::{Arbitrary, Result, Unstructured};
use std::path::PathBuf;
use std::{env, fmt};
use tenure_drivers::{Driver, Launcher, Options, Probed, Replay};
use tenure_generate::{Bounds, Mode};
use tenure_model::{Party, Rule};
use tenure_scenario::Scenario;

const KNOWN_FAULTS: &str = include_str!("../known-faults.txt");

/// A legal scenario, and the seed of the delays between its calls.
pub struct DriverInput {
    scenario: Scenario,
    seed: u8,
}

/// A driver, and the rules that it is known to break.
pub struct Harness {
    launcher: Launcher,
    driver: Probed,
    known: Vec<Rule>,
}

impl<'a> Arbitrary<'a> for DriverInput {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let seed = bytes.arbitrary()?;
        let bounds = any_api(bytes, Bounds::default().without_injection())?;
        Ok(DriverInput { scenario: tenure_generate::scenario(bytes, Mode::Legal, bounds)?, seed })
    }
}

impl Harness {
    /// The driver that `TENURE_DRIVER` names, hosted by the program at `TENURE_BINARY`.
    pub fn from_environment() -> Result<Harness, String> {
        let driver = env::var("TENURE_DRIVER")
            .map_err(|_| "set TENURE_DRIVER to a name that `tenure drivers` lists")?;
        let built = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/debug/tenure");
        let tenure = env::var_os("TENURE_BINARY").map_or(PathBuf::from(built), PathBuf::from);
        if !tenure.is_file() {
            let path = tenure.display();
            return Err(format!("{path} is missing: run `cargo build`, or set TENURE_BINARY"));
        }
        Harness::new(Launcher::new(tenure, &["host-driver"]), &driver)
    }

    pub fn new(launcher: Launcher, driver: &str) -> Result<Harness, String> {
        let driver = Driver::named(driver).and_then(|driver| launcher.probe(&driver));
        let driver = driver.map_err(|error| error.to_string())?;
        Ok(Harness { launcher, known: known_faults(&driver.driver.name)?, driver })
    }
}

fn known_faults(driver: &str) -> Result<Vec<Rule>, String> {
    let mut known = Vec::new();
    for line in KNOWN_FAULTS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let entry = line.split_once(' ');
        let entry = entry.and_then(|(name, rule)| Some((name, Rule::from_name(rule.trim())?)));
        let (name, rule) = entry.ok_or(format!("known-faults.txt: `{line}` is not DRIVER RULE"))?;
        known.extend((name == driver).then_some(rule));
    }
    Ok(known)
}

impl DriverInput {
    pub fn check(&self, harness: &Harness) {
        let mut options = Options::default();
        options.seed = self.seed.into();
        let replay = harness.launcher.run(&harness.driver, &self.scenario, &options);
        let Replay::Ran(run) = replay.unwrap_or_else(|error| panic!("{error}")) else { return };

        // Whatever follows a driver's first fault may be no more than its consequence.
        let findings = &run.judgement.findings;
        let Some(first) = findings.iter().find(|found| !found.disputed) else { return };
        let is_excused = match first.rule.party() {
            Party::Driver => harness.known.contains(&first.rule),
            // A driver that turns a call down can leave a legal scenario leaking or waiting.
            _ => run.judgement.inconclusive.is_some() || findings[0].disputed,
        };
        let trace: Vec<String> = run.records.iter().map(|record| record.to_line()).collect();
        assert!(is_excused, "{}\n{}\n{first:#?}", trace.join("\n"), run.output);
    }
}

impl fmt::Debug for DriverInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "# tenure replay --seed {} --runs 1\n{}", self.seed, self.scenario)
    }
}
