//! Ties this process to its parent, and readies it for a driver.

use crate::job::{Job, Role, SOCKET_FLAG};
use crate::{providers, sanitizer};
use rustix::event::{PollFd, PollFlags, poll};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

fn socket_in(argument: &OsStr) -> Option<&OsStr> {
    argument.as_bytes().strip_prefix(SOCKET_FLAG.as_bytes()).map(OsStr::from_bytes)
}

/// The arguments that start this program again, with no wrapper.
pub(super) fn plain_arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().skip(1).filter(|argument| socket_in(argument).is_none())
}

/// Under a wrapper, connects to the parent, and makes that the standard input.
pub(super) fn connect() -> io::Result<Option<OwnedFd>> {
    let last = std::env::args_os().next_back().unwrap_or_default();
    let Some(path) = socket_in(&last) else { return Ok(None) };
    // The parent watches and ends a group, which must not be the wrapper's. It fails only for the
    // leader of a session, which has a group of its own.
    let _ = rustix::process::setpgid(None, None);
    let socket = UnixStream::connect(path)?;
    // SAFETY: no memory is involved.
    if unsafe { libc::dup2(socket.as_raw_fd(), libc::STDIN_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Some(socket.into()))
}

/// Returns the only way left to write to the parent. Call it before any thread is started.
pub(super) fn isolate(job: &Job, socket: Option<OwnedFd>) -> io::Result<File> {
    set_environment(job);
    // With no parent left to remove shared memory, the provider's own handler must get to run.
    let has_files = job.driver.provider.as_deref().is_some_and(providers::shares_memory);
    let last_signal = if has_files { libc::SIGTERM } else { libc::SIGKILL };
    let is_wrapped = socket.is_some();
    let out = socket.map_or_else(|| io::stdout().as_fd().try_clone_to_owned(), Ok)?;
    // One byte is too little for a core file, and also stops dumps that are piped to a program.
    // But valgrind writes a file of its own unless the limit is 0.
    let limit = u64::from(job.announces_death || !is_wrapped && job.role != Role::Rank);
    let no_core = libc::rlimit { rlim_cur: limit, rlim_max: limit };
    // SAFETY: `no_core` outlives the call, and nothing has used C's `stdout` yet.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        // A crash would lose what a buffer holds.
        libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IONBF, 0);
        if libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) < 0
            || libc::prctl(libc::PR_SET_PDEATHSIG, last_signal as libc::c_ulong) < 0
        {
            return Err(io::Error::last_os_error());
        }
    }
    if is_wrapped {
        end_with(out.try_clone()?, last_signal)?;
    } else if std::os::unix::process::parent_id() != job.parent {
        return Err(io::Error::other("the parent process is gone"));
    }
    Ok(out.into())
}

/// It is done here, where no wrapper can undo it.
pub(super) fn set_environment(job: &Job) {
    // SAFETY: this is the process's only thread.
    let set = |name: &str, value: Option<&OsStr>| unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    };
    if std::env::var_os("RUSTICL_ENABLE").is_none() {
        // Otherwise rusticl shows no device at all.
        set("RUSTICL_ENABLE", Some("llvmpipe".as_ref()));
    }
    if let Some(provider) = &job.driver.provider {
        providers::confine(provider, |name, value| set(name, value.map(OsStr::new)));
    }
    if let Some(runtime) = &job.driver.sanitizer {
        // A linker that the driver starts would fail for its own leaks.
        set(sanitizer::PRELOAD, sanitizer::preload_without(runtime).as_deref());
    }
}

/// The kernel tells only of the wrapper's death. The parent's shows as a socket that has closed.
fn end_with(socket: OwnedFd, signal: libc::c_int) -> io::Result<()> {
    let watch = move || {
        while poll(&mut [PollFd::new(&socket, PollFlags::empty())], None).is_err() {}
        // SAFETY: no memory is involved, and this process leads its group.
        unsafe { libc::killpg(libc::getpid(), signal) };
    };
    std::thread::Builder::new().name("tenure-watch".to_owned()).spawn(watch).map(drop)
}
