//! GNI.

pub mod rules;
pub mod slot;
pub mod state;
