//! Records wait here for a while before the judge gets them. So it can be told what is to come, and
//! what turns out to be one more turn of a loop can be taken back.

use super::intake::Checkpoint;
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use tenure_judge::{Judge, Note, Record, Returned};
use tenure_model::{Completion, Function, Param};

const LENGTH: usize = 8192;
const DELAY: Duration = Duration::from_millis(250);

pub(super) type Arguments = Vec<(Param, u64)>;
pub(super) type Entry = Completion<Option<String>, u64>;

pub(super) enum Step {
    Enter {
        site: u64,
        function: Function,
        args: Arguments,
        operation: Option<u64>,
    },
    Leave(Returned),
    Complete(u64, Box<Entry>),
    Note(Box<Note>),
    Exit,
    Checkpoint(Checkpoint),
    /// The process's objects are to be listed, under this command.
    List(String),
}

/// A step's place in the window, however many have left it since.
#[derive(Clone, Copy)]
pub(super) struct Place(usize);

pub(super) struct Window {
    steps: VecDeque<Option<(u64, Instant, Step)>>,
    passed: usize,
    /// The thread and the time of the item that is being translated.
    pub thread: u64,
    pub time: Instant,
    /// When the rings were last read, which is much later if the judge is behind.
    pub now: Instant,
    /// The entries of receives, which the judge has yet to foresee.
    news: Vec<Record>,
}

impl Window {
    pub fn new(time: Instant) -> Window {
        Window { steps: VecDeque::new(), passed: 0, thread: 0, time, now: time, news: Vec::new() }
    }

    pub fn push(&mut self, step: Step) -> Place {
        self.steps.push_back(Some((self.thread, self.now, step)));
        Place(self.passed + self.steps.len() - 1)
    }

    pub fn note(&mut self, note: Note) {
        self.push(Step::Note(Box::new(note)));
    }

    pub fn enter(&mut self, site: u64, function: Function, args: &[(Param, u64)]) {
        self.push(Step::Enter { site, function, args: args.to_vec(), operation: None });
    }

    /// A call that was recorded once it had succeeded.
    pub fn call(&mut self, site: u64, function: Function, args: &[(Param, u64)], handle: u64) {
        self.enter(site, function, args);
        self.push(Step::Leave(Returned::new(0).handle(handle)));
    }

    pub fn complete(&mut self, operation: u64, entry: Entry, receives: bool) -> Place {
        if receives && !entry.more {
            let completion = entry.clone();
            self.news.push(Record::Completion { thread: self.thread, id: operation, completion });
        }
        self.push(Step::Complete(operation, Box::new(entry)))
    }

    fn at(&mut self, Place(place): Place) -> Option<&mut Option<(u64, Instant, Step)>> {
        self.steps.get_mut(place.checked_sub(self.passed)?)
    }

    /// Takes a send's digest back, unless the judge has had it.
    pub fn withdraw_digest(&mut self, send: Place) {
        if let Some(Some((_, _, Step::Enter { args, .. }))) = self.at(send) {
            args.retain(|&(param, _)| param != Param::Digest);
        }
    }

    /// Gives an entry its digest after all, unless the judge has had it.
    pub fn restore_digest(&mut self, receipt: Place, digest: u64) {
        if let Some(Some((_, _, Step::Complete(_, entry)))) = self.at(receipt) {
            entry.digest = Some(digest);
        }
    }

    /// Takes a call and its return back, and says whether that was still possible.
    pub fn retract(&mut self, call: Place, its_return: Place) -> bool {
        self.at(call).and_then(Option::take).is_some()
            && self.at(its_return).and_then(Option::take).is_some()
    }

    /// The next step that is due, with its thread. With no time given, all are.
    pub fn next(&mut self, now: Option<Instant>, judge: &mut Judge) -> Option<(u64, Step)> {
        self.news.drain(..).for_each(|record| judge.foresee(&record));
        loop {
            let is_early =
                |&(_, time, _): &(u64, Instant, Step)| now.is_some_and(|now| time + DELAY > now);
            if self.steps.len() <= LENGTH && self.steps.front()?.as_ref().is_some_and(is_early) {
                return None;
            }
            self.passed += 1;
            if let Some((thread, _, step)) = self.steps.pop_front()? {
                return Some((thread, step));
            }
        }
    }
}
