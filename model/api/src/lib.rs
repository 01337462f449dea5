//! The vocabulary of OpenCL and libfabric: one row for each function, and the calls made to them.
//!
//! Nothing here is a rule, and the crate has no dependencies. So the reference driver and the
//! layer can share it with the model and still be independent of what the model says.

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod call;
mod code;
mod completion;
mod fabric;
mod function;
mod kind;
mod param;
mod recorded;
mod region;
mod unmodelled;
mod version;

pub use call::{Answer, Call, Handle, Id, Reply, Thread, Value};
pub use code::{Code, Stage};
pub use completion::{Completion, Payload};
pub use fabric::{Direction, Flag, Intent, MIN_MULTI_RECV};
pub use function::{Effect, Function, Group, Operation};
pub use kind::Kind;
pub use param::{Class, Info, Param, Topic, Type};
pub use region::Region;
pub use version::{Api, Version};

/// How the functions look from C.
pub mod c {
    pub use crate::function::{Access, Arg, Binding, Callback, Need, Operand, Returns, Role};
}
