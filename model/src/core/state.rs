//! The state, and plain questions about the calls and callbacks in progress. No rule lives here.

use crate::core::store::{Frames, Group};
use crate::opencl::Callback;
use crate::*;
use std::sync::Arc;

/// Everything that the past can still affect. A deleted object leaves nothing behind.
///
/// The collections are persistent, so a clone costs the same however many objects are alive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub(crate) frames: Frames,
    pub opencl: opencl::OpenCl,
    pub fabric: Arc<fabric::Fabric>,
    pub gni: Arc<gni::Gni>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    Call(Activation),
    /// In OpenCL, with what it was registered for.
    Callback(Id, Option<Callback>),
}

/// What a thread is in the middle of.
#[derive(Clone, Copy, Debug)]
pub enum Activity<'a> {
    Call(&'a Call),
    Callback(Id),
}

impl State {
    /// The innermost call or callback on a thread.
    pub fn activity(&self, thread: Thread) -> Option<Activity<'_>> {
        Some(match self.frames.stack(thread).next_back()? {
            Frame::Call(activation) => Activity::Call(&activation.call),
            Frame::Callback(id, _) => Activity::Callback(*id),
        })
    }

    /// The threads that are inside a call or a callback, each with the innermost one.
    pub fn activities(&self) -> impl Iterator<Item = (Thread, Activity<'_>)> {
        let threads = self.frames.threads_in(Group::All);
        threads.filter_map(|thread| Some((thread, self.activity(thread)?)))
    }

    /// Whether the state still refers to this object, call or callback.
    pub fn remembers(&self, id: Id) -> bool {
        let is_in_progress = |(_, frame): &(Thread, Frame)| match frame {
            Frame::Call(Activation { id: own, .. }) | Frame::Callback(own, _) => *own == id,
        };
        self.opencl.remembers(id)
            || self.frames.iter().any(is_in_progress)
            || self.fabric.remembers(id)
            || self.gni.remembers(id)
    }

    /// The calls in progress.
    pub fn activations(&self) -> impl Iterator<Item = (Thread, &Activation)> {
        self.frames.iter().filter_map(as_call)
    }

    pub fn activation(&self, id: Id) -> Option<(Thread, &Activation)> {
        self.frames.group(Group::Making(id)).find_map(as_call)
    }

    /// The calls that have been entered and have not taken effect.
    pub fn pending_calls(&self) -> impl Iterator<Item = &Call> {
        self.activations().filter(|(_, open)| open.result.is_none()).map(|(_, open)| &*open.call)
    }

    /// The calls in progress whose subject is this object.
    pub fn calls_on(&self, id: Id) -> impl Iterator<Item = (Thread, &Activation)> {
        self.frames.group(Group::CallingOn(id)).filter_map(as_call)
    }

    pub(crate) fn calls_in(&self, scope: Scope) -> impl Iterator<Item = (Thread, &Activation)> {
        let all = scope.only.is_none().then(|| self.activations());
        scope.only.and_then(|id| self.activation(id)).into_iter().chain(all.into_iter().flatten())
    }

    /// The calls that have no callback running inside them.
    pub fn current_calls(&self, scope: Scope) -> impl Iterator<Item = (Thread, &Activation)> {
        self.calls_in(scope).filter(|&(thread, open)| self.is_current(thread, open))
    }

    pub(crate) fn is_current(&self, thread: Thread, activation: &Activation) -> bool {
        self.current_call(thread).is_some_and(|current| current.id == activation.id)
    }

    /// A thread's innermost activity, if that is a call.
    pub fn current_call(&self, thread: Thread) -> Option<&Activation> {
        match self.frames.stack(thread).next_back()? {
            Frame::Call(activation) => Some(activation),
            Frame::Callback(..) => None,
        }
    }

    /// The threads whose innermost activity is a call.
    pub(crate) fn calling_threads(&self) -> impl Iterator<Item = Thread> {
        self.frames.threads_in(Group::Calling)
    }

    /// The threads that are inside a call whose subject is this object.
    pub(crate) fn threads_calling_on(&self, id: Id) -> impl Iterator<Item = Thread> {
        self.frames.threads_in(Group::CallingOn(id))
    }

    /// Whether a thread's outermost activity is a call, which makes it the application's.
    pub(crate) fn is_in_own_call(&self, thread: Thread) -> bool {
        matches!(self.frames.stack(thread).next(), Some(Frame::Call(_)))
    }

    /// The callbacks that have begun and have not returned.
    pub fn running_callbacks(&self) -> impl Iterator<Item = Id> {
        self.frames.group(Group::CalledBack).filter_map(as_callback)
    }

    /// The thread whose innermost activity is this callback.
    pub fn thread_running(&self, callback: Id) -> Option<Thread> {
        let is_innermost = |&thread: &Thread| matches!(self.activity(thread), Some(Activity::Callback(id)) if id == callback);
        self.frames.threads_in(Group::Running(callback)).find(is_innermost)
    }

    pub(crate) fn is_running(&self, callback: Id) -> bool {
        self.frames.has_thread_in(Group::Running(callback))
    }

    pub(crate) fn is_any_callback_running(&self) -> bool {
        self.frames.has_thread_in(Group::CalledBack)
    }

    /// Whether a callback is running on one of the driver's own threads.
    pub(crate) fn is_driver_thread_busy(&self) -> bool {
        self.frames.has_thread_in(Group::OfDriver)
    }

    /// The destructor callback of this object that is running.
    pub(crate) fn running_destructor(&self, id: Id) -> Option<Id> {
        self.frames.group(Group::Destroying(id)).find_map(as_callback)
    }

    /// Whether some call has yet to report how this event stands.
    pub(crate) fn is_asked_about(&self, event: Id) -> bool {
        self.frames.has_thread_in(Group::AskingAbout(event))
    }

    /// The innermost callback from inside which a call was made.
    pub fn callback_around(&self, call: Id) -> Option<Id> {
        self.callbacks_around(call).last().map(|(id, _)| id)
    }

    /// The callbacks from inside which a call was made, outermost first.
    pub(crate) fn callbacks_around(
        &self,
        call: Id,
    ) -> impl Iterator<Item = (Id, Option<Callback>)> {
        let caller = self.activation(call).into_iter();
        let stack = caller.flat_map(|(thread, _)| self.frames.stack(thread));
        let outside = move |frame: &&Frame| !matches!(frame, Frame::Call(open) if open.id == call);
        stack.take_while(outside).filter_map(|frame| match *frame {
            Frame::Callback(id, callback) => Some((id, callback)),
            Frame::Call(_) => None,
        })
    }

    /// Settles how a call in progress must return.
    pub(crate) fn expect(&mut self, id: Id, result: Expected) {
        let Some((thread, _)) = self.activation(id) else { return };
        let found = self.frames.stack_mut(thread).find_map(|frame| match frame {
            Frame::Call(activation) if activation.id == id => Some(activation),
            _ => None,
        });
        if let Some(activation) = found {
            activation.result = Some(result);
        }
    }

    /// Takes the thread's innermost activity off its stack, if that is a call.
    pub(super) fn end_call(&mut self, thread: Thread) -> Option<Activation> {
        self.current_call(thread)?;
        let Some(Frame::Call(activation)) = self.frames.pop(thread) else { return None };
        Some(activation)
    }

    pub(crate) fn enter_callback(&mut self, thread: Thread, id: Id, callback: Option<Callback>) {
        self.frames.push(thread, Frame::Callback(id, callback));
    }

    /// Takes the thread's innermost activity off its stack, if that is a callback.
    pub(crate) fn leave_callback(&mut self, thread: Thread) -> Option<(Id, Option<Callback>)> {
        let &Frame::Callback(id, callback) = self.frames.stack(thread).next_back()? else {
            return None;
        };
        self.frames.pop(thread);
        Some((id, callback))
    }
}

fn as_call((thread, frame): &(Thread, Frame)) -> Option<(Thread, &Activation)> {
    match frame {
        Frame::Call(activation) => Some((*thread, activation)),
        Frame::Callback(..) => None,
    }
}

fn as_callback((_, frame): &(Thread, Frame)) -> Option<Id> {
    match *frame {
        Frame::Callback(id, _) => Some(id),
        Frame::Call(_) => None,
    }
}
