//! The files that are loaded into this process.

use crate::sys::{self, LoadedObject};
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A loaded program or library.
pub(crate) struct Module {
    pub addresses: Range<usize>,
    pub bias: usize,
    /// The path that it was loaded by. Empty for the program itself.
    pub name: PathBuf,
}

impl Module {
    pub fn of_layer() -> Option<Module> {
        Module::containing(Module::containing as *const () as usize)
    }

    pub fn containing(address: usize) -> Option<Module> {
        type Search = (usize, Option<Module>);

        unsafe extern "C" fn visit(object: &LoadedObject, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: `search` is the one below, and the C library describes a loaded object.
            let ((address, found), segments, name) = unsafe {
                let count = usize::from(object.segment_count);
                let segments = std::slice::from_raw_parts(object.segments, count);
                (&mut *search.cast::<Search>(), segments, object.name)
            };
            let loaded = || segments.iter().filter(|segment| segment.kind == sys::PT_LOAD);
            let start = loaded().map(|segment| segment.address).min().unwrap_or(0);
            let end = loaded().map(|segment| segment.address + segment.size).max().unwrap_or(0);
            let addresses = object.bias.wrapping_add(start)..object.bias.wrapping_add(end);
            if addresses.contains(address) {
                // SAFETY: every object has a name, if only an empty one.
                let name = OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into();
                *found = Some(Module { addresses, bias: object.bias, name });
            }
            found.is_some().into()
        }

        let mut search: Search = (address, None);
        // SAFETY: `visit` takes its data to be a `Search`.
        unsafe { sys::dl_iterate_phdr(visit, (&raw mut search).cast()) };
        search.1
    }

    pub fn is_program(&self) -> bool {
        self.name.as_os_str().is_empty()
    }

    /// A path by which another process can open it.
    pub fn path(&self) -> Option<PathBuf> {
        if self.is_program() { std::env::current_exe() } else { std::path::absolute(&self.name) }
            .ok()
    }
}
