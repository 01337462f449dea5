//! What the layer remembers on each thread, so that an ordinary call takes no lock.

use crate::current_test::Watch;
use crate::session::Session;
use crate::stacks::CachedStack;
use crate::sys;
use crate::wire::{Header, Tag};
use std::cell::Cell;
use std::sync::OnceLock;

/// It has no destructor, so it still works for calls made while the thread or process exits.
pub(crate) struct Local {
    /// 0 until the thread first records.
    id: Cell<u32>,
    /// The address of a word in the frame of the innermost callback's trampoline, or 0.
    pub canary: Cell<usize>,
    /// The real function for the wrapper that a stub is jumping to. It is 0 at all other times.
    pub stub_target: Cell<usize>,
    pub environment: Cell<Watch>,
    /// The stack of the innermost call that has been passed on and has not returned, or 0.
    pub call_stack: Cell<u64>,
    pub cached_stacks: [CachedStack; 64],
    /// It is inside a call of the program's to libfabric, or has ever been.
    pub is_in_provider: Cell<bool>,
    pub uses_fabric: Cell<bool>,
    /// Queues and counters that it polls, each with the interval in which it last said so.
    pub polls: [Cell<(usize, u64)>; 8],
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            id: Cell::new(0),
            canary: Cell::new(0),
            stub_target: Cell::new(0),
            environment: Cell::new(Watch::STALE),
            call_stack: Cell::new(0),
            cached_stacks: [const { CachedStack::new() }; 64],
            is_in_provider: Cell::new(false),
            uses_fabric: Cell::new(false),
            polls: [const { Cell::new((0, 0)) }; 8],
        }
    };
}

#[inline]
pub(crate) fn local() -> &'static Local {
    // SAFETY: it is never dropped, and a reference to its cells cannot leave the thread.
    unsafe { &*LOCAL.with(std::ptr::from_ref) }
}

impl Local {
    #[inline]
    pub fn id(&self) -> u32 {
        if self.id.get() == 0 {
            self.id.set(register_thread());
        }
        self.id.get()
    }

    pub fn forget(&self) {
        self.id.set(0);
        self.environment.set(Watch::STALE);
        self.cached_stacks.iter().for_each(CachedStack::forget);
    }
}

/// Returns the thread's number, and arranges to hear of its exit.
#[cold]
fn register_thread() -> u32 {
    static KEY: OnceLock<Option<u32>> = OnceLock::new();
    let create = || {
        let mut key = 0;
        (sys::pthread_key_create(&mut key, at_exit) == 0).then_some(key)
    };
    let id = sys::thread_id();
    if let Some(key) = *KEY.get_or_init(create) {
        sys::pthread_setspecific(key, id as usize);
    }
    id
}

extern "C" fn at_exit(id: usize) {
    if let Some(session) = Session::current() {
        session.write(Header { tag: Tag::ThreadExit, row: 0, thread: id as u32 }, &[]);
    }
    // Another key's destructor may still make calls. The thread then counts as a new one.
    local().forget();
}
