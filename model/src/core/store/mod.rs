//! The collections that a state is made of, with one hook that hears of each read and write.
//!
//! The explorer uses the hook to learn what a step depends on, and the judge to take a step back.
//! The rules use the collections as they would any others.

mod frames;
mod table;

pub(crate) use frames::Frames;
pub(crate) use table::Member;
pub use table::Table;

use crate::{Id, State, Thread};
use crate::{fabric::Fabric, gni::Gni, opencl::OpenCl};
use std::any::Any;
use std::hash::{Hash, Hasher};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

/// Hears what a state, and every copy of it, reads and writes. Whatever is written has been read.
pub trait Hook: Send + Sync + RefUnwindSafe {
    /// If not, [`Hook::read`] is never called.
    fn hears_reads(&self) -> bool {
        true
    }

    fn read(&self, _: Place) {}

    /// A place is about to be written. `old` gives what it holds until then.
    fn write(&self, _: Place, _old: &dyn Fn() -> Option<Content>) {}

    /// The step has proved to be forbidden, and nothing that it reads from here on changes that.
    fn forbidden(&self) {}
}

/// An entry of one of the state's collections, or the membership of a group of entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    table: u8,
    key: Key,
}

impl Place {
    /// A group has no content of its own. It follows from the [`Stored::groups`] of the entries.
    pub fn is_group(self) -> bool {
        matches!(self.key, Key::Group(_))
    }

    fn with_groups(self, groups: impl IntoIterator<Item = Group>) -> Vec<Place> {
        let place = |group| Place { key: Key::Group(group), ..self };
        let mut places: Vec<Place> = groups.into_iter().chain([Group::All]).map(place).collect();
        places.sort();
        places.dedup();
        places
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    One(Id),
    Pair(Id, Id),
    Thread(Thread),
    Group(Group),
}

/// Some entries of a collection. Going through a group depends only on who is in it, and on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Group {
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

/// What a place holds.
pub type Content = Arc<dyn Stored>;

pub trait Stored: Any + Send + Sync {
    fn hash_into(&self, hasher: &mut dyn Hasher);

    /// The groups that it is in, when it is at `place`.
    fn groups(&self, place: Place) -> Vec<Place>;
}

fn unwrap<T: Clone + 'static>(content: &Content) -> T {
    let any: &dyn Any = &**content;
    any.downcast_ref().cloned().expect("a place always holds the same type")
}

/// A collection's connection to the hook, if there is one. It is no part of the collection's value.
#[derive(Clone, Default)]
struct Tap {
    hook: Option<Arc<dyn Hook>>,
    table: u8,
    hears_reads: bool,
}

impl Tap {
    #[inline]
    fn read(&self, key: impl Into<Key>) {
        if self.hears_reads
            && let Some(hook) = &self.hook
        {
            hook.read(Place { table: self.table, key: key.into() });
        }
    }

    #[inline]
    fn write(&self, key: impl Into<Key>, old: impl Fn() -> Option<Content>) {
        if let Some(hook) = &self.hook {
            hook.write(Place { table: self.table, key: key.into() }, &old);
        }
    }
}

impl PartialEq for Tap {
    fn eq(&self, _: &Tap) -> bool {
        true
    }
}

impl Eq for Tap {}

impl Hash for Tap {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

trait Collection {
    fn tap(&mut self) -> &mut Tap;
    fn content(&self, key: Key) -> Option<Content>;
    fn put(&mut self, key: Key, content: Option<&Content>);
}

impl State {
    pub fn attach(&mut self, hook: Arc<dyn Hook>) {
        for (table, collection) in (0..).zip(self.collections()) {
            let hears_reads = hook.hears_reads();
            *collection.tap() = Tap { hook: Some(hook.clone()), table, hears_reads };
        }
    }

    /// What a place holds. The hook does not hear of this.
    pub fn content(&mut self, place: Place) -> Option<Content> {
        self.collections()[usize::from(place.table)].content(place.key)
    }

    /// Fills or empties a place. The hook does not hear of this.
    pub fn put(&mut self, place: Place, content: Option<&Content>) {
        self.collections()[usize::from(place.table)].put(place.key, content);
    }

    /// The patterns name every field, so that a new one cannot be left out.
    #[rustfmt::skip]
    fn collections(&mut self) -> [&mut dyn Collection; 38] {
        let State { frames, opencl, fabric, gni } = self;
        let OpenCl {
            objects, holds, callbacks, unreturned, unflushed, gates, builds, queued_frees, spoiled,
            queue_threads, readers, writers, held_back, mapped, wrappers, maybe_unneeded: _,
        } = opencl;
        let Fabric {
            fids, endpoints, mailboxes, receives, sends, refused, unordered, reservations, pools,
            counters, loans, lent, unconfirmed,
        } = Arc::make_mut(fabric);
        let Gni {
            nics, datagrams, used_slots, reapers, posts, transfers, unpacks, silenced, abandoned,
        } = Arc::make_mut(gni);
        [
            frames, objects, holds, callbacks, unreturned, unflushed, gates, builds, queued_frees,
            spoiled, queue_threads, readers, writers, held_back, mapped, wrappers, fids, endpoints,
            mailboxes, receives, sends, refused, nics, datagrams, used_slots, reapers, posts,
            transfers, unpacks, silenced, abandoned, unordered, reservations, pools, counters, loans,
            lent, unconfirmed,
        ]
    }
}
