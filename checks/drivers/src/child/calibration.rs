//! Finds how often a kernel must spin to be long on this device. An interpreter and a GPU are
//! orders of magnitude apart.

use super::creation::c_string;
use super::library::{Platform, Pointer};
use opencl_sys::{CL_CONTEXT_PLATFORM, CL_SUCCESS};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

/// Many times the longest delay that a seed puts between two calls.
const LONG: Duration = Duration::from_millis(40);
const FEWEST_SPINS: usize = 1 << 10;
const MOST_SPINS: usize = 1 << 30;

/// Uses a context of its own, which is gone before the scenario starts.
pub(super) fn long_spins(api: &Platform) -> Option<usize> {
    let device = api.first_device;
    let (name, source) = crate::kernels::plain();
    let (name, source) = (c_string(name), c_string(source));
    let made = |handle: Pointer| (!handle.is_null()).then_some(handle);
    let done = |code| (code == CL_SUCCESS).then_some(());
    let properties = [CL_CONTEXT_PLATFORM, api.handle as isize, 0];
    let none = null_mut();
    // SAFETY: each handle is checked before its use and released after it, and the other
    // pointers are to locals that outlive the calls.
    unsafe {
        let context = made(cl!(
            api,
            clCreateContext(properties.as_ptr(), 1, &device, None, null_mut(), none)
        ))?;
        let queue = made(cl!(api, clCreateCommandQueue(context, device, 0, none)))?;
        let program = made(cl!(
            api,
            clCreateProgramWithSource(context, 1, &mut source.as_ptr(), null(), none)
        ))?;
        done(cl!(api, clBuildProgram(program, 0, null(), null(), None, null_mut())))?;
        let kernel = made(cl!(api, clCreateKernel(program, name.as_ptr(), none)))?;
        let time = |spins: usize| {
            let start = Instant::now();
            done(cl!(
                api,
                clEnqueueNDRangeKernel(queue, kernel, 1, &spins, &1, null(), 0, null(), null_mut())
            ))?;
            done(cl!(api, clFinish(queue))).map(|()| start.elapsed())
        };
        let mut spins = FEWEST_SPINS;
        // A slow launch is tried again: it may have compiled the kernel, or lost its processor.
        while spins < MOST_SPINS && (time(spins)? < LONG || time(spins)? < LONG) {
            spins *= 2;
        }
        cl!(api, clReleaseKernel(kernel));
        cl!(api, clReleaseProgram(program));
        cl!(api, clReleaseCommandQueue(queue));
        cl!(api, clReleaseContext(context));
        Some(spins)
    }
}
