//! Makes scenarios out of arbitrary bytes, for fuzzers and property tests alike.
//!
//! [`Bounds::version`] chooses the API. Two things keep a [legal](Mode::Legal) OpenCL scenario
//! legal. The model tries each call on one schedule and vetoes those that do not fit. Ownership
//! extends that to every schedule: a thread or callback touches only what it holds a reference to,
//! or has borrowed until it is joined. A libfabric or GNI scenario waits only for what the
//! generator has itself worked out to be certain.
//!
//! [`sketch`] goes the other way, from a [`Situation`] to a small scenario that reaches it.
//!
//! ```
//! use tenure_generate::{Bounds, Mode, Unstructured, scenario};
//!
//! let mut bytes = Unstructured::new(b"any bytes at all will do");
//! let made = scenario(&mut bytes, Mode::Legal, Bounds::default()).unwrap();
//! assert!(made.to_string().contains("clCreateContext"));
//! ```

#![forbid(unsafe_code)]

mod callbacks;
mod choices;
mod commands;
mod destruction;
mod draft;
mod fabric;
mod gni;
mod memory;
mod objects;
mod refusals;
mod routine;
mod script;
mod shadow;
mod situation;
mod sketch;
mod svm;
mod threads;
mod user_events;
mod wild;
mod writing;

pub use arbitrary::Unstructured;
pub use situation::{Act, Callback, Relation, Situation, Verb};
pub use sketch::{situations, sketch};
use tenure_model::{Api, Version};
use tenure_scenario::{Scenario, limits};

/// What a scenario may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// No schedule has a misuse, leak or deadlock, under any reading of the open questions.
    Legal,
    /// A legal scenario with any number of unchecked statements mixed in.
    Any,
}

/// How large a scenario may be, and what it may ask of a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// Things that the scenario sets out to do. Each may take several calls, since it first makes
    /// the objects that it needs. The closing joins and releases come on top.
    pub actions: usize,
    /// Threads, `main` included.
    pub threads: usize,
    /// It chooses the API. For OpenCL, it is the newest version that the scenario may need.
    pub version: Version,
    /// Whether a legal scenario may say `fail:`, `abort:` and `timeout:`, which real drivers
    /// cannot obey.
    pub injection: bool,
    /// Whether it may build programs, which takes a real driver longer than all else together.
    pub builds: bool,
    /// Whether a legal scenario may say `long:`, which means something to real drivers only.
    pub long_commands: bool,
}

impl Bounds {
    /// More actions than this could outgrow the language's limits.
    const MAX_ACTIONS: usize = 300;

    pub fn new(actions: usize, threads: usize) -> Bounds {
        Bounds {
            actions,
            threads,
            version: Version::V3_0,
            injection: true,
            builds: true,
            long_commands: false,
        }
    }

    pub fn with_version(self, version: Version) -> Bounds {
        Bounds { version, ..self }
    }

    pub fn without_injection(self) -> Bounds {
        Bounds { injection: false, ..self }
    }
}

impl Default for Bounds {
    fn default() -> Bounds {
        Bounds::new(12, 3)
    }
}

/// The scenario that these bytes stand for. Fewer bytes give a shorter one, and what it does not
/// need is left in `bytes`. Bounds beyond 300 actions or 64 threads are lowered to those.
///
/// # Errors
///
/// If there are no bytes.
pub fn scenario(
    bytes: &mut Unstructured,
    mode: Mode,
    bounds: Bounds,
) -> arbitrary::Result<Scenario> {
    if bytes.is_empty() {
        return Err(arbitrary::Error::NotEnoughData);
    }
    let actions = bounds.actions.min(Bounds::MAX_ACTIONS);
    let bounds = Bounds { actions, threads: bounds.threads.min(limits::MAX_THREADS), ..bounds };
    let choices = choices::Choices(bytes);
    let text = match bounds.version.api() {
        Api::Fabric => script::Script::<fabric::Fabric>::write(choices, mode, bounds),
        Api::Gni => script::Script::<gni::Gni>::write(choices, mode, bounds),
        _ => draft::Draft::new(choices, mode, bounds).write(),
    };
    Ok(tenure_scenario::parse(&text)
        .unwrap_or_else(|mistakes| panic!("the generator wrote nonsense: {mistakes:?}\n{text}")))
}
