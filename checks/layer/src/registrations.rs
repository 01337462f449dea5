//! The callbacks that the program has registered.
//!
//! A faulty driver may call back twice, at any later time, so nothing here is ever freed. The driver
//! holds a token: the callback's number and the index of its target. Registrations with the same
//! function and user data share a target, so a loop that repeats them takes no memory.

use crate::unwind::mix;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

const CHUNK: usize = 1 << 16;

/// A function and its user data.
type Target = [AtomicUsize; 2];

static CHUNKS: [AtomicPtr<Target>; CHUNK] = [const { AtomicPtr::new(null_mut()) }; CHUNK];
/// Indices of targets, by their hash. 0 is a target that stays empty.
static RECENT: [AtomicU32; 1 << 14] = [const { AtomicU32::new(0) }; 1 << 14];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Registration {
    /// Never 0, which stands for no callback.
    pub number: u32,
    pub function: usize,
    pub user_data: usize,
}

impl Registration {
    pub fn new(function: usize, user_data: usize) -> Registration {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let mut numbers = std::iter::repeat_with(|| NEXT.fetch_add(1, Relaxed));
        let number = numbers.find(|&number| number != 0).unwrap_or(1);
        Registration { number, function, user_data }
    }

    /// The user data to give the driver.
    pub fn into_token(self) -> usize {
        static LAST: AtomicU32 = AtomicU32::new(0);
        let words = [self.function, self.user_data];
        let hash = mix(mix(self.function as u64) ^ self.user_data as u64);
        let recent = &RECENT[(hash >> 40) as usize % RECENT.len()];
        let mut index = recent.load(Acquire);
        if read(index) != words {
            index = LAST.fetch_add(1, Relaxed) + 1;
            target(index).iter().zip(words).for_each(|(place, word)| place.store(word, Relaxed));
            recent.store(index, Release);
        }
        (u64::from(self.number) << 32 | u64::from(index)) as usize
    }

    pub fn from_token(token: usize) -> Registration {
        let [function, user_data] = read(token as u32);
        Registration { number: (token as u64 >> 32) as u32, function, user_data }
    }
}

fn read(index: u32) -> [usize; 2] {
    target(index).each_ref().map(|word| word.load(Relaxed))
}

// No lock, since a fork may come at any moment.
fn target(index: u32) -> &'static Target {
    let chunk = &CHUNKS[index as usize / CHUNK];
    if chunk.load(Acquire).is_null() {
        let mut fresh = vec![[0_usize; 2]; CHUNK];
        if chunk.compare_exchange(null_mut(), fresh.as_mut_ptr().cast(), AcqRel, Acquire).is_ok() {
            std::mem::forget(fresh);
        }
    }
    // SAFETY: a chunk has `CHUNK` pairs of words, is used only atomically and is never freed.
    unsafe { &*chunk.load(Acquire).add(index as usize % CHUNK) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_stays_good_however_many_follow_and_repeats_share_a_target() {
        let first = Registration::new(0x1000, 7);
        let token = first.into_token();
        let again = Registration::new(0x1000, 7).into_token();
        assert!(token != again && token as u32 == again as u32);
        for user_data in 0..3 * CHUNK {
            let other = Registration::new(0x2000, user_data);
            assert_eq!(Registration::from_token(other.into_token()), other);
        }
        assert_eq!(Registration::from_token(token), first);
    }
}
