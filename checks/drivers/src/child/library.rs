//! Opens a vendor's library as an ICD loader would, and finds its platforms.

use super::dispatch::{Dispatch, Icd2};
use opencl_sys::{CL_SUCCESS, cl_platform_id};
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute_copy;
use std::path::Path;
use std::ptr::null_mut;

/// An OpenCL object, an SVM pointer or a mapped pointer.
pub(super) type Pointer = *mut c_void;

type FindExtension = unsafe extern "C" fn(*const c_char) -> Pointer;
type ListPlatforms = unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> i32;

/// One platform of a library that stays loaded until the process ends.
pub(super) struct Platform {
    pub handle: cl_platform_id,
    /// What a scenario gets when it names no device. NULL until the platform is probed.
    pub first_device: Pointer,
    pub dispatch: Dispatch,
}

// SAFETY: the handles are only passed to the driver, whose calls are thread-safe, and its tables
// are only read.
unsafe impl Sync for Platform {}
// SAFETY: likewise.
unsafe impl Send for Platform {}

impl Platform {
    /// Each platform of the library, or why a loader would pass over it.
    pub fn load(path: &Path) -> Result<Vec<Result<Platform, String>>, String> {
        let lacks = |name| format!("{} is not an OpenCL vendor library: no {name}", path.display());
        // SAFETY: running the library's code is what this process is for. The functions' types
        // are those of cl_khr_icd, and the library is never unloaded.
        unsafe {
            let library = libloading::Library::new(path).map_err(|error| {
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
            })?;
            let library = Box::leak(Box::new(library));
            let list: ListPlatforms = extension(library, c"clIcdGetPlatformIDsKHR")
                .ok_or_else(|| lacks("clIcdGetPlatformIDsKHR"))?;
            let icd2 = Icd2 {
                find_entry: extension(library, c"clIcdGetFunctionAddressForPlatformKHR"),
                set_data: extension(library, c"clIcdSetPlatformDispatchDataKHR"),
            };
            let mut count = 0;
            let is_counted = list(0, null_mut(), &mut count) == CL_SUCCESS && count > 0;
            let mut handles = vec![null_mut(); if is_counted { count as usize } else { 0 }];
            let is_listed =
                is_counted && list(count, handles.as_mut_ptr(), null_mut()) == CL_SUCCESS;
            handles.retain(|handle| is_listed && !handle.is_null());
            let platform = |handle| {
                Ok(Platform {
                    handle,
                    first_device: null_mut(),
                    dispatch: Dispatch::new(handle, &icd2)?,
                })
            };
            Ok(handles.into_iter().map(platform).collect())
        }
    }
}

/// A function of cl_khr_icd. Some libraries give it out by name, and some only export it.
///
/// # Safety
/// `F` is the type of that function, and the library stays loaded.
unsafe fn extension<F>(library: &libloading::Library, name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise, and the type of clGetExtensionFunctionAddress is the standard's.
    unsafe {
        let find = library.get::<FindExtension>(b"clGetExtensionFunctionAddress").ok();
        let given = find.map(|find| find(name.as_ptr())).filter(|address| !address.is_null());
        let exported = || Some(*library.get::<Pointer>(name.to_bytes_with_nul()).ok()?);
        let address = given.or_else(exported).filter(|address| !address.is_null())?;
        Some(transmute_copy(&address))
    }
}
