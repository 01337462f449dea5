//! What the application's threads are doing outside the API.

use std::collections::{BTreeMap, BTreeSet};
use tenure_model::{Activity, State, Thread};

#[derive(Clone, Copy)]
pub(super) enum Wait {
    Thread(u64),
    Callback(u64),
}

#[derive(Default)]
pub(super) struct Threads {
    /// The application's threads that have not exited.
    pub alive: BTreeSet<u64>,
    pub waits: BTreeMap<u64, Wait>,
}

impl Threads {
    /// Whether no code of the application, in a thread or in a callback, can still make a move.
    pub fn all_blocked(&self, state: &State, has_returned: impl Fn(u64) -> bool) -> bool {
        let is_blocked = |thread: u64| match self.waits.get(&thread) {
            _ if matches!(state.activity(Thread::Numbered(thread)), Some(Activity::Call(_))) => {
                true
            }
            Some(Wait::Thread(child)) => self.alive.contains(child),
            Some(&Wait::Callback(callback)) => !has_returned(callback),
            None => false,
        };
        let busy = state.activities().filter_map(|(thread, _)| match thread {
            Thread::Numbered(number) => Some(number),
            _ => None,
        });
        self.alive.iter().copied().chain(busy).all(is_blocked)
    }

    pub fn awaited_callbacks(&self) -> impl Iterator<Item = u64> {
        self.waits.values().filter_map(|wait| match *wait {
            Wait::Callback(callback) => Some(callback),
            Wait::Thread(_) => None,
        })
    }
}
