//! What the three APIs share.

pub mod calls;
pub mod datagram;
pub mod dependence;
pub mod endings;
pub mod machine;
pub mod obligation;
pub mod question;
pub mod rule;
pub mod rulebook;
pub mod semantics;
pub mod state;
pub mod step;
pub mod store;
