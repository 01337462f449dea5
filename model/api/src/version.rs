//! The APIs that the model covers, and their versions.

use crate::{Code, Function};
use std::fmt;

named! {
    /// An API, by the word that opens a scenario.
    Api: &'static str {
        OpenCl = "opencl" => "OpenCL",
        Fabric = "libfabric" => "libfabric",
        Gni = "gni" => "GNI",
    }
}

impl Api {
    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        self.row()
    }

    pub fn versions(self) -> &'static [Version] {
        match self {
            Api::OpenCl => Version::ALL,
            Api::Fabric => &[Version::Dgram, Version::Rdm],
            Api::Gni => &[Version::Gni],
        }
    }

    pub fn functions(self) -> impl Iterator<Item = Function> {
        Function::ALL.iter().copied().filter(move |function| function.belongs_to(self))
    }

    /// Every code that has a name.
    pub fn codes(self) -> &'static [(&'static str, Code)] {
        match self {
            Api::OpenCl => Code::NAMED,
            Api::Fabric | Api::Gni => Code::FABRIC,
        }
    }

    /// A code as C spells it, such as `CL_INVALID_VALUE` or `-FI_EBUSY`, or else its number.
    pub fn describe(self, code: Code) -> String {
        let spell = |&(name, named): &(&str, Code)| match code {
            _ if code == named => Some(name.to_owned()),
            _ if code == -named && named.0 > 0 => Some(format!("-{name}")),
            _ => None,
        };
        self.codes().iter().find_map(spell).unwrap_or_else(|| code.0.to_string())
    }
}

/// What a scenario or trace needs of its API: a version of OpenCL, or a type of endpoint.
///
/// Only versions of OpenCL are meant to be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    V1_1,
    V1_2,
    V2_0,
    V2_1,
    V2_2,
    V3_0,
    V3_1,
    /// libfabric's unreliable endpoints, `FI_EP_DGRAM`.
    Dgram,
    /// libfabric's reliable endpoints, `FI_EP_RDM`, with send-after-send order.
    Rdm,
    /// The datagrams of libfabric's GNI provider, as they stood in its last releases.
    Gni,
}

impl Version {
    /// The versions of OpenCL, oldest first. [`Api::versions`] has every API's.
    pub const ALL: &[Self] =
        &[Self::V1_1, Self::V1_2, Self::V2_0, Self::V2_1, Self::V2_2, Self::V3_0, Self::V3_1];

    pub fn name(self) -> &'static str {
        match self {
            Version::V1_1 => "1.1",
            Version::V1_2 => "1.2",
            Version::V2_0 => "2.0",
            Version::V2_1 => "2.1",
            Version::V2_2 => "2.2",
            Version::V3_0 => "3.0",
            Version::V3_1 => "3.1",
            Version::Dgram => "dgram",
            Version::Rdm => "rdm",
            Version::Gni => "1.19",
        }
    }

    /// The version of OpenCL with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Version::ALL.iter().copied().find(|version| version.name() == name)
    }

    /// The newest version of OpenCL that is no newer than a driver's `OpenCL MAJOR.MINOR ...`.
    pub fn stated_in(text: &str) -> Option<Version> {
        let numbers = |text: &str| {
            let (major, minor) = text.split_once('.')?;
            Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
        };
        let stated = text.split_whitespace().nth(1).and_then(numbers);
        Version::ALL.iter().copied().rfind(|version| numbers(version.name()) <= stated)
    }

    pub fn api(self) -> Api {
        match self {
            Version::Dgram | Version::Rdm => Api::Fabric,
            Version::Gni => Api::Gni,
            _ => Api::OpenCl,
        }
    }

    pub fn has(self, function: Function) -> bool {
        function.belongs_to(self.api()) && function.since() <= self
    }

    /// With its API, as in a sentence: `OpenCL 1.2`, `libfabric rdm`.
    pub fn title(self) -> String {
        format!("{} {self}", self.api().title())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_version_rounds_down() {
        assert_eq!(Version::stated_in("OpenCL 1.2 (Oclgrind 21.10)"), Some(Version::V1_2));
        assert_eq!(Version::stated_in("OpenCL 3.0"), Some(Version::V3_0));
        assert_eq!(Version::stated_in("OpenCL 10.0 future"), Some(Version::V3_1));
        assert_eq!(Version::stated_in("OpenCL 1.0").or(Version::stated_in("")), None);
    }
}
