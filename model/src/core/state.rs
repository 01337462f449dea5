//! The state, and plain questions about it. No rule lives here.

use crate::core::cells::{Frames, Group, Member, Scope, Table};
use crate::core::datagram::Due;
use crate::lazy::Reach;
use crate::opencl::object::{Command, Detail, Event, Kernel, Object, Program, Queue};
use crate::{Call, Code, Function, Id, Kind, Rule, Stage, Thread};
use crate::{fabric::state::Fabric, gni::state::Gni};
use std::sync::Arc;

/// Everything that the past can still affect. A deleted object leaves nothing behind.
///
/// The collections are persistent, so a clone costs the same however many objects are alive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// Calls and callbacks in progress.
    pub(crate) frames: Frames,
    pub(crate) objects: Table<Id, Arc<Object>>,
    /// `(held, holder)`: the driver's references, as opposed to the application's.
    pub(crate) holds: Table<(Id, Id)>,
    /// Callbacks that are registered and have not begun.
    pub(crate) callbacks: Table<Id, Callback>,
    /// `(object, callback)` for event and build callbacks that have not returned.
    pub(crate) unreturned: Table<(Id, Id)>,
    /// `(queue, command)` for commands that no flush has covered.
    pub(crate) unflushed: Table<(Id, Id)>,
    /// Unset user events that an unfinished command waits for.
    pub(crate) gates: Table<Id>,
    /// Programs whose build is running.
    pub(crate) builds: Table<Id>,
    /// Unfinished commands that free SVM.
    pub(crate) queued_frees: Table<Id>,
    /// Contexts in which a command has been, or is bound to be, terminated.
    pub(crate) spoiled: Table<Id>,
    /// Each queue's own thread, once something has shown it.
    pub(crate) queue_threads: Table<Id, Thread>,
    /// The fields above, but for `frames`, are OpenCL's. Each other API has one of its own.
    pub(crate) fabric: Arc<Fabric>,
    pub(crate) gni: Arc<Gni>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    Call(Activation),
    Callback(Id, Callback),
}

/// A call between its entry and its return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Activation {
    pub call: Arc<Call>,
    /// The call's id, subject and reach, which are looked for far more often than the rest of it.
    pub id: Id,
    pub subject: Option<Id>,
    pub reach: Reach,
    pub context: Option<Id>,
    /// For a status query, the status at entry: its answer may be no older.
    pub oldest_status: i32,
    /// For a build, whether a released kernel may still have been in use at entry.
    pub busy_kernels: bool,
    /// For a release, whether it may end a context in which a user event was released unset.
    pub unset_event: bool,
    /// For a program's enqueue, how many commands its queue had taken at entry.
    pub horizon: Option<u64>,
    /// None until the call takes effect.
    pub result: Option<Expected>,
}

impl Activation {
    /// The events of which it has yet to report how they stand.
    pub fn asked_about(&self) -> &[Id] {
        match &self.result {
            Some(Expected::Status(event)) => std::slice::from_ref(event),
            Some(Expected::Waited(events, _)) => events,
            _ => &[],
        }
    }
}

/// How a call that has taken effect must return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expected {
    Success,
    /// Any one of these errors, each required by its rule.
    Refusal(Vec<(Code, Rule)>),
    /// Success, once these commands have ended.
    Drained(Vec<Id>),
    /// Once these events have ended, a code that says whether any failed.
    Waited(Vec<Id>, Rule),
    Built(Id),
    Count(u32, Exactness),
    Owner(Option<Id>),
    Status(Id),
    BuildStatus(Id, i32),
    QueueThread(Id),
    Datagram(Due),
    /// The application broke its side, so anything goes.
    Undefined,
}

/// The rule, if any, by which a count must equal the application's references.
pub(crate) type Exactness = Option<Rule>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Callback {
    pub object: Id,
    pub context: Option<Id>,
    pub trigger: Trigger,
}

impl Member for Callback {}

impl Member for Thread {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Trigger {
    Deletion(Kind),
    Status {
        stage: Stage,
        late: bool,
    },
    Build,
    /// Never owed: the callback of a refused build, or one that the driver called without cause.
    Stray,
}

impl Trigger {
    pub fn registered_by(self) -> Function {
        match self {
            Trigger::Deletion(Kind::Context) => Function::SetContextDestructorCallback,
            Trigger::Deletion(Kind::Program) => Function::SetProgramReleaseCallback,
            Trigger::Deletion(_) => Function::SetMemObjectDestructorCallback,
            Trigger::Status { .. } => Function::SetEventCallback,
            Trigger::Build | Trigger::Stray => Function::BuildProgram,
        }
    }
}

/// What a thread is in the middle of.
#[derive(Clone, Copy, Debug)]
pub enum Activity<'a> {
    Call(&'a Call),
    Callback(Id),
}

/// Typed access to an object's [`Detail`]. A wrong or missing object gives `None`.
macro_rules! details {
    ($($variant:ident: $get:ident, $get_mut:ident;)*) => {$(
        pub(crate) fn $get(&self, id: Id) -> Option<&$variant> {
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
    /// The innermost call or callback on a thread.
    pub fn activity(&self, thread: Thread) -> Option<Activity<'_>> {
        Some(match self.stack(thread).next_back()? {
            Frame::Call(activation) => Activity::Call(&activation.call),
            Frame::Callback(id, _) => Activity::Callback(*id),
        })
    }

    /// The threads that are inside a call or a callback, each with the innermost one.
    pub fn activities(&self) -> impl Iterator<Item = (Thread, Activity<'_>)> {
        let threads = self.frames.threads_in(Group::All);
        threads.filter_map(|thread| Some((thread, self.activity(thread)?)))
    }

    /// The thread whose innermost activity is this callback.
    #[doc(hidden)]
    pub fn thread_running(&self, callback: Id) -> Option<Thread> {
        let mut threads = self.frames.threads_in(Group::Running(callback));
        threads
            .find(|&it| matches!(self.activity(it), Some(Activity::Callback(id)) if id == callback))
    }

    /// The threads whose innermost activity is a call in this scope.
    #[doc(hidden)]
    pub fn callers(&self, scope: Scope) -> impl Iterator<Item = Thread> {
        self.current_calls(scope).map(|(thread, _)| thread)
    }

    /// Whether the event's command has ended, if there is such an event.
    #[doc(hidden)]
    pub fn has_retired(&self, id: Id) -> Option<bool> {
        self.event(id).map(|event| event.command.is_none())
    }

    /// Whether the state still refers to this object, call or callback.
    pub fn remembers(&self, id: Id) -> bool {
        let is_in_progress = |(_, frame): &(Thread, Frame)| match frame {
            Frame::Call(Activation { id: own, .. }) | Frame::Callback(own, _) => *own == id,
        };
        self.objects.contains(&id)
            || self.callbacks.contains(&id)
            || self.frames.iter().any(is_in_progress)
            || self.fabric.remembers(id)
            || self.gni.remembers(id)
    }

    /// The objects that are set as arguments of kernels, whether or not they still exist.
    pub fn kernel_arguments(&self) -> impl Iterator<Item = Id> {
        self.objects.keys_in(Group::Kernels).flat_map(|kernel| self.arguments(kernel))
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

    pub(crate) fn stack(&self, thread: Thread) -> impl DoubleEndedIterator<Item = &Frame> {
        self.frames.stack(thread)
    }

    pub(crate) fn activations(&self) -> impl Iterator<Item = (Thread, &Activation)> {
        self.frames.iter().filter_map(as_call)
    }

    pub(crate) fn activation(&self, id: Id) -> Option<(Thread, &Activation)> {
        self.frames.group(Group::Making(id)).find_map(as_call)
    }

    /// The calls in progress whose subject is this object.
    pub(crate) fn calls_on(&self, id: Id) -> impl Iterator<Item = (Thread, &Activation)> {
        self.frames.group(Group::CallingOn(id)).filter_map(as_call)
    }

    pub(crate) fn calls_in(&self, scope: Scope) -> impl Iterator<Item = (Thread, &Activation)> {
        let all = scope.only().is_none().then(|| self.activations());
        scope.only().and_then(|id| self.activation(id)).into_iter().chain(all.into_iter().flatten())
    }

    /// The calls that have no callback running inside them.
    pub(crate) fn current_calls(
        &self,
        scope: Scope,
    ) -> impl Iterator<Item = (Thread, &Activation)> {
        self.calls_in(scope).filter(|&(thread, it)| self.is_current(thread, it))
    }

    pub(crate) fn is_current(&self, thread: Thread, activation: &Activation) -> bool {
        self.current_call(thread).is_some_and(|it| it.id == activation.id)
    }

    /// Settles how a call in progress must return, or with `None` unsettles it.
    pub(crate) fn expect(&mut self, id: Id, result: impl Into<Option<Expected>>) {
        let Some((thread, _)) = self.activation(id) else { return };
        let found = self.frames.stack_mut(thread).find_map(|frame| match frame {
            Frame::Call(activation) if activation.id == id => Some(activation),
            _ => None,
        });
        if let Some(activation) = found {
            activation.result = result.into();
        }
    }

    pub(crate) fn current_call(&self, thread: Thread) -> Option<&Activation> {
        match self.stack(thread).next_back()? {
            Frame::Call(activation) => Some(activation),
            Frame::Callback(..) => None,
        }
    }

    /// Takes the thread's innermost activity off its stack, if that is a call.
    pub(crate) fn end_call(&mut self, thread: Thread) -> Option<Activation> {
        self.current_call(thread)?;
        let Some(Frame::Call(activation)) = self.frames.pop(thread) else { return None };
        Some(activation)
    }

    /// The callbacks from inside which a call was made, outermost first.
    pub(crate) fn callbacks_around(&self, call: Id) -> impl Iterator<Item = Callback> {
        let stack = self.activation(call).into_iter().flat_map(|(thread, _)| self.stack(thread));
        let outside = move |frame: &&Frame| !matches!(frame, Frame::Call(it) if it.id == call);
        stack.take_while(outside).filter_map(|frame| match frame {
            Frame::Callback(_, callback) => Some(*callback),
            Frame::Call(_) => None,
        })
    }

    pub(crate) fn object(&self, id: Id) -> Option<&Object> {
        self.objects.get(&id).map(|object| &**object)
    }

    pub(crate) fn object_mut(&mut self, id: Id) -> Option<&mut Object> {
        self.objects.get_mut(&id).map(Arc::make_mut)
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
    }

    pub(crate) fn command(&self, id: Id) -> Option<&Command> {
        self.event(id)?.command.as_ref()
    }

    pub(crate) fn command_mut(&mut self, id: Id) -> Option<&mut Command> {
        self.event_mut(id)?.command.as_mut()
    }

    /// Every unfinished command.
    pub(crate) fn commands(&self) -> impl Iterator<Item = Id> {
        self.objects.keys_in(Group::Commands)
    }

    pub(crate) fn kind(&self, id: Id) -> Option<Kind> {
        Some(self.object(id)?.kind)
    }

    pub(crate) fn parent(&self, id: Id) -> Option<Id> {
        self.object(id)?.parent
    }

    /// The context that an object belongs to, or is.
    pub fn context_of(&self, id: Id) -> Option<Id> {
        let object = self.object(id)?;
        if object.kind == Kind::Context { Some(id) } else { object.context }
    }

    /// Whether an event or build callback of the object has yet to return.
    pub(crate) fn has_callbacks(&self, id: Id) -> bool {
        self.unreturned.partners(id).next().is_some()
    }

    pub(crate) fn holders(&self, id: Id) -> impl Iterator<Item = Id> {
        self.holds.partners(id)
    }

    /// The unfinished commands that use an object.
    pub(crate) fn users(&self, id: Id) -> impl Iterator<Item = Id> {
        let uses_it = move |command: &Command| command.uses.contains(&id);
        self.holders(id).filter(move |&holder| self.command(holder).is_some_and(uses_it))
    }

    /// An event that is gone must have ended.
    pub(crate) fn has_ended(&self, id: Id) -> bool {
        self.event(id).is_none_or(Event::has_ended)
    }

    pub(crate) fn has_failed(&self, id: Id) -> bool {
        self.event(id).is_some_and(|event| event.failure.is_some())
    }
}

fn as_call((thread, frame): &(Thread, Frame)) -> Option<(Thread, &Activation)> {
    match frame {
        Frame::Call(activation) => Some((*thread, activation)),
        Frame::Callback(..) => None,
    }
}
