//! A sanitizer's runtime has to be in a process from its start, before the driver that needs it.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) const PRELOAD: &str = "LD_PRELOAD";

/// How the names of GCC's and Clang's begin.
const RUNTIMES: [&str; 6] =
    ["libasan.", "libtsan.", "libhwasan.", "liblsan.", "libubsan.", "libclang_rt."];

pub(crate) fn is_runtime(file_name: &str) -> bool {
    RUNTIMES.iter().any(|start| file_name.starts_with(start))
}

/// The first runtime among the libraries that `library` needs. The dynamic linker only lists them.
pub(crate) fn needed_by(library: &Path, program: &Path) -> Option<PathBuf> {
    // The variable has no way to quote a blank, but the search path has.
    let directory = library.parent().filter(|directory| *directory != Path::new(""));
    let search = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let search = directory.map(Path::to_owned).into_iter().chain(std::env::split_paths(&search));
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", std::env::join_paths(search).ok()?);
    command.env("LD_TRACE_LOADED_OBJECTS", "1").env(PRELOAD, library.file_name()?);
    let listing = command.stdin(Stdio::null()).output().ok()?.stdout;
    String::from_utf8_lossy(&listing).lines().find_map(|line| {
        let (name, place) = line.trim_start().split_once(" => ")?;
        Some(place.rsplit_once(" (0x").filter(|_| is_runtime(name))?.0.into())
    })
}

/// The setting that loads `runtime` before whatever the user preloads.
pub(crate) fn preload(runtime: &Path) -> (&'static str, OsString) {
    let mut libraries = runtime.as_os_str().to_owned();
    libraries.extend(std::env::var_os(PRELOAD).into_iter().flat_map(|rest| [":".into(), rest]));
    (PRELOAD, libraries)
}

/// What the variable was before [`preload`].
pub(crate) fn preload_without(runtime: &Path) -> Option<OsString> {
    let libraries = std::env::var_os(PRELOAD)?;
    let rest = libraries.as_bytes().strip_prefix(runtime.as_os_str().as_bytes())?;
    Some(OsString::from_vec(rest.strip_prefix(b":")?.to_vec()))
}
