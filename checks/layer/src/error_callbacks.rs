//! The error callbacks of contexts.
//!
//! Oclgrind does not pass these their user data, so a token cannot travel there as it does for other
//! callbacks. Each context gets a trampoline of its own instead, and its user data is left alone.

use crate::callbacks::relay;
use crate::registrations::Registration;
use crate::wire::{MAX_ERROR_CALLBACKS, UNRECORDED_CALLBACK};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

type Function = extern "C-unwind" fn(usize, usize, usize, usize);

const ROW: usize = 16;

macro_rules! trampolines {
    ($($digit:literal)*) => { trampolines!(@rows [$($digit)*] $($digit)*) };
    (@rows $digits:tt $($row:literal)*) => { [$(trampolines!(@row $row $digits)),*] };
    (@row $row:literal [$($column:literal)*]) => { [$(trampoline::<$row, $column>),*] };
}

static TRAMPOLINES: [[Function; ROW]; MAX_ERROR_CALLBACKS / ROW] =
    trampolines!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
/// The token of each trampoline's registration. A driver may call back at any later time, so none
/// is used again.
static TOKENS: [AtomicUsize; MAX_ERROR_CALLBACKS] =
    [const { AtomicUsize::new(0) }; MAX_ERROR_CALLBACKS];

/// Puts a trampoline in place of the program's function if one is left, and gives its number.
#[cold]
pub(crate) fn substitute(function: &mut usize) -> u64 {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    let slot = TAKEN.fetch_add(1, Relaxed);
    let Some(token) = TOKENS.get(slot) else { return UNRECORDED_CALLBACK };
    let registration = Registration::new(*function, 0);
    token.store(registration.into_token(), Release);
    *function = TRAMPOLINES[slot / ROW][slot % ROW] as usize;
    registration.number.into()
}

extern "C-unwind" fn trampoline<const HIGH: usize, const LOW: usize>(
    message: usize,
    details: usize,
    size: usize,
    user_data: usize,
) {
    report([message, details, size, user_data], HIGH * ROW + LOW);
}

#[inline(never)]
fn report([message, details, size, user_data]: [usize; 4], slot: usize) {
    let registration = Registration::from_token(TOKENS[slot].load(Acquire));
    // SAFETY: the program has registered this function as an error callback, which has this type.
    let call =
        |own, _| unsafe { transmute::<usize, Function>(own)(message, details, size, user_data) };
    relay(registration, 0, None, call);
}
