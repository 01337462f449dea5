//! The buffers of operations that are under way, by their contexts, and digests of their bytes.

use crate::peek;
use crate::unwind::mix;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A message up to this size is read whole.
const WHOLE: usize = 4 << 10;
/// Of a longer one, this much is read at each end, and that many blocks of that size in between.
const END: usize = 1 << 10;
const BLOCKS: usize = 16;
const BLOCK: usize = 64;

/// More pieces than any provider takes.
const MAX_PIECES: usize = 1024;

/// Pieces of memory, each an address and a length.
pub(super) enum Buffer {
    One([[usize; 2]; 1]),
    Several(Vec<[usize; 2]>),
}

impl Buffer {
    /// From an array of `struct iovec`.
    #[inline]
    pub fn of_vector(address: usize, count: usize) -> Option<Buffer> {
        match count {
            1 => Some(Buffer::One([peek::words(address)?])),
            0..=MAX_PIECES => {
                let pieces = (0..count).map(|nth| peek::words(address + nth * 2 * peek::WORD));
                pieces.collect::<Option<_>>().map(Buffer::Several)
            }
            _ => None,
        }
    }

    #[inline]
    pub fn pieces(&self) -> &[[usize; 2]] {
        match self {
            Buffer::One(piece) => piece,
            Buffer::Several(pieces) => pieces,
        }
    }

    pub fn length(&self) -> usize {
        self.pieces().iter().fold(0, |sum, &[_, length]| sum.saturating_add(length))
    }

    /// The start and the end of the least range that has all its bytes.
    pub fn hull(&self) -> (u64, u64) {
        let pieces = || self.pieces().iter().filter(|&&[_, length]| length > 0);
        let start = pieces().map(|&[start, _]| start).min();
        let end = pieces().map(|&[start, length]| start.saturating_add(length)).max();
        (start.unwrap_or(0) as u64, end.unwrap_or(0) as u64)
    }

    /// A hash of its first `length` bytes, however they are split, or 0 if they cannot be read.
    pub fn digest(&self, length: usize) -> u64 {
        let mut hash = Hash::default();
        let read = if length <= WHOLE {
            self.read(0, length, &mut hash)
        } else {
            let step = (length - 2 * END) / BLOCKS;
            let blocks = (0..BLOCKS).map(|nth| (END + nth * step + (step - BLOCK) / 2, BLOCK));
            let mut samples = [(0, END)].into_iter().chain(blocks).chain([(length - END, END)]);
            samples.try_for_each(|(first, count)| self.read(first, count, &mut hash))
        };
        read.map_or(0, |()| hash.finish(length))
    }

    fn read(&self, mut first: usize, mut count: usize, hash: &mut Hash) -> Option<()> {
        for &[start, length] in self.pieces() {
            let taken = length.saturating_sub(first).min(count);
            if taken > 0 {
                hash.add(peek::block(start.checked_add(first)?, taken)?);
            }
            (first, count) = (first.saturating_sub(length), count - taken);
        }
        (count == 0).then_some(())
    }
}

#[derive(Default)]
struct Hash {
    value: u64,
    /// The bytes of a word that the next piece has to finish.
    word: [u8; 8],
    filled: usize,
}

impl Hash {
    fn add(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min((8 - self.filled) % 8));
        let (words, tail) = rest.as_chunks();
        head.iter().for_each(|&byte| self.add_byte(byte));
        words.iter().for_each(|&word| self.add_word(word));
        tail.iter().for_each(|&byte| self.add_byte(byte));
    }

    fn add_byte(&mut self, byte: u8) {
        self.word[self.filled] = byte;
        self.filled = (self.filled + 1) % 8;
        if self.filled == 0 {
            let word = std::mem::take(&mut self.word);
            self.add_word(word);
        }
    }

    #[inline]
    fn add_word(&mut self, word: [u8; 8]) {
        self.value = mix(self.value ^ u64::from_ne_bytes(word)).rotate_left(29);
    }

    fn finish(mut self, length: usize) -> u64 {
        self.add_word(self.word);
        self.add_word(length.to_ne_bytes());
        self.value.max(1)
    }
}

/// What is to be read when an operation's entry comes.
pub(super) enum Loan {
    Unread,
    /// With its digest at the post.
    Source(Buffer, u64),
    Destination(Buffer),
    /// A multi-receive buffer.
    Pool(Buffer),
}

struct Lent {
    endpoint: usize,
    loan: Loan,
    /// How many operations have this context. An entry does not say which of several it ends.
    operations: usize,
}

type Shard = BTreeMap<u64, Lent>;

static SHARDS: [Mutex<Shard>; 64] = [const { Mutex::new(BTreeMap::new()) }; 64];

fn shard(context: u64) -> MutexGuard<'static, Shard> {
    SHARDS[(mix(context) >> 58) as usize].lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn lend(context: u64, endpoint: usize, loan: Loan) {
    let share =
        |lent: &mut Lent| (lent.loan, lent.operations) = (Loan::Unread, lent.operations + 1);
    shard(context).entry(context).and_modify(share).or_insert(Lent {
        endpoint,
        loan,
        operations: 1,
    });
}

pub(super) fn take_back(context: u64) {
    settle(context, true, |_| ());
}

/// Shows `read` the loan that has this context, and ends it. A pool goes on until it `is_released`.
pub(super) fn settle<T>(
    context: u64,
    is_released: bool,
    read: impl FnOnce(&Loan) -> T,
) -> Option<T> {
    let mut shard = shard(context);
    let lent = shard.get_mut(&context)?;
    lent.operations -= usize::from(is_released || !matches!(lent.loan, Loan::Pool(_)));
    let result = read(&lent.loan);
    if lent.operations == 0 {
        shard.remove(&context);
    }
    Some(result)
}

pub(super) fn forget_endpoint(endpoint: usize) {
    for shard in &SHARDS {
        let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
        shard.retain(|_, lent| lent.endpoint != endpoint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(bytes: &[u8], size: usize) -> Buffer {
        Buffer::Several(
            bytes.chunks(size).map(|piece| [piece.as_ptr() as usize, piece.len()]).collect(),
        )
    }

    #[test]
    fn a_digest_depends_on_the_bytes_and_not_on_their_pieces() {
        for length in [1, 13, WHOLE, WHOLE + 1, 100_003] {
            let mut bytes: Vec<u8> = (0..length + 5).map(|nth| (nth * 7) as u8).collect();
            let whole = split(&bytes[..length], length).digest(length);
            assert_eq!([3, 8, 1001].map(|size| split(&bytes, size).digest(length)), [whole; 3]);
            bytes[length - 1] ^= 1;
            assert_ne!(split(&bytes, 3).digest(length), whole);
        }
    }

    #[test]
    fn what_is_missing_or_unreadable_has_no_digest() {
        assert_eq!(split(&[1, 2], 2).digest(3), 0);
        assert_eq!(Buffer::One([[8, 4]]).digest(4), 0);
        assert_ne!(Buffer::One([[0, 0]]).digest(0), 0);
    }
}
