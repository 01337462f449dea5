//! Ends judging that keeps the supervisor from a timeout or a signal.

use crate::os;
use std::time::{Duration, Instant};

/// How long the judge may keep the supervisor waiting, once there is a reason to stop.
const GRACE: Duration = Duration::from_secs(5);
/// Reading the clock costs as much as judging an entry.
const ENTRIES_PER_LOOK: u32 = 64;

pub(crate) struct Overtime {
    deadline: Option<Instant>,
    /// When the supervisor last looked at the time and the signals.
    attended: Instant,
    entries: u32,
}

impl Overtime {
    pub fn new(timeout: Option<Duration>) -> Overtime {
        let attended = Instant::now();
        Overtime { deadline: timeout.and_then(|it| attended.checked_add(it)), attended, entries: 0 }
    }

    pub fn note_round(&mut self, now: Instant) {
        self.attended = now;
    }

    /// Counts an entry, and says whether judging must stop.
    #[inline]
    pub fn is_up(&mut self) -> bool {
        self.entries = self.entries.wrapping_add(1);
        self.entries.is_multiple_of(ENTRIES_PER_LOOK) && self.is_up_at(Instant::now())
    }

    fn is_up_at(&self, now: Instant) -> bool {
        now > self.attended + GRACE
            && (self.deadline.is_some_and(|deadline| now > deadline) || os::is_asked_to_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_stretch_past_the_timeout_is_cut() {
        let mut overtime = Overtime::new(Some(GRACE * 3));
        let start = overtime.attended;
        assert!(!overtime.is_up_at(start + GRACE * 2));
        assert!(overtime.is_up_at(start + GRACE * 4));
        overtime.note_round(start + GRACE * 4);
        assert!(!overtime.is_up_at(start + GRACE * 4 + GRACE / 2));
        assert!(!Overtime::new(None).is_up_at(start + GRACE * 100));
    }
}
