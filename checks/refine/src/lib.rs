//! Checks that a driver written in Rust refines the model.
//!
//! A [`Check`] runs a scenario on any [`Driver`](tenure_reference::Driver) under loom or shuttle,
//! and has the judge read the trace of every execution. `docs/refinement.md` is the manual, and
//! `examples/own_driver.rs` checks a small driver from start to end.

#![forbid(unsafe_code)]

mod check;
mod execution;
mod failure;
mod primitives;
mod under_loom;
mod under_shuttle;

pub use check::{Check, Coverage};
pub use failure::{Cause, Failure, Schedule};
pub use primitives::{Loom, Shuttle};
pub use under_loom::Bounds;
pub use under_shuttle::Schedules;
