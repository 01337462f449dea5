//! Runs a driver's process under a command of the user's, such as gdb or valgrind.
//!
//! The wrapper is then the child, and the *guest* is the process that loads the driver. The two may
//! be one. A debugger may start a guest several times.

mod console;

use crate::job::SOCKET_FLAG;
use crate::output::{Capture, Output};
use crate::process::signal_named;
use console::CtrlC;
use procfs::process::Process;
use std::ffi::OsString;
use std::io;
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tempfile::TempDir;
use tenure_inspect::PidFd;

/// The dynamic linker reads a run path a word at a time, past its end. valgrind takes that for an
/// error, which would be laid at the door of any driver that has one.
const SUPPRESSION: &str =
    "{\nrun-path\nMemcheck:Addr8\nobj:*/ld-*.so*\nobj:*/ld-*.so*\nobj:*/ld-*.so*\n}\n";
const VALGRIND_OPTIONS: &str = "VALGRIND_OPTS";

#[derive(Clone, Debug)]
pub(crate) struct Wrapper {
    /// There is at least one.
    pub words: Vec<String>,
    /// Nothing else ends the wait for a person at a debugger.
    pub interrupted: Arc<AtomicBool>,
}

/// A wrapper that has been started.
pub(crate) struct Wrapped {
    wrapper: Wrapper,
    listener: UnixListener,
    /// Only this user can reach the socket in it.
    _directory: TempDir,
    ctrl_c: Option<CtrlC>,
    pub guest: Option<Guest>,
}

pub(crate) struct Guest {
    /// It leads a process group.
    pub process: Process,
    pidfd: Option<PidFd>,
    pub socket: UnixStream,
    /// A debugger or the like has it.
    pub is_traced: bool,
    /// Another program runs its code, as valgrind does.
    pub is_emulated: bool,
}

impl Wrapper {
    /// Starts it on these arguments. Unless it `is_seen`, it gets no input and shows nothing.
    pub fn start(
        &self,
        arguments: Vec<OsString>,
        is_seen: bool,
    ) -> io::Result<(Child, Capture, Wrapped)> {
        let directory = tempfile::Builder::new().prefix("tenure-").tempdir()?;
        let path = directory.path().join("socket");
        let listener = UnixListener::bind(&path)?;
        listener.set_nonblocking(true)?;
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(arguments);
        command.arg(OsString::from_iter([SOCKET_FLAG.as_ref(), path.as_os_str()]));
        let suppressions = directory.path().join("valgrind.supp");
        // The variable has no way to quote a blank.
        if !suppressions.to_string_lossy().contains(char::is_whitespace) {
            std::fs::write(&suppressions, SUPPRESSION)?;
            let own = std::env::var_os(VALGRIND_OPTIONS).unwrap_or_default();
            command.env(
                VALGRIND_OPTIONS,
                OsString::from_iter([own, " --suppressions=".into(), suppressions.into()]),
            );
        }
        let (child, capture, ctrl_c) = console::spawn(command, is_seen)?;
        let wrapper = self.clone();
        Ok((
            child,
            capture,
            Wrapped { wrapper, listener, _directory: directory, ctrl_c, guest: None },
        ))
    }
}

impl Wrapped {
    pub fn name(&self) -> &str {
        &self.wrapper.words[0]
    }

    pub fn is_interrupted(&self) -> bool {
        self.wrapper.interrupted.load(Relaxed)
    }

    /// Whether the wrapper has started a new guest. `program` is the file that this should run.
    pub fn accept(&mut self, program: &Path) -> bool {
        let Some(guest) =
            self.listener.accept().ok().and_then(|(socket, _)| Guest::of(socket, program))
        else {
            return false;
        };
        if !guest.is_traced {
            // Only a debugger has a use for it.
            self.ctrl_c = None;
        }
        self.guest = Some(guest);
        true
    }

    /// Takes Ctrl-C back, and with it any that has ended the wrapper.
    pub fn end(&mut self, status: Option<ExitStatus>) {
        if self.ctrl_c.take().is_some()
            && status.and_then(|status| status.signal()) == Some(libc::SIGINT)
        {
            self.wrapper.interrupted.store(true, Relaxed);
        }
    }

    /// How the guest ended, given how the wrapper with this id did. The wrapper's own status says
    /// little: gdb's is 1 after a `bt` that found no process, and 0 after a crash.
    pub fn guests_status(
        &self,
        id: u32,
        own: Option<ExitStatus>,
        output: &Output,
    ) -> Option<ExitStatus> {
        let guest = self.guest.as_ref()?;
        if guest.process.pid as u32 == id {
            return own;
        }
        let is_killed = |status: &ExitStatus| status.signal() == Some(libc::SIGKILL);
        let exact = guest.pidfd.as_ref().and_then(PidFd::status);
        // A debugger kills a process that has crashed, before the signal can end it.
        let stop = output.signal.as_deref().filter(|_| guest.is_traced).and_then(signal_named);
        // Before Linux 6.15 only a process's own parent learns how it ended.
        let is_guests = |status: &ExitStatus| {
            status.signal().is_some() || !guest.is_traced && output.summary.is_some()
        };
        (exact.filter(|status| !is_killed(status)))
            .or(stop.map(ExitStatus::from_raw))
            .or(exact)
            .or(own.filter(is_guests))
            .or(Some(ExitStatus::from_raw(libc::SIGKILL)))
    }
}

impl Guest {
    fn of(socket: UnixStream, program: &Path) -> Option<Guest> {
        let id = rustix::net::sockopt::socket_peercred(&socket).ok()?.pid.as_raw_pid();
        let (pidfd, process) = (PidFd::of(id as u32), Process::new(id).ok()?);
        let is_traced = process.status().ok()?.tracerpid != 0;
        let is_emulated = process.exe().ok()? != program;
        Some(Guest { process, pidfd, socket, is_traced, is_emulated })
    }

    pub fn has_died(&self) -> bool {
        !self.process.stat().is_ok_and(|stat| stat.state != 'Z' || stat.num_threads > 1)
    }

    /// With no more orders to wait for, it exits by itself.
    pub fn dismiss(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Signals it, or with `is_group` all that it has started too, if its id is still its own.
    #[allow(unsafe_code)]
    pub fn send(&self, signal: libc::c_int, is_group: bool) {
        if self.process.stat().is_ok() {
            let id = self.process.pid;
            // SAFETY: no memory is involved.
            unsafe { libc::kill(if is_group { -id } else { id }, signal) };
        }
    }
}
