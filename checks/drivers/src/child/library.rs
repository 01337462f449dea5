//! Opens a vendor's library as an ICD loader would, and finds its entry points.

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_platform_id};
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::{offset_of, transmute};
use std::path::Path;
use std::ptr::null_mut;

/// An OpenCL object, an SVM pointer or a mapped pointer.
pub(super) type Pointer = *mut c_void;

type FindExtension = unsafe extern "C" fn(*const c_char) -> Pointer;
type FindEntry = unsafe extern "C" fn(cl_platform_id, *const c_char) -> Pointer;
type ListPlatforms = unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> i32;

/// What the first slot of a table holds when the driver gives out entry points by name (ICD 2).
const ICD2_TAG: u64 =
    if cfg!(target_pointer_width = "64") { 0x4F50_454E_434C_3331 } else { 0x434C_3331 };

macro_rules! slots {
    ($($name:ident)*) => { &[$((stringify!($name), offset_of!(cl_icd_dispatch, $name)),)*] };
}

/// The entry points that scenarios use, with their places in a dispatch table.
const SLOTS: &[(&str, usize)] = slots![
    clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateSubDevices clRetainDevice
    clReleaseDevice clCreateContext clRetainContext clReleaseContext clGetContextInfo
    clSetContextDestructorCallback clCreateCommandQueue clCreateCommandQueueWithProperties
    clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clFlush clFinish
    clCreateBuffer clCreateSubBuffer clCreateImage clRetainMemObject clReleaseMemObject
    clGetMemObjectInfo clSetMemObjectDestructorCallback clSVMAlloc clSVMFree clCreateSampler
    clRetainSampler clReleaseSampler clGetSamplerInfo clCreateProgramWithSource clBuildProgram
    clRetainProgram clReleaseProgram clGetProgramInfo clGetProgramBuildInfo
    clSetProgramReleaseCallback clCreateKernel clCloneKernel clRetainKernel clReleaseKernel
    clGetKernelInfo clSetKernelArg clSetKernelArgSVMPointer clCreateUserEvent clSetUserEventStatus
    clRetainEvent clReleaseEvent clGetEventInfo clSetEventCallback clWaitForEvents
    clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer
    clEnqueueReadImage clEnqueueWriteImage clEnqueueMapBuffer clEnqueueUnmapMemObject
    clEnqueueNDRangeKernel clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
    clEnqueueSVMMemFill clEnqueueSVMFree
];

/// Calls an entry point that [`Platform::bind`] has found.
macro_rules! cl {
    ($platform:expr, $name:ident($($argument:expr),* $(,)?)) => {
        ($platform.table.$name.expect(concat!(stringify!($name), " is not bound")))($($argument),*)
    };
}

/// One platform of a library that stays loaded until the process ends.
pub(super) struct Platform {
    pub handle: cl_platform_id,
    /// What a scenario gets when it names no device. NULL until the platform is probed.
    pub first_device: Pointer,
    /// The entry points bound so far. The driver's own table may be shorter than this type.
    pub table: cl_icd_dispatch,
    find_entry: Option<FindEntry>,
}

// SAFETY: the handles are only passed to the driver, whose calls are thread-safe.
unsafe impl Sync for Platform {}
// SAFETY: likewise.
unsafe impl Send for Platform {}

impl Platform {
    /// Every platform of the library.
    pub fn load(library: &Path) -> Result<Vec<Platform>, String> {
        let not_a_driver = || format!("{} is not an OpenCL vendor library", library.display());
        // SAFETY: running the library's code is what this process is for. The symbols' types
        // are those of cl_khr_icd, and the library is never unloaded.
        unsafe {
            let library = libloading::Library::new(library).map_err(|error| {
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
            })?;
            let library = Box::leak(Box::new(library));
            let find = *library
                .get::<FindExtension>(b"clGetExtensionFunctionAddress")
                .map_err(|_| not_a_driver())?;
            let find = |name: &CStr| find(name.as_ptr());
            let list = transmute::<Pointer, Option<ListPlatforms>>(find(c"clIcdGetPlatformIDsKHR"))
                .ok_or_else(not_a_driver)?;
            let mut count = 0;
            if list(0, null_mut(), &mut count) != CL_SUCCESS || count == 0 {
                return Err("it has no platform".to_owned());
            }
            let mut handles = vec![null_mut(); count as usize];
            list(count, handles.as_mut_ptr(), null_mut());
            handles.retain(|handle| !handle.is_null());
            let platform = |handle: cl_platform_id| {
                let by_name = **handle.cast::<*const usize>() as u64 == ICD2_TAG;
                let find_entry = by_name.then(|| find(c"clIcdGetFunctionAddressForPlatformKHR"));
                let find_entry =
                    find_entry.and_then(|at| transmute::<Pointer, Option<FindEntry>>(at));
                Platform { handle, first_device: null_mut(), table: std::mem::zeroed(), find_entry }
            };
            Ok(handles.into_iter().map(platform).collect())
        }
    }

    /// Binds the entry points with these names, and returns the names of those that are NULL.
    ///
    /// # Safety
    /// The platform's version must have each of them, or its table is read past the end.
    pub unsafe fn bind(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut missing = Vec::new();
        for &(name, offset) in SLOTS.iter().filter(|(name, _)| wanted(name)) {
            let c_name = CString::new(name).expect("an identifier has no NUL");
            // SAFETY: a platform starts with a pointer to its table, the caller vouches for the
            // table's length, and each slot is a nullable function pointer.
            unsafe {
                let entry = match self.find_entry {
                    Some(find) => find(self.handle, c_name.as_ptr()),
                    None => *(*self.handle.cast::<*const Pointer>()).byte_add(offset),
                };
                *(&raw mut self.table).cast::<Pointer>().byte_add(offset) = entry;
                missing.extend(entry.is_null().then(|| name.to_owned()));
            }
        }
        missing
    }
}

#[cfg(test)]
mod tests {
    use tenure_model::{Api, Function};

    #[test]
    fn every_function_has_a_slot() {
        let has_slot = |f: &Function| super::SLOTS.iter().any(|(name, _)| *name == f.name());
        let without: Vec<_> = Api::OpenCl.functions().filter(|f| !has_slot(f)).collect();
        // The loader answers that one from its own list.
        assert_eq!(without, [Function::GetPlatformIDs]);
    }
}
