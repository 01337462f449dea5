//! Runs a process, and measures it.

use anyhow::Context;
use std::io::{Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;
use wait4::Wait4;

pub struct Run {
    pub status: ExitStatus,
    pub output: String,
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: f64,
}

pub fn run(command: &mut Command) -> anyhow::Result<Run> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let start = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
    let ended = child.wait4()?;
    let seconds = start.elapsed().as_secs_f64();

    let mut output = String::new();
    log.rewind()?;
    log.read_to_string(&mut output)?;
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok(Run {
        status: ended.status,
        output,
        seconds,
        cpu_seconds,
        peak_bytes: ended.rusage.maxrss as f64,
    })
}

impl Run {
    pub fn mebibytes(&self) -> f64 {
        self.peak_bytes / f64::from(1 << 20)
    }
}
