//! The parent's side: probing a driver and running a scenario on it.

use crate::job::{Job, Role};
use crate::process::Process;
use crate::shared_memory::FilePrefix;
use crate::{Capabilities, Driver, Error, Probed, Session};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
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
    /// Puts chaos on top of an OpenCL vendor's driver. The seed chooses its liberties too.
    pub chaos: bool,
    /// Gives each libfabric fabric and bare endpoint a process of its own, and lets calls overlap.
    pub separate: bool,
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
    /// Once this is set, the run is given up as inconclusive.
    pub interrupted: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            seed: 0,
            chaos: false,
            separate: false,
            profiles: Vec::new(),
            readings: Vec::new(),
            order: Vec::new(),
            patience: Duration::from_secs(2),
            deadline: Duration::from_secs(15),
            interrupted: Arc::default(),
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
    /// The last of what the driver printed, unless its process is kept for another run.
    pub output: String,
}

impl Launcher {
    pub fn new(program: impl Into<PathBuf>, args: &[&str]) -> Launcher {
        Launcher { program: program.into(), args: args.iter().map(|&arg| arg.into()).collect() }
    }

    /// Asks a driver for its version and features. One with no device is [`Error::Unusable`].
    pub fn probe(&self, driver: &Driver) -> Result<Probed, Error> {
        let (_, capabilities) = self.start(driver, Role::Probe)?;
        Ok(Probed { driver: driver.clone(), capabilities })
    }

    /// Runs a scenario once in a new process, and judges it by the rules of the driver's version.
    pub fn run(
        &self,
        on: &Probed,
        scenario: &Scenario,
        options: &Options,
    ) -> Result<Replay, Error> {
        Session::fresh(self, on).run(scenario, options)
    }

    pub(crate) fn start(
        &self,
        driver: &Driver,
        role: Role,
    ) -> Result<(Process, Capabilities), Error> {
        let job = Job {
            role,
            parent: std::process::id(),
            driver: driver.clone(),
            prefix: FilePrefix::fresh(),
        };
        let mut process = Process::start(&self.program, &self.args, &job)?;
        match process.handshake() {
            Ok(capabilities) => Ok((process, capabilities)),
            Err(reason) => Err(Error::Unusable { driver: driver.selector.clone(), reason }),
        }
    }
}
