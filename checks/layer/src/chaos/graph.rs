//! The commands that may not have ended, their order, and the gates that still hold some of them.
//!
//! A gate opens only after those of all the commands that its own waits for. So a command with an
//! open gate needs nothing more of chaos.

use super::chooser::{Chooser, Site, Timing};
use super::driver::{Gate, OwnEvent};
use super::plan::Liberty;
use super::poison::overlap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

/// Commands and user events are numbered together, in the order of their making.
pub type Id = u64;

/// Stands for an event of unknown origin, which may never end.
pub const FOREIGN: Id = 0;

/// With more gates shut than this, the older half opens.
pub const MAX_HELD: usize = 512;
const MAX_COMMANDS: usize = 8192;
/// A command that waits for more user events than this counts as waiting for ever.
const MAX_AWAITED: usize = 16;

#[derive(Default)]
pub struct Graph {
    numbered: Id,
    commands: BTreeMap<Id, Command>,
    pub held: BTreeMap<Id, Hold>,
    /// The held commands that start as soon as they can.
    needed: BTreeSet<Id>,
    /// When held commands become needed, if nothing has waited for them by then.
    timers: BTreeSet<(Instant, Id)>,
    pub queues: BTreeMap<usize, Queue>,
    unset: BTreeSet<Id>,
    /// The program's memory that each command may read.
    sources: BTreeMap<Id, Vec<Range<usize>>>,
    /// Some commands have been forgotten before they were known to have ended.
    has_overflowed: bool,
    /// Some commands are not in it, so the driver gets every flush.
    pub has_unseen: bool,
}

struct Command {
    queue: usize,
    after: Vec<Id>,
    /// The user events that it waits for, directly or not.
    awaits: Vec<Id>,
    _lists: Vec<Vec<usize>>,
}

pub struct Hold {
    pub gate: Option<Gate>,
    pub event: Option<Event>,
    pub queue: usize,
    pub site: Site,
    pub timing: Timing,
    /// The objects that must not be released behind its gate.
    pub uses: Vec<usize>,
    /// The program can tell that it has run without making a call.
    pub is_observable: bool,
    /// The program's memory that it writes.
    pub destination: Option<Range<usize>>,
    /// Whoever opens its gate waits for its end, for as long as a slow kernel takes.
    pub must_end: bool,
    /// When its delay runs out. `None` until it is flushed.
    pub ripe: Option<Instant>,
    pub timer: Option<Instant>,
    pub polls: u32,
}

#[derive(Clone)]
pub enum Event {
    Programs(usize),
    /// The program has asked for none.
    Own(Arc<OwnEvent>),
}

#[derive(Default)]
pub struct Queue {
    is_out_of_order: bool,
    pub has_markers: bool,
    /// Its commands that no later one waits for by the queue's own order.
    tips: BTreeSet<Id>,
    barrier: Option<Id>,
    unflushed: Vec<Id>,
    /// When its unflushed commands start all the same.
    pub deadline: Option<Instant>,
    pub polled: Option<Polling>,
    /// The program has flushed it, and the driver has not been told yet.
    pub is_owed_flush: bool,
    /// Chaos has flushed it at a time of its own choosing.
    pub was_flushed: bool,
    /// How many calls are enqueuing on it or waiting for it.
    pub callers: u32,
    /// There have been several at once, so the driver's order of their commands is not known.
    pub is_contended: bool,
}

/// A run of queries about commands that lack a queue's flush.
#[derive(Clone, Copy)]
pub struct Polling {
    pub first: Instant,
    pub latest: Instant,
    pub count: u32,
}

/// A command's place in the order, before it is enqueued.
pub struct Place {
    pub queue: usize,
    pub after: Vec<Id>,
    awaits: Vec<Id>,
    joins: bool,
}

/// Commands whose gates are to open now, in order.
pub struct Run {
    pub holds: Vec<(Id, Hold)>,
    /// It goes ahead of an older command, which is to start only once this run has ended.
    pub overtakes: bool,
}

impl Graph {
    pub fn next_id(&mut self) -> Id {
        self.numbered += 1;
        self.numbered
    }

    pub fn add_user_event(&mut self) -> Id {
        let id = self.next_id();
        self.unset.insert(id);
        id
    }

    pub fn set_user_event(&mut self, id: Id) {
        self.unset.remove(&id);
    }

    fn is_unset(&self, id: Id) -> bool {
        id == FOREIGN || self.unset.contains(&id)
    }

    /// Whether only the program can let this command or user event end.
    pub fn awaits_program(&self, id: Id) -> bool {
        let awaits = self.commands.get(&id).map_or(&[][..], |command| &command.awaits);
        self.is_unset(id) || awaits.iter().any(|&event| self.is_unset(event))
    }

    pub fn has_ended(&self, id: Id) -> bool {
        !self.is_unset(id) && !self.commands.contains_key(&id)
    }

    pub fn drop_queue_if_idle(&mut self, queue: usize) {
        if self.held.values().all(|hold| hold.queue != queue) {
            self.queues.remove(&queue);
        }
    }

    pub fn tips(&self, queue: usize) -> Vec<Id> {
        self.queues.get(&queue).map_or(Vec::new(), |queue| queue.tips.iter().copied().collect())
    }

    /// Says whether the driver is to get a flush for gates that have opened. Some drivers wait in a
    /// flush, so none is added to the program's own while a command waits for a user event.
    pub fn take_flush(&mut self, queue: usize) -> bool {
        let is_blocked = self.tips(queue).into_iter().any(|id| self.awaits_program(id));
        self.queues.get_mut(&queue).is_none_or(|queue| {
            let is_flushed = std::mem::take(&mut queue.is_owed_flush) || !is_blocked;
            queue.was_flushed |= is_flushed;
            is_flushed
        })
    }

    /// With `waits_for_all`, the command follows every earlier one even in an out-of-order queue.
    pub fn place(&self, queue: usize, mut after: Vec<Id>, waits_for_all: bool) -> Place {
        let known = self.queues.get(&queue);
        let joins = waits_for_all || known.is_none_or(|queue| !queue.is_out_of_order);
        match joins {
            true => after.extend(self.tips(queue)),
            false => after.extend(known.and_then(|queue| queue.barrier)),
        }
        after.retain(|&id| !self.has_ended(id));
        let inherited = after.iter().filter_map(|id| self.commands.get(id));
        let inherited = inherited.flat_map(|command| &command.awaits);
        let awaits: BTreeSet<Id> =
            after.iter().chain(inherited).copied().filter(|&id| self.is_unset(id)).collect();
        let awaits =
            if awaits.len() > MAX_AWAITED { vec![FOREIGN] } else { awaits.into_iter().collect() };
        Place { queue, after, awaits, joins }
    }

    /// The `lists` are kept until the command has ended.
    pub fn add(
        &mut self,
        id: Id,
        Place { queue, after, awaits, joins }: Place,
        is_barrier: bool,
        sources: Vec<Range<usize>>,
        lists: Vec<Vec<usize>>,
        hold: Hold,
    ) {
        let known = self.queues.entry(queue).or_default();
        if joins {
            known.tips.retain(|tip| !after.contains(tip));
        }
        known.tips.insert(id);
        known.barrier = if is_barrier { Some(id) } else { known.barrier };
        known.unflushed.push(id);
        self.needed.extend((!hold.timing.awaits_need).then_some(id));
        self.sources.extend((!sources.is_empty()).then_some((id, sources)));
        self.commands.insert(id, Command { queue, after, awaits, _lists: lists });
        self.held.insert(id, hold);

        if self.commands.len() > MAX_COMMANDS
            && let Some(&oldest) = self.commands.keys().find(|id| !self.held.contains_key(id))
        {
            self.has_overflowed |= self.sources.contains_key(&oldest);
            self.forget(oldest);
        }
    }

    fn forget(&mut self, id: Id) -> Option<Command> {
        let command = self.commands.remove(&id)?;
        self.sources.remove(&id);
        self.queues.entry(command.queue).and_modify(|queue| _ = queue.tips.remove(&id));
        Some(command)
    }

    /// These commands have completed, and so has all that they waited for. It gives them all.
    pub fn retire(&mut self, mut ids: Vec<Id>) -> Vec<Id> {
        let mut retired = Vec::new();
        while let Some(id) = ids.pop() {
            // A faulty driver may run a command behind a shut gate, which must still be opened.
            if !self.held.contains_key(&id)
                && let Some(command) = self.forget(id)
            {
                ids.extend(command.after);
                retired.push(id);
            }
        }
        self.has_overflowed &= !self.commands.is_empty();
        retired
    }

    /// Whether some command may yet read these addresses.
    pub fn may_read(&self, range: &Range<usize>) -> bool {
        self.has_overflowed || self.sources.values().flatten().any(|source| overlap(source, range))
    }

    /// The held commands among these and what they wait for.
    pub fn held_behind(&self, ids: &[Id]) -> BTreeSet<Id> {
        let (mut found, mut next) = (BTreeSet::new(), ids.to_vec());
        while let Some(id) = next.pop() {
            if self.held.contains_key(&id) && found.insert(id) {
                next.extend(&self.commands[&id].after);
            }
        }
        found
    }

    /// The queues whose flush these commands lack.
    pub fn lacking_flush(&self, ids: &[Id]) -> BTreeSet<usize> {
        let holds = self.held_behind(ids).into_iter().map(|id| &self.held[&id]);
        holds.filter(|hold| hold.ripe.is_none()).map(|hold| hold.queue).collect()
    }

    /// Whether the program may be waiting, without a call, for a command that lacks this flush.
    pub fn is_flush_missed(&self, queue: usize) -> bool {
        let observable = self.held.iter().filter(|(_, hold)| hold.is_observable);
        self.lacking_flush(&Vec::from_iter(observable.map(|(&id, _)| id))).contains(&queue)
    }

    pub fn need(&mut self, ids: &[Id]) {
        self.needed.extend(self.held_behind(ids));
    }

    /// Like [`Graph::need`], and no flush is waited for.
    pub fn force(&mut self, ids: &[Id]) {
        for id in self.held_behind(ids) {
            self.held.entry(id).and_modify(|hold| _ = hold.ripe.get_or_insert_with(Instant::now));
            self.needed.insert(id);
        }
    }

    pub fn force_where(&mut self, is_meant: impl Fn(&Hold) -> bool) {
        let meant = self.held.iter().filter(|(_, hold)| is_meant(hold));
        self.force(&Vec::from_iter(meant.map(|(&id, _)| id)));
    }

    /// The queue's commands since its last flush that are still held.
    pub fn take_unflushed(&mut self, queue: usize) -> Vec<Id> {
        let Some(known) = self.queues.get_mut(&queue) else { return Vec::new() };
        (known.deadline, known.polled) = (None, None);
        let mut ids = std::mem::take(&mut known.unflushed);
        ids.retain(|id| self.held.contains_key(id));
        ids
    }

    pub fn set_timer(&mut self, id: Id, when: Instant) {
        let Some(hold) = self.held.get_mut(&id) else { return };
        if let Some(earlier) = hold.timer.replace(when) {
            self.timers.remove(&(earlier, id));
        }
        self.timers.insert((when, id));
    }

    pub fn next_timer(&self) -> Option<(Instant, Id)> {
        self.timers.first().copied()
    }

    pub fn clear_timer(&mut self, id: Id) {
        let timer = self.held.get_mut(&id).and_then(|hold| hold.timer.take());
        timer.into_iter().for_each(|when| _ = self.timers.remove(&(when, id)));
    }

    fn is_ready(&self, id: Id) -> bool {
        self.held[&id].ripe.is_some()
            && self.commands[&id].after.iter().all(|earlier| !self.held.contains_key(earlier))
    }

    /// Takes out the next commands to start: one that is ready, and those behind it in an in-order
    /// queue. `party` is the call that needs them.
    pub fn next_run(&mut self, chooser: &mut Chooser, party: Option<Site>) -> Option<Run> {
        let ready: Vec<Id> = self.needed.iter().copied().filter(|&id| self.is_ready(id)).collect();
        let newest = self.held[ready.last()?].site;
        let is_late = |id: &Id| self.held[id].timing.awaits_need;
        let punctual = ready.iter().find(|id| !is_late(id));
        let first = *punctual.unwrap_or_else(|| &ready[chooser.first_of(ready.len(), newest)]);
        let overtaken = ready.iter().take_while(|&&id| id < first).filter(|id| is_late(id));
        let overtaken: Vec<Site> = overtaken.map(|id| self.held[id].site).collect();
        for &site in &overtaken {
            chooser.tell_party(Liberty::LateCommand, site, self.held[&first].site);
        }

        let (queue, mut holds) = (self.held[&first].queue, Vec::new());
        let is_in_order = self.queues.get(&queue).is_none_or(|queue| !queue.is_out_of_order);
        for id in Vec::from_iter(self.needed.range(first..).copied()) {
            if id == first || is_in_order && self.held[&id].queue == queue && self.is_ready(id) {
                self.clear_timer(id);
                self.needed.remove(&id);
                holds.extend(self.held.remove_entry(&id));
            }
        }
        for ((_, hold), party) in holds.iter().zip(party.into_iter().cycle()) {
            for liberty in [Liberty::Poison, Liberty::LateCommand, Liberty::Unflushed] {
                chooser.tell_party(liberty, hold.site, party);
            }
        }
        let known = self.queues.entry(queue).or_default();
        known.unflushed.retain(|id| self.held.contains_key(id));
        known.deadline = known.deadline.filter(|_| !known.unflushed.is_empty());
        Some(Run { holds, overtakes: !overtaken.is_empty() })
    }
}

impl Queue {
    pub fn new(is_out_of_order: bool, has_markers: bool) -> Queue {
        Queue { is_out_of_order, has_markers, ..Queue::default() }
    }
}

impl Place {
    pub fn awaits_program(&self) -> bool {
        !self.awaits.is_empty()
    }
}

impl Event {
    pub fn handle(&self) -> usize {
        match self {
            Event::Programs(handle) => *handle,
            Event::Own(event) => event.0,
        }
    }
}
