//! The signals that this process takes on the program's behalf. rustix has no signal masks or actions.

use libc::c_int;
use rustix::process::{self, DumpableBehavior};
use std::io;
use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Whether this process was started with SIGPIPE ignored. Rust ignores it before `main`.
static IGNORED_BROKEN_PIPES: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_broken_pipes() {
        // SAFETY: all zeros is a `sigaction`, and a NULL new action only asks for the old one.
        let action = unsafe {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(libc::SIGPIPE, null(), &mut action);
            action
        };
        IGNORED_BROKEN_PIPES.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
    }
    note_broken_pipes
};

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: all zeros is a set, and both calls only write to it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Holds back the signals that are meant for the program, until they are asked for.
pub(crate) struct Signals {
    held: libc::sigset_t,
    original_mask: libc::sigset_t,
    original_child_action: libc::sighandler_t,
}

pub(crate) struct Signal {
    pub number: c_int,
    /// The process that sent it. A terminal is none, and signals the whole foreground group.
    pub sender: Option<u32>,
}

impl Signals {
    /// `own` is one more, which is meant for this process.
    pub fn hold(own: Option<c_int>) -> Signals {
        use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        let forwarded = [SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM];
        let held = set_of(&[&forwarded, own.as_slice()].concat());
        let mut original_mask = set_of(&[]);
        // SAFETY: both sets are valid. With SIGCHLD ignored there would be no status to wait for.
        let original_child_action = unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut original_mask);
            libc::signal(libc::SIGCHLD, libc::SIG_DFL)
        };
        Signals { held, original_mask, original_child_action }
    }

    /// Starts the program with its signals as they were when this process started.
    pub fn spawn(&self, command: &mut Command) -> io::Result<u32> {
        let (mask, child_action) = (self.original_mask, self.original_child_action);
        let restore = move || {
            // SAFETY: these calls are safe between fork and exec, and the set is valid.
            unsafe {
                if IGNORED_BROKEN_PIPES.load(Relaxed) {
                    libc::signal(libc::SIGPIPE, libc::SIG_IGN);
                }
                libc::signal(libc::SIGCHLD, child_action);
                libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
            }
            // The one signal that cannot be passed on.
            let _ = process::set_parent_process_death_signal(Some(process::Signal::KILL));
            Ok(())
        };
        // SAFETY: `restore` neither allocates nor locks.
        unsafe { command.pre_exec(restore) }.spawn().map(|child| child.id())
    }

    pub fn next(&self) -> Option<Signal> {
        // SAFETY: all zeros is a `siginfo_t` and a time of 0, and a signal that `kill` or
        // `sigqueue` sent has a sender.
        unsafe {
            let mut info: libc::siginfo_t = zeroed();
            let number = libc::sigtimedwait(&self.held, &mut info, &zeroed());
            let sender = (info.si_code <= 0).then(|| info.si_pid() as u32);
            (number > 0).then_some(Signal { number, sender })
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        while self.next().is_some() {}
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.original_mask, null_mut()) };
    }
}

/// Whether a signal that would end this process is being held.
pub(crate) fn is_asked_to_end() -> bool {
    let mut pending = set_of(&[]);
    // SAFETY: the set is valid, and so are the signals' numbers.
    unsafe {
        libc::sigpending(&mut pending);
        [libc::SIGHUP, libc::SIGINT, libc::SIGTERM]
            .iter()
            .any(|&signal| libc::sigismember(&pending, signal) == 1)
    }
}

/// Ends this process as another did: with its status, or by its signal.
pub fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // The program's core file is the one that matters.
        let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        // SAFETY: the set is valid.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
