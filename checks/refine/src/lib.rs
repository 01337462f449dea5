//! Checks that a driver written in Rust refines the model.
//!
//! A [`Check`] runs a scenario on any [`Driver`](tenure_reference::Driver) under loom or shuttle,
//! and has the judge read the trace of every execution. `docs/refinement.md` is the manual, and
//! `examples/own_driver.rs` checks a small driver from start to end.
//!
//! ```
//! use tenure_reference::{Driver, Reference};
//! use tenure_refine::{Bounds, Check, Loom, reference_semantics};
//!
//! let text = "opencl 1.1
//!     ctx = clCreateContext()
//!     clRetainContext(ctx)
//!     thread other {
//!         clReleaseContext(ctx)
//!     }
//!     clReleaseContext(ctx)";
//! let scenario = tenure_scenario::parse(text).unwrap();
//! let check = Check::new(&scenario, reference_semantics(scenario.version));
//! let coverage = check.loom(Reference::<Loom>::new, Bounds::preemptions(1)).unwrap();
//! assert!(coverage.executions > 1);
//! ```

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
pub use tenure_runner::reference_semantics;
pub use under_loom::Bounds;
pub use under_shuttle::Schedules;
