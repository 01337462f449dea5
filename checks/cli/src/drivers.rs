//! `tenure drivers`, and the choice of drivers for other commands.

use crate::files::unique;
use crate::results::Results;
use crate::terminal::{complain, note, table};
use crate::verdict::Status;
use anyhow::Context;
use rayon::prelude::*;
use tenure_drivers::{
    Capabilities, Discovery, Driver, Error, Launcher, Probed, Request, discover, providers,
};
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
    let found = discover();
    let probes = probe_all(&launcher()?, &found, |_| true);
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
    let mut status = Status::Success;
    report_what_is_missing(
        &found,
        &probes,
        |_| true,
        |variable, cause| {
            complain(&format!("{variable}: {cause}"));
            status = Status::BadInput;
        },
    );
    Ok(status)
}

type Probes = Vec<(Driver, Result<Probed, Error>)>;

/// Probes every driver of the APIs that are wanted.
fn probe_all(launcher: &Launcher, found: &Discovery, is_wanted: impl Fn(Api) -> bool) -> Probes {
    let mut drivers = [&found.drivers[..], &providers()].concat();
    drivers.retain(|driver| Api::ALL.iter().any(|&api| is_wanted(api) && driver.implements(api)));
    drivers.into_par_iter().map(|driver| (driver.clone(), launcher.probe(&driver))).collect()
}

/// Whether an installed driver of `api` answered its probe.
fn works(probes: &Probes, api: Api) -> bool {
    probes.iter().any(|(driver, probed)| {
        driver.library.is_some() && driver.implements(api) && probed.is_ok()
    })
}

/// Rejects each variable that gives no usable driver, and notes whatever else is missing.
fn report_what_is_missing(
    found: &Discovery,
    probes: &Probes,
    is_wanted: impl Fn(Api) -> bool,
    mut reject: impl FnMut(&str, String),
) {
    let requests = if is_wanted(Api::OpenCl) { &found.requests[..] } else { &[] };
    for request @ Request { variable, value, .. } in requests {
        let (is_met, causes) = outcome(request, probes);
        if is_met {
            // A directory often has the drivers of hardware that this machine lacks.
            causes.iter().for_each(|cause| note(&format!("{variable}: {cause}")));
        } else {
            reject(
                variable,
                format!("`{}` gives no driver: {}", value.display(), causes.join("; ")),
            );
        }
    }
    for &(api, what, package) in INSTALLABLE.iter().filter(|row| is_wanted(row.0)) {
        if !works(probes, api) && (api != Api::OpenCl || requests.is_empty()) {
            note(&format!("no {what} was found besides `reference`; Debian's `{package}` has one"));
        }
    }
}

/// Whether some driver of the request works, and why each other does not.
fn outcome(request: &Request, probes: &Probes) -> (bool, Vec<String>) {
    let own = || probes.iter().filter(|(driver, _)| is_requested(driver, request));
    let failures = own().filter_map(|(_, probed)| Some(probed.as_ref().err()?.to_string()));
    let causes = request.problems.iter().cloned().chain(failures).collect();
    (own().any(|(_, probed)| probed.is_ok()), causes)
}

fn is_requested(driver: &Driver, request: &Request) -> bool {
    driver.library.as_ref().is_some_and(|library| request.libraries.contains(library))
}

fn summary(capabilities: &Capabilities) -> String {
    let Capabilities { version, platform, driver_version, device, profiles, .. } = capabilities;
    if let Some(provider) = &capabilities.provider {
        let line = |(kind, has): (Version, Vec<&str>)| format!("\n{kind}: {}", has.join(", "));
        let endpoints: String = provider.endpoints().map(line).collect();
        return format!("{platform} provider {driver_version}{endpoints}");
    }
    let features = capabilities.features().join(", ");
    // Some drivers' versions begin with their own name.
    let release = driver_version.strip_prefix(&format!("{platform} ")).unwrap_or(driver_version);
    let mut text =
        format!("OpenCL {version}, {platform} {release}\n{device}\nfeatures: {features}");
    if !profiles.is_empty() {
        let names: Vec<_> = profiles.iter().map(|profile| profile.name()).collect();
        text += &format!("\nprofiles: {}", names.join(", "));
    }
    text
}

/// Every driver of the wanted APIs that works.
fn all_that_work(
    launcher: &Launcher,
    found: &Discovery,
    is_wanted: impl Fn(Api) -> bool,
    results: &mut Results,
) -> Vec<Probed> {
    let probes = probe_all(launcher, found, &is_wanted);
    report_what_is_missing(found, &probes, is_wanted, |variable, why| {
        results.reject(variable, why)
    });
    let mut working: Vec<_> = probes.into_iter().filter_map(|(_, probed)| probed.ok()).collect();
    // A name that only gives another name's provider would repeat its results.
    working.retain(|probed| {
        probed.driver.provider.as_ref()
            == probed.capabilities.provider.as_ref().map(|given| &given.name)
    });
    working
}

/// The drivers that `selectors` name or, with none, every one that works. No two share a name.
pub fn choose(
    launcher: &Launcher,
    selectors: &[String],
    is_wanted: impl Fn(Api) -> bool,
    results: &mut Results,
) -> Vec<Probed> {
    if selectors.is_empty() {
        return all_that_work(launcher, &discover(), is_wanted, results);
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
            Err(error) => reject_selector(launcher, selector, &error, results),
        }
    }
    chosen
}

/// Says why `--driver` failed, and which variable had a part in that.
fn reject_selector(launcher: &Launcher, selector: &str, error: &Error, results: &mut Results) {
    let found = discover();
    let is_unknown = matches!(error, Error::UnknownDriver { .. });
    let listed = found.drivers.iter().find(|driver| driver.name == selector);
    let has_part = |request: &&Request| {
        is_unknown || listed.is_some_and(|driver| is_requested(driver, request))
    };
    let setting =
        |request: &Request| format!(" ({} names `{}`)", request.variable, request.value.display());
    let settings: String = found.requests.iter().filter(has_part).map(setting).collect();
    results.reject("--driver", format!("{error}{settings}"));
    if is_unknown && !found.requests.is_empty() {
        // The name may be missing only because a variable is wrong.
        all_that_work(launcher, &found, |api| api == Api::OpenCl, results);
    }
}
