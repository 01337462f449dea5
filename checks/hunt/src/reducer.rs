//! From one failed run to a cause: shrinking, measuring and confirming.

use crate::cause::{Symptom, first_fault, was_costly};
use crate::stream::Generated;
use crate::{Cause, Rate, claim, legality, naming, shrink};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tenure_drivers::{Error, Launcher, Options, Probed, Replay, Run, Session};
use tenure_judge::Finding;
use tenure_model::{Function, Param, Rule, Semantics};
use tenure_scenario::{Scenario, Site};

/// The most time for shrinking one failure.
const LONGEST: Duration = Duration::from_secs(40);
/// A failure's rate is measured until this many runs have failed.
const FAILURES: u32 = 20;
/// The same, for a failure that ends its process or uses up a wait.
const COSTLY_FAILURES: u32 = 3;
const MOST_RUNS: u32 = 200;
const MOST_TRIES: u32 = 60;
/// How long after the time for shrinking a rare failure is still tried in new processes.
const OVERTIME: Duration = Duration::from_secs(3);

/// The deadline is divided by this for a scenario with nothing to compile and no long command.
const LIGHT_WORK: u32 = 5;

/// The means of running a scenario.
pub(crate) struct Harness<'a, 'session> {
    pub launcher: &'a Launcher,
    pub on: &'a Probed,
    pub session: &'session mut Session<'a>,
    pub options: Options,
    pub first_patience: Duration,
}

impl Harness<'_, '_> {
    /// In the warm process, with little patience.
    pub fn run_quickly(&mut self, scenario: &Scenario, seed: u64) -> Result<Replay, Error> {
        let mut options = self.options(scenario, seed);
        let share = self.first_patience.div_duration_f64(options.patience);
        options.deadline = options.deadline.mul_f64((2.0 * share).min(1.0));
        options.patience = self.first_patience;
        self.session.run(scenario, &options)
    }

    /// In a new process, with all the patience.
    fn run_in_new_process(&self, scenario: &Scenario, seed: u64) -> Result<Replay, Error> {
        self.launcher.run(self.on, scenario, &self.options(scenario, seed))
    }

    fn options(&self, scenario: &Scenario, seed: u64) -> Options {
        let computes = |site: &Site| {
            site.call.function == Function::BuildProgram || site.call.flag(Param::Long)
        };
        let mut options = self.options.clone();
        options.seed = seed;
        if !scenario.sites.iter().any(computes) {
            options.deadline /= LIGHT_WORK;
        }
        options
    }
}

struct Failure {
    scenario: Scenario,
    run: Run,
    seed: u64,
}

impl Failure {
    fn finding(&self) -> &Finding {
        first_fault(&self.run).expect("a failure has a finding")
    }
}

pub(crate) struct Reducer<'a, 'session> {
    harness: Harness<'a, 'session>,
    semantics: Semantics,
    symptom: Symptom,
    found_in: u64,
    /// The generated scenario, which is legal.
    original: Failure,
    /// Each is smaller than the one before.
    smaller: Vec<Failure>,
    /// That of the smallest.
    rate: Rate,
    is_minimal: bool,
    /// The failure does not come in a used process, as when it depends on the state of the heap.
    needs_new_process: bool,
    stops_at: Instant,
}

impl<'a, 'session> Reducer<'a, 'session> {
    pub fn new(
        harness: Harness<'a, 'session>,
        semantics: Semantics,
        generated: &Generated,
        run: Run,
        symptom: Symptom,
        time_left: Duration,
    ) -> Self {
        let mut scenario = generated.scenario.clone();
        // Shrinking may bring in a newer function.
        scenario.version = semantics.version();
        Reducer {
            harness,
            semantics,
            symptom,
            found_in: generated.number,
            original: Failure { scenario, run, seed: generated.delay_seed },
            smaller: Vec::new(),
            rate: Rate::default(),
            is_minimal: false,
            needs_new_process: false,
            stops_at: Instant::now() + time_left.min(LONGEST),
        }
    }

    fn smallest(&self) -> &Failure {
        self.smaller.last().unwrap_or(&self.original)
    }

    pub fn scenario(&self) -> &Scenario {
        &self.smallest().scenario
    }

    pub fn rests_on_a_wait(&self) -> bool {
        self.smallest().finding().waited_ms.is_some()
    }

    fn is_interrupted(&self) -> bool {
        self.harness.options.interrupted.load(Relaxed)
    }

    fn must_stop(&self) -> bool {
        Instant::now() >= self.stops_at || self.is_interrupted()
    }

    fn run_quickly(&mut self, scenario: &Scenario, seed: u64) -> Option<Run> {
        if self.needs_new_process {
            self.harness.session.restart();
        }
        let replay = self.harness.run_quickly(scenario, seed);
        self.failed_run(replay)
    }

    /// Whether a new process shows the failure that a used one does not.
    fn turn_to_new_processes(&mut self) -> bool {
        let (scenario, seed) = (self.scenario().clone(), self.smallest().seed);
        !std::mem::replace(&mut self.needs_new_process, true)
            && self.run_quickly(&scenario, seed).is_some()
    }

    fn failed_run(&self, replay: Result<Replay, Error>) -> Option<Run> {
        let Ok(Replay::Ran(run)) = replay else { return None };
        (Symptom::of(&run) == Some(self.symptom)).then_some(*run)
    }

    /// First supposes that the failure always comes. If it does not, shrinks on with more tries.
    pub fn shrink(&mut self) {
        let mut tries = 1;
        loop {
            self.shrink_with(tries);
            self.is_minimal = !self.must_stop();
            while !self.smaller.is_empty() && !legality::is_legal(self.scenario(), &self.semantics)
            {
                self.smaller.pop();
                self.is_minimal = false;
            }
            self.rate = self.measure();
            if self.rate.failures == 0 && !self.must_stop() && self.turn_to_new_processes() {
                continue;
            }
            let needed = self.rate.runs_to_see().min(MOST_TRIES);
            if needed <= tries || self.rate.failures == 0 || self.must_stop() {
                self.is_minimal &= needed <= tries;
                return;
            }
            tries = needed.max(2 * tries).min(MOST_TRIES);
        }
    }

    fn shrink_with(&mut self, tries: u32) {
        let (scenario, line) = (self.scenario().clone(), self.smallest().finding().line);
        let semantics = self.semantics.clone();
        shrink::shrink(&scenario, line, &semantics, &mut |candidate| {
            // Delays go by a call's place, so the seed that worked is only a first guess.
            let seeds = [self.smallest().seed].into_iter().chain(0..).take(tries as usize);
            for seed in seeds {
                if self.must_stop() {
                    return shrink::Answer::Stop;
                }
                let Some(run) = self.run_quickly(candidate, seed) else { continue };
                if !legality::seems_legal(candidate, &semantics) {
                    break;
                }
                self.smaller.push(Failure { scenario: candidate.clone(), run, seed });
                return shrink::Answer::Fails;
            }
            shrink::Answer::Passes
        });
    }

    /// Runs the smallest scenario with the seeds 0, 1, 2 and so on, as `tenure replay` does.
    fn measure(&mut self) -> Rate {
        let scenario = self.scenario().clone();
        let enough = if was_costly(&self.smallest().run) { COSTLY_FAILURES } else { FAILURES };
        let mut rate = Rate::default();
        while rate.failures < enough
            && rate.runs < MOST_RUNS
            && (rate.runs < 3 || !self.must_stop())
        {
            let failed = self.run_quickly(&scenario, rate.runs.into());
            if self.is_interrupted() {
                break;
            }
            rate.failures += u32::from(failed.is_some());
            rate.runs += 1;
        }
        rate
    }

    /// The cause, unless the failure needs a used process or passes with the full patience.
    pub fn conclude(mut self) -> Option<Cause> {
        let named = naming::tidy(self.scenario());
        let seeds = [self.smallest().seed].into_iter().chain(0..);
        let tries =
            if self.rate.failures == 0 { 1 } else { 1 + self.rate.runs_to_see().min(MOST_TRIES) };
        let mut confirmed = None;
        for seed in seeds.take(tries as usize) {
            let replay = self.harness.run_in_new_process(&named, seed);
            confirmed =
                self.failed_run(replay).map(|run| Failure { scenario: named.clone(), run, seed });
            if confirmed.is_some()
                || self.is_interrupted()
                || Instant::now() > self.stops_at + OVERTIME
            {
                break;
            }
        }
        // A trace that breaks a rule is proof by itself. A crash may come of an earlier scenario.
        let is_proof = !self.rests_on_a_wait()
            && (self.symptom.rule != Rule::CallDoesNotCrash
                || self.rate.failures > 1 && self.is_interrupted());
        let failure = confirmed.or(is_proof.then(|| self.smaller.pop().unwrap_or(self.original)))?;
        if self.rate.failures == 0 {
            self.rate = Rate { failures: 1, runs: self.rate.runs + 1 };
        }

        let mut finding = failure.finding().clone();
        let site = failure.scenario.sites.iter().position(|site| Some(site.line) == finding.line);
        let scenario = claim::attach(&failure.scenario, &failure.run, site, &self.semantics);
        finding.line = site.map(|site| scenario.sites[site].line);
        Some(Cause {
            scenario,
            evidence: failure.run.evidence(&finding),
            finding,
            version: self.semantics.version(),
            seed: failure.seed,
            rate: self.rate,
            is_minimal: self.is_minimal,
            found_in: self.found_in,
        })
    }
}
