//! Inference for OpenCL. Statuses only advance and objects only die, so it is enough to keep the
//! least advanced state, and to take a hidden step only when a record needs it.

mod catch_up;
mod dependence;
mod footprints;
mod hazards;
mod in_place;
mod inferences;
mod overdue;

pub(super) use catch_up::observe;
pub(super) use footprints::Footprints;
pub(super) use inferences::Inferences;
