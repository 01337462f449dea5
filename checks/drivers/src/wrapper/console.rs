//! A wrapper's input and output, which are the user's. The output is also kept for a finding.

use crate::output::{Capture, harmless};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// How much of one run's output a log is given.
const MAX_LOGGED: usize = 1 << 20;

/// While it lives, Ctrl-C is for the wrapper alone, as it is under a shell.
pub(super) struct CtrlC(libc::sigaction);

/// On a terminal the wrapper shares this process's group, since only that may read from it.
pub(super) fn spawn(
    mut command: Command,
    is_seen: bool,
) -> io::Result<(Child, Capture, Option<CtrlC>)> {
    let has_keyboard = is_seen && io::stdin().is_terminal();
    let has_screen = has_keyboard && io::stderr().is_terminal();
    let (ours, theirs) = if has_screen { terminal()? } else { pipe()? };
    command.stdin(if is_seen { Stdio::inherit() } else { Stdio::null() });
    command.stdout(theirs.try_clone()?).stderr(theirs);
    if !has_keyboard {
        command.process_group(0);
    }
    let child = command.spawn()?;
    let mut room = if is_seen { MAX_LOGGED } else { 0 };
    let echo = move |piece: &[u8]| {
        let _ = if has_screen { io::stderr().write_all(piece) } else { log(piece, &mut room) };
    };
    Ok((child, Capture::of(File::from(ours), echo), has_keyboard.then(CtrlC::ignore)))
}

fn log(piece: &[u8], room: &mut usize) -> io::Result<()> {
    if *room == 0 {
        return Ok(());
    }
    *room = room.saturating_sub(piece.len());
    let end = if *room == 0 { "\n[the rest of this run's output is not shown]\n" } else { "" };
    write!(io::stderr(), "{}{end}", harmless(piece))
}

fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))
}

/// Like a pipe, but a debugger takes it for the user's screen.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    // The real terminal translates line ends.
    let mut modes = tcgetattr(&theirs)?;
    modes.make_raw();
    tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    tcsetwinsize(&theirs, tcgetwinsize(io::stderr())?)?;
    Ok((ours, theirs))
}

#[allow(unsafe_code)]
impl CtrlC {
    fn ignore() -> CtrlC {
        // SAFETY: both actions are plain data, and outlive the call.
        unsafe {
            let (mut ignore, mut before): (libc::sigaction, _) = std::mem::zeroed();
            ignore.sa_sigaction = libc::SIG_IGN;
            libc::sigaction(libc::SIGINT, &ignore, &mut before);
            CtrlC(before)
        }
    }
}

#[allow(unsafe_code)]
impl Drop for CtrlC {
    fn drop(&mut self) {
        // SAFETY: it is the action that was in place.
        unsafe { libc::sigaction(libc::SIGINT, &self.0, std::ptr::null_mut()) };
    }
}
