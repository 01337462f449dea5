//! All that has been posted at one endpoint or sent to it, and what is certain to come of that.
//!
//! This is worked out here, not asked of the model, so that the tests hold each against the other.

use crate::routine::Var;
use crate::script::Actor;
use std::collections::HashSet;

/// Past this many operations, nothing is taken to be certain.
const MAX_OPERATIONS: usize = 12;

#[derive(Clone, Copy)]
pub struct Wanted {
    /// Only if the endpoint heeds it.
    pub from: Option<Var>,
    /// The tag, and the bits to ignore.
    pub pattern: Option<(u64, u64)>,
    pub capacity: i32,
}

#[derive(Clone, Copy)]
pub struct Letter {
    pub from: Var,
    pub tag: Option<u64>,
    pub length: i32,
}

#[derive(Clone, Copy)]
pub enum Side {
    Receive(Wanted),
    Send(Letter),
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub operation: Var,
    pub side: Side,
    pub poster: Actor,
    pub is_cancelled: bool,
    pub is_awaited: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    /// Its entries may happen in another order, or not at all.
    pub is_in_doubt: bool,
    /// A message may have come from a sender whose address the endpoint did not have.
    pub has_stranger: bool,
}

/// A set of entries, by their places.
type Places = u32;

impl Wanted {
    fn fits(self, letter: Letter) -> bool {
        let takes_tag = match (self.pattern, letter.tag) {
            (Some((tag, ignore)), Some(sent)) => tag | ignore == sent | ignore,
            (pattern, tag) => pattern.is_none() && tag.is_none(),
        };
        takes_tag && self.from.is_none_or(|from| from == letter.from)
    }
}

impl Side {
    /// Operations with the same sender are ordered, and so are receives, which have none.
    pub fn sender(self) -> Option<Var> {
        match self {
            Side::Receive(_) => None,
            Side::Send(letter) => Some(letter.from),
        }
    }
}

impl Ledger {
    fn receives(&self, among: Places) -> impl Iterator<Item = (usize, Wanted)> {
        self.sides(among).filter_map(|(place, side)| match side {
            Side::Receive(wanted) => Some((place, wanted)),
            Side::Send(_) => None,
        })
    }

    fn letters(&self, among: Places) -> impl Iterator<Item = (usize, Letter)> {
        self.sides(among).filter_map(|(place, side)| match side {
            Side::Send(letter) => Some((place, letter)),
            Side::Receive(_) => None,
        })
    }

    fn sides(&self, among: Places) -> impl Iterator<Item = (usize, Side)> {
        let sides = self.entries.iter().map(|entry| entry.side).enumerate();
        sides.filter(move |(place, _)| among >> place & 1 == 1)
    }

    /// The operations that every provider of reliable endpoints must complete, if this endpoint
    /// and all its senders stay open and make progress, and nothing is truncated.
    pub fn certain(&self) -> Vec<Entry> {
        if self.entries.len() > MAX_OPERATIONS || !self.is_predictable() {
            return Vec::new();
        }
        let everything = (1 << self.entries.len()) - 1;
        let (mut seen, mut stack) = (HashSet::new(), vec![everything]);
        let mut may_be_stuck: Places = 0;
        while let Some(unmatched) = stack.pop() {
            let moves = self.moves(unmatched);
            if !moves.iter().any(|&(_, is_owed)| is_owed) {
                may_be_stuck |= unmatched | self.held_back(unmatched);
            }
            stack.extend(
                moves.iter().map(|taken| unmatched & !taken.0).filter(|&left| seen.insert(left)),
            );
        }
        self.sides(everything & !may_be_stuck).map(|(place, _)| self.entries[place]).collect()
    }

    /// A message may be lost if it is cancelled, and a stranger's may not be known by its source.
    fn is_predictable(&self) -> bool {
        let is_lost = |entry: &Entry| entry.is_cancelled && entry.side.sender().is_some();
        let names_stranger = self.has_stranger && self.pairs().any(|pair| pair.0.from.is_some());
        !(self.is_in_doubt || names_stranger || self.entries.iter().any(is_lost))
    }

    /// The senders of messages that fit a receive which is too short for them.
    pub fn overrunners(&self) -> impl Iterator<Item = Var> {
        self.pairs()
            .filter(|(wanted, letter)| wanted.capacity < letter.length)
            .map(|pair| pair.1.from)
    }

    /// Each receive with each message that fits it.
    fn pairs(&self) -> impl Iterator<Item = (Wanted, Letter)> {
        let sides = || self.entries.iter().map(|entry| entry.side);
        let all = sides().flat_map(move |one| sides().map(move |other| (one, other)));
        all.filter_map(|pair| match pair {
            (Side::Receive(wanted), Side::Send(letter)) if wanted.fits(letter) => {
                Some((wanted, letter))
            }
            _ => None,
        })
    }

    /// What could be taken out next, and whether a provider has to do so. One need not look past
    /// a sender's oldest message.
    fn moves(&self, unmatched: Places) -> Vec<(Places, bool)> {
        let cancelled =
            self.receives(unmatched).filter(|receive| self.entries[receive.0].is_cancelled);
        let mut moves: Vec<_> = cancelled.map(|(place, _)| (1 << place, true)).collect();
        for (sent, letter) in self.letters(unmatched) {
            let taker = self.receives(unmatched).find(|(_, wanted)| wanted.fits(letter));
            let Some((taker, wanted)) = taker else { continue };
            let older = || {
                self.letters(unmatched & ((1 << sent) - 1))
                    .filter(|other| other.1.from == letter.from)
            };
            if !older().any(|(_, older)| wanted.fits(older)) {
                moves.push((1 << sent | 1 << taker, older().next().is_none()));
            }
        }
        moves
    }

    /// The sends whose completions may wait for another message of their sender.
    fn held_back(&self, unmatched: Places) -> Places {
        let is_held = |from| self.letters(unmatched).any(|(_, other)| other.from == from);
        self.letters(!0).filter(|(_, letter)| is_held(letter.from)).map(|held| 1 << held.0).sum()
    }
}
