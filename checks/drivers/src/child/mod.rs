//! The process in which a driver runs.
//!
//! Its foreign calls are sound for a legal scenario on a correct driver. Running the other kinds
//! is its purpose, and the reason why it is a process of its own.

#[macro_use]
mod library;

mod calibration;
mod callbacks;
mod calls;
mod commands;
mod creation;
mod fabric;
mod loader;
mod pacing;
mod probe;
mod queries;
mod reference;
mod vendor;

use crate::job::{Greeting, Job, OWN_FAULT};
use crate::providers::shares_memory;
use crate::{Capabilities, Driver};
use fabric::{Fabric, Settling, Setup};
use pacing::Pacing;
pub use probe::parse_version;
pub use queries::number as query_number;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use tenure_judge::{Record, Turn};
use tenure_reference::{AnyReference, Std};
use tenure_runner::{Embedded, Recorder, Runner};
use vendor::Vendor;

/// Does the job that a [`crate::Launcher`] writes to standard input, then ends the process.
pub fn child_main() -> ! {
    // A fault of ours must not look like a crash of the driver's.
    std::panic::set_hook(Box::new(|panic| give_up(panic)));
    match work() {
        Ok(()) => leave(0),
        Err(error) => give_up(&error),
    }
}

/// A driver, once it has been loaded.
enum Loaded {
    Reference,
    Vendor(Box<library::Platform>),
    Provider(fabric::Library),
}

fn load(driver: &Driver) -> Result<(Loaded, Capabilities), String> {
    match (&driver.library, &driver.provider) {
        (None, _) => Ok((Loaded::Reference, reference::capabilities())),
        (Some(path), None) => probe::open(path).map(|(it, can)| (Loaded::Vendor(it.into()), can)),
        (Some(path), Some(provider)) => {
            fabric::open(path, provider).map(|(it, can)| (Loaded::Provider(it), can))
        }
    }
}

fn work() -> io::Result<()> {
    let job: Job = serde_json::from_reader(io::stdin().lock())?;
    let mut out = isolate(&job)?;
    let (loaded, capabilities) = match load(&job.driver) {
        Ok(loaded) => loaded,
        Err(reason) => return greet(&mut out, Err(reason)),
    };
    let Some(script) = job.script else { return greet(&mut out, Ok(capabilities)) };

    let scenario = Arc::new(script.scenario().map_err(io::Error::other)?);
    let header = tenure_judge::Header::new(capabilities.semantics(&scenario).version());
    let pipe = Pipe { out: out.try_clone()?, pacing: Pacing::new(script.seed, &script.order) };
    let runner = match loaded {
        Loaded::Reference => {
            let reference = AnyReference::<Std>::of(scenario.version);
            Runner::<Std>::new(scenario, Embedded::new(reference), Arc::new(pipe))
        }
        Loaded::Vendor(platform) => {
            let vendor = Vendor::new(*platform, job.driver.bare, scenario.clone())?;
            Runner::new(scenario, vendor, Arc::new(pipe))
        }
        Loaded::Provider(library) => {
            let setup = Setup::new(library, &capabilities, &scenario, job.stem);
            let fabric = Fabric::start(setup.map_err(io::Error::other)?, script.patience);
            let recorder = Settling::new(pipe, fabric.clone(), &scenario, script.seed);
            Runner::new(scenario, fabric::Calls(fabric), Arc::new(recorder))
        }
    };
    greet(&mut out, Ok(capabilities))?;
    writeln!(out, "{}", header.to_line())?;
    runner.run();
    // Callbacks may outlive the scenario's threads. The parent decides when the run is over.
    loop {
        std::thread::park();
    }
}

/// Sends the trace to the parent.
struct Pipe {
    out: File,
    pacing: Pacing,
}

impl Recorder for Pipe {
    /// One unbuffered write, so that a crash loses nothing that came before it.
    fn write(&self, record: Record) {
        let line = record.to_line() + "\n";
        (&self.out).write_all(line.as_bytes()).expect("the parent reads the trace");
    }

    fn pace(&self, turn: Turn, take: &mut dyn FnMut()) {
        self.pacing.take(turn, take);
    }
}

fn greet(out: &mut File, greeting: Greeting) -> io::Result<()> {
    out.write_all(format!("{}\n", serde_json::to_string(&greeting)?).as_bytes())
}

/// Ties this process to its parent, and returns the only way left to write to standard output.
fn isolate(job: &Job) -> io::Result<File> {
    // With no parent left to remove shared memory, the provider's own handler must get to run.
    let has_files = job.driver.provider.as_deref().is_some_and(shares_memory);
    let last_signal = if has_files { libc::SIGTERM } else { libc::SIGKILL };
    let out = io::stdout().as_fd().try_clone_to_owned()?;
    // One byte is too little for a core file, and also stops dumps that are piped to a program.
    let no_core = libc::rlimit { rlim_cur: 1, rlim_max: 1 };
    // SAFETY: the only memory involved is `no_core`, which outlives the call.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        if libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) < 0
            || libc::prctl(libc::PR_SET_PDEATHSIG, last_signal as libc::c_ulong) < 0
        {
            return Err(io::Error::last_os_error());
        }
    }
    if std::os::unix::process::parent_id() != job.parent {
        return Err(io::Error::other("the parent process is gone"));
    }
    Ok(out.into())
}

fn give_up(reason: &dyn std::fmt::Display) -> ! {
    let _ = writeln!(io::stderr(), "{reason}");
    leave(OWN_FAULT)
}

/// Skips exit handlers, in which drivers with live threads tend to crash or hang.
fn leave(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
