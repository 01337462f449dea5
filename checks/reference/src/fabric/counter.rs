//! Counters. Reading or waiting on one also makes progress on the endpoints that are bound to it.

use super::decisions::Decisions;
use super::endpoint::Endpoint;
use super::{FabricReference, Fallible};
use crate::{Condvar, Guard, Mutex, Primitives, RawHandle};
use std::collections::VecDeque;
use std::sync::Arc;
use tenure_api::Code;

pub struct Counter<P: Primitives> {
    tally: P::Mutex<Tally<P>>,
    changed: P::Condvar,
}

pub struct Tally<P: Primitives> {
    pub successes: i32,
    /// An operation has failed, or the counter is closed.
    has_error: bool,
    /// The endpoints that have packets on their wires.
    traffic: VecDeque<Arc<Endpoint<P>>>,
}

impl<P: Primitives> Counter<P> {
    pub fn new() -> Arc<Self> {
        let tally = Tally { successes: 0, has_error: false, traffic: VecDeque::new() };
        Arc::new(Counter { tally: Mutex::new(tally), changed: Condvar::new() })
    }

    pub fn lock(&self) -> Guard<'_, P, Tally<P>> {
        self.tally.lock()
    }

    pub fn count(&self, status: Code, decisions: &impl Decisions) {
        match status {
            Code::SUCCESS => decisions.increment(self),
            _ => self.lock().has_error = true,
        }
        self.changed.notify_all();
    }

    pub fn announce_traffic(&self, endpoint: &Arc<Endpoint<P>>, decisions: &impl Decisions) {
        self.lock().traffic.push_back(endpoint.clone());
        if decisions.traffic_wakes_counters() {
            self.changed.notify_all();
        }
    }

    pub fn close(&self) {
        let mut tally = self.lock();
        tally.traffic.clear();
        tally.has_error = true;
        self.changed.notify_all();
    }
}

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    pub(super) fn read_counter(self: &Arc<Self>, counter: RawHandle) -> Fallible<i32> {
        let counter = self.fids.lock().counter(counter)?;
        Ok(self.caught_up(&counter).successes)
    }

    pub(super) fn wait_for_count(
        self: &Arc<Self>,
        counter: RawHandle,
        threshold: i32,
    ) -> Fallible<()> {
        let counter = self.fids.lock().counter(counter)?;
        loop {
            let tally = self.caught_up(&counter);
            let seen = tally.successes;
            if self.decisions.has_reached(seen, threshold) {
                return Ok(());
            } else if tally.has_error {
                return Err(Code::FI_EAVAIL);
            }
            drop(counter.changed.wait_while(tally, |tally: &mut Tally<P>| {
                tally.successes == seen && !tally.has_error && tally.traffic.is_empty()
            }));
        }
    }

    /// Makes all the progress that there is to make.
    fn caught_up<'a>(self: &Arc<Self>, counter: &'a Counter<P>) -> Guard<'a, P, Tally<P>> {
        let mut tally = counter.lock();
        while let Some(endpoint) = tally.traffic.pop_front() {
            drop(tally);
            self.progress(&endpoint);
            tally = counter.lock();
        }
        tally
    }
}
