//! This process's memory during one walk of Python's frames, at one system call for each page.

use crate::{peek, sys};
use std::cell::RefCell;

const PAGE: usize = 4096;

pub(super) struct Pages {
    thread: u32,
    /// A thread's frames stay as they are while it is in a call, with one exception: the main
    /// thread frees those of all others when it ends the interpreter. So they need a copy that the
    /// kernel has made.
    needs_copies: bool,
    /// Those that have been read.
    known: RefCell<Vec<(usize, Vec<u8>)>>,
}

impl Pages {
    pub fn new(thread: u32, needs_copies: bool) -> Pages {
        Pages { thread, needs_copies, known: RefCell::new(Vec::with_capacity(32)) }
    }

    pub fn fill(&self, mut address: usize, mut buffer: &mut [u8]) -> bool {
        while !buffer.is_empty() {
            let (part, rest) = buffer.split_at_mut(buffer.len().min(PAGE - address % PAGE));
            if self.fill_within_page(address, part).is_none() {
                return false;
            }
            (address, buffer) = (address + part.len(), rest);
        }
        true
    }

    fn fill_within_page(&self, address: usize, buffer: &mut [u8]) -> Option<()> {
        let (mut known, start) = (self.known.borrow_mut(), address / PAGE * PAGE);
        let index = known.iter().rposition(|&(page, _)| page == start).unwrap_or(known.len());
        if index == known.len() {
            let mut copy = vec![0; if self.needs_copies { PAGE } else { 0 }];
            match self.needs_copies {
                true => sys::gather(self.thread, &[[start, PAGE]], &mut copy).ok()?,
                false => _ = peek::block(address, buffer.len())?,
            }
            known.push((start, copy));
        }
        buffer.copy_from_slice(match self.needs_copies {
            true => &known[index].1[address - start..][..buffer.len()],
            // SAFETY: the page is readable, and holds objects that this thread's frames keep alive.
            false => unsafe { std::slice::from_raw_parts(address as *const u8, buffer.len()) },
        });
        Some(())
    }
}
