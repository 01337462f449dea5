//! Sends, receives and cancels. Tags come from a small set, so that they often compete.

use super::ledger::{Entry, Letter, Side, Wanted};
use super::{Draft, ERRANDS, Endpoint};
use crate::draft::{call_on, one};
use crate::routine::Var;
use crate::script::MAIN;
use tenure_model::{Function, Kind, Param, Value};

/// The length that the language supplies.
const USUAL: i32 = 16;
/// Providers change protocol as messages grow.
const LENGTHS: &[(usize, i32)] =
    &[(24, USUAL), (2, 0), (2, 64), (2, 1200), (1, 20_000), (1, 300_000)];
/// Some providers keep the highest bits of a tag for themselves.
const TAGS: &[u64] = &[1, 1, 2, 3, 0, 1 << 32 | 1];
const MASKS: &[u64] = &[0, 0, 0, 1, 3, 0xff_ffff_ffff];

impl Draft<'_, '_> {
    pub(super) fn endpoint(&mut self, endpoint: Var) -> &mut Endpoint {
        self.world.endpoints.get_mut(&endpoint).expect("every endpoint is entered as it is made")
    }

    /// A message and a receive for it, in either order.
    pub(super) fn exchange(&mut self) -> Option<()> {
        if self.slips() { self.await_short_receive() } else { self.traffic(1, 1) }
    }

    /// A provider may refuse the message, and leave the receive waiting.
    fn await_short_receive(&mut self) -> Option<()> {
        let target = self.choose_open(Kind::Endpoint)?;
        let letter = self.letter(target, false)?;
        let receive =
            self.post(target, Side::Receive(Wanted { from: None, pattern: None, capacity: 1 }))?;
        self.post(target, Side::Send(letter));
        self.await_operation(receive);
        Some(())
    }

    /// Several messages and receives that may fit each other in more than one way.
    pub(super) fn contest(&mut self) -> Option<()> {
        let messages = 1 + self.choices.up_to(2);
        self.traffic(messages, messages.max(2))
    }

    fn traffic(&mut self, messages: usize, receives: usize) -> Option<()> {
        let target = self.choose_open(Kind::Endpoint)?;
        let is_tagged = self.choices.one_in(2);
        let letters: Vec<_> =
            (0..messages).filter_map(|_| self.letter(target, is_tagged)).collect();
        let wanted = letters.iter().cycle().take(receives).map(|&letter| self.wanted_for(letter));
        let wanted: Vec<_> = wanted.map(Side::Receive).collect();
        let sides = wanted.into_iter().chain(letters.into_iter().map(Side::Send)).collect();
        for side in self.choices.shuffled(sides) {
            if let Some(operation) = self.post(target, side)
                && self.slips()
            {
                self.await_operation(operation);
            }
        }
        if self.actor == MAIN {
            for _ in 0..self.choices.up_to(2) {
                self.wait();
            }
        }
        Some(())
    }

    /// Now and then its target has been closed.
    pub(super) fn send_any(&mut self) -> Option<()> {
        let target = self.choose(|draft, object| draft.kind(object) == Kind::Endpoint)?;
        let is_tagged = self.choices.one_in(2);
        let letter = self.letter(target, is_tagged)?;
        self.post(target, Side::Send(letter)).map(drop)
    }

    pub(super) fn receive_any(&mut self) -> Option<()> {
        self.lone_receive().map(drop)
    }

    /// Gives the receive, its endpoint and a message that would fit it.
    fn lone_receive(&mut self) -> Option<(Var, Var, Letter)> {
        let (target, is_tagged) = (self.choose_open(Kind::Endpoint)?, self.choices.one_in(2));
        let letter = self.letter(target, is_tagged)?;
        let wanted = self.wanted_for(letter);
        Some((self.post(target, Side::Receive(wanted))?, target, letter))
    }

    pub(super) fn receive_with_callback(&mut self) -> Option<()> {
        let (receive, target, letter) = self.lone_receive()?;
        self.on_completion(receive, |callback| callback.fill(1, ERRANDS));
        self.post(target, Side::Send(letter)).map(drop)
    }

    fn letter(&mut self, target: Var, is_tagged: bool) -> Option<Letter> {
        let may_be_self = self.choices.one_in(4);
        let from = self.choose(|draft, object| {
            draft.kind(object) == Kind::Endpoint
                && draft.is_open(object)
                && (may_be_self || object != target)
        })?;
        let tag = self.choices.pick(TAGS).filter(|_| is_tagged && self.world.uses_tags);
        // A datagram must fit in one packet.
        let lengths = if self.world.is_reliable { LENGTHS } else { &LENGTHS[..4] };
        Some(Letter { from, tag, length: self.choices.weighted(lengths)? })
    }

    /// A receive that fits, though it may be too short.
    fn wanted_for(&mut self, Letter { from, tag, length }: Letter) -> Wanted {
        let pattern = tag.map(|tag| {
            let ignore = self.choices.pick(MASKS).unwrap_or(0);
            (if self.choices.one_in(2) { tag ^ ignore } else { tag }, ignore)
        });
        let capacities = [(10, length.max(USUAL)), (1, 2 * length), (1, length / 4)];
        let capacity = self.choices.weighted(&capacities).unwrap_or(length);
        Wanted { from: self.choices.one_in(2).then_some(from), pattern, capacity }
    }

    fn post(&mut self, target: Var, side: Side) -> Option<Var> {
        let (operation, side) = match side {
            Side::Receive(wanted) => self.write_receive(target, wanted),
            Side::Send(letter) => (self.write_send(target, letter)?, side),
        };
        self.note_use(side.sender().unwrap_or(target));

        let entries = &self.world.endpoints[&target].ledger.entries;
        let mut before = entries.iter().filter(|entry| entry.side.sender() == side.sender());
        let is_in_doubt =
            self.is_in_callback() || before.any(|entry| !self.comes_after(entry.poster));
        let entry =
            Entry { operation, side, poster: self.actor, is_cancelled: false, is_awaited: false };
        let ledger = &mut self.endpoint(target).ledger;
        ledger.is_in_doubt |= is_in_doubt;
        ledger.entries.push(entry);
        Some(operation)
    }

    fn write_receive(&mut self, target: Var, mut wanted: Wanted) -> (Var, Side) {
        let function = if wanted.pattern.is_some() { Function::FiTrecv } else { Function::FiRecv };
        let mut call = call_on(function, &[target]);
        wanted.from = wanted.from.filter(|&from| self.introduce(target, from).is_some());
        if let Some(from) = wanted.from {
            // An endpoint that ignores sources must take a message from anyone else too.
            let is_heeded = self.world.endpoints[&target].is_directed;
            let other = self.choose(|draft, object| {
                draft.kind(object) == Kind::Endpoint && draft.knows(target, object)
            });
            call.set(Param::From, one(other.filter(|_| !is_heeded).unwrap_or(from)));
            wanted.from = is_heeded.then_some(from);
        }
        if let Some((tag, ignore)) = wanted.pattern {
            call.set(Param::Tag, Value::Bits(tag));
            if ignore != 0 {
                call.set(Param::Ignore, Value::Bits(ignore));
            }
        }
        if wanted.capacity != USUAL {
            call.set(Param::Length, Value::Number(wanted.capacity));
        }
        (self.make("recv", &call), Side::Receive(wanted))
    }

    fn write_send(&mut self, target: Var, Letter { from, tag, length }: Letter) -> Option<Var> {
        self.introduce(from, target)?;
        if !self.choices.one_in(3) {
            self.introduce(target, from);
        }
        self.endpoint(target).ledger.has_stranger |= !self.knows(target, from);

        let function = if tag.is_some() { Function::FiTsend } else { Function::FiSend };
        let mut call = call_on(function, &[from, target]);
        if let Some(tag) = tag {
            call.set(Param::Tag, Value::Bits(tag));
        }
        if length != USUAL {
            call.set(Param::Length, Value::Number(length));
        }
        Some(self.make("send", &call))
    }

    /// Mostly of a receive, which may well have completed.
    pub(super) fn cancel(&mut self) -> Option<()> {
        let may_be_send = self.choices.one_in(6);
        let mut candidates = Vec::new();
        for (&target, endpoint) in &self.world.endpoints {
            for (place, entry) in endpoint.ledger.entries.iter().enumerate().rev() {
                let own = entry.side.sender().unwrap_or(target);
                let is_wanted = may_be_send || entry.side.sender().is_none();
                if is_wanted && self.comes_after(entry.poster) && self.is_open(own) {
                    candidates.push((target, place, own, entry.operation));
                }
            }
        }
        let Some((target, place, own, operation)) = self.choices.pick(&candidates) else {
            return (self.actor == MAIN).then(|| self.receive_any())?;
        };
        self.call(&call_on(Function::FiCancel, &[operation]));
        self.note_use(own);
        let may_not_happen = self.is_in_callback();
        let ledger = &mut self.endpoint(target).ledger;
        ledger.entries[place].is_cancelled = true;
        ledger.is_in_doubt |= may_not_happen;
        Some(())
    }
}
