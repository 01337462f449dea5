//! The files that a command writes.

mod file;
mod guard;

pub use file::{Output, draft, is_same, resolve, save};
pub use guard::{Flag, Guard};
