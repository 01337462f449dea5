//! Says which thread has crashed, so that a crash of the driver's is not laid at the program's door.
//!
//! The handler takes only signals that the program has left alone, and then lets them end the process.

use crate::modules::Module;
use crate::session::Session;
use crate::wire::{Header, Owner, Tag};
use crate::{queries, sys, unwind};
use std::ffi::c_int;
use std::ops::Range;
use std::sync::OnceLock;

/// The addresses of the program's own file, and of the first few drivers.
static PROGRAM: OnceLock<Range<usize>> = OnceLock::new();
static DRIVERS: [OnceLock<Range<usize>>; 8] = [const { OnceLock::new() }; 8];

/// `context` has just been made.
pub fn watch(context: usize) {
    let program = Session::current().and_then(|_| Module::containing(sys::program_headers()));
    let Some(program) = program else { return };
    if let Some(Module { addresses, .. }) =
        queries::function_of_driver(context).and_then(Module::containing)
    {
        _ = DRIVERS.iter().any(|known| *known.get_or_init(|| addresses.clone()) == addresses);
    }
    if PROGRAM.set(program.addresses).is_ok() {
        sys::FAULTS.into_iter().for_each(|signal| sys::handle_if_default(signal, on_crash));
    }
}

/// It allocates nothing, since the crash may be in the allocator.
extern "C" fn on_crash(signal: c_int) {
    sys::restore_default(signal);
    let mut owner = Owner::Unknown;
    unwind::unwind(&mut |frame| {
        let has_it = |file: &OnceLock<Range<usize>>| {
            file.get().is_some_and(|all| all.contains(&frame.address))
        };
        if DRIVERS.iter().any(has_it) {
            owner = Owner::Driver;
        } else if has_it(&PROGRAM) {
            owner = Owner::Program;
        }
        owner == Owner::Unknown
    });
    if let Some(session) = Session::current() {
        session
            .write(Header { tag: Tag::Crashed, row: 0, thread: sys::thread_id() }, &[owner as u64]);
    }
    sys::raise(signal);
}
