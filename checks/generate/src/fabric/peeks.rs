//! Peeks, and the claims that follow them.
//!
//! A peek that reserves must be claimed, and a claim needs a peek that has found something. So
//! one is written only where it is certain to find a message.

use super::ledger::{Letter, Side, Wanted};
use super::posts::{add_flag, until_found};
use super::{Draft, USUAL_LENGTH};
use crate::draft::one;
use crate::routine::Var;
use crate::script::MAIN;
use tenure_model::{Call, Direction, Flag, Intent, Kind, Param};
use tenure_scenario::Operand;

impl Draft<'_, '_> {
    fn may_peek(&self) -> bool {
        self.world.is_reliable && self.world.uses.tags
    }

    /// One peek, which may come before the message that it looks for.
    pub(super) fn glance(&mut self) -> Option<()> {
        self.may_peek().then_some(())?;
        let target = self.choose_open(Kind::Endpoint)?;
        let letter = self.letter(target, true)?;
        let (wanted, intent) = (self.wanted_for(letter), self.careless_intent());
        let peek = Wanted { intent, may_miss: true, ..wanted };
        let sides = vec![Side::Send(letter), Side::Receive(peek), Side::Receive(wanted)];
        self.post_shuffled(target, sides);
        Some(())
    }

    /// What a peek may do that need not find anything.
    fn careless_intent(&mut self) -> Intent {
        match self.choices.one_in(4) {
            _ if self.slips() => Intent::Reserve,
            true => Intent::PeekAndDiscard,
            false => Intent::Peek,
        }
    }

    /// Sends messages, waits until a peek finds one, and then receives, claims or discards it.
    pub(super) fn probe(&mut self) -> Option<()> {
        (self.may_peek() && self.actor == MAIN).then_some(())?;
        let target = self.choose_open(Kind::Endpoint)?;
        let mut letter = self.letter(target, true)?;
        // What a peek finds of a long message is only its first part.
        if self.choices.one_in(4) {
            letter.length = self.choices.pick(&[5000, 20_000, 300_000])?;
        }
        let second = self.choices.one_in(2).then(|| self.letter(target, true)).flatten();
        // It has the same tag, so that it competes with the first.
        let second = second.map(|second| Letter { tag: letter.tag, ..second });
        for letter in [letter].into_iter().chain(second) {
            self.post(target, Side::Send(letter))?;
        }
        let (wanted, rival) = (self.wanted_for(letter), second.map(|next| self.wanted_for(next)));
        let intents = [(3, Intent::Reserve), (3, Intent::Peek), (1, Intent::PeekAndDiscard)];
        let intent = self.choices.weighted(&intents)?;
        let (mut peek, wanted) = self.find(target, Wanted { intent, ..wanted })?;

        let mut is_reserved = intent == Intent::Reserve;
        if intent == Intent::Peek && self.choices.one_in(2) {
            // What one peek has found, the next must find too.
            is_reserved = self.choices.one_in(2);
            let intent = if is_reserved { Intent::Reserve } else { Intent::Peek };
            let (call, side) = self.peek_call(target, Wanted { intent, ..wanted });
            peek = self.write_post(target, call, side);
            self.await_entry(target, peek);
        }
        if intent == Intent::Peek && !is_reserved {
            self.post(target, Side::Receive(Wanted { intent: Intent::Take, ..wanted }));
        }
        if let Some(rival) = rival {
            self.post(target, Side::Receive(rival));
        }
        if is_reserved && !self.slips() {
            let claim = |draft: &mut Self| draft.claim(target, peek, wanted);
            if self.choices.one_in(6) { self.aside(claim) } else { claim(self) }
        }
        self.wait_a_little();
        Some(())
    }

    /// Reserves two short messages, and claims them in either order.
    pub(super) fn reserve_two(&mut self) -> Option<()> {
        (self.may_peek() && self.actor == MAIN).then_some(())?;
        let target = self.choose_open(Kind::Endpoint)?;
        let mut reserve = || {
            let letter = Letter { length: USUAL_LENGTH, ..self.letter(target, true)? };
            self.post(target, Side::Send(letter))?;
            let wanted = self.wanted_for(letter);
            self.find(target, Wanted { intent: Intent::Reserve, ..wanted })
        };
        let reserved = [reserve()?].into_iter().chain(reserve()).collect();
        for (peek, wanted) in self.choices.shuffled(reserved) {
            self.claim(target, peek, wanted);
        }
        self.wait_a_little();
        Some(())
    }

    /// A peek whose answer comes even where completions are selective.
    fn peek_call(&mut self, target: Var, wanted: Wanted) -> (Call<Operand>, Side) {
        let (mut call, side) = self.receive_call(target, wanted);
        if self.world.endpoints[&target].half(Direction::Receive).is_selective {
            add_flag(&mut call, Flag::Completion);
        }
        (call, side)
    }

    /// Writes a peek with `until: found`, if that is certain to end. Gives what it looks for, too.
    fn find(&mut self, target: Var, wanted: Wanted) -> Option<(Var, Wanted)> {
        let (call, side) = self.peek_call(target, wanted);
        let Side::Receive(wanted) = side else { return None };
        let entry = self.entry(target, &call, side);
        (self.would_complete(target, entry) || self.slips()).then_some(())?;
        let peek = self.write_post(target, until_found(call), side);
        self.endpoint(target).ledger.entries.last_mut()?.is_awaited = true;
        Some((peek, wanted))
    }

    /// The claim takes the peek's place in the ledger.
    fn claim(&mut self, target: Var, peek: Var, wanted: Wanted) {
        let intent = if self.choices.one_in(5) { Intent::ClaimAndDiscard } else { Intent::Claim };
        let (call, side) = self.receive_call(target, Wanted { intent, ..wanted });
        let call = call.with(Param::Claim, one(peek));
        let is_silent = self.entry(target, &call, side).is_silent;
        if self.slips() {
            self.write_operation(target, call.clone());
        }
        let claim = self.write_operation(target, call);
        let entries = self.endpoint(target).ledger.entries.iter_mut();
        for entry in entries.filter(|entry| entry.operation == peek) {
            (entry.operation, entry.side) = (claim, Side::Receive(Wanted { intent, ..wanted }));
            (entry.is_silent, entry.is_awaited) = (is_silent, false);
        }
    }
}
