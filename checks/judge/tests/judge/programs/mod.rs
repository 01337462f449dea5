//! The recordings of real programs.

mod agreement;
mod endings;
mod findings;
mod recorder;
mod scale;
mod sites;
mod unseen;
