//! Counts that never come back from zero.

use crate::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

/// Adds one, unless the count is zero. The test and the addition are one step: between two, the
/// last release could slip in, and the caller would revive an object that is being destroyed.
pub fn increment_if_positive(count: &impl AtomicU32) -> bool {
    change_if_positive(count, |seen| seen.saturating_add(1)).is_some()
}

/// Takes one away and gives what is left, unless the count is zero.
pub fn decrement_if_positive(count: &impl AtomicU32) -> Option<u32> {
    change_if_positive(count, |seen| seen - 1)
}

/// The count as it is now. A plain load may give an older value, and so accept a handle whose
/// release has already returned on another thread; a read-modify-write cannot.
pub fn current(count: &impl AtomicU32) -> u32 {
    count.fetch_add(0, Relaxed)
}

fn change_if_positive(count: &impl AtomicU32, change: impl Fn(u32) -> u32) -> Option<u32> {
    let mut seen = count.load(Relaxed);
    while seen > 0 {
        match count.compare_exchange(seen, change(seen), AcqRel, Relaxed) {
            Ok(_) => return Some(change(seen)),
            Err(now) => seen = now,
        }
    }
    None
}
