//! The bytes of messages, chosen so that a receive's buffer shows whose message it holds.

use crate::child::fabric::orders::Contents;
use libc::iovec;
use std::ops::Range;
use std::ptr::NonNull;

/// What a receive's buffer holds at first, and a send's once it is free. No message has it.
const FILL: u8 = 0xff;
/// What must stay as it is on each side of each piece of a buffer.
const GUARD: [u8; 64] = [FILL; 64];
/// The longest overrun of a receive's buffer that is sure to spare the rest of the process.
const MAX_SLACK: usize = 1 << 20;
/// A message begins with its number, lowest digit first, in digits that are neither 0 nor `FILL`.
const BASE: usize = 254;
const DIGITS: usize = 2;
/// A long message repeats itself after so many bytes. It is prime, so that a segment which lands in
/// the wrong place does not fit there.
const PERIOD: usize = 4093;

/// An operation's bytes. They are never freed, since a faulty provider may use them late.
pub struct Buffer {
    /// Each is an allocation of its own, with its guards.
    pieces: Vec<NonNull<[u8]>>,
}

// SAFETY: the memory is this buffer's and the provider's alone, whichever thread holds it.
unsafe impl Send for Buffer {}
// SAFETY: only a send's bytes are written, and only a receive's are read.
unsafe impl Sync for Buffer {}

/// What a receive's completion says about its buffer.
#[derive(Clone)]
pub enum Promise {
    /// A success, with its message in these bytes.
    Bytes(Range<usize>),
    /// An error.
    Nothing,
}

impl Buffer {
    /// Splits the bytes as evenly as they go, and leaves `slack` bytes unused after the last piece.
    fn new(bytes: &[u8], pieces: usize, slack: usize) -> Buffer {
        let boundary = |piece: usize| (bytes.len() * piece).div_ceil(pieces);
        let guarded = |piece| {
            let parts = [&GUARD, &bytes[boundary(piece)..boundary(piece + 1)], &GUARD];
            let mut guarded = parts.concat();
            guarded.reserve_exact(if piece + 1 == pieces { slack } else { 0 });
            guarded.leak().into()
        };
        Buffer { pieces: (0..pieces).map(guarded).collect() }
    }

    /// A receive's buffer. If the longest message overruns it, that spoils a guard and not the heap.
    pub fn empty(capacity: usize, pieces: usize, longest: usize) -> Buffer {
        Buffer::new(&vec![FILL; capacity], pieces, longest.min(MAX_SLACK))
    }

    /// The buffer from which the message with this number is sent.
    pub fn of_message(number: usize, length: usize, pieces: usize) -> Buffer {
        Buffer::new(&pattern(number, length), pieces, 0)
    }

    pub fn vector(&self) -> Vec<iovec> {
        let inside = |piece: &NonNull<[u8]>| iovec {
            iov_base: piece.as_ptr().cast::<u8>().wrapping_add(GUARD.len()).cast(),
            iov_len: piece.len() - 2 * GUARD.len(),
        };
        self.pieces.iter().map(inside).collect()
    }

    /// Where an address lies in the first piece. For one outside it, that is the piece's end.
    pub fn offset_of(&self, address: usize) -> usize {
        let within = |piece: &iovec| address.wrapping_sub(piece.iov_base.addr()).min(piece.iov_len);
        self.vector().first().map_or(0, within)
    }

    /// Reuses a send's buffer, so that a provider which still reads it sends corrupt bytes.
    pub fn overwrite(&self) {
        for iovec { iov_base, iov_len } in self.vector() {
            // SAFETY: the memory is never freed, and Rust holds no reference to a send's.
            unsafe { iov_base.cast::<u8>().write_bytes(FILL, iov_len) };
        }
    }

    /// As much of `range` as it has, unless the provider has written outside its pieces.
    fn contents(&self, range: Range<usize>) -> Option<Vec<u8>> {
        let (mut bytes, mut passed) = (Vec::new(), 0);
        for iovec { iov_base, iov_len } in self.vector() {
            let [start, end] =
                [range.start, range.end].map(|at| at.saturating_sub(passed).min(iov_len));
            // SAFETY: the memory is never freed, and the provider is done with these parts of it.
            let [before, wanted, after] = unsafe {
                let first = iov_base.cast::<u8>();
                [
                    (first.sub(GUARD.len()), GUARD.len()),
                    (first.add(start), end - start),
                    (first.add(iov_len), GUARD.len()),
                ]
                .map(|(start, length)| std::slice::from_raw_parts(start, length))
            };
            if before != GUARD || after != GUARD {
                return None;
            }
            bytes.extend_from_slice(wanted);
            passed += iov_len;
        }
        Some(bytes)
    }

    /// Which message a completed receive holds, given the length of each. A wrong length is for
    /// the judge to find.
    pub fn identify(&self, lengths: &[usize], promise: Promise) -> Contents {
        let range = match &promise {
            Promise::Bytes(range) => range.clone(),
            Promise::Nothing => 0..usize::MAX,
        };
        let Some(bytes) = self.contents(range) else { return Contents::Corrupt };
        let agrees = |&number: &usize| {
            let shared = lengths[number].min(bytes.len());
            let begins_alike = |length| pattern(number, length) == bytes[..length];
            shared > 0 && begins_alike(shared.min(DIGITS)) && begins_alike(shared)
        };
        let mut fitting: Vec<usize> = (0..lengths.len()).filter(agrees).collect();
        // A message of one byte can begin like a longer one.
        if fitting.iter().any(|&number| lengths[number] >= bytes.len()) {
            fitting.retain(|&number| lengths[number] >= bytes.len());
        }
        match (&fitting[..], promise) {
            (&[number], _) => Contents::Message(number),
            ([], Promise::Bytes(_)) if !bytes.is_empty() => Contents::Corrupt,
            _ => Contents::Unknown,
        }
    }
}

/// The first bytes of the message with this number.
fn pattern(number: usize, length: usize) -> Vec<u8> {
    let digits = (0..DIGITS as u32).map(|place| (1 + number / BASE.pow(place) % BASE) as u8);
    let mut random = fastrand::Rng::with_seed(number as u64);
    let period = digits.chain(std::iter::repeat_with(|| random.u8(..FILL)));
    let mut bytes = Vec::from_iter(period.take(length.min(PERIOD))).repeat(length.div_ceil(PERIOD));
    bytes.truncate(length);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use Contents::{Corrupt, Message, Unknown};

    /// A buffer into which so many bytes of a message have been copied.
    fn holding(number: usize, copied: usize, capacity: usize) -> Buffer {
        let mut bytes = pattern(number, copied);
        bytes.resize(capacity, FILL);
        Buffer::new(&bytes, 1, 0)
    }

    #[test]
    fn one_byte_names_a_message() {
        for (number, copied, capacity) in [(0, 16, 16), (1, 1, 1), (2, 3, 16)] {
            for promise in [Promise::Bytes(0..copied), Promise::Bytes(0..99), Promise::Nothing] {
                let found = holding(number, copied, capacity).identify(&[16, 16, 3], promise);
                assert_eq!(found, Message(number));
            }
        }
    }

    #[test]
    fn too_little_to_tell_is_unknown() {
        let sent = [16; BASE + 1];
        assert_eq!(holding(BASE, 1, 1).identify(&sent, Promise::Bytes(0..1)), Unknown);
        assert_eq!(Buffer::empty(16, 1, 16).identify(&sent, Promise::Bytes(0..0)), Unknown);
        assert_eq!(Buffer::empty(0, 0, 16).identify(&sent, Promise::Bytes(0..16)), Unknown);
        assert_eq!(holding(BASE, 2, 2).identify(&sent, Promise::Bytes(0..2)), Message(BASE));
    }

    #[test]
    fn only_promised_bytes_can_be_corrupt() {
        let reused = Buffer::of_message(0, 16, 2);
        reused.overwrite();
        for buffer in [reused, Buffer::empty(16, 1, 16), holding(0, 15, 16), holding(1, 16, 16)] {
            assert_eq!(buffer.identify(&[16], Promise::Bytes(0..16)), Corrupt);
            assert_eq!(buffer.identify(&[16], Promise::Nothing), Unknown);
        }
    }

    #[test]
    fn an_overrun_of_any_piece_is_corrupt() {
        for piece in 0..3 {
            let buffer = Buffer::of_message(0, 10, 3);
            assert_eq!(buffer.identify(&[10], Promise::Bytes(0..10)), Message(0));
            let iovec { iov_base, iov_len } = buffer.vector()[piece];
            // SAFETY: the guard bytes are part of the allocation.
            unsafe { iov_base.cast::<u8>().add(iov_len).write(0) };
            assert_eq!(buffer.identify(&[10], Promise::Nothing), Corrupt);
        }
    }

    #[test]
    fn segments_that_change_places_are_corrupt() {
        let mut bytes = pattern(0, 1 << 16);
        bytes[1 << 15..].rotate_left(1 << 14);
        let promise = Promise::Bytes(0..1 << 16);
        assert_eq!(Buffer::new(&bytes, 1, 0).identify(&[1 << 16], promise), Corrupt);
    }

    #[test]
    fn packed_messages_are_found_by_their_addresses() {
        let buffer = Buffer::new(&[pattern(1, 5), pattern(0, 16)].concat(), 1, 0);
        let start = buffer.vector()[0].iov_base.addr();
        assert_eq!([start + 5, start - 1, 0].map(|at| buffer.offset_of(at)), [5, 21, 21]);
        assert_eq!(buffer.identify(&[16, 5], Promise::Bytes(0..5)), Message(1));
        assert_eq!(buffer.identify(&[16, 5], Promise::Bytes(5..21)), Message(0));
    }
}
