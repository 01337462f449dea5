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
/// Asking the model is slow and takes memory, so the budget is checked after this many turns too.
const TURNS_PER_CHECK: usize = 256;

pub(super) struct Tally {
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
) -> Tally {
    let jobs = workers.len();
    let shared = Arc::new(Shared {
        known,
        budget: budget.clone(),
        tally: Mutex::new(Tally { states: earlier_states, has_pruned: false, stop: None }),
        idle: Mutex::new(std::mem::take(workers)),
        seats: ThreadLocal::new(),
    });
    drop(Pass(shared.clone()).checker().threads(jobs).spawn_dfs().join());

    let shared = Arc::into_inner(shared).expect("the checker and its threads are gone");
    let mut tally = shared.tally.into_inner().expect(POISONED);
    for Seat { worker, granted, has_pruned, .. } in
        shared.seats.into_iter().map(RefCell::into_inner)
    {
        tally.states -= granted;
        tally.has_pruned |= has_pruned;
        workers.push(worker);
    }
    workers.splice(..0, shared.idle.into_inner().expect(POISONED));
    tally
}

const POISONED: &str = "a panic in a thread of the search has already been passed on";

struct Pass(Arc<Shared>);

struct Shared {
    known: Option<Arc<Footprints>>,
    budget: Budget,
    tally: Mutex<Tally>,
    idle: Mutex<Vec<Worker>>,
    seats: ThreadLocal<RefCell<Seat>>,
}

/// What one thread keeps to itself, down to the cache line.
#[repr(align(128))]
struct Seat {
    worker: Worker,
    recent: Recent,
    granted: usize,
    turns_at_check: usize,
    has_pruned: bool,
    has_stopped: bool,
}

/// A state, as the way to it.
#[derive(Clone)]
struct Spot {
    fingerprint: u64,
    earlier: Trail<Choice>,
    latest: Option<Choice>,
}

impl Shared {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect(POISONED)
    }

    fn take_seat(&self) -> RefCell<Seat> {
        let mut worker = self.idle.lock().expect(POISONED).pop().expect("each thread has a worker");
        worker.begin_pass();
        let (recent, turns_at_check) = (Recent::new(), worker.turns());
        RefCell::new(Seat {
            worker,
            recent,
            granted: 0,
            turns_at_check,
            has_pruned: false,
            has_stopped: false,
        })
    }

    fn expand(&self, seat: &mut Seat, spot: &Spot, next: &mut Vec<Spot>) -> Result<(), Stop> {
        self.admit(seat)?;
        let mut route = spot.earlier.clone();
        spot.latest.into_iter().for_each(|choice| route.push(choice));
        seat.worker.visit(&route)?;
        seat.has_pruned |= seat.worker.choose_movers(self.known.as_deref());
        for (choice, change) in seat.worker.choices() {
            let fingerprint = spot.fingerprint ^ change;
            if seat.recent.insert(fingerprint) {
                next.push(Spot { fingerprint, earlier: route.clone(), latest: Some(choice) });
            }
        }
        Ok(())
    }

    /// Counts one more state, if the search may go on.
    fn admit(&self, seat: &mut Seat) -> Result<(), Stop> {
        if seat.worker.turns().abs_diff(seat.turns_at_check) > TURNS_PER_CHECK {
            seat.turns_at_check = seat.worker.turns();
            self.budget.check()?;
        }
        if seat.granted == 0 {
            let mut tally = self.tally();
            tally.stop.clone().map_or(Ok(()), Err)?;
            seat.granted = self.budget.grant(tally.states, STATES_PER_GRANT)?;
            tally.states += seat.granted;
        }
        seat.granted -= 1;
        Ok(())
    }
}

impl Model for Pass {
    type State = Spot;
    type Action = Spot;

    fn init_states(&self) -> Vec<Spot> {
        vec![Spot { fingerprint: 0, earlier: Trail::default(), latest: None }]
    }

    fn actions(&self, spot: &Spot, actions: &mut Vec<Spot>) {
        let seat = &mut *self.0.seats.get_or(|| self.0.take_seat()).borrow_mut();
        if !seat.has_stopped
            && let Err(stop) = self.0.expand(seat, spot, actions)
        {
            seat.has_stopped = true;
            self.0.tally().stop.get_or_insert(stop);
        }
    }

    fn next_state(&self, _: &Spot, next: Spot) -> Option<Spot> {
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        // The checker goes on for as long as some property is undecided.
        vec![Property::always("visits every state", |_, _| true)]
    }
}

impl PartialEq for Spot {
    fn eq(&self, other: &Spot) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Hash for Spot {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.fingerprint);
    }
}
