//! When a search gives up.

use std::fmt;

/// Bounds on one exploration, over all its combinations of readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub max_states: usize,
    /// The resident memory of the whole process, in bytes.
    pub max_memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { max_states: 2_000_000, max_memory: 2 << 30 }
    }
}

/// Limits, applied to an exploration that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    limits: Limits,
    /// The resident size at which it stops.
    ceiling: usize,
}

fn resident() -> usize {
    memory_stats::memory_stats().map_or(0, |now| now.physical_mem)
}

impl Budget {
    /// Reading the process's size takes a system call, so it is done only this often.
    const STATES_PER_MEMORY_CHECK: usize = 32;

    pub fn starting_now(limits: Limits) -> Budget {
        // The allocator keeps what an earlier exploration has freed. That must not doom this one.
        let leeway = resident().saturating_add(limits.max_memory / 16);
        Budget { limits, ceiling: limits.max_memory.max(leeway) }
    }

    /// Why no state may be visited after this many.
    pub fn spent_by(&self, states: usize) -> Option<Cut> {
        if states >= self.limits.max_states {
            Some(Cut::States(self.limits.max_states))
        } else if states.is_multiple_of(Self::STATES_PER_MEMORY_CHECK) && resident() > self.ceiling
        {
            Some(Cut::Memory(self.limits.max_memory))
        } else {
            None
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
    /// The model requires a step under this rule, yet allows none. That is a bug in the model.
    Stuck(tenure_model::Rule),
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cut::States(states) => write!(f, "the search reached its limit of {states} states"),
            Cut::Memory(bytes) => write!(f, "the search reached its limit of {} MiB", bytes >> 20),
            Cut::Stuck(rule) => {
                write!(f, "{rule} requires a step that the model forbids, which is a bug in Tenure")
            }
        }
    }
}
