//! A queue's unfinished commands, and which of them may run next.

use super::context::Events;
use super::object::Ref;
use crate::{Callback, Condvar, Primitives, RawHandle};
use std::collections::VecDeque;
use std::sync::Arc;

pub struct Queue<P: Primitives> {
    pub in_order: bool,
    pub is_timed: bool,
    /// Oldest first. A command stays here while it runs, and only the worker removes one.
    pub commands: VecDeque<Arc<Command<P>>>,
    /// How many commands it has ever taken.
    pub enqueued: u64,
    /// The worker has nothing to do. Whoever gives it something clears this.
    pub asleep: bool,
    /// The worker is to leave.
    pub closed: bool,
    /// Each worker has its own, so that waking one does not disturb the rest.
    pub has_work: Arc<P::Condvar>,
}

pub struct Command<P: Primitives> {
    /// How many commands its queue had taken before it.
    pub place: u64,
    pub event: Ref<P>,
    pub wait_list: Vec<RawHandle>,
    pub fence: Fence,
    /// What it holds until it ends, besides its event: its queue, arguments and wait list.
    pub uses: Vec<Ref<P>>,
    /// The SVM allocations that it frees.
    pub frees: Vec<Ref<P>>,
    /// The application's function that it runs, with the handle to pass.
    pub function: Option<(Callback, RawHandle)>,
    pub aborts: bool,
}

/// How a command is ordered against the others of its queue.
#[derive(Clone, Copy)]
pub struct Fence {
    pub follows_earlier: bool,
    pub holds_back_later: bool,
}

impl<P: Primitives> Queue<P> {
    pub fn new(in_order: bool, is_timed: bool) -> Self {
        let (commands, has_work) = (VecDeque::new(), Arc::new(Condvar::new()));
        Queue { in_order, is_timed, commands, enqueued: 0, asleep: false, closed: false, has_work }
    }

    /// The oldest command that waits for nothing. One that waits does not stall the rest of an
    /// out-of-order queue.
    pub fn next_ready(&self, events: &Events) -> Option<&Arc<Command<P>>> {
        for (index, command) in self.commands.iter().enumerate() {
            let in_turn = index == 0 || !command.fence.follows_earlier;
            if in_turn && events.have_ended(&command.wait_list) {
                return Some(command);
            }
            if command.fence.holds_back_later {
                break;
            }
        }
        None
    }

    pub fn remove(&mut self, place: u64) {
        if let Ok(index) = self.commands.binary_search_by_key(&place, |command| command.place) {
            self.commands.remove(index);
        }
    }

    pub fn wake(&mut self) {
        if std::mem::take(&mut self.asleep) {
            self.has_work.notify_all();
        }
    }

    pub fn close(&mut self) {
        self.closed = true;
        self.wake();
    }
}
