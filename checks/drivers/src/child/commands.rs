//! The `clEnqueue*` calls.

use super::calls::{Invocation, Returned, UNWRITTEN};
use super::library::Pointer;
use crate::layout::IMAGE_SIDE;
use opencl_sys::*;
use std::ptr::{null, null_mut};
use tenure_model::{Function, Param};

static PATTERN: u32 = 0x5EED;

impl Invocation<'_> {
    pub(super) fn enqueue(&self) -> Returned {
        use Function::*;
        let (api, queue) = (&self.vendor.platform, self.subject());
        let (buffer, image) = (self.handle(Param::Buffer), self.handle(Param::Image));
        let (blocking, long) =
            (self.call.flag(Param::Blocking).into(), self.call.flag(Param::Long));
        let region = self.vendor.layout.region(self.site, long);
        let (at, size) = (region.start, region.len());
        let (origin, pixel) = ([self.site % IMAGE_SIDE, 0, 0], [1_usize; 3]);
        let (origin, pixel) = (origin.as_ptr(), pixel.as_ptr());
        let (pattern, pattern_size) = ((&raw const PATTERN).cast(), size_of_val(&PATTERN));
        // Never freed, since nothing here knows when the command is done with it.
        let host = || -> Pointer { vec![0_u8; size].leak().as_mut_ptr().cast() };
        let (count, after) = self.list(Param::After);
        let (mut event, mut mapped): (Pointer, Pointer) = (null_mut(), null_mut());
        let out = if self.call.flag(Param::WantEvent) { &raw mut event } else { null_mut() };

        // SAFETY: the handles are the scenario's to get right. The layout keeps regions in bounds,
        // host memory lives for ever, and the driver reads the other pointers only in the call.
        let code = unsafe {
            match self.call.function {
                EnqueueReadBuffer => cl!(
                    api,
                    clEnqueueReadBuffer(
                        queue,
                        buffer,
                        blocking,
                        at,
                        size,
                        host(),
                        count,
                        after,
                        out
                    )
                ),
                EnqueueWriteBuffer => cl!(
                    api,
                    clEnqueueWriteBuffer(
                        queue,
                        buffer,
                        blocking,
                        at,
                        size,
                        host(),
                        count,
                        after,
                        out
                    )
                ),
                EnqueueCopyBuffer => {
                    let (target, to) = (self.handle(Param::Target), region.end);
                    cl!(
                        api,
                        clEnqueueCopyBuffer(queue, buffer, target, at, to, size, count, after, out)
                    )
                }
                EnqueueFillBuffer => cl!(
                    api,
                    clEnqueueFillBuffer(
                        queue,
                        buffer,
                        pattern,
                        pattern_size,
                        at,
                        size,
                        count,
                        after,
                        out
                    )
                ),
                EnqueueReadImage => cl!(
                    api,
                    clEnqueueReadImage(
                        queue,
                        image,
                        blocking,
                        origin,
                        pixel,
                        0,
                        0,
                        host(),
                        count,
                        after,
                        out
                    )
                ),
                EnqueueWriteImage => cl!(
                    api,
                    clEnqueueWriteImage(
                        queue,
                        image,
                        blocking,
                        origin,
                        pixel,
                        0,
                        0,
                        host(),
                        count,
                        after,
                        out
                    )
                ),
                EnqueueMapBuffer => {
                    let mut code = UNWRITTEN;
                    mapped = cl!(
                        api,
                        clEnqueueMapBuffer(
                            queue,
                            buffer,
                            blocking,
                            CL_MAP_READ,
                            at,
                            size,
                            count,
                            after,
                            out,
                            &mut code
                        )
                    );
                    code
                }
                EnqueueUnmapMemObject => {
                    let (memory, mapping) =
                        (self.handle(Param::Memory), self.handle(Param::Mapping));
                    cl!(api, clEnqueueUnmapMemObject(queue, memory, mapping, count, after, out))
                }
                EnqueueNDRangeKernel => {
                    let kernel = self.handle(Param::Kernel);
                    let spins = if long { &raw const self.vendor.long_spins } else { null() };
                    cl!(
                        api,
                        clEnqueueNDRangeKernel(
                            queue,
                            kernel,
                            1,
                            spins,
                            &1,
                            null(),
                            count,
                            after,
                            out
                        )
                    )
                }
                EnqueueMarkerWithWaitList => {
                    cl!(api, clEnqueueMarkerWithWaitList(queue, count, after, out))
                }
                EnqueueBarrierWithWaitList => {
                    cl!(api, clEnqueueBarrierWithWaitList(queue, count, after, out))
                }
                EnqueueSvmMemFill => {
                    let svm = self.handle(Param::Svm);
                    let start = if svm.is_null() { svm } else { svm.wrapping_byte_add(at) };
                    cl!(
                        api,
                        clEnqueueSVMMemFill(
                            queue,
                            start,
                            pattern,
                            pattern_size,
                            size,
                            count,
                            after,
                            out
                        )
                    )
                }
                EnqueueSvmFree => {
                    let (length, pointers) = self.list(Param::Pointers);
                    cl!(
                        api,
                        clEnqueueSVMFree(
                            queue,
                            length,
                            pointers.cast_mut(),
                            None,
                            null_mut(),
                            count,
                            after,
                            out
                        )
                    )
                }
                function => unreachable!("there is no way to call {function}"),
            }
        };
        self.adopt(code, event);
        Returned { event: event.expose_provenance(), ..Returned::handle(code, mapped) }
    }
}
