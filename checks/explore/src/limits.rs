//! When a search gives up.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Bounds on one exploration, over all its combinations of readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub max_states: usize,
    /// The resident memory of the whole process, in bytes.
    pub max_memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { max_states: 20_000_000, max_memory: 2 << 30 }
    }
}

/// Lets another thread follow an exploration, and stop it. Its copies are all the one monitor.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Signals>);

#[derive(Debug, Default)]
struct Signals {
    visits: AtomicUsize,
    is_interrupted: Arc<AtomicBool>,
}

impl Monitor {
    /// One that also counts as interrupted once `flag` is set.
    pub fn interrupted_by(flag: Arc<AtomicBool>) -> Monitor {
        Monitor(Arc::new(Signals { is_interrupted: flag, ..Signals::default() }))
    }

    /// Roughly how many states have been visited so far, in all passes of all its explorations.
    pub fn visits(&self) -> usize {
        self.0.visits.load(Relaxed)
    }

    pub fn is_interrupted(&self) -> bool {
        self.0.is_interrupted.load(Relaxed)
    }
}

/// Limits, applied to an exploration that has begun.
#[derive(Clone)]
pub(crate) struct Budget {
    limits: Limits,
    /// The resident size at which it stops.
    ceiling: usize,
    start: Instant,
    max_time: Option<Duration>,
    monitor: Monitor,
}

fn resident() -> usize {
    memory_stats::memory_stats().map_or(0, |now| now.physical_mem)
}

impl Budget {
    pub fn starting_now(limits: Limits, max_time: Option<Duration>, monitor: Monitor) -> Budget {
        // The allocator keeps what an earlier exploration has freed. That must not doom this one.
        let leeway = resident().saturating_add(limits.max_memory / 16);
        let (ceiling, start) = (limits.max_memory.max(leeway), Instant::now());
        Budget { limits, ceiling, start, max_time, monitor }
    }

    /// How many more states may be visited after this many, up to `wanted`. Reading the process's
    /// size takes a system call, so a search asks for many at a time.
    pub fn grant(&self, states: usize, wanted: usize) -> Result<usize, Cut> {
        // What one thread has been granted and has not used, another cannot have.
        let wanted = wanted.min(self.limits.max_states / 256 + 1);
        let granted = wanted.min(self.limits.max_states.saturating_sub(states));
        if granted == 0 {
            return Err(Cut::States(self.limits.max_states));
        }
        self.check()?;
        self.monitor.0.visits.fetch_add(granted, Relaxed);
        Ok(granted)
    }

    /// Whether there is any reason to stop but the number of states.
    pub fn check(&self) -> Result<(), Cut> {
        if self.monitor.is_interrupted() {
            Err(Cut::Interrupted)
        } else if resident() > self.ceiling {
            Err(Cut::Memory(self.limits.max_memory))
        } else if let Some(max_time) = self.max_time.filter(|&most| self.start.elapsed() > most) {
            Err(Cut::Time(max_time))
        } else {
            Ok(())
        }
    }
}

/// Why an exploration is incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cut {
    /// It reached this many states.
    States(usize),
    /// It reached this many bytes.
    Memory(usize),
    /// It had taken this long.
    Time(Duration),
    /// Its [`Monitor`] was interrupted.
    Interrupted,
    /// The model requires a step under this rule, yet allows none. That is a bug in the model.
    Stuck(tenure_model::Rule),
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cut::States(states) => write!(f, "the search reached its limit of {states} states"),
            Cut::Memory(bytes) => write!(f, "the search reached its limit of {} MiB", bytes >> 20),
            Cut::Time(time) => write!(f, "the search reached its limit of {} s", time.as_secs()),
            Cut::Interrupted => write!(f, "the search was interrupted"),
            Cut::Stuck(rule) => {
                write!(f, "{rule} requires a step that the model forbids, which is a bug in Tenure")
            }
        }
    }
}
