//! The model through its own interface: what no scenario or trace shows, or only as slowness.

mod choices;
mod duties;
mod excuses;
mod fabric;
mod gni;
mod guards;
mod hazards;
mod memory;
mod recorded;
mod rivals;
mod run;
mod shortcuts;
mod vocabulary;
