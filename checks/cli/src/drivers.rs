//! `tenure drivers`, and the choice of drivers for other commands.

use crate::results::Results;
use crate::terminal::{note, table};
use crate::verdict::Status;
use anyhow::Context;
use rayon::prelude::*;
use tenure_drivers::{Capabilities, Driver, Error, Launcher, Probed, discover};

/// The hidden subcommand under which this program hosts a driver.
pub const CHILD: &str = "host-driver";

const NONE_FOUND: &str =
    "no OpenCL driver was found besides `reference`; Debian's `pocl-opencl-icd` is one";

pub fn launcher() -> anyhow::Result<Launcher> {
    Ok(Launcher::new(std::env::current_exe().context("cannot find this program")?, &[CHILD]))
}

pub fn run() -> anyhow::Result<Status> {
    let (launcher, drivers) = (launcher()?, discover());
    let describe = |driver: &Driver| {
        let about = match launcher.probe(driver) {
            Ok(probed) => summary(&probed.capabilities),
            Err(Error::Unusable { reason, .. }) => format!("unusable: {reason}"),
            Err(error) => format!("unusable: {error}"),
        };
        let library = driver.library.as_ref().map_or("built in".into(), |it| it.to_string_lossy());
        vec![driver.name.clone(), format!("{about}\n{library}")]
    };
    say!("{}", table(drivers.par_iter().map(describe).collect::<Vec<_>>()));
    if drivers.iter().all(|driver| driver.library.is_none()) {
        note(NONE_FOUND);
    }
    Ok(Status::Success)
}

fn summary(capabilities: &Capabilities) -> String {
    let Capabilities { version, platform, driver_version, device, profiles, .. } = capabilities;
    let features = capabilities.features().join(", ");
    let mut text =
        format!("OpenCL {version}, {platform} {driver_version}\n{device}\nfeatures: {features}");
    if !profiles.is_empty() {
        let names: Vec<_> = profiles.iter().map(|profile| profile.name()).collect();
        text += &format!("\nprofiles: {}", names.join(", "));
    }
    text
}

/// The drivers that `selectors` name or, with none, every one that works. No two share a name.
pub fn choose(launcher: &Launcher, selectors: &[String], results: &mut Results) -> Vec<Probed> {
    if selectors.is_empty() {
        let found: Vec<_> =
            discover().par_iter().filter_map(|driver| launcher.probe(driver).ok()).collect();
        if found.iter().all(|probed| probed.driver.library.is_none()) {
            note(NONE_FOUND);
        }
        return found;
    }
    let mut chosen: Vec<Probed> = Vec::new();
    for selector in selectors {
        if chosen.iter().any(|other| other.driver.selector == *selector) {
            continue;
        }
        match Driver::named(selector).and_then(|driver| launcher.probe(&driver)) {
            Ok(mut probed) => {
                let is_taken = |name: &str| chosen.iter().any(|other| other.driver.name == name);
                probed.driver.name = unique(&probed.driver.name, is_taken);
                chosen.push(probed);
            }
            Err(error) => results.reject("--driver", error),
        }
    }
    chosen
}

/// `name`, or else the first of `name-2`, `name-3`... that is not taken.
pub fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2u64..).map(|number| format!("{name}-{number}"));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates.find(|name| !is_taken(name)).expect("the numbers do not run out")
}
