//! Lists a library's platforms and devices, picks one, and asks what it can do.

use super::library::{Platform, Pointer};
use crate::{Capabilities, Device};
use opencl_sys::*;
use std::path::Path;
use std::ptr::null_mut;
use tenure_model::{Function, Version};

/// What every version has, and what it takes to learn the version.
const INQUIRIES: [Function; 3] =
    [Function::GetPlatformInfo, Function::GetDeviceIDs, Function::GetDeviceInfo];

/// The device with this number, or else the first that can be used, or else why the very first cannot.
pub(super) fn open(
    library: &Path,
    wanted: Option<usize>,
) -> Result<(Platform, Capabilities), String> {
    if usize::BITS != 64 {
        return Err("Tenure calls drivers only from a 64-bit process".to_owned());
    }
    let (mut listing, mut candidates, mut count) = (Vec::new(), Vec::new(), 0);
    for platform in Platform::load(library)? {
        let mut listed = crate::Platform::default();
        match platform.and_then(|platform| Ok((examine(&platform, &mut listed.name)?, platform))) {
            Ok((devices, platform)) => {
                let numbered = (count..).zip(&devices);
                listed.devices =
                    numbered.map(|(number, &device)| platform.list(number, device)).collect();
                candidates.push(choose(platform, &devices, count, wanted));
                count += devices.len();
            }
            Err(reason) => {
                candidates.push(wanted.is_none().then(|| Err(reason.clone())));
                listed.problem = Some(reason);
            }
        }
        listing.push(listed);
    }
    let (platform, capabilities) =
        match (candidates.into_iter().flatten().min_by_key(Result::is_err), wanted) {
            (Some(chosen), _) => chosen?,
            (None, Some(number)) => return Err(format!("it has no device {number}")),
            (None, None) => return Err("it has no platform".to_owned()),
        };
    Ok((platform, Capabilities { platforms: listing, ..capabilities }))
}

/// The same within one platform, whose devices' numbers begin at `first`, if it has that device.
fn choose(
    mut platform: Platform,
    devices: &[Pointer],
    first: usize,
    wanted: Option<usize>,
) -> Option<Result<(Platform, Capabilities), String>> {
    let numbered = (first..).zip(devices.iter().copied());
    let candidates = numbered.filter(|&(number, _)| wanted.is_none_or(|wanted| wanted == number));
    let (device_number, device) =
        candidates.min_by_key(|&(_, device)| platform.version_of(device).is_err())?;
    platform.first_device = device;
    let described = describe(&platform, &[device]).and_then(|alone| {
        let with_peers = (devices.len() > 1).then(|| describe(&platform, devices)).transpose()?;
        Ok(Capabilities {
            device_number,
            devices: devices.len(),
            with_peers: with_peers.map(Box::new),
            ..alone
        })
    });
    Some(described.map(|capabilities| (platform, capabilities)))
}

/// A platform's devices, of which there is at least one. It fills in `name` if it gets that far.
fn examine(platform: &Platform, name: &mut String) -> Result<Vec<Pointer>, String> {
    // SAFETY: these are in every version.
    let missing =
        unsafe { platform.dispatch.missing(null_mut(), |function| INQUIRIES.contains(&function)) };
    if let Some(function) = missing.first() {
        return Err(format!("it lacks {function}"));
    }
    *name = text(platform.info(CL_PLATFORM_NAME));
    let devices = platform.devices().unwrap_or_default();
    for &device in &devices {
        // SAFETY: the driver has just listed it.
        unsafe { platform.dispatch.adopt(device) }.map_err(|flaw| format!("its device {flaw}"))?;
    }
    if devices.is_empty() { Err("it has no device".to_owned()) } else { Ok(devices) }
}

/// What the chosen device can do. A feature counts only if all of `devices` have it.
fn describe(platform: &Platform, devices: &[Pointer]) -> Result<Capabilities, String> {
    let device = platform.first_device;
    let version = platform.version_of(device)?;
    // SAFETY: the platform's version has all of these.
    let missing =
        unsafe { platform.dispatch.missing(device, |function| function.since() <= version) };

    let ask = |name| platform.device_info(device, name);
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
        device_number: 0,
        platforms: Vec::new(),
        with_peers: None,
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
    fn version_of(&self, device: Pointer) -> Result<Version, String> {
        Ok(parse_version(&text(self.info(CL_PLATFORM_VERSION)))?
            .min(parse_version(&text(self.device_info(device, CL_DEVICE_VERSION)))?))
    }

    fn list(&self, number: usize, device: Pointer) -> Device {
        let kinds = [
            (CL_DEVICE_TYPE_CPU, "CPU, "),
            (CL_DEVICE_TYPE_GPU, "GPU, "),
            (CL_DEVICE_TYPE_ACCELERATOR, "accelerator, "),
        ];
        let own = self::number(&self.device_info(device, CL_DEVICE_TYPE));
        let kind = kinds.iter().find(|(bit, _)| own & bit != 0).map_or("", |(_, kind)| kind);
        let about = match self.version_of(device) {
            Ok(version) => format!("{kind}OpenCL {version}"),
            Err(reason) => format!("unusable: {reason}"),
        };
        Device { number, name: text(self.device_info(device, CL_DEVICE_NAME)), about }
    }

    /// Its root devices with the chosen one first, or the error code.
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
        if let Some(chosen) = devices.iter().position(|&device| device == self.first_device) {
            devices[..=chosen].rotate_right(1);
        }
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
