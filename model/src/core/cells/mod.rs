//! The state as a set of small cells, and a probe that notes which of them a step looks at.
//!
//! A step is a function of the cells that it reads. So an explorer can take it once, and from then
//! on replay it on any state that has those cells, and it can tell which steps commute. The rules
//! know nothing of this: they use the collections here as they would any others.
//!
//! This is for `tenure-explore`, and may change with it.

mod frames;
mod journal;
mod probe;
mod scope;
mod table;

pub(crate) use frames::Frames;
pub use probe::Probe;
pub use scope::Scope;
pub(crate) use table::{Member, Table};

use crate::{Id, State, Thread};
use crate::{fabric::state::Fabric, gni::state::Gni};
use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// Where a cell is: an entry of one of the state's tables, or the roll of a group of entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    table: u8,
    key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    One(Id),
    Pair(Id, Id),
    Thread(Thread),
    Roll(Group),
    Outside(usize),
}

/// Some entries of a table. Going through a group depends only on who is in it, and on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Group {
    All,
    /// The pairs that begin with this.
    From(Id),

    Queues,
    Kernels,
    Commands,

    OfNic(Id),
    OfDatagram(Id),
    ReapedBy(Id),

    /// The thread that is in this call.
    Making(Id),
    /// The thread that is in this callback.
    Running(Id),
    /// The threads that are in a call on this object.
    CallingOn(Id),
    /// The threads that are in a call which has yet to report how this event stands.
    AskingAbout(Id),
    /// The thread that is in a destructor callback of this object.
    Destroying(Id),
    /// The threads whose innermost activity is a call.
    Calling,
    /// The threads that are in a callback, however deep.
    CalledBack,
    /// The threads whose outermost activity is a callback.
    OfDriver,
}

impl Place {
    /// A place for what the caller keeps beside the state.
    pub fn outside(table: u8, index: usize) -> Place {
        Place { table, key: Key::Outside(index) }
    }

    /// The arguments of [`Place::outside`], if that made it.
    pub fn as_outside(self) -> Option<(u8, usize)> {
        let Key::Outside(index) = self.key else { return None };
        Some((self.table, index))
    }

    /// A roll has no cell of its own. It follows from the [`Cell::rolls`] of the others.
    pub fn is_roll(self) -> bool {
        matches!(self.key, Key::Roll(_))
    }
}

/// What is in one place.
#[derive(Clone)]
pub struct Cell {
    /// A hash of the place and the value.
    pub fingerprint: u64,
    /// The groups that the entry is in.
    pub rolls: Vec<Place>,
    value: Arc<dyn Any + Send + Sync>,
}

impl Cell {
    pub fn new<T: Hash + Send + Sync + 'static>(place: Place, value: T) -> Cell {
        let mut hasher = DefaultHasher::new();
        (place, &value).hash(&mut hasher);
        Cell { fingerprint: hasher.finish(), rolls: Vec::new(), value: Arc::new(value) }
    }

    /// # Panics
    ///
    /// If the cell was made from a value of another type.
    pub fn value<T: Clone + 'static>(&self) -> T {
        self.value.downcast_ref().cloned().expect("a place always holds the same type")
    }

    fn in_groups(mut self, place: Place, groups: impl IntoIterator<Item = Group>) -> Cell {
        for group in groups.into_iter().chain([Group::All]) {
            let roll = Place { key: Key::Roll(group), ..place };
            if !self.rolls.contains(&roll) {
                self.rolls.push(roll);
            }
        }
        self
    }
}

/// A collection that can be taken apart into cells.
trait Store {
    fn tap(&mut self) -> &mut probe::Tap;
    fn cell(&self, place: Place) -> Option<Cell>;
    fn put(&mut self, place: Place, cell: Option<&Cell>);
    fn open_journal(&mut self);
    fn close_journal(&mut self, keep: bool);
}

impl State {
    /// From now on, `probe` hears of every place that is read in this state or in a copy of it.
    /// Whatever is written has been read.
    pub fn attach(&mut self, probe: &Probe) {
        for (table, store) in (0..).zip(self.stores()) {
            *store.tap() = probe.tap(table);
        }
    }

    /// What is in a place that a probe has heard of, other than a roll.
    pub fn cell(&mut self, place: Place) -> Option<Cell> {
        self.stores()[usize::from(place.table)].cell(place)
    }

    /// Fills or empties a place, unheard.
    pub fn put(&mut self, place: Place, cell: Option<&Cell>) {
        self.stores()[usize::from(place.table)].put(place, cell);
    }

    /// The patterns name every field, so that a new one cannot be left out.
    #[rustfmt::skip]
    fn stores(&mut self) -> [&mut dyn Store; 25] {
        let State {
            frames, objects, holds, callbacks, unreturned, unflushed, gates, builds, queued_frees,
            spoiled, queue_threads, fabric, gni,
        } = self;
        let Fabric { fids, endpoints, receives, sends, refused } = Arc::make_mut(fabric);
        let Gni {
            nics, datagrams, used_slots, reapers, posts, errands, unpacks, silenced, abandoned,
        } = Arc::make_mut(gni);
        [
            frames, objects, holds, callbacks, unreturned, unflushed, gates, builds, queued_frees,
            spoiled, queue_threads, fids, endpoints, receives, sends, refused, nics, datagrams,
            used_slots, reapers, posts, errands, unpacks, silenced, abandoned,
        ]
    }
}
