//! Copies a call's arguments and outputs into its entries, as the table describes them.

use crate::registrations::Registration;
use crate::table::{Capture, Returns, Row};
use crate::wire::{BodyWriter, Gap};
use crate::{callbacks, error_callbacks, native, peek};
use std::cell::Cell;
use std::ptr::null_mut;

const HANDLE: usize = size_of::<u64>();
/// Where `mem_object` lies in a `cl_image_desc`.
const IMAGE_SOURCE: usize = 64;
const OUT_OF_HOST_MEMORY: i32 = -6;

/// The layer's memory that a call is given in place of the program's.
pub(crate) struct Scratch {
    native: Cell<Option<native::Arguments>>,
    /// One output. No function needs two.
    value: Cell<i32>,
    /// Where the program wants it, if anywhere.
    destination: Cell<*mut i32>,
}

impl Scratch {
    /// A value that is neither a code nor a count.
    const UNWRITTEN: i32 = i32::MIN;

    #[inline]
    pub fn new() -> Scratch {
        let (value, destination) = (Cell::new(Scratch::UNWRITTEN), Cell::new(null_mut()));
        Scratch { native: Cell::new(None), value, destination }
    }

    /// Even a pointer that is not NULL is replaced, since threads often share one variable for
    /// their codes.
    fn substitute(&self, pointer: &mut usize) {
        self.destination.set(std::mem::replace(pointer, self.value.as_ptr() as usize) as *mut i32);
    }

    /// What the driver wrote, or 0. The program gets it too.
    fn deliver(&self) -> i32 {
        let (value, destination) = (self.value.get(), self.destination.get());
        if value == Scratch::UNWRITTEN {
            return 0;
        }
        if !destination.is_null() {
            // SAFETY: the driver would have made this very write.
            unsafe { destination.write_unaligned(value) };
        }
        value
    }
}

/// What decides which outputs a call has written.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub code: i32,
    /// The number of its products, if it has any.
    count: u32,
}

impl Outcome {
    /// Reads the outcome, and writes the code and result with which the return's entry begins.
    #[inline(always)]
    pub fn capture(row: &Row, result: usize, scratch: &Scratch, entry: &mut BodyWriter) -> Outcome {
        let output = scratch.deliver();
        let code = match (row.returns, row.args.last()) {
            (Returns::Code, _) => result as i32,
            (_, Some(Capture::CodeOut)) => output,
            (Returns::Pointer, _) if result == 0 => OUT_OF_HOST_MEMORY,
            _ => 0,
        };
        entry.word(code as u64);
        if row.returns != Returns::Code {
            entry.word(result as u64);
        }
        Outcome { code, count: output as u32 }
    }

    /// The objects that a successful call has made.
    #[cold]
    pub fn products(self, row: &Row, args: &[usize], result: usize) -> Vec<usize> {
        let Some(at) = row.args.iter().position(|&capture| capture == Capture::Products) else {
            return vec![result];
        };
        let count = self.count.min(args[at - 1] as u32) as usize;
        (0..count).map_while(|index| peek::word(args[at] + index * HANDLE)).collect()
    }
}

/// Writes one argument to the call's entry. It also puts a trampoline in place of a callback, and
/// `scratch` in place of a code or count.
#[inline(always)]
pub(crate) fn input(
    capture: Capture,
    at: usize,
    args: &mut [usize],
    scratch: &Scratch,
    entry: &mut BodyWriter,
) {
    let arg = args[at];
    match capture {
        Capture::Skip => {}
        Capture::CodeOut => scratch.substitute(&mut args[at]),
        // With no list either, a NULL count is an error that must stay one.
        Capture::Products if arg == 0 => {}
        Capture::Products => scratch.substitute(&mut args[at + 1]),
        Capture::Handles => handles(arg, args[at - 1] as u32, entry),
        Capture::Bytes => entry.list(peek::bytes(arg, args[at - 1])),
        Capture::Properties => entry.list(peek::terminated(arg, 16, &[0; 8])),
        Capture::ImageDescription => entry.word(word_or_zero(arg.saturating_add(IMAGE_SOURCE))),
        Capture::ArgumentValue if args[at - 1] != HANDLE => entry.word(0),
        Capture::ArgumentValue => entry.word(word_or_zero(arg)),
        Capture::Answer if arg != 0 => entry.word(args[at - 1] as u64),
        Capture::Callback(kind) if arg != 0 => {
            let registration = Registration::new(arg, args[at + 1]);
            (args[at], args[at + 1]) = (callbacks::trampoline(kind), registration.into_token());
            entry.word(registration.number.into());
        }
        Capture::ErrorCallback if arg != 0 => {
            entry.word(error_callbacks::substitute(&mut args[at]))
        }
        Capture::NativeFunction => {
            let arguments = native::Arguments::substitute(&mut args[at..]);
            entry.word(arguments.as_ref().map_or(0, |arguments| arguments.number.into()));
            scratch.native.set(arguments);
        }
        _ => entry.word(arg as u64),
    }
}

#[inline(always)]
pub(crate) fn output(
    capture: Capture,
    at: usize,
    args: &[usize],
    outcome: Outcome,
    entry: &mut BodyWriter,
) {
    let (arg, has_failed) = (args[at], outcome.code != 0);
    match capture {
        Capture::EventOut | Capture::Answer if has_failed || arg == 0 => entry.word(0),
        Capture::EventOut => entry.word(word_or_zero(arg)),
        Capture::Answer => entry.word(match args[at - 1] {
            HANDLE.. => word_or_zero(arg),
            4.. => peek::number(arg).unwrap_or(0).into(),
            _ => 0,
        }),
        Capture::Products if has_failed => entry.gap(Gap::Absent),
        Capture::Products => handles(arg, outcome.count.min(args[at - 1] as u32), entry),
        _ => {}
    }
}

#[inline(never)]
fn word_or_zero(address: usize) -> u64 {
    peek::word(address).unwrap_or(0) as u64
}

#[inline(never)]
fn handles(list: usize, count: u32, entry: &mut BodyWriter) {
    match count {
        0 => entry.gap(Gap::Absent),
        _ => entry.list(peek::bytes(list, count as usize * HANDLE)),
    }
}
