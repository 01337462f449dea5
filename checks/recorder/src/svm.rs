//! Turns an address within an SVM allocation into its start, by which the judge knows it.

use foldhash::HashSet;
use std::collections::{BTreeMap, VecDeque};

/// How many freed allocations are remembered, to recognise a late use of their interior.
const FREED: usize = 4096;

#[derive(Default)]
pub(crate) struct Allocations {
    by_start: BTreeMap<u64, Allocation>,
    freed: VecDeque<u64>,
    /// Some device takes any host memory for SVM, and that may lie where an allocation was.
    pub is_system_wide: bool,
    /// The devices, contexts and queues that have no SVM at all. Their SVM calls do nothing.
    without_svm: HashSet<u64>,
}

struct Allocation {
    end: u64,
    is_live: bool,
}

impl Allocations {
    pub fn note_support(&mut self, handle: u64, has_svm: bool) {
        match has_svm {
            true => self.without_svm.remove(&handle),
            false => self.without_svm.insert(handle),
        };
    }

    pub fn lacks_support(&self, handle: u64) -> bool {
        self.without_svm.contains(&handle)
    }

    pub fn allocate(&mut self, start: u64, size: u64) {
        let end = start.saturating_add(size.max(1));
        while let Some((&overlapped, _)) =
            self.by_start.range(..end).next_back().filter(|(_, old)| old.end > start)
        {
            self.by_start.remove(&overlapped);
        }
        self.by_start.insert(start, Allocation { end, is_live: true });
    }

    pub fn free(&mut self, start: u64) {
        let Some(allocation) = self.by_start.get_mut(&start) else { return };
        allocation.is_live = false;
        self.freed.push_back(start);
        if self.freed.len() > FREED
            && let Some(oldest) = self.freed.pop_front()
            && self.by_start.get(&oldest).is_some_and(|allocation| !allocation.is_live)
        {
            self.by_start.remove(&oldest);
        }
    }

    fn around(&self, address: u64) -> Option<(u64, bool)> {
        let (&start, allocation) = self.by_start.range(..=address).next_back()?;
        (address < allocation.end).then_some((start, allocation.is_live))
    }

    /// For an address that may be host memory.
    pub fn live(&self, address: u64) -> Option<u64> {
        self.around(address).filter(|&(_, is_live)| is_live).map(|(start, _)| start)
    }

    /// For an address that has to be SVM. `None` is host memory that the device accepts.
    pub fn required(&self, address: u64) -> Option<u64> {
        if self.is_system_wide && address != 0 {
            return self.live(address);
        }
        Some(self.around(address).map_or(address, |(start, _)| start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interior_address_names_its_allocation_until_another_takes_its_place() {
        let mut svm = Allocations::default();
        svm.allocate(100, 50);
        assert_eq!((svm.live(149), svm.live(150)), (Some(100), None));
        svm.free(100);
        assert_eq!((svm.live(120), svm.required(120)), (None, Some(100)));
        svm.allocate(90, 20);
        assert_eq!((svm.required(105), svm.required(120)), (Some(90), Some(120)));
        svm.free(90);
        svm.is_system_wide = true;
        assert_eq!(svm.required(105), None);
    }

    #[test]
    fn freed_allocations_are_forgotten_in_the_end() {
        let mut svm = Allocations::default();
        for start in (8..).step_by(8).take(3 * FREED) {
            svm.allocate(start, 8);
            svm.free(start);
        }
        assert_eq!(svm.by_start.len(), FREED);
    }
}
