//! The most awkward driver that the standard allows, made out of the installed one.
//!
//! It lies beneath every other layer. It holds each command behind a hidden user event, stands
//! between the driver and each callback, and keeps back the last reference to each object. Like any
//! driver it knows no rule, so the judge can tell if it breaks one.

mod act;
mod background;
mod call;
mod callbacks;
mod chooser;
mod crashes;
mod driver;
mod enqueue;
mod entry;
mod graph;
mod jobs;
mod lifetimes;
mod objects;
mod plan;
mod poison;
mod starting;
mod state;
mod waits;

pub use background::THREAD_NAME;
pub(crate) use chooser::name_site;
pub use entry::{PLAN_OFFSET, wrap};
pub(crate) use entry::{beneath, init_if_copy};
pub use plan::{Choice, Liberty, Plan, Rest, Scope};
pub(crate) use state::{after_fork, at_exit, give_way, is_on};
