//! Where the threads of a driver's process were when it crashed or hung.

use crate::job::Dying;
use crate::sanitizer;
use procfs::process::Process;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};
use tenure_inspect::{Memory, Place, Registers, Symbols, Unwinder, as_tracer, stop};
use tenure_judge::Frame;

/// How long the threads get to stop.
const STOPPING: Duration = Duration::from_millis(500);
const MAX_FRAMES: usize = 48;

/// The C library's functions in which a thread waits for work, as opposed to a lock.
const WAITS_FOR_WORK: [&str; 10] = [
    "cond_",
    "condition_variable",
    "sem_",
    "poll",
    "select",
    "sleep",
    "pause",
    "recv",
    "accept",
    "syscall",
];

/// A replay meets the same few files again and again.
static SYMBOLS: LazyLock<Mutex<Symbols>> = LazyLock::new(Mutex::default);

/// The stacks as bare addresses. To name their frames costs more, and is done only on request.
#[derive(Clone, Debug, Default)]
pub struct Stacks(Option<Arc<Snapshot>>);

#[derive(Debug)]
struct Snapshot {
    threads: Vec<Thread>,
    /// Tenure's own file, and whether the driver is in it too.
    program: PathBuf,
    is_built_in: bool,
}

#[derive(Debug)]
struct Thread {
    has_crashed: bool,
    places: Vec<Place>,
}

/// What a thread was doing, in the order of interest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Crashed,
    /// The scenario's thread is in a call, or the driver's is in a callback.
    InCall,
    /// The driver's own thread is computing, or waits for a lock.
    Working,
    /// The driver's own thread waits for something to do.
    Idle,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Activity::Crashed => "crashed",
            Activity::InCall => "in a call",
            Activity::Working => "working",
            Activity::Idle => "idle",
        }
    }
}

/// The threads that have one stack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Threads {
    pub activity: Activity,
    pub count: usize,
    /// Innermost first. Of the C library's frames, only those that the driver has called are left,
    /// and of Tenure's, one for each callback.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Driver,
    Runtime,
    Tenure,
}

impl Stacks {
    /// Reads those of `processes` that run `program`. It is empty if the kernel refuses.
    pub(crate) fn take(
        processes: impl Iterator<Item = Process>,
        dying: Option<Dying>,
        program: &Path,
        is_built_in: bool,
    ) -> Stacks {
        let is_wanted = |process: &Process| match dying {
            Some(dying) => dying.process == process.pid,
            // Under valgrind, the registers are valgrind's own.
            None => process.exe().is_ok_and(|file| file == program),
        };
        let processes = Vec::from_iter(processes.filter(is_wanted));
        let read = || {
            processes.iter().filter_map(|process| read(process, dying, program)).flatten().collect()
        };
        let program = program.to_owned();
        Stacks(as_tracer(read).map(|threads| Arc::new(Snapshot { threads, program, is_built_in })))
    }

    /// The threads that have any of the driver's code on their stacks.
    pub fn threads(&self) -> Vec<Threads> {
        let Some(snapshot) = &self.0 else { return Vec::new() };
        let mut groups: Vec<Threads> = Vec::new();
        for new in snapshot.threads.iter().filter_map(|thread| snapshot.describe(thread)) {
            match groups
                .iter_mut()
                .find(|old| (old.activity, &old.frames) == (new.activity, &new.frames))
            {
                Some(old) => old.count += 1,
                None => groups.push(new),
            }
        }
        groups.sort_by_key(|group| group.activity);
        groups
    }

    /// The driver's frames that led to a crash, innermost first, as far as the call or the start of
    /// the thread. With one build of a driver, one fault gives the same first frames in every run.
    pub fn crash_site(&self) -> Vec<Frame> {
        let Some(snapshot) = &self.0 else { return Vec::new() };
        let crashed = snapshot.threads.iter().filter(|thread| thread.has_crashed);
        let frames = crashed.flat_map(|thread| snapshot.frames(thread));
        let frames = frames.skip_while(|(owner, _)| *owner != Owner::Driver);
        let frames = frames.take_while(|(owner, _)| *owner != Owner::Tenure);
        // Generated code, and a wild jump, have another address each time.
        let is_fixed =
            |(owner, frame): &(Owner, Frame)| *owner == Owner::Driver && frame.module.is_some();
        frames.filter(is_fixed).map(|(_, frame)| frame).take(MAX_FRAMES).collect()
    }
}

fn read(process: &Process, dying: Option<Dying>, program: &Path) -> Option<Vec<Thread>> {
    let tasks = process.tasks().ok()?.flatten().filter_map(|task| task.stat().ok());
    let tasks = Vec::from_iter(tasks.filter(|task| !matches!(task.state, 'Z' | 'X')));
    let stopped = Vec::from_iter(tasks.iter().map(|task| stop(process, task.pid)));
    let deadline = Instant::now() + STOPPING;
    let (memory, mut unwinder) = (Memory::of(process, tasks.first()?.pid)?, Unwinder::default());
    let walk = |(task, is_stopped): (&procfs::process::Stat, bool)| {
        let exact = is_stopped.then(|| Registers::of_stopped(task.pid, deadline)).flatten();
        let frames =
            unwinder.walk(&memory, exact.or_else(|| Registers::of_sleeper(process, task.pid))?);
        let dying = dying.filter(|dying| dying.thread == task.pid);
        let mut places = Vec::from_iter(frames.iter().map(|frame| memory.place(frame.address)));
        // The handlers are of no interest, be they Tenure's, a sanitizer's or the driver's.
        let is_own = |(module, _): &Place| module.as_deref() == Some(program);
        let handlers =
            dying.and_then(|_| match frames.iter().rposition(|frame| frame.is_interrupted) {
                Some(fault @ 1..) => Some(fault),
                _ => {
                    let handler = places.iter().position(is_own)?;
                    Some(
                        handler
                            + places[handler..].iter().take_while(|place| is_own(place)).count(),
                    )
                }
            });
        places.drain(..handlers.unwrap_or(0));
        Some(Thread { has_crashed: dying.is_some(), places })
    };
    Some(tasks.iter().zip(stopped).filter_map(walk).collect())
}

impl Snapshot {
    fn frames(&self, thread: &Thread) -> Vec<(Owner, Frame)> {
        let symbols = SYMBOLS.lock().expect("no thread unwinds");
        let name = |(module, offset): &Place| {
            let is_own = module.as_ref() == Some(&self.program);
            // Tenure's own symbols are many, and are not shown.
            let frames = symbols
                .frames_at(module.as_deref().filter(|_| !is_own || self.is_built_in), *offset);
            frames.into_iter().map(move |frame| (owner(&frame, is_own), frame))
        };
        thread.places.iter().flat_map(name).collect()
    }

    fn describe(&self, thread: &Thread) -> Option<Threads> {
        let all = self.frames(thread);
        let outermost = all.iter().rposition(|(owner, _)| *owner == Owner::Driver);
        let runs = all[..outermost.map_or(0, |at| at + 1)].chunk_by(|a, b| a.0 == b.0);
        let mut frames = Vec::new();
        let mut is_in_tenure = false;
        for run in runs.rev() {
            match run[0].0 {
                Owner::Driver => frames.extend(run.iter().rev().map(|(_, frame)| frame.clone())),
                _ if is_in_tenure => continue,
                // Its name says enough.
                Owner::Runtime => frames.extend(run.last().map(|(_, frame)| without_source(frame))),
                Owner::Tenure => frames.extend((!self.is_built_in).then(callback)),
            }
            is_in_tenure = run[0].0 == Owner::Tenure;
        }
        frames.reverse();
        frames.truncate(MAX_FRAMES);

        let innermost = frames.first()?;
        let waits =
            |name: &String| name == "read" || WAITS_FOR_WORK.iter().any(|word| name.contains(word));
        // Rust's locks sleep in the same function as its condition variables.
        let locks = |name: &String| name.contains("Mutex::lock") || name.contains("RwLock::");
        let is_locking =
            frames.iter().take(3).any(|frame| frame.function.as_ref().is_some_and(locks));
        let activity = if thread.has_crashed {
            Activity::Crashed
        } else if all.iter().any(|(owner, _)| *owner == Owner::Tenure) {
            Activity::InCall
        } else if innermost.is_runtime()
            && innermost.function.as_ref().is_some_and(waits)
            && !is_locking
        {
            Activity::Idle
        } else {
            Activity::Working
        };
        Some(Threads { activity, count: 1, frames })
    }
}

fn owner(frame: &Frame, is_in_program: bool) -> Owner {
    let is_reference =
        |name: &String| name.trim_start_matches('<').starts_with("tenure_reference::");
    if is_in_program && !frame.function.as_ref().is_some_and(is_reference) {
        Owner::Tenure
    } else if frame.is_runtime() || sanitizer::is_runtime(frame.module_name()) {
        Owner::Runtime
    } else {
        Owner::Driver
    }
}

/// It stands for all of Tenure's frames between two of the driver's.
fn callback() -> Frame {
    let mut frame = Frame::default();
    (frame.module, frame.function) = (Some("tenure".to_owned()), Some("a callback".to_owned()));
    frame
}

fn without_source(frame: &Frame) -> Frame {
    let mut frame = frame.clone();
    (frame.file, frame.line) = (None, None);
    frame
}
