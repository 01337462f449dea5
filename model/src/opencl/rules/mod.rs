//! OpenCL's rules, a file for each subject. A call is a run of guards and then its change.
//!
//! There are three kinds of guard. `require!` names a rule that the step must keep, and so does
//! `forbid!`, by a search for what would break it. `refuse_if` names an error that the call must
//! return. `owe` names a step that must come.

pub(crate) mod host_memory;
pub(crate) mod links;
pub(crate) mod returns;
pub(crate) mod stalls;

mod affinity;
mod arguments;
mod callbacks;
mod claims;
mod command_buffers;
mod commands;
mod creation;
mod destructors;
mod endings;
mod error_callbacks;
mod failure;
mod functions;
mod handles;
mod lifetimes;
mod mappings;
mod obligations;
mod order;
mod profiling;
mod programs;
mod queries;
mod races;
mod references;
mod svm;
mod user_events;
mod waiting;
mod wrappers;
