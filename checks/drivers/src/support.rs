//! What a driver can do, and whether that is enough for a scenario.

use crate::kernels::Kernels;
use crate::layout::Layout;
use crate::origins::{implied_device, maker};
use crate::{Driver, Provider};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use tenure_model::{Api, Call, Function, Kind, Param, Profile, Semantics, Version};
use tenure_scenario::{Operand, Scenario};

/// The most memory that a run may need for its buffers and transfers.
pub(crate) const MAX_FOOTPRINT: usize = 2 << 30;

/// A driver that loads and has a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probed {
    pub driver: Driver,
    pub capabilities: Capabilities,
}

/// What a driver says about itself and its first device.
///
/// A libfabric provider has only `version`, `platform`, `driver_version` and `provider`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// The lower of the platform's version and the device's, or a provider's best type of endpoint.
    #[serde(with = "version_by_name")]
    pub version: Version,
    pub platform: String,
    pub device: String,
    pub driver_version: String,
    /// How many root devices the platform has.
    pub devices: usize,
    pub compiler: bool,
    pub images: bool,
    pub svm: bool,
    pub sub_devices: bool,
    pub out_of_order: bool,
    pub compute_units: u64,
    /// The size of the largest buffer, in bytes.
    pub max_allocation: u64,
    /// Functions of its version for which it has no entry point.
    pub missing_functions: Vec<String>,
    /// It takes calls as a scenario writes them, `fail:` and `abort:` included, and moves no data.
    pub simulated: bool,
    /// The promises that it makes beyond the standard, and is always held to.
    #[serde(with = "profiles_by_name")]
    pub profiles: Vec<Profile>,
    #[serde(default)]
    pub provider: Option<Provider>,
}

impl Capabilities {
    pub(crate) fn of_provider(provider: Provider, version: Version, release: &str) -> Self {
        Capabilities {
            version,
            platform: Api::Fabric.title().to_owned(),
            device: String::new(),
            driver_version: format!("{} {release}", provider.name),
            devices: 0,
            compiler: false,
            images: false,
            svm: false,
            sub_devices: false,
            out_of_order: false,
            compute_units: 0,
            max_allocation: 0,
            missing_functions: Vec::new(),
            simulated: false,
            profiles: Vec::new(),
            provider: Some(provider),
        }
    }

    /// The rules that the driver must keep in this scenario, less the scenario's own choices.
    pub fn semantics(&self, scenario: &Scenario) -> Semantics {
        match (self.version.api(), scenario.version.api()) {
            (Api::OpenCl, Api::OpenCl) => {
                Semantics::new(self.version).with_profiles(&self.profiles)
            }
            _ => Semantics::new(scenario.version),
        }
    }

    /// The optional features that it has, by name.
    pub fn features(&self) -> Vec<&'static str> {
        [
            (self.compiler, "compiler"),
            (self.images, "images"),
            (self.svm, "SVM"),
            (self.sub_devices, "sub-devices"),
            (self.out_of_order, "out-of-order queues"),
            (self.simulated, "injected failures"),
        ]
        .into_iter()
        .filter_map(|(has, name)| has.then_some(name))
        .collect()
    }

    /// Why the scenario cannot run on this driver, if it cannot.
    pub fn lacks(&self, scenario: &Scenario) -> Option<String> {
        let (needed, own) = (scenario.version.api(), self.version.api());
        if needed != own {
            return (!self.simulated)
                .then(|| format!("needs {}, not {}", needed.title(), own.title()));
        }
        if let Some(provider) = &self.provider {
            return provider.lacks(scenario);
        }
        if scenario.version > self.version {
            return Some(format!("needs OpenCL {}, not {}", scenario.version, self.version));
        }
        let sites = || scenario.sites.iter();
        let is_missing = |name: &&str| self.missing_functions.iter().any(|other| other == name);
        let reason = sites().find_map(|site| self.lacks_for(&site.call));
        let reason = reason.or_else(|| self.cannot_stage(scenario)).map(str::to_owned);
        reason.or_else(|| {
            let missing = sites().map(|site| site.call.function.name()).find(is_missing)?;
            Some(format!("needs {missing}"))
        })
    }

    /// Why there is no legal way to fill in the arguments that the scenario leaves out.
    fn cannot_stage(&self, scenario: &Scenario) -> Option<&'static str> {
        if self.simulated {
            return None;
        }
        let layout = Layout::of(scenario);
        if layout.buffer_size() as u64 > self.max_allocation
            || layout.footprint(scenario) > MAX_FOOTPRINT
        {
            return Some("needs too much memory");
        }
        let mut released = BTreeSet::new();
        for site in &scenario.sites {
            let sub_device = maker(scenario, site, Param::Device).filter(|&device| {
                scenario.sites[device].call.function == Function::CreateSubDevices
            });
            match site.call.function {
                Function::ReleaseDevice => released.extend(sub_device),
                Function::CreateSubDevices if sub_device.is_some() && self.compute_units < 2 => {
                    return Some("needs a sub-device that can be partitioned");
                }
                _ if implied_device(scenario, site).is_some_and(|it| released.contains(&it)) => {
                    return Some("a call would have to name a released sub-device");
                }
                _ => {}
            }
        }
        Kernels::of(scenario).err()
    }

    fn lacks_for(&self, call: &Call<Operand>) -> Option<&'static str> {
        let makes = |kind| call.function.makes() == Some(kind);
        let takes = |kind| call.signature().is_some_and(|kinds| kinds.contains(&kind));
        let uses_images = [Kind::Image, Kind::Sampler].into_iter().any(|k| makes(k) || takes(k))
            || call.get(Param::Image).is_some();
        let uses_svm =
            makes(Kind::Svm) || call.get(Param::Svm).or(call.get(Param::Pointers)).is_some();
        let is_real = !self.simulated;
        let device_index = call.number(Param::Index).unwrap_or(0) as usize;
        [
            (
                call.get(Param::Fail).is_some() && is_real,
                "a real driver cannot be made to fail a call",
            ),
            (call.flag(Param::Abort) && is_real, "a real driver cannot be made to abort a command"),
            (call.function == Function::BuildProgram && !self.compiler, "needs a compiler"),
            (uses_images && !self.images, "needs images"),
            (uses_svm && !self.svm, "needs SVM"),
            (makes(Kind::SubDevice) && !self.sub_devices, "needs sub-devices"),
            (call.flag(Param::OutOfOrder) && !self.out_of_order, "needs out-of-order queues"),
            (makes(Kind::RootDevice) && device_index >= self.devices, "needs another device"),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
    }
}

mod profiles_by_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use tenure_model::Profile;

    pub fn serialize<S: Serializer>(profiles: &[Profile], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(profiles.iter().map(|profile| profile.name()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Profile>, D::Error> {
        let named =
            |name: &String| Profile::from_name(name).ok_or(Error::custom("unknown profile"));
        Vec::deserialize(from)?.iter().map(named).collect()
    }
}

pub(crate) mod version_by_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use tenure_model::{Api, Version};

    pub fn serialize<S: Serializer>(version: &Version, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(version.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Version, D::Error> {
        let name = String::deserialize(from)?;
        let mut versions = Api::ALL.iter().flat_map(|api| api.versions()).copied();
        versions.find(|version| version.name() == name).ok_or(D::Error::custom("unknown version"))
    }
}
