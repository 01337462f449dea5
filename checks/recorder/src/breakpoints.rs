//! The reader's side of `--break`: tells each thread at a checkpoint whether to stop.

use crate::handle::ProcessHandle;
use crate::live::Concern;
use crate::stream::Sink;
use foldhash::HashMap;
use libc::SIGTRAP;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use tenure_layer::breakpoint::Answer;

/// Those of one process.
#[derive(Default)]
pub(crate) struct Breakpoints {
    /// What each thread's entries have brought to light since its last checkpoint.
    due: HashMap<u32, Concern>,
    /// The threads that have been told to stop, and have recorded nothing since.
    stopped: Vec<u32>,
}

impl Breakpoints {
    /// An entry of this thread has been judged.
    pub fn note(&mut self, thread: u32, concern: Concern) {
        self.stopped.retain(|&other| other != thread);
        if concern > Concern::None {
            let due = self.due.entry(thread).or_insert(concern);
            *due = concern.max(*due);
        }
    }

    pub fn answer(&mut self, thread: u32, process: &ProcessHandle, sink: &mut Sink) -> Answer {
        let answer = match self.due.remove(&thread) {
            Some(_) if process.is_traced() => Answer::Trap,
            Some(Concern::Fault) => Answer::End,
            _ => return Answer::Go,
        };
        if answer == Answer::End {
            sink.tell(&format!(
                "no debugger is attached, so --break ends {} here with SIGTRAP; to look around, \
                 use `tenure run --break -- gdb --args PROGRAM`",
                process.program()
            ));
        }
        self.stopped.push(thread);
        answer
    }

    /// Whether a process that ended so was ended by a stop, or during one. A debugger reaps what it
    /// kills, so the status may be unknown.
    pub fn explain(&self, status: Option<ExitStatus>) -> bool {
        !self.stopped.is_empty() && status.is_none_or(|status| status.signal() == Some(SIGTRAP))
    }
}
