//! Poison for the destination of a read, and the memory that must be spared it.
//!
//! A driver may write a destination only once the read runs. Chaos writes it at the enqueue, which
//! nobody can tell apart unless an earlier command still reads those bytes.

use crate::geometry::Region;
use crate::sys;
use std::collections::BTreeMap;
use std::ops::Range;

/// Not a number, both as a `float` and twice over as a `double`.
const POISON: u32 = 0x7ff4_dead;
const BLOCK: usize = 64 << 10;
static FILLING: [u32; BLOCK / 4] = [POISON; BLOCK / 4];

/// The program's memory that kernels can reach.
#[derive(Default)]
pub struct Shared {
    /// The ends of SVM allocations, by their starts.
    allocations: BTreeMap<usize, usize>,
    /// The memory under memory objects and behind mapped pointers, by object and start.
    borrowed: BTreeMap<(usize, usize), Vec<usize>>,
    /// Kernels have been given addresses in no allocation, from which they may reach any other.
    pub is_unbounded: bool,
    /// A running kernel can signal to the host.
    pub is_fine_grained: bool,
}

impl Shared {
    pub fn allocate(&mut self, start: usize, size: usize) {
        // An enqueued free leaves its allocation here until another takes its place.
        let end = start.saturating_add(size);
        while let Some(stale) = self.allocation_in(&(start..end)) {
            self.allocations.remove(&stale);
        }
        self.allocations.insert(start, end);
    }

    pub fn free(&mut self, start: usize) {
        self.allocations.remove(&start);
    }

    fn allocation_in(&self, range: &Range<usize>) -> Option<usize> {
        let (&start, &end) = self.allocations.range(..range.end).next_back()?;
        (range.start < end).then_some(start)
    }

    pub fn give_to_kernel(&mut self, address: usize) {
        let is_known = self.allocation_in(&(address..address.saturating_add(1))).is_some();
        self.is_unbounded |= address != 0 && !is_known;
    }

    pub fn lend(&mut self, memory: usize, range: Range<usize>) {
        self.borrowed.entry((memory, range.start)).or_default().push(range.end);
    }

    /// Of several mappings that start alike, the longest are taken to remain.
    pub fn take_back(&mut self, memory: usize, start: usize) {
        let Some(ends) = self.borrowed.get_mut(&(memory, start)) else { return };
        ends.sort_by_key(|&end| std::cmp::Reverse(end));
        ends.pop();
        if ends.is_empty() {
            self.borrowed.remove(&(memory, start));
        }
    }

    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        let overlaps = |(&(_, start), ends): (&(usize, usize), &Vec<usize>)| {
            ends.iter().any(|&end| overlap(&(start..end), range))
        };
        self.is_unbounded
            || self.allocation_in(range).is_some()
            || self.borrowed.iter().any(overlaps)
    }
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// From a region's first byte to its last, gaps included.
pub fn hull(region: Region) -> Range<usize> {
    region.start..region.last_byte().map_or(usize::MAX, |last| last.saturating_add(1))
}

/// Leaves the gaps between rows alone. It writes through the kernel, so a bad pointer remains for
/// the driver to meet.
pub fn fill(region: Region) {
    const MAX_PIECES: usize = 1024;
    let (mut done, size) = (0, region.size());
    while done < size {
        let (mut pieces, mut length) = (Vec::new(), 0);
        while done < size && length < BLOCK && pieces.len() < MAX_PIECES {
            let (address, in_row) = region.locate(done);
            let piece = in_row.min(BLOCK - length);
            pieces.push([address, piece]);
            (done, length) = (done + piece, length + piece);
        }
        // SAFETY: the program has lent these bytes to a read, which may write them.
        if !unsafe { sys::scatter([FILLING.as_ptr() as usize, length], &pieces) } {
            return;
        }
    }
}
