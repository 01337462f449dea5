//! A world as a set of small cells, and a probe that notes which of them a step looks at.
//!
//! A step is a function of the cells that it reads. So the search can take it once, and from then on
//! replay it on any world that has those cells, and it can tell which steps commute.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};
use tenure_model::store::{self, Content, Hook};

/// Where a cell is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    Model(store::Place),
    /// This routine's position.
    Progress(usize),
    /// Whether this routine is done, which is all that those who wait for it care about.
    Finish(usize),
    Variable(usize),
    Note(usize),
}

impl Place {
    /// A group has no cell of its own. It follows from the [`Cell::groups`] of the others.
    pub fn is_group(self) -> bool {
        matches!(self, Place::Model(place) if place.is_group())
    }

    /// Whether all who read it, other than to write it, wait for its one change.
    pub fn is_latch(self) -> bool {
        matches!(self, Place::Finish(_))
    }
}

/// What is in one place.
#[derive(Clone)]
pub(crate) struct Cell {
    /// A hash of the place and the value.
    pub fingerprint: u64,
    /// The groups that the entry is in.
    pub groups: Vec<Place>,
    value: Arc<dyn Any + Send + Sync>,
}

impl Cell {
    pub fn new<T: Hash + Send + Sync + 'static>(place: Place, value: T) -> Cell {
        let mut hasher = DefaultHasher::new();
        (place, &value).hash(&mut hasher);
        Cell { fingerprint: hasher.finish(), groups: Vec::new(), value: Arc::new(value) }
    }

    pub fn of_model(place: store::Place, content: Content) -> Cell {
        let mut hasher = DefaultHasher::new();
        Place::Model(place).hash(&mut hasher);
        content.hash_into(&mut hasher);
        let groups = content.groups(place).into_iter().map(Place::Model).collect();
        Cell { fingerprint: hasher.finish(), groups, value: Arc::new(content) }
    }

    pub fn value<T: 'static>(&self) -> &T {
        self.value.downcast_ref().expect("a place always holds the same type")
    }
}

/// A log of reads.
#[derive(Default)]
pub(crate) struct Probe(Mutex<Log>);

#[derive(Default)]
struct Log {
    reads: Vec<Place>,
    is_muted: bool,
}

impl Probe {
    pub fn note(&self, place: Place) {
        let mut log = self.log();
        if !log.is_muted {
            log.reads.push(place);
        }
    }

    /// The places read since the last call, in order and with repeats.
    pub fn take(&self) -> Vec<Place> {
        std::mem::take(&mut *self.log()).reads
    }

    /// Logs again, after a forbidden step has muted it.
    pub fn resume(&self) {
        self.log().is_muted = false;
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().expect("nothing panics while it holds the log")
    }
}

impl Hook for Probe {
    fn read(&self, place: store::Place) {
        self.note(Place::Model(place));
    }

    fn forbidden(&self) {
        self.log().is_muted = true;
    }
}
