//! The parent's side: probing a driver and running a scenario on it.

use crate::job::{Job, Script};
use crate::process::Process;
use crate::shared_memory::Stem;
use crate::{Capabilities, Driver, Error, Probed, supervisor};
use std::path::PathBuf;
use std::time::Duration;
use tenure_judge::{Header, Judgement, Record, Turn};
use tenure_model::{Profile, Reading};
use tenure_scenario::Scenario;

/// How to start a process that calls [`crate::child_main`].
#[derive(Clone, Debug)]
pub struct Launcher {
    program: PathBuf,
    args: Vec<String>,
}

/// How to run a scenario once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Chooses the delays between calls and inside callbacks. With 0 there are none.
    pub seed: u64,
    /// Profiles on top of the scenario's own.
    pub profiles: Vec<Profile>,
    /// Readings on top of the scenario's own.
    pub readings: Vec<Reading>,
    /// The order to make the calls in, as far as the driver lets them. Empty leaves it free.
    pub order: Vec<Turn>,
    /// How long a driver that owes something may be silent and idle.
    pub patience: Duration,
    /// How long a driver may be silent while busy. Time spent waiting for a processor is free.
    pub deadline: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            seed: 0,
            profiles: Vec::new(),
            readings: Vec::new(),
            order: Vec::new(),
            patience: Duration::from_secs(2),
            deadline: Duration::from_secs(15),
        }
    }
}

/// What became of a scenario on a driver.
#[derive(Debug)]
pub enum Replay {
    Ran(Box<Run>),
    /// The driver lacks what the scenario needs, for this reason.
    Unsupported(String),
}

/// A trace and what the judge made of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// Its `scenario` is left for the caller to fill in.
    pub header: Header,
    /// The trace from its second line on. The last record is a [`Record::End`].
    pub records: Vec<Record>,
    pub judgement: Judgement,
    /// The last of what the driver printed.
    pub output: String,
}

impl Launcher {
    pub fn new(program: impl Into<PathBuf>, args: &[&str]) -> Launcher {
        Launcher { program: program.into(), args: args.iter().map(|&arg| arg.into()).collect() }
    }

    /// Asks a driver for its version and features. One with no device is [`Error::Unusable`].
    pub fn probe(&self, driver: &Driver) -> Result<Probed, Error> {
        let (_, capabilities) = self.start(driver, None)?;
        Ok(Probed { driver: driver.clone(), capabilities })
    }

    /// Runs a scenario once in a new process, and judges it by the rules of the driver's version.
    pub fn run(
        &self,
        on: &Probed,
        scenario: &Scenario,
        options: &Options,
    ) -> Result<Replay, Error> {
        if let Some(reason) = on.capabilities.lacks(scenario) {
            return Ok(Replay::Unsupported(reason));
        }
        let semantics = (on.capabilities.semantics(scenario))
            .with_profiles(&scenario.profiles)
            .with_profiles(&options.profiles)
            .with_readings(&scenario.readings)
            .with_readings(&options.readings)
            .with_mishaps();
        let mut header = Header::new(semantics.version());
        header.driver = Some(on.driver.name.clone());
        header.driver_version = Some(on.capabilities.driver_version.clone());
        header.seed = Some(options.seed);
        header.profiles = semantics.profiles().to_vec();
        header.readings = semantics.readings().to_vec();

        let (process, _) = self.start(&on.driver, Some(Script::new(scenario, options)))?;
        supervisor::supervise(process, header, semantics, options)
    }

    fn start(
        &self,
        driver: &Driver,
        script: Option<Script>,
    ) -> Result<(Process, Capabilities), Error> {
        let (parent, stem) = (std::process::id(), Stem::fresh());
        let job = Job { parent, driver: driver.clone(), stem, script };
        let mut process = Process::start(&self.program, &self.args, &job)?;
        match process.greeting() {
            Ok(capabilities) => Ok((process, capabilities)),
            Err(reason) => Err(Error::Unusable { driver: driver.selector.clone(), reason }),
        }
    }
}
