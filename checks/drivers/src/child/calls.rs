//! Makes one call of a scenario on the driver.

use super::callbacks::{on_event, on_object, user_data};
use super::library::Pointer;
use super::vendor::Vendor;
use opencl_sys::CL_SUCCESS;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};
use tenure_model::{Call, Function, Operation, Param};
use tenure_reference::{Callback, RawHandle};

/// What a call gave back. Handles are addresses, with 0 for NULL or none.
#[derive(Default)]
pub(super) struct Returned {
    pub code: i32,
    pub handle: usize,
    pub event: usize,
    pub value: Option<i32>,
    pub queue_thread: Option<libc::pthread_t>,
}

impl Returned {
    pub fn code(code: i32) -> Returned {
        Returned { code, ..Returned::default() }
    }

    pub fn handle(code: i32, handle: Pointer) -> Returned {
        Returned { code, handle: handle.expose_provenance(), ..Returned::default() }
    }
}

/// Starts out in `errcode_ret`, so that a driver which never writes there does not seem to succeed.
pub(super) const UNWRITTEN: i32 = i32::MIN;

/// A site's call, with its variables replaced by their values.
pub(super) struct Invocation<'a> {
    pub vendor: &'a Vendor,
    pub site: usize,
    pub call: Call<usize>,
    pub notify: Option<Callback>,
    pub variables: &'a dyn Fn(usize) -> Option<RawHandle>,
}

impl Invocation<'_> {
    pub fn perform(&self) -> Returned {
        if let Some(code) = super::loader::answer(&self.call).filter(|_| !self.vendor.bare) {
            return Returned::code(code.0);
        }
        match self.call.function.operation() {
            Operation::Discover(_) => self.discover(),
            Operation::Create(_) => self.create(),
            Operation::Query => self.query(),
            Operation::Enqueue => self.enqueue(),
            _ => Returned::code(self.apply()),
        }
    }

    /// Notes the table of what the call has made. Without one, the scenario cannot go on.
    pub fn adopt(&self, code: i32, object: Pointer) {
        if code != CL_SUCCESS {
            return;
        }
        // SAFETY: the call has succeeded, so what it has made is alive.
        if let Err(flaw) = unsafe { self.vendor.platform.dispatch.adopt(object) } {
            super::give_up(&format!("the object that {} made {flaw}", self.call.function));
        }
    }

    /// The handle given for a parameter, or NULL if there is none.
    pub fn handle(&self, param: Param) -> Pointer {
        self.call.handles(param).first().map_or(null_mut(), |&at| with_exposed_provenance_mut(at))
    }

    /// The handle that the function is applied to.
    pub fn subject(&self) -> Pointer {
        self.call.function.required().first().map_or(null_mut(), |&param| self.handle(param))
    }

    /// A list as the API takes it: its length, and NULL if it is empty.
    pub fn list(&self, param: Param) -> (u32, *const Pointer) {
        match self.call.handles(param) {
            [] => (0, null()),
            handles => (handles.len() as u32, handles.as_ptr().cast()),
        }
    }

    /// The calls that give back nothing but a code.
    fn apply(&self) -> i32 {
        use Function::*;
        let (api, it) = (&self.vendor.platform, self.subject());
        let callback = self.notify.as_ref();
        let data = callback.cloned().map_or(null_mut(), user_data);
        let notify = callback.and(Some(on_object as _));
        let status = self.call.number(Param::Status).unwrap_or(0);
        let index = self.call.number(Param::Index).unwrap_or(0) as u32;
        let value = self.handle(Param::Value);
        let (event_count, events) = self.list(Param::Events);
        // SAFETY: the handles are the scenario's to get right. `value` and `events` outlive the
        // call, and `data` is what the two callback functions expect.
        unsafe {
            match self.call.function {
                RetainDevice => cl!(api, clRetainDevice(it)),
                ReleaseDevice => cl!(api, clReleaseDevice(it)),
                RetainContext => cl!(api, clRetainContext(it)),
                ReleaseContext => cl!(api, clReleaseContext(it)),
                RetainCommandQueue => cl!(api, clRetainCommandQueue(it)),
                ReleaseCommandQueue => cl!(api, clReleaseCommandQueue(it)),
                RetainMemObject => cl!(api, clRetainMemObject(it)),
                ReleaseMemObject => cl!(api, clReleaseMemObject(it)),
                RetainSampler => cl!(api, clRetainSampler(it)),
                ReleaseSampler => cl!(api, clReleaseSampler(it)),
                RetainProgram => cl!(api, clRetainProgram(it)),
                ReleaseProgram => cl!(api, clReleaseProgram(it)),
                RetainKernel => cl!(api, clRetainKernel(it)),
                ReleaseKernel => cl!(api, clReleaseKernel(it)),
                RetainEvent => cl!(api, clRetainEvent(it)),
                ReleaseEvent => cl!(api, clReleaseEvent(it)),
                SetContextDestructorCallback => {
                    cl!(api, clSetContextDestructorCallback(it, notify, data))
                }
                SetMemObjectDestructorCallback => {
                    cl!(api, clSetMemObjectDestructorCallback(it, notify, data))
                }
                SetProgramReleaseCallback => {
                    cl!(api, clSetProgramReleaseCallback(it, notify, data))
                }
                SetEventCallback => cl!(
                    api,
                    clSetEventCallback(it, status, callback.and(Some(on_event as _)), data)
                ),
                SetUserEventStatus => cl!(api, clSetUserEventStatus(it, status)),
                BuildProgram => cl!(api, clBuildProgram(it, 0, null(), null(), notify, data)),
                SetKernelArg => cl!(
                    api,
                    clSetKernelArg(it, index, size_of_val(&value), (&raw const value).cast())
                ),
                SetKernelArgSvmPointer => {
                    cl!(api, clSetKernelArgSVMPointer(it, index, self.handle(Param::Svm)))
                }
                Flush => cl!(api, clFlush(it)),
                Finish => cl!(api, clFinish(it)),
                WaitForEvents => cl!(api, on it, clWaitForEvents(event_count, events)),
                SvmFree => {
                    cl!(api, clSVMFree(it, self.handle(Param::Svm)));
                    CL_SUCCESS
                }
                function => unreachable!("there is no way to call {function}"),
            }
        }
    }
}
