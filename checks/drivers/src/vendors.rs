//! Where an ICD loader looks for vendors' libraries: in its variables, and in `.icd` files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const VENDORS: &str = "/etc/OpenCL/vendors";

/// Enough for any path, and for blank lines before it.
const ICD_BYTES: u64 = 2 * libc::PATH_MAX as u64;

/// Libraries that are often installed with no `.icd` file.
const UNREGISTERED: &[&str] = &["oclgrind/liboclgrind-rt-icd.so", "libnvidia-opencl.so.1"];
const LIBRARY_DIRECTORIES: &[&str] = &[
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
];

/// A file whose name contains one of these gives its driver that name.
const SHORT_NAMES: &[&str] = &["pocl", "rusticl", "oclgrind", "nvidia", "intel"];

/// A short name, and what to hand to `dlopen`.
pub(crate) type Library = (String, PathBuf);

/// A library, or why a file leads to none.
pub(crate) type Lead = Result<Library, String>;

/// A library, an `.icd` file or a directory of them that the user has named in a variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub variable: &'static str,
    pub value: PathBuf,
    /// What it leads to, whether or not that can be loaded.
    pub libraries: Vec<PathBuf>,
    /// Why it, or a file in it, leads to no library.
    pub problems: Vec<String>,
}

/// The libraries to try under this environment, and what its variables ask for.
pub(crate) fn libraries(
    environment: impl Fn(&str) -> Option<OsString>,
) -> (Vec<Lead>, Vec<Request>) {
    let (mut found, mut requests) = (Vec::new(), Vec::new());
    let mut request = |variable, value: &Path, leads: Vec<Lead>| {
        let (value, libraries, problems) = (value.to_owned(), Vec::new(), Vec::new());
        let mut request = Request { variable, value, libraries, problems };
        for lead in leads {
            match lead {
                Ok((name, library)) => {
                    request.libraries.push(library.clone());
                    found.push(Ok((name, library)));
                }
                Err(problem) => request.problems.push(problem),
            }
        }
        requests.push(request);
    };
    let get = |variable| environment(variable).filter(|value| !value.is_empty()).map(PathBuf::from);

    let file_names = get("OCL_ICD_FILENAMES").unwrap_or_default();
    for library in std::env::split_paths(&file_names).filter(|path| !path.as_os_str().is_empty()) {
        request("OCL_ICD_FILENAMES", &library, vec![Ok((short_name(&library), library.clone()))]);
    }
    match (get("OCL_ICD_VENDORS"), get("OPENCL_VENDOR_PATH")) {
        (Some(value), directory) => {
            let leads = follow(&value, directory.as_deref().unwrap_or(VENDORS.as_ref()));
            request("OCL_ICD_VENDORS", &value, leads);
        }
        (None, Some(directory)) => {
            request("OPENCL_VENDOR_PATH", &directory, registered(&directory))
        }
        (None, None) => found.extend(installed()),
    }
    (found, requests)
}

/// Takes `value` as ocl-icd does: for a directory, else for an `.icd` file, else for a library.
fn follow(value: &Path, vendors: &Path) -> Vec<Lead> {
    if value.is_dir() {
        return registered(value);
    }
    let has_slash = value.as_os_str().as_encoded_bytes().contains(&b'/');
    let library = if !is_icd(value) {
        let is_absent = has_slash && !value.exists();
        if is_absent {
            Err("there is no such file or directory".to_owned())
        } else {
            Ok(value.into())
        }
    } else if has_slash {
        read_icd(value)
    } else {
        match [vendors.join(value), value.into()].iter().find(|file| file.exists()) {
            Some(file) => read_icd(file),
            None => Err(format!("there is no such file, here or in {}", vendors.display())),
        }
    };
    vec![library.map(|library| (short_name(value), library))]
}

fn registered(directory: &Path) -> Vec<Lead> {
    match icd_files(directory) {
        Ok(files) if files.is_empty() => vec![Err("the directory has no .icd file".to_owned())],
        Ok(files) => files.iter().map(lead).collect(),
        Err(error) => vec![Err(format!("cannot read the directory: {error}"))],
    }
}

fn icd_files(directory: &Path) -> std::io::Result<BTreeSet<PathBuf>> {
    let paths = fs::read_dir(directory)?.flatten().map(|entry| entry.path());
    Ok(paths.filter(|file| is_icd(file)).collect())
}

fn lead(file: impl AsRef<Path>) -> Lead {
    let file = file.as_ref();
    match read_icd(file) {
        Ok(library) => Ok((short_name(file), library)),
        Err(reason) => Err(format!("{}: {reason}", file.display())),
    }
}

fn installed() -> Vec<Lead> {
    let mut found = Vec::from_iter(icd_files(VENDORS.as_ref()).iter().flatten().map(lead));
    for (name, library) in unregistered() {
        if found.iter().flatten().all(|(other, _)| *other != name) {
            found.push(Ok((name, library)));
        }
    }
    found
}

fn unregistered() -> impl Iterator<Item = Library> {
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let directories: Vec<PathBuf> = std::env::split_paths(&search_path)
        .filter(|directory| directory.is_absolute())
        .chain(LIBRARY_DIRECTORIES.iter().map(PathBuf::from))
        .collect();
    UNREGISTERED.iter().filter_map(move |file| {
        let library = directories.iter().map(|at| at.join(file)).find(|path| path.is_file())?;
        Some((short_name(&library), library))
    })
}

pub(crate) fn is_icd(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

pub(crate) fn read_icd(path: &Path) -> Result<PathBuf, String> {
    if !path.is_file() {
        return Err("there is no such file".to_owned());
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(ICD_BYTES).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    let text =
        str::from_utf8(&bytes).or(Err("it should name a library, but is not text in UTF-8"))?;
    let mut lines = text.trim_start_matches('\u{feff}').split(['\n', '\r', '\0']).map(str::trim);
    let library = lines.find(|line| !line.is_empty());
    Ok(library.ok_or("it should name a library, but is empty")?.into())
}

pub(crate) fn short_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = file.split('.').next().unwrap_or_default();
    let own = stem.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(stem);
    SHORT_NAMES.iter().copied().find(|name| file.contains(name)).unwrap_or(own).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_icd_file_reads_the_same_however_it_was_saved() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| fs::write(&file, bytes).map(|()| read_icd(file.path())).unwrap();
        for ending in ["", "\n", "\r\n", "\r", " \t\r\n\r\n", "\0", "\nlibother.so\n"] {
            let text = format!("/my libs/libäcme.so{ending}");
            let marked = format!("\u{feff}{text}");
            for bytes in [&text, &marked, &format!("\r\n {text}")].map(String::as_bytes) {
                assert_eq!(read(bytes), Ok("/my libs/libäcme.so".into()), "{bytes:?}");
            }
        }
        assert!(read("\u{feff} \r\n".as_bytes()).unwrap_err().contains("empty"));
        assert!(read(b"\xff\xfel\0i\0b\0").unwrap_err().contains("UTF-8"));
        assert!(read(b"\x7fELF\xff").unwrap_err().contains("not text"));
    }

    #[test]
    fn an_empty_variable_asks_for_nothing() {
        let (found, requests) = libraries(|_| Some(OsString::new()));
        assert_eq!((found, requests.len()), (installed(), 0));
    }
}
