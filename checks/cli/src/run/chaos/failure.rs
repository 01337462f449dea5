//! How a run has ended, and what counts as the same failure in another.

use super::output::{Noise, Output};
use super::runner::Attempt;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use tenure_recorder::{Recording, Stop};

/// A program that has made a call within this time of its timeout was slow, not hung.
const SILENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passed,
    Failed(Failure),
    TooSlow,
    /// By the user or the system.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Exit(i32),
    Crash(ExitStatus),
    Hang,
}

/// What is wrong with a run.
pub enum Symptom {
    Failure(Failure),
    /// It passes, but does not print what it does when every command and callback is prompt.
    Output {
        right: Output,
        noise: Noise,
    },
}

impl Ending {
    pub fn of(recording: &Recording) -> Ending {
        let faults = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS];
        match (recording.stop, recording.status.code(), recording.status.signal()) {
            (Some(Stop::Timeout), ..) if recording.silence < SILENCE => Ending::TooSlow,
            (Some(Stop::Timeout | Stop::Hung | Stop::Starved), ..) => Ending::Failed(Failure::Hang),
            (None, Some(0), _) => Ending::Passed,
            (None, Some(code), _) => Ending::Failed(Failure::Exit(code)),
            (None, _, Some(signal)) if faults.contains(&signal) => {
                Ending::Failed(Failure::Crash(recording.status))
            }
            _ => Ending::Interrupted,
        }
    }
}

impl Symptom {
    /// One bug may crash a run and fail another, so any failure will do.
    pub fn shows_in(&self, attempt: &Attempt) -> bool {
        match (self, attempt.ending) {
            (Symptom::Failure(_), Ending::Failed(_)) => {
                !attempt.outcome.recording.driver_may_have_failed
            }
            (Symptom::Output { right, noise }, Ending::Passed) => {
                noise.differ(&attempt.output, right)
            }
            _ => false,
        }
    }
}

/// The rest of a sentence about the program.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Exit(code) => write!(f, "exits with status {code}"),
            Failure::Crash(status) => write!(f, "crashes with {status}"),
            Failure::Hang => f.write_str("hangs"),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Passed => f.write_str("passes"),
            Ending::Failed(failure) => failure.fmt(f),
            Ending::TooSlow => f.write_str("runs past the timeout"),
            Ending::Interrupted => f.write_str("is interrupted"),
        }
    }
}
