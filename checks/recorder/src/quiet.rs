//! How long a process has waited on an idle driver. A long kernel, a loaded machine or a stopped
//! process must not pass for a driver that hangs.

use foldhash::HashMap;
use procfs::process::{Process, Stat, StatFlags};
use std::io::Read;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(100);

/// What a thread is doing, as far as its records show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occupation {
    /// It is the program's and runs the program's code, or merely polls.
    Program,
    InCall,
    /// It has made no call of its own accord. It is probably the driver's.
    Unknown,
}

/// A thread that sleeps outside the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sleeper {
    pub thread: u32,
    /// It can wake without the help of another thread.
    pub is_timed: bool,
}

#[derive(Clone, Copy)]
struct Sample {
    ticks: u64,
    is_runnable: bool,
}

/// What some threads have done between two looks.
#[derive(Default)]
struct Work {
    ticks: u64,
    /// One was ready to run both times, whether or not it got a processor.
    is_held_up: bool,
}

impl Work {
    fn add(&mut self, before: Sample, now: Sample) {
        self.ticks += now.ticks.saturating_sub(before.ticks);
        self.is_held_up |= before.is_runnable && now.is_runnable;
    }

    fn is_real(&self, elapsed: Duration) -> bool {
        let worked = Duration::from_millis(self.ticks * 1000 / procfs::ticks_per_second());
        self.is_held_up || worked > elapsed / 4
    }
}

pub(crate) struct Quiet {
    /// When the last record was read.
    pub began: Instant,
    looked: Instant,
    /// Each thread at the last look. Empty if there has been a record since.
    samples: HashMap<u32, Sample>,
    /// Since the last record, or the last work on a thread that may yet turn out the program's.
    pub silent: Duration,
    /// The part of that since a thread in a call last worked. Some drivers spin while they wait.
    pub waited: Duration,
    /// At the last look. Ctrl-C leaves no time for another.
    pub sleepers: Vec<Sleeper>,
}

impl Quiet {
    pub fn new() -> Quiet {
        let (now, (samples, silent, waited, sleepers)) = (Instant::now(), Default::default());
        Quiet { began: now, looked: now, samples, silent, waited, sleepers }
    }

    /// Looks at the process's threads, if that is due.
    pub fn look(&mut self, process: &Process, occupation: impl Fn(u32) -> Occupation) {
        let elapsed = self.looked.elapsed();
        if elapsed < INTERVAL {
            return;
        }
        self.looked = Instant::now();
        let tasks = process.tasks().into_iter().flatten().flatten();
        let living: Vec<_> =
            tasks.filter_map(|task| task.stat().ok()).filter(|stat| !is_dying(stat)).collect();
        if living.is_empty() {
            return;
        }

        self.sleepers.clear();
        let before = std::mem::take(&mut self.samples);
        let (mut in_calls, mut unknown) = (Work::default(), Work::default());
        for stat in living {
            let is_runnable = matches!(stat.state, 'R' | 'D' | 'T' | 't');
            let now = Sample { ticks: stat.utime + stat.stime, is_runnable };
            let (thread, occupation) = (stat.pid as u32, occupation(stat.pid as u32));
            self.samples.insert(thread, now);
            match (occupation, before.get(&thread)) {
                (Occupation::InCall, Some(&before)) => in_calls.add(before, now),
                (Occupation::Unknown, Some(&before)) => unknown.add(before, now),
                _ => {}
            }
            if stat.state == 'S' && occupation != Occupation::InCall {
                let sleep = system_call(process, thread).and_then(|call| sleep(&call, occupation));
                self.sleepers.extend(sleep.map(|is_timed| Sleeper { thread, is_timed }));
            }
        }
        if !before.is_empty() {
            // A long gap means that this process was held up, and perhaps the driver with it.
            let add = |time: Duration| time + elapsed.min(2 * INTERVAL);
            self.silent = if unknown.is_real(elapsed) { Duration::ZERO } else { add(self.silent) };
            self.waited = if in_calls.is_real(elapsed) { Duration::ZERO } else { add(self.waited) };
            self.waited = self.waited.min(self.silent);
        }
    }
}

/// Tearing a large process down keeps its threads busy, but not with the program's commands.
fn is_dying(thread: &Stat) -> bool {
    let flags = StatFlags::from_bits_retain(thread.flags);
    flags.intersects(StatFlags::PF_EXITING | StatFlags::PF_SIGNALED)
        || thread.signal & 1 << (libc::SIGKILL - 1) != 0
}

fn system_call(process: &Process, thread: u32) -> Option<String> {
    let mut text = String::new();
    let mut file = process.open_relative(format!("task/{thread}/syscall")).ok()?;
    file.read_to_string(&mut text).ok()?;
    Some(text)
}

/// Whether a thread's sleep in this system call is timed, if it is worth telling the judge.
fn sleep(call: &str, occupation: Occupation) -> Option<bool> {
    let words: Vec<_> = call.split_whitespace().collect();
    let number: libc::c_long = words.first()?.parse().ok()?;
    if occupation == Occupation::Unknown {
        // Drivers' threads wait on futexes and in poll. One that waits like this may be the
        // program's, with its first call still to come.
        let like_a_program =
            [libc::SYS_nanosleep, libc::SYS_clock_nanosleep, libc::SYS_pselect6, libc::SYS_read];
        return like_a_program.contains(&number).then_some(true);
    }
    Some(number != libc::SYS_futex || *words.get(4)? != "0x0")
}

#[cfg(test)]
mod tests {
    use super::Occupation::{Program, Unknown};
    use super::*;

    #[test]
    fn only_a_futex_without_a_timeout_needs_another_thread() {
        let call = |number, timeout| format!("{number} 0x7f00 0x189 0x0 {timeout} 0x0 0x0 0x1 0x2");
        assert_eq!(sleep(&call(libc::SYS_futex, "0x0"), Program), Some(false));
        assert_eq!(sleep(&call(libc::SYS_futex, "0x7ffc10"), Program), Some(true));
        assert_eq!(sleep(&call(libc::SYS_futex, "0x0"), Unknown), None);
        assert_eq!(sleep(&call(libc::SYS_clock_nanosleep, "0x0"), Unknown), Some(true));
        assert_eq!(sleep("running", Program), None);
    }
}
