//! What a driver written in Rust implements, so that scenarios can run on it.

use crate::{Primitives, ThreadId};
use std::sync::Arc;
use tenure_api::{Call, Code, Completion, Id};

/// A handle or a pointer, as the application holds it. Zero is NULL.
pub type RawHandle = u64;

/// The application's callback. It is given its object's handle and, for an event, a status.
///
/// A native kernel's function and a context's error callback have no object, and are given zero.
pub type Callback = Arc<dyn Fn(RawHandle, Option<i32>) + Send + Sync>;

/// Hands an operation's result to the application, which reacts on the calling thread.
///
/// A `source` of zero is `FI_ADDR_NOTAVAIL`, and a `message` is the `id` of the call that sent it.
/// A multi-receive buffer has it called for each entry, with `more` set in all but the last.
pub type Completer = Arc<dyn Fn(Completion<RawHandle, Id>) + Send + Sync>;

/// An implementation of the API, which synchronises only through `P`.
pub trait Driver<P: Primitives>: Send + Sync + 'static {
    /// A driver with no objects yet.
    fn new() -> Arc<Self>;

    /// Makes a call. `notify` is its callback, unless it has none or passes NULL.
    ///
    /// `fail:` asks the call to fail with that code and `abort:` asks for its command to be
    /// terminated. A query with `until:` blocks until the event has come that far; it must not
    /// spin, because an explorer would follow the loop for ever.
    fn call(self: &Arc<Self>, call: &Call<RawHandle>, notify: Option<Callback>) -> Returned;

    /// Makes a call that starts an operation, and returns a new handle for that operation.
    ///
    /// Only libfabric and GNI have such calls.
    fn post(self: &Arc<Self>, call: &Call<RawHandle>, _complete: Completer) -> Returned {
        self.call(call, None)
    }

    /// Does the work that is still owed, then stops and joins the driver's threads.
    ///
    /// It is called once, when the application's threads have ended. Callbacks that it waits for
    /// may still make calls.
    fn shut_down(&self);
}

/// What a call gives back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    pub code: Code,
    /// What was created, mapped or queried.
    pub handle: RawHandle,
    /// The event of a command, if the call wanted one.
    pub event: RawHandle,
    /// The count or status that a query gave.
    pub value: Option<i32>,
    /// The answer to `CL_QUEUE_THREAD_HANDLE_AMD`.
    pub queue_thread: Option<ThreadId>,
}

impl Returned {
    pub const SUCCESS: Returned = Returned::code(Code::SUCCESS);

    pub const fn code(code: Code) -> Returned {
        Returned { code, handle: 0, event: 0, value: None, queue_thread: None }
    }

    pub fn handle(handle: RawHandle) -> Returned {
        Returned { handle, ..Returned::SUCCESS }
    }

    pub fn value(value: i32) -> Returned {
        Returned { value: Some(value), ..Returned::SUCCESS }
    }

    pub fn queue_thread(thread: ThreadId) -> Returned {
        Returned { queue_thread: Some(thread), ..Returned::SUCCESS }
    }

    pub fn with_event(self, event: RawHandle) -> Returned {
        Returned { event, ..self }
    }
}
