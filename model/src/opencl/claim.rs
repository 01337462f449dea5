//! Claims on bytes, and an index that finds those on given bytes.

use crate::core::store::Member;
use crate::{Id, Presumption, Region};
use imbl::OrdMap;

/// Some bytes, told apart from all others. Whatever shares bytes has the same `space`: a buffer with
/// its sub-buffers and images, and host memory with the buffers that are made from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent {
    pub space: Id,
    pub bytes: Region,
}

impl Extent {
    /// The bytes that lie this far into it.
    pub fn part(self, bytes: Region) -> Extent {
        Extent { bytes: bytes.shifted(self.bytes.start), ..self }
    }

    pub fn overlaps(self, other: Extent) -> bool {
        self.space == other.space && self.bytes.overlaps(other.bytes)
    }
}

/// What a command does to some bytes, at any time until it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    /// The command.
    pub by: Id,
    /// The object or allocation that the command was given.
    pub memory: Id,
    pub extent: Extent,
    pub writes: bool,
    pub via: Via,
}

/// How a command comes to touch some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Via {
    /// It moves or fills part of a memory object.
    Object,
    SvmPointer,
    HostPointer,
    /// A scenario says that its kernel does.
    Argument,
    /// A program's kernel may, for all that its parameter's qualifiers and the object's flags say.
    PresumedArgument,
    Map,
    /// It undoes the map that this command has made.
    Unmap(Id),
}

impl Claim {
    pub fn verb(&self) -> &'static str {
        match (self.via, self.writes) {
            (Via::Map, _) => "maps",
            (Via::Unmap(_), _) => "unmaps",
            (Via::PresumedArgument, true) => "may write",
            (Via::PresumedArgument, false) => "may read",
            (_, true) => "writes",
            (_, false) => "reads",
        }
    }

    /// Whether some rule could hold between the two. A map stands for all of its object.
    pub fn may_meet(self, other: Claim) -> bool {
        (self.writes || other.writes)
            && self.extent.space == other.extent.space
            && (self.extent.overlaps(other.extent) || self.via == Via::Map || other.via == Via::Map)
    }

    pub fn presumption(&self) -> Option<Presumption> {
        (self.via == Via::PresumedArgument).then_some(Presumption::KernelTouchesAll)
    }
}

impl Member for Claim {}

/// Values by their bytes, of which several may have the same if their tags differ. They are sorted
/// by the magnitude of their span first, which bounds how far back an overlapping one can start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ByBytes<V: Clone>(OrdMap<(u32, Region, Id), V>);

impl<V: Clone> Default for ByBytes<V> {
    fn default() -> Self {
        ByBytes(OrdMap::new())
    }
}

impl<V: Clone> ByBytes<V> {
    fn key(bytes: Region, tag: Id) -> (u32, Region, Id) {
        ((bytes.end() - bytes.start).max(1).ilog2(), bytes, tag)
    }

    pub(crate) fn get(&self, bytes: Region, tag: Id) -> Option<&V> {
        self.0.get(&Self::key(bytes, tag))
    }

    pub(crate) fn insert(&mut self, bytes: Region, tag: Id, value: V) {
        self.0.insert(Self::key(bytes, tag), value);
    }

    pub(crate) fn remove(&mut self, bytes: Region, tag: Id) {
        self.0.remove(&Self::key(bytes, tag));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn overlapping(&self, bytes: Region) -> impl Iterator<Item = &V> {
        let least = |magnitude, start| {
            (magnitude, Region { rows: 0, ..Region::run(start, 0) }, Id::FIRST_DEVICE)
        };
        let from = move |magnitude| Some(self.0.get_next(&least(magnitude, 0))?.0.0);
        let magnitudes = std::iter::successors(from(0), move |magnitude| from(magnitude + 1));
        let near = magnitudes.flat_map(move |magnitude| {
            let reach = u64::MAX >> (u64::BITS - 1 - magnitude);
            let earliest = bytes.start.saturating_sub(reach);
            self.0.range(least(magnitude, earliest)..least(magnitude, bytes.end()))
        });
        near.filter(move |((_, own, _), _)| own.overlaps(bytes)).map(|(_, value)| value)
    }
}

impl Member for ByBytes<Claim> {}

impl Member for ByBytes<Id> {}
