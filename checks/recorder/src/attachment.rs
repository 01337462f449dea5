//! Why the layer did not attach. Loaders say nothing, so this is a guess from the program's file.

use crate::channel::Channel;
use object::{Object, ObjectSection, ReadCache};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt;

const LOADER_CAUSES: &str = "it made no OpenCL call, no driver is installed (see `tenure drivers`), \
    or its loader is too old for layers (before ocl-icd 2.3.0 or Khronos' of December 2020)";

/// Why a descendant cannot be recorded. The later the variant, the surer it is that calls are lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    OwnProc,
    /// It has a loader, which it may never call.
    NoVariable,
    LoaderWithOwnProc,
}

impl Obstacle {
    pub fn of(process: u32, channel: &Channel) -> Option<Obstacle> {
        let is_hidden = channel.is_hidden_from(process);
        match (is_hidden || !channel.is_offered_to(process)) && has_bare_loader(process) {
            true if is_hidden => Some(Obstacle::LoaderWithOwnProc),
            true => Some(Obstacle::NoVariable),
            false => is_hidden.then_some(Obstacle::OwnProc),
        }
    }

    pub fn cause(self) -> &'static str {
        match self {
            Obstacle::NoVariable => "it was started without Tenure's entry in OPENCL_LAYERS",
            Obstacle::OwnProc | Obstacle::LoaderWithOwnProc => {
                "it has a /proc of its own, as in a container or a PID namespace, where the layer \
                 cannot be found; start `tenure run` in there"
            }
        }
    }
}

/// Whether a process has a loader and lacks the layer.
fn has_bare_loader(process: u32) -> bool {
    let maps = std::fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    maps.contains("/libOpenCL") && !maps.contains("tenure-layer")
}

pub(crate) fn likely_cause(program: &OsStr) -> String {
    let unknown = || {
        "most likely the program never used OpenCL; or it ran one without OPENCL_LAYERS in its \
         environment, ran it in a container or PID namespace with its own /proc, opened a driver \
         directly, or has no driver or a loader too old for layers"
            .to_owned()
    };
    from_file(program).unwrap_or_else(unknown)
}

fn from_file(program: &OsStr) -> Option<String> {
    let file = File::open(which::which(program).ok()?).ok()?;
    if file.metadata().ok()?.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 {
        return Some("the program is set-user-ID or set-group-ID, and so loads no layers".into());
    }
    let cache = ReadCache::new(file);
    let binary = object::File::parse(&cache).ok()?;
    if !binary.is_64() {
        return Some("the program is 32-bit, and the layer 64-bit".into());
    }
    if binary.section_by_name(".interp").is_none() {
        return Some("the program is linked statically, and so has no loader".into());
    }

    // The names of the libraries that it needs and of the functions that it imports.
    let names = binary.section_by_name(".dynstr")?.data().ok()?;
    let has = |prefix: &[u8]| names.split(|&byte| byte == 0).any(|name| name.starts_with(prefix));
    if has(b"libOpenCL") {
        Some(format!("the program has a loader, so {LOADER_CAUSES}"))
    } else {
        let direct = "the program is linked straight to a driver, not to the loader libOpenCL";
        has(b"clGetPlatformIDs").then(|| direct.to_owned())
    }
}
