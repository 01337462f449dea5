//! Tells a driver's threads from those of the program that have yet to make a call.

use procfs::process::{MMPermissions, MemoryMap, Process};
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// How much of a stack is searched, from its innermost frame.
const DEPTH: u64 = 32 << 10;

/// Where a process has its drivers.
#[derive(Default)]
pub(crate) struct DriverCode {
    /// The address of one function of each.
    functions: Vec<u64>,
}

impl DriverCode {
    pub fn add(&mut self, function: u64) {
        if !self.functions.contains(&function) {
            self.functions.push(function);
        }
    }

    pub fn functions(&self) -> &[u64] {
        &self.functions
    }

    /// Whether a thread with this stack pointer will return into a driver. One that is in no call
    /// is then the driver's own.
    pub fn is_on_stack(&self, process: &Process, stack: u64) -> Option<bool> {
        let maps = process.maps().ok()?;
        let extent = |map: &MemoryMap| -> Range<u64> { map.address.0..map.address.1 };
        let is_driver = |map: &&MemoryMap| {
            map.perms.contains(MMPermissions::EXECUTE)
                && self.functions.iter().any(|function| extent(map).contains(function))
        };
        let code: Vec<_> = maps.iter().filter(is_driver).map(extent).collect();

        let top = maps.iter().map(extent).find(|mapping| mapping.contains(&stack))?.end;
        let mut frames = vec![0; (top - stack).min(DEPTH) as usize];
        process.mem().ok()?.read_exact_at(&mut frames, stack).ok()?;
        let mut words = frames.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        Some(words.any(|word| code.iter().any(|driver| driver.contains(&word))))
    }
}
