//! Whether a recorded process still lives, and how it ended. It may be anyone's child.

use procfs::ProcError;
use procfs::process::{Process, Stat, StatFlags};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use tenure_inspect::PidFd;

/// The most bytes of a command line that are kept, so that it fits on a line of a trace.
const MAX_COMMAND: u64 = 128 << 10;

pub(crate) struct ProcessHandle {
    pub id: u32,
    /// Its number in its own PID namespace.
    pub own_id: u32,
    /// It stays tied to this process even if the number is used again.
    directory: Process,
    pidfd: Option<PidFd>,
    /// Where its code and its stack begin, which only an `exec` changes.
    layout: [u64; 2],
    has_execed: bool,
    death: Option<Death>,
}

/// As much as can be learnt of a process's end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Death {
    pub status: Option<ExitStatus>,
    /// Whether a fatal signal was taken by the main thread. Other threads leave no trace.
    pub main_thread_crashed: Option<bool>,
}

impl ProcessHandle {
    /// The caller must see afterwards that the number has not changed hands meanwhile.
    pub fn of(id: u32) -> Option<ProcessHandle> {
        let directory = Process::new(id as i32).ok()?;
        let numbers = directory.status().ok().and_then(|status| status.nspid);
        let own_id = numbers.and_then(|mut numbers| numbers.pop()).map_or(id, |own| own as u32);
        let layout = layout(&directory.stat().ok()?);
        let pidfd = PidFd::of(id);
        Some(ProcessHandle { id, own_id, directory, pidfd, layout, has_execed: false, death: None })
    }

    pub fn directory(&self) -> &Process {
        &self.directory
    }

    pub fn program(&self) -> String {
        let first_word = self.directory.cmdline().ok().and_then(|words| words.into_iter().next());
        first_word.unwrap_or_else(|| format!("process {}", self.id))
    }

    /// Its command line, quoted for a shell.
    pub fn command(&self) -> String {
        let words = command_line(&self.directory);
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    /// Whether a debugger, or another tracer, is attached.
    pub fn is_traced(&self) -> bool {
        self.directory.status().is_ok_and(|status| status.tracerpid != 0)
    }

    /// Whether a debugger is keeping one of its threads from running.
    pub fn is_held(&self) -> bool {
        let mut threads = self.directory.tasks().into_iter().flatten().flatten();
        self.is_traced() && threads.any(|thread| thread.stat().is_ok_and(|stat| stat.state == 't'))
    }

    /// Whether [`ProcessHandle::death`] has found it running another program.
    pub fn has_execed(&self) -> bool {
        self.has_execed
    }

    /// Looks at the process. The first answer is kept, since a zombie tells more than its absence.
    pub fn death(&mut self) -> Option<Death> {
        if self.death.is_some() {
            return self.death;
        }
        self.death = match self.directory.stat() {
            Ok(stat) if is_dead(&stat) => {
                let flags = StatFlags::from_bits_retain(stat.flags);
                Some(Death {
                    status: stat.exit_code.map(ExitStatus::from_raw),
                    main_thread_crashed: Some(flags.contains(StatFlags::PF_DUMPCORE)),
                })
            }
            Ok(stat) => {
                // The kernel gives 0 or 1 for what it hides, or has taken down already.
                let is_known = |layout: [u64; 2]| layout.iter().all(|&address| address > 1);
                let now = layout(&stat);
                self.has_execed |= is_known(self.layout) && is_known(now) && now != self.layout;
                None
            }
            Err(ProcError::NotFound(_)) => {
                let status = self.pidfd.as_ref().and_then(PidFd::status);
                Some(Death { status, main_thread_crashed: None })
            }
            Err(_) => None,
        };
        self.death
    }
}

/// Unlike [`Process::cmdline`], it keeps empty words and takes any bytes.
pub(crate) fn command_line(process: &Process) -> Vec<String> {
    let mut bytes = Vec::new();
    if let Ok(file) = process.open_relative("cmdline") {
        // A process that has ended has none.
        let _ = file.take(MAX_COMMAND).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

fn layout(process: &Stat) -> [u64; 2] {
    [process.startcode, process.startstack]
}

/// A main thread that leaves before the others is a zombie too.
pub(crate) fn is_dead(process: &Stat) -> bool {
    matches!(process.state, 'Z' | 'X') && process.num_threads <= 1
}
