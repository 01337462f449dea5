//! Skips the pairs of calls that the model has shown to change nothing.
//!
//! Wrappers retain and release around every copy of a handle, and loops make objects only to drop
//! them. Such a *round trip* is held back until it is complete. If the model, from this very state,
//! has taken the same one without a breach and come back to the same state, it need not again.
//! Any other record first lets through all that is held, in order.

use super::ending::Conclusion;
use super::moment::{Entry, Returned};
use super::process::{Process, lens};
use super::registry::{Address, Noun, Tenant, Thing};
use crate::judge::account::Account;
use std::sync::Arc;
use tenure_model::{Answer, Call, Code, Function, Handle, Operation, Param, Reply, State, Step};
use tenure_model::{Thread, Value};

const MAX_ARGUMENTS: usize = 3;
/// The most trips that are held, and that are known to change nothing.
const MAX_TRIPS: usize = 32;
/// What a proof costs, in trips that went through the model.
const PROOF: usize = 32;

/// The calls of a round trip: a retain or a creation, and then a release.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Route {
    thread: u64,
    outward: Function,
    args: [(Param, u64); MAX_ARGUMENTS],
    arity: usize,
    back: (Function, Param),
}

struct Trip {
    route: Route,
    /// The address that the release must be given.
    handle: u64,
    sites: [u64; 2],
    /// The lines of its entries and returns so far.
    lines: [usize; 3],
    records: usize,
    let_through: usize,
}

pub(super) struct RoundTrips {
    process: Process,
    held: Vec<Trip>,
    /// Routes that lead from the current state back to it.
    proven: Vec<Route>,
    /// Saved up for proofs, so that a program whose trips never repeat pays little for them.
    credit: usize,
    is_proving: bool,
}

impl Route {
    fn entry(&self, site: u64) -> Entry<'_> {
        Entry { site, function: self.outward, args: &self.args[..self.arity] }
    }
}

impl RoundTrips {
    pub fn new(process: Process) -> RoundTrips {
        RoundTrips { process, held: Vec::new(), proven: Vec::new(), credit: 0, is_proving: false }
    }

    #[inline]
    pub fn enter(&mut self, line: usize, thread: u64, entry: Entry) -> Result<(), String> {
        let has_room = self.held.len() < MAX_TRIPS && entry.args.len() <= MAX_ARGUMENTS;
        match (
            self.held.iter_mut().find(|it| it.route.thread == thread),
            entry.function.operation(),
            entry.args,
        ) {
            (None, Operation::Retain | Operation::Create(_), [(_, handle), ..]) if has_room => {
                let mut args = [(Param::Value, 0); MAX_ARGUMENTS];
                args.iter_mut().zip(entry.args).for_each(|(slot, arg)| *slot = *arg);
                let (outward, arity) = (entry.function, entry.args.len());
                let route = Route { thread, outward, args, arity, back: (outward, Param::Value) };
                self.held.push(Trip {
                    route,
                    handle: *handle,
                    sites: [entry.site, 0],
                    lines: [line; 3],
                    records: 1,
                    let_through: 0,
                });
            }
            (Some(trip), Operation::Release, &[(param, handle)])
                if trip.records == 2 && trip.handle == handle =>
            {
                trip.route.back = (entry.function, param);
                (trip.sites[1], trip.lines[2], trip.records) = (entry.site, line, 3);
            }
            _ => self.catch_up()?.enter(line, thread, entry)?,
        }
        Ok(())
    }

    #[inline]
    pub fn leave(&mut self, line: usize, thread: u64, returned: Returned) -> Result<(), String> {
        let index = self.held.iter().position(|it| it.route.thread == thread);
        if let Some(index) = index.filter(|_| returned == Returned::new(0).handle(returned.handle))
        {
            let trip = &mut self.held[index];
            let creates = trip.records == 1 && trip.route.outward.makes().is_some();
            match trip.records {
                _ if creates != (returned.handle != 0) => {}
                1 => {
                    trip.handle = if creates { returned.handle } else { trip.handle };
                    (trip.lines[1], trip.records) = (line, 2);
                    return Ok(());
                }
                2 => {}
                _ => {
                    if self.skip(index) {
                        return Ok(());
                    }
                }
            }
        }
        self.catch_up()?.leave(line, thread, returned)
    }

    /// Gives the process every record that is held, since the next may change its state.
    #[inline]
    pub fn catch_up(&mut self) -> Result<&mut Process, String> {
        self.proven.clear();
        if !self.held.is_empty() {
            self.release_held()?;
        }
        Ok(&mut self.process)
    }

    pub fn break_off(&mut self) -> Conclusion {
        // A held record that is out of place is not judged, like those that never came.
        self.catch_up().ok();
        self.process.break_off()
    }

    fn release_held(&mut self) -> Result<(), String> {
        loop {
            let waiting = self.held.iter_mut().filter(|trip| trip.let_through < trip.records);
            let Some(trip) = waiting.min_by_key(|trip| trip.lines[trip.let_through]) else {
                self.held.clear();
                return Ok(());
            };
            let Trip { route, handle, sites, lines, let_through: record, .. } = *trip;
            trip.let_through += 1;
            let line = lines[record];
            match record {
                0 => self.process.enter(line, route.thread, route.entry(sites[0])),
                1 => {
                    let made = if route.outward.makes().is_some() { handle } else { 0 };
                    self.process.leave(line, route.thread, Returned::new(0).handle(made))
                }
                _ => {
                    let (function, args) = (route.back.0, &[(route.back.1, handle)]);
                    self.process.enter(line, route.thread, Entry { site: sites[1], function, args })
                }
            }?;
        }
    }

    /// Drops a complete trip if the model need not see it.
    fn skip(&mut self, index: usize) -> bool {
        let route = self.held[index].route;
        let is_proven = self.proven.contains(&route);
        if !(is_proven || self.try_to_prove(route)) || !self.name_passer_by(index) {
            return false;
        }
        if is_proven {
            self.credit = (self.credit + PROOF).min(2 * MAX_TRIPS * PROOF);
        }
        self.held.swap_remove(index);
        true
    }

    /// Proofs come in bursts, since a trip that goes through the model undoes the others' proofs.
    fn try_to_prove(&mut self, route: Route) -> bool {
        self.credit += 1;
        self.is_proving = self.credit >= PROOF * if self.is_proving { 1 } else { MAX_TRIPS };
        if !self.is_proving {
            return false;
        }
        self.credit -= PROOF;
        let holds = self.proven.len() < MAX_TRIPS && self.process.comes_back(&route);
        self.proven.extend(holds.then_some(route));
        holds
    }

    /// Leaves what a skipped creation would have: a used name, and an address that is dead.
    fn name_passer_by(&mut self, index: usize) -> bool {
        let Trip { route, handle, sites, .. } = self.held[index];
        let Some(kind) = route.outward.makes() else { return true };
        let address = Address::new(kind.class(), handle);
        let Process { registry, account, .. } = &mut self.process;
        let old = registry.known(address).map(|it| it.id);
        // Whether the driver could give out that address is for the model to say.
        let is_shared =
            self.held.iter().any(|it| it.handle == handle && it.route.thread != route.thread);
        if is_shared || old.is_some_and(|old| account.any().is_valid(old)) {
            return false;
        }
        let id = registry.next_id();
        let thing = registry.christen(id, Noun::Object(kind), route.outward, sites[0]);
        registry
            .house(address, Tenant::Known(Thing { address: handle, released: sites[1], ..thing }));
        self.process.sweep_if_due();
        true
    }
}

impl Process {
    /// Whether the model takes a route with no choice and no breach, and ends where it began.
    fn comes_back(&mut self, route: &Route) -> bool {
        let (first, second) = (self.registry.next_id(), self.registry.next_id());
        let is_free = self
            .threads
            .all
            .get(&route.thread)
            .is_some_and(|it| it.call().is_none() && it.polling.is_none());
        let Some(start) = self.account.sole().filter(|_| is_free) else { return false };
        let outward = self.registry.resolve(lens(&self.account), first, route.entry(0));
        let (handle, answer) = match (outward.product(), outward.first_handle()) {
            _ if outward.flag(Param::Unseen) => return false,
            (Some(product), _) => (Handle::Of(product), Answer::Created { reuses: None }),
            (None, Some(&retained)) => (retained, Answer::Nothing),
            (None, None) => return false,
        };
        let back = Call::new(second, route.back.0).with(route.back.1, Value::Handle(handle));

        let (semantics, thread) = (&self.account.semantics, Thread::Numbered(route.thread));
        let take = |state: &mut State, call: Call, answer| {
            let is_aloof = state.is_aloof(&call);
            state.step(semantics, &Step::Enter(thread, Arc::new(call)));
            let breaches = state.conclude(semantics, thread, Reply { code: Code::SUCCESS, answer });
            is_aloof && breaches.is_some_and(|it| it.iter().all(Vec::is_empty))
        };
        let mut state = start.clone();
        take(&mut state, outward, answer)
            && take(&mut state, back, Answer::Nothing)
            && state == *start
    }
}
