//! Stops the judge if it is so slow that the supervisor cannot act on a timeout or a signal.

use crate::signals;
use std::time::{Duration, Instant};

/// How long the judge may keep the supervisor waiting, once there is a reason to stop.
const GRACE: Duration = Duration::from_secs(5);
/// Reading the clock costs as much as judging an entry.
const ENTRIES_PER_CHECK: u32 = 64;

pub(crate) struct Watchdog {
    deadline: Option<Instant>,
    /// When the supervisor last looked at the time and the signals.
    polled: Instant,
    entries: u32,
}

impl Watchdog {
    pub fn new(timeout: Option<Duration>) -> Watchdog {
        let polled = Instant::now();
        Watchdog {
            deadline: timeout.and_then(|timeout| polled.checked_add(timeout)),
            polled,
            entries: 0,
        }
    }

    pub fn reset(&mut self, now: Instant) {
        self.polled = now;
    }

    /// Counts an entry, and says whether judging must stop.
    #[inline]
    pub fn has_expired(&mut self) -> bool {
        self.entries = self.entries.wrapping_add(1);
        self.entries.is_multiple_of(ENTRIES_PER_CHECK) && self.has_expired_at(Instant::now())
    }

    fn has_expired_at(&self, now: Instant) -> bool {
        now > self.polled + GRACE
            && (self.deadline.is_some_and(|deadline| now > deadline) || signals::is_asked_to_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_stretch_past_the_timeout_is_cut() {
        let mut watchdog = Watchdog::new(Some(GRACE * 3));
        let start = watchdog.polled;
        assert!(!watchdog.has_expired_at(start + GRACE * 2));
        assert!(watchdog.has_expired_at(start + GRACE * 4));
        watchdog.reset(start + GRACE * 4);
        assert!(!watchdog.has_expired_at(start + GRACE * 4 + GRACE / 2));
        assert!(!Watchdog::new(None).has_expired_at(start + GRACE * 100));
    }
}
