//! Which drivers a command runs on, and why it leaves the others out.

use super::{is_requested, probe_all, report_what_is_missing, why_unusable, works};
use crate::files::unique;
use crate::releases;
use crate::results::Results;
use crate::terminal::note;
use std::fmt;
use tenure_drivers::{Discovery, Driver, Error, Launcher, Probed, Request, discover};
use tenure_model::Api;

#[derive(Default)]
pub struct Choice {
    /// No two share a name.
    pub drivers: Vec<Probed>,
    pub left_out: Vec<LeftOut>,
}

/// A driver that was found, and is not used.
#[derive(serde::Serialize)]
pub struct LeftOut {
    driver: String,
    reason: String,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "left out: {}: {}", self.driver, self.reason)
    }
}

/// The drivers that `selectors` name or, with none, every one that works.
pub fn choose(
    launcher: &Launcher,
    selectors: &[String],
    device: Option<usize>,
    is_wanted: impl Fn(Api) -> bool,
    results: &mut Results,
) -> Choice {
    if selectors.is_empty() && device.is_some() {
        results
            .reject("--device", "each driver numbers its own devices, so name one with --driver");
        return Choice::default();
    }
    if selectors.is_empty() {
        return all_that_work(launcher, &discover(), is_wanted, results);
    }
    let mut drivers: Vec<Probed> = Vec::new();
    for selector in selectors {
        if drivers.iter().any(|other| other.driver.selector == *selector) {
            continue;
        }
        match select(launcher, selector) {
            Ok(probed) => {
                let Some(mut probed) = on_device(launcher, probed, device, results) else {
                    continue;
                };
                let is_taken = |name: &str| drivers.iter().any(|other| other.driver.name == name);
                probed.driver.name = unique(&probed.driver.name, is_taken);
                drivers.push(probed);
            }
            Err(error @ Error::Wrapper(_)) => results.reject("--wrap", error),
            Err(error) => reject_selector(launcher, selector, &error, results),
        }
    }
    releases::tell_apart(drivers.iter_mut().collect());
    Choice { drivers, left_out: Vec::new() }
}

/// The same driver, on the device that `--device` names.
fn on_device(
    launcher: &Launcher,
    mut probed: Probed,
    device: Option<usize>,
    results: &mut Results,
) -> Option<Probed> {
    let Some(number) = device else { return Some(probed) };
    let (name, capabilities) = (&probed.driver.name, &probed.capabilities);
    let count: usize = capabilities.platforms.iter().map(|platform| platform.devices.len()).sum();
    probed.driver.device = device;
    let chosen = match count {
        0 => Err(format!("{name} is a libfabric provider, and has no devices to choose from")),
        1 if number > 0 => Err(format!("{name} has no device {number}, only device 0")),
        _ if number >= count => Err(format!(
            "{name} has no device {number}, only 0 to {}; `tenure drivers` lists them",
            count - 1
        )),
        _ if number == capabilities.device_number => Ok(probed),
        _ => launcher.probe(&probed.driver).map_err(|error| error.to_string()),
    };
    let chosen = chosen.map_err(|reason| results.reject("--device", reason)).ok()?;
    note(&format!("device {number} of {} is {}", chosen.driver.name, chosen.capabilities.device));
    Some(chosen)
}

/// Only a driver itself knows its release, so a name such as `pocl-7.1` is tried last.
fn select(launcher: &Launcher, selector: &str) -> Result<Probed, Error> {
    match Driver::named(selector) {
        Err(unknown @ Error::UnknownDriver { .. }) => {
            let mut akin = discover().drivers;
            akin.retain(|driver| selector.starts_with(&driver.family));
            let mut working = akin.iter().filter_map(|driver| launcher.probe(driver).ok());
            let mut on = working.find(|on| releases::is_named(on, selector)).ok_or(unknown)?;
            (on.driver.name, on.driver.selector) = (selector.to_owned(), selector.to_owned());
            Ok(on)
        }
        driver => launcher.probe(&driver?),
    }
}

/// Every driver of the wanted APIs that works.
fn all_that_work(
    launcher: &Launcher,
    found: &Discovery,
    is_wanted: impl Fn(Api) -> bool,
    results: &mut Results,
) -> Choice {
    let probes = probe_all(launcher, found, &is_wanted);
    let mut failures = probes.iter().filter_map(|(_, probed)| probed.as_ref().err());
    if let Some(error) = failures.find(|error| matches!(error, Error::Wrapper(_))) {
        results.reject("--wrap", error);
        return Choice::default();
    }
    report_what_is_missing(found, &probes, is_wanted, |variable, why| {
        results.reject(variable, why)
    });
    let has_libfabric = works(&probes, Api::Fabric);
    let mut choice = Choice::default();
    for (driver, probed) in probes {
        let reason = match probed {
            Ok(on) => match on.capabilities.provider.as_ref().map(|given| &given.name) {
                // It would repeat the results of that provider's own name.
                Some(given) if Some(given) != driver.provider.as_ref() => {
                    format!("libfabric gives {given} in its place")
                }
                _ => {
                    choice.drivers.push(on);
                    continue;
                }
            },
            Err(_) if driver.provider.is_some() && !has_libfabric => continue,
            Err(error) => why_unusable(&error),
        };
        choice.left_out.push(LeftOut { driver: driver.name, reason });
    }
    choice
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
