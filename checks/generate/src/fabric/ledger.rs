//! All that has been posted at one endpoint or sent to it, and what is certain to come of that.
//!
//! This is worked out here, not asked of the model, so that the tests hold each against the other.

use crate::routine::Var;
use crate::script::Actor;
use std::collections::HashSet;
use tenure_model::{Direction, Intent};

/// Past this many operations, nothing is taken to be certain.
const MAX_OPERATIONS: usize = 12;
/// A provider may pad each message in a multi-receive buffer to a multiple of this.
pub const PADDING: i32 = 256;

/// A receive or a peek. A peek that reserves and its claim are one, of the claim's intent.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// Only if the endpoint heeds it.
    pub from: Option<Var>,
    /// The tag, and the bits to ignore.
    pub pattern: Option<(u64, u64)>,
    pub capacity: i32,
    pub intent: Intent,
    /// It is a peek that may end with nothing.
    pub may_miss: bool,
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
    /// It need have no entry in a queue.
    pub is_silent: bool,
    pub may_be_cancelled: bool,
    pub is_cancelled: bool,
    pub is_awaited: bool,
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    /// The endpoint's `FI_OPT_MIN_MULTI_RECV`.
    pub minimum: i32,
    /// Its entries may happen in another order, or not at all.
    pub is_in_doubt: bool,
    /// A message may have come from a sender whose address the endpoint did not have.
    pub has_stranger: bool,
}

/// A set of entries, by their places.
type Places = u32;

/// How far the matching has come.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    unmatched: Places,
    /// By the place of each multi-receive buffer.
    used: [Used; MAX_OPERATIONS],
}

/// The bytes that messages take up in a multi-receive buffer, with no padding and with the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Used {
    least: i32,
    most: i32,
}

impl Used {
    fn with(self, Letter { length, .. }: Letter) -> Used {
        let padded = (length + PADDING - 1) / PADDING * PADDING;
        Used { least: self.least + length, most: self.most + padded }
    }
}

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

    /// The endpoint that posts it, given the one whose ledger it is in, and the half that does.
    pub fn half(self, target: Var) -> (Var, Direction) {
        self.sender().map_or((target, Direction::Receive), |from| (from, Direction::Transmit))
    }
}

impl Entry {
    /// Whether it adds to its counter, if it is certain to end.
    pub fn counts(&self) -> bool {
        let moves_bytes = match self.side {
            Side::Receive(wanted) => wanted.intent.has_buffer(),
            Side::Send(_) => true,
        };
        moves_bytes && !self.is_cancelled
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

    /// The operations that every provider of reliable endpoints must bring to an end, if this
    /// endpoint and all its senders stay open and make progress, and nothing is truncated.
    pub fn certain(&self) -> Vec<Entry> {
        if self.entries.len() > MAX_OPERATIONS || !self.is_predictable() {
            return Vec::new();
        }
        let everything = (1 << self.entries.len()) - 1;
        let start = Position { unmatched: everything, used: Default::default() };
        let (mut seen, mut stack) = (HashSet::new(), vec![start]);
        let mut may_be_stuck: Places = 0;
        while let Some(position) = stack.pop() {
            let moves = self.moves(position);
            if !moves.iter().any(|&(_, is_owed)| is_owed) {
                may_be_stuck |= position.unmatched | self.held_back(position.unmatched);
            }
            stack.extend(moves.iter().map(|&(next, _)| next).filter(|&next| seen.insert(next)));
        }
        self.sides(everything & !may_be_stuck).map(|(place, _)| self.entries[place]).collect()
    }

    /// A message may be lost if it is cancelled, and a stranger's may not be known by its source.
    fn is_predictable(&self) -> bool {
        let is_lost = |entry: &Entry| entry.is_cancelled && entry.side.sender().is_some();
        let names_stranger =
            |(wanted, letters): (Wanted, Vec<_>)| wanted.from.is_some() && !letters.is_empty();
        let names_stranger = self.has_stranger && self.suitors().any(names_stranger);
        !(self.is_in_doubt || names_stranger || self.entries.iter().any(is_lost))
    }

    /// The senders of messages that fit a receive which may be too short for them.
    pub fn overrunners(&self) -> Vec<Var> {
        let mut senders = Vec::new();
        for (wanted, letters) in self.suitors().filter(|(wanted, _)| wanted.intent.has_buffer()) {
            let is_too_long = |&(place, letter): &(usize, &Letter)| {
                let others = [&letters[..place], &letters[place + 1..]].concat();
                letter.length > self.least_room(wanted, &others)
            };
            senders.extend(letters.iter().enumerate().filter(is_too_long).map(|long| long.1.from));
        }
        senders
    }

    /// The least that a receive can have left while it is still posted, if these may come first.
    fn least_room(&self, wanted: Wanted, letters: &[Letter]) -> i32 {
        if wanted.intent != Intent::TakeMany {
            return wanted.capacity;
        }
        if letters.len() > MAX_OPERATIONS {
            return 0;
        }
        let mut fillings = HashSet::from([Used::default()]);
        for &letter in letters {
            let fuller: Vec<Used> = fillings.iter().map(|used| used.with(letter)).collect();
            fillings.extend(fuller.iter().filter(|used| !self.is_full(wanted, used.least)));
        }
        // However it pads, a provider that has kept the buffer has its minimum of room.
        let room = wanted.capacity - fillings.iter().map(|used| used.most).max().unwrap_or(0);
        room.max(self.minimum.min(wanted.capacity))
    }

    pub fn has_multi_receive(&self) -> bool {
        self.suitors().any(|(wanted, _)| wanted.intent == Intent::TakeMany)
    }

    fn is_full(&self, buffer: Wanted, used: i32) -> bool {
        buffer.capacity - used < self.minimum
    }

    /// Each receive, with the messages that fit it.
    fn suitors(&self) -> impl Iterator<Item = (Wanted, Vec<Letter>)> {
        let fitting = |wanted: Wanted| {
            self.entries.iter().filter_map(move |entry| match entry.side {
                Side::Send(letter) if wanted.fits(letter) => Some(letter),
                _ => None,
            })
        };
        self.entries.iter().filter_map(move |entry| match entry.side {
            Side::Receive(wanted) => Some((wanted, fitting(wanted).collect())),
            Side::Send(_) => None,
        })
    }

    /// Where the matching could go next, and whether a provider has to take it there. One need not
    /// look past a sender's oldest message.
    fn moves(&self, position: Position) -> Vec<(Position, bool)> {
        let Position { unmatched, used } = position;
        let without = |gone: Places| Position { unmatched: unmatched & !gone, used };
        let mut moves = Vec::new();
        for (place, wanted) in self.receives(unmatched) {
            let must_go = self.entries[place].is_cancelled || wanted.may_miss;
            let may_go =
                wanted.intent == Intent::TakeMany && self.is_full(wanted, used[place].most);
            if must_go || may_go {
                moves.push((without(1 << place), must_go));
            }
        }
        for (sent, letter) in self.letters(unmatched) {
            let taker = self.receives(unmatched).find(|(_, wanted)| wanted.fits(letter));
            let Some((taker, wanted)) = taker else { continue };
            let older = || {
                self.letters(unmatched & ((1 << sent) - 1))
                    .filter(|other| other.1.from == letter.from)
            };
            if older().any(|(_, older)| wanted.fits(older)) {
                continue;
            }
            let filled = used[taker].with(letter);
            let next = match wanted.intent {
                Intent::Peek => without(1 << taker),
                Intent::TakeMany if !self.is_full(wanted, filled.least) => {
                    let mut next = without(1 << sent);
                    next.used[taker] = filled;
                    next
                }
                _ => without(1 << sent | 1 << taker),
            };
            moves.push((next, older().next().is_none()));
        }
        moves
    }

    /// The sends whose completions may wait for another message of their sender.
    fn held_back(&self, unmatched: Places) -> Places {
        let is_held = |from| self.letters(unmatched).any(|(_, other)| other.from == from);
        self.letters(!0).filter(|(_, letter)| is_held(letter.from)).map(|held| 1 << held.0).sum()
    }
}
