//! The rules, a file per subject. Each operation is a run of guards and then its change.
//! The files here are OpenCL's, and the folders are the other APIs'.
//!
//! There are three kinds of guard. `require!` names a rule that the step must keep.
//! `refuse_if` names an error that the call must return. `owe` names a step that must come.

pub(crate) mod calls;
pub(crate) mod stalls;

mod affinity;
mod arguments;
mod callbacks;
mod commands;
mod creation;
mod destructors;
mod duties;
mod endings;
mod failure;
mod handles;
mod lifetimes;
mod order;
mod programs;
mod queries;
mod references;
mod svm;
mod user_events;
mod waiting;
