//! Whether a thread that waits is the program's only one. Another could supply a missing flush,
//! though it may never have made a call.
//!
//! A thread counts as the driver's if it appears during one of the process's first calls. Any other
//! counts as the program's, which errs on the side of a warning.

use crate::session::Session;
use crate::sys;
use crate::wire::Tag;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::UNIX_EPOCH;

/// Counting takes a system call. After this many calls it is done only at a wait, once a millisecond.
const FIRST_CALLS: u64 = 256;

#[derive(Default)]
pub(crate) struct Census {
    calls: AtomicU64,
    drivers: AtomicU64,
    has_others: AtomicBool,
    counted_ms: AtomicU64,
}

impl Census {
    /// Gives the number of threads, if they are to be counted again after the call.
    #[inline(always)]
    pub fn before(&self, session: &Session, waits: bool) -> Option<u64> {
        let is_early = self.calls.load(Relaxed) < FIRST_CALLS;
        let threads = (is_early || waits && self.is_due()).then(|| self.take(session, waits));
        threads.filter(|_| is_early)
    }

    #[cold]
    pub fn after(&self, before: u64) {
        self.drivers
            .fetch_add(count_threads().map_or(0, |now| now.saturating_sub(before)), Relaxed);
    }

    fn is_due(&self) -> bool {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        self.counted_ms.load(Relaxed) != now && self.counted_ms.swap(now, Relaxed) != now
    }

    #[cold]
    fn take(&self, session: &Session, waits: bool) -> u64 {
        self.calls.fetch_add(1, Relaxed);
        let threads = count_threads().unwrap_or(u64::MAX);
        let others = threads.saturating_sub(1);
        let has_others = self.drivers.fetch_min(others, Relaxed) < others;
        if waits && self.has_others.swap(has_others, Relaxed) != has_others {
            session.note(Tag::Threads, &[has_others.into()]);
        }
        threads
    }
}

/// The folder has a link for each thread, and two of its own.
fn count_threads() -> Option<u64> {
    sys::keeping_errno(|| std::fs::metadata("/proc/self/task").ok()?.nlink().checked_sub(2))
}
