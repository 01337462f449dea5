//! `tenure run --break`. The layer knows no rule, so before and after each call a thread waits
//! until the reader has judged all that it has written, and says whether to stop.

use crate::session::Session;
use crate::sys;
use crate::wire::Tag;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// What a thread is to do at a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Go = 2,
    /// Stop in the debugger.
    Trap,
    /// There is no debugger, so end the process, whatever it does with the signal.
    End,
}

const FREE: u32 = 0;
const ASKED: u32 = 1;

/// Where the threads of one process wait for their answers.
#[repr(C)]
pub struct Gate {
    /// Not 0 once the reader no longer follows the process.
    is_lifted: AtomicU32,
    slots: [AtomicU32; 64],
}

impl Gate {
    pub fn has_waiters(&self) -> bool {
        self.slots.iter().any(|slot| slot.load(SeqCst) == ASKED)
    }

    /// `slot` is the body of a [`Tag::Checkpoint`].
    pub fn answer(&self, slot: u64, answer: Answer) {
        if let Some(slot) = self.slots.get(slot as usize) {
            slot.store(answer as u32, SeqCst);
            sys::wake(slot);
        }
    }

    /// Lets every thread through, now and from now on.
    pub fn lift(&self) {
        self.is_lifted.store(1, SeqCst);
    }

    fn ask(&self, session: &Session) -> Option<u32> {
        let is_closed = || self.is_lifted.load(SeqCst) == 0 && session.is_current();
        let take = |slot: &AtomicU32| slot.compare_exchange(FREE, ASKED, SeqCst, SeqCst).is_ok();
        let index = loop {
            is_closed().then_some(())?;
            match self.slots.iter().position(take) {
                Some(index) => break index,
                None => std::thread::yield_now(),
            }
        };
        session.note(Tag::Checkpoint, &[index as u64]);
        let slot = &self.slots[index];
        loop {
            session.wake_reader();
            sys::sleep_on(slot, ASKED, Duration::from_millis(100));
            if slot.load(SeqCst) != ASKED || !is_closed() || session.has_lost_reader() {
                return Some(slot.swap(FREE, SeqCst));
            }
        }
    }
}

impl Session {
    /// Stops the thread if what it has recorded since its last checkpoint is a finding.
    #[inline]
    pub(crate) fn checkpoint(&self) {
        if self.breaks {
            tenure_break(self);
        }
    }
}

/// It is exported so that a debugger has a name for the innermost frame.
#[cold]
#[inline(never)]
#[cfg_attr(shared_library, unsafe(no_mangle))]
fn tenure_break(session: &Session) {
    let answer = session.gate().ask(session);
    let is_fatal = answer == Some(Answer::End as u32);
    if is_fatal || answer == Some(Answer::Trap as u32) {
        sys::raw::trap(is_fatal);
    }
}
