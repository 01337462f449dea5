//! The unfinished commands that must end before a given one starts: a vector clock, widened to
//! queues that run out of order.

use crate::Id;
use std::ops::Range;

/// With more stretches than this, those in the middle are dropped.
const MAX_STRETCHES: usize = 32;

/// Stretches of places in queues, in order, of which no two touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Past {
    stretches: Vec<(Id, Range<u64>)>,
    /// Some stretches have been dropped.
    pub is_partial: bool,
}

impl Past {
    pub(crate) fn new(mut all: Vec<(Id, Range<u64>)>, is_partial: bool) -> Past {
        all.sort_by_key(|(queue, places)| (*queue, places.start));
        all.dedup_by(|(queue, later), (same, earlier)| {
            let touches = queue == same && later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        let excess = all.len().saturating_sub(MAX_STRETCHES);
        if excess > 0 {
            all.drain(MAX_STRETCHES / 2..MAX_STRETCHES / 2 + excess);
        }
        Past { stretches: all, is_partial: is_partial || excess > 0 }
    }

    pub(crate) fn stretches(&self) -> impl Iterator<Item = (Id, Range<u64>)> {
        self.stretches.iter().cloned()
    }

    pub(crate) fn includes(&self, queue: Id, places: Range<u64>) -> bool {
        self.stretches().any(|(own, known)| {
            own == queue && known.start <= places.start && places.end <= known.end
        })
    }
}
