//! The built-in driver: what it says about itself, and the faults that can be planted in it.

use super::host::Teardown;
use crate::{Capabilities, Device, Platform};
use std::fmt::Debug;
use std::sync::Arc;
use tenure_model::{Api, Version};
use tenure_reference::faults::{FabricFault, Fault, GniFault};
use tenure_reference::{AnyReference, Driver, ROOT_DEVICES, Std, VERSION};
use tenure_runner::{Embedded, REFERENCE_PROFILES, Recorder, Runner};
use tenure_scenario::Scenario;

pub(super) fn capabilities() -> Capabilities {
    let (platform, device) = ("Tenure".to_owned(), "a simulated device".to_owned());
    let devices = vec![Device { number: 0, name: device.clone(), about: String::new() }];
    Capabilities {
        version: VERSION,
        platforms: vec![Platform { name: platform.clone(), devices, problem: None }],
        platform,
        device,
        device_number: 0,
        with_peers: None,
        driver_version: env!("CARGO_PKG_VERSION").to_owned(),
        devices: ROOT_DEVICES,
        accelerator: false,
        compiler: true,
        images: true,
        svm: true,
        sub_devices: true,
        out_of_order: true,
        native_kernels: true,
        compute_units: u64::MAX,
        max_allocation: u64::MAX,
        missing_functions: Vec::new(),
        simulated: true,
        profiles: REFERENCE_PROFILES.to_vec(),
        provider: None,
    }
}

fn named<F: Copy + Debug>(faults: &[F], name: Option<&str>) -> Option<F> {
    faults.iter().copied().find(|fault| Some(&*format!("{fault:?}")) == name)
}

/// Whether the built-in driver of this API has a planted fault of this name.
pub(crate) fn has_fault(api: Api, name: &str) -> bool {
    match api {
        Api::Fabric => named(FabricFault::ALL, Some(name)).is_some(),
        Api::Gni => named(GniFault::ALL, Some(name)).is_some(),
        _ => named(Fault::ALL, Some(name)).is_some(),
    }
}

pub(super) fn stage(
    scenario: Arc<Scenario>,
    fault: Option<&str>,
    recorder: Arc<dyn Recorder>,
) -> (Arc<Runner<Std>>, Teardown) {
    let faults =
        (named(Fault::ALL, fault), named(FabricFault::ALL, fault), named(GniFault::ALL, fault));
    match (scenario.version, scenario.version.api(), faults) {
        (_, Api::OpenCl, (Some(fault), ..)) => embed(fault.plant(), scenario, recorder),
        (Version::Rdm, _, (_, Some(fault), _)) => embed(fault.plant(), scenario, recorder),
        (_, Api::Gni, (.., Some(fault))) => embed(fault.plant(), scenario, recorder),
        (version, ..) => embed(AnyReference::of(version), scenario, recorder),
    }
}

fn embed(
    driver: Arc<impl Driver<Std>>,
    scenario: Arc<Scenario>,
    recorder: Arc<dyn Recorder>,
) -> (Arc<Runner<Std>>, Teardown) {
    let runner = Runner::new(scenario, Embedded::new(driver.clone()), recorder);
    (runner, Box::new(move || driver.shut_down()))
}
