//! How calls get to chaos.
//!
//! Chaos and the recorder share one library, but lie at opposite ends of the list of layers, and a
//! loader takes a library only once. So the first entry of the list is a copy, whose file also holds
//! the plan. All that the copy does is hand its place to the original.

// Only the shared library is ever loaded as a layer.
#![cfg_attr(not(shared_library), allow(dead_code))]

use super::call::perform;
use super::driver::{self, Entry};
use super::plan::Plan;
use super::state::Chaos;
use crate::modules::Module;
use crate::shared::LAYERS;
use crate::table::{ROWS, SLOTS};
use crate::{sys, thread};
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Where the copy's file has the list of layers, a zero byte, and the words of the plan.
pub const PLAN_OFFSET: u64 = crate::shared::CONTROL_OFFSET;

macro_rules! wrappers {
    ($($index:literal $name:ident($($arg:ident $at:literal)*))*) => {
        const WRAPPERS: [*const (); ROWS.len()] = [$($name as *const ()),*];

        $(#[allow(non_snake_case)]
        unsafe extern "C-unwind" fn $name($($arg: usize),*) -> usize {
            // SAFETY: a wrapper is reached only in place of a function with these arguments.
            unsafe { perform($index, entry_of($index), &[$($arg),*]) }
        })*
    };
}

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));

fn entry_of(row: usize) -> Entry {
    match (thread::local().stub_target.take(), ROWS[row].slot) {
        (0, Some(slot)) => Entry::in_slot(slot),
        (looked_up, _) => Entry(looked_up),
    }
}

/// What to call at once in place of a function that the program has looked up.
pub fn beneath(row: usize, function: usize) -> usize {
    thread::local().stub_target.set(function);
    WRAPPERS[row] as usize
}

/// Puts chaos on top of a dispatch table, and gives the table to call instead. A process can have
/// only one driver's table beneath it. To call this again is to begin a new plan.
///
/// # Safety
/// Each entry must be 0, or the function that belongs in its slot.
pub unsafe fn wrap(table: &[usize], plan: Plan) -> Vec<usize> {
    driver::set_table(table);
    Chaos::begin(plan);
    let mut wrapped = table.to_vec();
    for (row, slot) in ROWS.iter().enumerate().filter_map(|(at, row)| Some((at, row.slot?))) {
        if let Some(function) = wrapped.get_mut(slot).filter(|function| **function != 0) {
            *function = WRAPPERS[row] as usize;
        }
    }
    wrapped
}

type Init = unsafe extern "C" fn(*const usize, usize, *const u64, usize) -> *const usize;

#[cfg_attr(shared_library, unsafe(no_mangle))]
unsafe extern "C" fn tenure_init_chaos(
    table: *const usize,
    slots: usize,
    plan: *const u64,
    words: usize,
) -> *const usize {
    // SAFETY: the copy passes two slices, of which the first is a loader's dispatch table.
    unsafe {
        let Some(plan) = Plan::from_words(std::slice::from_raw_parts(plan, words)) else {
            return table;
        };
        let table = std::slice::from_raw_parts(table, slots);
        // Chaos goes on calling the loader after the program may have closed it.
        let loader = table.iter().find_map(|&function| Module::containing(function));
        if let Some(Ok(name)) =
            loader.map(|loader| CString::new(loader.name.as_os_str().as_bytes()))
        {
            sys::keep_loaded(&name);
        }
        let mut wrapped = wrap(table, plan);
        wrapped.resize(SLOTS, 0);
        wrapped.leak().as_ptr()
    }
}

/// If this library is the copy, the table that it gives the loader.
pub fn init_if_copy(target: &[usize]) -> Option<*const usize> {
    let own = Module::of_layer()?.name;
    let file = std::fs::File::open(&own).ok()?;
    let length = file.metadata().ok()?.len();
    if length == crate::shared::FILE_SIZE {
        return None;
    }
    let mut rest = vec![0; length.checked_sub(PLAN_OFFSET)? as usize];
    std::os::unix::fs::FileExt::read_exact_at(&file, &mut rest, PLAN_OFFSET).ok()?;
    let (layers, plan) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
    let plan = Vec::from_iter(plan[1..].as_chunks().0.iter().copied().map(u64::from_ne_bytes));

    // ocl-icd cuts its list short in place, after the first entry.
    if std::env::var_os(LAYERS).map(PathBuf::from) == Some(own) {
        // SAFETY: for a variable that exists, glibc only replaces one pointer and frees nothing.
        unsafe { std::env::set_var(LAYERS, OsStr::from_bytes(layers)) };
    }
    let original = CString::new(layers.rsplit(|&byte| byte == b':').next()?).ok()?;
    // SAFETY: the original is a copy of this very library, and has this function.
    unsafe {
        let init = sys::function_of(&original, c"tenure_init_chaos")?;
        let init = std::mem::transmute::<usize, Init>(init);
        Some(init(target.as_ptr(), target.len(), plan.as_ptr(), plan.len()))
    }
}
