//! Signal masks and actions.

use std::ffi::c_int;

/// The signals by which a thread dies of its own doing: ILL, ABRT, BUS, FPE and SEGV.
pub const FAULTS: [c_int; 5] = [4, 6, 7, 8, 11];

type Set = [u64; 16];

/// `struct sigaction`. All zeros is the default action.
#[repr(C)]
#[derive(Default)]
struct Action {
    handler: usize,
    mask: Set,
    flags: c_int,
    restorer: usize,
}

unsafe extern "C" {
    safe fn sigaction(signal: c_int, new: Option<&Action>, old: Option<&mut Action>) -> c_int;
    safe fn pthread_sigmask(how: c_int, new: &Set, old: Option<&mut Set>) -> c_int;
    pub safe fn raise(signal: c_int) -> c_int;
}

pub fn handle_if_default(signal: c_int, handler: extern "C" fn(c_int)) {
    let mut old = Action::default();
    if sigaction(signal, None, Some(&mut old)) == 0 && old.handler == 0 {
        sigaction(signal, Some(&Action { handler: handler as usize, ..Action::default() }), None);
    }
}

pub fn restore_default(signal: c_int) {
    sigaction(signal, Some(&Action::default()), None);
}

/// A thread that `work` starts takes none of the signals that are meant for the program.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    const TRAP: c_int = 5;
    const BLOCK: c_int = 0;
    const SET: c_int = 2;
    let (mut blocked, mut before) = (Set::default(), Set::default());
    blocked[0] =
        FAULTS.into_iter().chain([TRAP]).fold(u64::MAX, |mask, own| mask & !(1 << (own - 1)));
    pthread_sigmask(BLOCK, &blocked, Some(&mut before));
    let result = work();
    pthread_sigmask(SET, &before, None);
    result
}
