//! Hunts for a driver's faults with generated scenarios. `docs/hunt.md` is the guide.
//!
//! A stream of legal scenarios is run on the driver and judged. Each failure with a cause that is
//! not known yet is shrunk, given the claim that it breaks, and confirmed in a new process.
//!
//! ```no_run
//! use tenure_drivers::{Driver, Launcher};
//! use tenure_hunt::{Event, Plan, hunt};
//!
//! let launcher = Launcher::new("tenure", &["host-driver"]);
//! let pocl = launcher.probe(&Driver::named("pocl")?)?;
//! let tally = hunt(&launcher, &pocl, &Plan::default(), |event| {
//!     if let Event::Found(_, cause) = event {
//!         println!("# {}\n{}", cause.finding.rule, cause.scenario);
//!     }
//! });
//! println!("{} scenarios", tally.scenarios);
//! # Ok::<(), tenure_drivers::Error>(())
//! ```

#![forbid(unsafe_code)]

mod board;
mod campaign;
mod cause;
mod claim;
mod coverage;
mod inquiry;
mod legality;
mod naming;
mod plan;
mod shrink;
mod stream;

pub use board::Tally;
pub use campaign::{Event, hunt};
pub use cause::{Cause, Rate};
pub use coverage::Coverage;
pub use plan::Plan;
