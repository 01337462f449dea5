//! The bytes of messages, chosen so that a receive's buffer shows whose message it holds.

use super::abi::{Context, Pointer};
use std::ptr::NonNull;
use tenure_model::{Id, Payload};

/// What a receive's buffer holds at first. No message begins with it.
const FILL: u8 = 0xff;
/// How many bytes on each side of a buffer must stay as they are.
const GUARD: usize = 64;
/// A message begins with its number, lowest digit first, in digits that are neither 0 nor `FILL`.
const BASE: usize = 254;
const DIGITS: u32 = 2;

/// An operation's bytes and its context. Neither is ever freed, since a faulty provider may use
/// them late.
pub struct Buffer {
    guarded: NonNull<[u8]>,
    context: NonNull<Context>,
}

// SAFETY: the memory is this buffer's and the provider's alone, whichever thread holds it.
unsafe impl Send for Buffer {}

/// Every message of a run, by its send and its length.
#[derive(Default)]
pub struct Messages(Vec<(Id, usize)>);

/// What a receive's completion says about its buffer.
#[derive(Clone, Copy)]
pub enum Promise {
    /// A success, with this many bytes.
    Bytes(usize),
    /// An error.
    Nothing,
}

impl Buffer {
    fn new(bytes: impl Iterator<Item = u8>) -> Buffer {
        let guarded: Vec<u8> =
            [FILL; GUARD].into_iter().chain(bytes).chain([FILL; GUARD]).collect();
        Buffer {
            guarded: guarded.leak().into(),
            context: Box::leak(Box::<Context>::default()).into(),
        }
    }

    pub fn empty(capacity: usize) -> Buffer {
        Buffer::new(std::iter::repeat_n(FILL, capacity))
    }

    pub fn start(&self) -> Pointer {
        self.guarded.as_ptr().cast::<u8>().wrapping_add(GUARD).cast()
    }

    pub fn length(&self) -> usize {
        self.guarded.len() - 2 * GUARD
    }

    pub fn context(&self) -> Pointer {
        self.context.as_ptr().cast()
    }

    /// Its bytes, unless the provider has written outside them. Call it after the completion.
    fn contents(&self) -> Option<&[u8]> {
        // SAFETY: the memory is never freed, and the provider is done with it.
        let (before, rest) = unsafe { self.guarded.as_ref() }.split_at(GUARD);
        let (bytes, after) = rest.split_at(self.length());
        before.iter().chain(after).all(|&byte| byte == FILL).then_some(bytes)
    }
}

fn pattern(number: usize) -> impl Iterator<Item = u8> {
    let digits = (0..DIGITS).map(move |place| (1 + number / BASE.pow(place) % BASE) as u8);
    let mut random = fastrand::Rng::with_seed(number as u64);
    digits.chain(std::iter::repeat_with(move || random.u8(..FILL)))
}

impl Messages {
    /// The buffer of a new message.
    pub fn compose(&mut self, send: Id, length: usize) -> Buffer {
        self.0.push((send, length));
        Buffer::new(pattern(self.0.len() - 1).take(length))
    }

    /// Whose message a completed receive holds. A wrong length is for the judge to find.
    pub fn identify(&self, buffer: &Buffer, promise: Promise) -> Payload {
        let Some(bytes) = buffer.contents() else { return Payload::Corrupt };
        let bytes = match promise {
            Promise::Bytes(length) => &bytes[..length.min(bytes.len())],
            Promise::Nothing => bytes,
        };
        let agrees = |&(number, &(_, length)): &(usize, &(Id, usize))| {
            let shared = &bytes[..length.min(bytes.len())];
            !shared.is_empty() && pattern(number).zip(shared).all(|(sent, &got)| sent == got)
        };
        let mut fitting: Vec<_> =
            self.0.iter().enumerate().filter(agrees).map(|(_, &sent)| sent).collect();
        // A message of one byte can begin like a longer one.
        if fitting.iter().any(|&(_, length)| length >= bytes.len()) {
            fitting.retain(|&(_, length)| length >= bytes.len());
        }
        match (&fitting[..], promise) {
            (&[(send, _)], _) => Payload::Of(send),
            ([], Promise::Bytes(_)) if !bytes.is_empty() => Payload::Corrupt,
            _ => Payload::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(lengths: impl IntoIterator<Item = usize>) -> Messages {
        Messages((0..).map(Id::nth).zip(lengths).collect())
    }

    /// A buffer into which so many bytes of a message have been copied.
    fn holding(number: usize, copied: usize, capacity: usize) -> Buffer {
        Buffer::new(pattern(number).take(copied).chain(std::iter::repeat(FILL)).take(capacity))
    }

    #[test]
    fn one_byte_names_a_message() {
        let sent = messages([16, 16, 3]);
        for (number, copied, capacity) in [(0, 16, 16), (1, 1, 1), (2, 3, 16)] {
            for promise in [Promise::Bytes(copied), Promise::Bytes(99), Promise::Nothing] {
                let found = sent.identify(&holding(number, copied, capacity), promise);
                assert_eq!(found, Payload::Of(Id::nth(number as u64)));
            }
        }
    }

    #[test]
    fn too_little_to_tell_is_unknown() {
        let sent = messages([16; BASE + 1]);
        assert_eq!(sent.identify(&holding(BASE, 1, 1), Promise::Bytes(1)), Payload::Unknown);
        assert_eq!(sent.identify(&Buffer::empty(16), Promise::Bytes(0)), Payload::Unknown);
        assert_eq!(sent.identify(&Buffer::empty(0), Promise::Bytes(16)), Payload::Unknown);
        let found = sent.identify(&holding(BASE, 2, 2), Promise::Bytes(2));
        assert_eq!(found, Payload::Of(Id::nth(BASE as u64)));
    }

    #[test]
    fn only_promised_bytes_can_be_corrupt() {
        for buffer in [Buffer::empty(16), holding(0, 15, 16), holding(1, 16, 16)] {
            assert_eq!(messages([16]).identify(&buffer, Promise::Bytes(16)), Payload::Corrupt);
            assert_eq!(messages([16]).identify(&buffer, Promise::Nothing), Payload::Unknown);
        }
    }

    #[test]
    fn an_overrun_is_corrupt() {
        let buffer = holding(0, 4, 4);
        // SAFETY: the guard bytes are part of the allocation.
        unsafe { buffer.start().cast::<u8>().add(4).write(0) };
        assert_eq!(messages([16]).identify(&buffer, Promise::Nothing), Payload::Corrupt);
    }
}
