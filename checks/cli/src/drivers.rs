//! `tenure drivers`, and the choice of drivers for other commands.

use crate::results::Results;
use crate::terminal::{note, table};
use crate::verdict::Status;
use anyhow::Context;
use rayon::prelude::*;
use tenure_drivers::{Capabilities, Driver, Error, Launcher, Probed, discover, providers};
use tenure_model::{Api, Version};

/// The hidden subcommand under which this program hosts a driver.
pub const CHILD: &str = "host-driver";

/// The APIs that have real drivers, with what those are called and a package that has one.
const INSTALLABLE: &[(Api, &str, &str)] = &[
    (Api::OpenCl, "OpenCL driver", "pocl-opencl-icd"),
    (Api::Fabric, "libfabric provider", "libfabric1"),
];

pub fn launcher() -> anyhow::Result<Launcher> {
    Ok(Launcher::new(std::env::current_exe().context("cannot find this program")?, &[CHILD]))
}

pub fn run() -> anyhow::Result<Status> {
    let probes = probe_all(&launcher()?, |_| true);
    let describe = |(driver, probed): &(Driver, Result<Probed, Error>)| {
        let about = match probed {
            Ok(probed) => summary(&probed.capabilities),
            // Without libfabric, every provider would say the same.
            Err(_) if driver.provider.is_some() && !works(&probes, Api::Fabric) => return None,
            Err(Error::Unusable { reason, .. }) => format!("unusable: {reason}"),
            Err(error) => format!("unusable: {error}"),
        };
        let place = match (&driver.library, &driver.provider) {
            (None, _) => "\nbuilt in; also runs libfabric and GNI scenarios".to_owned(),
            (Some(library), None) => format!("\n{}", library.display()),
            (Some(_), Some(_)) => String::new(),
        };
        Some(vec![driver.name.clone(), about + &place])
    };
    say!("{}", table(probes.iter().filter_map(describe).collect::<Vec<_>>()));
    note_what_is_missing(&probes, |_| true);
    Ok(Status::Success)
}

type Probes = Vec<(Driver, Result<Probed, Error>)>;

/// Probes every driver of the APIs that are wanted.
fn probe_all(launcher: &Launcher, is_wanted: impl Fn(Api) -> bool) -> Probes {
    let mut drivers = [discover(), providers()].concat();
    drivers.retain(|driver| Api::ALL.iter().any(|&api| is_wanted(api) && driver.implements(api)));
    drivers.into_par_iter().map(|driver| (driver.clone(), launcher.probe(&driver))).collect()
}

/// Whether an installed driver of `api` answered its probe.
fn works(probes: &Probes, api: Api) -> bool {
    probes.iter().any(|(it, probed)| it.library.is_some() && it.implements(api) && probed.is_ok())
}

fn note_what_is_missing(probes: &Probes, is_wanted: impl Fn(Api) -> bool) {
    for &(api, what, package) in INSTALLABLE.iter().filter(|row| is_wanted(row.0)) {
        if !works(probes, api) {
            note(&format!("no {what} was found besides `reference`; Debian's `{package}` has one"));
        }
    }
}

fn summary(capabilities: &Capabilities) -> String {
    let Capabilities { version, platform, driver_version, device, profiles, .. } = capabilities;
    if let Some(provider) = &capabilities.provider {
        let line = |(kind, has): (Version, Vec<&str>)| format!("\n{kind}: {}", has.join(", "));
        let endpoints: String = provider.endpoints().map(line).collect();
        return format!("{platform} provider {driver_version}{endpoints}");
    }
    let features = capabilities.features().join(", ");
    let mut text =
        format!("OpenCL {version}, {platform} {driver_version}\n{device}\nfeatures: {features}");
    if !profiles.is_empty() {
        let names: Vec<_> = profiles.iter().map(|profile| profile.name()).collect();
        text += &format!("\nprofiles: {}", names.join(", "));
    }
    text
}

/// Every driver of the wanted APIs that works.
fn all_that_work(launcher: &Launcher, is_wanted: impl Fn(Api) -> bool) -> Vec<Probed> {
    let probes = probe_all(launcher, &is_wanted);
    note_what_is_missing(&probes, is_wanted);
    let mut found: Vec<_> = probes.into_iter().filter_map(|(_, probed)| probed.ok()).collect();
    // A name that only gives another name's provider would repeat its results.
    found.retain(|it| {
        it.driver.provider.as_ref() == it.capabilities.provider.as_ref().map(|it| &it.name)
    });
    found
}

/// The drivers that `selectors` name or, with none, every one that works. No two share a name.
pub fn choose(
    launcher: &Launcher,
    selectors: &[String],
    is_wanted: impl Fn(Api) -> bool,
    results: &mut Results,
) -> Vec<Probed> {
    if selectors.is_empty() {
        return all_that_work(launcher, is_wanted);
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
