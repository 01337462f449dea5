//! From one failed run to a cause. A case advances by one run at a time, on whichever worker is free.

use crate::cause::{Fingerprint, Symptom, first_fault, has_many_causes, was_costly};
use crate::harness::Harness;
use crate::lineage::{callback_of, subject};
use crate::observe::observe;
use crate::shrink::Shrinker;
use crate::{Cause, Rate, claim, legality, naming, site};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tenure_drivers::{Error, Replay, Run};
use tenure_generate::Callback;
use tenure_judge::Finding;
use tenure_model::{Class, Kind, Operation, Rule, Semantics};
use tenure_scenario::Scenario;

/// The most time for shrinking one failure.
const LONGEST: Duration = Duration::from_secs(40);
/// The most time for finding its claim.
const LONGEST_FOR_CLAIM: Duration = Duration::from_secs(20);
/// A failure's rate is measured until this many runs have failed, or the first few all have.
const FAILURES: u32 = 20;
const FEW_RUNS: u32 = 5;
/// The same, for a failure that ends its process or uses up a wait.
const COSTLY_FAILURES: u32 = 3;
/// The runs and the time for seeing a failure again, and for measuring its rate.
const MOST_RUNS: u32 = 200;
const TIME_FOR_RUNS: Duration = Duration::from_secs(3);
/// A timeout that does not come again soon was most likely a slow moment.
const MOST_RUNS_FOR_A_WAIT: u32 = 20;
const MOST_TRIES: u32 = 60;

/// What failures that probably share a cause have in common before they are shrunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    pub symptom: Symptom,
    site: Option<String>,
    /// Failing a site, and under a rule with many causes: the family of the call, the class of its
    /// object, and the callback that it is in.
    call: Option<(Operation, Option<Class>, Option<Callback>)>,
}

pub(crate) struct Failure {
    pub scenario: Scenario,
    pub run: Run,
    pub seed: u64,
}

impl Failure {
    fn finding(&self) -> &Finding {
        first_fault(&self.run).expect("a failure has a finding")
    }

    fn fingerprint(&self) -> Fingerprint {
        let site = site::of_run(&self.run, self.finding());
        Fingerprint::new(Symptom::of(self.finding()), site, Some(&self.scenario))
    }

    /// The call that the finding names.
    fn named_site(&self) -> Option<usize> {
        self.scenario.sites.iter().position(|site| Some(site.line) == self.finding().line)
    }

    fn site(&self) -> Option<usize> {
        self.named_site().or_else(|| observe(&self.scenario, &self.run.records).unfinished)
    }
}

enum Stage {
    /// It is run until it fails again.
    Repeating,
    /// With the candidate on trial, and how often that has passed.
    Shrinking(Box<Shrinker>, Option<(Scenario, u32)>),
    Measuring,
    Done,
}

pub(crate) struct Case {
    pub signature: Signature,
    /// That of the smallest failure.
    pub fingerprint: Fingerprint,
    pub spent: Duration,
    semantics: Semantics,
    found_in: u64,
    /// The first is of the generated scenario, which is legal. Each is smaller than the one before.
    failures: Vec<Failure>,
    /// How many of them are known to be legal or to have been followed by one that is.
    legal: usize,
    stage: Stage,
    /// What had been spent when the stage began.
    spent_before_stage: Duration,
    /// How often a candidate must pass to be dismissed.
    tries: u32,
    /// That of the smallest.
    rate: Rate,
    is_minimal: bool,
    /// The failure does not come in a used process, as when it depends on the state of the heap.
    needs_new_process: bool,
}

impl Case {
    pub fn new(mut failure: Failure, semantics: Semantics, found_in: u64) -> Case {
        // Shrinking may bring in a newer function.
        failure.scenario.version = semantics.version();
        let fingerprint = failure.fingerprint();
        let Fingerprint { symptom, site, .. } = fingerprint.clone();
        let is_vague = has_many_causes(symptom.rule) && site.is_none();
        let call = is_vague.then(|| failure.site()).flatten().map(|site| {
            let site = &failure.scenario.sites[site];
            let kind = subject(&site.call).and_then(|object| failure.scenario.kind_of(object));
            (
                site.call.function.operation(),
                kind.map(Kind::class),
                callback_of(&failure.scenario, site.routine),
            )
        });
        Case {
            signature: Signature { symptom, site, call },
            fingerprint,
            spent: Duration::ZERO,
            semantics,
            found_in,
            failures: vec![failure],
            legal: 1,
            stage: Stage::Repeating,
            spent_before_stage: Duration::ZERO,
            tries: 1,
            rate: Rate::default(),
            is_minimal: false,
            needs_new_process: false,
        }
    }

    fn smallest(&self) -> &Failure {
        self.failures.last().expect("the first is never dropped")
    }

    pub fn rests_on_a_wait(&self) -> bool {
        self.smallest().finding().waited_ms.is_some()
    }

    pub fn is_costly(&self) -> bool {
        was_costly(&self.smallest().run)
    }

    pub fn is_minimal(&self) -> bool {
        self.is_minimal
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done) || self.spent >= LONGEST
    }

    /// Makes at most one run. A search that it needs ends by `deadline`.
    pub fn advance(&mut self, harness: &mut Harness, deadline: Instant) {
        let is_new_stage;
        (self.stage, is_new_stage) = match std::mem::replace(&mut self.stage, Stage::Done) {
            Stage::Repeating => {
                self.repeat(harness).map_or((Stage::Repeating, false), |next| (next, true))
            }
            Stage::Shrinking(mut shrinker, trial) => {
                match trial.or_else(|| Some((shrinker.next()?, 0))) {
                    Some(trial) => {
                        let trial = self.try_candidate(harness, &mut shrinker, trial);
                        (Stage::Shrinking(shrinker, trial), false)
                    }
                    None => {
                        self.is_minimal = true;
                        self.drop_illegal(deadline);
                        self.rate = Rate::default();
                        (Stage::Measuring, true)
                    }
                }
            }
            Stage::Measuring => {
                self.measure(harness).map_or((Stage::Measuring, false), |next| (next, true))
            }
            Stage::Done => (Stage::Done, false),
        };
        if is_new_stage {
            self.spent_before_stage = self.spent;
        }
    }

    fn run_quickly(&self, harness: &mut Harness, scenario: &Scenario, seed: u64) -> Option<Run> {
        if self.needs_new_process {
            harness.restart();
        }
        let replay = harness.run_quickly(scenario, seed);
        if matches!(&replay, Ok(Replay::Ran(run)) if was_costly(run)) && !self.needs_new_process {
            harness.recover(scenario.version);
        }
        self.failed_run(replay)
    }

    fn failed_run(&self, replay: Result<Replay, Error>) -> Option<Run> {
        let Ok(Replay::Ran(run)) = replay else { return None };
        Symptom::of(first_fault(&run)?).is_like(self.signature.symptom).then_some(*run)
    }

    /// Delays go by a call's place, so the seed that worked is only a first guess.
    fn seed(&self, attempt: u32) -> u64 {
        attempt.checked_sub(1).map_or(self.smallest().seed, u64::from)
    }

    /// Runs the smallest scenario, and enters that in its rate.
    fn count_a_run(&mut self, harness: &mut Harness, seed: u64) {
        let failed = self.run_quickly(harness, &self.smallest().scenario, seed).is_some();
        if !harness.stop.load(Relaxed) {
            self.rate.failures += u32::from(failed);
            self.rate.runs += 1;
        }
    }

    fn has_run_enough(&self) -> bool {
        let is_doubtful = self.rests_on_a_wait() && self.rate.failures == 0;
        self.rate.runs >= if is_doubtful { MOST_RUNS_FOR_A_WAIT } else { MOST_RUNS }
            || self.rate.runs >= COSTLY_FAILURES
                && self.spent >= self.spent_before_stage + TIME_FOR_RUNS
    }

    /// Gives the next stage, once this one is over. Its last run is in a new process.
    fn repeat(&mut self, harness: &mut Harness) -> Option<Stage> {
        self.needs_new_process = self.has_run_enough();
        let attempt = if self.needs_new_process { 0 } else { self.rate.runs };
        self.count_a_run(harness, self.seed(attempt));
        match self.rate.failures {
            0 => self.needs_new_process.then_some(Stage::Done),
            _ => Some(self.shrink_with((attempt + 1).min(MOST_TRIES))),
        }
    }

    fn shrink_with(&mut self, tries: u32) -> Stage {
        (self.tries, self.is_minimal) = (tries, false);
        let smallest = self.smallest();
        let shrinker = Shrinker::new(&smallest.scenario, smallest.site(), &self.semantics);
        Stage::Shrinking(Box::new(shrinker), None)
    }

    /// Gives the trial back if it must go on.
    fn try_candidate(
        &mut self,
        harness: &mut Harness,
        shrinker: &mut Shrinker,
        (scenario, passes): (Scenario, u32),
    ) -> Option<(Scenario, u32)> {
        let seed = self.seed(passes);
        let Some(run) = self.run_quickly(harness, &scenario, seed) else {
            return (passes + 1 < self.tries).then_some((scenario, passes + 1));
        };
        if legality::seems_legal(&scenario, &self.semantics) {
            shrinker.accept(scenario.clone());
            self.failures.push(Failure { scenario, run, seed });
            self.fingerprint = self.smallest().fingerprint();
            self.rate = Rate { failures: 1, runs: passes + 1 };
        }
        None
    }

    fn drop_illegal(&mut self, deadline: Instant) {
        let time = || deadline.saturating_duration_since(Instant::now()).min(legality::LONGEST);
        while self.failures.len() > self.legal
            && !legality::is_legal(&self.smallest().scenario, &self.semantics, time())
        {
            self.failures.pop();
            (self.fingerprint, self.is_minimal) = (self.smallest().fingerprint(), false);
        }
        self.legal = self.failures.len();
    }

    /// Uses the seeds 0, 1, 2 and so on, as `tenure replay` does. If the failure is rarer than the
    /// shrinking supposed, that goes on with more tries.
    fn measure(&mut self, harness: &mut Harness) -> Option<Stage> {
        self.count_a_run(harness, self.rate.runs.into());
        let Rate { failures, runs } = self.rate;
        let enough = match self.is_costly() {
            true => COSTLY_FAILURES,
            false if failures == runs => FEW_RUNS,
            false => FAILURES,
        };
        (failures >= enough || self.has_run_enough()).then_some(())?;
        if failures == 0 && !std::mem::replace(&mut self.needs_new_process, true) {
            self.rate = Rate::default();
            return Some(Stage::Measuring);
        }
        let needed = self.rate.runs_to_see().min(MOST_TRIES);
        if needed <= self.tries || failures == 0 {
            self.is_minimal &= needed <= self.tries;
            return Some(Stage::Done);
        }
        Some(self.shrink_with(needed.max(2 * self.tries).min(MOST_TRIES)))
    }

    /// The cause with no claim, unless the failure needs a used process or passes with the full
    /// patience. No run but the first is begun after `deadline`.
    pub fn confirm(mut self, harness: &mut Harness, deadline: Instant) -> Option<Cause> {
        self.drop_illegal(deadline);
        let scenario = naming::tidy(&self.smallest().scenario);
        let tries = match self.rate {
            Rate { runs: 0, .. } => COSTLY_FAILURES,
            Rate { failures: 0, .. } => 1,
            rate => 1 + rate.runs_to_see().min(MOST_TRIES),
        };
        let has_time = |&attempt: &u32| {
            attempt == 0 || Instant::now() < deadline && !harness.stop.load(Relaxed)
        };
        let confirmed = (0..tries).take_while(has_time).find_map(|attempt| {
            let seed = self.seed(attempt);
            let run = self.failed_run(harness.run_in_new_process(&scenario, seed))?;
            Some(Failure { scenario: scenario.clone(), run, seed })
        });
        // A trace that breaks a rule is proof by itself. A crash may come of an earlier scenario.
        let is_proof = !self.rests_on_a_wait()
            && (self.signature.symptom.rule != Rule::CallDoesNotCrash
                || self.failures.len() + self.rate.failures as usize > 1
                    && harness.stop.load(Relaxed));
        let failure = confirmed.or_else(|| self.failures.pop().filter(|_| is_proof))?;
        if self.rate.failures == 0 {
            self.rate = Rate { failures: 1, runs: self.rate.runs + 1 };
        }
        Some(Cause {
            finding: failure.finding().clone(),
            scenario: failure.scenario,
            run: Arc::new(failure.run),
            version: self.semantics.version(),
            seed: failure.seed,
            rate: self.rate,
            is_minimal: self.is_minimal,
            found_in: self.found_in,
        })
    }
}

/// Gives a confirmed cause its claim, if one is found by `deadline`.
pub(crate) fn add_claim(cause: &mut Cause, semantics: &Semantics, deadline: Instant) {
    let site = cause.scenario.sites.iter().position(|site| Some(site.line) == cause.finding.line);
    let deadline = deadline.min(Instant::now() + LONGEST_FOR_CLAIM);
    cause.scenario = claim::attach(&cause.scenario, &cause.run, site, semantics, deadline);
    cause.finding.line = site.map(|site| cause.scenario.sites[site].line);
}
