//! What a driver can do, and whether that is enough for a scenario.

use crate::offers::{MAX_RANKS, ranks_of};
use crate::{Driver, Options, Provider};
use serde::{Deserialize, Serialize};
use tenure_model::{Api, Call, Function, Kind, Param, Profile, Semantics, Version};
use tenure_scenario::{Operand, Scenario};
use tenure_staging::{Feature, Layout, cannot_stage, compute_units};

/// A driver that loads and has a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probed {
    pub driver: Driver,
    pub capabilities: Capabilities,
    /// The command that its processes run under, if any.
    pub wrapper: Vec<String>,
}

/// One of an OpenCL driver's platforms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Platform {
    pub name: String,
    pub devices: Vec<Device>,
    /// Why it has no device to use.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Device {
    /// Among all of the driver's devices, from 0.
    pub number: usize,
    pub name: String,
    /// Its type and version, such as `GPU, OpenCL 3.0`, or why it cannot be used.
    pub about: String,
}

/// What a driver says about itself and the chosen device.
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
    #[serde(default)]
    pub device_number: usize,
    /// All of the driver's platforms and devices.
    #[serde(default)]
    pub platforms: Vec<Platform>,
    /// What all of the platform's devices can do, if it has several.
    #[serde(default)]
    pub(crate) with_peers: Option<Box<Capabilities>>,
    pub driver_version: String,
    /// How many root devices the platform has.
    pub devices: usize,
    /// Whether the device is a GPU or the like, and not the host's processor.
    #[serde(default)]
    pub accelerator: bool,
    pub compiler: bool,
    pub images: bool,
    pub svm: bool,
    pub sub_devices: bool,
    pub out_of_order: bool,
    #[serde(default)]
    pub native_kernels: bool,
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
            device_number: 0,
            platforms: Vec::new(),
            with_peers: None,
            driver_version: format!("{} {release}", provider.name),
            devices: 0,
            accelerator: false,
            compiler: false,
            images: false,
            svm: false,
            sub_devices: false,
            out_of_order: false,
            native_kernels: false,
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
            (self.native_kernels, "native kernels"),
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
        if let Some(all) = &self.with_peers
            && sites().any(|site| {
                site.call.function == Function::CreateContextFromType
                    || device_index(&site.call) > Some(0)
            })
        {
            return all.lacks(scenario);
        }
        let is_missing = |name: &&str| self.missing_functions.iter().any(|other| other == name);
        let reason = sites().find_map(|site| self.lacks_for(&site.call));
        let reason = reason.or_else(|| self.cannot_stage(scenario).map(str::to_owned));
        reason.or_else(|| {
            let missing = sites().map(|site| site.call.function.name()).find(is_missing)?;
            Some(format!("needs {missing}"))
        })
    }

    /// The same, for a run with these options.
    pub fn lacks_with(&self, scenario: &Scenario, options: &Options) -> Option<String> {
        let is_crowded = self.separates(options) && ranks_of(scenario) > MAX_RANKS;
        let crowded = || is_crowded.then(|| format!("needs more than {MAX_RANKS} processes"));
        self.lacks(scenario).or_else(crowded)
    }

    /// Whether these options put its endpoints in separate processes.
    pub fn separates(&self, options: &Options) -> bool {
        options.separate && self.provider.is_some()
    }

    /// Why this device is too small for the scenario, or no device could run it.
    fn cannot_stage(&self, scenario: &Scenario) -> Option<&'static str> {
        if self.simulated {
            return None;
        }
        let is_partitioned = |site: usize| {
            scenario.sites[site].call.function == Function::CreateSubDevices
                && compute_units(scenario, site) > 1
        };
        if Layout::of(scenario).buffer_size() as u64 > self.max_allocation {
            Some("needs too much memory")
        } else if self.compute_units < 2 && (0..scenario.sites.len()).any(is_partitioned) {
            Some("needs a sub-device that can be partitioned")
        } else {
            cannot_stage(scenario)
        }
    }

    fn lacks_for(&self, call: &Call<Operand>) -> Option<String> {
        let has = |feature: &Feature| match feature {
            Feature::Compiler => self.compiler,
            Feature::Images => self.images,
            Feature::Svm => self.svm,
            Feature::SubDevices => self.sub_devices,
            Feature::OutOfOrder => self.out_of_order,
            Feature::NativeKernels => self.native_kernels,
        };
        let lacks_device = device_index(call).is_some_and(|index| index >= self.devices);
        let lacking = Feature::needed_by(call).find(|feature| !has(feature)).map(Feature::name);
        lacking.or(lacks_device.then_some("another device")).map(|name| format!("needs {name}"))
    }
}

/// Which of the platform's devices a call asks for.
fn device_index(call: &Call<Operand>) -> Option<usize> {
    let asks = call.function.makes() == Some(Kind::RootDevice);
    asks.then(|| call.number(Param::Index).unwrap_or(0) as usize)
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
