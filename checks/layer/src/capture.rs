//! Copies a call's arguments and outputs into its entries, as the table describes them.

use crate::registrations::Registration;
use crate::table::{Arg, Returns, Slot};
use crate::wire::{Draft, Gap};
use crate::{callbacks, native, peek};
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
    /// No code and no count.
    const UNWRITTEN: i32 = i32::MIN;

    #[inline]
    pub fn new() -> Scratch {
        let (value, destination) = (Cell::new(Scratch::UNWRITTEN), Cell::new(null_mut()));
        Scratch { native: Cell::new(None), value, destination }
    }

    /// Also for a pointer that is not NULL: threads often share one variable for their codes.
    fn stand_in_for(&self, pointer: &mut usize) {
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
    /// Also begins the return's entry.
    #[inline(always)]
    pub fn capture(slot: &Slot, result: usize, scratch: &Scratch, entry: &mut Draft) -> Outcome {
        let output = scratch.deliver();
        let code = match (slot.returns, slot.args.last()) {
            (Returns::Code, _) => result as i32,
            (_, Some(Arg::CodeOut)) => output,
            (Returns::Pointer, _) if result == 0 => OUT_OF_HOST_MEMORY,
            _ => 0,
        };
        entry.word(code as u64);
        if slot.returns != Returns::Code {
            entry.word(result as u64);
        }
        Outcome { code, count: output as u32 }
    }

    /// The objects that a successful call has made.
    #[cold]
    pub fn products(self, slot: &Slot, args: &[usize], result: usize) -> Vec<usize> {
        let Some(at) = slot.args.iter().position(|&role| role == Arg::Products) else {
            return vec![result];
        };
        let count = self.count.min(args[at - 1] as u32) as usize;
        (0..count).map_while(|index| peek::word(args[at] + index * HANDLE)).collect()
    }
}

/// Also puts a trampoline in place of a callback, and `scratch` in place of a code or count.
#[inline(always)]
pub(crate) fn input(
    role: Arg,
    at: usize,
    args: &mut [usize],
    scratch: &Scratch,
    entry: &mut Draft,
) {
    let arg = args[at];
    match role {
        Arg::X => {}
        Arg::CodeOut => scratch.stand_in_for(&mut args[at]),
        // With no list either, a NULL count is an error that must stay one.
        Arg::Products if arg == 0 => {}
        Arg::Products => scratch.stand_in_for(&mut args[at + 1]),
        Arg::List(_) => handles(arg, args[at - 1] as u32, entry),
        Arg::QueueProperties => entry.list(peek::terminated(arg, 16, &[0; 8])),
        Arg::ImageDescription => entry.word(word_or_zero(arg.saturating_add(IMAGE_SOURCE))),
        Arg::ArgumentValue if args[at - 1] != HANDLE => entry.word(0),
        Arg::ArgumentValue => entry.word(word_or_zero(arg)),
        Arg::Answer if arg != 0 => entry.word(args[at - 1] as u64),
        Arg::Notify(kind) if arg != 0 => {
            let registration = Registration::new(arg, args[at + 1]);
            (args[at], args[at + 1]) = (callbacks::trampoline(kind), registration.into_token());
            entry.word(registration.number.into());
        }
        Arg::NativeFunction => {
            let arguments = native::Arguments::substitute(&mut args[at..]);
            entry.word(arguments.as_ref().map_or(0, |it| it.number.into()));
            scratch.native.set(arguments);
        }
        _ => entry.word(arg as u64),
    }
}

#[inline(always)]
pub(crate) fn output(role: Arg, at: usize, args: &[usize], outcome: Outcome, entry: &mut Draft) {
    let (arg, has_failed) = (args[at], outcome.code != 0);
    match role {
        Arg::EventOut | Arg::Answer if has_failed || arg == 0 => entry.word(0),
        Arg::EventOut => entry.word(word_or_zero(arg)),
        Arg::Answer => entry.word(match args[at - 1] {
            HANDLE.. => word_or_zero(arg),
            4.. => peek::number(arg).unwrap_or(0).into(),
            _ => 0,
        }),
        Arg::Products if has_failed => entry.gap(Gap::Absent),
        Arg::Products => handles(arg, outcome.count.min(args[at - 1] as u32), entry),
        _ => {}
    }
}

#[inline(never)]
fn word_or_zero(address: usize) -> u64 {
    peek::word(address).unwrap_or(0) as u64
}

#[inline(never)]
fn handles(list: usize, count: u32, entry: &mut Draft) {
    match count {
        0 => entry.gap(Gap::Absent),
        _ => entry.list(peek::bytes(list, count as usize * HANDLE)),
    }
}
