//! The callbacks and deletions that chaos has taken over, and when each is due.

use super::chooser::{Delivery, Site};
use super::graph::Id;
use super::plan::Liberty;
use super::state::State;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

/// How many jobs wait for a call to run in. Older ones are left to their timers.
const MAX_INLINE: usize = 64;

/// A function of the program's, with its user data.
#[derive(Clone, Copy)]
pub struct Function(pub usize, pub usize);

#[derive(Clone, Copy)]
pub enum Work {
    Event {
        function: Function,
        status: i32,
        command: Option<Id>,
    },
    /// After a link, chaos has a reference of its own to the program.
    Build {
        function: Function,
        is_link: bool,
    },
    /// The last release of an object, in or after which the driver runs destructor callbacks.
    Delete,
}

pub struct Job {
    pub work: Work,
    pub object: usize,
    pub is_pinned: bool,
    pub site: Site,
    pub delivery: Delivery,
    /// It can run once the driver has called back, and the call that registers it has succeeded.
    pub is_raised: bool,
    pub is_registered: bool,
    /// The driver need not call back.
    pub is_excused: bool,
    due: Option<Instant>,
}

/// A destructor callback. Chaos never puts one off, since the driver could then give the object's
/// address to another first.
pub struct Destructor {
    pub function: Function,
    pub context: usize,
}

/// A call that deletes an object, and would run its destructor callbacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Releasing,
    Free,
    /// A driver's thread has handed this callback over, and waits until it has run.
    Given(Id),
}

#[derive(Default)]
pub struct Jobs {
    pub all: BTreeMap<Id, Job>,
    due: BTreeSet<(Instant, Id)>,
    pub inline: VecDeque<Id>,
    /// How many calls are waiting for commands, and the late jobs that are to come after the next
    /// of them returns.
    pub waits: u32,
    behind_waits: Vec<Id>,
    /// For each site, the late callback whose other party the recorder has yet to hear of.
    untold: BTreeMap<u64, Id>,
    /// How many run on the background threads.
    pub running: u32,
    pub destructors: BTreeMap<Id, Destructor>,
    /// The calls of the program's that are deleting an object, by that object.
    pub hosts: BTreeMap<usize, Host>,
}

impl Job {
    pub fn new(work: Work, object: usize, site: Site, delivery: Delivery) -> Job {
        let (is_pinned, is_raised, is_registered) = (false, false, false);
        Job {
            work,
            object,
            is_pinned,
            site,
            delivery,
            is_raised,
            is_registered,
            is_excused: false,
            due: None,
        }
    }

    pub fn command(&self) -> Option<Id> {
        if let Work::Event { command, .. } = self.work { command } else { None }
    }

    pub fn can_run(&self) -> bool {
        self.is_raised && self.is_registered
    }
}

impl Jobs {
    pub fn next_due(&self) -> Option<(Instant, Id)> {
        self.due.first().copied()
    }

    /// No call is to wait for it, unless it has come already.
    pub fn excuse(&mut self, id: Id) {
        if let Some(job) = self.all.get_mut(&id).filter(|job| !job.is_raised) {
            job.is_excused = true;
            self.inline.retain(|&other| other != id);
        }
    }

    pub fn take(&mut self, id: Id) -> Option<Job> {
        let job = self.all.remove(&id)?;
        job.due.into_iter().for_each(|due| _ = self.due.remove(&(due, id)));
        self.inline.retain(|&other| other != id);
        Some(job)
    }
}

impl State {
    pub fn delivery(&mut self, site: Site) -> Delivery {
        if self.leaving.is_some() { Delivery::Bare } else { self.chooser.delivery(site) }
    }

    pub fn add_job(&mut self, job: Job) -> Id {
        let id = self.graph.next_id();
        match job.delivery {
            Delivery::Inline { .. } => {
                self.jobs.inline.drain(..self.jobs.inline.len().saturating_sub(MAX_INLINE));
                self.jobs.inline.push_back(id);
            }
            Delivery::Late if self.chooser.lacks_party(Liberty::LateCallback, job.site) => {
                self.jobs.untold.insert(job.site.key, id);
            }
            _ => {}
        }
        self.jobs.all.insert(id, job);
        id
    }

    /// Sets a job's timer, if it can run. An inline one has a timer in case no call comes.
    pub fn schedule(&mut self, id: Id) {
        let Some(job) = self.jobs.all.get(&id).filter(|job| job.can_run()) else { return };
        let (is_late, mut delay) = (job.delivery == Delivery::Late, self.chooser.delay(job.site));
        if is_late && self.jobs.waits > 0 {
            // The wait may need the callback in a way that chaos cannot see.
            delay = (32 * delay).min(4 * self.chooser.plan.delay);
            self.jobs.behind_waits.push(id);
        }
        let now = Instant::now();
        self.set_due(id, if self.leaving.is_some() { now } else { now + delay });
    }

    pub fn set_due(&mut self, id: Id, when: Instant) {
        let Some(job) = self.jobs.all.get_mut(&id).filter(|job| job.can_run()) else { return };
        job.due.replace(when).into_iter().for_each(|due| _ = self.jobs.due.remove(&(due, id)));
        self.jobs.due.insert((when, id));
        self.clock.wake_by(when);
    }

    /// A call that has waited for commands is about to return.
    pub fn end_wait(&mut self, party: Site) {
        for id in std::mem::take(&mut self.jobs.behind_waits) {
            if let Some(job) = self.jobs.all.get(&id) {
                let due = Instant::now() + self.chooser.delay(job.site);
                self.set_due(id, due);
            }
        }
        self.note_late_callbacks(party);
    }

    /// This call tells the program that events have ended, though their callbacks have not run.
    pub fn note_late_callbacks(&mut self, party: Site) {
        let State { jobs: Jobs { untold, all, .. }, chooser, graph, .. } = self;
        untold.retain(|_, id| match all.get(id) {
            Some(&Job { work: Work::Event { command, .. }, site, is_raised, .. }) => {
                let is_due = is_raised || command.is_none_or(|id| graph.has_ended(id));
                if is_due {
                    chooser.tell_party(Liberty::LateCallback, site, party);
                }
                !is_due
            }
            _ => false,
        });
    }

    /// `party` is the call that has let go of the objects.
    pub fn schedule_deletions(&mut self, party: Option<Site>) {
        while let Some((object, site)) = self.objects.doomed.pop() {
            let delivery = self.delivery(site);
            if delivery == Delivery::Bare {
                self.objects.delete(object);
                continue;
            }
            if let Some(party) = party {
                self.chooser.tell_party(Liberty::LateCallback, site, party);
            }
            let mut job = Job::new(Work::Delete, object, site, delivery);
            (job.is_raised, job.is_registered) = (true, true);
            let id = self.add_job(job);
            self.schedule(id);
        }
    }
}
