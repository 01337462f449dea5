//! Keeps a process's address space beyond its death, so that the reader can ask what was mapped.
//!
//! A driver's thread that runs into freed memory ends the process before the layer gets another look.
//! A signal handler could take that look, but the program would see the handler. The witness is a
//! process that shares the memory and does nothing with it. It has no descriptors, takes no signals,
//! sends none when it ends, and is not a child that `wait` reports.

use crate::sys;
use std::ffi::{CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

/// How long either side sleeps before it checks that the other is still there.
const PATIENCE: Duration = Duration::from_secs(1);

/// The low bits of [`Stand::state`].
const WAITING: u32 = 1;
const ASKED: u32 = 2;
const UNMAPPED: u32 = 3;
const PHASE: u32 = 3;

/// Where a witness is asked, in shared memory. All zeros means that there is none.
#[repr(C)]
pub struct Stand {
    /// The number of the witness's session, above its phase. It leaves when that number does.
    state: AtomicU32,
    address: AtomicUsize,
}

impl Stand {
    /// Whether nothing is mapped at an address, or `None` if no witness answers.
    pub fn is_unmapped(&self, address: usize) -> Option<bool> {
        let asked = Some(self.state.load(SeqCst)).filter(|&state| state != 0)? & !PHASE | ASKED;
        self.address.store(address, SeqCst);
        self.state.store(asked, SeqCst);
        sys::wake(&self.state);
        let began = Instant::now();
        while self.state.load(SeqCst) == asked {
            sys::sleep_on(&self.state, asked, PATIENCE.checked_sub(began.elapsed())?);
        }
        Some(self.state.load(SeqCst) & PHASE == UNMAPPED)
    }

    pub fn dismiss(&self) {
        if self.state.swap(0, SeqCst) != 0 {
            sys::wake(&self.state);
        }
    }

    /// Starts the witness. It also leaves once `reader` no longer exists.
    #[cold]
    pub(crate) fn summon(&'static self, session: u32, reader: &Path) {
        // Valgrind ends a program that shares its memory with another process.
        let preloaded = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        if preloaded.to_string_lossy().contains("vgpreload") {
            return;
        }
        let Ok(reader) = CString::new(reader.as_os_str().as_bytes()) else { return };
        let (name, page) = (session.wrapping_add(1) << 2, sys::page_size());
        self.state.store(name | WAITING, SeqCst);
        let witness = Box::leak(Box::new(Witness { stand: self, name, page, reader }));
        // SAFETY: `testify` keeps to its stack and makes only raw system calls, and what it is given
        // is never freed.
        if !unsafe { sys::spawn_in_same_memory(testify, std::ptr::from_mut(witness).cast()) } {
            self.dismiss();
        }
    }
}

struct Witness {
    stand: &'static Stand,
    name: u32,
    page: usize,
    reader: CString,
}

/// It has another thread's thread-local storage, and so must not call the C library.
extern "C" fn testify(witness: *mut c_void) -> c_int {
    // SAFETY: `summon` passes a `Witness` that lasts for ever.
    let &Witness { stand, name, page, ref reader } = unsafe { &*witness.cast::<Witness>() };
    let is_own = |state: &u32| state & !PHASE == name;
    let mut may_stay = sys::raw::drop_descriptors();
    while let Some(state) = Some(stand.state.load(SeqCst)).filter(is_own) {
        let next = match state & PHASE {
            _ if !may_stay => 0,
            ASKED if sys::raw::is_unmapped(stand.address.load(SeqCst) & !(page - 1)) => {
                name | UNMAPPED
            }
            ASKED => name | WAITING,
            _ => {
                sys::raw::sleep_on(&stand.state, state, PATIENCE);
                may_stay = sys::raw::exists(reader);
                continue;
            }
        };
        _ = stand.state.compare_exchange(state, next, SeqCst, SeqCst);
        sys::raw::wake(&stand.state);
    }
    0
}
