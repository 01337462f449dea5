//! What the built-in driver says about itself.

use crate::Capabilities;
use tenure_reference::{PROFILES, ROOT_DEVICES, VERSION};

pub(super) fn capabilities() -> Capabilities {
    Capabilities {
        version: VERSION,
        platform: "Tenure".to_owned(),
        device: "a simulated device".to_owned(),
        driver_version: env!("CARGO_PKG_VERSION").to_owned(),
        devices: ROOT_DEVICES,
        compiler: true,
        images: true,
        svm: true,
        sub_devices: true,
        out_of_order: true,
        compute_units: u64::MAX,
        max_allocation: u64::MAX,
        missing_functions: Vec::new(),
        simulated: true,
        profiles: PROFILES.to_vec(),
        provider: None,
    }
}
