//! Runs scenarios on real OpenCL drivers, on libfabric's providers and on the built-in driver.
//!
//! Drivers crash and hang, so none is ever loaded into the caller's process. A [`Launcher`]
//! starts a program that calls [`child_main`], hands it a job, and judges the trace as it arrives.
//! A [`Session`] uses one such process for many scenarios.
//!
//! ```standalone_crate
//! use tenure_drivers::{Driver, Launcher, Options, Replay};
//!
//! if std::env::args().nth(1).as_deref() == Some("child") {
//!     tenure_drivers::child_main();
//! }
//! let launcher = Launcher::new(std::env::current_exe()?, &["child"]);
//! let driver = launcher.probe(&Driver::named("reference")?)?; // or "pocl"
//! let scenario = tenure_scenario::parse("opencl 1.1\nclRetainContext(NULL)").unwrap();
//! match launcher.run(&driver, &scenario, &Options::default())? {
//!     Replay::Ran(run) => assert_eq!(run.judgement.findings, []),
//!     Replay::Unsupported(reason) => panic!("{reason}"),
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
#[allow(unsafe_code)]
mod child;
mod discovery;
mod error;
mod job;
mod launcher;
mod messages;
mod offers;
mod output;
mod process;
mod providers;
mod sanitizer;
mod session;
mod shared_memory;
mod stacks;
mod supervisor;
mod support;
mod template;
mod vendors;
mod wrapper;

pub use child::child_main;
pub use discovery::{Discovery, Driver, discover, providers};
pub use error::Error;
pub use launcher::{Evidence, Launcher, Options, Replay, Run};
pub use offers::Provider;
pub use session::Session;
pub use stacks::{Activity, Stacks, Threads};
pub use support::{Capabilities, Device, Platform, Probed};
pub use vendors::Request;
