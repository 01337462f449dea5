//! One depth-first pass. Stateright keeps the fingerprints and shares the work among the threads.

use super::Stop;
use super::cursor::Choice;
use super::footprints::Footprints;
use super::recent::Recent;
use super::worker::Worker;
use crate::limits::Budget;
use crate::trail::Trail;
use stateright::{Checker, Model, Property};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};
use thread_local::ThreadLocal;

const STATES_PER_GRANT: usize = 4096;

pub(super) struct Totals {
    pub states: usize,
    pub has_pruned: bool,
    pub stop: Option<Stop>,
}

/// Visits every state, or with footprints those that stubborn sets lead to.
pub(super) fn run(
    workers: &mut Vec<Worker>,
    known: Option<Arc<Footprints>>,
    budget: &Budget,
    earlier_states: usize,
) -> Totals {
    let jobs = workers.len();
    let shared = Arc::new(Shared {
        known,
        budget: budget.clone(),
        totals: Mutex::new(Totals { states: earlier_states, has_pruned: false, stop: None }),
        idle: Mutex::new(std::mem::take(workers)),
        threads: ThreadLocal::new(),
    });
    drop(Pass(shared.clone()).checker().threads(jobs).spawn_dfs().join());

    let shared = Arc::into_inner(shared).expect("the checker and its threads are gone");
    let mut totals = shared.totals.into_inner().expect(POISONED);
    for PerThread { worker, granted, has_pruned, .. } in
        shared.threads.into_iter().map(RefCell::into_inner)
    {
        totals.states -= granted;
        totals.has_pruned |= has_pruned;
        workers.push(worker);
    }
    workers.splice(..0, shared.idle.into_inner().expect(POISONED));
    totals
}

const POISONED: &str = "a panic in a thread of the search has already been passed on";

struct Pass(Arc<Shared>);

struct Shared {
    known: Option<Arc<Footprints>>,
    budget: Budget,
    totals: Mutex<Totals>,
    idle: Mutex<Vec<Worker>>,
    threads: ThreadLocal<RefCell<PerThread>>,
}

/// What one thread keeps to itself, down to the cache line.
#[repr(align(128))]
struct PerThread {
    worker: Worker,
    recent: Recent,
    granted: usize,
    has_pruned: bool,
    has_stopped: bool,
}

/// A state, as the way to it.
#[derive(Clone)]
struct Node {
    fingerprint: u64,
    earlier: Trail<Choice>,
    latest: Option<Choice>,
}

impl Shared {
    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().expect(POISONED)
    }

    fn start_thread(&self) -> RefCell<PerThread> {
        let mut worker = self.idle.lock().expect(POISONED).pop().expect("each thread has a worker");
        worker.begin_pass();
        RefCell::new(PerThread {
            worker,
            recent: Recent::new(),
            granted: 0,
            has_pruned: false,
            has_stopped: false,
        })
    }

    fn expand(&self, local: &mut PerThread, node: &Node, next: &mut Vec<Node>) -> Result<(), Stop> {
        self.admit(local)?;
        let mut route = node.earlier.clone();
        node.latest.into_iter().for_each(|choice| route.push(choice));
        local.worker.visit(&route)?;
        local.has_pruned |= local.worker.choose_movers(self.known.as_deref());
        for (choice, change) in local.worker.choices() {
            let fingerprint = node.fingerprint ^ change;
            if local.recent.insert(fingerprint) {
                next.push(Node { fingerprint, earlier: route.clone(), latest: Some(choice) });
            }
        }
        Ok(())
    }

    /// Counts one more state, if the search may go on.
    fn admit(&self, local: &mut PerThread) -> Result<(), Stop> {
        if local.granted == 0 {
            let mut totals = self.totals();
            totals.stop.clone().map_or(Ok(()), Err)?;
            local.granted = self.budget.grant(totals.states, STATES_PER_GRANT)?;
            totals.states += local.granted;
        }
        local.granted -= 1;
        Ok(())
    }
}

impl Model for Pass {
    type State = Node;
    type Action = Node;

    fn init_states(&self) -> Vec<Node> {
        vec![Node { fingerprint: 0, earlier: Trail::default(), latest: None }]
    }

    fn actions(&self, node: &Node, actions: &mut Vec<Node>) {
        let local = &mut *self.0.threads.get_or(|| self.0.start_thread()).borrow_mut();
        if !local.has_stopped
            && let Err(stop) = self.0.expand(local, node, actions)
        {
            local.has_stopped = true;
            self.0.totals().stop.get_or_insert(stop);
        }
    }

    fn next_state(&self, _: &Node, next: Node) -> Option<Node> {
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        // The checker goes on for as long as some property is undecided.
        vec![Property::always("visits every state", |_, _| true)]
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.fingerprint);
    }
}
