//! What the model remembers about one object.

use super::{Claim, Extent, Past};
use crate::c::Access;
use crate::core::store::{Group, Member};
use crate::{Handle, Id, Kind, Rule, Stage, Thread};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// An object that has not been deleted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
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
pub enum Detail {
    None,
    Context {
        devices: Vec<Id>,
    },
    Queue(Queue),
    Program(Program),
    Kernel(Kernel),
    Event(Event),
    CommandBuffer {
        recorded: BTreeSet<Id>,
    },
    Memory(Memory),
    Svm(Svm),
    /// The claim of the map that has made a mapping.
    Mapping(Claim),
}

/// A buffer or an image. It has this detail only if its bytes are known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub extent: Extent,
    /// Kernels only read it.
    pub is_read_only: bool,
    /// If it is made from the application's memory, what commands have done to it.
    pub wrapper: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub used: Evidence,
    pub written: Evidence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Evidence {
    #[default]
    None,
    Presumed,
    Certain,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Svm {
    /// The host needs no map to use it.
    pub is_fine_grained: bool,
    /// The claims of the maps for which no unmap has been enqueued.
    pub maps: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Queue {
    pub in_order: bool,
    pub timing: Timing,
    pub enqueued: u64,
    /// The unfinished command that the next one must follow: the last, or the last barrier.
    /// There are several if their enqueues overlapped and were left unordered.
    pub fences: SmallVec<[Id; 2]>,
    /// Some enqueue has overlapped another call on it.
    pub has_overlaps: bool,
}

/// Whether the driver records when a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timing {
    Off,
    On,
    /// The standard leaves it to the driver, or the trace does not give the queue's flags.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub broken: bool,
    pub build: Build,
    /// Its latest build was only a compile, which gives an object to link and no executable.
    pub is_object: bool,
    /// The linker made it, so it has no source.
    pub is_linked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Build {
    None,
    /// Begun by this call.
    Running(Id),
    /// Over, but nothing has shown whether it failed incidentally.
    Presumed,
    Succeeded,
    Failed,
    /// Made or changed in a way that is not modelled.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Unknown when a trace does not give it.
    pub signature: Option<Vec<Kind>>,
    pub arguments: BTreeMap<i32, Handle>,
    /// The SVM allocations that it may use besides its arguments.
    pub named_svm: Vec<Id>,
    /// A failure to set an argument may have unset it.
    pub maybe_unset: bool,
    /// What it does to the memory of each argument and, under `None`, to `named_svm`.
    pub accesses: SmallVec<[(Option<i32>, Access); 2]>,
    /// The arguments that threads have set since they last launched it.
    pub settings: Vec<Setting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub by: Setter,
    pub index: i32,
    pub value: Handle,
    /// The call by which another thread has put a different value in its place.
    pub replaced_by: Option<Id>,
}

/// A callback counts as a thread of its own, since some driver would give it one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setter {
    Thread(Thread),
    Callback(Id),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    /// The furthest stage reached. An event that fails stops short of `Complete`.
    pub stage: Stage,
    pub failure: Option<Failure>,
    /// It has been seen to succeed, so no failure can be reported for it any more.
    pub known_good: bool,
    pub timing: Timing,
    /// Its command, until that ends.
    pub command: Option<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// The standard does not say which negative status a terminated command gets.
    AnyCode,
    Code(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    /// How many commands its queue had taken before it.
    pub place: u64,
    /// The calls that it may have come before or after: see `rules/order.rs`.
    pub overlapped: Vec<Id>,
    /// The events that it must wait for, each with the rule that says so.
    pub prerequisites: Vec<(Id, Rule)>,
    /// What it keeps alive, its queue and wait list included.
    pub uses: Vec<Id>,
    /// The SVM allocations among those that a program's kernel may well leave alone.
    pub merely_named: Vec<Id>,
    /// The SVM allocations that it frees.
    pub frees: Vec<Id>,
    /// It is a native kernel whose function has not returned.
    pub awaits_function: bool,
    /// The rule under which it was flushed, and so must make progress.
    pub flushed: Option<Rule>,
    /// It may fail, because that was injected or because the command before it did.
    pub may_fail: bool,
    /// What it reads and writes, as far as its call says.
    pub claims: Vec<Claim>,
    /// What comes before it, other than in its own in-order queue. Only commands with claims count.
    pub past: Past,
    /// While it needs a user event that is not set, one of the prerequisites by way of which it does.
    pub held_back_by: Option<Id>,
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
        let (devices, recorded) = match &self.detail {
            Detail::Context { devices } => (devices.as_slice(), None),
            Detail::CommandBuffer { recorded } => (&[][..], Some(recorded)),
            _ => (&[][..], None),
        };
        // An event holds its queue only through its command.
        let parent = self.parent.filter(|_| self.kind != Kind::Event);
        let others = devices.iter().chain(recorded.into_iter().flatten()).copied();
        self.context.into_iter().chain(parent).chain(others)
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

impl Program {
    pub fn new(build: Build) -> Program {
        Program { broken: false, build, is_object: false, is_linked: false }
    }
}

impl Event {
    pub fn of_user() -> Event {
        let (stage, timing) = (Stage::Submitted, Timing::Off);
        Event { stage, failure: None, known_good: true, timing, command: None }
    }

    pub fn of_command(command: Command, timing: Timing) -> Event {
        let command = Some(command);
        Event { stage: Stage::Queued, failure: None, known_good: false, timing, command }
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Complete || self.failure.is_some()
    }

    /// Whether its status is at or past `stage`. A failed event counts as past every stage.
    pub fn has_reached(&self, stage: Stage) -> bool {
        self.stage >= stage || self.failure.is_some()
    }
}
