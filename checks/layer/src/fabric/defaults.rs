//! Once `FI_PROVIDER_PATH` is set, libfabric no longer looks for providers in its default places.
//! So where only Tenure has set it, each further link to the layer stands for one that is there.

use super::abi::Provider;
use crate::modules::Module;
use crate::{sys, unwind};
use std::ffi::CString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// NULL once there are no more.
pub(super) fn next_provider() -> *mut Provider {
    static REMAINING: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);
    let mut remaining = REMAINING.lock().unwrap_or_else(PoisonError::into_inner);
    let load = |path: PathBuf| {
        let path = CString::new(path.into_os_string().into_vec()).ok()?;
        // SAFETY: without Tenure, libfabric would load this library and call this function.
        unsafe {
            let initialise = sys::function_of(&path, c"fi_prov_ini")?;
            Some(std::mem::transmute::<usize, extern "C" fn() -> *mut Provider>(initialise)())
        }
    };
    remaining.get_or_insert_with(providers).pop().and_then(load).unwrap_or(std::ptr::null_mut())
}

/// The files in the library path and in libfabric's own directories, the first to be loaded last.
fn providers() -> Vec<PathBuf> {
    let library =
        Module::containing(unwind::first_foreign_caller()).and_then(|module| module.path());
    let home = library.and_then(|library| Some(library.parent()?.to_owned()));
    let searched = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let own = home.into_iter().flat_map(|home| [home.clone(), home.join("libfabric")]);
    let directories = std::env::split_paths(&searched).chain(own);
    let files = directories.filter_map(|directory| directory.read_dir().ok()).flatten().flatten();
    let mut found: Vec<PathBuf> = Vec::new();
    for file in files.filter(|file| file.file_name().as_bytes().ends_with(b"-fi.so")) {
        if found.iter().all(|other| other.file_name() != Some(&file.file_name())) {
            found.insert(0, file.path());
        }
    }
    found
}
