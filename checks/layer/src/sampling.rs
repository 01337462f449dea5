//! Looks at memory that the program has lent, without trusting it to be there.

use crate::geometry::Region;
use crate::session::Session;
use crate::unwind::mix;
use crate::wire::Tag;
use crate::{chaos, sys, thread};

/// Memory up to this size is read whole, and under chaos all is.
const WHOLE: usize = 64 << 10;
/// Of more, this much is read at each end, and that many blocks of that size in between.
const END: usize = 4 << 10;
const BLOCKS: usize = 64;
const BLOCK: usize = 128;

/// Memory that a command or a memory object has borrowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watch {
    pub loan: u32,
    pub region: Region,
    /// The checksum, if the memory has to stay as it is.
    pub sum: Option<u64>,
}

impl Watch {
    /// An allocator gives only large blocks back to the system as soon as they are freed.
    pub fn is_large(self) -> bool {
        self.region.size() >= WHOLE
    }

    /// Tells the reader of any change. Whether the loan was over by then is for the judge to say:
    /// the entry comes after those of all that the program had learnt before it made the change.
    pub fn check(self, session: &Session) {
        match self.sum.and_then(|_| checksum(session, self.region)) {
            None => _ = self.check_mapped(session),
            now if now != self.sum => session.note(Tag::Changed, &[self.loan.into()]),
            _ => {}
        }
    }

    pub fn check_mapped(self, session: &Session) -> bool {
        let (first, last) = (self.region.start, self.region.last_byte().unwrap_or(0));
        let is_gone = sys::is_unmapped(first) || (first ^ last) >= 4096 && sys::is_unmapped(last);
        if is_gone {
            session.note(Tag::Unmapped, &[self.loan.into()]);
        }
        !is_gone
    }
}

/// `None` if some of the memory cannot be read.
pub(crate) fn checksum(session: &Session, region: Region) -> Option<u64> {
    let (size, mut sum) = (region.size(), Sum::new());
    let summed = if size <= WHOLE || chaos::is_on() {
        sum.add(region, 0, size)
    } else {
        let step = (size - 2 * END) / BLOCKS;
        let blocks = (0..BLOCKS).map(|nth| (END + nth * step + step / 2 - BLOCK / 2, BLOCK));
        let mut samples = [(0, END)].into_iter().chain(blocks).chain([(size - END, END)]);
        samples.try_for_each(|(first, count)| sum.add(region, first, count))
    };
    match summed.and_then(|()| sum.read()) {
        Ok(()) => return Some(sum.value),
        Err(sys::EFAULT) => {}
        Err(error) => session.loans.give_up(session, error as u64),
    }
    None
}

/// Reads pieces in batches, which are small enough for any thread's stack.
struct Sum {
    value: u64,
    pieces: [[usize; 2]; 32],
    count: usize,
    length: usize,
}

impl Sum {
    const BATCH: usize = 4096;

    fn new() -> Sum {
        Sum { value: 0, pieces: [[0; 2]; 32], count: 0, length: 0 }
    }

    fn add(&mut self, region: Region, mut first: usize, count: usize) -> Result<(), i32> {
        let end = first + count;
        while first < end {
            if self.count == self.pieces.len() || self.length == Sum::BATCH {
                self.read()?;
            }
            let (address, in_row) = region.locate(first);
            let length = in_row.min(end - first).min(Sum::BATCH - self.length);
            self.pieces[self.count] = [address, length];
            (self.count, self.length, first) =
                (self.count + 1, self.length + length, first + length);
        }
        Ok(())
    }

    fn read(&mut self) -> Result<(), i32> {
        let mut buffer = [0; Sum::BATCH];
        sys::gather(thread::local().id(), &self.pieces[..self.count], &mut buffer[..self.length])?;
        let (words, _) = buffer[..self.length.next_multiple_of(8)].as_chunks();
        // Each step is one to one, so a change to any one word changes the sum.
        let step = |sum: u64, word: &[u8; 8]| mix(sum ^ u64::from_ne_bytes(*word)).rotate_left(29);
        (self.value, self.count, self.length) = (words.iter().fold(self.value, step), 0, 0);
        Ok(())
    }
}
