//! The calls that flush, wait and ask, and what becomes of a wait that lacks a flush.

use super::act::{Act, Class};
use super::call::Call;
use super::chooser::{Site, note_withheld};
use super::driver::{self, COMPLETE, OwnEvent, SUCCESS};
use super::graph::{Event, Id, Polling};
use super::state::{Chaos, State};
use crate::lending::EXECUTION_STATUS;
use crate::peek;
use std::time::{Duration, Instant};

/// How many queries it takes to count as a loop.
const POLLS: u32 = 10;

/// What a query does about a held command.
enum Reaction {
    Nothing,
    Start,
    /// It also waits this long for the command's end, so that the answer tells of it.
    Await(Duration),
}

impl Call {
    pub fn flush(&self) -> usize {
        let queue = self.args[0];
        let is_known =
            self.chaos.lock().objects.get(queue).is_some_and(|queue| queue.class == Class::Queue);
        // Some drivers wait in a flush, so they get it only as gates open.
        if is_known && self.chaos.flush_held(queue, self.site) {
            return SUCCESS as usize;
        }
        self.forward(&self.args, &[])
    }

    pub fn finish(&self) -> usize {
        let (queue, mut state) = (self.args[0], self.chaos.lock());
        state.enter_queue(queue);
        let targets = state.graph.tips(queue);
        drop(state);
        let result = self.wait(&[queue], &targets);
        self.chaos.lock().leave_queue(queue);
        result
    }

    pub fn wait_for_events(&self) -> usize {
        let (events, state) = (peek::list(&self.args, 1), self.chaos.lock());
        let targets = state.commands_of(&events);
        let queues = events.iter().filter_map(|&event| Some(state.objects.get(event)?.parent));
        let queues = Vec::from_iter(queues);
        drop(state);
        self.wait(&queues, &targets)
    }

    /// Passes on a call that flushes `queues` and waits for `targets`. No other command starts.
    pub fn wait(&self, queues: &[usize], targets: &[Id]) -> usize {
        let mut state = self.chaos.lock();
        queues.iter().for_each(|&queue| state.flush(queue));
        state.graph.need(targets);
        // Callbacks can be put off until it has returned, unless it may be waiting for one.
        let is_sure = !targets.iter().any(|&id| state.graph.awaits_program(id));
        state.jobs.waits += u32::from(is_sure);
        let mut events = if is_sure { state.pin_events(targets) } else { Vec::new() };
        drop(state);
        self.chaos.changed.notify_all();
        self.chaos.start_before_flush(Some(self.site), queues);
        self.await_flushes(targets);

        events.extend(self.marker_for_finish(targets).map(|marker| Event::Own(marker.into())));
        let mut result = self.forward(&self.args, targets);
        if matches!(self.conduct.act, Act::Enqueue(_)) && self.is_worth_a_retry(result) {
            result = self.forward(&self.args, targets);
        }
        if self.code_of(result) == SUCCESS {
            events.iter().for_each(|event| self.see_out(event.handle(), targets));
        }
        let mut state = self.chaos.lock();
        state.jobs.waits -= u32::from(is_sure);
        for event in &events {
            if let &Event::Programs(handle) = event {
                state.objects.unpin(handle);
            }
        }
        if self.code_of(result) == SUCCESS {
            state.retire(targets.to_vec());
        }
        state.end_wait(self.site);
        drop(state);
        result
    }

    /// Some drivers return from a wait too early. That goes unnoticed while they run commands at once,
    /// and must not hit a program only because chaos has held its commands.
    fn see_out(&self, event: usize, targets: &[Id]) {
        let owner = self.named.first().map_or(0, |&(_, object)| object);
        let mut state = self.chaos.lock();
        let (limit, has_failed) =
            (state.chooser.wait_limit(self.site, true), state.has_failed(owner));
        drop(state);
        if !has_failed && !self.chaos.watching(targets, || driver::ends_within(event, limit)) {
            self.chaos.lock().chooser.note_vain_wait(self.site);
        }
    }

    /// Stands for the commands that chaos has started earlier, whose events it no longer has.
    fn marker_for_finish(&self, targets: &[Id]) -> Option<OwnEvent> {
        let state = self.chaos.lock();
        let queue =
            state.graph.queues.get(&self.args[0]).filter(|_| self.conduct.act == Act::Finish)?;
        let is_needed = queue.was_flushed
            && queue.has_markers
            && !state.has_failed(self.args[0])
            && targets.iter().any(|&id| !state.graph.has_ended(id));
        drop(state);
        is_needed.then(|| driver::enqueue_marker(self.args[0])).flatten()
    }

    /// Gives the program's other threads time to flush the queues that `targets` need.
    fn await_flushes(&self, targets: &[Id]) {
        let mut state = self.chaos.lock();
        let (lacking, patience) =
            (state.graph.lacking_flush(targets), state.chooser.plan.patience());
        if lacking.is_empty() {
            return;
        }
        lacking.into_iter().for_each(|queue| state.postpone(queue, Instant::now() + 2 * patience));
        let is_flushed = |state: &mut State| state.graph.lacking_flush(targets).is_empty();
        let (mut state, is_flushed) = self.chaos.wait_until(state, patience, is_flushed);
        if !is_flushed {
            state.report_and_supply(targets, patience);
        }
        drop(state);
        self.chaos.start(Some(self.site));
    }

    pub fn ask_event(&self) -> usize {
        let (event, is_status) = (self.args[0], self.conduct.act == Act::AskEvent);
        let mut state = self.chaos.lock();
        let command = state.objects.get(event).and_then(|event| event.command);
        let Some(id) = command.filter(|_| !is_status || self.args[1] as u32 == EXECUTION_STATUS)
        else {
            drop(state);
            return self.pass_on();
        };
        let reaction = state.poll(id);
        drop(state);
        if !matches!(reaction, Reaction::Nothing) {
            self.chaos.start(Some(self.site));
        }
        if let Reaction::Await(limit) = reaction {
            self.chaos.await_end(id, event, limit);
        }
        let result = self.forward(&self.args, &[]);
        if result as i32 == SUCCESS
            && (!is_status || peek::number(self.args[3]) == Some(COMPLETE as u32))
        {
            let mut state = self.chaos.lock();
            state.retire(vec![id]);
            state.note_late_callbacks(self.site);
        }
        result
    }

    pub fn set_user_event(&self) -> usize {
        let (event, status) = (self.args[0], self.args[1] as i32);
        // Drivers lose track of a gate that is still shut when its command is terminated.
        if status < COMPLETE {
            let mut state = self.chaos.lock();
            let context = state.objects.get(event).map_or(0, |event| event.context);
            state
                .objects
                .get_mut(context)
                .into_iter()
                .for_each(|context| context.has_failed = true);
            drop(state);
            self.chaos.start_all(Some(self.site));
        }
        let result = self.forward(&self.args, &[]);
        let mut state = self.chaos.lock();
        let id = state.objects.get(event).and_then(|event| event.command);
        if let Some(id) = id.filter(|_| result as i32 == SUCCESS) {
            state.graph.set_user_event(id);
            state.note_late_callbacks(self.site);
        }
        result
    }
}

impl Chaos {
    pub fn flush(&'static self, queue: usize, site: Site) {
        if !self.flush_held(queue, site) {
            self.watching(&[], || driver::flush(queue));
        }
    }

    /// Says whether the driver can do without the flush, having had one for each gate that opened.
    fn flush_held(&'static self, queue: usize, site: Site) -> bool {
        let mut state = self.lock();
        state.flush(queue);
        state.owe_flush(queue);
        drop(state);
        self.changed.notify_all();
        self.start(Some(site));
        let graph = &mut self.lock().graph;
        let can_wait = !graph.has_unseen && graph.held.values().any(|hold| hold.queue == queue);
        graph.queues.entry(queue).and_modify(|queue| queue.is_owed_flush = can_wait);
        can_wait
    }
}

impl State {
    /// The events of those of these commands that are held.
    fn pin_events(&mut self, ids: &[Id]) -> Vec<Event> {
        let mut events =
            Vec::from_iter(ids.iter().filter_map(|id| self.graph.held.get(id)?.event.clone()));
        events.retain(
            |event| !matches!(*event, Event::Programs(handle) if !self.objects.pin(handle)),
        );
        events
    }

    /// Whether the program has made a user event fail in this object's context.
    pub fn has_failed(&self, object: usize) -> bool {
        let context = self.objects.get(object).and_then(|object| self.objects.get(object.context));
        context.is_none_or(|context| context.has_failed)
    }

    fn flush(&mut self, queue: usize) {
        for id in self.graph.take_unflushed(queue) {
            self.ripen(id);
        }
        if self.is_fragile || self.leaving.is_some() {
            self.graph.force_where(|hold| hold.queue == queue);
        }
    }

    fn owe_flush(&mut self, queue: usize) {
        self.graph.queues.entry(queue).and_modify(|queue| queue.is_owed_flush = true);
    }

    /// A call that waits will report the lack of this queue's flush by itself.
    fn postpone(&mut self, queue: usize, until: Instant) {
        if let Some(queue) = self.graph.queues.get_mut(&queue) {
            queue.deadline = queue.deadline.max(Some(until));
        }
    }

    fn report_and_supply(&mut self, targets: &[Id], waited: Duration) {
        note_withheld(waited);
        for queue in self.graph.lacking_flush(targets) {
            self.supply_flush(queue, true);
        }
        self.graph.force(targets);
    }

    /// If the flush was `missed`, these sites' commands wait for none from now on.
    pub fn supply_flush(&mut self, queue: usize, is_missed: bool) {
        let ids = self.graph.take_unflushed(queue);
        for id in ids.iter().filter(|_| is_missed) {
            self.chooser.rescue(self.graph.held[id].site);
        }
        if is_missed {
            self.owe_flush(queue);
        }
        self.graph.force(&ids);
    }

    /// The first query finds a command unfinished, unless its delay has run out.
    fn poll(&mut self, id: Id) -> Reaction {
        let (now, patience) = (Instant::now(), self.chooser.plan.patience());
        let lacking = self.graph.lacking_flush(&[id]);
        for &queue in &lacking {
            let Some(known) = self.graph.queues.get_mut(&queue) else { continue };
            let so_far = known.polled.filter(|polling| now < polling.latest + patience / 4);
            let Polling { first, count, .. } =
                so_far.unwrap_or(Polling { first: now, latest: now, count: 0 });
            known.polled = Some(Polling { first, latest: now, count: count.saturating_add(1) });
            if count >= POLLS && now >= first + patience {
                self.report_and_supply(&[id], now - first);
                return Reaction::Start;
            }
            if count > 0 {
                self.postpone(queue, first + 2 * patience);
            }
        }
        let Some(hold) = self.graph.held.get_mut(&id) else {
            self.observe(id);
            return Reaction::Nothing;
        };
        if !lacking.is_empty() {
            return Reaction::Nothing;
        }
        hold.polls += 1;
        let (site, is_ripe) = (hold.site, hold.ripe.is_some_and(|ripe| ripe <= now));
        if hold.polls == 1 && !is_ripe && !self.chooser.is_spent(site) {
            self.chooser.expire(site);
            return Reaction::Nothing;
        }
        hold.is_observable = true;
        self.graph.need(&[id]);
        match self.graph.awaits_program(id) || super::callbacks::is_inside() {
            true => Reaction::Start,
            false => Reaction::Await(self.chooser.plan.delay),
        }
    }
}
