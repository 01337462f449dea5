//! Writes one send or receive in any of its forms, and enters it in its target's ledger.

use super::ledger::{Entry, Ledger, Letter, Side, Wanted};
use super::{Draft, USUAL_LENGTH};
use crate::draft::{call_on, one, takes};
use crate::routine::Var;
use crate::script::choice;
use tenure_model::Function::*;
use tenure_model::{Call, Direction, Effect, Flag, Function, Intent, Kind, Param, Value};
use tenure_scenario::Operand;

/// A form of post: its untagged function and its tagged one.
type Form = [Function; 2];

const RECEIVE: Form = [FiRecv, FiTrecv];
const RECEIVE_VECTOR: Form = [FiRecvv, FiTrecvv];
const RECEIVE_MSG: Form = [FiRecvmsg, FiTrecvmsg];
const SEND: Form = [FiSend, FiTsend];
const SEND_VECTOR: Form = [FiSendv, FiTsendv];
const SEND_MSG: Form = [FiSendmsg, FiTsendmsg];
const SEND_DATA: Form = [FiSenddata, FiTsenddata];
const INJECT: Form = [FiInject, FiTinject];
const INJECT_DATA: Form = [FiInjectdata, FiTinjectdata];

/// Zero is data too, and a provider may cut the rest to 32 bits or extend their sign.
const DATA: &[u64] = &[9, 0, 0x8765_4321, 1 << 40 | 7];
/// Most providers take no more pieces than this.
const MAX_PIECES: usize = 4;

pub(super) fn add_flag(call: &mut Call<Operand>, flag: Flag) {
    call.set(Param::Flags, Value::Bits(call.bits(Param::Flags) | flag.bit()));
}

fn flags_of(intent: Intent) -> &'static [Flag] {
    match intent {
        Intent::Take => &[],
        Intent::TakeMany => &[Flag::MultiRecv],
        Intent::Peek => &[Flag::Peek],
        Intent::Reserve => &[Flag::Peek, Flag::Claim],
        Intent::PeekAndDiscard => &[Flag::Peek, Flag::Discard],
        Intent::Claim => &[Flag::Claim],
        Intent::ClaimAndDiscard => &[Flag::Claim, Flag::Discard],
    }
}

pub(super) fn until_found(call: Call<Operand>) -> Call<Operand> {
    call.with(Param::UntilFound, choice(Param::UntilFound, "found"))
}

impl Draft<'_, '_> {
    pub(super) fn post(&mut self, target: Var, side: Side) -> Option<Var> {
        let (call, side) = match side {
            Side::Receive(wanted) => self.receive_call(target, wanted),
            Side::Send(letter) => (self.send_call(target, letter)?, side),
        };
        Some(self.write_post(target, call, side))
    }

    pub(super) fn write_post(&mut self, target: Var, call: Call<Operand>, side: Side) -> Var {
        let mut entry = self.entry(target, &call, side);
        entry.operation = self.write_operation(side.half(target).0, call);
        self.endpoint(target).ledger = self.ledger_with(target, entry);
        entry.operation
    }

    /// Writes a post that has no place of its own in a ledger.
    pub(super) fn write_operation(&mut self, endpoint: Var, call: Call<Operand>) -> Var {
        let stem = match call.intent() {
            _ if call.function.has(Effect::Sends) => "send",
            Some(intent) if intent.peeks() => "peek",
            _ => "recv",
        };
        self.note_use(endpoint);
        self.make_with_loan(stem, call)
    }

    /// The entry of a call that is yet to be written, and so has no variable.
    pub(super) fn entry(&self, target: Var, call: &Call<Operand>, side: Side) -> Entry {
        let (own, direction) = side.half(target);
        let (endpoint, intent) = (&self.world.endpoints[&own], call.intent());
        let is_inject = call.function.has(Effect::Injects);
        let is_unasked = endpoint.half(direction).is_selective
            && !call.asks_for_completion(endpoint.asks_by_default);
        Entry {
            operation: Var::MAX,
            side,
            poster: self.actor,
            is_silent: is_inject || (is_unasked && intent != Some(Intent::TakeMany)),
            // A provider need not keep the context of a silent operation, which a cancel goes by.
            may_be_cancelled: !(is_inject || is_unasked)
                && matches!(intent, Some(Intent::Take | Intent::TakeMany)),
            is_cancelled: false,
            is_awaited: false,
        }
    }

    pub(super) fn ledger_with(&self, target: Var, entry: Entry) -> Ledger {
        let mut ledger = self.world.endpoints[&target].ledger.clone();
        let is_unordered = |other: &Entry| {
            other.side.sender() == entry.side.sender() && !self.comes_after(other.poster)
        };
        ledger.is_in_doubt |= self.is_in_callback() || ledger.entries.iter().any(is_unordered);
        ledger.entries.push(entry);
        ledger
    }

    /// Gives the receive as the endpoint will understand it, too.
    pub(super) fn receive_call(
        &mut self,
        target: Var,
        mut wanted: Wanted,
    ) -> (Call<Operand>, Side) {
        let form = match wanted.intent {
            Intent::Take => self.choose_form(&[RECEIVE, RECEIVE, RECEIVE_VECTOR, RECEIVE_MSG]),
            _ => RECEIVE_MSG,
        };
        let mut call = call_on(form[usize::from(wanted.pattern.is_some())], &[target]);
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
        flags_of(wanted.intent).iter().for_each(|&flag| add_flag(&mut call, flag));
        if wanted.intent.has_buffer() {
            self.set_length(&mut call, wanted.capacity);
        }
        self.choose_completion(&mut call, target, Direction::Receive);
        (call, Side::Receive(wanted))
    }

    fn send_call(&mut self, target: Var, letter: Letter) -> Option<Call<Operand>> {
        let Letter { from, tag, length } = letter;
        self.introduce(from, target)?;
        if !self.choices.one_in(3) {
            self.introduce(target, from);
        }
        self.endpoint(target).ledger.has_stranger |= !self.knows(target, from);

        let may_inject = length <= self.world.inject_size || self.slips();
        let injects = self.world.uses.injects && may_inject && self.choices.one_in(2);
        let has_data = self.world.uses.data && !self.choices.one_in(3);
        let form = match (injects, has_data) {
            (false, false) => self.choose_form(&[SEND, SEND, SEND_VECTOR, SEND_MSG]),
            (false, true) => self.choose_form(&[SEND_DATA, SEND_MSG]),
            (true, false) => self.choose_form(&[INJECT, SEND_MSG]),
            (true, true) => self.choose_form(&[INJECT_DATA, SEND_MSG]),
        };
        let mut call = call_on(form[usize::from(tag.is_some())], &[from, target]);
        if let Some(tag) = tag {
            call.set(Param::Tag, Value::Bits(tag));
        }
        if has_data {
            call.set(Param::CqData, Value::Bits(self.choices.pick(DATA).unwrap_or(0)));
        }
        if injects && form == SEND_MSG {
            add_flag(&mut call, Flag::Inject);
        }
        self.set_length(&mut call, length);
        self.choose_completion(&mut call, from, Direction::Transmit);
        Some(call)
    }

    /// The first is the plain one.
    fn choose_form(&mut self, forms: &[Form]) -> Form {
        self.world.uses.forms.then(|| self.choices.pick(forms)).flatten().unwrap_or(forms[0])
    }

    fn set_length(&mut self, call: &mut Call<Operand>, length: i32) {
        if length != USUAL_LENGTH {
            call.set(Param::Length, Value::Number(length));
        }
        let may_split = takes(call.function, Param::IovCount) && !call.has_flag(Flag::MultiRecv);
        if may_split && self.world.uses.forms {
            let pieces = (1 + self.choices.up_to(MAX_PIECES - 1) as i32).min(length);
            if pieces != 1 {
                call.set(Param::IovCount, Value::Number(pieces));
            }
        }
    }

    /// The flag should make no difference where completions are not selective.
    fn choose_completion(&mut self, call: &mut Call<Operand>, own: Var, direction: Direction) {
        let is_selective = self.world.endpoints[&own].half(direction).is_selective;
        if takes(call.function, Param::Flags) && self.choices.one_in(3) != is_selective {
            add_flag(call, Flag::Completion);
        }
    }
}
