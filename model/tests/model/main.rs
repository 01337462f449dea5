//! The model through its own interface: what no scenario or trace shows, or only as slowness.

mod bytes;
mod choices;
mod excuses;
mod fabric;
mod gni;
mod guards;
mod memory;
mod obligations;
mod run;
mod stalls;
mod unknowns;
mod vocabulary;
