//! The `clGet*Info` calls.

use super::calls::{Invocation, Returned};
use super::library::Pointer;
use opencl_sys::*;
use std::ptr::null_mut;
use std::time::Duration;
use tenure_model::{Function, Info, Param};

/// AMD's own headers define it. The answer is a `pthread_t`.
const CL_QUEUE_THREAD_HANDLE_AMD: u32 = 0x403E;

/// Slow enough for a polling thread to count as idle.
const SLOWEST_POLL: Duration = Duration::from_millis(10);

impl Invocation<'_> {
    pub(super) fn query(&self) -> Returned {
        let info = self.call.info().expect("a query says what it asks for");
        let returned = match info {
            Info::PlatformProfile => self.ask(info, [0_u8; 256]).map(|_| Returned::default()),
            Info::QueueThread => self.ask(info, 0).map(|thread: libc::pthread_t| Returned {
                queue_thread: (thread != 0).then_some(thread),
                ..Returned::default()
            }),
            _ if info.handle_class().is_some() => {
                self.ask(info, null_mut()).map(|handle| Returned::handle(CL_SUCCESS, handle))
            }
            _ => {
                self.poll(info).map(|value| Returned { value: Some(value), ..Returned::default() })
            }
        };
        returned.unwrap_or_else(Returned::code)
    }

    /// Asks once, or until the status that the call waits for. Statuses count down.
    fn poll(&self, info: Info) -> Result<i32, i32> {
        let mut pause = Duration::from_micros(20);
        loop {
            let value = self.ask(info, 0)?;
            if self.call.number(Param::Until).is_none_or(|until| value <= until) {
                return Ok(value);
            }
            std::thread::sleep(pause);
            pause = SLOWEST_POLL.min(2 * pause);
        }
    }

    /// `T` is a type of which any bytes are a value.
    fn ask<T>(&self, info: Info, mut answer: T) -> Result<T, i32> {
        use Function::*;
        let (api, it, name) = (&self.vendor.platform, self.subject(), number(info));
        let (size, into): (_, Pointer) = (size_of::<T>(), (&raw mut answer).cast());
        // SAFETY: the handle is the scenario's to get right, and `into` has room for `size` bytes.
        let code = unsafe {
            match self.call.function {
                GetPlatformInfo => cl!(api, clGetPlatformInfo(it, name, size, into, null_mut())),
                GetDeviceInfo => cl!(api, clGetDeviceInfo(it, name, size, into, null_mut())),
                GetContextInfo => cl!(api, clGetContextInfo(it, name, size, into, null_mut())),
                GetCommandQueueInfo => {
                    cl!(api, clGetCommandQueueInfo(it, name, size, into, null_mut()))
                }
                GetMemObjectInfo => cl!(api, clGetMemObjectInfo(it, name, size, into, null_mut())),
                GetSamplerInfo => cl!(api, clGetSamplerInfo(it, name, size, into, null_mut())),
                GetProgramInfo => cl!(api, clGetProgramInfo(it, name, size, into, null_mut())),
                GetProgramBuildInfo => {
                    cl!(api, clGetProgramBuildInfo(it, self.device(), name, size, into, null_mut()))
                }
                GetKernelInfo => cl!(api, clGetKernelInfo(it, name, size, into, null_mut())),
                GetEventInfo => cl!(api, clGetEventInfo(it, name, size, into, null_mut())),
                function => unreachable!("there is no way to call {function}"),
            }
        };
        if code == CL_SUCCESS { Ok(answer) } else { Err(code) }
    }
}

/// The constant by which a driver knows a query.
pub fn number(info: Info) -> u32 {
    macro_rules! by_name {
        ($($constant:ident)*) => {
            match info.name() {
                $(stringify!($constant) => $constant,)*
                name => unreachable!("{name} has no number"),
            }
        };
    }
    by_name![
        CL_PLATFORM_PROFILE CL_DEVICE_REFERENCE_COUNT CL_DEVICE_PARENT_DEVICE
        CL_CONTEXT_REFERENCE_COUNT CL_QUEUE_REFERENCE_COUNT CL_QUEUE_CONTEXT CL_QUEUE_DEVICE
        CL_QUEUE_THREAD_HANDLE_AMD CL_MEM_REFERENCE_COUNT CL_MEM_CONTEXT CL_MEM_ASSOCIATED_MEMOBJECT
        CL_SAMPLER_REFERENCE_COUNT CL_SAMPLER_CONTEXT CL_PROGRAM_REFERENCE_COUNT CL_PROGRAM_CONTEXT
        CL_PROGRAM_BUILD_STATUS CL_KERNEL_REFERENCE_COUNT CL_KERNEL_CONTEXT CL_KERNEL_PROGRAM
        CL_EVENT_REFERENCE_COUNT CL_EVENT_CONTEXT CL_EVENT_COMMAND_QUEUE
        CL_EVENT_COMMAND_EXECUTION_STATUS
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_has_its_own_number() {
        let numbers: std::collections::BTreeSet<_> =
            Info::ALL.iter().map(|&it| number(it)).collect();
        assert_eq!(numbers.len(), Info::ALL.len());
    }
}
