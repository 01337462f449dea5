//! The workers of a hunt, each with a process of its own.

use crate::cause::{Pattern, Symptom, was_costly};
use crate::reducer::{Harness, Reducer};
use crate::stream::{Generated, Stream};
use crate::triage::Triage;
use crate::{Cause, Plan, Tally};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};
use tenure_drivers::{Launcher, Probed, Replay, Run, Session};
use tenure_model::Party;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// The patience of a first try. A failure is then confirmed with the full patience.
const FIRST_PATIENCE: Duration = Duration::from_millis(100);
/// What a new process costs, roughly. It is charged to the failure that made it necessary.
const RESTART: Duration = Duration::from_millis(200);
/// How long shrinking may go on once the hunt's time is up.
const GRACE: Duration = Duration::from_secs(5);

/// News from a hunt.
#[derive(Debug)]
pub enum Event {
    Progress(Tally),
    /// A cause and its number. One that has an earlier one's number has fewer calls, and replaces it.
    Found(usize, Box<Cause>),
}

struct Campaign<'a> {
    launcher: &'a Launcher,
    on: &'a Probed,
    plan: &'a Plan,
    began: Instant,
    stream: Mutex<Stream<'a>>,
    triage: Mutex<Triage>,
    /// The numbers of the causes that have been reported.
    found: Mutex<BTreeSet<usize>>,
    /// It grows whenever the driver turns out to have been only slow.
    patience: Mutex<Duration>,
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
        began: Instant::now(),
        stream: Mutex::new(Stream::new(on, plan)),
        triage: Mutex::new(Triage::new(jobs)),
        found: Mutex::default(),
        patience: Mutex::new(FIRST_PATIENCE.min(plan.options.patience)),
    };
    thread::scope(|scope| {
        let (sender, events) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs) {
            scope.spawn(move || campaign.work(&sender));
        }
        loop {
            match events.recv_timeout(PROGRESS_INTERVAL) {
                Ok(event) => report(event),
                Err(RecvTimeoutError::Timeout) => {
                    let tally = lock(&campaign.triage).tally();
                    report(Event::Progress(tally));
                }
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
    });
    lock(&campaign.triage).tally()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a worker's panic ends the hunt")
}

impl Campaign<'_> {
    fn work(&self, events: &Sender<Event>) {
        let session = if self.plan.fresh { Session::fresh } else { Session::warm };
        let mut session = session(self.launcher, self.on);
        while self.should_continue() {
            let Some(next) = lock(&self.stream).next() else { return };
            if let Some(found) =
                next.and_then(|generated| self.run_generated(&generated, &mut session))
            {
                // The receiver outlives the workers.
                let _ = events.send(found);
            }
        }
    }

    fn should_continue(&self) -> bool {
        self.began.elapsed() < self.plan.duration
            && lock(&self.found).len() < self.plan.causes
            && !self.is_interrupted()
    }

    fn is_interrupted(&self) -> bool {
        self.plan.options.interrupted.load(Relaxed)
    }

    fn run_generated<'a>(
        &'a self,
        generated: &Generated,
        session: &mut Session<'a>,
    ) -> Option<Event> {
        let pattern = Pattern::of(&generated.scenario);
        if lock(&self.triage).should_skip(&pattern) {
            lock(&self.triage).tally.skipped += 1;
            return None;
        }
        let began = Instant::now();
        let mut harness = Harness {
            launcher: self.launcher,
            on: self.on,
            session,
            options: self.plan.options(self.on, generated.version),
            first_patience: *lock(&self.patience),
        };
        let run =
            self.count(generated, harness.run_quickly(&generated.scenario, generated.delay_seed))?;
        // A dispute that does not count is shrunk only so that its repeats can be skipped.
        let symptom =
            Symptom::of(&run).filter(|symptom| self.counts(*symptom) || was_costly(&run))?;
        harness.session.restart();
        lock(&self.triage)
            .begin_shrinking(symptom, &pattern, began.elapsed() + RESTART)
            .then_some(())?;

        let found = self.reduce(generated, run, symptom, harness);
        lock(&self.triage).end_shrinking(symptom, began.elapsed());
        session.restart();
        found
    }

    fn counts(&self, symptom: Symptom) -> bool {
        self.plan.strict || !symptom.disputed
    }

    /// Enters a generated scenario's run in the tally.
    fn count(
        &self,
        generated: &Generated,
        replay: Result<Replay, tenure_drivers::Error>,
    ) -> Option<Run> {
        let tally = &mut lock(&self.triage).tally;
        let (run, obstacle) = match replay {
            _ if self.is_interrupted() => return None,
            Ok(Replay::Unsupported(_)) => return None,
            Err(error) => (None, Some(error.to_string())),
            Ok(Replay::Ran(run)) => {
                let mut findings = run.judgement.findings.iter();
                // The scenario is legal, so a misuse must come of something that the driver did.
                let misuse =
                    findings.next().filter(|found| found.rule.party() == Party::Application);
                let misuse = misuse.map(|found| format!("the run ended in {}", found.rule));
                let obstacle = run.judgement.inconclusive.clone().or(misuse);
                (Some(*run), obstacle)
            }
        };
        tally.scenarios += 1;
        match obstacle {
            Some(reason) => *tally.inconclusive.entry(reason).or_default() += 1,
            None => tally.coverage.add(generated.exercises),
        }
        run
    }

    fn reduce(
        &self,
        generated: &Generated,
        run: Run,
        symptom: Symptom,
        harness: Harness,
    ) -> Option<Event> {
        let time_left =
            self.plan.duration.saturating_add(GRACE).saturating_sub(self.began.elapsed());
        let semantics = self.plan.semantics(self.on, generated.version);
        let mut reducer = Reducer::new(harness, semantics, generated, run, symptom, time_left);
        reducer.shrink();
        let pattern = Pattern::of(reducer.scenario());
        if !self.counts(symptom) || !lock(&self.triage).is_improvement(symptom, &pattern) {
            let mut triage = lock(&self.triage);
            triage.tally.repeats += u64::from(self.counts(symptom));
            triage.enter(symptom, pattern);
            return None;
        }
        let rests_on_a_wait = reducer.rests_on_a_wait();
        let Some(cause) = reducer.conclude() else {
            lock(&self.triage).tally.unconfirmed += 1;
            let mut patience = lock(&self.patience);
            *patience =
                self.plan.options.patience.min(*patience * (1 + u32::from(rests_on_a_wait)));
            return None;
        };
        let number = lock(&self.triage).enter(symptom, pattern);
        lock(&self.found).insert(number);
        Some(Event::Found(number, Box::new(cause)))
    }
}
