//! Runs an unmodified program under the layer, and feeds what it records to the judge.
//!
//! [`record`] is meant for the only thread of a process that stands in for the program: it takes
//! over that process's signals and passes them on, adopts the program's orphans, and reaps every child.
//!
//! ```standalone_crate
//! use tenure_judge::Judge;
//! use tenure_model::{Semantics, Version};
//! use tenure_recorder::{Options, record};
//!
//! let mut judge = Judge::for_program(Semantics::new(Version::V3_0));
//! let recording = record(&"true".into(), &[], &Options::default(), &mut judge, None)?;
//! assert!(recording.status.success());
//! // This program makes no OpenCL call, and that must not pass for a clean run.
//! assert!(judge.finish().inconclusive.is_some_and(|why| why.contains("never attached")));
//! # Ok::<(), std::io::Error>(())
//! ```

mod attachment;
mod breakpoints;
mod calls;
mod channel;
pub mod chaos;
mod ctest;
mod current_test;
mod driver_code;
mod handle;
mod idle;
mod job;
mod live;
mod os;
mod parameters;
mod process;
mod providers;
mod regions;
#[allow(unsafe_code)]
mod signals;
mod snapshot;
mod stacks;
mod stream;
mod streams;
mod supervisor;
mod svm;
mod threads;
mod tree;
mod watchdog;

pub use live::{Concern, Holder, Observer, Stage};
pub use signals::end_like;
pub use streams::{Input, Streams};

use std::ffi::OsString;
use std::process::ExitStatus;
use std::time::Duration;
use tenure_judge::Judge;

/// How to record a program.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// When to stop the program and explain what it waits for.
    pub timeout: Option<Duration>,
    /// Whole stacks, and not just the frames that lead to a source line of the program's.
    pub stacks: bool,
    /// Patterns for the frames that are not the program's own, besides the well-known ones.
    pub libraries: Vec<String>,
    /// Whether to report leaks. By default, for a process that ends with status 0 and no fault.
    pub leaks: Option<bool>,
    /// Stop a thread in the call in which it has a finding that the [`Observer`] cares about.
    pub breaks: bool,
    /// A run in which no process loads the layer is whole, unless something shows that it is not.
    pub allows_no_calls: bool,
    /// No driver is installed, so a loader would load no layer even for a program that calls it.
    pub lacks_driver: bool,
    /// When to list a process's live objects: at its end, at intervals, and on this signal, which
    /// the program then does not get.
    pub objects_at_exit: bool,
    pub objects_interval: Option<Duration>,
    pub objects_signal: Option<std::ffi::c_int>,
    /// Stop a program that has deadlocked in a callback.
    pub stops_deadlocks: bool,
    /// Stop a program that has seemed to wait for an unflushed command for this long.
    pub stops_starving: Option<Duration>,
    /// Puts chaos on top of the driver.
    pub chaos: Option<chaos::Plan>,
    /// Whether to look up the source lines for [`Recording::liberties`].
    pub locates_liberties: bool,
    /// The program is known to end, so any deadlock is a hang, and so is this long with no call.
    pub patience: Option<Duration>,
    /// By default, the program has Tenure's own.
    pub streams: Option<Streams>,
}

/// Why a program did not run to its own end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    /// It has deadlocked, or used up its patience.
    Hung,
    /// It seemed to be waiting for an unflushed command, but may have been busy with something else.
    Starved,
    /// Ctrl-C came, and the program ended on it.
    Interrupted,
    /// Ctrl-C came, and the program stayed in its call until it was killed.
    Stuck,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Stop::Timeout => "the program was stopped at the timeout",
            Stop::Hung | Stop::Starved => "the program hung, and was stopped",
            Stop::Interrupted | Stop::Stuck => "the program was interrupted",
        })
    }
}

/// What the recorder knows of a run. The findings are the judge's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    pub status: ExitStatus,
    pub stop: Option<Stop>,
    /// How many processes loaded the layer, and how many calls they made.
    pub processes: u64,
    pub calls: u64,
    /// The driver behind the first context, or else libfabric's first provider.
    pub driver: Option<Driver>,
    /// With [`Options::streams`], the first 16 MiB of its standard output.
    pub output: Vec<u8>,
    /// How long it had made no call, other than to poll, when it was stopped.
    pub silence: Duration,
    /// A process has crashed or hung, and nothing shows that this was in the program's own code.
    pub driver_may_have_failed: bool,
    pub has_asked_of_events: bool,
    /// What chaos has done, and on request where.
    pub choices: Vec<chaos::Choice>,
    pub liberties: Vec<chaos::Taken>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Driver {
    /// The platform's name.
    pub name: String,
    pub version: String,
    /// For a provider, the type of its endpoints.
    pub opencl: tenure_model::Version,
}

/// Runs `program` until it and every process that has loaded the layer have ended.
pub fn record(
    program: &OsString,
    arguments: &[OsString],
    options: &Options,
    judge: &mut Judge,
    observer: Option<&mut dyn Observer>,
) -> std::io::Result<Recording> {
    supervisor::supervise(program, arguments, options, judge, observer)
}
