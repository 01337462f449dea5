//! The workers of a hunt, each with a process of its own, and the clock that they work to.

use crate::backlog::Turn;
use crate::budget::Phase;
use crate::case::{Case, Failure, add_claim};
use crate::cause::{first_fault, was_costly};
use crate::harness::Harness;
use crate::ledger::Ledger;
use crate::observe::observe;
use crate::pattern::Pattern;
use crate::stream::Draw;
use crate::triage::Standing;
use crate::{Cause, Plan, Tally};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};
use tenure_drivers::{Launcher, Probed, Replay};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const CLOCK_INTERVAL: Duration = Duration::from_millis(20);
/// The percentage of the time after which shrinking comes before finding.
const LATE: u32 = 90;
/// What concluding a failure takes besides the patience, roughly. Shrinking ends early enough to
/// conclude all that it leaves, but never before the last fifth of the time.
const FOR_CONCLUDING: Duration = Duration::from_millis(1500);
/// How long the last failures may take to confirm once the time is up, besides the patience.
const GRACE: Duration = Duration::from_secs(3);
/// A search that concluding needs gets at least this.
const SHORTEST_SEARCH: Duration = Duration::from_millis(500);
const LONGEST_SEARCH: Duration = Duration::from_secs(20);

/// News from a hunt.
#[derive(Debug)]
pub enum Event {
    Progress(Box<Tally>),
    /// A cause and its number. One that has an earlier one's number has fewer calls, and replaces it.
    Found(usize, Box<Cause>),
    /// The plan's expected failure with this index has come again. It has not been shrunk.
    Expected(usize, Box<Cause>),
}

struct Campaign<'a> {
    launcher: &'a Launcher,
    on: &'a Probed,
    plan: &'a Plan,
    jobs: u32,
    began: Instant,
    ledger: Mutex<Ledger>,
    /// These end the runs in progress: the first those that find or shrink, the second those that confirm.
    stop: Arc<AtomicBool>,
    stop_all: Arc<AtomicBool>,
}

enum Task {
    Find(Box<Draw>),
    Shrink(Box<Case>, Turn),
    Conclude(Box<Case>, Turn),
}

/// Hunts until the plan's time or scenarios are used up, or its options say that it is interrupted.
///
/// `report` is called on the calling thread.
pub fn hunt(launcher: &Launcher, on: &Probed, plan: &Plan, mut report: impl FnMut(Event)) -> Tally {
    let jobs = plan.jobs(on);
    let campaign = &Campaign {
        launcher,
        on,
        plan,
        jobs: jobs.try_into().unwrap_or(u32::MAX),
        began: Instant::now(),
        ledger: Mutex::new(Ledger::new(on, plan)),
        stop: Arc::default(),
        stop_all: Arc::default(),
    };
    thread::scope(|scope| {
        let (sender, events) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs) {
            scope.spawn(move || campaign.work(&sender));
        }
        // `report` may take its time, so the clock has a thread of its own.
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(CLOCK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                campaign.watch_clock();
            }
        });
        loop {
            match events.recv_timeout(PROGRESS_INTERVAL) {
                Ok(event) => report(event),
                Err(RecvTimeoutError::Timeout) => report(Event::Progress(campaign.tally().into())),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
    });
    campaign.tally()
}

impl Campaign<'_> {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("a worker's panic ends the hunt")
    }

    fn tally(&self) -> Tally {
        Tally { elapsed: self.began.elapsed(), ..self.ledger().tally() }
    }

    fn watch_clock(&self) {
        let (elapsed, plan) = (self.began.elapsed(), self.plan);
        let is_interrupted = plan.options.interrupted.load(Relaxed);
        let latest = plan.duration.saturating_add(GRACE + plan.options.patience);
        let must_end = is_interrupted || elapsed >= latest;
        // A driver may take longer to start than a short hunt has.
        let is_over = elapsed >= plan.duration && self.ledger().has_run();
        self.stop.fetch_or(must_end || is_over, Relaxed);
        self.stop_all.fetch_or(must_end, Relaxed);
    }

    /// The time that the jobs have had together.
    fn time(&self) -> Duration {
        self.began.elapsed().saturating_mul(self.jobs)
    }

    /// When a search that begins now must end: it gets half of the time that is left.
    fn deadline(&self) -> Instant {
        let left = self.plan.duration.saturating_sub(self.began.elapsed());
        let left = if self.stop.load(Relaxed) { Duration::ZERO } else { left };
        Instant::now() + (left / 2).clamp(SHORTEST_SEARCH, LONGEST_SEARCH)
    }

    fn phase(&self, ledger: &Ledger) -> Phase {
        let Plan { duration, causes, ref options, .. } = *self.plan;
        let turns = (ledger.backlog.unexplained().count() as u32).div_ceil(self.jobs);
        let closing = duration - ((FOR_CONCLUDING + options.patience) * turns).min(duration / 5);
        match self.began.elapsed() {
            elapsed if elapsed >= closing || self.stop.load(Relaxed) => Phase::Closing,
            _ if ledger.stream.is_spent() => Phase::Draining,
            elapsed if elapsed >= duration / 100 * LATE || ledger.prospects() >= causes => {
                Phase::Late
            }
            _ => Phase::Finding,
        }
    }

    fn next_task(&self, harness: &mut Harness) -> Option<Task> {
        let ledger = &mut *self.ledger();
        if ledger.triage.reported() >= self.plan.causes {
            self.stop.store(true, Relaxed);
            return None;
        }
        harness.first_patience = harness.first_patience.max(ledger.patience);
        harness.stop = self.stop.clone();
        let phase = self.phase(ledger);
        match ledger.backlog.take(phase, self.time()) {
            Some((case, true, turn)) => Some(Task::Conclude(case.into(), turn)),
            Some((case, false, turn)) => Some(Task::Shrink(case.into(), turn)),
            None if self.stop.load(Relaxed) => None,
            None => ledger.draw().map(|draw| Task::Find(draw.into())),
        }
    }

    /// A worker that leaves has nothing to do, and whoever makes more work is there to do it.
    fn work(&self, events: &Sender<Event>) {
        let mut harness = Harness::new(self.launcher, self.on, self.plan);
        harness.stop = self.stop.clone();
        harness.calibrate();
        while let Some(task) = self.next_task(&mut harness) {
            let began = Instant::now();
            match task {
                Task::Find(draw) => {
                    let case = self.find(*draw, &mut harness);
                    self.ledger().enter_search(case, began.elapsed());
                }
                Task::Shrink(mut case, turn) => {
                    case.advance(&mut harness, self.deadline());
                    self.ledger().give_back(*case, &turn, began.elapsed());
                }
                Task::Conclude(case, turn) => self.conclude(*case, &turn, &mut harness, events),
            }
        }
    }

    /// Runs one generated scenario, and gives its failure if that is worth a look.
    fn find(&self, draw: Draw, harness: &mut Harness) -> Option<Case> {
        let is_novel = draw.is_novel;
        let generated = draw.generate(self.on, self.plan, |scenario| {
            let pattern = Pattern::of(scenario);
            self.ledger().admits(&pattern, is_novel, self.time())
        })?;
        let run = match harness.run_quickly(&generated.scenario, generated.delay_seed) {
            Ok(Replay::Ran(run)) => *run,
            Ok(Replay::Unsupported(reason)) => return self.ledger().note_unsupported(&reason),
            Err(error) => return self.ledger().note_error(error.to_string()),
        };
        if self.stop.load(Relaxed) && run.judgement.inconclusive.is_some() {
            return None;
        }
        let observation = observe(&generated.scenario, &run.records);
        self.ledger().enter_run(&generated, &run, &observation);
        if was_costly(&run) && !self.stop.load(Relaxed) {
            harness.recover(generated.scenario.version);
        }
        // A dispute that does not count is shrunk only so that its repeats can be skipped.
        first_fault(&run).filter(|fault| self.plan.counts(fault.disputed) || was_costly(&run))?;
        let failure = Failure { scenario: generated.scenario, run, seed: generated.delay_seed };
        Some(Case::new(failure, generated.semantics, generated.number))
    }

    fn conclude(&self, case: Case, turn: &Turn, harness: &mut Harness, events: &Sender<Event>) {
        let (began, earlier, rests_on_a_wait) =
            (Instant::now(), case.spent, case.rests_on_a_wait());
        let known = self.ledger().triage.cause_of(&case.fingerprint);
        if !self.ledger().is_news(&case) {
            return self.ledger().dismiss(case, turn);
        }
        harness.stop = self.stop_all.clone();
        let Some(mut cause) = case.confirm(harness, self.deadline()) else {
            // The process may have been the cause.
            harness.restart();
            return self.ledger().enter_miss(turn, earlier, began.elapsed(), rests_on_a_wait);
        };
        if !matches!(known, Some((_, Standing::Expected { .. }))) {
            let semantics = self.plan.semantics(self.on, cause.version);
            add_claim(&mut cause, &semantics, self.deadline());
        }
        // It is sent under the lock, so that a smaller scenario never comes before a larger.
        let mut ledger = self.ledger();
        if let Some(event) = ledger.enter_cause(cause, turn, earlier, began.elapsed()) {
            // The receiver outlives the workers.
            let _ = events.send(event);
        }
    }
}
