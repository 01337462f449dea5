//! Opens gates, and makes sure that a shut one never holds up the driver for long.

use super::callbacks;
use super::chooser::{Site, note};
use super::driver::{self, Gate};
use super::graph::{Hold, Id, Run};
use super::state::{Chaos, State, Watch};
use crate::wire::Tag;
use std::time::{Duration, Instant};

impl Chaos {
    /// Opens the gates of all the commands that are needed and ready. `party` is the call that needs them.
    pub fn start(&'static self, party: Option<Site>) {
        self.start_before_flush(party, &[]);
    }

    /// The same, in a call that goes on to flush these queues.
    pub fn start_before_flush(&'static self, party: Option<Site>, queues: &[usize]) {
        // A callback may be on the very thread that runs the commands.
        self.open_gates(party, !callbacks::is_inside(), queues);
    }

    /// Says whether any command was held.
    pub fn start_all(&'static self, party: Option<Site>) -> bool {
        let mut state = self.lock();
        let has_any = !state.graph.held.is_empty();
        state.graph.force_where(|_| true);
        drop(state);
        self.open_gates(party, false, &[]);
        has_any
    }

    pub fn give_way(&'static self) {
        if !std::mem::replace(&mut self.lock().has_given_way, true) {
            note(Tag::GaveWay, &[]);
        }
        self.start_all(None);
    }

    fn open_gates(&'static self, party: Option<Site>, may_wait: bool, flushed_anyway: &[usize]) {
        let mut unflushed = Vec::new();
        loop {
            let mut state = self.lock();
            let State { graph, chooser, .. } = &mut *state;
            let Some(Run { mut holds, overtakes }) = graph.next_run(chooser, party) else { break };
            let last = holds.iter().rev().find_map(|(id, hold)| {
                let is_awaited = may_wait && (overtakes || hold.timing.is_early || hold.must_end);
                let event =
                    hold.event.as_ref().filter(|_| is_awaited && !state.graph.awaits_program(*id));
                Some((*id, event?.handle(), hold.site, hold.must_end))
            });
            for (id, _) in holds.iter().filter(|(_, hold)| hold.is_observable) {
                state.watch(*id, vec![*id]);
            }
            drop(state);

            holds.iter_mut().filter_map(|(_, hold)| hold.gate.take()).for_each(Gate::open);
            // The queue stays pinned until it has been flushed.
            unflushed.push(holds);
            if let Some((id, event, site, must_end)) = last {
                self.flush_opened(&unflushed, &[]);
                let limit = self.lock().chooser.wait_limit(site, must_end);
                if !self.await_end(id, event, limit) {
                    self.lock().chooser.note_vain_wait(site);
                }
                self.unpin_opened(std::mem::take(&mut unflushed));
            }
        }
        if !unflushed.is_empty() {
            self.flush_opened(&unflushed, flushed_anyway);
            self.unpin_opened(unflushed);
        }
    }

    fn flush_opened(&'static self, runs: &[Vec<(Id, Hold)>], except: &[usize]) {
        self.changed.notify_all();
        let mut queues = Vec::from_iter(runs.iter().filter_map(|run| Some(run.first()?.1.queue)));
        queues.sort();
        queues.dedup();
        queues.retain(|queue| !except.contains(queue) && self.lock().graph.take_flush(*queue));
        let targets = Vec::from_iter(runs.iter().filter_map(|run| Some(run.last()?.0)));
        self.watching(&targets, || queues.into_iter().for_each(driver::flush));
    }

    fn unpin_opened(&'static self, runs: Vec<Vec<(Id, Hold)>>) {
        let mut state = self.lock();
        runs.iter()
            .flatten()
            .flat_map(|(_, hold)| &hold.uses)
            .for_each(|&object| state.objects.unpin(object));
        // Their events are released as they are dropped.
        drop(state);
        drop(runs);
    }

    /// Says whether the command has ended in time.
    pub fn await_end(&'static self, id: Id, event: usize, limit: Duration) -> bool {
        let has_ended = driver::ends_within(event, limit);
        if has_ended {
            self.lock().retire(vec![id]);
        }
        has_ended
    }

    /// Makes a call that the driver has no cause to hold up, except for these commands.
    pub fn watching<T>(&'static self, targets: &[Id], call: impl FnOnce() -> T) -> T {
        let mut state = self.lock();
        let id = state.graph.next_id();
        state.watch(id, targets.to_vec());
        drop(state);
        let result = call();
        self.lock().end_watch(id);
        result
    }
}

impl State {
    /// The command's queue has been flushed, so its delay begins.
    pub fn ripen(&mut self, id: Id) {
        let Some(hold) = self.graph.held.get_mut(&id).filter(|hold| hold.ripe.is_none()) else {
            return;
        };
        hold.ripe = Some(Instant::now() + self.chooser.delay(hold.site));
        self.arm(id);
    }

    /// The program has a way to tell when this command has run.
    pub fn observe(&mut self, id: Id) {
        if let Some(hold) = self.graph.held.get_mut(&id) {
            hold.is_observable = true;
            self.arm(id);
        } else if !self.graph.has_ended(id) {
            self.watch(id, vec![id]);
        }
    }

    /// A command that the program can see only by asking need not start until it does ask. The
    /// timer is then only for what chaos has overlooked.
    fn arm(&mut self, id: Id) {
        let hold = &self.graph.held[&id];
        let Some(ripe) = hold.ripe else { return };
        let context =
            self.objects.get(hold.queue).and_then(|queue| self.objects.get(queue.context));
        let is_observable = hold.is_observable
            || self.shared.is_fine_grained
            || self.shared.is_unbounded
            || context.is_some_and(|context| context.awaited > 0);
        let when = if is_observable { ripe } else { ripe + 3 * self.chooser.plan.patience() };
        self.graph.set_timer(id, when);
        self.clock.wake_by(when);
    }

    pub fn retire(&mut self, ids: Vec<Id>) {
        for id in self.graph.retire(ids) {
            self.end_watch(id);
        }
    }

    /// How long a watch lasts before all gates open.
    pub fn watch_limit(&self) -> Duration {
        if self.is_fragile { self.chooser.plan.delay / 10 } else { self.chooser.plan.stall() }
    }

    pub fn watch(&mut self, id: Id, targets: Vec<Id>) {
        let watch = Watch { since: Instant::now(), targets, is_relieved: false };
        let until = self.watches.entry(id).or_insert(watch).since + self.watch_limit();
        self.clock.wake_by(until);
    }

    /// A driver that moves just after the gates have opened was stuck on them.
    pub fn end_watch(&mut self, id: Id) {
        let soon = (self.chooser.plan.delay / 4).max(Duration::from_millis(5));
        let watch = self.watches.remove(&id);
        self.is_fragile |=
            watch.is_some_and(|watch| watch.is_relieved && watch.since.elapsed() < soon);
    }
}
