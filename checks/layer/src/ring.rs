//! A ring buffer of entries from all the threads of one process to one reader in another.
//!
//! A writer claims its words with one atomic addition, so the order of the entries agrees with
//! whatever order the program's own synchronisation gives its calls. The memory is shared, so
//! what has been written outlives a crash.

use crate::breakpoint::Gate;
use crate::sys;
use crate::wire::Header;
use crate::witness::Stand;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

const WORDS: u64 = 1 << 19;
/// Writers wake the reader, and it makes room for them, each time this much has gone by.
const STRIDE: u64 = WORDS / 16;

/// In an entry's first word: the body is all there.
const COMPLETE: u64 = 1 << 23;
const LENGTH: u64 = COMPLETE - 1;

/// Keeps what writers change and what the reader changes on separate cache lines.
#[repr(C, align(128))]
struct CachePadded<T>(T);

/// All zeros is an empty ring, and the reader sets each word back to zero.
#[repr(C)]
pub struct Ring {
    claimed: CachePadded<AtomicU64>,
    freed: CachePadded<AtomicU64>,
    room: CachePadded<Futex>,
    pub witness: Stand,
    pub gate: Gate,
    words: [AtomicU64; WORDS as usize],
}

/// Lets one process wake another, at no cost while nobody sleeps.
#[repr(C)]
pub struct Futex(AtomicU32);

impl Futex {
    /// Sleeps until [`Futex::wake`] is called or `limit` has passed. It does not sleep if `is_ready`.
    pub fn wait(&self, limit: Duration, is_ready: impl FnOnce() -> bool) {
        self.0.swap(1, SeqCst);
        if !is_ready() {
            sys::sleep_on(&self.0, 1, limit);
        }
    }

    pub fn wake(&self) {
        if self.0.swap(0, SeqCst) == 1 {
            sys::wake(&self.0);
        }
    }
}

/// The reader, as writers see it.
pub(crate) trait Consumer {
    fn wake(&self);
    fn is_gone(&self) -> bool;
}

/// The program has written over the ring.
#[derive(Debug, PartialEq, Eq)]
pub struct Overwritten;

/// Whether an unfinished entry may still be finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writers {
    Alive,
    Dead,
}

impl Ring {
    #[inline]
    fn at(&self, position: u64) -> &AtomicU64 {
        &self.words[(position % WORDS) as usize]
    }

    /// Adds an entry, waiting for room if need be.
    #[inline]
    pub(crate) fn write(&self, header: Header, body: &[u64], reader: &impl Consumer) {
        let length = body.len() as u64;
        let start = self.claimed.0.fetch_add(1 + length, SeqCst);
        let end = start + 1 + length;
        if end > self.freed.0.load(Acquire) + WORDS && !self.await_room(end, reader) {
            return;
        }
        // The length goes first, so that the reader can step over what a crash leaves half done.
        self.at(start).store(header.pack() | length, Relaxed);
        for (position, &word) in (start + 1..).zip(body) {
            self.at(position).store(word, Release);
        }
        self.at(start).store(header.pack() | length | COMPLETE, Release);
        prefetch(self.at(end + 64));
        if start / STRIDE != end / STRIDE {
            reader.wake();
        }
    }

    #[cold]
    fn await_room(&self, end: u64, reader: &impl Consumer) -> bool {
        let has_room = || end <= self.freed.0.load(SeqCst) + WORDS;
        while !has_room() {
            if reader.is_gone() {
                return false;
            }
            reader.wake();
            self.room.0.wait(Duration::from_millis(100), has_room);
        }
        true
    }

    /// Hands a batch of entries to `take`, and says whether it got any further. Only one thread
    /// may read. An entry that dead writers left unfinished is skipped: the call that it announces
    /// was never made, or the program never saw it return.
    #[inline]
    pub fn read(
        &self,
        writers: Writers,
        buffer: &mut Vec<u64>,
        mut take: impl FnMut(Header, &[u64]),
    ) -> Result<bool, Overwritten> {
        let start = self.freed.0.load(Relaxed);
        let limit = self.claimed.0.load(Acquire).min(start.saturating_add(STRIDE));
        let mut position = start;
        while position < limit {
            let first = self.at(position).load(Acquire);
            let (length, is_complete) = (first & LENGTH, first & COMPLETE != 0);
            if !is_complete && writers == Writers::Alive {
                break;
            }
            if position - start + length >= WORDS {
                return Err(Overwritten);
            }
            if is_complete {
                if buffer.len() < length as usize {
                    buffer.resize(length as usize, 0);
                }
                let body = &mut buffer[..length as usize];
                for (word, position) in body.iter_mut().zip(position + 1..) {
                    *word = self.at(position).load(Relaxed);
                }
                take(Header::unpack(first).ok_or(Overwritten)?, body);
            }
            position += 1 + length;
        }
        if position != start {
            self.clear(start, position - start);
            self.freed.0.store(position, SeqCst);
            self.room.0.wake();
        }
        Ok(position != start)
    }

    fn clear(&self, start: u64, length: u64) {
        let (after_wrap, before_wrap) = self.words.split_at((start % WORDS) as usize);
        let early = before_wrap.len().min(length as usize);
        for part in [&before_wrap[..early], &after_wrap[..length as usize - early]] {
            // SAFETY: atomics may be changed through a shared reference, and no writer touches
            // these until they are freed.
            unsafe { part.as_ptr().cast_mut().write_bytes(0, part.len()) };
        }
    }

    /// Throws away all that has been claimed, so that writers can go on. No read may follow.
    pub fn abandon(&self) {
        self.freed.0.store(self.claimed.0.load(SeqCst), SeqCst);
        self.room.0.wake();
    }

    /// How far writers have claimed the ring, and how far it has been read.
    pub fn claimed(&self) -> u64 {
        self.claimed.0.load(SeqCst)
    }

    pub fn freed(&self) -> u64 {
        self.freed.0.load(Relaxed)
    }

    /// Whether so much is waiting that the reader should not pause. With less, it would only
    /// take cache lines away from the writers.
    pub fn has_backlog(&self) -> bool {
        self.claimed.0.load(SeqCst).saturating_sub(self.freed.0.load(Relaxed)) >= STRIDE
    }
}

/// Fetches a line from the reader's cache early. The next claim would otherwise wait for it.
#[inline]
fn prefetch(word: &AtomicU64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no memory and cannot fault.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) word, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = word;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Tag;

    struct Reader {
        is_gone: bool,
    }

    impl Consumer for Reader {
        fn wake(&self) {}
        fn is_gone(&self) -> bool {
            self.is_gone
        }
    }

    fn empty_ring() -> Box<Ring> {
        // SAFETY: all zeros is an empty ring, allocated as a `Box` would.
        unsafe { Box::from_raw(std::alloc::alloc_zeroed(std::alloc::Layout::new::<Ring>()).cast()) }
    }

    fn header(thread: u32) -> Header {
        Header { tag: Tag::Call, row: 149, thread }
    }

    #[test]
    fn every_entry_of_every_thread_arrives_whole_and_in_order_over_many_wraps() {
        const ENTRIES: u64 = 100_000;
        let body_of = |number: u64| vec![number; 1 + number as usize % 13];
        let ring = &*empty_ring();
        std::thread::scope(|scope| {
            for thread in 0..3 {
                let write = move |number| {
                    ring.write(header(thread), &body_of(number), &Reader { is_gone: false })
                };
                scope.spawn(move || (0..ENTRIES).for_each(write));
            }
            let (mut next, mut wrong) = ([0; 3], 0);
            while next != [ENTRIES; 3] {
                let check = |header: Header, body: &[u64]| {
                    wrong += usize::from(body != body_of(next[header.thread as usize]));
                    next[header.thread as usize] += 1;
                };
                ring.read(Writers::Alive, &mut Vec::new(), check).unwrap();
            }
            assert_eq!(wrong, 0);
        });
    }

    #[test]
    fn what_dead_writers_left_unfinished_is_skipped() {
        let ring = empty_ring();
        // One died just after its claim, and one in the middle of its body.
        ring.claimed.0.store(8, Relaxed);
        ring.at(4).store(header(2).pack() | 3, Relaxed);
        ring.at(5).store(u64::MAX, Relaxed);
        ring.write(header(3), &[42], &Reader { is_gone: false });

        let mut seen = Vec::new();
        let mut read = |writers| {
            ring.read(writers, &mut Vec::new(), |header, body| seen.push((header, body.to_vec())))
        };
        assert_eq!(read(Writers::Alive), Ok(false));
        assert_eq!(read(Writers::Dead), Ok(true));
        assert_eq!(seen, [(header(3), vec![42])]);
    }

    #[test]
    fn a_full_ring_does_not_hold_up_writers_once_the_reader_is_gone() {
        let ring = empty_ring();
        ring.claimed.0.store(WORDS, Relaxed);
        ring.write(header(1), &[42], &Reader { is_gone: true });
        assert_eq!(ring.at(1).load(Relaxed), 0);
    }

    #[test]
    fn scribbles_are_noticed() {
        for scribble in [u64::MAX, COMPLETE] {
            let ring = empty_ring();
            ring.write(header(1), &[], &Reader { is_gone: false });
            ring.at(0).store(scribble, Relaxed);
            assert_eq!(ring.read(Writers::Alive, &mut Vec::new(), |_, _| ()), Err(Overwritten));
        }
    }
}
