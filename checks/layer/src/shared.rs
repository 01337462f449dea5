//! The one file that `tenure run` shares with a program: the layer's image, then a [`Control`]
//! block, then a [`Ring`] for each of that block's slots.
//!
//! The layer finds the rest behind its own image. So it needs no environment variable, and one
//! `tenure run` can run under another.

use crate::ring::{Futex, Ring};
use crate::sys;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// The variable in which a loader finds its layers.
pub const LAYERS: &str = "OPENCL_LAYERS";

/// How many native frames of a call are recorded by default. It is enough to get out of an
/// unoptimised binding and a few containers.
pub const FRAMES: u32 = 32;

/// How many processes can be recorded at one time.
pub const RING_SLOTS: usize = 256;

/// The largest page that Linux uses on these processors.
const PAGE: u64 = 1 << 16;
pub(crate) const CONTROL_OFFSET: u64 = 4 << 20;
const RING_SIZE: u64 = (size_of::<Ring>() as u64).next_multiple_of(PAGE);
/// Only the pages that are touched take up memory.
pub const FILE_SIZE: u64 = ring_extent(RING_SLOTS).start;

const _: () = assert!(size_of::<Control>() as u64 <= PAGE);
#[cfg(not(shared_library))]
const _: () = assert!(crate::IMAGE.len() as u64 <= CONTROL_OFFSET);

/// The bytes of the file that hold a slot's ring.
pub const fn ring_extent(slot: usize) -> Range<u64> {
    let start = CONTROL_OFFSET + PAGE + slot as u64 * RING_SIZE;
    start..start + RING_SIZE
}

/// Where processes ask for a ring.
#[repr(C)]
pub struct Control {
    /// The most frames to record for a call.
    pub frames: AtomicU32,
    /// Not 0 if threads are to wait at checkpoints.
    pub breaks: AtomicU32,
    /// Not 0 once nobody reads any more.
    pub is_closed: AtomicU32,
    /// How many processes have asked to be attached, and how many could not be.
    pub requests: AtomicU32,
    pub refused: AtomicU32,
    /// The next ticket, which gives an entry its place among those of other processes.
    pub tickets: AtomicU64,
    pub reader: Futex,
    pub answers: Futex,
    pub slots: [RingSlot; RING_SLOTS],
}

/// A process's request to be recorded. It does not identify the process, which can write anything
/// here and may have a PID namespace of its own. Instead the process locks the first byte of its
/// ring while it waits, and the kernel names the lock's owner to the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttachRequest {
    /// It was forked from one that had loaded OpenCL, and may have inherited objects.
    pub is_fork: bool,
}

/// The state of one ring. A process takes it, the reader accepts that process and later frees it.
#[repr(C)]
pub struct RingSlot(AtomicU64);

impl RingSlot {
    const TAKEN: u64 = 1;
    const WAITING: u64 = 1 << 1;
    const FORK: u64 = 1 << 2;
    const REFUSED: u64 = 1 << 3;

    pub(crate) fn take(&self) -> bool {
        self.0.compare_exchange(0, RingSlot::TAKEN, SeqCst, SeqCst).is_ok()
    }

    pub(crate) fn request_attach(&self, is_fork: bool) {
        self.0.fetch_or(RingSlot::WAITING | if is_fork { RingSlot::FORK } else { 0 }, SeqCst);
    }

    /// The request that waits for an answer, if any.
    pub fn request(&self) -> Option<AttachRequest> {
        let word = self.0.load(SeqCst);
        (word & RingSlot::WAITING != 0)
            .then_some(AttachRequest { is_fork: word & RingSlot::FORK != 0 })
    }

    pub fn accept(&self) {
        self.0.store(RingSlot::TAKEN, SeqCst);
    }

    /// The slot stays taken, since nothing will show when the refused process has gone.
    pub fn refuse(&self) {
        self.0.store(RingSlot::TAKEN | RingSlot::REFUSED, SeqCst);
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.0.load(SeqCst) & RingSlot::REFUSED != 0
    }

    pub fn free(&self) {
        self.0.store(0, SeqCst);
    }
}

/// A part of the file, in this process's memory.
pub struct Mapped<T> {
    address: usize,
    content: PhantomData<T>,
}

impl Mapped<Control> {
    pub fn control(file: &File) -> io::Result<Self> {
        Mapped::new(file, CONTROL_OFFSET)
    }
}

impl Mapped<Ring> {
    pub fn ring(file: &File, slot: usize) -> io::Result<Self> {
        Mapped::new(file, ring_extent(slot).start)
    }
}

impl<T> Mapped<T> {
    fn new(file: &File, offset: u64) -> io::Result<Self> {
        const READ_WRITE: i32 = 3;
        const SHARED: i32 = 1;
        if file.metadata()?.len() < offset + size_of::<T>() as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let (size, file) = (size_of::<T>(), file.as_raw_fd());
        // SAFETY: the kernel picks the address, so no memory in use is replaced.
        match unsafe { sys::mmap(0, size, READ_WRITE, SHARED, file, offset as i64) } {
            -1 => Err(io::Error::last_os_error()),
            address => Ok(Mapped { address: address as usize, content: PhantomData }),
        }
    }
}

impl<T> Deref for Mapped<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: `T` is `Control` or `Ring`, which are all atomics, so any content is valid and
        // other processes may change it. The mapping lasts until `drop`.
        unsafe { &*(self.address as *const T) }
    }
}

impl<T> Drop for Mapped<T> {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no reference to it is left.
        unsafe { sys::munmap(self.address, size_of::<T>()) };
    }
}
