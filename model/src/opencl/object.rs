//! What the model remembers about one object.

use crate::core::cells::{Group, Member};
use crate::{Handle, Id, Kind, Rule, Stage};
use smallvec::SmallVec;
use std::sync::Arc;

/// An object that has not been deleted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    pub kind: Kind,
    /// The application's own references. The object is valid while there are any.
    pub references: u32,
    pub context: Option<Id>,
    /// What it was made from or on: a device, buffer, SVM allocation, program or queue.
    pub parent: Option<Id>,
    /// Destructor callbacks that have not returned, oldest first.
    pub destructors: Vec<Id>,
    /// Its first destructor callback has begun.
    pub dying: bool,
    /// A query has returned its handle since the last release.
    pub recovered: bool,
    /// Something has depended on it, so the driver may have taken references of its own.
    pub ever_held: bool,
    /// A command has used it, or something made from it.
    pub ever_used: bool,
    /// It is a context in which a user event has been released without being set.
    pub has_unset_event: bool,
    /// Someone wants to see its deletion as a step of its own.
    pub watched: bool,
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Detail {
    None,
    Context { devices: Vec<Id> },
    Queue(Queue),
    Program(Program),
    Kernel(Kernel),
    Event(Event),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Queue {
    pub in_order: bool,
    pub enqueued: u64,
    /// The unfinished command that the next one must follow: the last, or the last barrier.
    /// There are several if their enqueues overlapped and were left unordered.
    pub fences: SmallVec<[Id; 2]>,
    /// Some of its commands have been left unordered.
    pub tangled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub broken: bool,
    pub build: Build,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Build {
    None,
    /// Begun by this call.
    Running(Id),
    /// Over, but nothing has shown whether a mishap made it fail.
    Presumed,
    Succeeded,
    Failed,
    /// Made or changed in a way that is not modelled.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    /// Unknown when a trace does not give it.
    pub signature: Option<Vec<Kind>>,
    pub arguments: std::collections::BTreeMap<i32, Handle>,
    /// A mishap in setting an argument may have unset it.
    pub maybe_unset: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Event {
    /// The furthest stage reached. An event that fails stops short of `Complete`.
    pub stage: Stage,
    pub failure: Option<Failure>,
    /// No mishap can be reported for it any more.
    pub known_good: bool,
    /// The rule from which its progress was inferred, to blame if a query denies it.
    pub inferred_by: Option<Rule>,
    /// Its command, until that ends.
    pub command: Option<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Failure {
    /// The standard does not say which negative status a terminated command gets.
    AnyCode,
    Code(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Command {
    /// How many commands its queue had taken before it.
    pub place: u64,
    /// How many of those are known to come before it.
    pub horizon: u64,
    /// The events that it must wait for, each with the rule that says so.
    pub prerequisites: Vec<(Id, Rule)>,
    /// What it keeps alive, its queue and wait list included.
    pub uses: Vec<Id>,
    /// The SVM allocations that it frees.
    pub frees: Vec<Id>,
    /// The rule under which it was flushed, and so must make progress.
    pub flushed: Option<Rule>,
    /// It may fail, because that was injected or because the command before it did.
    pub may_fail: bool,
}

impl Object {
    pub fn new(kind: Kind, context: Option<Id>, parent: Option<Id>, detail: Detail) -> Object {
        Object {
            kind,
            references: 1,
            context,
            parent,
            destructors: Vec::new(),
            dying: false,
            recovered: false,
            ever_held: false,
            ever_used: false,
            has_unset_event: false,
            watched: false,
            detail,
        }
    }

    pub fn is_valid(&self) -> bool {
        self.references > 0
    }

    /// The objects that it holds for as long as it exists.
    pub fn owners(&self) -> impl Iterator<Item = Id> {
        let devices = match &self.detail {
            Detail::Context { devices } => devices.as_slice(),
            _ => &[],
        };
        // An event holds its queue only through its command.
        let parent = self.parent.filter(|_| self.kind != Kind::Event);
        self.context.into_iter().chain(parent).chain(devices.iter().copied())
    }
}

impl Member for Arc<Object> {
    fn groups(&self) -> impl Iterator<Item = Group> {
        match self.detail {
            Detail::Queue(_) => Some(Group::Queues),
            Detail::Kernel(_) => Some(Group::Kernels),
            Detail::Event(Event { command: Some(_), .. }) => Some(Group::Commands),
            _ => None,
        }
        .into_iter()
    }
}

impl Event {
    pub fn new(stage: Stage, command: Option<Command>) -> Event {
        Event { stage, failure: None, known_good: command.is_none(), inferred_by: None, command }
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Complete || self.failure.is_some()
    }

    /// Whether its status is at or past `stage`. A failure is past them all.
    pub fn has_reached(&self, stage: Stage) -> bool {
        self.stage >= stage || self.failure.is_some()
    }
}
