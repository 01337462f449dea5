//! Finds everything that a scenario can observe, on every schedule of every conforming driver.
//!
//! The explorer runs the scenario's statements and asks the model what the driver may do in
//! between. It knows no rule of its own.
//!
//! ```
//! use tenure_explore::{ClaimStatus, Limits, explore};
//! use tenure_model::Semantics;
//! use tenure_scenario::{outcome::Watch, parse};
//!
//! let scenario = parse("opencl 1.2\nctx = clCreateContext()\nnever leak").unwrap();
//! let (semantics, watch) = (Semantics::new(scenario.version), Watch::new(&scenario, &[]));
//!
//! let exploration = explore(&scenario, &semantics, &watch, &Limits::default());
//! assert_eq!(exploration.claims[0].status, ClaimStatus::Refuted);
//! ```

#![forbid(unsafe_code)]

mod cells;
mod conclusions;
mod direct;
mod end;
mod exploration;
mod explorer;
mod limits;
mod plan;
mod readings;
mod schedule;
mod stepper;
mod survey;
mod surveyor;
mod tabled;
mod trail;
mod walk;
mod witness;
mod world;

pub use exploration::{Allowed, ClaimResult, ClaimStatus, Exploration, Fault};
pub use explorer::{Explorer, Method, explore, explore_unreduced};
pub use limits::{Cut, Limits, Monitor};
pub use schedule::schedule;
pub use walk::{Rehearsal, rehearse, walk};
pub use witness::{Deed, Move, Witness};
