//! The layer's only calls of its own: queries about a new object, whose answers decide which rules
//! apply to it.

use crate::session::Session;
use crate::sys;
use crate::table::{Inquiry, TABLE};
use crate::wire::{Draft, Header, MAX_LIST, Tag};
use crate::{loader, peek};
use std::ptr::null_mut;

const CONTEXT_DEVICES: u32 = 0x1081;
const DEVICE_PLATFORM: u32 = 0x1031;
const DEVICE_SVM_CAPABILITIES: u32 = 0x1053;
const DEVICE_VERSION: u32 = 0x102f;
const DRIVER_VERSION: u32 = 0x102d;
const KERNEL_FUNCTION_NAME: u32 = 0x1190;
const KERNEL_PROGRAM: u32 = 0x1194;
const PLATFORM_NAME: u32 = 0x0902;
const PLATFORM_VERSION: u32 = 0x0901;
const PROGRAM_SOURCE: u32 = 0x1164;

/// The place of `clRetainContext` in a dispatch table.
const RETAIN_CONTEXT: usize = 6;
const LIST_BYTES: usize = 8 * MAX_LIST;
const MAX_SOURCE: usize = 64 << 20;

/// Writes the entries about an object that a call has just made.
#[cold]
pub(crate) fn tell(
    session: &Session,
    header: impl Fn(Tag) -> Header,
    kind: Inquiry,
    object: usize,
) {
    sys::keeping_errno(|| match kind {
        Inquiry::Driver => session.write(header(Tag::Driver), driver_of(object).words()),
        Inquiry::Source => {
            let source = ask("clGetProgramInfo", object, PROGRAM_SOURCE, MAX_SOURCE);
            for piece in source.chunks(LIST_BYTES).chain([&[][..]]) {
                let mut body = Draft::new();
                body.word(object as u64);
                body.list(Ok(piece));
                session.write(header(Tag::Source), body.words());
            }
        }
        Inquiry::Kernel => {
            let of_kernel = |name| ask("clGetKernelInfo", object, name, LIST_BYTES);
            let mut body = Draft::new();
            body.word(object as u64);
            body.word(first(&of_kernel(KERNEL_PROGRAM)) as u64);
            body.list(Ok(&of_kernel(KERNEL_FUNCTION_NAME)));
            session.write(header(Tag::Kernel), body.words());
        }
    });
}

fn first(words: &[u8]) -> usize {
    words.first_chunk().map_or(0, |it| usize::from_ne_bytes(*it))
}

fn driver_of(context: usize) -> Draft {
    let devices = ask("clGetContextInfo", context, CONTEXT_DEVICES, LIST_BYTES);
    let of_device = |device: &[u8], name| ask("clGetDeviceInfo", first(device), name, LIST_BYTES);
    let svm = |device| first(&of_device(device, DEVICE_SVM_CAPABILITIES)).to_ne_bytes();
    let platform = first(&of_device(&devices, DEVICE_PLATFORM));
    let of_platform = |name| ask("clGetPlatformInfo", platform, name, LIST_BYTES);

    let mut body = Draft::new();
    body.word(context as u64);
    // An object begins with its driver's dispatch table.
    let table =
        peek::word(context).and_then(|it| it.checked_add(RETAIN_CONTEXT * size_of::<usize>()));
    body.word(table.and_then(peek::word).unwrap_or(0) as u64);
    body.list(Ok(&devices));
    body.list(Ok(&devices.chunks(size_of::<usize>()).flat_map(svm).collect::<Vec<u8>>()));
    body.list(Ok(&of_platform(PLATFORM_NAME)));
    body.list(Ok(&of_platform(PLATFORM_VERSION)));
    body.list(Ok(&of_device(&devices, DEVICE_VERSION)));
    body.list(Ok(&of_device(&devices, DRIVER_VERSION)));
    body
}

/// The answer to a query, or nothing if there is none of at most `limit` bytes.
fn ask(function: &str, object: usize, name: u32, limit: usize) -> Vec<u8> {
    type Query = unsafe extern "C" fn(usize, u32, usize, *mut u8, *mut usize) -> i32;
    let slot = TABLE.iter().find(|slot| slot.name == function);
    let next = slot.map_or(0, |slot| loader::next(slot.index));
    // SAFETY: all the functions that are asked have this type.
    let query = unsafe { std::mem::transmute::<usize, Option<Query>>(next) };
    let Some(query) = query.filter(|_| object != 0) else { return Vec::new() };

    let mut size = 0;
    // SAFETY: the driver has just handed out the object, and is asked only for a size.
    if unsafe { query(object, name, 0, null_mut(), &mut size) } != 0 || size > limit {
        return Vec::new();
    }
    let mut answer = vec![0; size];
    // SAFETY: there is room for `size` bytes.
    let code = unsafe { query(object, name, size, answer.as_mut_ptr(), null_mut()) };
    if code == 0 { answer } else { Vec::new() }
}
