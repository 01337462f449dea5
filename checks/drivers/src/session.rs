//! Many runs on one driver, in as few processes as it allows.

use crate::job::{Role, Script};
use crate::process::Process;
use crate::{Error, Launcher, Options, Probed, Replay, supervisor};
use std::time::Duration;
use tenure_judge::Header;
use tenure_scenario::Scenario;

/// A run's transfers are never freed, so a process is replaced once it has grown by this much.
const MAX_GROWTH: u64 = 256 << 20;

/// The processor time for loading a driver up to which each run of a scenario may as well do that.
const QUICK_LOAD: Duration = Duration::from_millis(100);

/// When a process is kept for the next run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    Never,
    /// After a run that has finished with no finding.
    WhileClean,
    /// Whenever nothing is running in it any more.
    WhileAtRest,
}

/// Runs scenarios on one driver, one after another.
///
/// A child dies with the thread that started it, so keep a session on one thread.
pub struct Session<'a> {
    launcher: &'a Launcher,
    on: &'a Probed,
    reuse: Reuse,
    /// How many runs the latest process has begun.
    runs: u32,
    /// A process that has nothing running, and its size after its first run.
    warm: Option<(Process, u64)>,
}

impl<'a> Session<'a> {
    /// Each run gets a new process.
    pub fn fresh(launcher: &'a Launcher, on: &'a Probed) -> Session<'a> {
        Session { launcher, on, reuse: Reuse::Never, runs: 0, warm: None }
    }

    /// A process is kept until it crashes or hangs. So a run can suffer from an earlier one, and
    /// a finding is worth confirming in a process of its own.
    pub fn warm(launcher: &'a Launcher, on: &'a Probed) -> Session<'a> {
        Session { reuse: Reuse::WhileAtRest, ..Session::fresh(launcher, on) }
    }

    /// For the runs of one scenario. If the driver is slow to load, they share a process until one
    /// has a finding.
    pub fn for_one_scenario(launcher: &'a Launcher, on: &'a Probed) -> Session<'a> {
        Session { reuse: Reuse::WhileClean, ..Session::fresh(launcher, on) }
    }

    /// How many runs the latest run's process had made, that one included.
    pub fn runs_in_process(&self) -> u32 {
        self.runs
    }

    /// Gives the next run a new process.
    pub fn restart(&mut self) {
        self.warm = None;
    }

    /// Runs a scenario once, and judges it by the rules of the driver's version.
    pub fn run(&mut self, scenario: &Scenario, options: &Options) -> Result<Replay, Error> {
        let Probed { driver, capabilities, .. } = self.on;
        if let Some(reason) = capabilities.lacks_with(scenario, options) {
            return Ok(Replay::Unsupported(reason));
        }
        let semantics = (capabilities.semantics(scenario))
            .with_profiles(&scenario.profiles)
            .with_profiles(&options.profiles)
            .with_readings(&scenario.readings)
            .with_readings(&options.readings)
            .with_incidental_failures();
        let mut header = Header::new(semantics.version());
        header.driver = Some(driver.name.clone());
        header.driver_version = Some(capabilities.driver_version.clone());
        header.seed = Some(options.seed);
        header.profiles = semantics.profiles().to_vec();
        header.readings = semantics.readings().to_vec();

        let (mut process, first_size) =
            self.begin(&Script::new(scenario, options, capabilities))?;
        self.runs = if first_size.is_some() { self.runs + 1 } else { 1 };
        let mut replay = supervisor::supervise(
            &mut process,
            self.reuse,
            capabilities,
            header,
            semantics,
            options,
        )?;
        if let Replay::Ran(run) = &mut replay
            && self.reuse == Reuse::WhileClean
            && !run.judgement.findings.is_empty()
            && !process.is_stopped()
        {
            run.output = process.end().1.text;
        }
        if !process.is_stopped() {
            let size = process.size();
            let first_size = first_size.unwrap_or(size);
            self.warm = (size <= first_size + MAX_GROWTH).then_some((process, first_size));
        }
        Ok(replay)
    }

    fn begin(&mut self, script: &Script) -> Result<(Process, Option<u64>), Error> {
        // Clearing up is no part of any scenario, so a process that fails at it is only replaced.
        if let Some((mut process, first_size)) = self.warm.take()
            && process.begin(script, false).is_ok()
        {
            return Ok((process, Some(first_size)));
        }
        let (mut process, _) = self.launcher.start(&self.on.driver, Role::Host)?;
        if self.reuse == Reuse::WhileClean && process.processor_time() <= QUICK_LOAD {
            self.reuse = Reuse::Never;
        }
        let unusable = |reason| Error::Unusable { driver: self.on.driver.selector.clone(), reason };
        process.begin(script, true).map_err(unusable)?;
        Ok((process, None))
    }
}
