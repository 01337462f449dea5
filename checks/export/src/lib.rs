//! Turns an OpenCL or libfabric scenario into one C file that needs only the API's headers.
//!
//! The program makes the scenario's calls as `tenure replay` does, and checks its `always` and
//! `never` claims. It knows no rule. `docs/export.md` is the guide.
//!
//! ```
//! use tenure_export::{Options, to_c};
//!
//! let text = "opencl 1.1\nflushed: clFlush(NULL)\nalways flushed returns CL_INVALID_COMMAND_QUEUE";
//! let mut options = Options::default();
//! options.plain = true;
//! let program = to_c(&tenure_scenario::parse(text).unwrap(), &options).unwrap();
//! assert!(program.source.contains("int flushed = CALL(clFlush(NULL));"));
//! ```

#![forbid(unsafe_code)]

mod claims;
mod fabric;
mod failure;
mod full;
mod names;
mod opencl;
mod plain;
mod text;

pub use failure::Failure;

use claims::Checks;
use std::time::Duration;
use tenure_explore::Monitor;
use tenure_model::Api;
use tenure_scenario::Scenario;

/// What goes into a program besides the scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Any text, for the comment at the top. A plain program has as much as there is room for.
    pub heading: String,
    /// Write a short program that runs the scenario once, with no delays.
    pub plain: bool,
    /// How often a full program runs the scenario, unless it is compiled with another `RUNS`.
    pub runs: u32,
    /// Which of an OpenCL driver's platforms to run on, and which of that one's devices.
    pub platform: usize,
    pub device: usize,
    /// The one libfabric provider that a plain program is for. Without it, an argument chooses.
    pub provider: Option<String>,
    /// Ends each search of the model sooner than its usual limits do.
    pub search_time: Option<Duration>,
    /// Follows the searches that tell which claims are true in the model.
    pub monitor: Monitor,
}

impl Default for Options {
    fn default() -> Options {
        let (heading, plain, platform, device, provider, search_time, monitor) = Default::default();
        Options { heading, plain, runs: 20, platform, device, provider, search_time, monitor }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    pub source: String,
    /// Why a claim is not checked, or why breaking it may be no fault. The source says so too.
    pub cautions: Vec<String>,
    /// The compiler's flag for the API's library.
    pub library: &'static str,
    /// The model has searched every schedule, and found no misuse under any reading.
    pub is_legal: bool,
    /// The model shows that it can fail on a conforming driver.
    pub may_wrong_a_driver: bool,
}

/// The scenario as a C program.
///
/// # Errors
///
/// If no real driver could run it, with the reason.
pub fn to_c(scenario: &Scenario, options: &Options) -> Result<Program, String> {
    let library = match scenario.version.api() {
        Api::OpenCl => "-lOpenCL",
        Api::Fabric => "-lfabric",
        api => {
            return Err(format!("{} has no public interface for a C program to call", api.title()));
        }
    };
    let checks = Checks::of(scenario, options);
    let source = match options.plain {
        true => plain::source(scenario, &checks, options, library),
        false => full::source(scenario, &checks, options),
    };
    Ok(Program {
        source: source?,
        cautions: checks.all_cautions(),
        library,
        is_legal: checks.is_legal,
        may_wrong_a_driver: checks.has_misuse || checks.has_false_claim,
    })
}
