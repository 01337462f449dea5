//! The largest scenario that [`parse`](crate::parse) accepts.

/// Bytes of text.
pub const MAX_BYTES: usize = 1 << 20;
/// Threads, `main` included.
pub const MAX_THREADS: usize = 64;
/// Statements, with every `repeat` unrolled. A statement makes at most two objects.
pub const MAX_STATEMENTS: usize = 10_000;
/// Handles passed as arguments, with every `repeat` unrolled.
pub const MAX_HANDLES: usize = 100_000;
/// Blocks inside blocks.
pub const MAX_NESTING: usize = 8;
/// Characters in a name, not counting its indices.
pub const MAX_NAME_LENGTH: usize = 64;
/// The index of a device or of a kernel's parameter.
pub const MAX_INDEX: i32 = tenure_model::Id::ROOT_DEVICES as i32 - 1;
/// Facts, in all claims together.
pub const MAX_FACTS: usize = 1_000;
/// A reference count that a claim names.
pub const MAX_COUNT: i32 = MAX_STATEMENTS as i32;
/// Mistakes reported for one file.
pub const MAX_DIAGNOSTICS: usize = 20;
/// Bytes in a libfabric message or buffer.
pub const MAX_MESSAGE: i32 = 1 << 26;
