//! Functions that a program looks up by name, and then calls without going through the loader.
//!
//! The program gets a stub for each, which jumps on with the registers and the stack as they were.
//! If the function has a row, the stub jumps to its wrapper. Otherwise its arguments are unknown,
//! so the stub only records that there has been a call, and jumps to the real function.

use crate::session::Session;
use crate::table::{self, ROWS};
use crate::wire::{BodyWriter, Tag};
use crate::{chaos, intercept, peek, queries, stacks, thread};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

const STUBS: usize = 2048;
const STUB_SIZE: usize = if cfg!(target_arch = "x86_64") { 16 } else { 8 };

/// What each stub stands for. An entry is set once, and never freed.
static TARGETS: [AtomicPtr<Extension>; STUBS] = [const { AtomicPtr::new(null_mut()) }; STUBS];

struct Extension {
    function: usize,
    name: Box<[u8]>,
    row: Option<usize>,
    /// The platform that it was looked up for, if its row fits only some revisions.
    platform: Option<usize>,
    /// Where its stub jumps, or 0 before the first call.
    destination: AtomicUsize,
    /// The number of the session that has been told of a call. A forked child has another.
    reported: AtomicU64,
}

impl Extension {
    /// The revision is not asked for until the first call, since listing a platform's devices can
    /// make a driver start them up. Threads that race here get the same answer.
    fn destination(&self) -> usize {
        if self.destination.load(Relaxed) == 0 {
            let fits = |&row: &usize| {
                ROWS[row].revisions.as_ref().is_none_or(|revisions| {
                    self.platform.is_some_and(|platform| queries::has_revision(platform, revisions))
                })
            };
            let destination = self.row.filter(fits).map_or(self.function, intercept::wrapper);
            self.destination.store(destination, Relaxed);
        }
        self.destination.load(Relaxed)
    }

    fn report_call(&self, session: &Session) {
        if self.reported.load(Acquire) != session.number.into() {
            let mut body = BodyWriter::new();
            body.list(Ok(&self.name));
            session.note(Tag::Extension, body.words());
            self.reported.store(session.number.into(), Release);
        }
    }
}

/// What to hand the program for a function that it has looked up under the name at `name`.
#[cold]
pub(crate) fn stub_for(
    session: &Session,
    platform: Option<usize>,
    name: usize,
    function: usize,
) -> usize {
    // For some extensions a loader hands out its own entry points, and those lead to the layer.
    if stacks::is_in_loader(function) {
        return function;
    }
    let name = peek::terminated(name, 1, &[0]).unwrap_or_default();
    let row = table::find(name);
    let platform = platform.filter(|_| row.is_some_and(|row| ROWS[row].revisions.is_some()));
    let new = Box::into_raw(Box::new(Extension {
        function,
        name: name.into(),
        row,
        platform,
        destination: AtomicUsize::new(0),
        reported: AtomicU64::new(u64::MAX),
    }));
    let mut found = None;
    for (index, entry) in TARGETS.iter().enumerate() {
        let stub = stubs as *const () as usize + index * STUB_SIZE;
        let Err(old) = entry.compare_exchange(null_mut(), new, AcqRel, Acquire) else {
            return stub;
        };
        // SAFETY: an entry that is not NULL is never freed.
        let old = unsafe { &*old };
        if (old.function, &*old.name, old.platform) == (function, name, platform) {
            found = Some(stub);
            break;
        }
    }
    // SAFETY: it came from a box, and no entry has taken it.
    let unused = unsafe { Box::from_raw(new) };
    found.unwrap_or_else(|| {
        // With no stub left, a call has to be assumed.
        unused.report_call(session);
        chaos::give_way(name);
        function
    })
}

/// Where the stub that contains this address is to jump.
extern "C" fn resolve(within_stub: usize) -> usize {
    let index = (within_stub - stubs as *const () as usize) / STUB_SIZE;
    // SAFETY: a stub is handed out only once its entry is set.
    let extension = unsafe { &*TARGETS[index].load(Acquire) };
    let Some(session) = Session::get() else { return extension.function };
    let destination = extension.destination();
    if destination == extension.function {
        extension.report_call(session);
        chaos::give_way(&extension.name);
    } else {
        // One wrapper serves every platform's version of the function.
        thread::local().stub_target.set(extension.function);
    }
    destination
}

// SAFETY: each register that can hold an argument is saved round the call, which has an aligned
// stack. r11 holds none.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
extern "C" fn stubs() {
    std::arch::naked_asm!(
        ".rept {count}",
        "endbr64",
        "lea r11, [rip]",
        // A jump that is five bytes long however near its target is.
        ".byte 0xe9",
        ".long 2f - . - 4",
        ".endr",
        "2:",
        ".irp saved, rax, rdi, rsi, rdx, rcx, r8, r9",
        "push \\saved",
        ".endr",
        "sub rsp, 128",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r11",
        "call {resolve}",
        "mov r11, rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 128",
        ".irp saved, r9, r8, rcx, rdx, rsi, rdi, rax",
        "pop \\saved",
        ".endr",
        "jmp r11",
        count = const STUBS,
        resolve = sym resolve,
    )
}

// SAFETY: each register that can hold an argument is saved round the call, and so is the return
// address. x16 holds none.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
extern "C" fn stubs() {
    std::arch::naked_asm!(
        ".rept {count}",
        "adr x16, .",
        "b 2f",
        ".endr",
        "2:",
        "sub sp, sp, 208",
        "str x30, [sp, 200]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "str q\\n, [sp, 16 * \\n]",
        "str x\\n, [sp, 128 + 8 * \\n]",
        ".endr",
        "str x8, [sp, 192]",
        "mov x0, x16",
        "bl {resolve}",
        "mov x16, x0",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "ldr q\\n, [sp, 16 * \\n]",
        "ldr x\\n, [sp, 128 + 8 * \\n]",
        ".endr",
        "ldp x8, x30, [sp, 192]",
        "add sp, sp, 208",
        "br x16",
        count = const STUBS,
        resolve = sym resolve,
    )
}

/// The layer is never loaded on another processor.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
extern "C" fn stubs() {
    resolve(0);
}
