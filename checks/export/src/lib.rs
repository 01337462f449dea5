//! Turns an OpenCL or libfabric scenario into one C file that needs only the API's headers.
//!
//! The program makes the scenario's calls as `tenure replay` does, and checks its `always` and
//! `never` claims. It knows no rule. `docs/export.md` is the guide.
//!
//! ```
//! use tenure_export::{Options, to_c};
//!
//! let text = "opencl 1.1\nflushed: clFlush(NULL)\nalways flushed returns CL_INVALID_COMMAND_QUEUE";
//! let program = to_c(&tenure_scenario::parse(text).unwrap(), &Options::default()).unwrap();
//! assert!(program.source.contains("WATCH(call_flushed, code = clFlush(NULL));"));
//! ```

#![forbid(unsafe_code)]

mod claims;
mod fabric;
mod names;
mod opencl;
mod program;
mod text;

pub use program::to_c;

use tenure_explore::Monitor;

/// What goes into a program besides the scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Any text, for the comment at the top.
    pub heading: String,
    /// How often the program runs the scenario, unless it is compiled with another `RUNS`.
    pub runs: u32,
    /// Follows the searches that tell which claims are true in the model.
    pub monitor: Monitor,
}

impl Default for Options {
    fn default() -> Options {
        Options { heading: String::new(), runs: 20, monitor: Monitor::default() }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    pub source: String,
    /// Why a claim is not checked, or why breaking it may be no fault. The source says so too.
    pub cautions: Vec<String>,
}
