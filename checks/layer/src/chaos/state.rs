//! All that chaos knows of one process, under one lock. No call on the driver, and no function of
//! the program's, runs while that lock is held.

use super::chooser::Chooser;
use super::graph::{Graph, Id};
use super::jobs::Jobs;
use super::objects::Objects;
use super::plan::Plan;
use super::poison::Shared;
use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// The plan with which a process begins, or the child of a fork.
static PLAN: OnceLock<Plan> = OnceLock::new();
/// A published one is never freed.
static CURRENT: AtomicPtr<Chaos> = AtomicPtr::new(null_mut());

pub struct Chaos {
    state: Mutex<State>,
    /// Gates have opened, a queue has been flushed, or a callback has come or gone.
    pub changed: Condvar,
}

pub type Guard = MutexGuard<'static, State>;

pub struct State {
    pub chooser: Chooser,
    /// By the numbers of the stacks.
    pub site_keys: BTreeMap<u64, u64>,
    pub graph: Graph,
    pub objects: Objects,
    pub shared: Shared,
    pub jobs: Jobs,
    /// What the driver should get done although gates are shut, under the number of a command or a call.
    pub watches: BTreeMap<Id, Watch>,
    /// The driver has once been stuck until gates opened that it had no need of.
    pub is_fragile: bool,
    /// The program makes calls that chaos does not see, so no command is held any more.
    pub has_given_way: bool,
    pub latest_call: Instant,
    pub rescue: Option<Rescue>,
    /// When the process began to exit.
    pub leaving: Option<Instant>,
    pub clock: Clock,
}

pub struct Watch {
    pub since: Instant,
    /// The commands that it is for.
    pub targets: Vec<Id>,
    /// All gates were opened for its sake at `since`.
    pub is_relieved: bool,
}

/// A flush has been supplied while the program was silent. If the program speaks again just after
/// a callback, then it was waiting for that.
#[derive(Clone, Copy)]
pub enum Rescue {
    Flushed,
    InCallback,
    CalledBack(Instant),
}

/// What the background threads share.
pub struct Clock {
    pub bell: &'static Condvar,
    /// When they wake up next.
    pub alarm: Option<Instant>,
    pub has_threads: bool,
    /// A timer has made commands needed, and whether a thread is opening their gates.
    pub must_start: bool,
    pub is_starting: bool,
}

impl Clock {
    pub fn wake_by(&mut self, when: Instant) {
        if self.alarm.is_none_or(|alarm| when < alarm) {
            self.alarm = Some(when);
            self.bell.notify_all();
        }
    }
}

impl Chaos {
    /// A later plan replaces the earlier, along with all that was learnt under it.
    pub fn begin(plan: Plan) {
        PLAN.get_or_init(|| plan.clone());
        if let Some(chaos) = Chaos::get() {
            let mut state = chaos.lock();
            (state.chooser, state.is_fragile) = (Chooser::new(plan), false);
        }
    }

    pub fn get() -> Option<&'static Chaos> {
        if CURRENT.load(Acquire).is_null() {
            let new = Box::into_raw(Box::new(Chaos::new(PLAN.get()?.clone())));
            _ = CURRENT.compare_exchange(null_mut(), new, AcqRel, Acquire);
        }
        // SAFETY: the pointer is that of a leaked box.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    fn new(plan: Plan) -> Chaos {
        let bell = Box::leak(Box::default());
        let state = State {
            chooser: Chooser::new(plan),
            site_keys: BTreeMap::new(),
            graph: Graph::default(),
            objects: Objects::default(),
            shared: Shared::default(),
            jobs: Jobs::default(),
            watches: BTreeMap::new(),
            is_fragile: false,
            has_given_way: false,
            latest_call: Instant::now(),
            rescue: None,
            leaving: None,
            clock: Clock {
                bell,
                alarm: None,
                has_threads: false,
                must_start: false,
                is_starting: false,
            },
        };
        Chaos { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn lock(&'static self) -> Guard {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for at most `limit`, and says whether `is_done` holds.
    pub fn wait_until(
        &self,
        state: Guard,
        limit: Duration,
        mut is_done: impl FnMut(&mut State) -> bool,
    ) -> (Guard, bool) {
        let waited = self.changed.wait_timeout_while(state, limit, |state| !is_done(state));
        let (state, outcome) = waited.unwrap_or_else(PoisonError::into_inner);
        (state, !outcome.timed_out())
    }
}

#[inline]
pub fn is_on() -> bool {
    PLAN.get().is_some()
}

/// The child has none of the threads, and its lock may be held.
pub fn after_fork() {
    CURRENT.store(null_mut(), Release);
}

/// The driver may be half taken down by now, so nothing more is to start by itself.
pub fn at_exit() {
    if let Some(chaos) = Chaos::get() {
        chaos.lock().leaving.get_or_insert_with(Instant::now);
    }
}

/// The program is about to call a function that chaos does not know. Unless that is a query, it may
/// enqueue, wait or make objects.
pub fn give_way(function: &[u8]) {
    let is_query = function.starts_with(b"clGet") || function.starts_with(b"clIcd");
    if let Some(chaos) = Chaos::get().filter(|_| !is_query) {
        chaos.give_way();
    }
}
