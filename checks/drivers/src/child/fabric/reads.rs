//! The reads of queues whose entries are not in the trace yet, which keeps the trace in order.

use super::objects::Reader;
use super::{UNPOISONED, lock};
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use tenure_reference::RawHandle;

pub struct Reads {
    /// Whether the entries of a queue must be recorded in the order in which they were read.
    is_ordered: bool,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    begun: u64,
    unrecorded: Vec<Read>,
}

struct Read {
    number: u64,
    thread: ThreadId,
    queue: RawHandle,
    home: usize,
}

impl Reads {
    pub fn new(is_ordered: bool) -> Reads {
        Reads { is_ordered, state: Mutex::default(), ended: Condvar::new() }
    }

    pub fn begin(&self, &Reader { queue, home, .. }: &Reader) {
        let is_taken = |state: &mut State| {
            self.is_ordered && state.unrecorded.iter().any(|read| read.queue == queue)
        };
        let mut state = self.ended.wait_while(lock(&self.state), is_taken).expect(UNPOISONED);
        let (number, thread) = (state.begun, thread::current().id());
        state.begun += 1;
        state.unrecorded.push(Read { number, thread, queue, home });
    }

    /// This thread's read has been recorded, or has given nothing to record.
    pub fn end(&self) {
        let thread = thread::current().id();
        lock(&self.state).unrecorded.retain(|read| read.thread != thread);
        self.ended.notify_all();
    }

    /// Waits until all that has been read so far in a rank is in the trace.
    pub fn await_records(&self, home: usize) {
        let state = lock(&self.state);
        let now = state.begun;
        let is_behind = |state: &mut State| {
            state.unrecorded.iter().any(|read| read.home == home && read.number < now)
        };
        drop(self.ended.wait_while(state, is_behind));
    }
}
