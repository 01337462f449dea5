//! The memory that unfinished commands and memory objects have borrowed.
//!
//! A loan is worth one look: just before the program learns that its command has ended. To know when
//! that is, this follows queues and wait lists. It need not be exact. A look that comes too late
//! shows the judge nothing, since by then the judge knows that the command has ended.

use crate::geometry::{Region, Shape};
use crate::sampling::{Watch, checksum};
use crate::session::Session;
use crate::wire::{MAX_WATCHED, Tag};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many of the newest loans get a look when the program learns nothing.
const NEWEST: usize = 8;

/// A forked child has a new session, and so never meets a lock that its parent held.
#[derive(Default)]
pub(crate) struct Loans {
    commands: Mutex<Commands>,
    objects: Mutex<Objects>,
    /// While these are false, there is no need to take the locks.
    has_commands: AtomicBool,
    has_objects: AtomicBool,
    has_given_up: AtomicBool,
    numbered: AtomicU32,
    /// The place of the next command, in whichever queue.
    next_place: AtomicU64,
}

/// A command, and with it those in its queue whose places are below `follows`.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    queue: usize,
    place: u64,
    follows: u64,
}

/// What the layer knows of a command at its enqueue.
pub(crate) struct Enqueued {
    pub queue: usize,
    pub watches: Vec<Watch>,
    pub wait_list: Vec<usize>,
    pub event: Option<usize>,
    pub waits_for_all: bool,
    pub is_barrier: bool,
}

#[derive(Default)]
struct Commands {
    /// By queue and place, those that have loans or wait for other queues.
    open: BTreeMap<(usize, u64), Command>,
    events: BTreeMap<usize, Point>,
    /// The queues that run out of order, each with its latest barrier.
    out_of_order: BTreeMap<usize, Option<Point>>,
    large: VecDeque<Watch>,
}

struct Command {
    watches: Vec<Watch>,
    after: Vec<Point>,
}

/// The images, and the memory objects that rest on the program's memory.
#[derive(Default)]
pub(crate) struct Objects {
    pub by_handle: BTreeMap<usize, Object>,
    /// By kernel and index, the arguments that are among them.
    pub arguments: BTreeMap<(usize, u32), usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Object {
    pub references: u32,
    pub shape: Option<Shape>,
    pub watch: Option<Watch>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Loans {
    /// A trace's numbers have 31 bits.
    pub fn next_number(&self) -> u32 {
        self.numbered.fetch_add(1, Relaxed) & i32::MAX as u32
    }

    pub fn give_up(&self, session: &Session, reason: u64) {
        if !self.has_given_up.swap(true, Relaxed) {
            session.note(Tag::Unwatched, &[reason]);
        }
    }

    /// `None` while there are none.
    #[inline]
    pub fn objects(&self) -> Option<MutexGuard<'_, Objects>> {
        self.has_objects.load(Relaxed).then(|| lock(&self.objects))
    }

    pub fn add_object(&self, handle: usize, object: Object) {
        let mut objects = lock(&self.objects);
        objects.by_handle.insert(handle, object);
        self.has_objects.store(true, Relaxed);
    }

    /// Gives the object, as it was.
    pub fn release_object(&self, handle: usize) -> Option<Object> {
        let mut objects = self.objects()?;
        let object = objects.by_handle.get_mut(&handle)?;
        let before = *object;
        object.references -= 1;
        if object.references == 0 {
            objects.by_handle.remove(&handle);
        }
        if objects.by_handle.is_empty() {
            objects.arguments.clear();
            self.has_objects.store(false, Relaxed);
        }
        Some(before)
    }

    pub fn add_queue(&self, queue: usize, is_out_of_order: bool) {
        let queues = &mut lock(&self.commands).out_of_order;
        match is_out_of_order {
            true => queues.insert(queue, None),
            false => queues.remove(&queue),
        };
    }

    #[inline]
    pub fn has_commands(&self) -> bool {
        self.has_commands.load(Relaxed)
    }

    /// The end of all that a queue has been given so far.
    #[inline]
    pub fn end_of(&self, queue: usize) -> Point {
        let place = self.next_place.load(Relaxed);
        Point { queue, place: u64::MAX, follows: place }
    }

    pub fn add_command(&self, session: &Session, new: Enqueued) -> Point {
        let Enqueued { queue, watches, wait_list, event, waits_for_all, is_barrier } = new;
        let mut guard = lock(&self.commands);
        let commands = &mut *guard;
        let place = self.next_place.fetch_add(1, Relaxed);
        let barrier = commands.out_of_order.get_mut(&queue);
        let is_in_order = barrier.is_none();
        let point =
            Point { queue, place, follows: if is_in_order || waits_for_all { place } else { 0 } };

        let awaited = wait_list.iter().filter_map(|event| commands.events.get(event).copied());
        let mut after: Vec<Point> =
            awaited.filter(|other| other.queue != queue || !is_in_order).collect();
        if let Some(barrier) = barrier {
            after.extend(*barrier);
            *barrier = if is_barrier { Some(point) } else { *barrier };
        }
        commands.events.extend(event.map(|event| (event, point)));

        let replaced = is_in_order.then(|| commands.take_like(queue, &watches)).flatten();
        for &watch in watches.iter().filter(|watch| watch.is_large()) {
            commands.large.retain(|other| other.loan != watch.loan || other.region != watch.region);
            commands.large.truncate(NEWEST - 1);
            commands.large.push_front(watch);
        }
        let changed = replaced.filter(|old| old.sum != watches[0].sum);
        if !(watches.is_empty() && after.is_empty()) {
            commands.open.insert((queue, place), Command { watches, after });
        }
        let is_full = commands.open.len() > MAX_WATCHED;
        if is_full {
            commands.open.clear();
        }
        self.tidy(commands);
        drop(guard);

        if let Some(old) = changed {
            session.note(Tag::Changed, &[old.loan.into()]);
        }
        if is_full {
            self.give_up(session, 0);
        }
        point
    }

    /// The program is about to learn that these events' commands have ended.
    pub fn learn_of_events(&self, session: &Session, events: &[usize]) {
        let commands = lock(&self.commands);
        let points =
            events.iter().filter_map(|event| commands.events.get(event).copied()).collect();
        self.close(session, commands, points);
    }

    pub fn learn_of(&self, session: &Session, point: Point) {
        self.close(session, lock(&self.commands), vec![point]);
    }

    fn close(&self, session: &Session, mut commands: MutexGuard<Commands>, mut points: Vec<Point>) {
        let mut watches = Vec::new();
        while let Some(Point { queue, place, follows }) = points.pop() {
            let mut next = Some((queue, place));
            while let Some(key) = next {
                if let Some(command) = commands.open.remove(&key) {
                    watches.extend(command.watches);
                    points.extend(command.after);
                }
                next =
                    commands.open.range((queue, 0)..(queue, follows)).next().map(|(&key, _)| key);
            }
        }
        self.tidy(&mut commands);
        drop(commands);
        // A memory object's loan comes with each of its commands.
        watches.sort_by_key(|watch| (watch.loan, watch.region.start));
        watches.dedup();
        watches.into_iter().for_each(|watch| watch.check(session));
    }

    /// Commands may be about to run, and to crash on memory that has been freed.
    pub fn look_at_large(&self, session: &Session) {
        let mut large = lock(&self.commands).large.clone();
        large.retain(|watch| !watch.check_mapped(session));
        if !large.is_empty() {
            lock(&self.commands).large.retain(|watch| !large.contains(watch));
        }
    }

    /// The program may never learn how the newest commands of this queue end.
    pub fn look_at_newest(&self, session: &Session, queue: usize) {
        let commands = lock(&self.commands);
        let newest = commands.open.range((queue, 0)..=(queue, u64::MAX)).rev().take(NEWEST);
        let watches: Vec<Watch> = newest.flat_map(|(_, command)| command.watches.clone()).collect();
        drop(commands);
        watches.into_iter().for_each(|watch| watch.check(session));
    }

    /// Once a command may write over a source, a change to that proves nothing. So this is its last
    /// look, which must be recorded before the command is.
    pub fn look_before_overwrite(&self, session: &Session, queue: usize, destination: Region) {
        let mut sources = Vec::new();
        for watch in lock(&self.commands).newest_sources(queue) {
            if watch.region.surely_overlaps(destination) {
                sources.push(*watch);
                watch.sum = None;
            }
        }
        sources.into_iter().for_each(|watch| watch.check(session));
    }

    /// The same goes for an unmap. Where its mapping ends is not known, so it takes the nearest source.
    pub fn look_before_unmap(&self, session: &Session, queue: usize, mapped: usize) {
        let mut commands = lock(&self.commands);
        let above = commands.newest_sources(queue).filter(|watch| watch.region.start >= mapped);
        let Some(&mut nearest) = above.min_by_key(|watch| watch.region.start) else { return };
        drop(commands);
        if checksum(session, nearest.region).is_some_and(|now| Some(now) != nearest.sum) {
            session.note(Tag::Changed, &[nearest.loan.into()]);
            let mut commands = lock(&self.commands);
            commands
                .newest_sources(queue)
                .filter(|watch| **watch == nearest)
                .for_each(|watch| watch.sum = None);
        }
    }

    fn tidy(&self, commands: &mut Commands) {
        // Nothing says when an event is gone, though the next one usually gets its address.
        if commands.open.is_empty() || commands.events.len() > 4 * MAX_WATCHED {
            commands.events.clear();
        }
        if commands.open.is_empty() {
            commands.large.clear();
        }
        self.has_commands.store(!commands.open.is_empty(), Relaxed);
    }
}

impl Commands {
    fn newest_sources(&mut self, queue: usize) -> impl Iterator<Item = &mut Watch> {
        let newest = self.open.range_mut((queue, 0)..=(queue, u64::MAX)).rev().take(NEWEST);
        newest.flat_map(|(_, command)| &mut command.watches).filter(|watch| watch.sum.is_some())
    }

    /// Takes out the newest command of an in-order queue if it has borrowed just what the next one
    /// does, which will hold the memory for at least as long.
    fn take_like(&mut self, queue: usize, next: &[Watch]) -> Option<Watch> {
        let (&key, newest) = self.open.range((queue, 0)..=(queue, u64::MAX)).next_back()?;
        let (&[old], &[new], []) = (&newest.watches[..], next, &newest.after[..]) else {
            return None;
        };
        let is_like = old.region == new.region && old.sum.is_some() == new.sum.is_some();
        is_like.then(|| self.open.remove(&key)).and(Some(old))
    }
}
