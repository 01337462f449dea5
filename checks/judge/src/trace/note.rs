//! What the recorder of a real program knows besides its calls and callbacks.

use serde::Serialize;
use serde_json::{Value as Json, json};
use std::fmt;
use std::path::Path;
use tenure_model::Version;
use tenure_model::opencl::Tampering;

/// A fact about the current process, or about the trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    /// The records that follow are this process's.
    Process { id: u64 },
    /// The process has begun. One that was `forked` may hold its parent's handles.
    Started { program: String, forked: bool },
    /// The process's command line, quoted for a shell.
    Command { line: String },
    /// The process's later calls belong to this test, or to none if the name is empty.
    Test { name: String },
    /// The process has made a context on this driver.
    Driver { version: Version, name: String },
    /// The process calls this function without the recorder seeing how.
    Extension { name: String },
    /// The native kernel that was enqueued with this number has begun to run.
    Native { id: u64 },
    /// Its function has returned.
    NativeReturn { id: u64 },
    /// The process has SVM through which a running kernel can signal to the host.
    SvmAtomics,
    /// As a thread begins to wait, whether the process has `others` that are not the driver's.
    /// It holds until the next such note.
    Threads { others: bool },
    /// A thread has found the memory that was lent under this number changed, or no longer mapped.
    /// That is no fault if the loan is known to be over.
    Lent { thread: u64, loan: u64, tampering: Tampering },
    /// For this long the process has only polled, and its driver has been idle.
    Idle { ms: u64 },
    /// The next call is made from this site.
    At { site: u64 },
    /// The stack that a site stands for, innermost frame first.
    Site { site: u64, frames: Vec<Frame> },
    /// As time runs out, a thread sleeps outside the API. Unless the sleep is `timed`, only
    /// another thread can end it.
    Asleep { thread: u64, timed: bool },
    /// As time runs out, the process has only polled for this long. Unlike the end's `waited_ms`,
    /// that includes time in which the driver was at work.
    Silent { ms: u64 },
    /// The thread that took the fatal signal.
    Crashed { thread: u64 },
    /// Leaks are to be reported whatever else has happened, or not at all.
    Leaks { report: bool },
    /// No process has made a call, and none had to.
    NoCalls,
    /// Some calls of the run are not in the trace.
    Gap { reason: String },
    /// The program did not run to its own end.
    Unfinished { reason: String },
    /// Something ran out of the recorder's sight.
    Unchecked { what: String, why: String },
}

/// One frame of a stack, with as much as is known of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Frame {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
}

impl Note {
    pub(crate) fn to_json(&self) -> Json {
        match self {
            Note::Process { id } => json!({"note": "process", "id": id}),
            Note::Started { program, forked } => {
                json!({"note": "started", "program": program, "forked": forked})
            }
            Note::Driver { version, name } => {
                json!({"note": "driver", "version": version.name(), "name": name})
            }
            Note::Command { line } => json!({"note": "command", "line": line}),
            Note::Test { name } => json!({"note": "test", "name": name}),
            Note::NoCalls => json!({"note": "no_calls"}),
            Note::Extension { name } => json!({"note": "extension", "name": name}),
            Note::At { site } => json!({"note": "at", "site": site}),
            Note::Site { site, frames } => json!({"note": "site", "site": site, "frames": frames}),
            Note::Asleep { thread, timed } => {
                json!({"note": "asleep", "thread": thread, "timed": timed})
            }
            Note::Silent { ms } => json!({"note": "silent", "ms": ms}),
            Note::Crashed { thread } => json!({"note": "crashed", "thread": thread}),
            Note::Leaks { report } => json!({"note": "leaks", "report": report}),
            Note::Native { id } => json!({"note": "native", "id": id}),
            Note::NativeReturn { id } => json!({"note": "native_return", "id": id}),
            Note::Threads { others } => json!({"note": "threads", "others": others}),
            Note::SvmAtomics => json!({"note": "svm_atomics"}),
            Note::Lent { thread, loan, tampering } => {
                let note = if *tampering == Tampering::Changed { "changed" } else { "unmapped" };
                json!({"note": note, "thread": thread, "loan": loan})
            }
            Note::Idle { ms } => json!({"note": "idle", "ms": ms}),
            Note::Gap { reason } => json!({"note": "gap", "reason": reason}),
            Note::Unfinished { reason } => json!({"note": "unfinished", "reason": reason}),
            Note::Unchecked { what, why } => json!({"note": "unchecked", "what": what, "why": why}),
        }
    }
}

/// Which frame is the call's site: the first that is not a wrapper from a header file.
pub fn site_depth(frames: &[Frame]) -> usize {
    let is_header = |file: &str| {
        // The C++ library's own headers have no extension.
        let extension = Path::new(file).extension().and_then(|extension| extension.to_str());
        matches!(extension, None | Some("h" | "hh" | "hpp" | "hxx" | "inl" | "tcc"))
    };
    let own = frames.iter().position(|frame| !frame.file.as_deref().is_some_and(is_header));
    own.unwrap_or(frames.len().saturating_sub(1))
}

impl Frame {
    /// Equal for frames on one source line or, without lines, at one address.
    pub(crate) fn place(&self) -> Frame {
        match (&self.file, self.line) {
            (file @ Some(_), line @ Some(_)) => {
                Frame { file: file.clone(), line, ..Frame::default() }
            }
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line, &self.module, self.offset) {
            (Some(file), Some(line), ..) => write!(f, "{file}:{line}")?,
            (.., Some(module), Some(offset)) => write!(f, "{module}+{offset:#x}")?,
            (.., None, Some(address)) => write!(f, "{address:#x}")?,
            (file, _, module, _) => f.write_str(
                file.as_ref().or(module.as_ref()).map_or("an unknown place", |place| place),
            )?,
        }
        self.function.iter().try_for_each(|function| write!(f, " ({function})"))
    }
}
