//! Things that wait in one mailbox, each in a lane, in the order in which they came.
//!
//! Thousands may wait. So they are found by id and by lane without a scan, and a copy costs the same
//! at any size.

use crate::Id;
use imbl::OrdMap;

/// A lane, and a number that grows with each arrival.
pub(super) type Place<L> = (L, u64);

#[derive(Clone, Debug)]
pub(super) struct Lanes<L: Ord, T> {
    by_place: OrdMap<Place<L>, T>,
    places: OrdMap<Id, Place<L>>,
    arrivals: u64,
}

impl<L: Ord, T> Default for Lanes<L, T> {
    fn default() -> Self {
        Lanes { by_place: OrdMap::new(), places: OrdMap::new(), arrivals: 0 }
    }
}

impl<L: Copy + Ord, T: Copy> Lanes<L, T> {
    pub fn push(&mut self, lane: L, id: Id, item: T) {
        self.arrivals += 1;
        self.by_place.insert((lane, self.arrivals), item);
        self.places.insert(id, (lane, self.arrivals));
    }

    pub fn get(&self, id: Id) -> Option<T> {
        self.by_place.get(self.places.get(&id)?).copied()
    }

    pub fn remove(&mut self, id: Id) {
        // Removing copies the nodes that are shared, even if the key is not there.
        if let Some(&place) = self.places.get(&id) {
            self.places.remove(&id);
            self.by_place.remove(&place);
        }
    }

    /// Lane by lane.
    pub fn all(&self) -> impl Iterator<Item = (&Place<L>, &T)> {
        self.by_place.iter()
    }

    pub fn lane(&self, lane: L) -> impl Iterator<Item = (&Place<L>, &T)> {
        self.by_place.range((lane, 0)..=(lane, u64::MAX))
    }

    /// The lanes that are not empty.
    pub fn occupied(&self) -> impl Iterator<Item = L> {
        let after = |&lane: &L| Some(self.by_place.get_next(&(lane, u64::MAX))?.0.0);
        std::iter::successors(self.by_place.get_min().map(|(place, _)| place.0), after)
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether the two are plainly equal, or plainly not.
    pub fn is_plainly_equal(&self, other: &Self) -> Option<bool> {
        if self.len() != other.len() {
            return Some(false);
        }
        self.by_place.ptr_eq(&other.by_place).then_some(true)
    }
}
