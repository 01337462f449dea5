//! Hunts for a driver's faults with generated scenarios. `docs/hunt.md` is the guide.
//!
//! A stream of legal scenarios is run on the driver and judged, and steered by the situations that
//! those runs reach. Each failure with a cause that is not known yet is shrunk in a share of the
//! time, confirmed in a new process, and given the claim that it breaks.
//!
//! ```standalone_crate
//! use tenure_drivers::{Driver, Launcher};
//! use tenure_hunt::{Event, Plan, hunt};
//!
//! if std::env::args().nth(1).as_deref() == Some("child") {
//!     tenure_drivers::child_main();
//! }
//! let launcher = Launcher::new(std::env::current_exe()?, &["child"]);
//! let driver = launcher.probe(&Driver::named("reference")?)?; // or "pocl"
//! let plan = Plan { scenarios: 5, ..Plan::default() };
//! let tally = hunt(&launcher, &driver, &plan, |event| {
//!     if let Event::Found(_, cause) = event {
//!         println!("# {}\n{}", cause.finding.rule, cause.scenario);
//!     }
//! });
//! assert!(tally.scenarios > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod aims;
mod backlog;
mod budget;
mod campaign;
mod case;
mod cause;
mod claim;
mod coverage;
mod harness;
mod ledger;
mod legality;
mod lineage;
mod naming;
mod observe;
mod pattern;
mod plan;
mod posts;
mod shrink;
pub mod site;
mod stream;
mod tally;
mod triage;

pub use campaign::{Event, hunt};
pub use cause::{Cause, Fingerprint, Rate, Symptom, has_many_causes};
pub use claim::with_claim;
pub use coverage::Coverage;
pub use plan::Plan;
pub use tally::{Tally, Time};
pub use tenure_generate::Situation;
