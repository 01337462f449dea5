//! Takes the places of a provider's functions, in the provider's own tables.
//!
//! Copies of the tables would not do, since providers compare the tables' addresses. Each function
//! gets a thunk of its own, which therefore knows it however the call arrives.

use super::control::Control;
use super::intercept;
use super::queues::Read;
use super::wire::{Class, Feature, Verb};
use crate::peek::WORD;
use crate::unwind::Frame;
use crate::{peek, sys};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;
use std::sync::{Mutex, OnceLock, PoisonError};

/// What a slot of a table is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    Post(Verb),
    Cancel,
    Read(Read),
    Count { blocks: bool },
    Control(Control),
    Unmodelled(Feature),
}

/// Every argument is one word, and `fi_compare_atomicv` has the most. A function that has fewer
/// leaves the rest as they happen to be, and its callee ignores them.
pub(super) type Arguments = [usize; 16];

macro_rules! with_arguments {
    ($($arg:ident)*) => {
        #[inline]
        pub(super) fn call(function: usize, &[$($arg),*]: &Arguments) -> usize {
            type Any = extern "C-unwind" fn($($arg: usize),*) -> usize;
            // SAFETY: it comes from a provider's table, and gets the words that its caller gave.
            (unsafe { std::mem::transmute::<usize, Any>(function) })($($arg),*)
        }

        // "C-unwind", because a thread may be cancelled while it waits.
        extern "C-unwind" fn thunk<const ROW: usize, const COLUMN: usize>($($arg: usize),*) -> usize {
            let &(function, next) = TARGETS[ROW * SIDE + COLUMN].get().expect("it is set first");
            intercept(function, next, &[$($arg),*], Frame::caller())
        }
    };
}
with_arguments!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 a10 a11 a12 a13 a14 a15);

/// A provider needs about 70 thunks.
const SIDE: usize = 20;
static TARGETS: [OnceLock<(Function, usize)>; SIDE * SIDE] =
    [const { OnceLock::new() }; SIDE * SIDE];

fn thunk_at(index: usize) -> usize {
    macro_rules! square {
        ($($number:literal)*) => { square!([$($number)*] [$($number)*]) };
        ([$($row:literal)*] $columns:tt) => { [$(square!($row, $columns)),*] };
        ($row:literal, [$($column:literal)*]) => { [$(thunk::<$row, $column> as *const ()),*] };
    }
    const ALL: [[*const (); SIDE]; SIDE] =
        square!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    ALL[index / SIDE][index % SIDE] as usize
}

/// Where an object points to its tables, in words.
pub(super) mod table {
    pub const COMMON: usize = 2;
    pub const OWN: usize = 3;
    pub const NAMES: usize = 4;
    pub const MESSAGES: usize = 5;
    pub const RMA: usize = 6;
    pub const TAGGED: usize = 7;
    pub const ATOMICS: usize = 8;
    pub const COLLECTIVES: usize = 9;
}

/// Where one of an object's tables has its `nth` function, if it has so many. A table begins with
/// its size.
fn slot(object: usize, table: usize, nth: usize) -> Option<usize> {
    let table = peek::word(object + table * WORD)?;
    ((nth + 2) * WORD <= peek::word(table)?).then_some(table + (nth + 1) * WORD)
}

/// Calls an object's function for the hook's own ends.
pub(super) fn ask<const N: usize>(table: usize, nth: usize, given: [usize; N]) -> Option<i32> {
    let function = peek::word(slot(given[0], table, nth)?).filter(|&function| function != 0)?;
    let mut args = Arguments::default();
    args[..N].copy_from_slice(&given);
    Some(sys::keeping_errno(|| call(function, &args)) as i32)
}

/// The table, the place in it and the purpose of each function that concerns the hook.
fn functions(class: Class) -> Vec<(usize, usize, Function)> {
    use {Control::*, Feature::*, Function::Unmodelled, table::*};
    let control = |table, nth, control| (table, nth, Function::Control(control));
    let mut all = vec![control(COMMON, 0, Close)];
    match class {
        Class::Fabric => {
            all.extend([control(OWN, 0, OpenDomain), control(OWN, 5, OpenDomain)]);
        }
        Class::Domain => all.extend([
            control(OWN, 0, OpenVector),
            control(OWN, 1, OpenQueue),
            control(OWN, 2, OpenEndpoint),
            control(OWN, 3, OpenOther(ScalableEndpoint)),
            control(OWN, 4, OpenCounter),
            control(OWN, 6, OpenOther(SharedContext)),
            control(OWN, 7, OpenOther(SharedContext)),
            control(OWN, 10, OpenOther(PeerEndpoint)),
        ]),
        Class::Vector => all.extend([
            control(OWN, 0, Insert),
            control(OWN, 1, InsertService),
            control(OWN, 2, InsertSymmetric),
            control(OWN, 3, Remove),
        ]),
        Class::Queue => {
            let reads = Read::ALL.into_iter().enumerate();
            all.extend(reads.map(|(nth, read)| (OWN, nth, Function::Read(read))));
        }
        Class::Counter => all.extend([
            (OWN, 0, Function::Count { blocks: false }),
            (OWN, 2, Unmodelled(SetCounter)),
            (OWN, 3, Unmodelled(SetCounter)),
            (OWN, 4, Function::Count { blocks: true }),
        ]),
        Class::Endpoint => {
            all.extend([control(COMMON, 1, Bind), control(COMMON, 2, Command)]);
            all.extend([(OWN, 0, Function::Cancel), control(OWN, 2, SetOption)]);
            for nth in 0..Verb::PER_TABLE {
                all.push((MESSAGES, nth.into(), Function::Post(Verb(nth))));
                all.push((TAGGED, nth.into(), Function::Post(Verb(Verb::PER_TABLE + nth))));
                all.push((RMA, nth.into(), Unmodelled(Rma)));
                all.push((COLLECTIVES, nth.into(), Unmodelled(Collectives)));
            }
            all.extend((0..10).map(|nth| (ATOMICS, nth, Unmodelled(Atomics))));
        }
        Class::Other => all.clear(),
    }
    all
}

/// Makes the calls on an object reach the hook, and says whether all of them will.
pub(super) fn hook(object: usize, class: Class) -> bool {
    /// Each slot that has been patched, with what it held.
    static PATCHED: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());
    let mut patched = PATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    let patch = |(table, nth, function)| {
        let Some(place) = slot(object, table, nth) else { return true };
        let held = peek::word(place).unwrap_or(0);
        // A slot that has changed again has a hook above this one in it.
        let was_patched = patched.iter().any(|&(other, _)| other == place);
        if held == 0 || was_patched && !patched.contains(&(place, held)) {
            return true;
        }
        let is_its =
            |target: &OnceLock<_>| *target.get_or_init(|| (function, held)) == (function, held);
        let is_thunk = (0..TARGETS.len()).any(|index| thunk_at(index) == held);
        if is_thunk {
            return true;
        }
        let Some(index) = TARGETS.iter().position(is_its).filter(|_| sys::make_writable(place))
        else {
            return false;
        };
        if !was_patched {
            patched.push((place, held));
        }
        // SAFETY: the slot is aligned and writable, and other threads only read it.
        unsafe { AtomicUsize::from_ptr(place as *mut usize) }.store(thunk_at(index), Release);
        true
    };
    functions(class).into_iter().map(patch).filter(|is_hooked| !is_hooked).count() == 0
}
