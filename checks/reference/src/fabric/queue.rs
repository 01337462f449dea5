//! Completion queues. Reading one also makes progress on the endpoints that are bound to it.

use super::background::Job;
use super::decisions::Decisions;
use super::endpoint::Endpoint;
use super::{FabricReference, Fallible};
use crate::{Completer, Condvar, Mutex, Primitives, RawHandle};
use std::collections::VecDeque;
use std::sync::Arc;
use tenure_api::{Code, Completion, Id};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Application,
    /// The thread that stands for a scenario's implicit polling.
    Background,
}

pub struct Queue<P: Primitives> {
    reader: Reader,
    contents: P::Mutex<Contents<P>>,
    filled: P::Condvar,
}

struct Contents<P: Primitives> {
    entries: VecDeque<Entry>,
    /// The endpoints that have packets on their wires.
    traffic: VecDeque<Arc<Endpoint<P>>>,
    is_closed: bool,
}

struct Entry {
    complete: Completer,
    completion: Completion<RawHandle, Id>,
}

impl<P: Primitives> Contents<P> {
    fn new(is_closed: bool) -> Self {
        Contents { entries: VecDeque::new(), traffic: VecDeque::new(), is_closed }
    }

    fn is_idle(&self) -> bool {
        self.entries.is_empty() && self.traffic.is_empty() && !self.is_closed
    }
}

impl<P: Primitives> Queue<P> {
    pub fn new(reader: Reader) -> Arc<Self> {
        Arc::new(Queue {
            reader,
            contents: Mutex::new(Contents::new(false)),
            filled: Condvar::new(),
        })
    }

    /// Entries that have not been read are lost.
    pub fn close(&self) {
        *self.contents.lock() = Contents::new(true);
        self.filled.notify_all();
    }
}

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    pub(super) fn write(
        self: &Arc<Self>,
        queue: &Arc<Queue<P>>,
        complete: Completer,
        completion: Completion<RawHandle, Id>,
    ) {
        self.fill(queue, true, |contents| {
            let place = self.decisions.place_of_entry(&completion, contents.entries.len());
            contents.entries.insert(place, Entry { complete, completion });
        });
    }

    pub(super) fn announce_traffic(
        self: &Arc<Self>,
        queue: &Arc<Queue<P>>,
        endpoint: &Arc<Endpoint<P>>,
    ) {
        let wakes = self.decisions.traffic_wakes_readers();
        self.fill(queue, wakes, |contents| contents.traffic.push_back(endpoint.clone()));
    }

    fn fill(
        self: &Arc<Self>,
        queue: &Arc<Queue<P>>,
        wakes: bool,
        add: impl FnOnce(&mut Contents<P>),
    ) {
        let mut contents = queue.contents.lock();
        if contents.is_closed {
            return;
        }
        // A reader sleeps only once it has found the queue idle.
        let may_sleep = contents.is_idle();
        add(&mut contents);
        match queue.reader {
            _ if !(may_sleep && wakes) => {}
            Reader::Application => queue.filled.notify_all(),
            Reader::Background => self.schedule(Job::Drain(queue.clone())),
        }
    }

    pub(super) fn read(self: &Arc<Self>, queue: RawHandle) -> Fallible<()> {
        let queue = self.fids.lock().queue(queue)?;
        self.poll(&queue)
    }

    pub(super) fn read_blocking(self: &Arc<Self>, queue: RawHandle) -> Fallible<()> {
        let queue = self.fids.lock().queue(queue)?;
        loop {
            drop(queue.filled.wait_while(queue.contents.lock(), |contents| contents.is_idle()));
            match self.poll(&queue) {
                Err(Code::FI_EAGAIN) => {}
                result => return result,
            }
        }
    }

    /// Makes all the progress that there is to make, then hands over one entry.
    pub(super) fn poll(self: &Arc<Self>, queue: &Queue<P>) -> Fallible<()> {
        let mut contents = queue.contents.lock();
        while let Some(endpoint) = contents.traffic.pop_front() {
            drop(contents);
            self.progress(&endpoint);
            contents = queue.contents.lock();
        }
        let nothing = if contents.is_closed { Code::FI_EINVAL } else { Code::FI_EAGAIN };
        let Entry { complete, completion } = contents.entries.pop_front().ok_or(nothing)?;
        // The lock keeps another reader from handing over a buffer's release before its messages.
        // Their entries run none of the application's code.
        let _held = completion.more.then_some(contents);
        complete(completion);
        Ok(())
    }
}
