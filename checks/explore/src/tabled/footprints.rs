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
    habits: HashMap<(Access, Place), BTreeMap<Who, Vec<Condition>>>,
    lessons: usize,
}

impl Footprints {
    /// How often it has grown.
    pub fn lessons(&self) -> usize {
        self.lessons
    }

    /// Who has accessed a place in this way, and what held each time that they did.
    pub fn habits(
        &self,
        access: Access,
        place: Place,
    ) -> impl Iterator<Item = (&Who, &Vec<Condition>)> {
        self.habits.get(&(access, place)).into_iter().flatten()
    }

    /// A read depends on the reads before it, and a write on them all.
    pub fn learn(&mut self, actor: ActorId, turn: &KnownTurn, layout: &Layout) {
        let who = (actor, turn.age.at_most);
        let condition = |&(slot, value): &Entry| (layout.place(slot), smallvec![value]);
        let seen: Vec<Condition> = turn.reads.iter().map(condition).collect();
        let order: HashMap<Place, usize> = seen.iter().map(|it| it.0).zip(0..).collect();
        let among_first = |count: usize| {
            let (seen, order) = (&seen[..count], &order);
            (seen, move |place| seen.get(*order.get(&place)?))
        };
        // Opening a latch takes no move away from those who wait for it.
        for (index, &(place, _)) in seen.iter().enumerate().filter(|(_, it)| !Place::is_latch(it.0))
        {
            self.add((Access::Read, place), who, among_first(index));
        }
        for &(slot, _) in turn.edges.iter().flat_map(|edge| &edge.changes) {
            self.add((Access::Write, layout.place(slot)), who, among_first(seen.len()));
        }
    }

    /// Gives whether the others had anything new.
    pub fn absorb<'a>(&mut self, others: impl Iterator<Item = &'a Footprints>) -> bool {
        let before = self.lessons;
        for (&target, habits) in others.flat_map(|it| &it.habits) {
            for (&who, seen) in habits {
                self.add(target, who, (seen, |place| seen.iter().find(|it| it.0 == place)));
            }
        }
        self.lessons > before
    }

    /// `find` looks up a place in `seen`.
    fn add<'a>(
        &mut self,
        target: (Access, Place),
        who: Who,
        (seen, find): (&[Condition], impl Fn(Place) -> Option<&'a Condition>),
    ) {
        let conditions = match self.habits.entry(target).or_default().entry(who) {
            Occupied(known) => known.into_mut(),
            Vacant(unknown) => {
                self.lessons += 1;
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
            self.lessons += usize::from(more.is_none() || values.len() > before);
            more.is_some() && values.len() <= MAX_VALUES
        });
    }
}
