//! The tests that need no driver. They hide the machine's, so they mean the same everywhere.

mod check;
mod common;
mod interface;
mod loaders;
