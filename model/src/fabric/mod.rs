//! libfabric.

pub mod rules;
pub mod state;
