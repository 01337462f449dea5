//! The threads that act when a time has run out, and what is left to do as the process exits.

use super::chooser::note_withheld;
use super::jobs::Job;
use super::poison::overlap;
use super::state::{Chaos, Guard, Rescue, State};
use crate::sys;
use std::sync::PoisonError;
use std::time::Instant;

pub const THREAD_NAME: &str = "tenure-chaos";

/// So many run callbacks at one time, and one opens gates. That leaves one to relieve the driver,
/// whatever the others are stuck in.
const CALLERS: u32 = 2;
const THREADS: u32 = CALLERS + 2;
/// The usual size of a stack, which a callback may count on.
const STACK: usize = 8 << 20;

impl Chaos {
    /// They appear during the first context's creation, and so pass for the driver's.
    pub fn start_threads(&'static self, mut state: Guard) {
        if std::mem::replace(&mut state.clock.has_threads, true) {
            return;
        }
        drop(state);
        let spawn = |_| {
            let thread = std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK);
            thread.spawn(move || self.serve()).is_ok()
        };
        if !sys::with_signals_blocked(|| (0..THREADS).all(spawn)) {
            self.lock().leaving = Some(Instant::now());
            self.give_way();
        }
    }

    fn serve(&'static self) {
        let mut state = self.lock();
        loop {
            let now = Instant::now();
            let job = state.jobs.next_due().filter(|_| state.jobs.running < CALLERS);
            if state.is_driver_stuck(now) {
                drop(state);
                self.start_all(None);
                self.tidy(None);
                state = self.lock();
            } else if state.run_out_timers(now) && !state.clock.is_starting {
                (state.clock.must_start, state.clock.is_starting) = (false, true);
                drop(state);
                self.start(None);
                self.tidy(None);
                state = self.lock();
                state.clock.is_starting = false;
            } else if let Some((_, id)) = job.filter(|&(due, _)| due <= now) {
                let site = state.jobs.all[&id].site;
                state.chooser.expire(site);
                state.jobs.running += 1;
                state = self.run(state, id);
                state.jobs.running -= 1;
                self.changed.notify_all();
            } else {
                let alarm = state.next_alarm().into_iter().chain(job.map(|(due, _)| due)).min();
                let bell = state.clock.bell;
                state.clock.alarm = alarm;
                // With nothing to wait for, it must not look like a thread that could end a deadlock.
                state = match alarm {
                    Some(alarm) => bell
                        .wait_timeout(state, alarm - now)
                        .map_or_else(|error| error.into_inner().0, |(state, _)| state),
                    None => bell.wait(state).unwrap_or_else(PoisonError::into_inner),
                };
            }
        }
    }

    /// Gives the callbacks that are owed a moment to run, as they would have by now on most drivers.
    fn leave(&'static self) {
        let mut state = self.lock();
        state.note_activity();
        let now = Instant::now();
        for id in Vec::from_iter(state.jobs.all.keys().copied()) {
            state.set_due(id, now);
        }
        // A destination may have been in a frame that has returned.
        let here = &raw const now as usize;
        let stack = here.saturating_sub(STACK)..here.saturating_add(STACK);
        let mut destinations =
            state.graph.held.values().filter_map(|hold| hold.destination.as_ref());
        let is_safe = !destinations.any(|destination| overlap(destination, &stack));
        let owed =
            state.graph.held.iter().filter(|(_, hold)| hold.is_observable && hold.ripe.is_some());
        let owed = Vec::from_iter(owed.map(|(&id, _)| id).filter(|_| is_safe));
        state.graph.need(&owed);
        state.leaving = Some(now);
        drop(state);
        self.start(None);
        self.tidy(None);

        let state = self.lock();
        let limit = state.chooser.plan.stall();
        let is_done = |state: &mut State| {
            let is_coming = |id| {
                owed.contains(&id)
                    && !state.graph.held.contains_key(&id)
                    && !state.graph.awaits_program(id)
            };
            state.jobs.running == 0
                && !state
                    .jobs
                    .all
                    .values()
                    .any(|job| job.can_run() || job.command().is_some_and(is_coming))
        };
        drop(self.wait_until(state, limit, is_done));
        self.tidy(None);
    }
}

impl State {
    /// While the process exits, the driver may be half taken down.
    fn not_before(&self, when: Instant) -> Instant {
        self.leaving.map_or(when, |since| when.max(since + self.chooser.plan.patience()))
    }

    fn next_alarm(&self) -> Option<Instant> {
        let deadlines = self.graph.queues.values().filter_map(|queue| queue.deadline);
        let timers = deadlines.chain(self.graph.next_timer().map(|(when, _)| when));
        let watches = self.watches.values().filter(|_| !self.graph.held.is_empty());
        let watches = watches.map(|watch| watch.since + self.watch_limit());
        // A timed sleep tells the recorder that a callback is still to come.
        let is_coming = |job: &Job| job.command().is_none_or(|id| !self.graph.awaits_program(id));
        let is_owed = self.jobs.all.values().filter(|job| !job.is_excused).any(is_coming);
        let tick = is_owed.then(|| Instant::now() + self.chooser.plan.patience());
        timers.map(|when| self.not_before(when)).chain(watches).chain(tick).min()
    }

    /// Says whether there is work for [`Chaos::start`].
    fn run_out_timers(&mut self, now: Instant) -> bool {
        while let Some((_, id)) =
            self.graph.next_timer().filter(|&(when, _)| self.not_before(when) <= now)
        {
            self.graph.clear_timer(id);
            self.chooser.expire(self.graph.held[&id].site);
            self.graph.need(&[id]);
            self.clock.must_start = true;
        }
        let is_over =
            |deadline: Option<Instant>| deadline.is_some_and(|when| self.not_before(when) <= now);
        let starved = self.graph.queues.iter().filter(|(_, queue)| is_over(queue.deadline));
        for queue in Vec::from_iter(starved.map(|(&handle, _)| handle)) {
            let is_missed = self.graph.is_flush_missed(queue);
            let silence = now.saturating_duration_since(self.latest_call);
            if is_missed && silence >= self.chooser.plan.patience() / 2 && self.leaving.is_none() {
                note_withheld(silence);
                self.rescue = Some(Rescue::Flushed);
            }
            self.supply_flush(queue, is_missed);
            self.clock.must_start = true;
        }
        self.clock.must_start
    }

    /// Whether the driver has been busy for so long that a shut gate may be the reason. Some run
    /// all their queues in one order, and some wait in calls that should not.
    fn is_driver_stuck(&mut self, now: Instant) -> bool {
        let (limit, mut is_stuck) = (self.watch_limit(), false);
        let State { watches, graph, .. } = self;
        watches.retain(|id, watch| {
            if now < watch.since + limit {
                return true;
            }
            let is_excused =
                graph.held.is_empty() || watch.targets.iter().any(|&id| graph.awaits_program(id));
            let was_relieved = std::mem::replace(&mut watch.is_relieved, !is_excused);
            is_stuck |= !is_excused;
            watch.since = now;
            // Nothing else ends the watch on a command whose end the program never learns of.
            !(was_relieved && watch.targets == [*id])
        });
        is_stuck
    }
}

/// A main thread's local storage is dropped first of all in `exit`, while the driver is still whole.
pub fn await_exit() {
    struct Farewell(bool);

    impl Drop for Farewell {
        fn drop(&mut self) {
            Chaos::get().filter(|_| self.0).into_iter().for_each(Chaos::leave);
        }
    }

    thread_local! {
        static FAREWELL: Farewell = Farewell(sys::thread_id() == std::process::id());
    }
    _ = FAREWELL.try_with(|_| {});
}
