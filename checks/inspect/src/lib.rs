//! Looks at another process from outside: where its threads are, and how it has ended.

mod memory;
mod pidfd;
mod registers;
mod symbols;
mod unwind;

pub use memory::{Memory, Module, Place};
pub use pidfd::PidFd;
pub use registers::{Registers, STACK_POINTER, as_tracer, hex, stop, system_call};
pub use symbols::Symbols;
pub use unwind::{Instruction, Unwinder};
