//! Reads what a program's arguments point to.
//!
//! A driver may refuse a call without following its other pointers, and tests of error codes rely
//! on that. So the layer follows a pointer only into a page that is readable at this moment. An
//! earlier answer would not do: the program may have unmapped or protected the page since.

use crate::sys;
use crate::wire::{Gap, MAX_LIST};

pub(crate) const WORD: usize = size_of::<usize>();

const PAGE: usize = 4096;

/// The longest list of properties or name that is read, in bytes.
const MAX_TERMINATED: usize = 512;

#[inline]
fn can_read(page: usize) -> bool {
    // Most arguments lie in the caller's frame, and the page that is in use needs no system call.
    let here = 0_u8;
    page == &raw const here as usize / PAGE || page != 0 && sys::is_readable(page * PAGE)
}

/// Memory that the program has lent to the call in progress, and that is used only during it.
#[inline]
pub(crate) fn block<'call>(address: usize, length: usize) -> Option<&'call [u8]> {
    let end = address.checked_add(length).filter(|_| address != 0)?;
    let is_readable = (address / PAGE..end.div_ceil(PAGE)).all(can_read);
    // SAFETY: the pages are readable, and the program lent them for the length of its call.
    is_readable.then(|| unsafe { std::slice::from_raw_parts(address as *const u8, length) })
}

/// A [`block`] that fits in an entry's list.
#[inline]
pub(crate) fn bytes<'call>(address: usize, length: usize) -> Result<&'call [u8], Gap> {
    if address == 0 {
        return Err(Gap::Absent);
    }
    // One more than fits is enough to tell a long list from a length that is garbage.
    let start = block(address, length.min(8 * MAX_LIST + 1)).ok_or(Gap::Unreadable)?;
    if length > 8 * MAX_LIST { Err(Gap::TooLong) } else { Ok(start) }
}

#[inline]
pub(crate) fn word(address: usize) -> Option<usize> {
    block(address, size_of::<usize>())?.try_into().ok().map(usize::from_ne_bytes)
}

#[inline]
pub(crate) fn words<const N: usize>(address: usize) -> Option<[usize; N]> {
    let (words, _) = block(address, N * size_of::<usize>())?.as_chunks();
    Some(std::array::from_fn(|nth| usize::from_ne_bytes(words[nth])))
}

/// No handles at all if some cannot be read.
pub(crate) fn handles(address: usize, count: usize) -> Vec<usize> {
    let bytes = block(address, count.saturating_mul(size_of::<usize>())).unwrap_or_default();
    bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect()
}

/// The [`handles`] in an argument, whose count is in the one before.
pub(crate) fn list(args: &[usize], at: usize) -> Vec<usize> {
    handles(args[at], args[at - 1] as u32 as usize)
}

#[inline]
pub(crate) fn number(address: usize) -> Option<u32> {
    block(address, size_of::<u32>())?.try_into().ok().map(u32::from_ne_bytes)
}

/// Reads aligned words that lie close together, with one check for each page.
#[derive(Default)]
pub(crate) struct Nearby {
    readable_page: Option<usize>,
}

impl Nearby {
    #[inline]
    pub fn word(&mut self, address: usize) -> Option<usize> {
        let page = address / PAGE;
        let is_readable = self.readable_page == Some(page) || can_read(page);
        (is_readable && address.is_multiple_of(size_of::<usize>())).then(|| {
            self.readable_page = Some(page);
            // SAFETY: the word is aligned, and so lies within the readable page.
            unsafe { *(address as *const usize) }
        })
    }
}

/// Items of `stride` bytes, up to the first that starts with `terminator`.
pub(crate) fn terminated<'call>(
    address: usize,
    stride: usize,
    terminator: &[u8],
) -> Result<&'call [u8], Gap> {
    for length in (0..MAX_TERMINATED).step_by(stride) {
        if bytes(address, length + terminator.len())?.ends_with(terminator) {
            return bytes(address, length);
        }
    }
    bytes(address, MAX_TERMINATED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_pointers_and_lengths_are_not_followed() {
        let long = vec![1_u8; 8 * MAX_LIST + 8];
        assert_eq!(bytes(long.as_ptr() as usize, 2), Ok(&[1, 1][..]));
        assert_eq!(bytes(long.as_ptr() as usize, long.len()), Err(Gap::TooLong));
        assert_eq!(bytes(0, 8), Err(Gap::Absent));
        for address in [1, 0x1234, usize::MAX - 3, 1 << 62] {
            assert_eq!(bytes(address, 8), Err(Gap::Unreadable), "{address:#x}");
        }
    }

    #[test]
    fn a_property_whose_value_is_zero_does_not_end_the_list() {
        let properties = [5_u64, 0, 6, 1, 0, 9];
        let address = properties.as_ptr() as usize;
        assert_eq!(terminated(address, 16, &[0; 8]).map(<[u8]>::len), Ok(32));
    }
}
