//! A worker's means of running scenarios.

use crate::Plan;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use tenure_drivers::{Error, Launcher, Options, Probed, Replay, Session};
use tenure_model::{Function, Param, Version};
use tenure_scenario::{Scenario, Site};

/// The deadline is divided by this for a scenario with nothing to compile and no long command.
const LIGHT_WORK: u32 = 5;

pub(crate) struct Harness<'a> {
    launcher: &'a Launcher,
    on: &'a Probed,
    plan: &'a Plan,
    session: Session<'a>,
    /// The patience of a quick run.
    pub first_patience: Duration,
    /// A run is given up once this is set.
    pub stop: Arc<AtomicBool>,
}

impl<'a> Harness<'a> {
    pub fn new(launcher: &'a Launcher, on: &'a Probed, plan: &'a Plan) -> Harness<'a> {
        let session = if plan.fresh { Session::fresh } else { Session::warm }(launcher, on);
        let (first_patience, stop) = (plan.options.patience, plan.options.interrupted.clone());
        Harness { launcher, on, plan, session, first_patience, stop }
    }

    /// In the warm process, with little patience.
    pub fn run_quickly(&mut self, scenario: &Scenario, seed: u64) -> Result<Replay, Error> {
        let mut options = self.options(scenario, seed);
        let share = self.first_patience.div_duration_f64(options.patience);
        options.deadline = options.deadline.mul_f64((2.0 * share).min(1.0));
        options.patience = self.first_patience;
        self.session.run(scenario, &options)
    }

    /// In a new process, with all the patience.
    pub fn run_in_new_process(&self, scenario: &Scenario, seed: u64) -> Result<Replay, Error> {
        self.launcher.run(self.on, scenario, &self.options(scenario, seed))
    }

    /// Starts the process, and sets the first patience to twice what a context takes on this driver.
    pub fn calibrate(&mut self) {
        const BRIEF: Duration = Duration::from_millis(50);
        let mut least = Duration::ZERO;
        if self.on.driver.provider.is_none() && !self.on.capabilities.simulated && !self.plan.fresh
        {
            let text = "opencl 1.1; context = clCreateContext(); clReleaseContext(context)";
            let scenario = tenure_scenario::parse(text).expect("the text is fixed");
            let mut time = || {
                let began = Instant::now();
                let _ = self.run_quickly(&scenario, 0);
                began.elapsed()
            };
            // The first run starts the process, and another may meet a busy moment.
            time();
            least = time();
            if least > BRIEF {
                least = least.min(time());
            }
        }
        self.first_patience = self.plan.options.patience.min(2 * least);
    }

    pub fn restart(&mut self) {
        self.session.restart();
    }

    /// Starts a process now if a failure has ended the last, so that the failure is charged for it.
    pub fn recover(&mut self, version: Version) {
        let nothing = tenure_scenario::parse(&format!("{} {version}", version.api()));
        if let (Ok(nothing), false) = (nothing, self.plan.fresh) {
            // If it cannot start, the next run says so.
            let _ = self.run_quickly(&nothing, 0);
        }
    }

    fn options(&self, scenario: &Scenario, seed: u64) -> Options {
        let computes = |site: &Site| {
            let function = site.call.function;
            matches!(function, Function::BuildProgram | Function::CompileProgram)
                || site.call.flag(Param::Long)
        };
        let mut options = self.plan.options(self.on, scenario.version);
        (options.seed, options.interrupted) = (seed, self.stop.clone());
        if !scenario.sites.iter().any(computes) {
            options.deadline /= LIGHT_WORK;
        }
        options
    }
}
