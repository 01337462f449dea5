//! A child process, seen as a stream of messages.

mod wrapped;

use crate::activity::{Allowance, Expiry, Silence, from_ticks, members};
use crate::job::{Dying, Handshake, Job, Role, Script};
use crate::messages::{self, Message};
use crate::output::{Capture, Output};
use crate::wrapper::{Guest, Wrapped};
use crate::{Error, Launcher, Stacks, sanitizer};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde::Serialize;
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const START_UP: Allowance =
    Allowance { idle: Duration::from_secs(20), busy: Duration::from_secs(60) };

/// For a child that has run a scenario before. A new one is soon started in its place.
const CLEAN_UP: Allowance =
    Allowance { idle: Duration::from_millis(300), busy: Duration::from_secs(3) };

const EXIT_WAIT: Duration = Duration::from_secs(5);

/// How many times as long an emulator may compute.
const EMULATION: u32 = 20;

/// The signals that stand for a crash.
pub(crate) const SIGNALS: [(libc::c_int, &str); 7] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGSYS, "SIGSYS"),
];

/// Dropping it ends the child and whatever the child started, and removes its shared memory.
pub(crate) struct Process {
    /// The child's.
    id: u32,
    /// If the child is a wrapper.
    wrapped: Option<Wrapped>,
    /// The file that the driver's process runs, with no link in its path.
    program: PathBuf,
    job: Job,
    orders: Box<dyn Write + Send>,
    /// The latest order, for a debugger that starts the process again.
    script: String,
    /// Whether it may have started processes for its endpoints.
    has_ranks: bool,
    is_stopped: bool,
    /// How the child ended, unless something else in this process has reaped it.
    status: Option<ExitStatus>,
    messages: Receiver<Message>,
    capture: Capture,
}

impl Process {
    pub fn start(launcher: &Launcher, job: Job) -> Result<Process, Error> {
        let Launcher { program, args, wrapper, .. } = launcher;
        // A path that is not UTF-8 cannot be written.
        serde_json::to_string(&job).map_err(|error| Error::Child(error.to_string()))?;
        keep_dead_children();
        let (id, capture, wrapped, streams) = match wrapper {
            None => {
                let failure = |error| Error::Child(format!("{}: {error}", program.display()));
                let (id, orders, answers, output) = spawn(launcher, &job).map_err(failure)?;
                (id, Capture::of(output, |_| {}), None, Some((orders, answers)))
            }
            Some(wrapper) => {
                // The runtime must not get into the wrapper.
                let preload = job.driver.sanitizer.as_deref().map(sanitizer::preload);
                let env = preload.into_iter().flat_map(|(name, value)| {
                    ["env".into(), OsString::from_iter([name.into(), "=".into(), value])]
                });
                let words = env.chain([program.into()]).chain(args.iter().map(OsString::from));
                let failure =
                    |error| Error::Wrapper(format!("cannot start `{}`: {error}", wrapper.words[0]));
                let started = wrapper.start(words.collect(), job.role != Role::Probe);
                let (child, capture, wrapped) = started.map_err(failure)?;
                (child.id(), capture, Some(wrapped), None)
            }
        };
        let mut process = Process {
            id,
            wrapped,
            program: program.canonicalize().unwrap_or_else(|_| program.clone()),
            job,
            orders: Box::new(io::sink()),
            script: String::new(),
            has_ranks: false,
            is_stopped: false,
            status: None,
            messages: mpsc::channel().1,
            capture,
        };
        match streams {
            Some((orders, answers)) => process.greet(orders, answers),
            None => process.await_first_guest()?,
        }
        Ok(process)
    }

    fn greet(
        &mut self,
        orders: impl Write + Send + 'static,
        answers: impl io::Read + Send + 'static,
    ) {
        (self.orders, self.messages) = (Box::new(orders), messages::of(answers));
        // A debugger or an emulator has the stacks, and Tenure cannot get at them.
        let is_taken = self.guest().is_some_and(|guest| guest.is_traced || guest.is_emulated);
        self.job.announces_death = self.job.role != Role::Probe && !is_taken;
        self.order(&line_of(&self.job));
    }

    /// A child that does not read an order shows that by not answering.
    fn order(&mut self, line: &str) {
        let _ = self.orders.write_all(line.as_bytes());
    }

    fn guest(&self) -> Option<&Guest> {
        self.wrapped.as_ref()?.guest.as_ref()
    }

    pub fn is_wrapped(&self) -> bool {
        self.wrapped.is_some()
    }

    pub fn is_emulated(&self) -> bool {
        self.guest().is_some_and(|guest| guest.is_emulated)
    }

    /// The id of the driver's process, and of its group.
    pub fn group(&self) -> u32 {
        self.guest().map_or(self.id, |guest| guest.process.pid as u32)
    }

    /// Whether a silence has used up its allowance, with due regard for a wrapper.
    pub fn expiry(&self, silence: &mut Silence, mut allowance: Allowance) -> Option<Expiry> {
        if self.is_emulated() {
            allowance.busy = allowance.busy.saturating_mul(EMULATION);
        }
        // A debugger may hold the process for as long as its user likes.
        let is_traced = self.guest().is_some_and(|guest| guest.is_traced);
        silence
            .expiry(self.group(), allowance)
            .filter(|expiry| *expiry != Expiry::Starved || !is_traced)
    }

    pub fn next(&self, within: Duration) -> Option<Message> {
        match self.messages.recv_timeout(within) {
            Ok(message) => Some(message),
            Err(RecvTimeoutError::Disconnected) => Some(Message::Closed),
            Err(RecvTimeoutError::Timeout) => None,
        }
    }

    /// Whether it has died. A process that it forked can keep its streams open after that.
    pub fn has_died(&self) -> bool {
        self.guest().map_or_else(|| self.has_child_died(), Guest::has_died)
    }

    fn has_child_died(&self) -> bool {
        let stat = procfs::process::Process::new(self.id as i32).and_then(|child| child.stat());
        stat.is_ok_and(|stat| stat.state == 'Z')
    }

    /// Its streams can close before its death is final, and ending it then would hide the cause.
    /// One that is [`Dying`] is told to go on, again and again, since it may not have stopped yet.
    pub fn await_exit(&self, dying: Option<Dying>) {
        let began = Instant::now();
        while !self.has_died() && began.elapsed() < EXIT_WAIT {
            if dying.is_some() {
                self.signal_group(libc::SIGCONT);
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Those of the process that is dying, or else of the child and its ranks.
    pub fn stacks(&self, dying: Option<Dying>) -> Stacks {
        Stacks::take(self.processes(), dying, &self.program, self.job.driver.library.is_none())
    }

    /// The driver's process, and the others in its group if it has ranks.
    fn processes(&self) -> impl Iterator<Item = procfs::process::Process> {
        let processes = match self.has_ranks {
            true => Vec::from_iter(members(self.group())),
            false => Vec::from_iter(procfs::process::Process::new(self.group() as i32)),
        };
        processes.into_iter()
    }

    pub fn processor_time(&self) -> Duration {
        let stats = self.processes().filter_map(|process| process.stat().ok());
        from_ticks(stats.map(|stat| stat.utime + stat.stime).sum())
    }

    /// Its resident memory and that of its ranks, in bytes.
    pub fn size(&self) -> u64 {
        let pages = self.processes().filter_map(|process| Some(process.statm().ok()?.resident));
        pages.sum::<u64>() * procfs::page_size()
    }

    /// Waits until the child has loaded its driver, or says why it has not.
    pub fn handshake(&mut self) -> Handshake {
        self.wait_for(START_UP, |message| match message {
            Message::Handshake(handshake) => Some(handshake),
            _ => None,
        })?
    }

    /// Hands over a script, and waits until its trace begins. An earlier run's late records go.
    pub fn begin(&mut self, script: &Script, is_first: bool) -> Result<(), String> {
        if script.separate {
            self.has_ranks = true;
            adopt_orphans();
        }
        if !is_first {
            self.capture.clear();
        }
        self.script = line_of(script);
        self.order(&self.script.clone());
        self.await_trace(is_first)
    }

    fn await_trace(&mut self, is_first: bool) -> Result<(), String> {
        let allowance = if is_first { START_UP } else { CLEAN_UP };
        self.wait_for(allowance, |message| matches!(message, Message::Began).then_some(()))
    }

    fn wait_for<T>(
        &mut self,
        allowance: Allowance,
        wanted: impl Fn(Message) -> Option<T>,
    ) -> Result<T, String> {
        let mut silence = Silence::begin();
        let dying = loop {
            match self.next(Duration::from_millis(50)) {
                Some(Message::Garbled(reason)) => return Err(reason),
                Some(Message::Closed) => break None,
                Some(Message::Dying(dying)) => break Some(dying),
                Some(message) => {
                    if let Some(found) = wanted(message) {
                        return Ok(found);
                    }
                }
                None => {}
            }
            if self.wrapped.as_ref().is_some_and(Wrapped::is_interrupted) {
                return Err("it was interrupted while loading".to_owned());
            }
            if self.expiry(&mut silence, allowance).is_some() {
                return Err("it hangs while loading".to_owned());
            }
        };
        self.await_exit(dying);
        if self.await_wrapper() {
            return self.wait_for(allowance, wanted);
        }
        let (status, output) = self.end();
        let how = status.map_or_else(|| "an unknown status".to_owned(), describe);
        Err(format!("it ended with {how} while loading{}", last_words(output)))
    }

    /// Ends it, unless it has ended already. Says how the driver's process ended, and what it printed.
    pub fn end(&mut self) -> (Option<ExitStatus>, Output) {
        self.stop();
        self.capture.await_end();
        let output = self.output();
        match &self.wrapped {
            Some(wrapped) => (wrapped.guests_status(self.id, self.status, &output), output),
            None => (self.status, output),
        }
    }

    fn stop(&mut self) {
        if std::mem::replace(&mut self.is_stopped, true) {
            return;
        }
        self.signal_group(libc::SIGKILL);
        if has_child(libc::P_PID, self.id) {
            // A wrapper has a group of its own too, unless it is on a terminal.
            signal_group(self.id, libc::SIGKILL);
            // A driver may have moved it to another group.
            self.status = kill_and_reap(self.id);
            self.reap_ranks();
        }
        self.wrapped.iter_mut().for_each(|wrapped| wrapped.end(self.status));
        self.job.prefix.remove_files();
    }

    fn signal_group(&self, signal: libc::c_int) {
        match self.guest() {
            _ if has_child(libc::P_PGID, self.group()) => signal_group(self.group(), signal),
            Some(guest) => guest.send(signal, true),
            None if has_child(libc::P_PID, self.group()) => signal_group(self.group(), signal),
            None => {}
        }
    }

    /// Waits until they are dead too, so that none makes a file after the files have been removed.
    #[allow(unsafe_code)]
    fn reap_ranks(&self) {
        let group = self.group() as i32;
        // SAFETY: no memory is involved.
        while self.has_ranks && unsafe { libc::waitpid(-group, std::ptr::null_mut(), 0) } > 0 {}
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// What has been printed since the run began.
    pub fn output(&self) -> Output {
        self.capture.output(&self.program.to_string_lossy())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Starts a child with no wrapper. Gives its id, and the other ends of its standard streams.
fn spawn(launcher: &Launcher, job: &Job) -> io::Result<(u32, PipeWriter, PipeReader, PipeReader)> {
    let ((stdin, orders), (answers, stdout)) = (io::pipe()?, io::pipe()?);
    let (output, stderr) = io::pipe()?;
    let streams = [stdin.into(), stdout.into(), stderr.into()];
    if let Some(id) = launcher.templates.fork(launcher, job, &streams) {
        return Ok((id, orders, answers, output));
    }
    let [stdin, stdout, stderr] = streams;
    let child = launcher.command(&job.driver).stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
    Ok((child.id(), orders, answers, output))
}

fn kill_and_reap(child: u32) -> Option<ExitStatus> {
    let child = Pid::from_raw(child as i32)?;
    let _ = kill_process(child, Signal::KILL);
    let reaped = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
    Some(ExitStatus::from_raw(reaped.ok()??.1.as_raw()))
}

pub(crate) fn line_of(order: &impl Serialize) -> String {
    serde_json::to_string(order).expect("a job's paths are checked, and the rest is plain data")
        + "\n"
}

fn last_words(output: Output) -> String {
    let last_line = || output.text.lines().last().map(str::to_owned);
    output.summary.clone().or_else(last_line).map(|line| format!(": {line}")).unwrap_or_default()
}

/// Until a child is reaped, no other process or group can get its id, or that of its group.
#[allow(unsafe_code)]
fn has_child(kind: libc::idtype_t, id: u32) -> bool {
    let only_look = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: `info` is plain data, and outlives the call.
    unsafe {
        let mut info = std::mem::zeroed();
        libc::waitid(kind, id, &mut info, only_look) == 0
    }
}

#[allow(unsafe_code)]
fn signal_group(group: u32, signal: libc::c_int) {
    // SAFETY: no memory is involved.
    unsafe { libc::killpg(group as i32, signal) };
}

/// Whoever started this program may have left SIGCHLD ignored. The kernel would then reap a child
/// at once, which loses the cause of its death and frees its id for a stranger.
#[allow(unsafe_code)]
fn keep_dead_children() {
    // SAFETY: `action` is plain data, and outlives the call. No handler is replaced.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action);
        if action.sa_sigaction == libc::SIG_IGN {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
    }
}

/// A child's ranks become this process's when the child dies, since a container's first process may
/// never reap them.
#[allow(unsafe_code)]
pub(crate) fn adopt_orphans() {
    // SAFETY: no memory is involved.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
}

pub(crate) fn describe(status: ExitStatus) -> String {
    let Some(signal) = status.signal() else {
        return format!("exit status {}", status.code().unwrap_or_default());
    };
    let known = SIGNALS.iter().find(|(number, _)| *number == signal);
    known.map_or_else(|| format!("signal {signal}"), |(_, name)| (*name).to_owned())
}

/// The number of a signal that stands for a crash.
pub(crate) fn signal_named(name: &str) -> Option<libc::c_int> {
    SIGNALS.iter().find(|(_, known)| *known == name).map(|(number, _)| *number)
}
