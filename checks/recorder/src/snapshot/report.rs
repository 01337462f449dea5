//! Tells the judge of the threads in a snapshot that a reader would want to see.

use super::{Place, Snapshot, Thread};
use crate::channel::LAYER_FILE;
use crate::idle::ThreadState;
use crate::stacks::{Stacks, fit_in_a_line, script_frame};
use crate::threads::{Open, Threads};
use tenure_judge::{Frame, Note, ThreadStack};

/// How the names of the libraries start in which drivers keep their threads, besides their own.
const POOLS: [&str; 6] =
    ["libtbb", "libtask_executor", "libcuda", "libnvidia-", "libhsa-runtime", "libamdocl"];

impl Snapshot {
    pub fn notes(&self, threads: &mut Threads, stacks: &Stacks) -> Vec<Note> {
        let note = |thread: &Thread| {
            let stack = thread.stack(threads, stacks);
            let is_known = threads.state(thread.id) != ThreadState::Unknown;
            let is_idle = thread.is_asleep && self.is_all_drivers(&stack.frames);
            // One that has made no call, and shows no stack, may be the driver's too.
            (is_known || !is_idle && !stack.frames.is_empty()).then(|| Note::Stack {
                thread: threads.get(thread.id).current(),
                stack: Box::new(stack),
            })
        };
        self.threads.iter().filter_map(note).collect()
    }

    /// Whether a driver has started a thread, and runs no other code on it.
    fn is_all_drivers(&self, frames: &[Frame]) -> bool {
        // A driver may be several libraries, such as `libpocl.so` and `libpocl-devices-pthread.so`.
        let names = self.drivers.iter().filter_map(|path| path.file_name()?.to_str());
        let stems: Vec<_> = names.filter_map(|name| name.split(['.', '-']).next()).collect();
        let is_drivers = |frame: &Frame| {
            stems.iter().chain(&POOLS).any(|stem| frame.module_name().starts_with(stem))
        };
        frames.iter().any(is_drivers)
            && frames.iter().all(|frame| is_drivers(frame) || frame.is_runtime())
    }
}

impl Thread {
    fn stack(&self, threads: &Threads, stacks: &Stacks) -> ThreadStack {
        let locate =
            |(module, offset): &Place| stacks.symbols.frames_at(module.as_deref(), *offset);
        let is_layers = |(module, _): &&Place| {
            module.as_ref().is_some_and(|path| path.to_string_lossy().contains(LAYER_FILE))
        };
        let mut frames: Vec<Frame> =
            self.native.iter().filter(|place| !is_layers(place)).flat_map(locate).collect();

        // The Python frames of a callback end at the line of the call that it runs in.
        let outer_line = match threads.callback_and_call(self.id).1 {
            Some(Open::Call { stack, .. }) => stacks.script_line(stack),
            _ => None,
        };
        let inside = self.script.iter().position(|frame| Some(frame) == outer_line);
        let (inner, outer) = self.script.split_at(inside.unwrap_or(self.script.len()));
        let is_python = frames.iter().any(Frame::is_interpreter) && !self.script.is_empty();
        if is_python {
            // They take the place of the interpreter's own, which say nothing of the program.
            let first = frames.iter().position(Frame::is_interpreter).unwrap_or(0);
            // The outermost frame of all is the program's entry point, which may be in the interpreter.
            let last = frames[..frames.len() - 1].iter().rposition(Frame::is_interpreter);
            let last = last.unwrap_or(first);
            frames.splice(last..last, outer.iter().map(script_frame));
            frames.splice(first..first, inner.iter().map(script_frame));
            frames.retain(|frame| !frame.is_interpreter());
        }

        // A Python callback is registered as a closure of libffi's, which lies in no module.
        let callback = self.callback.as_ref().and_then(|function| match function {
            (Some(_), _) => locate(function).pop(),
            (None, _) => inner.last().filter(|_| is_python).map(script_frame),
        });
        ThreadStack { frames: fit_in_a_line(frames), is_asleep: self.is_asleep, callback }
    }
}
