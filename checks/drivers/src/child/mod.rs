//! The process in which a driver runs.
//!
//! Its foreign calls are sound for a legal scenario on a correct driver. Running the other kinds
//! is its purpose, and the reason why it is a process of its own.

#[macro_use]
mod dispatch;

mod calibration;
mod callbacks;
mod calls;
mod dying;
mod fabric;
mod host;
mod isolation;
mod library;
mod loader;
mod pacing;
mod pipe;
mod probe;
mod reference;
mod template;
mod vendor;

use crate::job::{Handshake, INTERNAL_ERROR, Job, Role, Script};
use host::{Host, Stage};
pub(crate) use reference::has_fault;
use std::fs::File;
use std::io::{self, Write};
use std::panic::PanicHookInfo;

/// Does the job that a [`crate::Launcher`] writes to standard input, then ends the process.
pub fn child_main() -> ! {
    std::panic::set_hook(Box::new(on_panic));
    match work() {
        Ok(()) => leave(0),
        Err(error) => give_up(&error),
    }
}

fn work() -> io::Result<()> {
    let socket = isolation::connect()?;
    let mut job = read_job()?;
    if job.role == Role::Template {
        template::serve(&job)?;
        job = read_job()?;
    }
    let mut out = isolation::isolate(&job, socket)?;
    if job.announces_death {
        dying::announce_to(out.try_clone()?);
    }
    if job.role == Role::Rank {
        return fabric::serve(&job, out).map_err(io::Error::other);
    }
    let mut host = match Host::load(job) {
        Ok(host) => host,
        Err(reason) => return send_handshake(&mut out, Err(reason)),
    };
    send_handshake(&mut out, Ok(host.capabilities.clone()))?;

    // Callbacks may outlive a scenario's threads. The parent decides when a run is over.
    let mut previous: Option<Stage> = None;
    for (number, order) in io::stdin().lines().enumerate() {
        let script: Script = serde_json::from_str(&order?)?;
        previous.take().into_iter().for_each(Stage::clear);
        let stage = host.stage(&script, number, out.try_clone()?)?;
        stage.run();
        previous = Some(stage);
    }
    Ok(())
}

fn read_job() -> io::Result<Job> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn send_handshake(out: &mut File, handshake: Handshake) -> io::Result<()> {
    out.write_all(format!("{}\n", serde_json::to_string(&handshake)?).as_bytes())
}

/// A fault of ours must not look like a crash of the driver's, nor the other way round.
fn on_panic(panic: &PanicHookInfo) {
    // Our own panics never get to unwind. So this is a driver's exception, in a callback's call.
    if panic.to_string().ends_with("cannot unwind") {
        std::process::abort();
    }
    give_up(panic)
}

fn give_up(reason: &dyn std::fmt::Display) -> ! {
    let _ = writeln!(io::stderr(), "{reason}");
    leave(INTERNAL_ERROR)
}

/// Skips exit handlers, in which drivers with live threads tend to crash or hang.
fn leave(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
