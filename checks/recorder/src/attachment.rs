//! Why the layer did not attach. Loaders say nothing, so this is a guess from the program's file.

use crate::Options;
use crate::channel::Channel;
use object::{Object, ObjectSection, ReadCache};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use tenure_layer::shared::LAYERS;

const LOADER_CAUSES: &str = "it made no OpenCL call, no driver is installed (see `tenure drivers`), \
    or its loader is too old for layers (before ocl-icd 2.3.0 or Khronos' of December 2020)";

/// Why a descendant cannot be recorded. The later the variant, the surer it is that calls are lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    OwnProc,
    /// It has a loader, which it may never call.
    NoVariable,
    LoaderWithoutLayers,
    LoaderWithOwnProc,
}

impl Obstacle {
    /// To read the process's loader is slow, and so is done only if `checks_loader`.
    pub fn of(process: u32, channel: &Channel, checks_loader: bool) -> Option<Obstacle> {
        let is_hidden = channel.is_hidden_from(process);
        match (is_hidden || !channel.is_offered_to(process)) && bare_loader(process).is_some() {
            true if is_hidden => Some(Obstacle::LoaderWithOwnProc),
            true => Some(Obstacle::NoVariable),
            false if is_hidden => Some(Obstacle::OwnProc),
            false => {
                let loader = std::fs::read(checks_loader.then(|| bare_loader(process))??).ok()?;
                let knows_layers =
                    loader.windows(LAYERS.len()).any(|word| word == LAYERS.as_bytes());
                (!knows_layers).then_some(Obstacle::LoaderWithoutLayers)
            }
        }
    }

    pub fn cause(self) -> &'static str {
        match self {
            Obstacle::NoVariable => "it was started without Tenure's entry in OPENCL_LAYERS",
            Obstacle::LoaderWithoutLayers => {
                "its libOpenCL is a driver, or a loader too old for layers"
            }
            Obstacle::OwnProc | Obstacle::LoaderWithOwnProc => {
                "it has a /proc of its own, as in a container or a PID namespace, where the layer \
                 cannot be found; start `tenure run` in there"
            }
        }
    }
}

/// The path of a process's loader, if it has one and lacks the layer.
fn bare_loader(process: u32) -> Option<String> {
    let maps = std::fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.contains("/libOpenCL"))?;
    (!maps.contains("tenure-layer")).then_some(line[line.find('/')?..].to_owned())
}

/// What a program's file says of the calls that it may have made.
enum Cause {
    /// The layer could not have seen any.
    Blind(&'static str),
    HasLoader,
}

/// `None` if the program may have made no call, and that is allowed.
pub(crate) fn likely_cause(program: &OsStr, options: &Options) -> Option<String> {
    let cause = match from_file(program) {
        Some(Cause::Blind(cause)) => return Some(cause.to_owned()),
        Some(Cause::HasLoader) if options.lacks_driver => {
            return Some(
                "the program has a loader, but no driver is installed (see `tenure drivers`)"
                    .to_owned(),
            );
        }
        _ if options.allows_no_calls => return None,
        Some(Cause::HasLoader) => &format!("the program has a loader, so {LOADER_CAUSES}"),
        None => {
            "most likely the program never used OpenCL or libfabric; or it ran one without Tenure's \
             entries in OPENCL_LAYERS, FI_HOOK and FI_PROVIDER_PATH, ran it in a container or PID \
             namespace with its own /proc, opened a driver directly, or has no driver or a loader too \
             old for layers"
        }
    };
    Some(format!("{cause}. If it need not make a call, add --allow-no-calls"))
}

fn from_file(program: &OsStr) -> Option<Cause> {
    let file = File::open(which::which(program).ok()?).ok()?;
    if file.metadata().ok()?.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 {
        return Some(Cause::Blind(
            "the program is set-user-ID or set-group-ID, and so loads no layers",
        ));
    }
    let cache = ReadCache::new(file);
    let binary = object::File::parse(&cache).ok()?;
    if !binary.is_64() {
        return Some(Cause::Blind("the program is 32-bit, and the layer 64-bit"));
    }
    if binary.section_by_name(".interp").is_none() {
        return Some(Cause::Blind("the program is linked statically, and so has no loader"));
    }

    // The names of the libraries that it needs and of the functions that it imports.
    let names = binary.section_by_name(".dynstr")?.data().ok()?;
    let has = |prefix: &[u8]| names.split(|&byte| byte == 0).any(|name| name.starts_with(prefix));
    if has(b"libOpenCL") {
        Some(Cause::HasLoader)
    } else {
        let direct = "the program is linked straight to a driver, not to the loader libOpenCL";
        has(b"clGetPlatformIDs").then_some(Cause::Blind(direct))
    }
}
