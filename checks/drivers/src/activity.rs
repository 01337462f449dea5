//! Tells a driver that is stuck from one that is busy, or starved by a loaded machine.

use procfs::process::Process;
use std::time::{Duration, Instant};

/// How often a silent process is looked at.
const INTERVAL: Duration = Duration::from_millis(50);

/// One look at a process and the others in its group, such as a compiler's linker.
#[derive(Clone, Copy)]
struct Sample {
    processor_time: Duration,
    /// Some thread is running, or waiting for a processor or the disk.
    runnable: bool,
}

impl Sample {
    fn of_group(group: u32) -> Sample {
        let (mut ticks, mut runnable) = (0, false);
        for process in members(group) {
            let Ok(stat) = process.stat() else { continue };
            ticks += stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs();
            let mut threads = process.tasks().into_iter().flatten().flatten();
            runnable |= threads.any(|thread| {
                // A stopped thread (T) cannot be blamed for its silence either.
                thread.stat().is_ok_and(|stat| matches!(stat.state, 'R' | 'D' | 'T' | 't'))
            });
        }
        Sample { processor_time: from_ticks(ticks), runnable }
    }
}

pub(crate) fn from_ticks(ticks: u64) -> Duration {
    Duration::from_millis(ticks * 1000 / procfs::ticks_per_second())
}

/// Only these are opened, since a machine may have thousands of other processes.
#[allow(unsafe_code)]
pub(crate) fn members(group: u32) -> impl Iterator<Item = Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // SAFETY: no memory is involved.
    let ids = ids.filter(move |&id| unsafe { libc::getpgid(id) } == group as i32);
    ids.filter_map(|id| Process::new(id).ok())
}

/// The clocks of one stretch in which a process has recorded nothing.
pub(crate) struct Silence {
    began: Instant,
    looked: Instant,
    previous: Option<Sample>,
    /// Time asleep since it last did real work.
    idle: Duration,
    /// Time asleep or working, but not waiting for a processor.
    charged: Duration,
}

/// How long a silence may last.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub idle: Duration,
    pub busy: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Expiry {
    Idle,
    Busy,
    /// It never had its allowance, so nothing can be concluded.
    Starved,
}

impl Silence {
    /// A process that gets less than this share of a processor is given up on.
    const STARVATION: u32 = 20;

    pub fn begin() -> Silence {
        let (now, zero) = (Instant::now(), Duration::ZERO);
        Silence { began: now, looked: now, previous: None, idle: zero, charged: zero }
    }

    pub fn length(&self) -> Duration {
        self.began.elapsed()
    }

    /// Looks at the process group if that is due, and says whether the allowance is used up.
    pub fn expiry(&mut self, group: u32, allowance: Allowance) -> Option<Expiry> {
        let elapsed = self.looked.elapsed();
        if elapsed < INTERVAL {
            return None;
        }
        self.looked = Instant::now();
        self.account(elapsed, Sample::of_group(group));
        let longest = allowance.idle.max(allowance.busy);
        if self.idle >= allowance.idle {
            Some(Expiry::Idle)
        } else if self.charged >= longest {
            Some(Expiry::Busy)
        } else {
            (self.length() > longest.saturating_mul(Self::STARVATION)).then_some(Expiry::Starved)
        }
    }

    fn account(&mut self, elapsed: Duration, sample: Sample) {
        let Some(previous) = self.previous.replace(sample) else { return };
        // A long gap means that this process was held up, and perhaps the driver with it.
        let elapsed = elapsed.min(2 * INTERVAL);
        let worked = sample.processor_time.saturating_sub(previous.processor_time);
        // The kernel counts in hundredths of a second, and a sleepy poller earns one now and then.
        if worked > INTERVAL / 4 {
            self.idle = Duration::ZERO;
        } else if !sample.runnable {
            self.idle += elapsed;
        }
        self.charged += if sample.runnable { worked.min(elapsed) } else { elapsed };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The idle and charged milliseconds after intervals of (milliseconds worked, runnable).
    fn clocks(intervals: &[(u64, bool)]) -> (u128, u128) {
        let mut silence = Silence::begin();
        let mut processor_time = Duration::ZERO;
        for &(worked, runnable) in [(0, false)].iter().chain(intervals) {
            processor_time += Duration::from_millis(worked);
            silence.account(INTERVAL, Sample { processor_time, runnable });
        }
        (silence.idle.as_millis(), silence.charged.as_millis())
    }

    #[test]
    fn sleep_runs_both_clocks() {
        assert_eq!(clocks(&[(0, false), (10, false)]), (100, 100));
    }

    #[test]
    fn work_restarts_the_idle_clock() {
        assert_eq!(clocks(&[(0, false), (100, true)]), (0, 100));
    }

    #[test]
    fn waiting_for_a_processor_is_free() {
        assert_eq!(clocks(&[(0, true), (10, true), (0, true)]), (0, 10));
    }
}
