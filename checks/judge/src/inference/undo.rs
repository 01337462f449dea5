//! Changes that can be taken back.
//!
//! A copy of a large state is cheap, but the first write to it copies a path through each table.
//! Logging what was replaced costs much less.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use tenure_model::State;
use tenure_model::store::{Content, Hook, Place};

#[derive(Default)]
pub(super) struct UndoLog {
    is_open: AtomicBool,
    replaced: Mutex<Vec<(Place, Option<Content>)>>,
}

impl UndoLog {
    pub fn begin(&self) {
        assert!(!self.is_open.load(Relaxed), "transactions do not nest");
        self.is_open.store(true, Relaxed);
    }

    pub fn commit(&self) {
        self.is_open.store(false, Relaxed);
        self.replaced().clear();
    }

    pub fn roll_back(&self, state: &mut State) {
        self.is_open.store(false, Relaxed);
        self.replaced().drain(..).rev().for_each(|(place, old)| state.put(place, old.as_ref()));
    }

    fn replaced(&self) -> MutexGuard<'_, Vec<(Place, Option<Content>)>> {
        self.replaced.lock().expect("nothing panics while it holds the log")
    }
}

impl Hook for UndoLog {
    fn hears_reads(&self) -> bool {
        false
    }

    fn write(&self, place: Place, old: &dyn Fn() -> Option<Content>) {
        if self.is_open.load(Relaxed) {
            self.replaced().push((place, old()));
        }
    }
}
