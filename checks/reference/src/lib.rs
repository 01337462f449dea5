//! A concurrent OpenCL driver for lifetimes, events and callbacks, as an example to follow.
//!
//! [`Reference`] shares the model's vocabulary and none of its rules, so the two can disagree.
//! It is generic over its [`Primitives`], and runs unchanged on `std`, loom and shuttle.
//! `docs/reference-driver.md` is the guide to its code and to its planted [`faults`].
//!
//! ```
//! use tenure_api::{Call, Code, Function, Id, Param, Value};
//! use tenure_reference::{Driver, Reference, Std};
//!
//! let driver = Reference::<Std>::new();
//! let context = driver.call(&Call::new(Id::nth(0), Function::CreateContext), None).handle;
//! let release = Call::new(Id::nth(1), Function::ReleaseContext)
//!     .with(Param::Context, Value::Handle(context));
//! assert_eq!(driver.call(&release, None).code, Code::SUCCESS);
//! assert_eq!(driver.call(&release, None).code, Code::INVALID_CONTEXT);
//! driver.shut_down();
//! ```

#![forbid(unsafe_code)]

mod any;
mod api;
mod assertion;
mod driver;
mod fabric;
pub mod faults;
mod gni;
mod primitives;

pub use any::AnyReference;
pub use api::{Callback, Completer, Driver, RawHandle, Returned};
pub use assertion::Assertion;
pub use driver::decisions::Correct;
pub use driver::{ROOT_DEVICES, Reference, VERSION};
pub use fabric::FabricReference;
pub use gni::GniReference;
pub use primitives::{
    AtomicU32, Cell, Condvar, Guard, JoinHandle, Mutex, Primitives, Std, ThreadId,
};
