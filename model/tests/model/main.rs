//! The model through its own interface: what no scenario or trace shows, or only as slowness.

mod choices;
mod excuses;
mod fabric;
mod gni;
mod guards;
mod memory;
mod obligations;
mod run;
mod unknowns;
mod vocabulary;
