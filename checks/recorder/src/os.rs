//! The system calls that `std` lacks, behind safe functions.

use libc::c_int;
use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A file of zeros that lives in memory, and that a child does not inherit.
pub(crate) fn memory_file(name: &CStr, size: u64) -> io::Result<File> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    checked(unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) })?;
    if limit.rlim_cur < size {
        let needed = size.div_ceil(1 << 20);
        return Err(io::Error::other(format!("`ulimit -f` must allow a file of {needed} MiB")));
    }
    // SAFETY: the name ends in NUL, and nothing else owns the new descriptor.
    let file = unsafe {
        File::from_raw_fd(checked(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC))?)
    };
    file.set_len(size)?;
    Ok(file)
}

/// Turns part of a file back into zeros that take no room.
pub(crate) fn discard(file: &File, Range { start, end }: Range<u64>) -> io::Result<()> {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::fallocate(file.as_raw_fd(), mode, start as _, (end - start) as _) })?;
    Ok(())
}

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
    pub fn hold() -> Signals {
        use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        let held = set_of(&[SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM]);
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
                // The one signal that cannot be passed on.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            }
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
            let number = checked(libc::sigtimedwait(&self.held, &mut info, &zeroed())).ok()?;
            Some(Signal { number, sender: (info.si_code <= 0).then(|| info.si_pid() as u32) })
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
            .any(|&it| libc::sigismember(&pending, it) == 1)
    }
}

/// Signals a child that has not been reaped, whose number no other process can have.
pub(crate) fn send_to_child(child: u32, signal: c_int) {
    // 0 and negative numbers would stand for whole groups.
    if let Ok(child @ 1..) = i32::try_from(child) {
        // SAFETY: it takes no pointer. A process that has ended needs no signal.
        unsafe { libc::kill(child, signal) };
    }
}

/// Makes this process the parent of those of its descendants that lose theirs.
pub(crate) fn adopt_orphans() -> bool {
    // SAFETY: it takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) == 0 }
}

pub(crate) fn has_children() -> bool {
    ended_child().is_ok()
}

/// A child that has ended, and how. It stays a zombie, so `/proc` can still be asked about it.
/// With no child at all, that is an error.
pub(crate) fn ended_child() -> io::Result<Option<(u32, ExitStatus)>> {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeros is a `siginfo_t`, and `waitid` fills in a child's fields or none.
    let (child, how, status) = unsafe {
        let mut info: libc::siginfo_t = zeroed();
        checked(libc::waitid(libc::P_ALL, 0, &mut info, options))?;
        (info.si_pid(), info.si_code, info.si_status())
    };
    let raw = if how == libc::CLD_EXITED { libc::W_EXITCODE(status, 0) } else { status };
    Ok((child != 0).then(|| (child as u32, ExitStatus::from_raw(raw))))
}

pub(crate) fn reap(child: u32) -> io::Result<()> {
    // SAFETY: the status may be NULL.
    checked(unsafe { libc::waitpid(child as i32, null_mut(), 0) }).map(drop)
}

/// The process that has locked a byte of the file, by its number in this PID namespace.
pub(crate) fn lock_owner(file: &File, byte: u64) -> Option<u32> {
    // SAFETY: all zeros is a `flock`, which is what this request reads and fills in.
    let lock = unsafe {
        let mut lock: libc::flock = zeroed();
        (lock.l_type, lock.l_start, lock.l_len) = (libc::F_WRLCK as _, byte as _, 1);
        checked(libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &raw mut lock)).ok()?;
        lock
    };
    (c_int::from(lock.l_type) != libc::F_UNLCK && lock.l_pid > 0).then_some(lock.l_pid as u32)
}

/// A hold on one process, whoever gets its number later. From Linux 6.15 it tells the process's
/// status even after another has reaped it.
pub(crate) struct PidFd(OwnedFd);

impl PidFd {
    pub fn of(process: u32) -> Option<PidFd> {
        // SAFETY: it takes no pointer, and nothing else owns the new descriptor.
        unsafe {
            let descriptor = checked(libc::syscall(libc::SYS_pidfd_open, process, 0) as c_int);
            Some(PidFd(OwnedFd::from_raw_fd(descriptor.ok()?)))
        }
    }

    pub fn send(&self, signal: c_int) {
        let (pidfd, info) = (self.0.as_raw_fd(), null::<libc::siginfo_t>());
        // SAFETY: the information may be NULL. A process that has ended needs no signal.
        unsafe { libc::syscall(libc::SYS_pidfd_send_signal, pidfd, signal, info, 0) };
    }

    pub fn status(&self) -> Option<ExitStatus> {
        let wanted = u64::from(libc::PIDFD_INFO_EXIT);
        // SAFETY: all zeros is a `pidfd_info`, which is what this request fills in.
        let info = unsafe {
            let mut info: libc::pidfd_info = zeroed();
            info.mask = wanted;
            checked(libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info)).ok()?;
            info
        };
        (info.mask & wanted != 0).then(|| ExitStatus::from_raw(info.exit_code))
    }
}

/// Ends this process as another did: with its status, or by its signal.
pub fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: the set is valid. The first call keeps this process from dumping core too.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
