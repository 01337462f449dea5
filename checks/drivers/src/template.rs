//! A process that has loaded libfabric and done nothing else, from which each host is forked.
//!
//! Some builds of libfabric take far longer to load than a scenario takes to run. Loading starts no
//! thread and opens nothing, so a copy is as good as a new process. That is not so in OpenCL.
//!
//! The parent sends a new host's three standard streams over a socket, and is answered with its id.

use crate::Launcher;
use crate::job::{Job, Role};
use crate::process::{adopt_orphans, line_of};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use std::collections::HashMap;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Enough for loading on a machine that is very busy.
const ANSWER_WAIT: Duration = Duration::from_secs(60);

const UNPOISONED: &str = "no thread unwinds";

/// The template of each provider that has been asked for. It is None once it has failed.
#[derive(Debug, Default)]
pub(crate) struct Templates(Mutex<HashMap<String, Arc<Mutex<Option<Template>>>>>);

/// It ends by itself when its socket closes.
#[derive(Debug)]
struct Template {
    child: Child,
    socket: UnixStream,
}

impl Templates {
    /// The id of a new child that leads a group, and waits for its job on the first of `streams`.
    ///
    /// With None, start one in the usual way. If the library is at fault, that will show why.
    pub fn fork(&self, launcher: &Launcher, job: &Job, streams: &[OwnedFd; 3]) -> Option<u32> {
        let provider = job.driver.provider.clone().filter(|_| job.role == Role::Host)?;
        let start = || Arc::new(Mutex::new(Template::start(launcher, job).ok()));
        let slot = self.0.lock().expect(UNPOISONED).entry(provider).or_insert_with(start).clone();
        let mut slot = slot.lock().expect(UNPOISONED);
        slot.as_mut()?.fork(streams).map_err(|_| *slot = None).ok()
    }
}

impl Template {
    fn start(launcher: &Launcher, job: &Job) -> io::Result<Template> {
        adopt_orphans();
        let (mut socket, its) = UnixStream::pair()?;
        socket.set_read_timeout(Some(ANSWER_WAIT))?;
        let mut command = launcher.command(&job.driver);
        command.stdin(OwnedFd::from(its)).stdout(Stdio::null()).stderr(Stdio::null());
        socket.write_all(line_of(&Job { role: Role::Template, ..job.clone() }).as_bytes())?;
        Ok(Template { child: command.spawn()?, socket })
    }

    fn fork(&mut self, streams: &[OwnedFd; 3]) -> io::Result<u32> {
        // It reads its job through a buffer, which would drop streams that were sent too soon.
        self.socket.read_exact(&mut [0])?;
        let streams = streams.each_ref().map(AsFd::as_fd);
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(&streams));
        sendmsg(&self.socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
        let mut id = [0; size_of::<u32>()];
        self.socket.read_exact(&mut id)?;
        Ok(u32::from_ne_bytes(id))
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
