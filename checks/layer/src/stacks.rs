//! Where a call comes from. A call's entry has only a number for its stack. The addresses and
//! their files go to the reader once, and it looks up names and lines only for a finding.

use crate::modules::Module;
use crate::python::ScriptFrame;
use crate::python::local::Python;
use crate::session::Session;
use crate::shared::FRAMES;
use crate::thread::Local;
use crate::unwind::{Frame, cache_insert, cache_set, mix, walk, walk_and_learn};
use crate::wire::{BodyWriter, Tag};
use crate::{chaos, sys};
use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

/// The stacks that have been sent to the reader. One that is evicted is merely sent again.
static SENT: [AtomicU64; 1 << 16] = [const { AtomicU64::new(0) }; 1 << 16];

/// Frames in these two are not the program's.
static LOADER: Extent = Extent::empty();
static LAYER: Extent = Extent::empty();
/// Python's frames stand for the callers of this one.
static INTERPRETER: Extent = Extent::empty();

struct Extent {
    start: AtomicUsize,
    end: AtomicUsize,
}

impl Extent {
    const fn empty() -> Extent {
        Extent { start: AtomicUsize::new(0), end: AtomicUsize::new(0) }
    }

    fn set(&self, module: Option<Module>) {
        let addresses = module.map_or(0..0, |module| module.addresses);
        self.start.store(addresses.start, Relaxed);
        self.end.store(addresses.end, Relaxed);
    }

    #[inline]
    fn contains(&self, address: usize) -> bool {
        (self.start.load(Relaxed)..self.end.load(Relaxed)).contains(&address)
    }
}

/// Notes which frames to leave out. `in_loader` is some address within the loader.
pub(crate) fn hide_own_frames(in_loader: usize) {
    // A loader that is linked into the program cannot be told from it.
    LOADER.set(Module::containing(in_loader).filter(|module| !module.is_program()));
    hide_layer();
}

pub(crate) fn hide_layer() {
    LAYER.set(Module::of_layer());
}

/// Makes stacks end in the module that has this address, unless it is a program of the user's with
/// Python linked into it.
pub(crate) fn end_in_interpreter(address: usize) {
    let is_python = |module: &Module| {
        let path = module.path().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().as_bytes();
        name.starts_with(b"python") || name.starts_with(b"libpython")
    };
    INTERPRETER.set(Module::containing(address).filter(is_python));
}

pub(crate) fn is_in_loader(address: usize) -> bool {
    LOADER.contains(address)
}

/// A stack's number, which is a hash of its frames.
struct StackHash {
    number: u64,
    room: usize,
    is_whole: bool,
}

impl StackHash {
    #[inline]
    fn new(session: &Session) -> StackHash {
        let (number, room) = (mix(u64::from(session.number) + 1), session.frames);
        StackHash { number, room, is_whole: room > FRAMES as usize }
    }

    /// Counts a frame, and says whether it is one of the program's.
    #[inline]
    fn add(&mut self, address: usize) -> bool {
        let is_own = !LOADER.contains(address) && !LAYER.contains(address);
        if is_own {
            self.number = mix(self.number.rotate_left(29) ^ address as u64) | 1;
            self.room = self.room.saturating_sub(1);
        }
        // A frame with no line is shown with its caller.
        if INTERPRETER.contains(address) && !self.is_whole {
            self.room = self.room.min(1);
        }
        is_own
    }
}

#[inline]
fn is_sent(number: u64) -> bool {
    cache_set(&SENT, number).iter().any(|place| place.load(Acquire) == number)
}

/// A short stack that a thread has walked before. To check it takes a few loads that do not
/// depend on each other, unlike those of a walk.
pub(crate) struct CachedStack {
    number: Cell<u64>,
    /// How many of the frames are in use, innermost first. 0 while there is no stack.
    depth: Cell<usize>,
    frames: [Cell<Frame>; CachedStack::FRAMES],
}

impl CachedStack {
    /// With the loader's.
    const FRAMES: usize = FRAMES as usize + 1;

    pub const fn new() -> CachedStack {
        let frames = [const { Cell::new(Frame { address: 0, stack: 0 }) }; CachedStack::FRAMES];
        CachedStack { number: Cell::new(0), depth: Cell::new(0), frames }
    }

    pub fn forget(&self) {
        self.depth.set(0);
    }

    #[inline]
    fn lookup(&self, caller: Frame) -> Option<u64> {
        let is_still_there = |frame: &Cell<Frame>| {
            let Frame { address, stack } = frame.get();
            // SAFETY: the frames within this one are where they were, so it is on the stack too.
            unsafe { *((stack - 8) as *const usize) == address }
        };
        let (first, rest) = self.frames.get(..self.depth.get())?.split_first()?;
        (first.get() == caller && rest.iter().all(is_still_there)).then(|| self.number.get())
    }
}

impl Local {
    /// The number of the stack from `caller` outwards, with any Python frames, which by now the
    /// reader can look up.
    #[inline(never)]
    pub fn stack(&self, session: &Session, caller: Option<Frame>) -> u64 {
        let native = self.native_stack(session, caller);
        Python::get().map_or(native, |python| self.scripted_stack(session, caller, native, python))
    }

    #[inline(never)]
    fn scripted_stack(
        &self,
        session: &Session,
        caller: Option<Frame>,
        native: u64,
        python: &Python,
    ) -> u64 {
        sys::keeping_errno(|| {
            let script = python.frames(session, self.id());
            if script.is_empty() {
                return native;
            }
            // By content, since the addresses of Python's code are used again.
            let mut hasher = DefaultHasher::new();
            (native, &script).hash(&mut hasher);
            let number = hasher.finish() | 1;
            if !is_sent(number) {
                send(session, number, &script, &unwind(session, caller).1);
            }
            number
        })
    }

    #[inline]
    fn native_stack(&self, session: &Session, caller: Option<Frame>) -> u64 {
        let Some(caller) = caller else { return self.unwound_stack(session, None) };
        let place = mix((caller.address ^ caller.stack) as u64) >> 48;
        let cached = &self.cached_stacks[place as usize % self.cached_stacks.len()];
        cached.lookup(caller).unwrap_or_else(|| self.walked_stack(session, caller, cached))
    }

    #[inline(never)]
    fn walked_stack(&self, session: &Session, caller: Frame, cached: &CachedStack) -> u64 {
        let (mut hash, mut depth) = (StackHash::new(session), 0);
        cached.forget();
        let walked = walk(caller, |frame| {
            if let Some(place) = cached.frames.get(depth) {
                place.set(frame);
            }
            depth += 1;
            hash.add(frame.address);
            hash.room > 0
        });
        if walked.is_none() || !is_sent(hash.number) {
            return self.unwound_stack(session, Some(caller));
        }
        if depth <= CachedStack::FRAMES {
            cached.number.set(hash.number);
            cached.depth.set(depth);
        }
        hash.number
    }

    #[cold]
    fn unwound_stack(&self, session: &Session, caller: Option<Frame>) -> u64 {
        let (number, addresses) = unwind(session, caller);
        if !is_sent(number) {
            sys::keeping_errno(|| send(session, number, &[], &addresses));
        }
        number
    }
}

/// The native stack's number, and its return addresses.
fn unwind(session: &Session, caller: Option<Frame>) -> (u64, Vec<usize>) {
    let (mut hash, mut addresses) = (StackHash::new(session), Vec::new());
    walk_and_learn(caller, |address| {
        addresses.extend(hash.add(address).then_some(address));
        hash.room > 0
    });
    (hash.number, addresses)
}

/// Nothing after the number differs between two runs of a program.
fn send(session: &Session, number: u64, script: &[ScriptFrame], addresses: &[usize]) {
    let mut body = BodyWriter::new();
    body.word(number);
    body.word(script.len() as u64);
    for ScriptFrame { file, function, line } in script {
        body.word((*line).into());
        body.list(Ok(file.as_bytes()));
        body.list(Ok(function.as_bytes()));
    }
    for &address in addresses {
        let module = Module::containing(address);
        body.word(address.wrapping_sub(module.as_ref().map_or(0, |module| module.bias)) as u64);
        let path = module.and_then(|module| module.path()).unwrap_or_default();
        body.list(Ok(path.as_os_str().as_bytes()));
    }
    chaos::name_site(number, &body.words()[1..]);
    session.note(Tag::Stack, body.words());
    // No other thread may use the number before the entry has its place in the ring.
    fence(Release);
    cache_insert(cache_set(&SENT, number), number);
}
