//! The situations that a program can put a driver in, which a hunt counts and aims at.

use std::fmt;
use tenure_model::{Call, Effect, Function, Intent, Kind, Operation};

/// A circumstance of a call for which a driver is likely to have code of its own, or to lack it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Situation {
    /// A callback makes a call.
    Inside { callback: Callback, act: Act, relation: Relation },
    /// Two threads are in calls on one object, or on one and its parent. The lesser act is first.
    Overlap(Act, Act),
    /// An object is used after the last release of a parent.
    Outlives { parent: Kind, act: Act },
    /// A message is received. It is early if it was sent before the receive was posted.
    Match { send: Function, receive: Verb, is_early: bool, is_long: bool },
    /// An endpoint is closed while an operation of its own, or a send to it, is pending.
    Close { pending: Verb, is_own: bool, is_long: bool },
}

/// A kind of callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Callback {
    Command,
    UserEvent,
    MemoryDestructor,
    ContextDestructor,
    ProgramDestructor,
    Build,
    SvmFree,
    NativeKernel,
    Error,
    SendCompletion,
    ReceiveCompletion,
    OtherCompletion,
}

/// What a call does to one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Act {
    pub verb: Verb,
    pub kind: Kind,
}

/// A function, or a family of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verb {
    /// A release that leaves the application no reference.
    LastRelease,
    Call(Function),
    Create,
    Enqueue,
    Send,
    Receive,
    MultiReceive,
    Peek,
    Claim,
}

/// What an object is to a callback. An object's parents are all that it was made from, directly
/// or not. An event's are all that its command names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    /// The object that the callback is registered on.
    Own,
    Parent,
    Other,
}

impl Situation {
    /// Providers send a message of more bytes than this by another protocol.
    pub const LONG_MESSAGE: u32 = 16_384;

    pub fn overlap(one: Act, other: Act) -> Situation {
        Situation::Overlap(one.min(other), one.max(other))
    }

    /// The name of its variant in reports.
    pub fn family(self) -> &'static str {
        match self {
            Situation::Inside { .. } => "in_callbacks",
            Situation::Overlap(..) => "overlaps",
            Situation::Outlives { .. } => "outliving",
            Situation::Match { .. } => "matches",
            Situation::Close { .. } => "closes",
        }
    }
}

impl Callback {
    /// The kind that a function registers, if its first argument is of the kind `subject`.
    pub fn registered_by(function: Function, subject: Option<Kind>) -> Callback {
        match (function.operation(), subject) {
            (Operation::SetEventCallback, Some(Kind::UserEvent)) => Callback::UserEvent,
            (Operation::SetEventCallback, _) => Callback::Command,
            (Operation::SetDestructor, Some(Kind::Context)) => Callback::ContextDestructor,
            (Operation::SetDestructor, Some(Kind::Program)) => Callback::ProgramDestructor,
            (Operation::SetDestructor, _) => Callback::MemoryDestructor,
            (Operation::Build | Operation::Create(Kind::Program), _) => Callback::Build,
            (Operation::Enqueue, _) if function.has(Effect::Frees) => Callback::SvmFree,
            (Operation::Enqueue, _) => Callback::NativeKernel,
            (Operation::Create(_), _) => Callback::Error,
            _ if function.has(Effect::Sends) => Callback::SendCompletion,
            _ if function.has(Effect::Receives) => Callback::ReceiveCompletion,
            _ => Callback::OtherCompletion,
        }
    }
}

impl Verb {
    /// A call's function, or its family if it is one of libfabric's many forms of post.
    pub fn of<H>(call: &Call<H>) -> Verb {
        match call.intent().filter(|_| call.function.has(Effect::Receives)) {
            _ if call.function.has(Effect::Sends) => Verb::Send,
            None => Verb::Call(call.function),
            Some(Intent::Take) => Verb::Receive,
            Some(Intent::TakeMany) => Verb::MultiReceive,
            Some(Intent::Peek | Intent::Reserve | Intent::PeekAndDiscard) => Verb::Peek,
            Some(Intent::Claim | Intent::ClaimAndDiscard) => Verb::Claim,
        }
    }

    /// The same with all commands as one, and all creations, for situations that come in pairs.
    pub fn broadly(self) -> Verb {
        let Verb::Call(function) = self else { return self };
        match function.operation() {
            Operation::Enqueue => Verb::Enqueue,
            Operation::Create(_) => Verb::Create,
            _ => self,
        }
    }
}

impl fmt::Display for Situation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let size = |is_long| if is_long { "long" } else { "short" };
        match *self {
            Situation::Inside { callback, act: Act { verb, kind }, relation } => {
                let which = match relation {
                    Relation::Own => "its own",
                    Relation::Parent => "its parent",
                    Relation::Other => "another",
                };
                write!(f, "{callback}: {verb} on {which} {}", kind.name())
            }
            Situation::Overlap(one, other) => write!(f, "{one} during {other}"),
            Situation::Outlives { parent, act } => {
                write!(f, "{act} after the last release of its {}", parent.name())
            }
            Situation::Match { send, receive, is_early, is_long } => {
                let order = if is_early { "before" } else { "after" };
                write!(f, "{} {send} {order} its {receive}", size(is_long))
            }
            Situation::Close { pending, is_own, is_long } => {
                let whose = if is_own { "its own" } else { "a peer's" };
                write!(f, "endpoint closed during {whose} {} {pending}", size(is_long))
            }
        }
    }
}

impl fmt::Display for Callback {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Callback::Command => "command's callback",
            Callback::UserEvent => "user event's callback",
            Callback::MemoryDestructor => "memory destructor",
            Callback::ContextDestructor => "context destructor",
            Callback::ProgramDestructor => "program destructor",
            Callback::Build => "build callback",
            Callback::SvmFree => "SVM free function",
            Callback::NativeKernel => "native kernel",
            Callback::Error => "error callback",
            Callback::SendCompletion => "send's completion",
            Callback::ReceiveCompletion => "receive's completion",
            Callback::OtherCompletion => "completion",
        })
    }
}

impl fmt::Display for Act {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", self.verb, self.kind.name())
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Verb::LastRelease => "last release",
            Verb::Call(function) => function.name(),
            Verb::Create => "create",
            Verb::Enqueue => "enqueue",
            Verb::Send => "send",
            Verb::Receive => "receive",
            Verb::MultiReceive => "multi-receive",
            Verb::Peek => "peek",
            Verb::Claim => "claim",
        })
    }
}
