//! How long a process has waited on an idle driver. A long kernel, a loaded machine or a stopped
//! process must not pass for a driver that hangs.

use crate::driver_code::DriverCode;
use crate::handle::ProcessHandle;
use foldhash::HashMap;
use procfs::process::{Process, Stat, StatFlags};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};
use tenure_inspect::{hex, system_call};
use tenure_layer::chaos::THREAD_NAME;

const INTERVAL: Duration = Duration::from_millis(100);
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// What a thread is doing, as far as its records show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ThreadState {
    /// It is the program's and runs the program's code, or merely polls.
    Program,
    InCall,
    /// It has made no call of its own accord. It is the driver's, or its first call is to come.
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

pub(crate) struct IdleClock {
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
    /// How long every thread has been asleep outside the API until another wakes it. Those of the
    /// driver and of chaos may have timers.
    pub asleep: Duration,
    /// The threads that were at work or could wake by themselves, other than the driver's.
    active: Vec<u32>,
    /// Chaos has something to do later, at the last look.
    pub has_timers: bool,
    /// A thread that waits for a mutex which it holds itself, at the last look.
    pub self_locked: Option<u32>,
    /// For the unknown threads that have been asked about.
    is_drivers: HashMap<u32, bool>,
    /// How much of `waited` the judge has heard of.
    told: Duration,
}

impl IdleClock {
    pub fn new() -> IdleClock {
        let (now, (samples, silent, waited, sleepers, is_drivers, told)) =
            (Instant::now(), Default::default());
        let (asleep, active, has_timers, self_locked) = Default::default();
        IdleClock {
            began: now,
            looked: now,
            samples,
            silent,
            waited,
            sleepers,
            asleep,
            active,
            has_timers,
            self_locked,
            is_drivers,
            told,
        }
    }

    /// The wait so far, if it has grown enough to be worth a note.
    #[inline]
    pub fn unreported_wait(&mut self) -> Option<Duration> {
        (self.waited >= self.told + REPORT_INTERVAL).then(|| {
            self.told = self.waited;
            self.waited
        })
    }

    /// The threads that could have acted, if the process has been silent for long enough to tell.
    pub fn active(&self) -> Option<Vec<u32>> {
        (self.silent >= REPORT_INTERVAL).then(|| self.active.clone())
    }

    /// The answer is kept once there is one, since it takes reading the process's memory.
    fn is_drivers(&mut self, thread: u32, ask: impl FnOnce() -> Option<bool>) -> bool {
        let answer = self.is_drivers.get(&thread).copied().or_else(ask);
        self.is_drivers.extend(answer.map(|answer| (thread, answer)));
        answer == Some(true)
    }

    /// Looks at the process's threads, if that is due.
    pub fn look(
        &mut self,
        handle: &ProcessHandle,
        drivers: &DriverCode,
        state: impl Fn(u32) -> ThreadState,
    ) {
        let elapsed = self.looked.elapsed();
        if elapsed < INTERVAL {
            return;
        }
        self.looked = Instant::now();
        let process = handle.directory();
        let tasks = process.tasks().into_iter().flatten().flatten();
        let living: Vec<_> =
            tasks.filter_map(|task| task.stat().ok()).filter(|stat| !is_dying(stat)).collect();
        if living.is_empty() {
            return;
        }

        self.sleepers.clear();
        self.active.clear();
        (self.has_timers, self.self_locked) = (false, None);
        let before = std::mem::take(&mut self.samples);
        let (mut in_calls, mut unknown) = (Work::default(), Work::default());
        for stat in living {
            let is_runnable = matches!(stat.state, 'R' | 'D' | 'T' | 't');
            let now = Sample { ticks: stat.utime + stat.stime, is_runnable };
            let Some(thread) = own_number(handle, stat.pid) else { continue };
            let state = state(thread);
            self.samples.insert(thread, now);
            match (state, before.get(&thread)) {
                (ThreadState::InCall, Some(&before)) => in_calls.add(before, now),
                (ThreadState::Unknown, Some(&before)) => unknown.add(before, now),
                _ => {}
            }
            if state == ThreadState::InCall || state == ThreadState::Program && stat.state != 'S' {
                self.active.push(thread);
            }
            if stat.state == 'S' && state != ThreadState::InCall {
                let call = system_call(process, stat.pid).unwrap_or_default();
                let is_timed = can_wake(&call, |thread| before.contains_key(&thread));
                if state == ThreadState::Unknown && stat.comm == THREAD_NAME {
                    self.has_timers |= is_timed;
                    continue;
                }
                if state == ThreadState::Program
                    && !is_timed
                    && owner_of_mutex(process, &call) == Some(thread)
                {
                    self.self_locked = Some(thread);
                }
                let is_drivers = || drivers.is_on_stack(process, stack_pointer(&call)?);
                // A thread that is unknown, and that only another can wake, changes nothing.
                let counts = state == ThreadState::Program
                    || is_timed && !self.is_drivers(thread, is_drivers);
                self.sleepers.extend(counts.then_some(Sleeper { thread, is_timed }));
                self.active.extend((counts && is_timed).then_some(thread));
            }
        }
        if !before.is_empty() {
            // A long gap means that this process was held up, and perhaps the driver with it.
            let add = |time: Duration| time + elapsed.min(2 * INTERVAL);
            self.silent = if unknown.is_real(elapsed) { Duration::ZERO } else { add(self.silent) };
            self.waited = if in_calls.is_real(elapsed) { Duration::ZERO } else { add(self.waited) };
            self.waited = self.waited.min(self.silent);
            let is_asleep = self.active.is_empty() && !self.sleepers.is_empty();
            self.asleep =
                if is_asleep { add(self.asleep).min(self.silent) } else { Duration::ZERO };
        }
    }
}

/// Tearing a large process down keeps its threads busy, but not with the program's commands.
pub(crate) fn is_dying(thread: &Stat) -> bool {
    let flags = StatFlags::from_bits_retain(thread.flags);
    flags.intersects(StatFlags::PF_EXITING | StatFlags::PF_SIGNALED)
        || thread.signal & 1 << (libc::SIGKILL - 1) != 0
}

/// A thread's number in its own PID namespace, which is the one that its records have.
pub(crate) fn own_number(handle: &ProcessHandle, thread: i32) -> Option<u32> {
    if handle.own_id == handle.id {
        return Some(thread as u32);
    }
    let status = handle.directory().task_from_tid(thread).ok()?.status().ok()?;
    status.nspid?.pop().map(|number| number as u32)
}

fn stack_pointer(call: &str) -> Option<u64> {
    hex(call.split_whitespace().nth_back(1)?)
}

/// If a thread waits for a futex that is a mutex of glibc's, this is the thread that holds it.
fn owner_of_mutex(process: &Process, call: &str) -> Option<u32> {
    const CONTENDED: u32 = 2;
    let mut mutex = [0; 12];
    process.mem().ok()?.read_exact_at(&mut mutex, hex(call.split_whitespace().nth(1)?)?).ok()?;
    let word = |nth: usize| u32::from_ne_bytes(mutex.as_chunks().0[nth]);
    (word(0) == CONTENDED).then(|| word(2))
}

/// The kernel writes every word after the call's number in this form.
/// Whether a sleep in this system call can end with no help from another thread of the process.
/// Only a futex with no timeout cannot, and only if no other process shares it.
fn can_wake(call: &str, is_thread: impl Fn(u32) -> bool) -> bool {
    let (number, arguments) = call.split_once(' ').unwrap_or_default();
    let arguments: Vec<u64> = arguments.split_whitespace().map_while(hex).collect();
    let (Ok(libc::SYS_futex), &[_, operation, value, 0, ..]) = (number.parse(), &arguments[..])
    else {
        return true;
    };
    // A join waits on the other thread's number, and is never marked as private.
    operation & libc::FUTEX_PRIVATE_FLAG as u64 == 0 && !is_thread(value as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_futex_without_a_timeout_needs_another_thread() {
        let call = |number, timeout| format!("{number} 0x7f00 0x189 0x0 {timeout} 0x0 0x0 0x1 0x2");
        let wakes = |call: &str| can_wake(call, |thread| thread == 0x77);
        assert!(!wakes(&call(libc::SYS_futex, "0x0")));
        assert!(wakes(&call(libc::SYS_futex, "0x7ffc10")));
        assert!(wakes(&call(libc::SYS_ppoll, "0x0")));
        assert!(wakes("running"));
        let shared =
            |value| format!("{} 0x7f00 0x109 {value} 0x0 0x0 0x0 0x1 0x2", libc::SYS_futex);
        assert!(wakes(&shared("0x0")) && !wakes(&shared("0x77")));
    }
}
