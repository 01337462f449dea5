//! Which steps depend on which. The explorer and the judge both go by this, and by nothing else.
//!
//! Two steps are *independent* if neither can change what the other does, and both orders lead to
//! states with the same future (Mazurkiewicz, "Trace Theory", 1987). Each call sets a few
//! [`Part`]s going, and each part has a [`Footprint`]: the [`Resource`]s that its steps read and
//! write. An API's `footprints.rs` derives these from the function's row in the table.
//!
//! A resource is less than a cell of the store. A command's end and the release of its event both
//! write the event's cell, yet they commute, because one writes its progress and the other its count.

use crate::{
    Api, Call, Effect, Function, Id, Kind, Operation, Param, Semantics, State, Topic, fabric, gni,
    opencl,
};
use smallvec::SmallVec;

/// Some of the steps that follow from one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Its entry, effect and return.
    Call,
    /// The hidden work that it starts: a command, a build, or the match of a post.
    Work,
    /// The start and end of its callback, or the completion of its operation.
    Callback,
    /// What its work touches besides, if that fails.
    Failure,
}

impl Part {
    /// Whether a call starts any [`Part::Work`].
    pub fn has_work(call: &Call) -> bool {
        call.function.operation() == Operation::Enqueue
            || call.built().is_some()
            || call.function.has(Effect::Receives)
            || call.function == Function::BoundPost
    }
}

/// One thing about a state that steps can disagree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// The handle that this call gives back. Only the program knows which calls are passed it.
    Handle(Id),
    /// Which threads are inside a call, and so could run a callback.
    Threads,

    /// Whether the application may use the object.
    Validity(Id),
    /// Which release of the object is the last, which matters beside an unset user event.
    LastRelease(Id),
    /// What a query of the object's count may answer.
    Count(Id),
    /// Whether a released object is still there, which decides the rule against using it.
    Existence(Id),
    /// Whether a query has given back a released object's handle, which decides that rule too.
    Recovery(Id),
    /// The destructor callbacks that are registered on the object.
    Destructors(Id),
    /// What is set on a kernel, or recorded in a command buffer.
    Arguments(Id),
    /// A program's build, and the kernels that stand in the way of another.
    Build(Id),
    /// Whether a mapping has been unmapped.
    Mapping(Id),
    /// The commands and buffers that rest on an SVM allocation, or on host memory.
    Users(Id),
    /// The claims on the bytes of a [space](Program::space), and the buffers that are made from it.
    Bytes(Id),
    /// Which claims on bytes count: a user event may hold any back, and a failure may void any.
    /// In libfabric, the buffers and contexts that operations have borrowed.
    Claims,
    /// The order of a queue's commands.
    Order(Id),
    /// Which of a queue's commands no flush has covered.
    Unflushed(Id),
    /// Whether an event has ended.
    Progress(Id),
    /// The stages of a command before its last.
    Stages(Id),
    /// Whether an event, or the last command of a queue, has failed.
    Fate(Id),
    /// Whether a user event has been set.
    Status(Id),
    /// The unset user events that commands wait for.
    Gates,
    /// Whether some command of the queue waits for one of those.
    Gated(Id),
    /// The events of a context's commands, which may keep other objects from being deleted.
    Events(Id),

    /// Whether a libfabric object or a NIC is there, and in working order.
    Life(Id),
    /// Which endpoints are enabled, and which NICs have taken a service.
    Endpoints,
    /// What is open on, or bound to, other libfabric objects, which then cannot be closed.
    Dependants,
    /// What the address vectors hold.
    Addresses,
    /// The order of an endpoint's receives, or of a NIC's wildcards.
    Posts(Id),
    /// The messages from one endpoint to another, or a NIC's unreaped posts for one peer.
    Channel(Id, Id),
    /// Which of the requests to a NIC arrives first.
    Requests(Id),
    /// Whether two NICs' requests to each other have met. The lower id comes first.
    Crossing(Id, Id),
    /// Whether an operation has been asked to stop.
    Cancelled(Id),
    /// Whether any has. A receive cannot tell which of the messages that fit it will be withdrawn.
    Cancels,
    /// The entries of the completion queues.
    Entries,
    /// How many operations the counters may have counted.
    Counters,
    /// Which completion queues are being read.
    Polling,
    /// A datagram's buffers, and whether it is posted.
    Datagram(Id),
    /// A NIC's free datagrams.
    Pools(Id),
}

/// What a step does with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    /// It reads only to fill in a reply or a callback's arguments, which no one need look at.
    Report,
    /// The step does not depend on it, but the driver's obligation to take the step does.
    Assume,
    /// It makes a change that commutes with others of its sort, as additions do.
    Update,
    Write,
}

impl Access {
    pub fn changes(self) -> bool {
        matches!(self, Access::Update | Access::Write)
    }

    /// Whether a step with this access cannot be moved ahead of a step with the `other`.
    pub fn is_held_back_by(self, other: Access) -> bool {
        match (self, other) {
            (_, Access::Assume) | (Access::Update, Access::Update) => false,
            _ => self.changes() || other.changes(),
        }
    }
}

/// All that some steps read and write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "nearly every footprint is the large one")]
pub enum Footprint {
    Only(Accesses),
    /// They depend on every other step. So do the steps of whatever an API has not described.
    Everything,
}

pub type Accesses = SmallVec<[(Resource, Access); 16]>;

/// What footprints need to know of a program's objects, none of which ever changes.
pub trait Program {
    fn kind(&self, id: Id) -> Option<Kind>;

    /// What an object was made from or on.
    fn parent(&self, id: Id) -> Option<Id>;

    fn context(&self, id: Id) -> Option<Id>;

    /// The objects that may be set on the kernel that a call is given.
    fn arguments(&self, call: &Call) -> Vec<Id>;

    /// Whether a launch may claim the bytes of its arguments.
    fn kernels_use_bytes(&self) -> bool;

    /// What an object has in common with all that may share its bytes.
    fn space(&self, id: Id) -> Id {
        std::iter::successors(Some(id), |&id| self.parent(id)).last().unwrap_or(id)
    }

    /// The call that makes an object.
    fn maker(&self, id: Id) -> Option<&Call>;

    /// One of each set of its calls that differ only in their ids. Only the work and the completion
    /// of a post depend on this.
    fn distinct_calls(&self) -> &[Call];

    /// An object and all that it may keep alive: what it was made from, its context, and that
    /// context's sub-devices.
    fn owners(&self, id: Id) -> SmallVec<[Id; 4]> {
        let lineage = |id| std::iter::successors(Some(id), |&id| self.parent(id));
        let context = self.context(id);
        let creation = context.and_then(|context| self.maker(context));
        let devices = creation.into_iter().flat_map(|creation| creation.ids(Param::Devices));
        let devices = devices.filter(|&device| self.kind(device) == Some(Kind::SubDevice));
        lineage(id).chain(context).chain(devices.flat_map(lineage)).collect()
    }

    /// The object whose handle a query answers with.
    fn answer(&self, query: &Call) -> Option<Id> {
        let subject = query.subject()?;
        match query.info()?.topic() {
            Topic::Context => self.context(subject),
            Topic::Parent(_) if self.kind(subject) != Some(Kind::Buffer) => self.parent(subject),
            _ => None,
        }
    }
}

impl Footprint {
    pub fn of(call: &Call, part: Part, program: &dyn Program, semantics: &Semantics) -> Footprint {
        let mut accesses = Accesses::new();
        if part == Part::Call {
            accesses.extend([(Resource::Handle(call.id), Access::Write)]);
            accesses.extend([(Resource::Threads, Access::Update)]);
        }
        let described = match semantics.version().api() {
            Api::OpenCl => opencl::footprints::add(call, part, program, semantics, &mut accesses),
            Api::Fabric => fabric::footprints::add(call, part, program, semantics, &mut accesses),
            Api::Gni => gni::footprints::add(call, part, program, &mut accesses),
        };
        described.map_or(Footprint::Everything, |()| Footprint::Only(accesses))
    }

    /// None are listed for [`Footprint::Everything`].
    pub fn accesses(&self) -> &[(Resource, Access)] {
        match self {
            Footprint::Only(accesses) => accesses,
            Footprint::Everything => &[],
        }
    }

    /// Whether the two conflict over a resource for which `matters` holds.
    pub fn conflicts(&self, other: &Footprint, matters: impl Fn(Resource) -> bool) -> bool {
        let (Footprint::Only(ours), Footprint::Only(theirs)) = (self, other) else { return true };
        ours.iter().any(|&(resource, access)| {
            let clashes = |&(shared, their_access): &(Resource, Access)| {
                shared == resource
                    && (access.is_held_back_by(their_access)
                        || their_access.is_held_back_by(access))
            };
            theirs.iter().any(clashes) && matters(resource)
        })
    }
}

/// A state knows the objects that are alive, and nothing of the calls to come.
impl Program for State {
    fn kind(&self, id: Id) -> Option<Kind> {
        State::kind(self, id).or_else(|| Some(self.fabric.fids.get(&id)?.kind))
    }

    fn parent(&self, id: Id) -> Option<Id> {
        State::parent(self, id).or_else(|| Some(self.gni.datagrams.get(&id)?.nic))
    }

    fn context(&self, id: Id) -> Option<Id> {
        self.context_of(id)
    }

    fn arguments(&self, call: &Call) -> Vec<Id> {
        call.ids(Param::Kernel).flat_map(|kernel| self.arguments(kernel)).collect()
    }

    fn kernels_use_bytes(&self) -> bool {
        true
    }

    fn space(&self, id: Id) -> Id {
        self.extent(self.outermost(id)).map_or(id, |extent| extent.space)
    }

    fn maker(&self, _: Id) -> Option<&Call> {
        None
    }

    fn distinct_calls(&self) -> &[Call] {
        &[]
    }
}
