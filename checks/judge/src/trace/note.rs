//! What the recorder of a real program knows besides its calls and callbacks.

use super::hex::write_bits;
use crate::Frame;
use serde_json::{Value as Json, json};
use tenure_model::opencl::Tampering;
use tenure_model::{Function, Version};

/// How many numbers each process of a job has for its threads.
pub const THREADS_PER_PROCESS: u64 = 1_000_000_000;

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
    /// How the stacks that follow are to be shown: `whole` or up to their sites, which lie outside
    /// these `libraries`. Without this note they are shown as they are given.
    Sites { libraries: Vec<String>, whole: bool },
    /// As time runs out, a thread is here. It need not have made any call.
    Stack { thread: u64, stack: Box<ThreadStack> },
    /// As time runs out, a thread sleeps outside the API. Unless the sleep is `timed`, only
    /// another thread can end it.
    Asleep { thread: u64, timed: bool },
    /// As time runs out, the process has only polled for this long. Unlike the end's `waited_ms`,
    /// that includes time in which the driver was at work.
    Silent { ms: u64 },
    /// The driver has held commands for this long because nothing has flushed them, and now starts
    /// them. If `thread` is in a call, that call has been waiting for them. It is `alone` if no other
    /// thread could have acted meanwhile.
    Withheld { thread: u64, ms: u64, alone: bool },
    /// The process has shown that it was waiting, outside the API, for what was last withheld:
    /// `thread` has gone on soon after, or is 0 if none could have gone on without it. It is `sure`
    /// unless that may be chance, or another thread could have acted.
    Awaited { thread: u64, sure: bool },
    /// The thread that took the fatal signal.
    Crashed { thread: u64 },
    /// Leaks are to be reported whatever else has happened, or not at all.
    Leaks { report: bool },
    /// The current process stands for a *job*: all the processes that use libfabric at one time.
    /// The note comes first, and again for each provider that the job uses.
    Job { version: Version, provider: Option<String> },
    /// A process has joined the job. Its threads are numbered from [`THREADS_PER_PROCESS`] times
    /// its own number.
    Joined { process: u64, rank: Option<u64>, command: String },
    /// It has ended, which closes its endpoints. `leaks` is as in [`Note::Leaks`].
    Left { process: u64, leaks: Option<bool> },
    /// The trace no longer shows all of the job's transfers, and none of this endpoint's.
    Unfollowed { endpoint: Option<u64> },
    /// As time runs out, a thread of the job keeps making this call on a queue, a counter or an
    /// endpoint, or is blocked in it.
    Polls { thread: u64, call: Function, handle: u64, threshold: Option<u64>, site: u64 },
    /// No process has made a call, and none had to.
    NoCalls,
    /// Some calls of the run are not in the trace.
    Gap { reason: String },
    /// The program did not run to its own end.
    Unfinished { reason: String },
    /// Something ran out of the recorder's sight.
    Unchecked { what: String, why: String },
}

/// Where a thread is when time runs out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadStack {
    /// Innermost first.
    pub frames: Vec<Frame>,
    pub is_asleep: bool,
    /// The function of the innermost callback that the thread is in.
    pub callback: Option<Frame>,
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
            Note::Job { version, provider } => {
                json!({"note": "job", "version": version.name(), "provider": provider})
            }
            Note::Joined { process, rank, command } => {
                json!({"note": "joined", "process": process, "rank": rank, "command": command})
            }
            Note::Left { process, leaks } => {
                json!({"note": "left", "process": process, "leaks": leaks})
            }
            Note::Unfollowed { endpoint } => {
                json!({"note": "unfollowed", "endpoint": endpoint.map(write_bits)})
            }
            Note::Polls { thread, call, handle, threshold, site } => json!({
                "note": "polls", "thread": thread, "function": call.name(),
                "handle": write_bits(*handle), "threshold": threshold, "site": site,
            }),
            Note::NoCalls => json!({"note": "no_calls"}),
            Note::Extension { name } => json!({"note": "extension", "name": name}),
            Note::At { site } => json!({"note": "at", "site": site}),
            Note::Site { site, frames } => json!({"note": "site", "site": site, "frames": frames}),
            Note::Sites { libraries, whole } => {
                json!({"note": "sites", "libraries": libraries, "whole": whole})
            }
            Note::Stack { thread, stack } => json!({
                "note": "stack", "thread": thread, "frames": stack.frames,
                "asleep": stack.is_asleep, "callback": stack.callback.as_slice(),
            }),
            Note::Asleep { thread, timed } => {
                json!({"note": "asleep", "thread": thread, "timed": timed})
            }
            Note::Silent { ms } => json!({"note": "silent", "ms": ms}),
            Note::Withheld { thread, ms, alone } => {
                json!({"note": "withheld", "thread": thread, "ms": ms, "alone": alone})
            }
            Note::Awaited { thread, sure } => {
                json!({"note": "awaited", "thread": thread, "sure": sure})
            }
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
