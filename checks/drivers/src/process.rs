//! A child process, seen as a stream of messages.

use crate::activity::{Allowance, Silence, members};
use crate::job::{Handshake, Job, Script};
use crate::shared_memory::FilePrefix;
use crate::{Error, providers};
use serde::Serialize;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};
use tenure_judge::{MAX_LINE_BYTES, Reader, Record};

/// How much of a driver's own output is kept.
const OUTPUT_BYTES: usize = 4096;
const START_UP: Allowance =
    Allowance { idle: Duration::from_secs(20), busy: Duration::from_secs(60) };

/// For a child that has run a scenario before. A new one is soon started in its place.
const CLEAN_UP: Allowance =
    Allowance { idle: Duration::from_millis(300), busy: Duration::from_secs(3) };

const EXIT_WAIT: Duration = Duration::from_secs(5);

pub(crate) enum Message {
    Handshake(Handshake),
    /// The child has set the stage for a script, and its records follow.
    Began,
    Record(Record),
    Garbled(String),
    /// The child has stopped writing for good.
    Closed,
}

/// Dropping it ends the child and whatever the child started, and removes its shared memory.
pub(crate) struct Process {
    child: Child,
    orders: ChildStdin,
    prefix: FilePrefix,
    /// Whether it may have started processes for its endpoints.
    has_ranks: bool,
    is_stopped: bool,
    /// How it ended, unless something else in this process has reaped it.
    status: Option<ExitStatus>,
    messages: Receiver<Message>,
    output: Receiver<String>,
}

impl Process {
    pub fn start(program: &Path, args: &[String], job: &Job) -> Result<Process, Error> {
        let mut command = Command::new(program);
        command.args(args).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if std::env::var_os("RUSTICL_ENABLE").is_none() {
            // Otherwise rusticl shows no device at all.
            command.env("RUSTICL_ENABLE", "llvmpipe");
        }
        if let Some(provider) = &job.driver.provider {
            providers::confine(&mut command, provider);
        }
        keep_dead_children();
        let prefix = job.prefix.clone();
        let mut child = command
            .spawn()
            .map_err(|error| Error::Child(format!("{}: {error}", program.display())))?;
        let (Some(orders), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped")
        };
        let (message_sender, messages) = mpsc::channel();
        let (output_sender, output) = mpsc::channel();
        thread::spawn(move || forward(stdout, &message_sender));
        thread::spawn(move || output_sender.send(tail(stderr)));
        let mut process = Process {
            child,
            orders,
            prefix,
            has_ranks: false,
            is_stopped: false,
            status: None,
            messages,
            output,
        };
        process.order(job).map_err(Error::Child)?;
        Ok(process)
    }

    /// A child that does not read an order shows that by not answering.
    fn order(&mut self, order: &impl Serialize) -> Result<(), String> {
        let line = serde_json::to_string(order).map_err(|error| error.to_string())? + "\n";
        let _ = self.orders.write_all(line.as_bytes());
        Ok(())
    }

    /// The id of its process group.
    pub fn group(&self) -> u32 {
        self.child.id()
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
        let stat =
            procfs::process::Process::new(self.child.id() as i32).and_then(|child| child.stat());
        stat.is_ok_and(|stat| stat.state == 'Z')
    }

    /// Its streams can close before its death is final, and ending it then would hide the cause.
    pub fn await_exit(&self) {
        let began = Instant::now();
        while !self.has_died() && began.elapsed() < EXIT_WAIT {
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Its resident memory and that of its ranks, in bytes.
    pub fn size(&self) -> u64 {
        let processes = match self.has_ranks {
            true => Vec::from_iter(members(self.group())),
            false => Vec::from_iter(procfs::process::Process::new(self.child.id() as i32)),
        };
        let pages = processes.iter().filter_map(|process| Some(process.statm().ok()?.resident));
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
        self.order(script)?;
        let allowance = if is_first { START_UP } else { CLEAN_UP };
        self.wait_for(allowance, |message| matches!(message, Message::Began).then_some(()))
    }

    fn wait_for<T>(
        &mut self,
        allowance: Allowance,
        wanted: impl Fn(Message) -> Option<T>,
    ) -> Result<T, String> {
        let mut silence = Silence::begin();
        loop {
            match self.next(Duration::from_millis(50)) {
                Some(Message::Garbled(reason)) => return Err(reason),
                Some(Message::Closed) => break,
                Some(message) => {
                    if let Some(found) = wanted(message) {
                        return Ok(found);
                    }
                }
                None => {}
            }
            if silence.expiry(self.group(), allowance).is_some() {
                return Err("it hangs while loading".to_owned());
            }
        }
        self.await_exit();
        let how = self.stop().map_or_else(|| "an unknown status".to_owned(), describe);
        let output = self.output();
        let last_line = output.lines().last().map(|line| format!(": {line}")).unwrap_or_default();
        Err(format!("it ended with {how} while loading{last_line}"))
    }

    /// Ends it, unless it has ended already, and says how it ended.
    #[allow(unsafe_code)]
    pub fn stop(&mut self) -> Option<ExitStatus> {
        if !std::mem::replace(&mut self.is_stopped, true) {
            if self.holds_its_id() {
                // SAFETY: no memory is involved.
                unsafe { libc::killpg(self.group() as i32, libc::SIGKILL) };
                // A driver may have moved it to another group.
                let _ = self.child.kill();
                self.status = self.child.wait().ok();
                self.reap_ranks();
            }
            self.prefix.remove_files();
        }
        self.status
    }

    /// Waits until they are dead too, so that none makes a file after the files have been removed.
    #[allow(unsafe_code)]
    fn reap_ranks(&self) {
        let group = self.group() as i32;
        // SAFETY: no memory is involved.
        while self.has_ranks && unsafe { libc::waitpid(-group, std::ptr::null_mut(), 0) } > 0 {}
    }

    /// Until it is reaped, no other process or group can get its id.
    #[allow(unsafe_code)]
    fn holds_its_id(&self) -> bool {
        let only_look = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: `info` is plain data, and outlives the call.
        unsafe {
            let mut info = std::mem::zeroed();
            libc::waitid(libc::P_PID, self.child.id(), &mut info, only_look) == 0
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// The last of what the driver printed. Call it after [`Process::stop`].
    pub fn output(&self) -> String {
        self.output.recv_timeout(Duration::from_secs(1)).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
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
fn adopt_orphans() {
    // SAFETY: no memory is involved.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
}

pub(crate) fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGSEGV) => "SIGSEGV".to_owned(),
        Some(libc::SIGABRT) => "SIGABRT".to_owned(),
        Some(libc::SIGBUS) => "SIGBUS".to_owned(),
        Some(libc::SIGILL) => "SIGILL".to_owned(),
        Some(libc::SIGFPE) => "SIGFPE".to_owned(),
        Some(libc::SIGTRAP) => "SIGTRAP".to_owned(),
        Some(signal) => format!("signal {signal}"),
        None => format!("exit status {}", status.code().unwrap_or_default()),
    }
}

/// Turns the handshake and the traces that follow it into messages.
fn forward(stdout: ChildStdout, to: &Sender<Message>) -> Option<()> {
    let mut stdout = BufReader::new(stdout);
    let mut line = Vec::new();
    stdout.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
    line.first()?;
    let handshake = serde_json::from_slice::<Handshake>(&line);
    let garbled = |_| Message::Garbled("the child process did not greet".to_owned());
    to.send(handshake.map_or_else(garbled, Message::Handshake)).ok()?;
    loop {
        let trace = Reader::new(&mut stdout).ok()?;
        to.send(Message::Began).ok()?;
        for item in trace {
            match item {
                Ok((_, Record::End { .. })) => break,
                Ok((_, record)) => to.send(Message::Record(record)).ok()?,
                Err(error) => return to.send(Message::Garbled(error.message)).ok(),
            }
        }
    }
}

fn tail(mut stderr: ChildStderr) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; OUTPUT_BYTES]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk) {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(OUTPUT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
