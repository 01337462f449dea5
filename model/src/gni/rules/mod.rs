//! GNI's rules, a file for each subject.

pub(super) mod buffers;
pub(super) mod callbacks;
pub(super) mod connections;
pub(super) mod endings;
pub(super) mod failures;
pub(super) mod matching;
pub(super) mod messages;
pub(super) mod nics;
pub(super) mod polls;
pub(super) mod pools;
pub(super) mod posts;
pub(super) mod reaping;
pub(super) mod teardown;

mod handles;
