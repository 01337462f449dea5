//! The calls that hand out objects.

use super::calls::{Invocation, Returned, UNWRITTEN};
use super::library::Pointer;
use crate::kernels;
use crate::layout::IMAGE_SIDE;
use crate::origins::{compute_units, implied_device};
use opencl_sys::*;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use tenure_model::{Function, Param};

impl Invocation<'_> {
    pub(super) fn discover(&self) -> Returned {
        let api = &self.vendor.platform;
        if self.call.function == Function::GetPlatformIDs {
            return Returned::handle(CL_SUCCESS, api.handle);
        }
        let index = self.call.number(Param::Index).unwrap_or(0) as usize;
        match api.devices().and_then(|all| all.get(index).copied().ok_or(CL_DEVICE_NOT_FOUND)) {
            Ok(device) => Returned::handle(CL_SUCCESS, device),
            Err(code) => Returned::code(code),
        }
    }

    pub(super) fn create(&self) -> Returned {
        use Function::*;
        let (api, from, layout) = (&self.vendor.platform, self.subject(), &self.vendor.layout);
        let mut code = UNWRITTEN;
        let errcode = &raw mut code;
        let ordering = if self.call.flag(Param::OutOfOrder) {
            CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        } else {
            0
        };
        // SAFETY: the handles are the scenario's to get right. Every other pointer is to a local
        // that outlives the call, and each list of properties ends with 0.
        let handle = unsafe {
            match self.call.function {
                CreateSubDevices => {
                    let units = compute_units(&self.vendor.scenario, self.site);
                    let counts = [CL_DEVICE_PARTITION_BY_COUNTS, units, 0, 0];
                    let mut part = null_mut();
                    *errcode = cl!(
                        api,
                        clCreateSubDevices(from, counts.as_ptr(), 1, &mut part, null_mut())
                    );
                    // Only a returned handle has to be NULL after a failure.
                    if *errcode == CL_SUCCESS { part } else { null_mut() }
                }
                CreateContext => {
                    let properties = [CL_CONTEXT_PLATFORM, api.handle as isize, 0];
                    let first = self.vendor.platform.first_device;
                    let (count, devices) = match self.call.get(Param::Devices) {
                        Some(_) => self.list(Param::Devices),
                        None => (1, &raw const first),
                    };
                    cl!(
                        api,
                        on if count == 0 { null_mut() } else { *devices },
                        clCreateContext(
                            properties.as_ptr(),
                            count,
                            devices,
                            None,
                            null_mut(),
                            errcode
                        )
                    )
                }
                CreateCommandQueue => {
                    cl!(api, clCreateCommandQueue(from, self.device(), ordering, errcode))
                }
                CreateCommandQueueWithProperties => {
                    let properties = [CL_QUEUE_PROPERTIES.into(), ordering, 0];
                    cl!(
                        api,
                        clCreateCommandQueueWithProperties(
                            from,
                            self.device(),
                            properties.as_ptr(),
                            errcode
                        )
                    )
                }
                CreateBuffer => {
                    let svm = self.handle(Param::Svm);
                    let flags =
                        CL_MEM_READ_WRITE | if svm.is_null() { 0 } else { CL_MEM_USE_HOST_PTR };
                    cl!(api, clCreateBuffer(from, flags, layout.buffer_size(), svm, errcode))
                }
                CreateSubBuffer => {
                    let bytes = layout.sub_buffer(self.site);
                    let region = cl_buffer_region { origin: bytes.start, size: bytes.len() };
                    let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
                    // With no flags it inherits them, so they can be no cause of a refusal.
                    cl!(api, clCreateSubBuffer(from, 0, kind, region, errcode))
                }
                CreateImage => {
                    // Every device that has images has this format.
                    let format = cl_image_format {
                        image_channel_order: CL_RGBA,
                        image_channel_data_type: CL_UNORM_INT8,
                    };
                    let shape = image_shape(self.handle(Param::Buffer));
                    cl!(
                        api,
                        clCreateImage(from, CL_MEM_READ_ONLY, &format, &shape, null_mut(), errcode)
                    )
                }
                SvmAlloc => {
                    let pointer =
                        cl!(api, clSVMAlloc(from, CL_MEM_READ_WRITE, layout.buffer_size(), 0));
                    // It reports no code, so the trace gets the likeliest one.
                    *errcode = match (pointer.is_null(), from.is_null()) {
                        (false, _) => CL_SUCCESS,
                        (true, true) => CL_INVALID_CONTEXT,
                        (true, false) => CL_OUT_OF_HOST_MEMORY,
                    };
                    pointer
                }
                CreateSampler => cl!(
                    api,
                    clCreateSampler(
                        from,
                        CL_FALSE,
                        CL_ADDRESS_CLAMP_TO_EDGE,
                        CL_FILTER_NEAREST,
                        errcode
                    )
                ),
                CreateProgramWithSource => {
                    let broken = self.call.flag(Param::Broken);
                    let source = c_string(if broken {
                        kernels::BROKEN.into()
                    } else {
                        self.vendor.kernels.source()
                    });
                    cl!(
                        api,
                        clCreateProgramWithSource(from, 1, &mut source.as_ptr(), null(), errcode)
                    )
                }
                CreateKernel => {
                    let name = c_string(self.vendor.kernels.name(self.site));
                    cl!(api, clCreateKernel(from, name.as_ptr(), errcode))
                }
                CloneKernel => cl!(api, clCloneKernel(from, errcode)),
                CreateUserEvent => cl!(api, clCreateUserEvent(from, errcode)),
                function => unreachable!("there is no way to call {function}"),
            }
        };
        if self.call.function != SvmAlloc {
            self.adopt(code, handle);
        }
        Returned::handle(code, handle)
    }

    /// The device that the call names, or else the first one of its context.
    pub(super) fn device(&self) -> Pointer {
        let scenario = &self.vendor.scenario;
        if self.call.get(Param::Device).is_some() {
            return self.handle(Param::Device);
        }
        implied_device(scenario, &scenario.sites[self.site])
            .and_then(|site| (self.variables)(scenario.sites[site].result?))
            .map(|handle| handle as usize)
            .map_or(self.vendor.platform.first_device, std::ptr::with_exposed_provenance_mut)
    }
}

fn image_shape(buffer: Pointer) -> cl_image_desc {
    cl_image_desc {
        image_type: if buffer.is_null() {
            CL_MEM_OBJECT_IMAGE2D
        } else {
            CL_MEM_OBJECT_IMAGE1D_BUFFER
        },
        image_width: IMAGE_SIDE,
        image_height: if buffer.is_null() { IMAGE_SIDE } else { 1 },
        image_depth: 1,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    }
}

pub(super) fn c_string(generated: String) -> CString {
    CString::new(generated).expect("generated source has no NUL")
}
