//! Plays the application: runs a scenario on a driver and records the trace.
//!
//! One [`Runner`] serves vendors' libraries on real threads and Rust drivers under an explorer.
//! [`observe`] reduces the trace to an outcome.
//!
//! ```
//! use std::sync::{Arc, Mutex};
//! use tenure_judge::{Record, Turn};
//! use tenure_reference::{Driver, Reference, Std};
//! use tenure_runner::{Embedded, Recorder, Runner};
//!
//! #[derive(Default)]
//! struct Trace(Mutex<Vec<String>>);
//!
//! impl Recorder for Trace {
//!     fn write(&self, record: Record) {
//!         self.0.lock().unwrap().push(record.to_line());
//!     }
//!
//!     fn pace(&self, _: Turn, take: &mut dyn FnMut()) {
//!         take();
//!     }
//! }
//!
//! let scenario = tenure_scenario::parse("opencl 1.1\nclRetainContext(NULL)").unwrap();
//! let (driver, trace) = (Reference::<Std>::new(), Arc::new(Trace::default()));
//! Runner::<Std>::new(Arc::new(scenario), Embedded::new(driver.clone()), trace.clone()).run();
//! driver.shut_down();
//! assert_eq!(trace.0.lock().unwrap()[1], r#"{"thread":0,"return":-34}"#);
//! ```

#![forbid(unsafe_code)]

mod journal;
pub mod observe;
mod reference;
mod runner;
mod target;

pub use reference::{REFERENCE_PROFILES, reference_semantics};
pub use runner::{Recorder, Runner};
pub use target::{Embedded, Request, Target};
