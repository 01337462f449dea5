//! The interpreter in this process, and the Python frames of the thread that is making a call.

use super::pages::Pages;
use super::{Interpreter, Memory, ScriptFrame, chain, layout};
use crate::session::Session;
use crate::wire::Tag;
use crate::{stacks, sys};
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const MAX_FRAMES: usize = 256;

static PYTHON: OnceLock<Python> = OnceLock::new();

pub(crate) struct Python {
    interpreter: Interpreter,
    /// `PyGILState_GetThisThreadState`. It takes no lock, and gives NULL for a thread that has no
    /// state, before the interpreter has started and after it has ended.
    thread_state: extern "C" fn() -> usize,
    /// The number of the last session that was told of the interpreter.
    announced: AtomicU32,
}

impl Python {
    /// Looks for CPython while the layer is being loaded. During a call, the dynamic linker's lock
    /// might be held by a thread that waits for this one.
    pub fn find() {
        let find = || {
            let version = sys::symbol(c"Py_GetVersion")?;
            let thread_state = sys::symbol(c"PyGILState_GetThisThreadState")?;
            // SAFETY: the two have these types in every version, and may be called at any time. A
            // library in which the layer has looked up a symbol stays loaded as long as the layer.
            let (version, thread_state) = unsafe {
                let version = transmute::<usize, extern "C" fn() -> *const c_char>(version)();
                (
                    CStr::from_ptr(version),
                    transmute::<usize, extern "C" fn() -> usize>(thread_state),
                )
            };
            let minor =
                version.to_str().ok()?.strip_prefix("3.")?.split('.').next()?.parse().ok()?;
            let words = [minor, sys::symbol(c"PyCode_Type")?, sys::symbol(c"PyUnicode_Type")?];
            let announced = AtomicU32::new(u32::MAX);
            Some(Python { interpreter: Interpreter::new(words)?, thread_state, announced })
        };
        if let Some(python) = sys::keeping_errno(find) {
            sys::keeping_errno(|| stacks::end_in_interpreter(python.thread_state as usize));
            PYTHON.get_or_init(|| python);
        }
    }

    #[inline]
    pub fn get() -> Option<&'static Python> {
        PYTHON.get()
    }

    /// The frames of the current `thread`, innermost first.
    pub fn frames(&self, session: &Session, thread: u32) -> Vec<ScriptFrame> {
        let state = (self.thread_state)();
        if state == 0 {
            return Vec::new();
        }
        if self.announced.swap(session.number, Relaxed) != session.number {
            // Other threads' states may go at any time.
            let pages = Pages::new(thread, true);
            let memory: Memory = &|address, buffer| pages.fill(address, buffer);
            let oldest = chain(memory, state, layout::OLDER_THREAD).last();
            let [minor, code, string] = self.interpreter.words;
            let body = [minor, code, string, oldest.unwrap_or(state)].map(|word| word as u64);
            session.note(Tag::Interpreter, &body);
        }
        let pages = Pages::new(thread, thread != std::process::id());
        let memory: Memory = &|address, buffer| pages.fill(address, buffer);

        // A frame costs far more than a native one, so few are taken past the installed packages.
        let (mut frames, mut counted) = (Vec::new(), 0);
        for frame in self.interpreter.frames(memory, state).take(MAX_FRAMES) {
            counted += usize::from(counted > 0 || !may_be_installed(&frame.file));
            frames.push(frame);
            if counted >= session.frames / 4 {
                break;
            }
        }
        frames
    }
}

/// Generated and frozen code has a name in angle brackets.
fn may_be_installed(file: &str) -> bool {
    file.starts_with('<') || file.contains("-packages/") || file.contains("/python3")
}
