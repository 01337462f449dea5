//! The system calls on files and processes that `std` lacks.

use libc::c_int;
use rustix::fs::{self, FallocateFlags, MemfdFlags};
use rustix::process::{self, Flock, FlockType, Pid, Resource, Signal, WaitOptions};
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// A file of zeros that lives in memory, and that a child does not inherit.
pub(crate) fn memory_file(name: &str, size: u64) -> io::Result<File> {
    if process::getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < size) {
        let needed = size.div_ceil(1 << 20);
        return Err(io::Error::other(format!("`ulimit -f` must allow a file of {needed} MiB")));
    }
    let file = File::from(fs::memfd_create(name, MemfdFlags::CLOEXEC)?);
    file.set_len(size)?;
    Ok(file)
}

/// Turns part of a file back into zeros that take no room.
pub(crate) fn discard(file: &File, Range { start, end }: Range<u64>) -> io::Result<()> {
    let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    Ok(fs::fallocate(file, mode, start, end - start)?)
}

/// The process that has locked a byte of the file, by its number in this PID namespace.
pub(crate) fn lock_owner(file: &File, byte: u64) -> Option<u32> {
    let wanted = Flock { start: byte, length: 1, ..FlockType::WriteLock.into() };
    Some(process::fcntl_getlk(file, &wanted).ok()??.pid?.as_raw_pid() as u32)
}

/// `None` for 0 and negative numbers, which would stand for whole groups.
fn pid(process: u32) -> Option<Pid> {
    Pid::from_raw(process.try_into().ok()?)
}

/// Signals a child that has not been reaped, whose number no other process can have.
pub(crate) fn send_to_child(child: u32, signal: c_int) {
    if let Some((child, signal)) = pid(child).zip(Signal::from_named_raw(signal)) {
        // A process that has ended needs no signal.
        let _ = process::kill_process(child, signal);
    }
}

/// Makes this process the parent of those of its descendants that lose theirs.
pub(crate) fn adopt_orphans() -> bool {
    process::set_child_subreaper(Some(process::getpid())).is_ok()
}

pub(crate) fn has_children() -> bool {
    ended_child().is_ok()
}

/// A child that has ended, and how. It stays a zombie, so `/proc` can still be asked about it.
/// With no child at all, that is an error.
#[allow(unsafe_code, reason = "rustix's `waitid` does not say which child it is")]
pub(crate) fn ended_child() -> io::Result<Option<(u32, ExitStatus)>> {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeros is a `siginfo_t`, and `waitid` fills in a child's fields or none.
    let (child, how, status) = unsafe {
        let mut info: libc::siginfo_t = zeroed();
        if libc::waitid(libc::P_ALL, 0, &mut info, options) < 0 {
            return Err(io::Error::last_os_error());
        }
        (info.si_pid(), info.si_code, info.si_status())
    };
    let raw = if how == libc::CLD_EXITED { libc::W_EXITCODE(status, 0) } else { status };
    // A thread that is stopped for its stack is reported too.
    Ok((child != 0 && how != libc::CLD_TRAPPED).then(|| (child as u32, ExitStatus::from_raw(raw))))
}

pub(crate) fn reap(child: u32) -> io::Result<()> {
    Ok(process::waitpid(pid(child), WaitOptions::empty()).map(drop)?)
}
