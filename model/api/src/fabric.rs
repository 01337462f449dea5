//! libfabric's flags, and plain questions about its calls.

use crate::{Call, Effect, Function, Param, Value};

named! {
    /// A flag of a post or of a binding, with its value in C.
    Flag: u64 {
        Transmit = "FI_TRANSMIT" => 1 << 11,
        Send = "FI_SEND" => 1 << 11,
        Recv = "FI_RECV" => 1 << 10,
        SelectiveCompletion = "FI_SELECTIVE_COMPLETION" => 1 << 59,
        Completion = "FI_COMPLETION" => 1 << 24,
        Inject = "FI_INJECT" => 1 << 25,
        RemoteCqData = "FI_REMOTE_CQ_DATA" => 1 << 17,
        MultiRecv = "FI_MULTI_RECV" => 1 << 16,
        Peek = "FI_PEEK" => 1 << 19,
        Claim = "FI_CLAIM" => 1 << 59,
        Discard = "FI_DISCARD" => 1 << 58,
    }
}

impl Flag {
    pub fn in_c(self) -> u64 {
        self.row()
    }

    /// Its bit in a [`Value::Bits`]. In C, flags of different functions share bits.
    pub fn bit(self) -> u64 {
        1 << self as u64
    }

    pub fn set_in(bits: u64) -> impl Iterator<Item = Flag> {
        Flag::ALL.iter().copied().filter(move |flag| bits & flag.bit() != 0)
    }

    /// The argument that lists these flags.
    pub fn list<H>(flags: impl IntoIterator<Item = Flag>) -> Value<H> {
        Value::Bits(flags.into_iter().fold(0, |bits, flag| bits | flag.bit()))
    }
}

/// One half of an endpoint. Each has its own completion queue and counter, and its own progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Transmit,
    Receive,
}

impl Direction {
    pub const BOTH: [Direction; 2] = [Direction::Transmit, Direction::Receive];
}

/// What a receive does with the message that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intent {
    Take,
    /// `FI_MULTI_RECV`: it takes the message, and stays posted.
    TakeMany,
    /// `FI_PEEK`: it leaves the message where it is.
    Peek,
    /// `FI_PEEK` and `FI_CLAIM`: it keeps the message for a later claim.
    Reserve,
    /// `FI_PEEK` and `FI_DISCARD`
    PeekAndDiscard,
    /// `FI_CLAIM`: it takes the message that a peek has reserved.
    Claim,
    /// `FI_CLAIM` and `FI_DISCARD`
    ClaimAndDiscard,
}

impl Intent {
    pub fn peeks(self) -> bool {
        matches!(self, Intent::Peek | Intent::Reserve | Intent::PeekAndDiscard)
    }

    pub fn claims(self) -> bool {
        matches!(self, Intent::Claim | Intent::ClaimAndDiscard)
    }

    /// Whether the message's bytes go into its buffer.
    pub fn has_buffer(self) -> bool {
        matches!(self, Intent::Take | Intent::TakeMany | Intent::Claim)
    }
}

impl Function {
    /// The half of an endpoint on which it posts.
    pub fn direction(self) -> Option<Direction> {
        let sends = self.has(Effect::Sends).then_some(Direction::Transmit);
        sends.or(self.has(Effect::Receives).then_some(Direction::Receive))
    }

    /// The flags that it can be given for a parameter of [`Type::Flags`](crate::Type::Flags).
    pub fn flags_for(self, param: Param) -> &'static [Flag] {
        use Flag::*;
        match (param, self) {
            (Param::Counted, _) => &[Send, Recv],
            (Param::OpFlags, _) => &[Completion],
            (_, Function::FiEpBind) => &[Transmit, Send, Recv, SelectiveCompletion],
            _ if self.has(Effect::Sends) => &[Completion, Inject, RemoteCqData],
            _ if self.has(Effect::Tagged) => &[Completion, Peek, Claim, Discard],
            _ => &[Completion, MultiRecv],
        }
    }
}

impl<H> Call<H> {
    /// An endpoint's `inject_size`, unless the call that opens it gives another.
    const INJECT_SIZE: u32 = 64;

    pub fn has_flag(&self, flag: Flag) -> bool {
        self.bits(Param::Flags) & flag.bit() != 0
    }

    /// Whether a list of flags names a direction.
    pub fn names(&self, param: Param, direction: Direction) -> bool {
        let bits = match direction {
            Direction::Transmit => Flag::Transmit.bit() | Flag::Send.bit(),
            Direction::Receive => Flag::Recv.bit(),
        };
        self.bits(param) & bits != 0
    }

    /// Whether an `fi_ep_bind` is for a direction. One that names none is for both.
    pub fn binds(&self, direction: Direction) -> bool {
        let names = |direction| self.names(Param::Flags, direction);
        names(direction) || !Direction::BOTH.into_iter().any(names)
    }

    /// Whether a post has `FI_COMPLETION`, on an endpoint whose default flags have it or not.
    pub fn asks_for_completion(&self, by_default: bool) -> bool {
        let has_own = self.get(Param::Flags).is_some()
            || self.function.params().any(|param| param == Param::Flags);
        if has_own { self.has_flag(Flag::Completion) } else { by_default }
    }

    /// Whether a send's buffer is the application's again when the call returns.
    pub fn injects(&self) -> bool {
        self.function.has(Effect::Injects) || self.has_flag(Flag::Inject)
    }

    pub fn inject_size(&self) -> u32 {
        self.number(Param::InjectSize).map_or(Self::INJECT_SIZE, i32::unsigned_abs)
    }

    /// The remote completion data that a send carries. Giving some implies the flag.
    pub fn cq_data(&self) -> Option<u64> {
        let has_some = self.get(Param::CqData).is_some() || self.has_flag(Flag::RemoteCqData);
        has_some.then(|| self.bits(Param::CqData))
    }

    /// A receive's intent, unless its flags make no sense together.
    pub fn intent(&self) -> Option<Intent> {
        let flags = [Flag::Peek, Flag::Claim, Flag::Discard].map(|flag| self.has_flag(flag));
        Some(match flags {
            [false, false, false] if self.has_flag(Flag::MultiRecv) => Intent::TakeMany,
            [false, false, false] => Intent::Take,
            [true, false, false] => Intent::Peek,
            [true, true, false] => Intent::Reserve,
            [true, false, true] => Intent::PeekAndDiscard,
            [false, true, false] => Intent::Claim,
            [false, true, true] => Intent::ClaimAndDiscard,
            [false, false, true] | [true, true, true] => return None,
        })
    }
}

/// An endpoint's `FI_OPT_MIN_MULTI_RECV`, unless it is given another.
pub const MIN_MULTI_RECV: u32 = 64;
