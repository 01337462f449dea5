//! The threads of one process, and the calls and callbacks that each is in.

use crate::calls::Pending;
use crate::idle::ThreadState;
use tenure_model::{Function, Param};

const HINTS: usize = 32;

/// A call or callback in progress, with the number of the thread that the judge sees it on.
#[derive(Clone, Copy)]
pub(crate) enum Open {
    Call { on: u64, function: Function, stack: u64, first: Option<(Param, u64)>, pending: Pending },
    Callback { on: u64, number: u64, function: u64 },
}

pub(crate) struct Thread {
    /// The kernel's number for it.
    id: u32,
    /// The judge's, which count from 1 in order of appearance.
    pub number: u64,
    /// It has made a call outside any callback.
    is_programs: bool,
    pub open: Vec<Open>,
}

impl Thread {
    #[inline]
    pub fn current(&self) -> u64 {
        match self.open.last() {
            Some(Open::Call { on, .. } | Open::Callback { on, .. }) => *on,
            None => self.number,
        }
    }

    fn call(&self) -> Option<Function> {
        self.open.iter().rev().find_map(|open| match open {
            Open::Call { function, .. } => Some(*function),
            Open::Callback { .. } => None,
        })
    }
}

#[derive(Default)]
pub(crate) struct Threads {
    all: Vec<Thread>,
    /// Where in `all` a thread was last found, at its number modulo the length.
    hints: [usize; HINTS],
    numbered: u64,
}

impl Threads {
    /// The thread with this number of the kernel's, which may be new.
    #[inline]
    pub fn get(&mut self, id: u32) -> &mut Thread {
        let index = self.index(id);
        &mut self.all[index]
    }

    #[inline]
    fn index(&mut self, id: u32) -> usize {
        let hint = self.hints[id as usize % HINTS];
        if self.all.get(hint).is_some_and(|thread| thread.id == id) {
            hint
        } else {
            self.search(id)
        }
    }

    #[cold]
    fn search(&mut self, id: u32) -> usize {
        let index = self.all.iter().position(|thread| thread.id == id).unwrap_or_else(|| {
            self.numbered += 1;
            self.all.push(Thread {
                id,
                number: self.numbered,
                is_programs: false,
                open: Vec::new(),
            });
            self.all.len() - 1
        });
        self.hints[id as usize % HINTS] = index;
        index
    }

    /// Opens a call, and returns the number of the thread that the judge is to see it on.
    #[inline]
    pub fn enter(&mut self, id: u32, call: impl FnOnce(u64) -> Open) -> u64 {
        let index = self.index(id);
        let thread = &mut self.all[index];
        thread.is_programs |= thread.open.is_empty();
        let on = match thread.open.last() {
            // The driver has run code of the program's that is not recorded as a callback, such as
            // a native kernel or an error callback. To the judge that is a short-lived thread.
            Some(Open::Call { .. }) => {
                self.numbered += 1;
                self.numbered
            }
            _ => thread.current(),
        };
        thread.open.push(call(on));
        on
    }

    pub fn remove(&mut self, id: u32) -> Option<Thread> {
        Some(self.all.swap_remove(self.all.iter().position(|thread| thread.id == id)?))
    }

    pub fn state(&self, id: u32) -> ThreadState {
        let Some(thread) = self.all.iter().find(|thread| thread.id == id) else {
            return ThreadState::Unknown;
        };
        match thread.open.last() {
            None if !thread.is_programs => ThreadState::Unknown,
            Some(&Open::Call { function, .. }) if function != Function::GetEventInfo => {
                ThreadState::InCall
            }
            _ => ThreadState::Program,
        }
    }

    /// A thread's innermost callback, and the call that this runs in.
    pub fn callback_and_call(&self, id: u32) -> (Option<Open>, Option<Open>) {
        let thread = self.all.iter().filter(|thread| thread.id == id);
        let open = thread.flat_map(|thread| thread.open.iter().rev().copied());
        let mut around = open.skip_while(|open| matches!(open, Open::Call { .. }));
        (around.next(), around.next())
    }

    /// Each thread that is running the code of a callback, with whether that is inside a call.
    pub fn in_callbacks(&self) -> impl Iterator<Item = (u32, bool)> {
        let is_in_one =
            |thread: &&Thread| matches!(thread.open.last(), Some(Open::Callback { .. }));
        self.all.iter().filter(is_in_one).map(|thread| (thread.id, thread.call().is_some()))
    }

    pub fn of_program(&self) -> impl Iterator<Item = u32> {
        self.all.iter().filter(|thread| thread.is_programs).map(|thread| thread.id)
    }

    /// Each thread that is in a call, if only by way of a callback, with that call.
    pub fn calls(&self) -> impl Iterator<Item = (u32, Function)> {
        self.all.iter().filter_map(|thread| Some((thread.id, thread.call()?)))
    }
}
