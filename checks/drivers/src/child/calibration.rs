//! Finds how often a kernel must spin to be long on this device. An interpreter and a GPU are
//! orders of magnitude apart.

use super::library::{Platform, Pointer};
use opencl_sys::{CL_CONTEXT_PLATFORM, CL_MEM_READ_WRITE, CL_SUCCESS};
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};
use tenure_staging::kernels::{FEWEST_SPINS, LONG_MS, MOST_SPINS, UNTIMED_SPINS, timed_kernel};

/// Uses a context of its own, which is gone before the scenario starts.
pub(super) fn long_spins(api: &Platform) -> Option<usize> {
    let device = api.first_device;
    let (name, source) = timed_kernel();
    let (name, source) = (CString::new(name).ok()?, CString::new(source).ok()?);
    let made = |handle: Pointer| {
        // SAFETY: it is called on what the driver has just made.
        (!handle.is_null() && unsafe { api.dispatch.adopt(handle) }.is_ok()).then_some(handle)
    };
    let done = |code| (code == CL_SUCCESS).then_some(());
    let properties = [CL_CONTEXT_PLATFORM, api.handle as isize, 0];
    let none = null_mut();
    // SAFETY: each handle is checked before its use and released after it, and the other
    // pointers are to locals that outlive the calls.
    unsafe {
        let context = made(cl!(
            api,
            on device,
            clCreateContext(properties.as_ptr(), 1, &device, None, null_mut(), none)
        ))?;
        let queue = made(cl!(api, clCreateCommandQueue(context, device, 0, none)))?;
        let program = made(cl!(
            api,
            clCreateProgramWithSource(context, 1, &mut source.as_ptr(), null(), none)
        ))?;
        done(cl!(api, clBuildProgram(program, 0, null(), null(), None, null_mut())))?;
        let kernel = made(cl!(api, clCreateKernel(program, name.as_ptr(), none)))?;
        let buffer =
            made(cl!(api, clCreateBuffer(context, CL_MEM_READ_WRITE, 4, null_mut(), none)))?;
        done(cl!(
            api,
            clSetKernelArg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast())
        ))?;
        let time = |spins: usize| {
            let start = Instant::now();
            done(cl!(
                api,
                clEnqueueNDRangeKernel(queue, kernel, 1, &spins, &1, null(), 0, null(), null_mut())
            ))?;
            done(cl!(api, clFinish(queue))).map(|()| start.elapsed())
        };
        let spins = search(time)?;
        cl!(api, clReleaseKernel(kernel));
        cl!(api, clReleaseMemObject(buffer));
        cl!(api, clReleaseProgram(program));
        cl!(api, clReleaseCommandQueue(queue));
        cl!(api, clReleaseContext(context));
        Some(spins)
    }
}

/// The first count that is seen to be long. A large count is never used on trust.
fn search(time: impl Fn(usize) -> Option<Duration>) -> Option<usize> {
    let is_long = |spins| Some(time(spins)? >= Duration::from_millis(LONG_MS));
    let mut spins = FEWEST_SPINS;
    while spins <= MOST_SPINS {
        // A slow launch is tried again: it may have compiled the kernel, or lost its processor.
        if is_long(spins)? && is_long(spins)? {
            return Some(spins);
        }
        spins *= 2;
    }
    Some(UNTIMED_SPINS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_follows_the_speed() {
        let at =
            |nanoseconds| search(|spins| Some(Duration::from_nanos(spins as u64 * nanoseconds)));
        assert_eq!([at(1), at(1000), at(1_000_000)], [1 << 26, 1 << 16, FEWEST_SPINS].map(Some));
    }

    #[test]
    fn a_loop_that_takes_no_time_gets_a_small_count() {
        assert_eq!(search(|_| Some(Duration::ZERO)), Some(UNTIMED_SPINS));
    }
}
