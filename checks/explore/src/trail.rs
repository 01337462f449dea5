//! A list that shares its beginning with the lists that it was copied from.

use std::fmt;
use std::sync::Arc;

/// The steps that led to a state.
pub(crate) struct Trail<T>(Option<Arc<Link<T>>>);

struct Link<T> {
    latest: T,
    earlier: Trail<T>,
    length: usize,
}

impl<T: Clone> Trail<T> {
    pub fn push(&mut self, latest: T) {
        let length = self.length() + 1;
        *self = Trail(Some(Arc::new(Link { latest, earlier: std::mem::take(self), length })));
    }

    pub fn length(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    /// Whether one is a copy of the other.
    pub fn is(&self, other: &Trail<T>) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// The latest step, and the trail before it.
    pub fn split(&self) -> Option<(&T, &Trail<T>)> {
        self.0.as_ref().map(|link| (&link.latest, &link.earlier))
    }

    /// Oldest first.
    pub fn steps(&self) -> Vec<T> {
        self.steps_from(0)
    }

    /// All but the first `skipped`.
    pub fn steps_from(&self, skipped: usize) -> Vec<T> {
        let splits = std::iter::successors(self.split(), |(_, earlier)| earlier.split());
        let mut steps: Vec<T> =
            splits.take(self.length() - skipped).map(|(latest, _)| latest.clone()).collect();
        steps.reverse();
        steps
    }
}

impl<T> Default for Trail<T> {
    fn default() -> Self {
        Trail(None)
    }
}

impl<T> Clone for Trail<T> {
    fn clone(&self) -> Self {
        Trail(self.0.clone())
    }
}

impl<T: Clone + fmt::Debug> fmt::Debug for Trail<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.steps().fmt(f)
    }
}

impl<T> Drop for Trail<T> {
    /// The default would recurse once per step, and overflow the stack on a long run.
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Arc::into_inner) {
            self.0 = link.earlier.0.take();
        }
    }
}
