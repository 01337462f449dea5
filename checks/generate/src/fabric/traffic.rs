//! Sends, receives and cancels. Tags come from a small set, so that they often compete.

use super::ledger::{Letter, Side, Wanted};
use super::{Draft, ERRANDS, Endpoint, USUAL_LENGTH};
use crate::draft::call_on;
use crate::routine::Var;
use crate::script::MAIN;
use tenure_model::{Function, Intent, Kind};

/// Providers change protocol as messages grow: from a command's own bytes to a bounce buffer, to
/// segments, to a rendezvous. The longest fills a socket's buffers too, so its sender must wait.
const LENGTHS: &[(usize, i32)] = &[
    (48, USUAL_LENGTH),
    (4, 0),
    (4, 64),
    (4, 1200),
    (1, 5000),
    (2, 20_000),
    (2, 300_000),
    (1, 5_000_000),
];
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
        let short = Wanted { from: None, capacity: 1, ..self.wanted_for(letter) };
        let receive = self.post(target, Side::Receive(short))?;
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
        self.post_shuffled(target, sides);
        Some(())
    }

    pub(super) fn post_shuffled(&mut self, target: Var, sides: Vec<Side>) {
        for side in self.choices.shuffled(sides) {
            if let Some(operation) = self.post(target, side)
                && self.slips()
            {
                self.await_operation(operation);
            }
        }
        self.wait_a_little();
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

    /// `main` begins to wait while another thread may be yet to send.
    pub(super) fn wait_for_sender(&mut self) -> Option<()> {
        self.may_spawn().then_some(())?;
        let (_, target, letter) = self.lone_receive()?;
        self.aside(|thread| _ = thread.post(target, Side::Send(letter)));
        self.wait()
    }

    pub(super) fn receive_with_callback(&mut self) -> Option<()> {
        let (receive, target, letter) = self.lone_receive()?;
        self.on_completion(receive, |callback| callback.fill(1, ERRANDS));
        self.post(target, Side::Send(letter)).map(drop)
    }

    pub(super) fn letter(&mut self, target: Var, is_tagged: bool) -> Option<Letter> {
        let may_be_self = self.choices.one_in(4);
        let from = self.choose(|draft, object| {
            draft.kind(object) == Kind::Endpoint
                && draft.is_open(object)
                && (may_be_self || object != target)
        })?;
        let tag = self.choices.pick(TAGS).filter(|_| is_tagged && self.world.uses.tags);
        // A datagram must fit in one packet.
        let lengths = if self.world.is_reliable { LENGTHS } else { &LENGTHS[..4] };
        Some(Letter { from, tag, length: self.choices.weighted(lengths)? })
    }

    /// A receive that fits, though it may be too short.
    pub(super) fn wanted_for(&mut self, Letter { from, tag, length }: Letter) -> Wanted {
        let pattern = tag.map(|tag| {
            let ignore = self.choices.pick(MASKS).unwrap_or(0);
            (if self.choices.one_in(2) { tag ^ ignore } else { tag }, ignore)
        });
        let capacities = [(10, length.max(USUAL_LENGTH)), (1, 2 * length), (1, length / 4)];
        let capacity = self.choices.weighted(&capacities).unwrap_or(length);
        let from = self.choices.one_in(2).then_some(from);
        Wanted { from, pattern, capacity, intent: Intent::Take, may_miss: false }
    }

    /// Mostly of a receive, which may well have completed.
    pub(super) fn cancel(&mut self) -> Option<()> {
        let may_be_send = self.choices.one_in(6);
        let mut candidates = Vec::new();
        for (&target, endpoint) in &self.world.endpoints {
            for (place, entry) in endpoint.ledger.entries.iter().enumerate().rev() {
                let own = entry.side.sender().unwrap_or(target);
                let is_wanted =
                    entry.may_be_cancelled && (may_be_send || entry.side.sender().is_none());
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
