//! The state machine: what OpenCL and libfabric allow for lifetimes, callbacks and matching.
//!
//! A [`State`] changes by [`Step`]s. A call is three of them (entry, effect, return), and the
//! driver's own progress is more. [`State::step`] takes any step and reports the rules that it
//! breaks, so a step is *allowed* when that report is empty. The rules are in `src/rules/`.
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

mod api;
mod call;
#[doc(hidden)]
pub mod cells;
mod choices;
mod code;
mod completion;
mod datagram;
mod function;
mod lazy;
mod machine;
mod object;
mod param;
mod question;
mod recorded;
mod rule;
mod rulebook;
mod rules;
mod semantics;
mod state;
mod step;

pub use api::{Api, Version};
pub use call::{Answer, Call, Handle, Id, Reply, Thread, Value};
pub use code::{Code, Stage};
pub use completion::{Completion, Payload};
pub use function::{Function, Operation};
pub use object::Kind;
pub use param::{Class, Info, Param, Type};
pub use question::{Question, Reading};
pub use rule::{Basis, Party, Rule, RuleSet};
pub use rules::calls::Excuse;
pub use rules::stalls::Stall;
pub use semantics::{Profile, Semantics, Stance};
pub use state::{Activity, State};
pub use step::{Breach, Debt, Duty, Report, Step};
