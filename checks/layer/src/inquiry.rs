//! The layer's only calls of its own: they ask which driver is behind a new context, since its
//! version decides which rules apply.

use crate::table::TABLE;
use crate::wire::{Draft, MAX_LIST};
use crate::{loader, sys};
use std::ptr::null_mut;

const CONTEXT_DEVICES: u32 = 0x1081;
const DEVICE_PLATFORM: u32 = 0x1031;
const DEVICE_SVM_CAPABILITIES: u32 = 0x1053;
const DEVICE_VERSION: u32 = 0x102f;
const DRIVER_VERSION: u32 = 0x102d;
const PLATFORM_NAME: u32 = 0x0902;
const PLATFORM_VERSION: u32 = 0x0901;

/// The body of a [`Tag::Driver`](crate::wire::Tag::Driver) entry.
#[cold]
pub(crate) fn driver_of(context: usize) -> Draft {
    let first = |handles: &[u8]| handles.first_chunk().map_or(0, |it| usize::from_ne_bytes(*it));
    let mut body = Draft::new();
    sys::keeping_errno(|| {
        let devices = ask("clGetContextInfo", context, CONTEXT_DEVICES);
        let of_device = |name| ask("clGetDeviceInfo", first(&devices), name);
        let platform = first(&of_device(DEVICE_PLATFORM));
        let of_platform = |name| ask("clGetPlatformInfo", platform, name);
        body.list(Ok(&devices));
        body.word(first(&of_device(DEVICE_SVM_CAPABILITIES)) as u64);
        body.list(Ok(&of_platform(PLATFORM_NAME)));
        body.list(Ok(&of_platform(PLATFORM_VERSION)));
        body.list(Ok(&of_device(DEVICE_VERSION)));
        body.list(Ok(&of_device(DRIVER_VERSION)));
    });
    body
}

/// The answer to a query, or nothing if there is none.
fn ask(function: &str, object: usize, name: u32) -> Vec<u8> {
    type Query = unsafe extern "C" fn(usize, u32, usize, *mut u8, *mut usize) -> i32;
    let slot = TABLE.iter().find(|slot| slot.name == function);
    let next = slot.map_or(0, |slot| loader::next(slot.index));
    // SAFETY: the three functions that are asked have this type.
    let query = unsafe { std::mem::transmute::<usize, Option<Query>>(next) };
    let Some(query) = query.filter(|_| object != 0) else { return Vec::new() };

    let mut size = 0;
    // SAFETY: the driver has just handed out the object, and is asked only for a size.
    if unsafe { query(object, name, 0, null_mut(), &mut size) } != 0 || size > MAX_LIST {
        return Vec::new();
    }
    let mut answer = vec![0; size];
    // SAFETY: there is room for `size` bytes.
    let code = unsafe { query(object, name, size, answer.as_mut_ptr(), null_mut()) };
    if code == 0 { answer } else { Vec::new() }
}
