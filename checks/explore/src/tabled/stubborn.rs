//! Partial-order reduction: the few actors whose moves one state must try.
//!
//! A set of actors is *stubborn* if it includes every rival of its members' turns. The others can
//! then do nothing that changes those turns, or that those turns would change. If a member is under
//! pressure, no run comes to rest without a move of the set, and that move can be brought to the
//! front. A run that ends in a misuse without one ends the same way after one. No run is endless, so
//! trying only the set's moves loses no end.
//!
//! The rivals come from footprints, which must be those of every reachable turn. They are if a pass
//! meets no new one: a turn that the pass has put off is met later, or else reads what was written
//! meanwhile. Then it is met as far as that read, which would have made its actor a rival.

use super::cursor::Cursor;
use super::footprints::{Access, Footprints, Values};
use super::layout::Slot;
use super::table::ActorId;
use fixedbitset::FixedBitSet;
use std::ops::Range;

/// It must be made anew when the footprints or the cursor are replaced.
#[derive(Default)]
pub(super) struct Stubborn {
    /// The footprints, in the cursor's terms.
    habits: Vec<Habit>,
    readers: Vec<Range<usize>>,
    writers: Vec<Range<usize>>,

    members: Vec<ActorId>,
    is_member: FixedBitSet,
    frozen: FixedBitSet,
    written: FixedBitSet,
    /// The habits that the set has yet to rule out, and those that leave it a choice of how.
    threats: Vec<usize>,
    deferred: Vec<usize>,
    /// The seeds whose sets are no smaller than the best so far.
    tried: FixedBitSet,
}

struct Habit {
    actor: ActorId,
    until: u32,
    conditions: Box<[(Slot, Values)]>,
}

impl Habit {
    /// The slots of which any one, while it stays as it is, rules the habit out.
    fn obstacles(&self, at: &Cursor) -> impl Iterator<Item = Slot> {
        let unmet = |(slot, values): &&(Slot, Values)| !values.contains(&at.layout.values[*slot]);
        self.conditions.iter().filter(unmet).map(|&(slot, _)| slot)
    }
}

impl Stubborn {
    /// Narrows `movers` to the stubborn set with the fewest moves, and gives whether that left any out.
    pub fn narrow(
        &mut self,
        movers: &mut Vec<ActorId>,
        at: &mut Cursor,
        known: &Footprints,
    ) -> bool {
        self.translate(known, at);
        let (all, at) = (movers.len(), &*at);
        let mut fewest: usize = movers.iter().map(|&actor| at.turn(actor).edges.len()).sum();
        self.tried.clear();
        for seed in at.pressed() {
            if movers.len() <= 1 {
                break;
            }
            match self.grow(seed, fewest, at) {
                // With no move to bring to the front, it vouches for nothing.
                Some(0) => continue,
                Some(moves) => {
                    fewest = moves;
                    movers.clear();
                    movers.extend(self.members.iter().filter(|&&it| !at.turn(it).edges.is_empty()));
                    movers.sort_unstable();
                }
                None => {}
            }
            self.tried.insert(seed);
        }
        movers.len() < all
    }

    /// Catches up with the slots that the cursor has come to know.
    fn translate(&mut self, known: &Footprints, at: &mut Cursor) {
        while self.readers.len() < at.layout.values.len() {
            let place = at.layout.place(self.readers.len());
            for (access, spans) in
                [(Access::Read, &mut self.readers), (Access::Write, &mut self.writers)]
            {
                let start = self.habits.len();
                for (&(actor, until), conditions) in known.habits(access, place) {
                    let conditions =
                        conditions.iter().map(|(it, values)| (at.layout.slot(*it), values.clone()));
                    self.habits.push(Habit { actor, until, conditions: conditions.collect() });
                }
                spans.push(start..self.habits.len());
            }
            self.frozen.grow(self.readers.len());
            self.written.grow(self.readers.len());
            self.is_member.grow(at.actors());
            self.tried.grow(at.actors());
        }
    }

    /// Grows a stubborn set that has `seed`, and counts its moves if they are below `limit`.
    fn grow(&mut self, seed: ActorId, limit: usize, at: &Cursor) -> Option<usize> {
        [&mut self.is_member, &mut self.frozen, &mut self.written]
            .into_iter()
            .for_each(FixedBitSet::clear);
        [&mut self.members, &mut self.threats, &mut self.deferred].into_iter().for_each(Vec::clear);
        let mut moves = self.enlist(seed, at);
        while moves < limit {
            if let Some(threat) = self.threats.pop() {
                let habit = &self.habits[threat];
                match self.standing(habit, at) {
                    Standing::RuledOut => {}
                    Standing::Obstructed => self.deferred.push(threat),
                    Standing::Open if self.tried.contains(habit.actor) => return None,
                    Standing::Open => moves += self.enlist(habit.actor, at),
                }
            } else if let Some(threat) = self.deferred.pop() {
                let habit = &self.habits[threat];
                if self.standing(habit, at) != Standing::RuledOut {
                    let cheapest = habit.obstacles(at).min_by_key(|&slot| self.cost(slot, at))?;
                    self.freeze(cheapest);
                }
            } else {
                return Some(moves);
            }
        }
        None
    }

    fn standing(&self, habit: &Habit, at: &Cursor) -> Standing {
        if self.is_member.contains(habit.actor) || at.turn(habit.actor).age.at_least > habit.until {
            return Standing::RuledOut;
        }
        let mut standing = Standing::Open;
        for slot in habit.obstacles(at) {
            if self.frozen.contains(slot) {
                return Standing::RuledOut;
            }
            standing = Standing::Obstructed;
        }
        standing
    }

    /// A guess at how much freezing a slot would add to the set.
    fn cost(&self, slot: Slot, at: &Cursor) -> usize {
        let cost = |habit: &Habit| match self.standing(habit, at) {
            Standing::RuledOut => 0,
            Standing::Obstructed if habit.obstacles(at).any(|it| it == slot) => 0,
            Standing::Obstructed => 1,
            Standing::Open => 8,
        };
        self.habits[self.writers[slot].clone()].iter().map(cost).sum()
    }

    /// Gives the number of its moves.
    fn enlist(&mut self, actor: ActorId, at: &Cursor) -> usize {
        self.is_member.insert(actor);
        self.members.push(actor);
        let turn = at.turn(actor);
        turn.reads.iter().for_each(|&(slot, _)| self.freeze(slot));
        for &(slot, _) in turn.edges.iter().flat_map(|edge| &edge.changes) {
            if !self.written.put(slot) {
                self.threats.extend(self.readers[slot].clone());
            }
        }
        turn.edges.len()
    }

    fn freeze(&mut self, slot: Slot) {
        if !self.frozen.put(slot) {
            self.threats.extend(self.writers[slot].clone());
        }
    }
}

/// Whether a habit could come into play before the set has moved.
#[derive(PartialEq, Eq)]
enum Standing {
    RuledOut,
    /// Not while some slot, which is not frozen, stays as it is.
    Obstructed,
    Open,
}
