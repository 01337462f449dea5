//! The judge of real programs.

mod agreement;
mod endings;
mod findings;
mod recorder;
mod scale;
#[path = "../shorthand/mod.rs"]
#[allow(dead_code, reason = "only its notation is used here")]
mod shorthand;
mod unseen;
