//! The state at hand, with every actor's turn in it and the way back to the start.

use super::layout::{Layout, Slot};
use super::table::{ActorId, Edge, KnownTurn, Table, TurnId};
use crate::trail::Trail;
use crate::world::{Past, World};
use fixedbitset::FixedBitSet;

/// One edge of an actor's turn. It means the same to every worker.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub actor: u32,
    pub edge: u32,
}

pub(super) struct Cursor {
    pub layout: Layout,
    pub table: Table,
    turns: Vec<TurnId>,
    /// The actors whose turns have an edge, and those that are obliged to move.
    movers: FixedBitSet,
    obliged: FixedBitSet,
    /// For each slot, the actors that have read it in any turn.
    readers: Vec<Vec<ActorId>>,
    /// For each turn, and for each actor's present one, the [`bit`] of every slot that it reads.
    turn_masks: Vec<u64>,
    masks: Vec<u64>,
    /// The actors whose turns the latest move may have changed.
    stale: Vec<ActorId>,
    path: Vec<Level>,
    /// The turns that have been replaced along the path.
    replaced: Vec<(ActorId, TurnId)>,
}

/// A move on the path.
struct Level {
    route: Trail<Choice>,
    turn: TurnId,
    edge: usize,
    replaced: usize,
    /// All moves up to here, once a witness has needed them.
    past: Option<Past>,
}

fn bit(slot: Slot) -> u64 {
    1 << (slot % 64)
}

impl Cursor {
    /// It is at the start, with every turn yet to be settled.
    pub fn new(start: World, actors: usize) -> Cursor {
        Cursor {
            layout: Layout::new(start),
            table: Table::new(actors),
            turns: vec![0; actors],
            movers: FixedBitSet::with_capacity(actors),
            obliged: FixedBitSet::with_capacity(actors),
            readers: Vec::new(),
            turn_masks: Vec::new(),
            masks: vec![0; actors],
            stale: (0..actors).collect(),
            path: Vec::new(),
            replaced: Vec::new(),
        }
    }

    pub fn actors(&self) -> usize {
        self.turns.len()
    }

    pub fn turn(&self, actor: ActorId) -> &KnownTurn {
        &self.table.turns[self.turns[actor]]
    }

    pub fn movers(&self) -> impl Iterator<Item = ActorId> {
        self.movers.ones()
    }

    pub fn obliged(&self) -> impl Iterator<Item = ActorId> {
        self.obliged.ones()
    }

    /// Whether the path begins with this route.
    pub fn has_followed(&self, route: &Trail<Choice>) -> bool {
        let Some(last) = route.length().checked_sub(1) else { return true };
        self.path.get(last).is_some_and(|level| level.route.is(route))
    }

    /// Undoes all moves but the first `depth`.
    pub fn retreat(&mut self, depth: usize) {
        while self.path.len() > depth {
            let Some(level) = self.path.pop() else { break };
            for &(slot, change) in &self.table.turns[level.turn].edges[level.edge].changes {
                self.layout.values[slot] ^= change;
            }
            while self.replaced.len() > level.replaced {
                let Some((actor, turn)) = self.replaced.pop() else { break };
                self.set_turn(actor, turn);
            }
        }
    }

    /// Makes the last move of `route`, whose others it has made. The turns must then be settled.
    pub fn advance(&mut self, route: Trail<Choice>) {
        let Some((choice, _)) = route.split() else { return };
        let (turn, edge) = (self.turns[choice.actor as usize], choice.edge as usize);
        for &(slot, change) in &self.table.turns[turn].edges[edge].changes {
            self.layout.values[slot] ^= change;
            for &reader in &self.readers[slot] {
                if self.masks[reader] & bit(slot) != 0 {
                    self.masks[reader] = 0;
                    self.stale.push(reader);
                    self.replaced.push((reader, self.turns[reader]));
                }
            }
        }
        let replaced = self.replaced.len() - self.stale.len();
        self.path.push(Level { route, turn, edge, replaced, past: None });
    }

    /// Looks up the turns that may have changed. Stops at an actor whose turn the table lacks.
    pub fn settle(&mut self) -> Option<ActorId> {
        while let Some(actor) = self.stale.pop() {
            match self.table.find(actor, &self.layout.values) {
                Some(turn) => self.set_turn(actor, turn),
                None => return Some(actor),
            }
        }
        None
    }

    /// Supplies the turn at which [`Cursor::settle`] stopped.
    pub fn supply(&mut self, actor: ActorId, turn: KnownTurn) {
        self.readers.resize(self.layout.values.len(), Vec::new());
        for &(slot, _) in &turn.reads {
            if let Err(index) = self.readers[slot].binary_search(&actor) {
                self.readers[slot].insert(index, actor);
            }
        }
        self.turn_masks.push(turn.reads.iter().fold(0, |mask, &(slot, _)| mask | bit(slot)));
        let turn = self.table.insert(actor, turn);
        self.set_turn(actor, turn);
    }

    fn set_turn(&mut self, actor: ActorId, id: TurnId) {
        let turn = &self.table.turns[id];
        (self.turns[actor], self.masks[actor]) = (id, self.turn_masks[id]);
        self.movers.set(actor, !turn.edges.is_empty());
        self.obliged.set(actor, turn.obligation.is_some());
    }

    fn edge(&self, level: &Level) -> &Edge {
        &self.table.turns[level.turn].edges[level.edge]
    }

    /// The moves that have led here.
    pub fn past(&mut self) -> Past {
        let known = self.path.iter().rposition(|level| level.past.is_some());
        let mut past = known.and_then(|level| self.path[level].past.clone()).unwrap_or_default();
        for depth in known.map_or(0, |level| level + 1)..self.path.len() {
            past.extend(&self.edge(&self.path[depth]).moves);
            self.path[depth].past = Some(past.clone());
        }
        past
    }

    /// Only those of them that a turn here depends on, which are a run of their own.
    pub fn causes(&self, turn: &KnownTurn) -> Past {
        let mut needed = FixedBitSet::with_capacity(self.layout.values.len());
        needed.extend(turn.reads.iter().map(|&(slot, _)| slot));
        let mut causes = Vec::new();
        for level in self.path.iter().rev() {
            let edge = self.edge(level);
            if edge.changes.iter().any(|&(slot, _)| needed.contains(slot)) {
                needed.extend(self.table.turns[level.turn].reads.iter().map(|&(slot, _)| slot));
                causes.push(&edge.moves);
            }
        }
        let mut past = Past::default();
        causes.into_iter().rev().for_each(|moves| past.extend(moves));
        past
    }
}
