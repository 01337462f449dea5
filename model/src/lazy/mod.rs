//! Help for a judge that keeps the least advanced state and takes hidden steps only on demand.
//!
//! Nothing here is a rule. It chooses steps, and the rules pass or fail them as they do any.

mod catch_up;
mod hazards;
mod in_place;
mod overdue;
mod reach;
mod rivals;
mod shortcuts;

pub(crate) use reach::Reach;
