//! Reads what a program's arguments point to.
//!
//! A driver may refuse a call without following its other pointers, and tests of error codes rely
//! on that. So the layer follows a pointer only into a page that it has found to be readable.

use crate::sys;
use crate::thread::Local;
use crate::wire::{Gap, MAX_LIST};

const PAGE: usize = 4096;

/// The longest list of properties or name that is read, in bytes.
const MAX_TERMINATED: usize = 512;

impl Local {
    #[inline]
    pub fn bytes(&self, address: usize, length: usize) -> Result<&[u8], Gap> {
        if address == 0 {
            return Err(Gap::Absent);
        }
        // One more than fits is enough to tell a long list from a length that is garbage.
        let end = address.checked_add(length.min(8 * MAX_LIST + 1)).ok_or(Gap::Unreadable)?;
        if !(address / PAGE..end.div_ceil(PAGE)).all(|page| self.can_read(page)) {
            return Err(Gap::Unreadable);
        }
        if length > 8 * MAX_LIST {
            return Err(Gap::TooLong);
        }
        // SAFETY: the pages are readable, and the program lent them for the length of its call.
        Ok(unsafe { std::slice::from_raw_parts(address as *const u8, length) })
    }

    #[inline]
    fn can_read(&self, page: usize) -> bool {
        self.pages[page % self.pages.len()].get() == page || self.probe(page)
    }

    #[cold]
    fn probe(&self, page: usize) -> bool {
        let is_readable = page != 0 && sys::is_readable(page * PAGE);
        if is_readable {
            self.pages[page % self.pages.len()].set(page);
        }
        is_readable
    }

    #[inline]
    fn array<const N: usize>(&self, address: usize) -> Option<[u8; N]> {
        let last = address.checked_add(N - 1)?;
        let is_readable = self.can_read(address / PAGE) && self.can_read(last / PAGE);
        // SAFETY: the bytes are readable, and need no alignment.
        is_readable.then(|| unsafe { *(address as *const [u8; N]) })
    }

    #[inline]
    pub fn word(&self, address: usize) -> Option<usize> {
        self.array(address).map(usize::from_ne_bytes)
    }

    #[inline]
    pub fn number(&self, address: usize) -> Option<u32> {
        self.array(address).map(u32::from_ne_bytes)
    }

    /// Items of `stride` bytes, up to the first that starts with `terminator`.
    pub fn terminated(
        &self,
        address: usize,
        stride: usize,
        terminator: &[u8],
    ) -> Result<&[u8], Gap> {
        for length in (0..MAX_TERMINATED).step_by(stride) {
            if self.bytes(address, length + terminator.len())?.ends_with(terminator) {
                return self.bytes(address, length);
            }
        }
        self.bytes(address, MAX_TERMINATED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::thread;

    #[test]
    fn bad_pointers_and_lengths_are_not_followed() {
        let long = vec![1_u8; 8 * MAX_LIST + 8];
        let local = thread::local();
        assert_eq!(local.bytes(long.as_ptr() as usize, 2), Ok(&[1, 1][..]));
        assert_eq!(local.bytes(long.as_ptr() as usize, long.len()), Err(Gap::TooLong));
        assert_eq!(local.bytes(0, 8), Err(Gap::Absent));
        for address in [1, 0x1234, usize::MAX - 3, 1 << 62] {
            assert_eq!(local.bytes(address, 8), Err(Gap::Unreadable), "{address:#x}");
        }
    }

    #[test]
    fn a_property_whose_value_is_zero_does_not_end_the_list() {
        let properties = [5_u64, 0, 6, 1, 0, 9];
        let address = properties.as_ptr() as usize;
        assert_eq!(thread::local().terminated(address, 16, &[0; 8]).map(<[u8]>::len), Ok(32));
    }
}
