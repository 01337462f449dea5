//! Changes that can be taken back.
//!
//! A copy of a large state is cheap, but the first write to it copies a path through each table.
//! Writing down what was replaced costs much less.

use crate::State;
use std::hash::{Hash, Hasher};

/// What a collection's writes have replaced, while it is on trial. It is no part of its value.
#[derive(Clone)]
pub(super) struct Journal<T> {
    replaced: Vec<T>,
    is_open: bool,
}

impl<T> Journal<T> {
    pub fn open(&mut self) {
        assert!(!self.is_open, "trials do not nest");
        self.is_open = true;
    }

    #[inline]
    pub fn record(&mut self, replaced: impl FnOnce() -> T) {
        if self.is_open {
            self.replaced.push(replaced());
        }
    }

    /// Gives what must be put back, in that order.
    #[inline]
    pub fn close(&mut self, keep: bool) -> impl Iterator<Item = T> {
        self.is_open = false;
        if keep {
            self.replaced.clear();
        }
        std::iter::from_fn(|| self.replaced.pop())
    }
}

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Journal { replaced: Vec::new(), is_open: false }
    }
}

impl<T> PartialEq for Journal<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Journal<T> {}

impl<T> Hash for Journal<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl State {
    /// Runs `trial`, and takes back what it has changed unless its result is worth keeping.
    pub(crate) fn try_out<T>(
        &mut self,
        trial: impl FnOnce(&mut State) -> T,
        keep: impl FnOnce(&T) -> bool,
    ) -> T {
        self.stores().into_iter().for_each(|store| store.open_journal());
        let result = trial(self);
        let keep = keep(&result);
        self.stores().into_iter().for_each(|store| store.close_journal(keep));
        result
    }
}
