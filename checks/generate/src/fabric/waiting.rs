//! Reading queues, and waiting for completions that are certain to come.

use super::Draft;
use super::ledger::Entry;
use crate::draft::call_on;
use crate::routine::Var;
use std::collections::BTreeSet;
use tenure_model::Function;

/// An operation, and the endpoint in whose ledger it is.
#[derive(Clone, Copy)]
struct Due {
    target: Var,
    entry: Entry,
}

impl Draft<'_, '_> {
    fn choose_queue_to_read(&mut self) -> Option<Var> {
        self.choose(|draft, fid| {
            draft.world.fids[&fid].reads.is_some() && draft.feeder(fid).is_some()
        })
    }

    /// A queue may be read only while an endpoint is bound to it. A bare endpoint's always may.
    fn feeder(&self, queue: Var) -> Option<Var> {
        let mut bound = self.world.endpoints.iter().filter(|endpoint| endpoint.1.queue == queue);
        bound.find(|&(&fid, _)| fid == queue || self.is_open(fid)).map(|(&fid, _)| fid)
    }

    pub(super) fn read(&mut self) -> Option<()> {
        // A callback runs inside a read, and providers do not expect another.
        (!self.is_in_callback()).then_some(())?;
        let queue = self.choose_queue_to_read()?;
        self.write_read(Function::FiCqRead, queue);
        Some(())
    }

    fn write_read(&mut self, function: Function, queue: Var) {
        self.call(&call_on(function, &[queue]));
        self.feeder(queue).into_iter().chain([queue]).for_each(|used| self.note_use(used));
        self.fid(queue).reads.iter_mut().for_each(|reads| *reads += 1);
    }

    pub(super) fn wait(&mut self) -> Option<()> {
        self.read_blocking().or_else(|| self.await_any())
    }

    /// Each read, by whichever thread, may have taken one of the entries.
    fn read_blocking(&mut self) -> Option<()> {
        let queue = self.choose_queue_to_read()?;
        let is_its = |due: &&Due| self.queue_of(due) == queue;
        let entries = self.certain(Some(queue)).iter().filter(is_its).count();
        (entries > self.world.fids[&queue].reads?)
            .then(|| self.write_read(Function::FiCqSread, queue))
    }

    fn await_any(&mut self) -> Option<()> {
        let mut certain = self.certain(None);
        certain.retain(|due| !due.entry.is_awaited);
        let Due { target, entry } = self.choices.pick(&certain)?;
        self.await_operation(entry.operation);
        let entries = self.endpoint(target).ledger.entries.iter_mut();
        entries
            .filter(|same| same.operation == entry.operation)
            .for_each(|same| same.is_awaited = true);
        Some(())
    }

    fn queue_of(&self, due: &Due) -> Var {
        self.world.endpoints[&due.entry.side.sender().unwrap_or(due.target)].queue
    }

    /// What is certain to be handed over while `main` waits, perhaps in a read of `blocked_on`.
    fn certain(&self, blocked_on: Option<Var>) -> Vec<Due> {
        // Under one reading, nothing more is owed to either end of a truncation.
        let mut overrun = BTreeSet::new();
        for (&target, endpoint) in &self.world.endpoints {
            overrun.extend(endpoint.ledger.overrunners().flat_map(|sender| [sender, target]));
        }
        let is_sound = |fid: Var| self.is_open(fid) && !overrun.contains(&fid);
        let is_polled = |endpoint: Var| {
            let queue = self.world.endpoints[&endpoint].queue;
            is_sound(endpoint)
                && (self.world.fids[&queue].reads.is_none() || blocked_on == Some(queue))
        };
        let is_driven =
            |fid: Var| is_polled(fid) || (is_sound(fid) && self.world.fids[&fid].is_automatic);

        let mut certain = Vec::new();
        for (&target, endpoint) in self.world.endpoints.iter().filter(|known| is_driven(*known.0)) {
            let ledger = &endpoint.ledger;
            let entries = if self.world.is_reliable {
                let mut senders = ledger.entries.iter().filter_map(|entry| entry.side.sender());
                if senders.all(is_driven) { ledger.certain() } else { Vec::new() }
            } else {
                // A datagram may be lost, so only a cancel makes a receive certain.
                let is_certain =
                    |entry: &Entry| entry.is_cancelled || entry.side.sender().is_some();
                ledger
                    .entries
                    .iter()
                    .copied()
                    .filter(|entry| !ledger.is_in_doubt && is_certain(entry))
                    .collect()
            };
            let is_read = |entry: &Entry| is_polled(entry.side.sender().unwrap_or(target));
            certain.extend(entries.into_iter().filter(is_read).map(|entry| Due { target, entry }));
        }
        certain
    }
}
