//! Where each thread of a process is, taken from outside, for the report of a hang.

mod report;

use crate::handle::ProcessHandle;
use crate::idle::{ThreadState, is_dying, own_number};
use crate::stream::Stream;
use crate::threads::Open;
use procfs::process::Stat;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tenure_inspect::{Memory, Place, Registers, STACK_POINTER, Unwinder, as_tracer, stop};
use tenure_layer::chaos::THREAD_NAME;
use tenure_layer::python::{Interpreter, ScriptFrame};

/// How long the threads get to stop.
const STOPPING: Duration = Duration::from_millis(500);
const MAX_SCRIPT_FRAMES: usize = 256;

/// Which threads may be stopped for a moment. A stop gives exact registers, even of a thread that
/// runs, but it makes a few system calls fail as if a signal had come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    Nothing,
    Running,
    All,
}

pub(crate) struct Snapshot {
    threads: Vec<Thread>,
    /// The modules that drivers are in.
    drivers: Vec<PathBuf>,
    /// It was taken just before the process was killed, so any records still to be read are older.
    pub is_final: bool,
}

struct Thread {
    /// The number that its records have.
    id: u32,
    is_asleep: bool,
    native: Vec<Place>,
    script: Vec<ScriptFrame>,
    /// The function of its innermost callback.
    callback: Option<Place>,
}

/// Takes the snapshots of one process.
#[derive(Default)]
pub(crate) struct Camera {
    unwinder: Unwinder,
}

impl Camera {
    /// `None` if the kernel refuses, or if the process is already ending.
    pub fn take(
        &mut self,
        handle: &ProcessHandle,
        stream: &Stream,
        pause: Pause,
    ) -> Option<Snapshot> {
        let callback = |id| match stream.threads.callback_and_call(id).0? {
            Open::Callback { function, .. } => Some(function),
            Open::Call { .. } => None,
        };
        let tasks = handle.directory().tasks().ok()?.flatten().filter_map(|task| task.stat().ok());
        let living = tasks.filter(|stat| !is_dying(stat)).filter_map(|stat| {
            let id = own_number(handle, stat.pid)?;
            let is_idle =
                stat.comm == THREAD_NAME && stream.threads.state(id) == ThreadState::Unknown;
            (!is_idle).then(|| Subject { id, callback: callback(id), stat })
        });
        let living: Vec<Subject> = living.collect();
        let through = living.first()?.stat.pid;
        let memory = Memory::of(handle.directory(), through)?;

        let mut scene =
            Scene { handle, memory, python: stream.python, unwinder: &mut self.unwinder };
        let threads = as_tracer(|| scene.read(&living, pause))?;
        let modules = stream.driver_code.functions().iter().map(|&at| scene.memory.module(at));
        let drivers = modules.flatten().map(|module| module.path).collect();
        let is_whole = handle.directory().task_from_tid(through).and_then(|task| task.stat());
        is_whole.is_ok_and(|stat| !is_dying(&stat)).then_some(Snapshot {
            threads,
            drivers,
            is_final: pause == Pause::All,
        })
    }
}

struct Subject {
    id: u32,
    stat: Stat,
    callback: Option<u64>,
}

struct Scene<'a> {
    handle: &'a ProcessHandle,
    memory: Memory,
    python: Option<(Interpreter, usize)>,
    unwinder: &'a mut Unwinder,
}

impl Scene<'_> {
    fn read(&mut self, subjects: &[Subject], pause: Pause) -> Vec<Thread> {
        let process = self.handle.directory();
        let stop = |Subject { stat, .. }: &Subject| {
            let may_stop = pause == Pause::All || pause == Pause::Running && stat.state == 'R';
            may_stop && stop(process, stat.pid)
        };
        let stopped: Vec<bool> = subjects.iter().map(stop).collect();
        let deadline = Instant::now() + STOPPING;

        let read = |(Subject { id, stat, callback }, is_stopped): (&Subject, bool)| {
            let exact = is_stopped.then(|| Registers::of_stopped(stat.pid, deadline)).flatten();
            let (native, script) = match exact {
                Some(registers) => self.walk(*id, registers),
                None => self.walk_sleeper(*id, stat.pid).unwrap_or_default(),
            };
            let callback = callback.map(|function| self.memory.place(function));
            Thread { id: *id, is_asleep: stat.state != 'R', native, script, callback }
        };
        subjects.iter().zip(stopped).map(read).collect()
    }

    /// What is read of a thread that wakes meanwhile is of no use.
    fn walk_sleeper(&mut self, id: u32, task: i32) -> Option<(Vec<Place>, Vec<ScriptFrame>)> {
        let process = self.handle.directory();
        let registers = Registers::of_sleeper(process, task)?;
        let stack = self.walk(id, registers);
        (Registers::of_sleeper(process, task)? == registers).then_some(stack)
    }

    fn walk(&mut self, id: u32, registers: Registers) -> (Vec<Place>, Vec<ScriptFrame>) {
        let frames = self.unwinder.walk(&self.memory, registers);
        let script = registers.get(STACK_POINTER).and_then(|stack| self.script(id, stack));
        (
            frames.iter().map(|frame| self.memory.place(frame.address)).collect(),
            script.unwrap_or_default(),
        )
    }

    /// The Python frames of the thread that has this stack pointer.
    fn script(&self, id: u32, stack: u64) -> Option<Vec<ScriptFrame>> {
        let (interpreter, oldest) = self.python?;
        let memory = |address, buffer: &mut [u8]| self.memory.fill(address as u64, buffer);
        let states = interpreter.threads(&memory, oldest);
        // A `pthread_t` points at the top of its thread's stack, except for the main thread's.
        let above = stack..self.memory.mapping(stack)?.end;
        let own = states.iter().filter(|state| above.contains(&(state.pthread as u64)));
        let main = states.first().filter(|_| id == self.handle.own_id);
        let state = own.min_by_key(|state| state.pthread).or(main)?;
        Some(interpreter.frames(&memory, state.address).take(MAX_SCRIPT_FRAMES).collect())
    }
}
