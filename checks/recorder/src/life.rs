//! Whether a recorded process still lives, and how it ended. It may be anyone's child.

use crate::os::{self, Witness};
use procfs::ProcError;
use procfs::process::{Process, StatFlags};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

pub(crate) struct Life {
    pub id: u32,
    /// It stays tied to this process even if the number is used again.
    directory: Option<Process>,
    witness: Option<Witness>,
}

/// As much as can be learnt of a process's end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Death {
    pub status: Option<ExitStatus>,
    /// Whether a fatal signal was taken by the main thread. Other threads leave no trace.
    pub main_thread_crashed: Option<bool>,
}

impl Life {
    pub fn of(id: u32) -> Life {
        Life { id, directory: Process::new(id as i32).ok(), witness: Witness::of(id) }
    }

    pub fn directory(&self) -> Option<&Process> {
        self.directory.as_ref()
    }

    pub fn program(&self) -> String {
        let first_word = self.directory().and_then(|it| it.cmdline().ok()?.into_iter().next());
        first_word.unwrap_or_else(|| format!("process {}", self.id))
    }

    pub fn death(&self) -> Option<Death> {
        match self.directory().map(Process::stat) {
            // A main thread that leaves before the others is a zombie too.
            Some(Ok(stat)) => {
                (matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1).then(|| {
                    let flags = StatFlags::from_bits_retain(stat.flags);
                    Death {
                        status: stat.exit_code.map(ExitStatus::from_raw),
                        main_thread_crashed: Some(flags.contains(StatFlags::PF_DUMPCORE)),
                    }
                })
            }
            None | Some(Err(ProcError::NotFound(_))) => {
                let status = self.witness.as_ref().and_then(Witness::status);
                Some(Death { status, main_thread_crashed: None })
            }
            Some(Err(_)) => None,
        }
    }
}

/// Kills these processes and their descendants. Parents go first, so that none reacts to a death.
pub(crate) fn kill_families(mut doomed: Vec<u32>) {
    let everyone = procfs::process::all_processes().into_iter().flatten().flatten();
    let parents: Vec<_> = (everyone.filter_map(|process| process.stat().ok()))
        .map(|stat| (stat.pid as u32, stat.ppid as u32))
        .collect();
    let mut next = 0;
    while let Some(&process) = doomed.get(next) {
        os::send(process, libc::SIGKILL);
        for &(child, parent) in &parents {
            if parent == process && !doomed.contains(&child) {
                doomed.push(child);
            }
        }
        next += 1;
    }
}
