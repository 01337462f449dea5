//! Reads of queues and counters. Only what they find is recorded, and now and then that a thread
//! is still polling.

use super::buffers::{self, Buffer, Loan};
use super::wire::{Class, Counted, Entry, Feature, POLL_INTERVAL, Polled, marks};
use super::{Call, abi};
use crate::peek::WORD;
use crate::sys;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Read {
    Entries { with_sources: bool, blocks: bool },
    Error,
}

impl Read {
    /// In the order of `fi_ops_cq`.
    pub const ALL: [Read; 5] = [
        Read::Entries { with_sources: false, blocks: false },
        Read::Entries { with_sources: true, blocks: false },
        Read::Error,
        Read::Entries { with_sources: false, blocks: true },
        Read::Entries { with_sources: true, blocks: true },
    ];
}

/// The `nth` word of what a provider has just written.
fn written(address: usize, nth: usize) -> u64 {
    // SAFETY: the call that is returning has said that it wrote so much.
    unsafe { ((address + nth * WORD) as *const u64).read_unaligned() }
}

#[inline]
pub(super) fn read(call: &Call, read: Read) -> usize {
    let (facts, &[_, entries, room, sources, ..]) = (&call.object.facts, call.args);
    let (with_sources, blocks) = match read {
        Read::Entries { with_sources, blocks } => (with_sources, blocks),
        Read::Error => (false, false),
    };
    // A read with no room only makes progress, and one with a threshold may leave entries waiting.
    let would_find =
        read != Read::Error && room > 0 && !(blocks && facts.has_threshold.load(Relaxed));
    if blocks && would_find {
        call.note_poll(true);
    }
    let was_contended = facts.readers.fetch_add(1, SeqCst) > 0;
    let result = call.pass_on();

    let (count, format) = (result as isize, facts.format.load(Relaxed));
    let words = match format {
        abi::FORMAT_MSG => 3,
        abi::FORMAT_DATA => 5,
        abi::FORMAT_TAGGED => 6,
        _ => 1,
    };
    // A provider's own choice of format shows only the first entry's context.
    let known = if format == 0 && read != Read::Error { count.min(1) } else { count };
    for nth in
        0..usize::try_from(known).unwrap_or(0).min(if read == Read::Error { 1 } else { room })
    {
        let mut entry = Entry { queue: call.subject(), ..Entry::default() };
        let Entry { context, flags, length, buffer, data, tag, overflow, error, .. } = &mut entry;
        let fields = [context, flags, length, buffer, data, tag, overflow, error];
        let words = if read == Read::Error { fields.len() } else { words };
        for (index, field) in fields.into_iter().take(words).enumerate() {
            *field = written(entries, nth * words + index);
        }
        if read == Read::Error {
            (entry.error, entry.marks) = (entry.error as i32 as u64, marks::ERROR);
        } else if with_sources && sources != 0 {
            (entry.source, entry.marks) = (written(sources, nth), marks::HAS_SOURCE);
        }
        if was_contended || facts.readers.load(SeqCst) > 1 {
            entry.marks |= marks::CONTENDED;
        }
        inspect_buffer(&mut entry, format);
        call.write(entry);
    }
    if known < count {
        call.note_unmodelled(Feature::UnknownFormat);
    }
    facts.readers.fetch_sub(1, SeqCst);

    if count > 0 {
        call.session.checkpoint();
    } else if would_find
        && (blocks || [0, -abi::EAGAIN as isize].contains(&count) && call.is_poll_due())
    {
        call.note_poll(false);
    }
    result
}

/// Reads the buffer of an entry's operation, before the program can touch it again.
fn inspect_buffer(entry: &mut Entry, format: u64) {
    if entry.flags & (abi::RMA | abi::ATOMIC | abi::COLLECTIVE | abi::REMOTE_WRITE) != 0 {
        return;
    }
    let is_success = entry.marks & marks::ERROR == 0;
    let is_released = entry.flags & abi::MULTI_RECV != 0 || !is_success && entry.overflow == 0;
    let length = entry.length as usize;
    buffers::settle(entry.context, is_released, |loan| match loan {
        _ if !is_success => {}
        Loan::Source(buffer, posted) => match buffer.digest(buffer.length()) {
            0 => {}
            now if now == *posted => entry.marks |= marks::UNCHANGED,
            _ if *posted != 0 => entry.marks |= marks::CHANGED,
            _ => {}
        },
        Loan::Destination(buffer) if format >= abi::FORMAT_MSG => {
            entry.digest = buffer.digest(length)
        }
        Loan::Pool(buffer) if format >= abi::FORMAT_DATA => {
            let (start, end) = buffer.hull();
            if start <= entry.buffer && entry.buffer.saturating_add(entry.length) <= end {
                entry.digest = Buffer::One([[entry.buffer as usize, length]]).digest(length);
            }
        }
        _ => {}
    });
}

pub(super) fn count(call: &Call, blocks: bool) -> usize {
    if blocks {
        call.note_poll(true);
    }
    let (result, code) = call.pass_on_for_code();
    let value = result as u64;
    if blocks {
        // A wait that has ended in success is no poll, and its value is a lower bound.
        let (stack, counter) = (call.stack(), call.subject());
        match code {
            0 => call.write(Counted { stack, counter, value: call.args[1] as u64, waited: 1 }),
            _ => call.note_poll(false),
        }
    } else if call.object.facts.value.swap(value, Relaxed) != value {
        call.write(Counted { stack: call.stack(), counter: call.subject(), value, waited: 0 });
        call.session.checkpoint();
    } else if call.is_poll_due() {
        call.note_poll(false);
    }
    result
}

impl Call<'_> {
    #[inline]
    fn is_poll_due(&self) -> bool {
        let (polls, object) = (&self.local.polls, self.args[0]);
        let interval = sys::coarse_ms() / POLL_INTERVAL;
        // A thread that polls more objects than it has places shows only some of them.
        let own = polls.iter().find(|place| place.get().0 == object);
        let place = own.or_else(|| polls.iter().find(|place| place.get().1 + 1 < interval));
        place.is_some_and(|place| place.replace((object, interval)) != (object, interval))
    }

    fn note_poll(&self, blocks: bool) {
        let (stack, object) = (self.stack(), self.subject());
        let waits_for_count = blocks && self.object.class() == Class::Counter;
        let threshold = if waits_for_count { self.args[1] as u64 } else { u64::MAX };
        self.write(Polled { stack, object, blocks: blocks.into(), threshold });
    }
}
