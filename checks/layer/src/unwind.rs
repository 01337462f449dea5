//! Walks the stack in nanoseconds.
//!
//! The system's unwinder takes microseconds, so it is asked only once about each return address.
//! What it says, the size of the frame there, is enough to find the next address on later walks.

use crate::modules::Module;
use crate::{peek, sys};
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A function that waits for a call to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    /// Where it will go on.
    pub address: usize,
    /// Its stack pointer. On x86-64 the word below holds `address`.
    pub stack: usize,
}

impl Frame {
    /// The caller of the function that this is inlined into, where that is quick to tell.
    #[inline(always)]
    pub fn caller() -> Option<Frame> {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the library is built with frame pointers, and the word after the saved one is
        // the return address.
        unsafe {
            let (address, stack);
            std::arch::asm!("mov {}, [rbp + 8]", "lea {}, [rbp + 16]", out(reg) address,
                out(reg) stack, options(readonly, preserves_flags));
            Some(Frame { address, stack })
        }
        #[cfg(not(target_arch = "x86_64"))]
        None
    }
}

/// Each entry is a return address above 16 bits of its frame's size in words.
static SIZES: [AtomicU64; 1 << 15] = [const { AtomicU64::new(0) }; 1 << 15];
/// The size of a frame that has no caller, as far as the unwinder knows.
const OUTERMOST: u16 = 0;
/// The size of a frame that is not always the same, as with `alloca`.
const IRREGULAR: u16 = u16::MAX;

/// Spreads a number's bits, so that the high ones depend on all.
#[inline]
pub(crate) fn mix(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The places in a set-associative cache where `key` may be kept.
#[inline]
pub(crate) fn cache_set<const N: usize>(table: &[AtomicU64; N], key: u64) -> &[AtomicU64] {
    const WAYS: usize = 4;
    &table[(mix(key) >> 40) as usize % (N / WAYS) * WAYS..][..WAYS]
}

/// Puts `entry` in an empty one of `places`, or else evicts one of them.
pub(crate) fn cache_insert(places: &[AtomicU64], entry: u64) {
    let empty = places.iter().find(|place| place.load(Relaxed) == 0);
    empty.unwrap_or(&places[(mix(entry) >> 32) as usize % places.len()]).store(entry, Relaxed);
}

#[inline]
fn entry_for(address: usize) -> Option<(&'static AtomicU64, u16)> {
    cache_set(&SIZES, address as u64).iter().find_map(|place| {
        let entry = place.load(Relaxed);
        (entry != 0 && entry >> 16 == address as u64).then_some((place, entry as u16))
    })
}

fn learn(address: usize, size: u16) {
    let entry = |size| (address as u64) << 16 | u64::from(size);
    match entry_for(address) {
        Some((place, known)) if known != size => place.store(entry(IRREGULAR), Relaxed),
        Some(_) => {}
        None => cache_insert(cache_set(&SIZES, address as u64), entry(size)),
    }
}

/// Shows `visit` each frame from `frame` outwards, for as long as it returns true.
/// `None` means that a frame's size is not known, and [`walk_and_learn`] must start again.
#[inline]
pub(crate) fn walk(mut frame: Frame, mut visit: impl FnMut(Frame) -> bool) -> Option<()> {
    let mut memory = peek::Nearby::default();
    loop {
        // Also a check on the last step: a wrong size would hardly lead to a known address.
        let (_, size) = entry_for(frame.address)?;
        if !visit(frame) || size == OUTERMOST {
            return Some(());
        }
        if size == IRREGULAR {
            return None;
        }
        let stack = frame.stack + 8 * usize::from(size);
        frame = Frame { address: memory.word(stack - 8)?, stack };
    }
}

/// Like [`walk`], for return addresses and with the system's unwinder. Without a `first` frame it
/// starts here.
#[cold]
pub(crate) fn walk_and_learn(first: Option<Frame>, mut visit: impl FnMut(usize) -> bool) {
    let (mut awaited, mut inner, mut wants_more) = (first, None::<Frame>, true);
    unwind(&mut |frame| {
        awaited.take_if(|awaited| *awaited == frame);
        if awaited.is_some() || frame.address == 0 {
            return true;
        }
        if let Some(inner) = inner.take() {
            let size = u16::try_from(frame.stack.wrapping_sub(inner.stack) / 8).ok();
            let is_plain = peek::word(frame.stack.wrapping_sub(8)) == Some(frame.address);
            learn(inner.address, size.filter(|_| is_plain).unwrap_or(IRREGULAR));
        }
        // The last frame wanted is followed by one more, which gives its size.
        if !wants_more {
            return false;
        }
        wants_more = visit(frame.address);
        inner = Some(frame);
        true
    });
    if let Some(outermost) = inner {
        learn(outermost.address, OUTERMOST);
    }
}

pub(crate) fn unwind(mut visit: &mut dyn FnMut(Frame) -> bool) {
    unsafe extern "C" fn step(frame: *mut c_void, visit: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 5;
        // SAFETY: `visit` is the one below, and `frame` is the unwinder's.
        let (visit, address, stack) = unsafe {
            let visit = &mut *visit.cast::<&mut dyn FnMut(Frame) -> bool>();
            (visit, sys::_Unwind_GetIP(frame), sys::_Unwind_GetCFA(frame))
        };
        if visit(Frame { address, stack }) { GO_ON } else { STOP }
    }
    // SAFETY: `step` takes its data to be this closure.
    sys::keeping_errno(|| unsafe { sys::_Unwind_Backtrace(step, (&raw mut visit).cast()) });
}

/// The innermost return address outside the layer.
pub(crate) fn first_foreign_caller() -> usize {
    let layer = Module::of_layer().map_or(0..0, |layer| layer.addresses);
    let mut caller = 0;
    let visit = |address| {
        caller = address;
        layer.contains(&address)
    };
    walk_and_learn(None, visit);
    caller
}
