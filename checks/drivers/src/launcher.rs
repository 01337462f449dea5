//! The parent's side: probing a driver and running a scenario on it.

use crate::job::{Job, Role};
use crate::process::Process;
use crate::shared_memory::FilePrefix;
use crate::template::Templates;
use crate::wrapper::Wrapper;
use crate::{Capabilities, Driver, Error, Probed, Session, Stacks, sanitizer};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use tenure_judge::{End, Finding, Header, Judgement, Record, Turn};
use tenure_model::{Party, Profile, Reading};
use tenure_scenario::Scenario;

/// How to start a process that calls [`crate::child_main`].
#[derive(Clone, Debug)]
pub struct Launcher {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) wrapper: Option<Wrapper>,
    pub(crate) templates: Arc<Templates>,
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
    /// What the driver's process and its wrapper printed, within a bound.
    pub output: String,
    /// Where the threads were, if the run ended in a crash or in a hang of the driver's.
    pub stacks: Stacks,
}

/// What a run shows of a finding, besides its trace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evidence {
    pub output: String,
    /// Empty unless the finding is of the crash or hang that ended the run, or may have led to it.
    pub stacks: Stacks,
}

impl Run {
    pub fn evidence(&self, finding: &Finding) -> Evidence {
        let is_crash = matches!(self.records.last(), Some(Record::End { how: End::Crash, .. }));
        // The header is a trace's first line.
        let is_at_end = finding.record > self.records.len() || finding.waited_ms.is_some();
        let has_stacks = is_at_end || is_crash && finding.rule.party() == Party::Application;
        let stacks = if has_stacks { self.stacks.clone() } else { Stacks::default() };
        Evidence { output: self.output.clone(), stacks }
    }
}

impl Launcher {
    pub fn new(program: impl Into<PathBuf>, args: &[&str]) -> Launcher {
        let args = args.iter().map(|&arg| arg.into()).collect();
        Launcher { program: program.into(), args, wrapper: None, templates: Arc::default() }
    }

    /// Puts `command` before each process's own, as with `["gdb", "--args"]`, unless it is empty.
    ///
    /// The wrapper gets this process's standard input, and writes to its standard error, so make one
    /// run at a time. It is waited for until it ends, or until `interrupted` is set.
    pub fn wrapped(self, command: &[String], interrupted: Arc<AtomicBool>) -> Launcher {
        let wrapper = Wrapper { words: command.to_vec(), interrupted };
        Launcher { wrapper: (!command.is_empty()).then_some(wrapper), ..self }
    }

    /// Asks a driver for its version and features. One with no device is [`Error::Unusable`].
    pub fn probe(&self, driver: &Driver) -> Result<Probed, Error> {
        let mut driver = driver.clone();
        let mut answer = self.ask(&driver);
        if let (Err(Error::Unusable { .. }), Some(library)) = (&answer, &driver.library)
            && let Some(runtime) = sanitizer::needed_by(library, &self.program)
        {
            driver.sanitizer = Some(runtime);
            answer = self.ask(&driver);
        }
        let wrapper = self.wrapper.as_ref().map_or(Vec::new(), |wrapper| wrapper.words.clone());
        Ok(Probed { driver, capabilities: answer?, wrapper })
    }

    /// A wrapper may change which driver is loaded, so it is asked first. But a debugger that
    /// waits for its user runs nothing.
    fn ask(&self, driver: &Driver) -> Result<Capabilities, Error> {
        let ask = |launcher: &Launcher| Ok(launcher.start(driver, Role::Probe)?.1);
        let unwrapped = || ask(&Launcher { wrapper: None, ..self.clone() });
        match ask(self) {
            Err(Error::Child(_)) if self.wrapper.is_some() => unwrapped(),
            Err(error @ Error::Unusable { .. }) if self.wrapper.is_some() => {
                unwrapped().or(Err(error))
            }
            answer => answer,
        }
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

    /// Starts a child for this driver with no wrapper, in a process group of its own.
    pub(crate) fn command(&self, driver: &Driver) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(driver.sanitizer.as_deref().map(sanitizer::preload));
        command.process_group(0);
        command
    }

    pub(crate) fn start(
        &self,
        driver: &Driver,
        role: Role,
    ) -> Result<(Process, Capabilities), Error> {
        let job = Job {
            role,
            parent: std::process::id(),
            announces_death: false,
            driver: driver.clone(),
            prefix: FilePrefix::fresh(),
        };
        let mut process = Process::start(self, job)?;
        match process.handshake() {
            Ok(capabilities) => Ok((process, capabilities)),
            Err(reason) => Err(Error::Unusable { driver: driver.selector.clone(), reason }),
        }
    }
}
