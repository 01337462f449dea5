//! Offers the layer to libfabric, which loads its providers from directories.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use tempfile::TempDir;
use tenure_layer::fabric::{DEFAULT_PROVIDERS, HOOKS, PROVIDER_PATH, hook_name};

/// A directory of links to the layer.
pub(crate) struct Providers {
    _directory: TempDir,
    /// Its own path may have a colon, and the layer needs one that names this process.
    pub opened: File,
}

impl Providers {
    pub fn new(layer: &str) -> io::Result<Providers> {
        let directory = tempfile::Builder::new().prefix("tenure-").tempdir()?;
        let links = if has_users_directories() { 1 } else { 1 + DEFAULT_PROVIDERS };
        for nth in 0..links {
            std::os::unix::fs::symlink(
                layer,
                directory.path().join(format!("libtenure{nth}-fi.so")),
            )?;
        }
        Ok(Providers { opened: File::open(&directory)?, _directory: directory })
    }
}

/// With none, libfabric would look in its default places.
fn has_users_directories() -> bool {
    let path = std::env::var_os(PROVIDER_PATH).unwrap_or_default();
    let entries = path.as_bytes().strip_prefix(b"@").unwrap_or(path.as_bytes());
    let is_directory = |entry: &[u8]| !entry.is_empty() && !entry.starts_with(b"+");
    entries.split(|&byte| byte == b':').any(is_directory)
}

/// The user's variables, with the layer's directory and hook after their own. libfabric puts the
/// last hook nearest the program.
pub(crate) fn variables(directory: &str) -> [(&'static str, OsString); 2] {
    let extended = |name, separator, ours: &str| {
        let mut value = std::env::var_os(name).unwrap_or_default();
        value.push(if value.is_empty() || value == "@" { "" } else { separator });
        value.push(ours);
        (name, value)
    };
    [extended(PROVIDER_PATH, ":", directory), extended(HOOKS, ";", &hook_name(std::process::id()))]
}
