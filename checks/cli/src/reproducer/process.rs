//! Runs a compiler or a program, bounded in time and in what is kept of its output.

use crate::interrupt;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// How much of each end of the output is kept.
const KEPT: u64 = 8 << 10;
/// A process that prints more than this is ended.
const FLOOD: u64 = 64 << 20;
/// In which libfabric can remove its shared memory.
const GRACE: Duration = Duration::from_millis(300);

pub struct Ended {
    /// None if it had to be ended.
    pub status: Option<ExitStatus>,
    pub output: String,
}

/// Nothing that the command has started outlives it.
pub fn run(command: &mut Command, limit: Duration) -> io::Result<Ended> {
    let log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut child = command.process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    // It is not reaped here, so its id stays its own until the last signal has been sent.
    let look = || {
        waitid(
            WaitId::Pid(group),
            WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT,
        )
    };
    let ends_unless = |gives_up: &dyn Fn() -> bool| -> io::Result<bool> {
        while look()?.is_none() {
            if gives_up() {
                return Ok(false);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(true)
    };
    let (began, length) = (Instant::now(), || log.metadata().map_or(0, |file| file.len()));
    let has_ended =
        ends_unless(&|| began.elapsed() > limit || interrupt::is_requested() || length() > FLOOD)?;
    if !has_ended {
        _ = kill_process_group(group, Signal::TERM);
        let warned = Instant::now();
        ends_unless(&|| warned.elapsed() > GRACE)?;
    }
    _ = kill_process_group(group, Signal::KILL);
    let status = child.wait()?;

    let read = |start: u64, end: u64| -> io::Result<String> {
        let mut bytes = vec![0; (end - start) as usize];
        log.read_exact_at(&mut bytes, start)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let output = match length() {
        length if length <= 2 * KEPT => read(0, length)?,
        length => format!("{}\n...\n{}", read(0, KEPT)?, read(length - KEPT, length)?),
    };
    Ok(Ended { status: has_ended.then_some(status), output })
}
