//! The layer's only calls of its own: queries about a new object, whose answers decide which rules
//! apply to it, and about the revision of an extension.

use crate::session::Session;
use crate::table::{self, FollowUp, ROWS, Revisions};
use crate::wire::{BodyWriter, Header, MAX_LIST, Tag};
use crate::{loader, peek, sys};
use std::mem::transmute;
use std::ptr::null_mut;

const CONTEXT_DEVICES: u32 = 0x1081;
const DEVICE_EXTENSIONS_WITH_VERSION: u32 = 0x1060;
const DEVICE_PLATFORM: u32 = 0x1031;
const DEVICE_SVM_CAPABILITIES: u32 = 0x1053;
const DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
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
pub(crate) fn record(
    session: &Session,
    header: impl Fn(Tag) -> Header,
    kind: FollowUp,
    object: usize,
) {
    sys::keeping_errno(|| match kind {
        FollowUp::Driver => session.write(header(Tag::Driver), driver_of(object).words()),
        FollowUp::Source => {
            let source = ask("clGetProgramInfo", object, PROGRAM_SOURCE, MAX_SOURCE);
            for piece in source.chunks(LIST_BYTES).chain([&[][..]]) {
                let mut body = BodyWriter::new();
                body.word(object as u64);
                body.list(Ok(piece));
                session.write(header(Tag::Source), body.words());
            }
        }
        FollowUp::Kernel => {
            let of_kernel = |name| ask("clGetKernelInfo", object, name, LIST_BYTES);
            let mut body = BodyWriter::new();
            body.word(object as u64);
            body.word(first(&of_kernel(KERNEL_PROGRAM)) as u64);
            body.list(Ok(&of_kernel(KERNEL_FUNCTION_NAME)));
            session.write(header(Tag::Kernel), body.words());
        }
    });
}

fn first(words: &[u8]) -> usize {
    words.first_chunk().map_or(0, |word| usize::from_ne_bytes(*word))
}

/// An object begins with its driver's dispatch table.
pub(crate) fn function_of_driver(context: usize) -> Option<usize> {
    peek::word(peek::word(context)?.checked_add(RETAIN_CONTEXT * size_of::<usize>())?)
}

fn driver_of(context: usize) -> BodyWriter {
    let devices = ask("clGetContextInfo", context, CONTEXT_DEVICES, LIST_BYTES);
    let of_device = |device: &[u8], name| ask("clGetDeviceInfo", first(device), name, LIST_BYTES);
    let svm = |device| first(&of_device(device, DEVICE_SVM_CAPABILITIES)).to_ne_bytes();
    let platform = first(&of_device(&devices, DEVICE_PLATFORM));
    let of_platform = |name| ask("clGetPlatformInfo", platform, name, LIST_BYTES);

    let mut body = BodyWriter::new();
    body.word(context as u64);
    body.word(function_of_driver(context).unwrap_or(0) as u64);
    body.list(Ok(&devices));
    body.list(Ok(&devices.chunks(size_of::<usize>()).flat_map(svm).collect::<Vec<u8>>()));
    body.list(Ok(&of_platform(PLATFORM_NAME)));
    body.list(Ok(&of_platform(PLATFORM_VERSION)));
    body.list(Ok(&of_device(&devices, DEVICE_VERSION)));
    body.list(Ok(&of_device(&devices, DRIVER_VERSION)));
    body
}

/// Whether some device of the platform has the extension, and each that does has one of these
/// revisions. A driver older than OpenCL 3.0 cannot say.
#[cold]
pub(crate) fn has_revision(platform: usize, revisions: &Revisions) -> bool {
    /// A `cl_name_version` is a packed version and then 64 bytes of name.
    const ITEM: usize = 4 + 64;
    let revision_of =
        |device| {
            let list = ask("clGetDeviceInfo", device, DEVICE_EXTENSIONS_WITH_VERSION, LIST_BYTES);
            list.chunks_exact(ITEM).find_map(|item| {
                let (version, name) = item.split_first_chunk()?;
                let version = u32::from_ne_bytes(*version);
                (name.split(|&byte| byte == 0).next()? == revisions.extension.as_bytes())
                    .then_some([version >> 22, version >> 12 & 0x3ff, version & 0xfff])
            })
        };
    let found: Vec<_> =
        sys::keeping_errno(|| devices_of(platform).into_iter().filter_map(revision_of).collect());
    let fits = |revision| (revisions.oldest..=revisions.newest).contains(revision);
    !found.is_empty() && found.iter().all(fits)
}

fn devices_of(platform: usize) -> Vec<usize> {
    type List = unsafe extern "C" fn(usize, u64, u32, *mut usize, *mut u32) -> i32;
    // SAFETY: this is the function's type.
    let list = unsafe { transmute::<usize, Option<List>>(next("clGetDeviceIDs")) };
    let (mut devices, mut count) = (vec![0; 256], 0);
    let (room, start) = (devices.len() as u32, devices.as_mut_ptr());
    // SAFETY: the driver has handed out a function for this platform, and there is room for that many devices.
    let code = list.map(|list| unsafe { list(platform, DEVICE_TYPE_ALL, room, start, &mut count) });
    devices.truncate(if code == Some(0) { count as usize } else { 0 });
    devices
}

/// The next layer's function of this name, or 0.
fn next(name: &str) -> usize {
    table::find(name.as_bytes()).and_then(|row| ROWS[row].slot).map_or(0, loader::next)
}

/// The answer to a query, or nothing if there is none of at most `limit` bytes.
fn ask(function: &str, object: usize, name: u32, limit: usize) -> Vec<u8> {
    type Query = unsafe extern "C" fn(usize, u32, usize, *mut u8, *mut usize) -> i32;
    // SAFETY: all the functions that are asked have this type.
    let query = unsafe { transmute::<usize, Option<Query>>(next(function)) };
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
