//! The turns that the model has worked out, in a decision tree for each actor.
//!
//! What the model reads next depends only on what it has read so far. So a tree asks for one slot
//! after another, as the model did, and its leaves are turns. LTSmin caches transitions by the
//! slots that they read too: Blom, van de Pol and Weber, "LTSmin: Distributed and Symbolic
//! Reachability" (2010).

use super::layout::{Entry, Slot};
use crate::stepper::Age;
use crate::world::Past;
use foldhash::HashMap;
use tenure_model::Rule;

/// An index into the list of actors.
pub(super) type ActorId = usize;
pub(super) type TurnId = usize;

/// What an actor can do in any state in which these slots have these values.
pub(super) struct KnownTurn {
    pub reads: Box<[Entry]>,
    pub edges: Box<[Edge]>,
    pub obligation: Option<Rule>,
    /// Some move of it ends the run.
    pub has_end: bool,
    pub age: Age,
}

/// One way to take a turn.
pub(super) struct Edge {
    pub changes: Box<[Entry]>,
    pub fingerprint: u64,
    pub moves: Past,
}

pub(super) struct Table {
    pub turns: Vec<KnownTurn>,
    roots: Vec<Option<Link>>,
    forks: Vec<Fork>,
    /// Where a fork leads for any value but its first.
    branches: HashMap<(u32, u64), Link>,
}

#[derive(Clone, Copy)]
enum Link {
    Fork(u32),
    Turn(u32),
}

/// Most forks only ever see one value.
struct Fork {
    slot: Slot,
    first_value: u64,
    first: Link,
}

impl Table {
    pub fn new(actors: usize) -> Table {
        let (turns, forks, branches) = Default::default();
        Table { turns, roots: vec![None; actors], forks, branches }
    }

    #[inline]
    pub fn find(&self, actor: ActorId, values: &[u64]) -> Option<TurnId> {
        let mut link = self.roots[actor]?;
        loop {
            match link {
                Link::Turn(turn) => return Some(turn as usize),
                Link::Fork(fork) => {
                    link = self.follow(fork, values[self.forks[fork as usize].slot])?
                }
            }
        }
    }

    /// Adds a turn that [`Table::find`] did not find.
    pub fn insert(&mut self, actor: ActorId, turn: KnownTurn) -> TurnId {
        let (mut link, mut branch, mut known) = (self.roots[actor], None, 0);
        while let Some(Link::Fork(fork)) = link {
            let (slot, value) = turn.reads[known];
            assert_eq!(slot, self.forks[fork as usize].slot, "the probe has missed a read");
            (link, branch, known) = (self.follow(fork, value), Some((fork, value)), known + 1);
        }

        let id = self.turns.len();
        let rest = &turn.reads[known..];
        let (base, end) = (self.forks.len(), self.forks.len() + rest.len());
        let link_to =
            |at: usize| if at < end { Link::Fork(at as u32) } else { Link::Turn(id as u32) };
        for (at, &(slot, first_value)) in (base..).zip(rest) {
            self.forks.push(Fork { slot, first_value, first: link_to(at + 1) });
        }
        match branch {
            Some(branch) => drop(self.branches.insert(branch, link_to(base))),
            None => self.roots[actor] = Some(link_to(base)),
        }
        self.turns.push(turn);
        id
    }

    #[inline]
    fn follow(&self, fork: u32, value: u64) -> Option<Link> {
        let Fork { first_value, first, .. } = self.forks[fork as usize];
        if value == first_value { Some(first) } else { self.branches.get(&(fork, value)).copied() }
    }
}
