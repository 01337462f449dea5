//! A job is all the processes that use libfabric at one time. The judge sees it as one process.
//!
//! ```text
//! rings ──> intake ──> translator ──> window ──> judge
//! ```

mod addresses;
mod entries;
mod expected;
pub mod intake;
pub mod launcher;
mod objects;
mod polling;
mod posts;
mod translator;
mod window;

use crate::live::{Announcer, Concern, Holder, Stage};
use crate::stream::Sink;
use foldhash::HashMap;
use intake::{Checkpoint, Event, Item};
use tenure_judge::{End, Note, THREADS_PER_PROCESS};
use translator::Translator;
use window::Step;

/// The judge's number for the first job, which no process will reach.
const FIRST_JOB: u64 = 1_000_000_001;

/// How a process has left its job.
pub(crate) enum Departure {
    /// By an exit, an `exec` or a signal.
    Ended { leaks: Option<bool> },
    /// On this thread of the judge's, if that is known.
    Crashed { thread: Option<u64>, detail: String },
    /// With notes of where its threads were.
    Stopped(Vec<Note>),
    /// Its later entries are missing.
    Lost,
}

/// The jobs of a run, of which one at most is under way.
#[derive(Default)]
pub(crate) struct Jobs {
    begun: u64,
    current: Option<Job>,
    /// The numbers of objects and operations go on from one job to the next.
    serial: u64,
    /// The checkpoints that have been reached, with their processes and what they mean.
    pub answers: Vec<(u64, Checkpoint, Concern)>,
}

struct Job {
    number: u64,
    translator: Translator,
    announcer: Announcer,
    /// What each thread's steps have brought to light since its last checkpoint.
    concerns: HashMap<u64, Concern>,
    /// The judge takes no more of it.
    has_ended: bool,
}

impl Jobs {
    /// Judges what has a ticket below the horizon, as far as it is due.
    pub fn advance(&mut self, horizon: u64, sink: &mut Sink) {
        let is_urgent = horizon == u64::MAX;
        for item in sink.intake.take(horizon, is_urgent) {
            self.take(item, sink);
        }
        let now = (!is_urgent && !sink.options.breaks).then_some(sink.intake.now);
        if let Some(job) = &mut self.current {
            job.feed(now, &mut self.answers, sink);
            job.announcer.announce(job.number, Stage::Standing, sink);
        }
    }

    fn take(&mut self, item: Item, sink: &mut Sink) {
        let job = self.current.get_or_insert_with(|| {
            self.begun += 1;
            Job {
                number: FIRST_JOB + self.begun - 1,
                translator: Translator::new(self.serial, item.time),
                announcer: Announcer::default(),
                concerns: HashMap::default(),
                has_ended: false,
            }
        });
        let (is_departure, now) = (matches!(item.event, Event::Left(_)), Some(sink.intake.now));
        job.translator.take(item, sink);
        if !is_departure {
            return job.feed(now, &mut self.answers, sink);
        }
        if let Some(ending) = job.translator.ending() {
            job.feed(None, &mut self.answers, sink);
            job.end(ending, sink);
        }
        if job.translator.members.is_empty() {
            self.serial = job.translator.serial;
            self.current = None;
        }
    }
}

impl Job {
    fn feed(
        &mut self,
        now: Option<std::time::Instant>,
        answers: &mut Vec<(u64, Checkpoint, Concern)>,
        sink: &mut Sink,
    ) {
        while let Some((thread, step)) = self.translator.window.next(now, sink.judge) {
            let fed = match step {
                Step::Checkpoint(checkpoint) => {
                    let concern = self.concerns.remove(&thread).unwrap_or(Concern::None);
                    answers.push((thread / THREADS_PER_PROCESS, checkpoint, concern));
                    continue;
                }
                _ if self.has_ended => continue,
                _ if sink.watchdog.has_expired() => {
                    Err("the judge was still behind when it had to stop".to_owned())
                }
                step => sink.judge.process(self.number).and_then(|()| judge(thread, step, sink)),
            };
            self.check(fed, sink);
            if sink.options.breaks {
                let concern = self.announcer.announce(self.number, Stage::Standing, sink);
                let so_far = self.concerns.entry(thread).or_insert(concern);
                *so_far = concern.max(*so_far);
            }
        }
    }

    fn check(&mut self, fed: Result<(), String>, sink: &mut Sink) {
        if let Err(why) = fed {
            sink.gap.get_or_insert(format!("libfabric was not followed to the end: {why}"));
            self.has_ended = true;
        }
    }

    fn end(&mut self, (how, waited_ms, detail): (End, u64, Option<String>), sink: &mut Sink) {
        if !std::mem::replace(&mut self.has_ended, true) {
            let selected = sink.judge.process(self.number);
            let ended = selected.and_then(|()| sink.judge.end(how, waited_ms, detail.as_deref()));
            self.check(ended, sink);
        }
        // What a hang shows is printed with the threads' waits.
        if how != End::Timeout {
            self.announcer.announce(self.number, Stage::Final, sink);
        }
    }
}

fn judge(thread: u64, step: Step, sink: &mut Sink) -> Result<(), String> {
    match step {
        Step::Enter { site, function, args, operation } => {
            sink.calls += 1;
            sink.judge.start(thread, site, function, &args, operation)
        }
        Step::Leave(returned) => sink.judge.leave(thread, returned),
        Step::Complete(operation, entry) => sink.judge.complete(thread, operation, *entry),
        Step::Note(note) => sink.judge.note(*note),
        Step::Exit => sink.judge.exit(thread),
        Step::List(command) => {
            let number = thread / THREADS_PER_PROCESS;
            sink.list_objects(Holder { number, command: &command, has_ended: true });
            Ok(())
        }
        Step::Checkpoint(_) => Ok(()),
    }
}
