//! What the user hears while the program runs: findings as they happen, and the live objects.

use crate::stream::Sink;
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use tenure_judge::{Finding, Frame, Held};

/// How long a provisional finding must stand before it is announced. Most that are withdrawn go sooner.
const PROBATION: Duration = Duration::from_secs(1);

/// Hears of a run while it goes on.
pub trait Observer {
    /// Something that a waiting user should know.
    fn tell(&mut self, text: &str);

    /// New findings of one process. `driver` is the name of the one behind the run's first context.
    fn found(&mut self, findings: Vec<Finding>, stage: Stage, driver: Option<&str>) -> Concern;

    /// What a process holds, each group with the stack that created it.
    fn holds(&mut self, process: Holder, objects: Vec<(Held, Vec<Frame>)>);
}

/// How final an announced finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Later calls may withdraw it, or prove it.
    Provisional,
    /// It stands, and its count may grow.
    Standing,
    /// Its process has ended.
    Final,
}

/// What findings mean for [`Options::breaks`](crate::Options::breaks).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    None,
    /// Worth a stop in a debugger.
    Doubt,
    /// They fail the run, so with no debugger they end the process.
    Fault,
}

/// The process whose objects are listed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Holder<'a> {
    /// Counted from 1, as in findings.
    pub number: u64,
    pub command: &'a str,
    pub has_ended: bool,
}

/// How far one process's findings have been announced.
#[derive(Default)]
pub(crate) struct Announcer {
    seen: usize,
    /// The provisional findings that are held back, each with when it is due.
    on_probation: VecDeque<(usize, Instant)>,
}

impl Announcer {
    /// `stage` is that of the new findings that are not provisional.
    #[inline]
    pub fn announce(&mut self, process: u64, stage: Stage, sink: &mut Sink) -> Concern {
        let count = sink.judge.finding_count(process);
        if sink.observer.is_none() || count == self.seen && self.on_probation.is_empty() {
            return Concern::None;
        }
        let new = std::mem::replace(&mut self.seen, count)..count;
        let is_provisional = |&number: &usize| sink.judge.is_provisional(process, number);
        let (provisional, settled): (Vec<_>, Vec<_>) = new.partition(is_provisional);
        // A thread that is to stop in its call cannot wait.
        let now = Instant::now();
        let due = if sink.options.breaks { now } else { now + PROBATION };
        self.on_probation.extend(provisional.into_iter().map(|number| (number, due)));
        let ripe =
            self.on_probation.partition_point(|&(_, due)| due <= now && stage != Stage::Final);
        let ripe: Vec<_> = self.on_probation.drain(..ripe).map(|(number, _)| number).collect();
        let concern = sink.announce(process, &settled, stage);
        concern.max(sink.announce(process, &ripe, Stage::Provisional))
    }
}

impl Sink<'_> {
    /// A stack, as far as findings show it.
    pub fn frames(&self, site: u64) -> Vec<Frame> {
        self.judge.shown(&self.stacks.frames(site))
    }

    pub fn tell(&mut self, text: &str) {
        self.observer.iter_mut().for_each(|observer| observer.tell(text));
    }

    fn announce(&mut self, process: u64, numbers: &[usize], stage: Stage) -> Concern {
        let findings = self.judge.interim_findings(process, numbers, &|site| self.frames(site));
        let driver =
            self.driver.as_ref().or(self.provider.as_ref()).map(|driver| driver.name.as_str());
        let observer = self.observer.as_mut().filter(|_| !findings.is_empty());
        observer.map_or(Concern::None, |observer| observer.found(findings, stage, driver))
    }

    pub fn list_objects(&mut self, process: Holder) {
        let Some(observer) = self.observer.take() else { return };
        let held = self.judge.held_objects(process.number).into_iter();
        observer.holds(process, held.map(|held| (held.clone(), self.frames(held.site))).collect());
        self.observer = Some(observer);
    }
}
