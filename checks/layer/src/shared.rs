//! The one file that `tenure run` shares with a program: the layer's image, then the [`Lobby`],
//! then a [`Ring`] for each of its seats.
//!
//! The layer finds the rest behind its own image. So it needs no environment variable, and one
//! `tenure run` can run under another.

use crate::ring::{Bell, Ring};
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

/// How many processes can be recorded at one time.
pub const SEATS: usize = 256;

/// The largest page that Linux uses on these processors.
const PAGE: u64 = 1 << 16;
const LOBBY_OFFSET: u64 = 4 << 20;
const RING_SIZE: u64 = (size_of::<Ring>() as u64).next_multiple_of(PAGE);
/// Only the pages that are touched take up memory.
pub const FILE_SIZE: u64 = ring_extent(SEATS).start;

const _: () = assert!(size_of::<Lobby>() as u64 <= PAGE);
#[cfg(not(shared_library))]
const _: () = assert!(crate::IMAGE.len() as u64 <= LOBBY_OFFSET);

/// The bytes of the file that hold a seat's ring.
pub const fn ring_extent(seat: usize) -> Range<u64> {
    let start = LOBBY_OFFSET + PAGE + seat as u64 * RING_SIZE;
    start..start + RING_SIZE
}

/// Where processes announce themselves.
#[repr(C)]
pub struct Lobby {
    /// The most frames to record for a call.
    pub frames: AtomicU32,
    /// Not 0 once nobody reads any more.
    pub is_closed: AtomicU32,
    /// How many processes have got a seat, and how many have got none.
    pub arrivals: AtomicU32,
    pub turned_away: AtomicU32,
    pub reader: Bell,
    pub admissions: Bell,
    pub seats: [Seat; SEATS],
}

/// A process that records. It does not say who it is: the program can write anything here, and
/// may have a PID namespace of its own. While it waits to be admitted it locks the first byte of
/// its ring, and the kernel names the lock's owner to the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guest {
    /// It was forked from one that had loaded OpenCL, and may have inherited objects.
    pub is_fork: bool,
}

/// The right to one ring. A process takes it, and the reader admits it and later vacates it.
#[repr(C)]
pub struct Seat(AtomicU64);

impl Seat {
    const TAKEN: u64 = 1;
    const WAITING: u64 = 1 << 1;
    const FORK: u64 = 1 << 2;
    const REFUSED: u64 = 1 << 3;

    pub(crate) fn take(&self) -> bool {
        self.0.compare_exchange(0, Seat::TAKEN, SeqCst, SeqCst).is_ok()
    }

    pub(crate) fn announce(&self, guest: Guest) {
        self.0.fetch_or(Seat::WAITING | if guest.is_fork { Seat::FORK } else { 0 }, SeqCst);
    }

    /// The process that waits to be admitted here.
    pub fn newcomer(&self) -> Option<Guest> {
        let word = self.0.load(SeqCst);
        (word & Seat::WAITING != 0).then_some(Guest { is_fork: word & Seat::FORK != 0 })
    }

    pub fn admit(&self) {
        self.0.store(Seat::TAKEN, SeqCst);
    }

    /// Turns the process away. The seat stays taken, since nothing will show when it has gone.
    pub fn refuse(&self) {
        self.0.store(Seat::TAKEN | Seat::REFUSED, SeqCst);
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.0.load(SeqCst) & Seat::REFUSED != 0
    }

    pub fn vacate(&self) {
        self.0.store(0, SeqCst);
    }
}

/// A part of the file, in this process's memory.
pub struct Mapped<T> {
    address: usize,
    content: PhantomData<T>,
}

impl Mapped<Lobby> {
    pub fn lobby(file: &File) -> io::Result<Self> {
        Mapped::new(file, LOBBY_OFFSET)
    }
}

impl Mapped<Ring> {
    pub fn ring(file: &File, seat: usize) -> io::Result<Self> {
        Mapped::new(file, ring_extent(seat).start)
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
        // SAFETY: `T` is `Lobby` or `Ring`, which are all atomics, so any content is valid and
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
