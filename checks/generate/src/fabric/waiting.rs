//! Reading queues and counters, and waiting for what is certain to come.

use super::ledger::{Entry, Ledger};
use super::{Draft, Endpoint, Half};
use crate::draft::call_on;
use crate::routine::Var;
use crate::script::MAIN;
use std::collections::BTreeSet;
use tenure_model::{Direction, Function, Param, Value};

/// An operation, and the endpoint in whose ledger it is.
#[derive(Clone, Copy)]
struct Due {
    target: Var,
    entry: Entry,
}

/// What `main` waits in, which decides what it drives meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    Idle,
    OnQueue(Var),
    OnCounter(Var),
}

impl Draft<'_, '_> {
    fn choose_queue_to_read(&mut self) -> Option<Var> {
        self.choose(|draft, fid| {
            draft.world.fids[&fid].reads.is_some() && draft.feeder(fid).is_some()
        })
    }

    /// A queue may be read only while an endpoint is bound to it. A bare endpoint's always may.
    fn feeder(&self, queue: Var) -> Option<Var> {
        let mut bound = self.bound(|half| half.queue == queue);
        bound.find(|&endpoint| endpoint == queue || self.is_open(endpoint))
    }

    /// An open endpoint that adds to the counter.
    fn counted(&self, counter: Var) -> Option<Var> {
        self.bound(|half| half.counter == Some(counter)).find(|&endpoint| self.is_open(endpoint))
    }

    fn bound(&self, is_its: impl Fn(&Half) -> bool) -> impl Iterator<Item = Var> {
        let endpoints = self.world.endpoints.iter();
        endpoints.filter(move |(_, own)| own.halves.iter().any(&is_its)).map(|(&fid, _)| fid)
    }

    pub(super) fn read(&mut self) -> Option<()> {
        // A callback runs inside a read, and providers do not expect another.
        (!self.is_in_callback()).then_some(())?;
        if let Some(counter) = self.choose_counter().filter(|_| self.choices.one_in(2)) {
            self.call(&call_on(Function::FiCntrRead, &[counter]));
            self.note_use_of_counter(counter);
            return Some(());
        }
        let queue = self.choose_queue_to_read()?;
        self.write_read(Function::FiCqRead, queue);
        Some(())
    }

    fn write_read(&mut self, function: Function, queue: Var) {
        self.call(&call_on(function, &[queue]));
        self.feeder(queue).into_iter().chain([queue]).for_each(|used| self.note_use(used));
        self.fid(queue).reads.iter_mut().for_each(|reads| *reads += 1);
    }

    fn choose_counter(&mut self) -> Option<Var> {
        self.choose(|draft, fid| draft.counted(fid).is_some())
    }

    fn note_use_of_counter(&mut self, counter: Var) {
        self.counted(counter).into_iter().chain([counter]).for_each(|used| self.note_use(used));
    }

    pub(super) fn wait_a_little(&mut self) {
        if self.actor == MAIN {
            for _ in 0..self.choices.up_to(2) {
                self.wait();
            }
        }
    }

    pub(super) fn wait(&mut self) -> Option<()> {
        let counts = self.world.uses.counters && !self.choices.one_in(3);
        let counted = counts.then(|| self.wait_for_count()).flatten();
        counted.or_else(|| self.read_blocking()).or_else(|| self.await_any())
    }

    /// Mostly for all that is certain, and then reads how far the counter has come.
    fn wait_for_count(&mut self) -> Option<()> {
        let counters = self.world.fids.keys().copied().filter(|&fid| self.counted(fid).is_some());
        let counts = counters.map(|counter| (counter, self.certain_count(counter)));
        let counts: Vec<_> = counts.filter(|&(_, certain)| certain > 0).collect();
        let (counter, certain) = self.choices.pick(&counts)?;
        let spare = i32::from(certain > 1 && self.choices.one_in(4));
        let threshold = Value::Number(certain as i32 - spare + i32::from(self.slips()));
        self.call(&call_on(Function::FiCntrWait, &[counter]).with(Param::Threshold, threshold));
        if self.choices.one_in(2) {
            self.call(&call_on(Function::FiCntrRead, &[counter]));
        }
        Some(())
    }

    /// The value that a counter must reach while `main` waits on it.
    fn certain_count(&self, counter: Var) -> usize {
        // A datagram need never be matched, so a multi-receive buffer may always yet cut it short.
        let may_fail = |due: &Due| {
            !self.world.is_reliable && self.world.endpoints[&due.target].ledger.has_multi_receive()
        };
        let adds = |due: &&Due| {
            due.entry.counts() && self.half_of(due).counter == Some(counter) && !may_fail(due)
        };
        self.ending(Wait::OnCounter(counter)).iter().filter(adds).count()
    }

    /// Each read, by whichever thread, may have taken one of the entries.
    fn read_blocking(&mut self) -> Option<()> {
        let queue = self.choose_queue_to_read()?;
        let is_its = |due: &&Due| self.half_of(due).queue == queue;
        let entries = self.completing(Wait::OnQueue(queue)).iter().filter(is_its).count();
        (entries > self.world.fids[&queue].reads?)
            .then(|| self.write_read(Function::FiCqSread, queue))
    }

    fn await_any(&mut self) -> Option<()> {
        let mut certain = self.completing(Wait::Idle);
        certain.retain(|due| !due.entry.is_awaited);
        let Due { target, entry } = self.choices.pick(&certain)?;
        self.await_entry(target, entry.operation);
        Some(())
    }

    pub(super) fn await_entry(&mut self, target: Var, operation: Var) {
        self.await_operation(operation);
        self.take_back(operation);
        let entries = self.endpoint(target).ledger.entries.iter_mut();
        entries.filter(|same| same.operation == operation).for_each(|same| same.is_awaited = true);
    }

    /// Whether `main` could await this entry, if it were the next in the ledger of `target`.
    pub(super) fn would_complete(&mut self, target: Var, entry: Entry) -> bool {
        let trial = self.ledger_with(target, entry);
        let ledger = std::mem::replace(&mut self.endpoint(target).ledger, trial);
        let certain = self.completing(Wait::Idle);
        self.endpoint(target).ledger = ledger;
        certain.iter().any(|due| due.entry.operation == entry.operation)
    }

    fn half_of(&self, due: &Due) -> &Half {
        let (endpoint, direction) = due.entry.side.half(due.target);
        self.world.endpoints[&endpoint].half(direction)
    }

    fn is_polled(&self, half: &Half, wait: Wait) -> bool {
        self.world.fids[&half.queue].reads.is_none() || wait == Wait::OnQueue(half.queue)
    }

    /// The operations whose entries are certain to be handed over while `main` waits.
    fn completing(&self, wait: Wait) -> Vec<Due> {
        let mut certain = self.ending(wait);
        certain.retain(|due| !due.entry.is_silent && self.is_polled(self.half_of(due), wait));
        certain
    }

    /// The operations that are certain to end while `main` waits, with an entry or without.
    fn ending(&self, wait: Wait) -> Vec<Due> {
        // Under one reading, nothing more is owed to either end of a truncation.
        let mut overrun = BTreeSet::new();
        for (&target, Endpoint { ledger, .. }) in &self.world.endpoints {
            overrun.extend(ledger.overrunners().into_iter().flat_map(|sender| [sender, target]));
        }
        let is_driven = |(endpoint, direction): (Var, Direction)| {
            let half = self.world.endpoints[&endpoint].half(direction);
            let is_moved = self.is_polled(half, wait)
                || half.counter.map(Wait::OnCounter) == Some(wait)
                || self.world.fids[&endpoint].is_automatic;
            is_moved && self.is_open(endpoint) && !overrun.contains(&endpoint)
        };

        let mut certain = Vec::new();
        for (&target, Endpoint { ledger, .. }) in &self.world.endpoints {
            if !is_driven((target, Direction::Receive)) {
                continue;
            }
            let moves = |entry: &Entry| is_driven(entry.side.half(target));
            let entries = match self.world.is_reliable {
                true if ledger.entries.iter().all(moves) => ledger.certain(),
                true => Vec::new(),
                false => certain_of_datagrams(ledger).filter(moves).collect(),
            };
            certain.extend(entries.into_iter().map(|entry| Due { target, entry }));
        }
        certain
    }
}

/// A datagram may be lost, so only a cancel makes a receive certain.
fn certain_of_datagrams(ledger: &Ledger) -> impl Iterator<Item = Entry> {
    let is_certain = |entry: &Entry| entry.is_cancelled || entry.side.sender().is_some();
    ledger.entries.iter().copied().filter(move |entry| !ledger.is_in_doubt && is_certain(entry))
}
