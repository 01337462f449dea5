//! Inference for OpenCL. Statuses only advance and objects only die, so it is enough to keep the
//! least advanced state, and to take a hidden step only when a record needs it.

mod catch_up;
mod digests;
mod hazards;
mod in_place;
mod inferences;
mod overdue;
mod pending;

pub(super) use catch_up::observe;
pub(super) use digests::Digests;
pub(super) use inferences::Inferences;
