//! Who has been seen to read and to write each place, and under what conditions.

use super::layout::{Entry, Layout};
use super::table::{ActorId, KnownTurn};
use crate::cells::Place;
use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

/// A condition that has been met by more values than this is dropped.
const MAX_VALUES: usize = 8;
/// Only this many of a turn's reads become conditions, or a long turn would cost their square.
const MAX_CONDITIONS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Access {
    Read,
    Write,
}

/// An actor, with the greatest age that it can have had.
pub(super) type Who = (ActorId, u32);

/// A place, and all the values that it has had on the occasions in question.
pub(super) type Condition = (Place, Values);
pub(super) type Values = SmallVec<[u64; 2]>;

#[derive(Clone, Default)]
pub(super) struct Footprints {
    accesses: HashMap<(Access, Place), BTreeMap<Who, Vec<Condition>>>,
    revision: usize,
}

impl Footprints {
    /// How often it has grown.
    pub fn revision(&self) -> usize {
        self.revision
    }

    /// Who has accessed a place in this way, and what held each time that they did.
    pub fn accesses(
        &self,
        access: Access,
        place: Place,
    ) -> impl Iterator<Item = (&Who, &Vec<Condition>)> {
        self.accesses.get(&(access, place)).into_iter().flatten()
    }

    /// A read depends on the reads before it, and a write on them all.
    pub fn learn(&mut self, actor: ActorId, turn: &KnownTurn, layout: &Layout) {
        let who = (actor, turn.age.at_most);
        let condition = |&(slot, value): &Entry| (layout.place(slot), smallvec![value]);
        let seen: Vec<Condition> = turn.reads.iter().map(condition).collect();
        let order: HashMap<Place, usize> = seen.iter().map(|&(place, _)| place).zip(0..).collect();
        let among_first = |count: usize| {
            let (seen, order) = (&seen[..count.min(MAX_CONDITIONS)], &order);
            (seen, move |place| seen.get(*order.get(&place)?))
        };
        // Setting a latch disables no move of the actors that wait for it.
        for (index, &(place, _)) in
            seen.iter().enumerate().filter(|(_, (place, _))| !place.is_latch())
        {
            self.add((Access::Read, place), who, among_first(index));
        }
        for &(slot, _) in turn.edges.iter().flat_map(|edge| &edge.changes) {
            self.add((Access::Write, layout.place(slot)), who, among_first(seen.len()));
        }
    }

    /// Gives whether the others had anything new.
    pub fn absorb<'a>(&mut self, others: impl Iterator<Item = &'a Footprints>) -> bool {
        let before = self.revision;
        for (&target, accesses) in others.flat_map(|other| &other.accesses) {
            for (&who, seen) in accesses {
                self.add(
                    target,
                    who,
                    (seen, |place| seen.iter().find(|(other, _)| *other == place)),
                );
            }
        }
        self.revision > before
    }

    /// `find` looks up a place in `seen`.
    fn add<'a>(
        &mut self,
        target: (Access, Place),
        who: Who,
        (seen, find): (&[Condition], impl Fn(Place) -> Option<&'a Condition>),
    ) {
        let conditions = match self.accesses.entry(target).or_default().entry(who) {
            Occupied(known) => known.into_mut(),
            Vacant(unknown) => {
                self.revision += 1;
                // The order must not depend on which thread has met which turn first.
                unknown.insert(seen.to_vec()).sort_unstable_by_key(|&(place, _)| place);
                return;
            }
        };
        conditions.retain_mut(|(place, values)| {
            let before = values.len();
            let more = find(*place).map(|(_, more)| more);
            for value in more.into_iter().flatten() {
                if !values.contains(value) {
                    values.push(*value);
                }
            }
            self.revision += usize::from(more.is_none() || values.len() > before);
            more.is_some() && values.len() <= MAX_VALUES
        });
    }
}
