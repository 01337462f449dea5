//! Finds drivers without loading any.

use crate::Error;
use crate::providers::{LIBRARY, LISTED, PREFIX, full_name};
use crate::vendors::{self, Library, Request, is_icd, read_icd, short_name};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use tenure_model::Api;

/// How the name of the built-in driver with a planted fault begins.
const PLANTED: &str = "reference:";

/// A vendor's OpenCL library, a libfabric provider or the built-in driver.
///
/// Whether it works is for [`crate::Launcher::probe`] to say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Driver {
    /// A short name for tables, such as `pocl`.
    pub name: String,
    /// That name before it was told apart from a namesake's.
    pub family: String,
    /// What [`Driver::named`] takes to give this driver again: its name, or the path given.
    pub selector: String,
    /// What to hand to `dlopen`. The built-in driver needs nothing.
    pub library: Option<PathBuf>,
    /// Whether calls reach it with no stand-in for the ICD loader, which refuses a NULL handle
    /// in the argument that it dispatches on.
    pub bare: bool,
    /// The libfabric provider to ask for, by libfabric's name for it.
    #[serde(default)]
    pub provider: Option<String>,
    /// The fault to plant in the built-in driver.
    #[serde(default)]
    pub fault: Option<String>,
    /// The device to use, by its number in [`crate::Capabilities::platforms`]. By default, the first
    /// that works.
    #[serde(default)]
    pub device: Option<usize>,
    /// The runtime to preload for a sanitizer's build. A probe finds it.
    #[serde(default)]
    pub sanitizer: Option<PathBuf>,
}

impl Driver {
    /// The driver that a name from [`discover`] or [`providers`], an `.icd` file or a library's
    /// path stands for. `reference:FAULT` is the built-in driver with that planted fault.
    pub fn named(selector: &str) -> Result<Driver, Error> {
        if let Some(name) = selector.strip_prefix(PREFIX) {
            return full_name(name).map(|full| Driver::of_provider(name, full)).ok_or_else(|| {
                let listed: Vec<_> = providers().into_iter().map(|driver| driver.name).collect();
                let reason =
                    format!("only these are known to stay on this machine: {}", listed.join(", "));
                Error::Unusable { driver: selector.to_owned(), reason }
            });
        }
        if let Some(fault) = selector.strip_prefix(PLANTED) {
            let driver = Driver::new(selector.to_owned(), None, true);
            let driver = Driver { fault: Some(fault.to_owned()), ..driver };
            let reason = "the built-in driver has no planted fault of that name".to_owned();
            return match Api::ALL.iter().any(|&api| driver.implements(api)) {
                true => Ok(driver),
                false => Err(Error::Unusable { driver: selector.to_owned(), reason }),
            };
        }
        let installed = discover().drivers;
        if let Some(driver) = installed.iter().find(|driver| driver.name == selector) {
            return Ok(driver.clone());
        }
        let path = Path::new(selector);
        let unusable = |reason| Error::Unusable { driver: selector.to_owned(), reason };
        let library = if is_icd(path) {
            read_icd(path).map_err(unusable)?
        } else if path.is_file() {
            // `dlopen` would search its own directories for a path with no slash.
            std::path::absolute(path).map_err(|error| unusable(error.to_string()))?
        } else if selector.contains('/') {
            return Err(unusable("there is no such file".to_owned()));
        } else {
            let meant = providers()
                .into_iter()
                .filter(|provider| provider.name[PREFIX.len()..] == *selector);
            let known = installed.into_iter().chain(meant).map(|driver| driver.name).collect();
            return Err(Error::UnknownDriver { name: selector.to_owned(), known });
        };
        let driver = Driver::new(short_name(path), Some(library), !is_icd(path));
        Ok(Driver { selector: selector.to_owned(), ..driver })
    }

    fn new(name: String, library: Option<PathBuf>, bare: bool) -> Driver {
        let (provider, fault, device, sanitizer) = Default::default();
        let (family, selector) = (name.clone(), name.clone());
        Driver { name, family, selector, library, bare, provider, fault, device, sanitizer }
    }

    fn of_provider(name: &str, full_name: &str) -> Driver {
        let driver = Driver::new(format!("{PREFIX}{name}"), Some(LIBRARY.into()), true);
        Driver { provider: Some(full_name.to_owned()), ..driver }
    }

    /// Whether it is an OpenCL vendor's library.
    pub fn is_vendors(&self) -> bool {
        self.library.is_some() && self.provider.is_none()
    }

    /// Whether it implements this API. The built-in driver implements them all, or with a
    /// planted fault those that have it.
    pub fn implements(&self, api: Api) -> bool {
        if let Some(fault) = &self.fault {
            return crate::child::has_fault(api, fault);
        }
        let own = if self.provider.is_some() { Api::Fabric } else { Api::OpenCl };
        self.library.is_none() || api == own
    }
}

/// The libfabric providers that can be replayed on, whether or not libfabric is installed.
///
/// They load the `libfabric.so.1` that `dlopen` finds.
pub fn providers() -> Vec<Driver> {
    LISTED.iter().map(|(name, full_name)| Driver::of_provider(name, full_name)).collect()
}

/// What [`discover`] finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Discovery {
    /// The built-in driver and then the OpenCL drivers, each under a name of its own.
    pub drivers: Vec<Driver>,
    /// What the loaders' variables ask for. The libraries are among those of `drivers`.
    pub requests: Vec<Request>,
    /// Each installed `.icd` file that names no library, with the reason.
    pub broken: Vec<String>,
}

/// The drivers that an ICD loader would try, given `OCL_ICD_FILENAMES`, `OCL_ICD_VENDORS` and
/// `OPENCL_VENDOR_PATH`.
pub fn discover() -> Discovery {
    let (leads, requests) = vendors::libraries(|variable| std::env::var_os(variable));
    let broken = leads.iter().filter_map(|lead| lead.clone().err()).collect();
    Discovery { drivers: name_apart(leads.into_iter().flatten().collect()), requests, broken }
}

fn name_apart(found: Vec<Library>) -> Vec<Driver> {
    let mut drivers = vec![Driver::new("reference".to_owned(), None, true)];
    for (stem, library) in found {
        let library = Some(library);
        if drivers.iter().any(|driver| driver.library == library) {
            continue;
        }
        let (mut name, mut number) = (stem.clone(), 1);
        while drivers.iter().any(|driver| driver.name == name) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        drivers.push(Driver { family: stem, ..Driver::new(name, library, false) });
    }
    drivers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_library_gets_one_name_of_its_own() {
        let found = [
            ("acme", "libacme.so"),
            ("pocl", "/new/libpocl.so"),
            ("pocl", "libpocl.so"),
            ("same", "libacme.so"),
        ];
        let drivers = name_apart(found.map(|(name, path)| (name.into(), path.into())).into());
        let names: Vec<_> = drivers.iter().map(|driver| &driver.name).collect();
        assert_eq!(names, ["reference", "acme", "pocl", "pocl-2"]);
    }

    #[test]
    fn only_a_library_path_is_bare() {
        let directory = tempfile::tempdir().unwrap();
        let named = |file: &str| {
            let path = directory.path().join(file);
            std::fs::write(&path, "libacme.so").unwrap();
            let driver = Driver::named(path.to_str().unwrap()).unwrap();
            (driver.name, driver.bare)
        };
        assert_eq!(named("acme.icd"), ("acme".to_owned(), false));
        assert_eq!(named("libAcme.so.1"), ("acme".to_owned(), true));
    }

    #[test]
    fn only_providers_that_stay_on_the_machine_have_names() {
        let asked = |name| Driver::named(name).map(|driver| driver.provider.unwrap());
        assert_eq!(asked("fabric:rxm").unwrap(), "tcp;ofi_rxm");
        assert_eq!(asked("fabric:udp;ofi_rxd").unwrap(), "udp;ofi_rxd");
        for name in ["fabric:", "fabric:verbs", "fabric:verbs;ofi_rxm", "fabric:^shm"] {
            assert!(asked(name).unwrap_err().to_string().contains("fabric:sockets"), "{name}");
        }
        assert!(asked("sockets").unwrap_err().to_string().contains("fabric:sockets"));
    }

    #[test]
    fn a_missing_file_is_not_an_unknown_name() {
        assert!(matches!(Driver::named("absent.icd"), Err(Error::Unusable { .. })));
        assert!(matches!(Driver::named("./absent.so"), Err(Error::Unusable { .. })));
        assert!(matches!(Driver::named("absent"), Err(Error::UnknownDriver { .. })));
    }
}
