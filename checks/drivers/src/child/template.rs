//! The life of a [template](crate::template).

use super::{fabric, isolation, leave};
use crate::job::Job;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, WaitOptions, setpgid, waitpid};
use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// Returns only in a copy of this process, which has streams of its own and a job to read.
pub(super) fn serve(job: &Job) -> io::Result<()> {
    isolation::set_environment(job);
    let library = job.driver.library.as_deref().zip(job.driver.provider.as_deref());
    let (library, provider) = library.ok_or_else(|| io::Error::other("it is no provider"))?;
    fabric::open(library, provider, false).map_err(io::Error::other)?;
    if std::fs::read_dir("/proc/self/task")?.count() > 1 {
        return Err(io::Error::other("a copy would lack the library's threads"));
    }
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    loop {
        socket.write_all(&[0])?;
        let streams = receive(&socket)?;
        match fork_orphan()? {
            Some(id) => socket.write_all(&id)?,
            None => return (0..).zip(&streams).try_for_each(|(place, own)| replace(place, own)),
        }
    }
}

fn receive(socket: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = RecvAncillaryBuffer::new(&mut room);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
    match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(streams)) => Ok(streams.collect()),
        _ => Err(io::Error::other("the parent process is gone")),
    }
}

/// Gives the new process's id, or None in that process. It is forked by a go-between that ends at
/// once, so the parent adopts it, and can then watch and reap it like any other child.
fn fork_orphan() -> io::Result<Option<[u8; 4]>> {
    let (mut from_between, mut to_template) = io::pipe()?;
    let Some(between) = fork()? else {
        let Some(orphan) = fork()? else { return Ok(None) };
        setpgid(Some(orphan), Some(orphan))?;
        to_template.write_all(&orphan.as_raw_nonzero().get().to_ne_bytes())?;
        leave(0)
    };
    drop(to_template);
    waitpid(Some(between), WaitOptions::empty())?;
    let mut id = [0; 4];
    from_between.read_exact(&mut id)?;
    Ok(Some(id))
}

fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, so the copy finds no lock held.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

fn replace(standard_stream: libc::c_int, with: &OwnedFd) -> io::Result<()> {
    // SAFETY: no memory is involved.
    match unsafe { libc::dup2(with.as_raw_fd(), standard_stream) } {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
