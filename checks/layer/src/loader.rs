//! What a loader looks for in a layer. Older loaders call `clInitLayer`, and newer ones skip a
//! layer that lacks `clInitLayerWithProperties`.

#![allow(non_snake_case)]
// Only the shared library exports these. The crate checks them, and compiles no code for them.
#![cfg_attr(not(shared_library), allow(dead_code))]

use crate::modules::Module;
use crate::python::local::Python;
use crate::session::Session;
use crate::shared::LAYERS;
use crate::table::{ROWS, SLOTS};
use crate::{chaos, intercept, stacks, sys, unwind};
use std::ffi::c_void;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const SUCCESS: i32 = 0;
const INVALID_VALUE: i32 = -30;

type Table = [AtomicUsize; SLOTS];

/// The next layer's table, or the loader's own.
static NEXT: Table = [const { AtomicUsize::new(0) }; SLOTS];
static OURS: Table = [const { AtomicUsize::new(0) }; SLOTS];

/// The function to which a call in this slot goes on.
#[inline]
pub(crate) fn next(slot: usize) -> usize {
    NEXT[slot].load(Relaxed)
}

/// # Safety
/// `value` must be NULL or have room for `size` bytes, and `size_out` be NULL or writable.
#[cfg_attr(shared_library, unsafe(no_mangle))]
pub unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    size: usize,
    value: *mut u8,
    size_out: *mut usize,
) -> i32 {
    const API_VERSION: u32 = 0x4240;
    const NAME: u32 = 0x4241;
    let answer: &[u8] = match name {
        API_VERSION => &100_u32.to_ne_bytes(),
        NAME => b"Tenure\0",
        _ => return INVALID_VALUE,
    };
    if !value.is_null() {
        if size < answer.len() {
            return INVALID_VALUE;
        }
        // SAFETY: there is room.
        unsafe { value.copy_from_nonoverlapping(answer.as_ptr(), answer.len()) };
    }
    // SAFETY: the caller promises that it is NULL or writable.
    if let Some(size_out) = unsafe { size_out.as_mut() } {
        *size_out = answer.len();
    }
    SUCCESS
}

/// # Safety
/// `target` must be NULL or a dispatch table of `length` entries, and the others NULL or writable.
#[cfg_attr(shared_library, unsafe(no_mangle))]
pub unsafe extern "C" fn clInitLayer(
    length: u32,
    target: *const usize,
    length_out: Option<&mut u32>,
    table_out: Option<&mut *const c_void>,
) -> i32 {
    let (false, Some(length_out), Some(table_out)) = (target.is_null(), length_out, table_out)
    else {
        return INVALID_VALUE;
    };
    // SAFETY: the table has at least this many entries.
    let target = unsafe { std::slice::from_raw_parts(target, SLOTS.min(length as usize)) };
    if let Some(table) = sys::keeping_errno(|| chaos::init_if_copy(target)) {
        (*length_out, *table_out) = (target.len() as u32, table.cast());
        return SUCCESS;
    }
    for (index, &function) in target.iter().enumerate() {
        NEXT[index].store(function, Relaxed);
        OURS[index].store(function, Relaxed);
    }
    for (index, row) in ROWS.iter().enumerate() {
        if let Some(slot) = row.slot.filter(|&slot| next(slot) != 0) {
            OURS[slot].store(intercept::wrapper(index), Relaxed);
        }
    }
    (*length_out, *table_out) = (target.len() as u32, OURS.as_ptr().cast());

    stacks::hide_own_frames(unwind::first_foreign_caller());
    Python::find();
    // Shows that the layer has attached, even if no call ever reaches it.
    Session::get();
    stay_listed();
    SUCCESS
}

/// ocl-icd splits its list of layers in place, which leaves only the first in the environment. The
/// processes that this one starts would then go unrecorded.
fn stay_listed() {
    let (Some(layer), Some(mut layers)) = (Module::of_layer(), std::env::var_os(LAYERS)) else {
        return;
    };
    // libfabric may have loaded the layer first, by another path.
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_layer =
        |listed: PathBuf| listed == layer.name || identity(&listed) == identity(&layer.name);
    if !sys::keeping_errno(|| std::env::split_paths(&layers).any(is_layer)) {
        layers.push(":");
        layers.push(layer.name);
        // SAFETY: for a variable that exists, glibc only replaces one pointer and frees nothing, so
        // another thread reads the old value or the new.
        sys::keeping_errno(|| unsafe { std::env::set_var(LAYERS, layers) });
    }
}

/// # Safety
/// As for [`clInitLayer`]. No property is defined that a layer would have to heed.
#[cfg_attr(shared_library, unsafe(no_mangle))]
pub unsafe extern "C" fn clInitLayerWithProperties(
    length: u32,
    target: *const usize,
    length_out: Option<&mut u32>,
    table_out: Option<&mut *const c_void>,
    _properties: *const c_void,
) -> i32 {
    // SAFETY: the caller makes the same promises.
    unsafe { clInitLayer(length, target, length_out, table_out) }
}

/// There is nothing to take down: the layer stays loaded, and drivers may still call back.
#[cfg_attr(shared_library, unsafe(no_mangle))]
pub extern "C" fn clDeinitLayer() -> i32 {
    SUCCESS
}
