//! `tenure drivers`, and the choice of drivers for other commands.

mod choice;

use crate::releases;
use crate::terminal::{complain, note, table};
use crate::verdict::Status;
use anyhow::Context;
pub use choice::{Choice, choose};
use rayon::prelude::*;
use tenure_drivers::{
    Capabilities, Discovery, Driver, Error, Launcher, Platform, Probed, Request, discover,
    providers,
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
            Err(error) => format!("unusable: {}", why_unusable(error)),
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
    let probe = |driver: Driver| (driver.clone(), launcher.probe(&driver));
    let mut probes: Probes = drivers.into_par_iter().map(probe).collect();
    releases::tell_apart(probes.iter_mut().filter_map(|(_, on)| on.as_mut().ok()).collect());
    for (driver, probed) in &mut probes {
        probed.iter().for_each(|on| driver.clone_from(&on.driver));
    }
    probes
}

fn why_unusable(error: &Error) -> String {
    match error {
        Error::Unusable { reason, .. } => reason.clone(),
        error => error.to_string(),
    }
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
    if is_wanted(Api::OpenCl) {
        found.broken.iter().for_each(|problem| note(&format!("left out: {problem}")));
    }
    // The providers all fail for one reason, such as a library that is missing or too old.
    let provider = probes.iter().find(|(driver, _)| driver.provider.is_some());
    if let Some((_, Err(error))) = provider.filter(|_| !works(probes, Api::Fabric)) {
        note(&format!("left out: libfabric: {}", why_unusable(error)));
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

/// Such as `rusticl 26.2.6`, or `libfabric tcp 2.6`.
pub fn release(Capabilities { platform, driver_version, .. }: &Capabilities) -> String {
    // Some drivers' versions begin with their own name.
    let number = driver_version.strip_prefix(&format!("{platform} ")).unwrap_or(driver_version);
    format!("{platform} {number}")
}

fn summary(capabilities: &Capabilities) -> String {
    let Capabilities { version, platform, driver_version, platforms, profiles, .. } = capabilities;
    if let Some(provider) = &capabilities.provider {
        let line = |(kind, has): (Version, Vec<&str>)| format!("\n{kind}: {}", has.join(", "));
        let endpoints: String = provider.endpoints().map(line).collect();
        return format!("{platform} provider {driver_version}{endpoints}");
    }
    let features = capabilities.features().join(", ");
    let devices: String =
        platforms.iter().map(|one| devices_of(one, platforms.len() > 1)).collect();
    let release = release(capabilities);
    let mut text = format!("OpenCL {version}, {release}{devices}\nfeatures: {features}");
    if !profiles.is_empty() {
        let names: Vec<_> = profiles.iter().map(|profile| profile.name()).collect();
        text += &format!("\nprofiles: {}", names.join(", "));
    }
    text
}

/// A line for each device, under one for the platform if it is one of several.
fn devices_of(Platform { name, devices, problem, .. }: &Platform, is_named: bool) -> String {
    let name = if name.is_empty() { "with no name" } else { name };
    let problem =
        problem.as_ref().map_or(String::new(), |problem| format!(" is unusable: {problem}"));
    let (heading, indent) = match is_named {
        true => (format!("\nplatform {name}{problem}"), "  "),
        false => Default::default(),
    };
    devices.iter().fold(heading, |lines, device| {
        let about =
            if device.about.is_empty() { String::new() } else { format!(" ({})", device.about) };
        format!("{lines}\n{indent}device {}: {}{about}", device.number, device.name)
    })
}
