//! What the model remembers about OpenCL, and plain questions about it. No rule lives here.

use super::object::{Command, Detail, Event, Kernel, Memory, Object, Program, Queue, Svm};
use super::{ByBytes, Claim};
use crate::core::store::{Group, Member, Table};
use crate::{Activation, Expected, Function, Id, Kind, Rule, Stage, State, Thread};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct OpenCl {
    pub objects: Table<Id, Arc<Object>>,
    /// `(held, holder)`: the driver's references, as opposed to the application's.
    pub holds: Table<(Id, Id)>,
    /// Callbacks that are registered and may yet begin.
    pub callbacks: Table<Id, Callback>,
    /// `(object, callback)` for the callbacks of events, commands and builds that have not returned.
    pub unreturned: Table<(Id, Id)>,
    /// `(queue, command)` for commands that no flush has covered.
    pub unflushed: Table<(Id, Id)>,
    /// Unset user events that an unfinished command waits for.
    pub gates: Table<Id>,
    /// Programs whose build is running.
    pub builds: Table<Id>,
    /// Unfinished commands that free SVM.
    pub queued_frees: Table<Id>,
    /// Contexts in which a command has been, or is bound to be, terminated.
    pub spoiled: Table<Id>,
    /// Each queue's own thread, once something has shown it.
    pub queue_threads: Table<Id, Thread>,
    /// By `(space, queue)`, the claims of unfinished commands. Those of commands that are held back
    /// have no queue yet.
    pub readers: Table<(Id, Id), ByBytes<Claim>>,
    pub writers: Table<(Id, Id), ByBytes<Claim>>,
    /// `(prerequisite, command)` for each command's `held_back_by`.
    pub held_back: Table<(Id, Id)>,
    /// By `(outermost object, map)`, the maps that could have begun and whose unmaps could not.
    pub mapped: Table<(Id, Id), Claim>,
    /// By space, the memory objects that are made from the application's memory.
    pub wrappers: Table<Id, ByBytes<Id>>,
    /// Objects that the current step has let go of. It is empty between steps.
    pub(crate) maybe_unneeded: Vec<Id>,
}

/// What a call's return needs to know of the state at its entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AtEntry {
    pub context: Option<Id>,
    /// For a status or profiling query, the event's status: the answer may be no older.
    pub status: i32,
    /// For a build, whether a released kernel may still have been in use.
    pub busy_kernels: bool,
    /// For a release, whether it may end a context in which a user event was released unset.
    pub unset_event: bool,
}

/// How a call that has taken effect must return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Due {
    Success,
    /// Success, once these commands have ended.
    Drained(Vec<Id>),
    /// Once these events have ended, a code that says whether any failed.
    Waited(Vec<Id>, Rule),
    Built(Id),
    /// A link had nothing to link, and may say so or not.
    NothingLinked,
    /// Success if this event is complete.
    Times(Id),
    /// At least this count, and by the rule, if there is one, exactly this.
    Count(u32, Option<Rule>),
    Owner(Option<Id>),
    Status(Id),
    BuildStatus(Id, i32),
    QueueThread(Id),
    /// The model does not follow its result.
    Anything,
}

impl Activation {
    pub fn due(&self) -> Option<&Due> {
        if let Some(Expected::OpenCl(due)) = &self.result { Some(due) } else { None }
    }

    /// The events of which it has yet to report how they stand.
    pub(crate) fn asked_about(&self) -> &[Id] {
        match self.due() {
            Some(Due::Status(event) | Due::Times(event)) => std::slice::from_ref(event),
            Some(Due::Waited(events, _)) => events,
            _ => &[],
        }
    }
}

/// A registered callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Callback {
    pub object: Id,
    pub context: Option<Id>,
    pub trigger: Trigger,
    /// None if the driver has called it without a registration.
    pub registered_by: Option<Function>,
}

impl Member for Callback {}

impl Member for Thread {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    Deletion(Kind),
    Status {
        stage: Stage,
        late: bool,
    },
    Build,
    /// The function of a native kernel. The object is its command.
    NativeKernel,
    /// The function of an enqueued free. The object is its command.
    FreeFunction,
    /// A context's error callback, which is never owed and may come any number of times.
    Error(Reporting),
    /// Never owed: the callback of a refused build, or one that the driver called without cause.
    Stray,
}

/// How far a context's error callback has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reporting {
    NotYet,
    Begun,
    /// A destructor callback of the context has begun.
    Closed,
}

impl Trigger {
    /// Whether the progress of an event makes it due.
    pub(crate) fn follows_event(self) -> bool {
        matches!(self, Trigger::Status { .. } | Trigger::NativeKernel | Trigger::FreeFunction)
    }
}

impl OpenCl {
    pub(crate) fn remembers(&self, id: Id) -> bool {
        self.objects.contains(&id) || self.callbacks.contains(&id)
    }
}

/// Typed access to an object's [`Detail`]. A wrong or missing object gives `None`.
macro_rules! details {
    ($($variant:ident: $get:ident, $get_mut:ident;)*) => {$(
        pub fn $get(&self, id: Id) -> Option<&$variant> {
            match &self.object(id)?.detail {
                Detail::$variant(detail) => Some(detail),
                _ => None,
            }
        }

        pub(crate) fn $get_mut(&mut self, id: Id) -> Option<&mut $variant> {
            match &mut self.object_mut(id)?.detail {
                Detail::$variant(detail) => Some(detail),
                _ => None,
            }
        }
    )*};
}

impl State {
    pub fn object(&self, id: Id) -> Option<&Object> {
        self.opencl.objects.get(&id).map(|object| &**object)
    }

    pub(crate) fn object_mut(&mut self, id: Id) -> Option<&mut Object> {
        self.opencl.objects.get_mut(&id).map(Arc::make_mut)
    }

    pub(crate) fn update(&mut self, id: Id, change: impl FnOnce(&mut Object)) {
        if let Some(object) = self.object_mut(id) {
            change(object);
        }
    }

    details! {
        Queue: queue, queue_mut;
        Program: program, program_mut;
        Kernel: kernel, kernel_mut;
        Event: event, event_mut;
        Memory: memory, memory_mut;
        Svm: svm, svm_mut;
    }

    /// Whether the application holds a reference to the object.
    pub fn is_valid(&self, id: Id) -> bool {
        self.object(id).is_some_and(Object::is_valid)
    }

    /// Makes the object's deletion a [`Step::Delete`](crate::Step::Delete), which may come late.
    /// Otherwise an object whose deletion nothing can observe goes as soon as it is unneeded.
    pub fn watch(&mut self, id: Id) {
        self.update(id, |object| object.watched = true);
    }

    /// An event's command, until that ends.
    pub fn command(&self, id: Id) -> Option<&Command> {
        self.event(id)?.command.as_ref()
    }

    pub(crate) fn command_mut(&mut self, id: Id) -> Option<&mut Command> {
        self.event_mut(id)?.command.as_mut()
    }

    /// Every unfinished command.
    pub fn commands(&self) -> impl Iterator<Item = Id> {
        self.opencl.objects.keys_in(Group::Commands)
    }

    pub(crate) fn queues(&self) -> impl Iterator<Item = Id> {
        self.opencl.objects.keys_in(Group::Queues)
    }

    /// The objects that are set on kernels, whether or not they still exist.
    pub fn kernel_arguments(&self) -> impl Iterator<Item = Id> {
        self.opencl.objects.keys_in(Group::Kernels).flat_map(|kernel| self.arguments(kernel))
    }

    pub fn kind(&self, id: Id) -> Option<Kind> {
        Some(self.object(id)?.kind)
    }

    pub fn parent(&self, id: Id) -> Option<Id> {
        self.object(id)?.parent
    }

    /// An object, what it was made from or on, and so on.
    pub fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    /// The context that an object belongs to, or is.
    pub fn context_of(&self, id: Id) -> Option<Id> {
        let object = self.object(id)?;
        if object.kind == Kind::Context { Some(id) } else { object.context }
    }

    /// Whether a callback of this event, command or build has yet to return.
    pub fn has_callbacks(&self, id: Id) -> bool {
        self.opencl.unreturned.partners(id).next().is_some()
    }

    /// The OpenCL callbacks from inside which a call was made, outermost first.
    pub(crate) fn registrations_around(&self, call: Id) -> impl Iterator<Item = Callback> {
        self.callbacks_around(call).filter_map(|(_, callback)| callback)
    }

    pub fn holders(&self, id: Id) -> impl Iterator<Item = Id> {
        self.opencl.holds.partners(id)
    }

    /// The unfinished commands that use an object.
    pub fn users(&self, id: Id) -> impl Iterator<Item = Id> {
        let uses_it = move |command: &Command| command.uses.contains(&id);
        self.holders(id).filter(move |&holder| self.command(holder).is_some_and(uses_it))
    }

    /// An event that is gone must have ended.
    pub fn has_ended(&self, id: Id) -> bool {
        self.event(id).is_none_or(Event::has_ended)
    }

    pub fn has_failed(&self, id: Id) -> bool {
        self.event(id).is_some_and(|event| event.failure.is_some())
    }
}
