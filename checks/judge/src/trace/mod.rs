//! The trace format: its records, and how they are read and written.

pub mod completion;
pub mod hex;
pub mod note;
pub mod reader;
pub mod record;

mod fields;
