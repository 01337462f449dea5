//! What the objects of one context share: its devices, its lock and the lists under that.

use super::decisions::Decisions;
use super::kernels::Kernel;
use super::mappings::Written;
use super::object::Ref;
use super::programs::Program;
use super::queue::Queue;
use crate::{Callback, Condvar, Guard, Mutex, Primitives, RawHandle};
use std::collections::BTreeMap;
use tenure_api::Stage;

pub const COMPLETE: i32 = 0;

/// A worker may still be leaving when its context is destroyed, so this has a count of its own.
pub struct Context<P: Primitives> {
    pub devices: Vec<Ref<P>>,
    pub on_error: Option<Callback>,
    lists: P::Mutex<Lists<P>>,
    /// Signalled when an event's status has changed.
    pub progress: P::Condvar,
    /// Signalled when a worker has gone to sleep or left.
    pub idle: P::Condvar,
}

/// All that can change about a context's objects, by handle. Being listed holds nothing.
pub struct Lists<P: Primitives> {
    pub queues: BTreeMap<RawHandle, Queue<P>>,
    pub events: Events,
    pub programs: BTreeMap<RawHandle, Program>,
    pub kernels: BTreeMap<RawHandle, Kernel<P>>,
    /// Each object's stack of destructor callbacks, the newest on top.
    pub destructors: BTreeMap<RawHandle, Vec<Callback>>,
    pub write_maps: BTreeMap<RawHandle, Written>,
    pub commands_ended: u64,
}

pub type Locked<'a, P> = Guard<'a, P, Lists<P>>;

impl<P: Primitives> Context<P> {
    pub fn new(devices: Vec<Ref<P>>, on_error: Option<Callback>) -> Self {
        let lists = Mutex::new(Lists {
            queues: BTreeMap::new(),
            events: Events::default(),
            programs: BTreeMap::new(),
            kernels: BTreeMap::new(),
            destructors: BTreeMap::new(),
            write_maps: BTreeMap::new(),
            commands_ended: 0,
        });
        Context { devices, on_error, lists, progress: Condvar::new(), idle: Condvar::new() }
    }

    pub fn lock(&self) -> Locked<'_, P> {
        self.lists.lock()
    }

    /// Calls the error callback. The caller holds the context, so no destructor can have begun.
    pub fn report_error(&self) {
        self.on_error.iter().for_each(|callback| callback(0, None));
    }
}

impl<P: Primitives> Lists<P> {
    /// Wakes each sleeping worker that now has a command to run.
    pub fn wake_workers(&mut self) {
        for queue in self.queues.values_mut() {
            if queue.asleep && queue.next_ready(&self.events).is_some() {
                queue.wake();
            }
        }
    }

    /// Takes a dying object off the lists, and gives its destructor callbacks.
    pub fn unlist(&mut self, handle: RawHandle) -> Vec<Callback> {
        self.events.0.remove(&handle);
        self.programs.remove(&handle);
        self.kernels.remove(&handle);
        self.write_maps.remove(&handle);
        if let Some(queue) = self.queues.get_mut(&handle) {
            queue.close();
        }
        self.destructors.remove(&handle).unwrap_or_default()
    }
}

/// The status and callbacks of each event. One lock covers both, so a callback is either taken
/// by the change that makes it due or found to be due by its registration.
#[derive(Default)]
pub struct Events(BTreeMap<RawHandle, Event>);

struct Event {
    /// It counts down to `COMPLETE`, and is negative after a failure.
    status: i32,
    listeners: Vec<Listener>,
    /// It is a command's, on a queue that was made for profiling.
    is_timed: bool,
}

/// A callback, with the status that it was registered for.
#[derive(Clone)]
pub struct Listener {
    pub wanted: i32,
    pub callback: Callback,
}

impl Listener {
    /// Passes the status that it was registered for, however far the event has come, or the error.
    pub fn call(&self, event: RawHandle, status: i32) {
        (self.callback)(event, Some(if status < COMPLETE { status } else { self.wanted }));
    }
}

impl Events {
    pub fn add(&mut self, event: RawHandle, stage: Stage, is_timed: bool) {
        self.0.insert(event, Event { status: stage.number(), listeners: Vec::new(), is_timed });
    }

    pub fn status(&self, event: RawHandle) -> i32 {
        self.0.get(&event).map_or(COMPLETE, |event| event.status)
    }

    pub fn is_timed(&self, event: RawHandle) -> bool {
        self.0.get(&event).is_some_and(|event| event.is_timed)
    }

    pub fn have_ended(&self, events: &[RawHandle]) -> bool {
        events.iter().all(|&event| self.status(event) <= COMPLETE)
    }

    pub fn any_failed(&self, events: &[RawHandle]) -> bool {
        events.iter().any(|&event| self.status(event) < COMPLETE)
    }

    pub fn listen(&mut self, event: RawHandle, listener: Listener) {
        if let Some(event) = self.0.get_mut(&event) {
            event.listeners.push(listener);
        }
    }

    /// Sets a status, and takes the callbacks that it makes due.
    pub fn set(&mut self, event: RawHandle, status: i32, by: &impl Decisions) -> Vec<Listener> {
        let Some(event) = self.0.get_mut(&event) else { return Vec::new() };
        event.status = status;
        event.listeners.extract_if(.., |listener| by.is_due(listener.wanted, status)).collect()
    }
}
