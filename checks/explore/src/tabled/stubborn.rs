//! Partial-order reduction: the few actors whose moves one state must try.
//!
//! Two actors are *dependent* if one may write a cell that the other reads. A set of actors is
//! *stubborn* if it includes every actor that is dependent on a member's present turn. The actors
//! outside it can then do nothing that changes those turns, or that those turns would change. If a
//! member is obliged to move, no run ends normally without a move of the set, and that move can be
//! brought to the front. A run that ends in a misuse without one ends the same way after one. Every
//! run is finite, so trying only the set's moves loses no ending. See Valmari, "Stubborn Sets for
//! Reduced State Space Generation" (1991).
//!
//! Dependence comes from footprints, which must cover every reachable turn. They do if a pass meets
//! no new one. A turn that the pass has delayed is either met later, or reads something that was
//! written meanwhile. In that case the pass has seen its reads up to that one, which is enough to
//! have put its actor in the set.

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
    accesses: Vec<KnownAccess>,
    readers: Vec<Range<usize>>,
    writers: Vec<Range<usize>>,

    members: Vec<ActorId>,
    is_member: FixedBitSet,
    frozen: FixedBitSet,
    written: FixedBitSet,
    /// The conflicting accesses that are still to be ruled out, and those that can be ruled out by
    /// freezing any of several slots.
    conflicts: Vec<usize>,
    deferred: Vec<usize>,
    /// The seeds whose sets are no smaller than the best so far.
    tried: FixedBitSet,
}

/// A read or write that an actor may make while its age is at most `until`.
struct KnownAccess {
    actor: ActorId,
    until: u32,
    conditions: Box<[(Slot, Values)]>,
}

impl KnownAccess {
    /// The slots of which any one, while it stays as it is, rules the access out.
    fn disabling_slots(&self, at: &Cursor) -> impl Iterator<Item = Slot> {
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
        for seed in at.obliged() {
            if movers.len() <= 1 {
                break;
            }
            match self.grow(seed, fewest, at) {
                // A set with no move has none to bring to the front, and so cannot be used.
                Some(0) => continue,
                Some(moves) => {
                    fewest = moves;
                    movers.clear();
                    movers.extend(
                        self.members.iter().filter(|&&member| !at.turn(member).edges.is_empty()),
                    );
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
            for (kind, spans) in
                [(Access::Read, &mut self.readers), (Access::Write, &mut self.writers)]
            {
                let start = self.accesses.len();
                for (&(actor, until), conditions) in known.accesses(kind, place) {
                    let conditions = conditions
                        .iter()
                        .map(|(other, values)| (at.layout.slot(*other), values.clone()));
                    self.accesses.push(KnownAccess {
                        actor,
                        until,
                        conditions: conditions.collect(),
                    });
                }
                spans.push(start..self.accesses.len());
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
        [&mut self.members, &mut self.conflicts, &mut self.deferred]
            .into_iter()
            .for_each(Vec::clear);
        let mut moves = self.add_member(seed, at);
        while moves < limit {
            if let Some(conflict) = self.conflicts.pop() {
                let access = &self.accesses[conflict];
                match self.enabledness(access, at) {
                    Enabledness::RuledOut => {}
                    Enabledness::Disabled => self.deferred.push(conflict),
                    Enabledness::Enabled if self.tried.contains(access.actor) => return None,
                    Enabledness::Enabled => moves += self.add_member(access.actor, at),
                }
            } else if let Some(conflict) = self.deferred.pop() {
                let access = &self.accesses[conflict];
                if self.enabledness(access, at) != Enabledness::RuledOut {
                    let cheapest =
                        access.disabling_slots(at).min_by_key(|&slot| self.cost(slot, at))?;
                    self.freeze(cheapest);
                }
            } else {
                return Some(moves);
            }
        }
        None
    }

    fn enabledness(&self, access: &KnownAccess, at: &Cursor) -> Enabledness {
        if self.is_member.contains(access.actor)
            || at.turn(access.actor).age.at_least > access.until
        {
            return Enabledness::RuledOut;
        }
        let mut enabledness = Enabledness::Enabled;
        for slot in access.disabling_slots(at) {
            if self.frozen.contains(slot) {
                return Enabledness::RuledOut;
            }
            enabledness = Enabledness::Disabled;
        }
        enabledness
    }

    /// A guess at how much freezing a slot would add to the set.
    fn cost(&self, slot: Slot, at: &Cursor) -> usize {
        let cost = |access: &KnownAccess| match self.enabledness(access, at) {
            Enabledness::RuledOut => 0,
            Enabledness::Disabled if access.disabling_slots(at).any(|other| other == slot) => 0,
            Enabledness::Disabled => 1,
            Enabledness::Enabled => 8,
        };
        self.accesses[self.writers[slot].clone()].iter().map(cost).sum()
    }

    /// Gives the number of its moves.
    fn add_member(&mut self, actor: ActorId, at: &Cursor) -> usize {
        self.is_member.insert(actor);
        self.members.push(actor);
        let turn = at.turn(actor);
        turn.reads.iter().for_each(|&(slot, _)| self.freeze(slot));
        for &(slot, _) in turn.edges.iter().flat_map(|edge| &edge.changes) {
            if !self.written.put(slot) {
                self.conflicts.extend(self.readers[slot].clone());
            }
        }
        turn.edges.len()
    }

    fn freeze(&mut self, slot: Slot) {
        if !self.frozen.put(slot) {
            self.conflicts.extend(self.writers[slot].clone());
        }
    }
}

/// Whether an access could be made before the set has moved.
#[derive(PartialEq, Eq)]
enum Enabledness {
    RuledOut,
    /// Not while some slot, which is not frozen, stays as it is.
    Disabled,
    Enabled,
}
