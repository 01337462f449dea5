//! Extension functions, which a program fetches by name and then calls past the loader.
//!
//! Their arguments are unknown, so their calls cannot be recorded. But the judge must hear that
//! there has been one. The program gets a stub, which says so and then jumps to the real function
//! with the registers and the stack as they were.

use crate::session::Session;
use crate::wire::{Draft, Tag};
use crate::{peek, stacks};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

const STUBS: usize = 2048;
const STUB_SIZE: usize = if cfg!(target_arch = "x86_64") { 16 } else { 8 };

/// What each stub stands for. An entry is set once, and never freed.
static FETCHED: [AtomicPtr<Extension>; STUBS] = [const { AtomicPtr::new(null_mut()) }; STUBS];

struct Extension {
    function: usize,
    name: Box<[u8]>,
    /// The number of the session that has been told of a call. A forked child has another.
    told: AtomicU64,
}

impl Extension {
    fn tell(&self, session: &Session) {
        if self.told.load(Acquire) != session.number.into() {
            let mut body = Draft::new();
            body.list(Ok(&self.name));
            session.note(Tag::Extension, body.words());
            self.told.store(session.number.into(), Release);
        }
    }
}

/// What to hand the program for a function that it has looked up under the name at `name`.
#[cold]
pub(crate) fn stand_in(session: &Session, name: usize, function: usize) -> usize {
    // For some extensions a loader hands out its own entry points, and those lead to the layer.
    if stacks::is_in_loader(function) {
        return function;
    }
    let name = peek::terminated(name, 1, &[0]).unwrap_or_default();
    let new = Box::into_raw(Box::new(Extension {
        function,
        name: name.into(),
        told: AtomicU64::new(u64::MAX),
    }));
    let mut found = None;
    for (index, entry) in FETCHED.iter().enumerate() {
        let stub = stubs as *const () as usize + index * STUB_SIZE;
        let Err(old) = entry.compare_exchange(null_mut(), new, AcqRel, Acquire) else {
            return stub;
        };
        // SAFETY: an entry that is not NULL is never freed.
        let old = unsafe { &*old };
        if old.function == function && *old.name == *name {
            found = Some(stub);
            break;
        }
    }
    // SAFETY: it came from a box, and no entry has taken it.
    let unused = unsafe { Box::from_raw(new) };
    found.unwrap_or_else(|| {
        // With no stub left, a call has to be assumed.
        unused.tell(session);
        function
    })
}

/// Gives the real function for an address within a stub.
extern "C" fn resolve(within_stub: usize) -> usize {
    let index = (within_stub - stubs as *const () as usize) / STUB_SIZE;
    // SAFETY: a stub is handed out only once its entry is set.
    let extension = unsafe { &*FETCHED[index].load(Acquire) };
    if let Some(session) = Session::get() {
        extension.tell(session);
    }
    extension.function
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
