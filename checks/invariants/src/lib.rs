//! Checks that no small program, legal or not, makes the model break its own [`Invariant`]s.
//!
//! A [`Monitor`] follows a run and keeps counts of its own. An arbitrary client supplies the runs:
//! [`search`] tries all of them within bounds, and [`drive`] takes one from a string of bytes.
//!
//! ```
//! let run = tenure_invariants::drive(b"any bytes make a run of the model");
//! assert!(run.violation.is_none(), "{run}");
//! ```

#![forbid(unsafe_code)]

mod bytes;
mod client;
mod driver;
mod family;
mod invariant;
mod ledger;
mod monitor;
mod moves;
mod run;
mod search;
mod world;

pub use bytes::drive;
pub use family::Family;
pub use invariant::{Invariant, Violation};
pub use monitor::Monitor;
pub use run::Run;
pub use search::{Plan, Summary, search};
