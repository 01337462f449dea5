//! System calls that leave `errno` alone, and need nothing of the C library.

use super::IS_X86;
use std::ffi::CStr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

const CLOSE_RANGE: usize = 436;
const FACCESSAT: usize = if IS_X86 { 269 } else { 48 };
const FUTEX: usize = if IS_X86 { 202 } else { 98 };
const GETPID: usize = if IS_X86 { 39 } else { 172 };
const GETTID: usize = if IS_X86 { 186 } else { 178 };
const MINCORE: usize = if IS_X86 { 27 } else { 232 };
const SIGACTION: usize = if IS_X86 { 13 } else { 134 };
const SIGPROCMASK: usize = if IS_X86 { 14 } else { 135 };
const TGKILL: usize = if IS_X86 { 234 } else { 131 };
const ENOENT: isize = -2;
const ENOMEM: isize = -12;

/// Gives the result, or the error negated.
///
/// # Safety
/// The arguments must suit the call.
unsafe fn call(number: usize, args: [usize; 4]) -> isize {
    let result;
    // SAFETY: this is the kernel's calling convention, and the rest is the caller's promise.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("syscall", inlateout("rax") number => result, in("rdi") args[0],
            in("rsi") args[1], in("rdx") args[2], in("r10") args[3], lateout("rcx") _,
            lateout("r11") _, options(nostack));
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("svc 0", in("x8") number, inlateout("x0") args[0] => result,
            in("x1") args[1], in("x2") args[2], in("x3") args[3], options(nostack));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        result = (-1, number, args).0;
    }
    result
}

/// Whether nothing at all is mapped at the page that starts here.
pub fn is_unmapped(page: usize) -> bool {
    let mut residence = 0_u8;
    // SAFETY: the kernel writes one byte for the one page.
    unsafe { call(MINCORE, [page, 1, &raw mut residence as usize, 0]) == ENOMEM }
}

/// Sleeps while `word` is `expected`, until it is woken, a signal comes or `limit` has passed.
pub fn sleep_on(word: &AtomicU32, expected: u32, limit: Duration) {
    let limit = [limit.as_secs() as usize, limit.subsec_nanos() as usize];
    // SAFETY: FUTEX_WAIT only reads the word and the timespec.
    unsafe { call(FUTEX, [word.as_ptr() as usize, 0, expected as usize, limit.as_ptr() as usize]) };
}

/// Wakes every thread, of any process, that sleeps on `word`.
pub fn wake(word: &AtomicU32) {
    // SAFETY: FUTEX_WAKE only takes the word's address.
    unsafe { call(FUTEX, [word.as_ptr() as usize, 1, i32::MAX as usize, 0]) };
}

/// `path` is absolute.
pub fn exists(path: &CStr) -> bool {
    // SAFETY: the kernel only reads the path.
    unsafe { call(FACCESSAT, [0, path.as_ptr() as usize, 0, 0]) != ENOENT }
}

/// Gives this process an empty table of descriptors, in place of one that it shares.
pub fn drop_descriptors() -> bool {
    const UNSHARE: usize = 2;
    // SAFETY: no descriptor is closed in the table that another process goes on using.
    unsafe { call(CLOSE_RANGE, [0, u32::MAX as usize, UNSHARE, 0]) == 0 }
}

/// Sends this thread a SIGTRAP, even if it blocks that. A fatal one gets past a handler too.
#[inline(always)]
pub fn trap(is_fatal: bool) {
    const SIGTRAP: usize = 5;
    const UNBLOCK: usize = 1;
    const SET_MASK: usize = 2;
    let (default_action, only_trap, mut mask) = ([0_usize; 4], 1_u64 << (SIGTRAP - 1), 0_u64);
    // SAFETY: the kernel reads an action and masks of the sizes given, and writes only `mask`.
    unsafe {
        if is_fatal {
            call(SIGACTION, [SIGTRAP, default_action.as_ptr() as usize, 0, 8]);
        }
        call(SIGPROCMASK, [UNBLOCK, &raw const only_trap as usize, &raw mut mask as usize, 8]);
        let [process, thread] = [GETPID, GETTID].map(|number| call(number, [0; 4]) as usize);
        call(TGKILL, [process, thread, SIGTRAP, 0]);
        call(SIGPROCMASK, [SET_MASK, &raw const mask as usize, 0, 8]);
    }
}
