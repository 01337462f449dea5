//! Which test a call belongs to. pytest runs many in one process, and names the current one in the
//! environment. To search that at every call would be slow, so a thread watches only the entries
//! that would change.

use crate::peek::WORD;
use crate::peek::{self, Nearby};
use crate::session::Session;
use crate::thread::Local;
use crate::wire::{BodyWriter, Tag};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const VARIABLE: &[u8] = b"PYTEST_CURRENT_TEST=";
/// The most bytes of a name that are read.
const MAX_NAME: usize = 4096;

unsafe extern "C" {
    safe static environ: AtomicUsize;
}

/// The environment as a thread last saw it.
#[derive(Clone, Copy)]
pub(crate) struct Watch {
    array: usize,
    /// Two places in the array, each with what it held: the variable's, or else the last entry
    /// and the NULL after it, which is where a new variable goes.
    places: [(usize, usize); 2],
}

impl Watch {
    /// No array lies at an odd address.
    pub const STALE: Watch = Watch { array: 1, places: [(0, 0); 2] };

    #[inline]
    fn holds(&self) -> bool {
        let is_same = |&(place, held)| {
            // SAFETY: the place was readable, and lies in an array that is still the environment.
            // What it holds is only compared, so it may be changing.
            unsafe { AtomicUsize::from_ptr(place as *mut _) }.load(Relaxed) == held
        };
        environ.load(Relaxed) == self.array && self.places.iter().all(is_same)
    }

    /// Gives the variable's value too. Unlike `getenv`, it is safe while another thread calls `setenv`.
    fn new() -> (Watch, Vec<u8>) {
        let array = environ.load(Relaxed);
        let (mut entries, mut texts) = (Nearby::default(), Nearby::default());
        let mut places = [(environ.as_ptr() as usize, array); 2];
        let mut place = array;
        while let Some(entry) = entries.word(place) {
            places = [places[1], (place, entry)];
            if entry == 0 {
                break;
            }
            if byte(&mut texts, entry) == Some(VARIABLE[0])
                && peek::block(entry, VARIABLE.len()) == Some(VARIABLE)
            {
                let value = (entry + VARIABLE.len()..).take(MAX_NAME);
                let value = value.map_while(|at| byte(&mut texts, at).filter(|&byte| byte != 0));
                return (Watch { array, places }, value.collect());
            }
            place += WORD;
        }
        (Watch { array, places }, Vec::new())
    }
}

fn byte(memory: &mut Nearby, address: usize) -> Option<u8> {
    Some(memory.word(address - address % WORD)?.to_ne_bytes()[address % WORD])
}

impl Local {
    #[inline]
    pub fn check_test(&self, session: &Session) {
        if !self.environment.get().holds() {
            self.send_test(session);
        }
    }

    /// It repeats until the name holds, so that a slow thread cannot leave an old one standing.
    #[cold]
    fn send_test(&self, session: &Session) {
        while !self.environment.get().holds() {
            let (watch, name) = Watch::new();
            let mut body = BodyWriter::new();
            body.list(Ok(&name));
            session.note(Tag::Test, body.words());
            self.environment.set(watch);
        }
    }
}
