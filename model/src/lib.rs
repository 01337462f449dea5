//! The state machine: what OpenCL and libfabric allow for lifetimes, callbacks and matching.
//!
//! A [`State`] changes by [`Step`]s. A call is three of them (entry, effect, return), and the
//! driver's own progress is more. [`State::step`] takes any step and reports the rules that it
//! breaks, so a step is *allowed* when that report is empty.
//!
//! Each API has a module with its state, the steps that its driver might choose, and its `rules/`.
//! Other crates can read that state, but only a step changes it.
//!
//! ```
//! use std::sync::Arc;
//! use tenure_model::*;
//!
//! let semantics = Semantics::new(Version::V3_0);
//! let mut state = State::default();
//! let call = Call::new(Id::nth(0), Function::RetainContext)
//!     .with(Param::Context, Value::Handle(Handle::Null));
//! let thread = Thread::Numbered(0);
//! state.step(&semantics, &Step::Enter(thread, Arc::new(call)));
//! state.step(&semantics, &Step::TakeEffect(Id::nth(0)));
//!
//! let report = state.step(&semantics, &Step::Return(thread, Reply::code(Code::SUCCESS)));
//! assert_eq!(report.breaches[0].rule, Rule::NullIsRefused);
//! ```

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod core;
pub mod fabric;
pub mod gni;
pub mod opencl;

pub use core::calls::{Activation, Excuse, Expected};
pub use core::obligation::{Obligation, Owed, Scope};
pub use core::question::{Question, Reading};
pub use core::rule::{Basis, Party, Rule, RuleSet};
pub use core::semantics::{Profile, Semantics, Stance};
pub use core::state::{Activity, State};
pub use core::step::{Breach, Presumption, Report, Step};
pub use core::{datagram, dependence, store};
pub use tenure_api::*;
