//! Picks a library's platform and asks what it can do.

use super::library::{Platform, Pointer};
use crate::Capabilities;
use opencl_sys::*;
use std::path::Path;
use std::ptr::null_mut;
use tenure_model::{Function, Version};

/// What every version has, and what it takes to learn the version.
const INQUIRIES: [Function; 3] =
    [Function::GetPlatformInfo, Function::GetDeviceIDs, Function::GetDeviceInfo];

/// The first platform of the library that can be used, or else why the very first cannot.
pub(super) fn open(library: &Path) -> Result<(Platform, Capabilities), String> {
    if usize::BITS != 64 {
        return Err("Tenure calls drivers only from a 64-bit process".to_owned());
    }
    let mut first_reason = None;
    for platform in Platform::load(library)? {
        match platform.and_then(examine) {
            Ok(usable) => return Ok(usable),
            Err(reason) => first_reason = first_reason.or(Some(reason)),
        }
    }
    Err(first_reason.unwrap_or_else(|| "it has no platform".to_owned()))
}

fn examine(mut platform: Platform) -> Result<(Platform, Capabilities), String> {
    // SAFETY: these are in every version.
    let missing =
        unsafe { platform.dispatch.missing(null_mut(), |function| INQUIRIES.contains(&function)) };
    if let Some(function) = missing.first() {
        return Err(format!("it lacks {function}"));
    }
    let devices = platform.devices().unwrap_or_default();
    for &device in &devices {
        // SAFETY: the driver has just listed it.
        unsafe { platform.dispatch.adopt(device) }.map_err(|flaw| format!("its device {flaw}"))?;
    }
    platform.first_device = *devices.first().ok_or("it has no device")?;
    let capabilities = describe(&platform, &devices)?;
    Ok((platform, capabilities))
}

fn describe(platform: &Platform, devices: &[Pointer]) -> Result<Capabilities, String> {
    let device = devices[0];
    let version = parse_version(&text(platform.info(CL_PLATFORM_VERSION)))?
        .min(parse_version(&text(platform.device_info(device, CL_DEVICE_VERSION)))?);
    // SAFETY: the platform's version has all of these.
    let missing =
        unsafe { platform.dispatch.missing(device, |function| function.since() <= version) };

    let ask = |name| platform.device_info(device, name);
    // A scenario may use any of the devices, so a feature counts only if they all have it.
    let least = |name, mask: u64| {
        let answers = devices.iter().map(|&device| number(&platform.device_info(device, name)));
        answers.map(|answer| answer & mask).min().unwrap_or(0)
    };
    let partitions = || ask(CL_DEVICE_PARTITION_PROPERTIES);
    let by_counts = |scheme: &[u8]| number(scheme) == CL_DEVICE_PARTITION_BY_COUNTS as u64;
    Ok(Capabilities {
        version,
        platform: text(platform.info(CL_PLATFORM_NAME)),
        device: text(ask(CL_DEVICE_NAME)),
        driver_version: text(ask(CL_DRIVER_VERSION)),
        devices: devices.len(),
        accelerator: number(&ask(CL_DEVICE_TYPE)) & CL_DEVICE_TYPE_CPU == 0,
        compiler: least(CL_DEVICE_COMPILER_AVAILABLE, u64::MAX) != 0,
        images: least(CL_DEVICE_IMAGE_SUPPORT, u64::MAX) != 0,
        svm: version >= Version::V2_0
            && least(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) != 0,
        sub_devices: version >= Version::V1_2
            && number(&ask(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)) > 0
            && partitions().chunks(size_of::<isize>()).any(by_counts),
        out_of_order: least(CL_DEVICE_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            != 0,
        native_kernels: least(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_NATIVE_KERNEL) != 0,
        compute_units: least(CL_DEVICE_MAX_COMPUTE_UNITS, u64::MAX),
        max_allocation: least(CL_DEVICE_MAX_MEM_ALLOC_SIZE, u64::MAX),
        missing_functions: missing.iter().map(|function| function.name().to_owned()).collect(),
        simulated: false,
        profiles: Vec::new(),
        provider: None,
    })
}

impl Platform {
    /// Its root devices, or the error code.
    pub(super) fn devices(&self) -> Result<Vec<Pointer>, i32> {
        let list = |room, into, count| {
            // SAFETY: both callers pass NULL or room for that many devices.
            match unsafe {
                cl!(self, clGetDeviceIDs(self.handle, CL_DEVICE_TYPE_ALL, room, into, count))
            } {
                CL_SUCCESS => Ok(()),
                code => Err(code),
            }
        };
        let mut count = 0;
        list(0, null_mut(), &raw mut count)?;
        let mut devices = vec![null_mut(); count as usize];
        list(count, devices.as_mut_ptr(), null_mut())?;
        Ok(devices)
    }

    fn info(&self, name: u32) -> Vec<u8> {
        // SAFETY: `answer` passes NULL or room for `size` bytes.
        answer(|size, into, got| unsafe {
            cl!(self, clGetPlatformInfo(self.handle, name, size, into, got))
        })
    }

    fn device_info(&self, device: Pointer, name: u32) -> Vec<u8> {
        // SAFETY: `answer` passes NULL or room for `size` bytes.
        answer(|size, into, got| unsafe {
            cl!(self, clGetDeviceInfo(device, name, size, into, got))
        })
    }
}

/// A query's answer, which is empty if the query fails.
fn answer(query: impl Fn(usize, Pointer, *mut usize) -> i32) -> Vec<u8> {
    let mut size = 0;
    if query(0, null_mut(), &raw mut size) != CL_SUCCESS {
        return Vec::new();
    }
    let mut bytes = vec![0; size];
    if query(size, bytes.as_mut_ptr().cast(), null_mut()) == CL_SUCCESS {
        bytes
    } else {
        Vec::new()
    }
}

fn text(bytes: Vec<u8>) -> String {
    let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_nul).trim().to_owned()
}

fn number(bytes: &[u8]) -> u64 {
    let narrow = || bytes.try_into().map(u32::from_ne_bytes).map_or(0, u64::from);
    bytes.try_into().map_or_else(|_| narrow(), u64::from_ne_bytes)
}

fn parse_version(text: &str) -> Result<Version, String> {
    Version::stated_in(text)
        .ok_or_else(|| format!("its version, `{text}`, is not OpenCL 1.1 or later"))
}
