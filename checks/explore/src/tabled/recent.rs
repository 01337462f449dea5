//! The fingerprints that a thread has lately handed to stateright.
//!
//! Most moves lead to a state that is known, and most of those to a recent one. Stopping them here
//! keeps the threads from contending for the locks of stateright's set.

/// They should fit in a core's cache.
const SIZE: usize = 1 << 16;

/// Each fingerprint has one place, and evicts whatever is there.
pub(super) struct Recent(Vec<u64>);

impl Recent {
    /// It holds only the start's fingerprint, which is 0.
    pub fn new() -> Recent {
        Recent(vec![0; SIZE])
    }

    /// Gives `false` only if the fingerprint has been inserted before.
    pub fn insert(&mut self, fingerprint: u64) -> bool {
        let place = fingerprint as usize % SIZE;
        std::mem::replace(&mut self.0[place], fingerprint) != fingerprint
    }
}
