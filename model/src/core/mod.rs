//! What the three APIs share.

pub mod cells;
pub mod datagram;
pub mod machine;
pub mod question;
pub mod rule;
pub mod rulebook;
pub mod semantics;
pub mod state;
pub mod step;
