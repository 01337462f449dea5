//! Results in the form that `--json` writes. Scripts rely on the names of these fields.

mod entry;
mod finding;
mod program;
mod reproducer;
pub mod saved;
mod scene;

pub use entry::{ClaimResult, Entry, InputError, Origin, OutcomeResult, Shrunk};
pub use finding::{Finding, Related};
pub use program::{Run, Sites, Stack, Wait};
pub use reproducer::{Need, Reproducer, Verification};
pub use scene::Threads;
