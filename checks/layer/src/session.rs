//! This process's link to the `tenure run` that is recording it.

use crate::breakpoint::Gate;
use crate::census::Census;
use crate::loans::Loans;
use crate::modules::Module;
use crate::ring::{Consumer, Ring};
use crate::shared::{Control, Mapped, RingSlot, ring_extent};
use crate::wire::{Header, Tag};
use crate::{chaos, sys, thread};
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::time::Duration;

/// A published session is never freed.
static CURRENT: AtomicPtr<Session> = AtomicPtr::new(null_mut());
/// Whether some thread of this process has begun to open the session, and whether it has finished.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static HAS_TRIED: AtomicBool = AtomicBool::new(false);
static IS_FORK: AtomicBool = AtomicBool::new(false);

pub(crate) struct Session {
    reader: Reader,
    ring: Mapped<Ring>,
    /// The most frames to record for a call.
    pub frames: usize,
    /// Whether threads wait at checkpoints.
    pub breaks: bool,
    /// Different in each process of a run.
    pub number: u32,
    pub loans: Loans,
    pub census: Census,
    has_witness: AtomicBool,
}

struct Reader {
    /// The layer's own file, which is there as long as the reader is.
    path: PathBuf,
    control: Mapped<Control>,
}

impl Consumer for Reader {
    fn wake(&self) {
        self.control.reader.wake();
    }

    fn is_gone(&self) -> bool {
        let is_missing =
            || self.path.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let is_gone = self.control.is_closed.load(Relaxed) != 0 || sys::keeping_errno(is_missing);
        if is_gone {
            CURRENT.store(null_mut(), Release);
        }
        is_gone
    }
}

impl Session {
    /// The session, opened on first use. Without one, calls just pass through.
    #[inline]
    pub fn get() -> Option<&'static Session> {
        Session::current().or_else(Session::open_once)
    }

    #[inline]
    pub fn current() -> Option<&'static Session> {
        // SAFETY: the pointer is NULL or that of a leaked session.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    /// False in a child that was forked since, and once the reader has gone.
    #[inline]
    pub fn is_current(&self) -> bool {
        std::ptr::eq(self, CURRENT.load(Relaxed))
    }

    // A `Once` would not do, since a forked child has to start again.
    #[cold]
    fn open_once() -> Option<&'static Session> {
        if !HAS_TRIED.load(Acquire) && !HAS_BEGUN.swap(true, SeqCst) {
            static HOOKS: Once = Once::new();
            HOOKS.call_once(install_hooks);
            if let Some(session) = sys::keeping_errno(Session::open) {
                CURRENT.store(Box::into_raw(Box::new(session)), Release);
            }
            HAS_TRIED.store(true, Release);
        }
        while !HAS_TRIED.load(Acquire) {
            std::thread::yield_now();
        }
        Session::current()
    }

    fn open() -> Option<Session> {
        let path = Module::of_layer()?.name;
        // Closed again at once: the program must not find a descriptor that it did not open.
        let file = File::options().read(true).write(true).open(&path).ok()?;
        let reader = Reader { path, control: Mapped::control(&file).ok()? };
        let control = &*reader.control;

        let claim = || {
            let slot = control.slots.iter().position(RingSlot::take)?;
            let ring = Mapped::ring(&file, slot).ok()?;
            sys::lock_byte(&file, ring_extent(slot).start).then_some((slot, ring))
        };
        let Some((slot, ring)) = claim() else {
            control.refused.fetch_add(1, SeqCst);
            return None;
        };
        control.slots[slot].request_attach(IS_FORK.load(Relaxed));
        let number = control.requests.fetch_add(1, SeqCst);
        // To learn how this process ends, the reader must open it while it is still alive.
        let is_answered = || control.slots[slot].request().is_none();
        while !is_answered() {
            if reader.is_gone() {
                return None;
            }
            reader.wake();
            control.answers.wait(Duration::from_millis(100), is_answered);
        }
        if control.slots[slot].is_refused() {
            control.refused.fetch_add(1, SeqCst);
            return None;
        }
        let frames = control.frames.load(Relaxed) as usize;
        let breaks = control.breaks.load(Relaxed) != 0;
        let (loans, census, has_witness) = Default::default();
        Some(Session { frames, breaks, number, reader, ring, loans, census, has_witness })
    }

    #[inline(never)]
    pub fn write(&self, header: Header, body: &[u64]) {
        self.ring.write(header, body, &self.reader);
    }

    #[inline]
    pub fn ticket(&self) -> u64 {
        self.reader.control.tickets.fetch_add(1, SeqCst)
    }

    /// From now on, the reader can ask what was mapped even if the process has crashed.
    #[inline]
    pub fn need_witness(&self) {
        if !self.has_witness.load(Relaxed) && !self.has_witness.swap(true, Relaxed) {
            let session = Session::current().into_iter();
            session.for_each(|session| session.ring.witness.summon(self.number, &self.reader.path));
        }
    }

    pub fn gate(&self) -> &Gate {
        &self.ring.gate
    }

    pub fn wake_reader(&self) {
        self.reader.wake();
    }

    pub fn has_lost_reader(&self) -> bool {
        self.reader.is_gone()
    }

    /// Writes an entry that concerns no function.
    pub fn note(&self, tag: Tag, body: &[u64]) {
        self.write(Header { tag, row: 0, thread: thread::local().id() }, body);
    }
}

fn install_hooks() {
    sys::pthread_atfork(None, None, Some(after_fork));
    // Layers are told to avoid exit handlers because they may be unloaded or torn down first.
    // This one is never unloaded, and goes on recording after the handler has run.
    #[cfg(target_env = "gnu")]
    sys::on_exit(at_exit, 0);
}

/// The child has its own objects from here on, so it gets its own ring if it makes a call.
extern "C" fn after_fork() {
    CURRENT.store(null_mut(), Relaxed);
    IS_FORK.store(true, Relaxed);
    HAS_BEGUN.store(false, Relaxed);
    HAS_TRIED.store(false, Relaxed);
    thread::local().forget();
    chaos::after_fork();
}

extern "C" fn at_exit(status: i32, _: usize) {
    chaos::at_exit();
    if let Some(session) = Session::current() {
        session.note(Tag::Exit, &[u64::from(status as u8)]);
    }
}
