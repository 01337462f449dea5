//! Lets the parent see a dying process's stacks. It then dies as it would have.

use crate::job::Dying;
use crate::process::SIGNALS;
use libc::{c_int, c_void};
use std::fs::File;
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// Where to say it, and this process's id. A process that the driver forks has another.
static PARENT: OnceLock<(File, i32)> = OnceLock::new();

/// Call it before the driver is loaded, whose own handlers then come first.
pub(super) fn announce_to(out: File) {
    PARENT.get_or_init(|| (out, std::process::id() as i32));
    // SAFETY: the actions are plain data, and outlive the calls. The sanitizers' function has
    // this type, and each handler does only what a signal handler may.
    unsafe {
        for (signal, _) in SIGNALS {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(signal, null(), &mut action);
            let ours = on_fault as *const () as usize;
            // Rust's own handler gives way. A sanitizer's, or a preloaded library's, stays.
            if action.sa_sigaction == libc::SIG_DFL || module(action.sa_sigaction) == module(ours) {
                (action.sa_sigaction, action.sa_flags) =
                    (ours, libc::SA_ONSTACK | libc::SA_SIGINFO);
                libc::sigaction(signal, &action, null_mut());
            }
        }
        libc::atexit(on_exit);
        let register = libc::dlsym(libc::RTLD_DEFAULT, c"__sanitizer_set_death_callback".as_ptr());
        if !register.is_null() {
            transmute::<*mut c_void, extern "C" fn(extern "C" fn())>(register)(on_exit);
        }
    }
}

/// Hands on what a rank has said.
pub(super) fn pass_on(dying: Dying) {
    if let Some((out, _)) = PARENT.get() {
        let _ = dying.write(&mut &*out);
    }
}

/// Where the file that has this address is loaded.
fn module(address: usize) -> *mut c_void {
    // SAFETY: `info` is plain data, and the address is only looked up.
    unsafe {
        let mut info: libc::Dl_info = zeroed();
        libc::dladdr(std::ptr::without_provenance(address), &mut info);
        info.dli_fbase
    }
}

extern "C" fn on_fault(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    announce(signal);
    // SAFETY: no memory is involved. The signal is blocked until the handler has returned.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Tenure itself never calls `exit` here.
extern "C" fn on_exit() {
    announce(0);
}

fn announce(signal: c_int) {
    // SAFETY: no memory is involved.
    let (process, thread) = unsafe { (libc::getpid(), libc::gettid()) };
    let Some((out, _)) = PARENT.get().filter(|(_, own)| *own == process) else { return };
    if (Dying { process, thread, signal }).write(&mut &*out).is_ok() {
        // SAFETY: no memory is involved. Sent to the process, it could let this thread run on.
        unsafe { libc::raise(libc::SIGSTOP) };
    }
}
