//! Plays the application: runs a scenario on a driver and records the trace.
//!
//! One [`Runner`] serves vendors' libraries on real threads and Rust drivers under an explorer.
//! [`observe`] reduces the trace to an outcome.

#![forbid(unsafe_code)]

mod journal;
pub mod observe;
mod runner;
mod target;

pub use runner::{Recorder, Runner};
pub use target::{Embedded, Request, Target};
