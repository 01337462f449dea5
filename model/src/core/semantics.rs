//! Which rules are in force: a version, profiles and readings.

use crate::recorded::Coverage;
use crate::{Api, Basis, Question, Reading, Rule, Version};

tenure_api::named! {
    /// Promises that one driver makes beyond the standard.
    Profile {
        AmdQueueThread = "amd-queue-thread",
        CheckedHandles = "checked-handles",
    }
}

impl Profile {
    /// Whether it promises anything about this API.
    pub fn concerns(self, api: Api) -> bool {
        Rule::ALL.iter().any(|rule| rule.basis() == Basis::Promised(self) && rule.concerns(api))
    }
}

/// The weight of a rule under some [`Semantics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    Off,
    /// Binding under one reading of a question that has been left open.
    Open,
    Binding,
}

/// The choices that fix what the model allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Semantics {
    pub(crate) version: Version,
    profiles: Vec<Profile>,
    readings: Vec<Reading>,
    mishaps: bool,
    /// Only for the recording of a program.
    pub(crate) coverage: Option<Coverage>,
}

impl Semantics {
    /// The bare standard, with every question open and no mishaps.
    pub fn new(version: Version) -> Self {
        Semantics {
            version,
            profiles: Vec::new(),
            readings: Vec::new(),
            mishaps: false,
            coverage: None,
        }
    }

    pub fn with_profiles(mut self, profiles: &[Profile]) -> Self {
        self.profiles.extend(profiles);
        self.profiles.sort();
        self.profiles.dedup();
        self
    }

    /// Settles questions. A later answer replaces an earlier one.
    pub fn with_readings(mut self, readings: &[Reading]) -> Self {
        for &reading in readings {
            self.readings.retain(|other| other.question != reading.question);
            self.readings.push(reading);
        }
        self
    }

    /// Admits what real drivers may always do: run out of memory, lack an optional feature,
    /// or have a running command fail.
    pub fn with_mishaps(mut self) -> Self {
        self.mishaps = true;
        self
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub fn readings(&self) -> &[Reading] {
        &self.readings
    }

    pub fn reading_of(&self, question: Question) -> Option<Reading> {
        self.readings.iter().copied().find(|reading| reading.question == question)
    }

    pub fn stance(&self, rule: Rule) -> Stance {
        let binding_if = |applies| if applies { Stance::Binding } else { Stance::Off };
        let coverage = self.coverage.as_ref();
        let newest = || coverage.and_then(|it| it.newest).unwrap_or(self.version);
        match rule.basis() {
            _ if !rule.concerns(self.version.api()) => Stance::Off,
            _ if coverage.is_some_and(|it| it.waived.contains(rule)) => Stance::Off,
            Basis::Standard => Stance::Binding,
            Basis::Only(version) => binding_if(self.version == version),
            Basis::Since(version) => binding_if(self.version >= version),
            Basis::Before(version) => binding_if(newest() < version),
            Basis::Promised(profile) => binding_if(self.profiles.contains(&profile)),
            Basis::Disputed(question) => {
                self.reading_of(question).map_or(Stance::Open, |reading| binding_if(reading.strict))
            }
        }
    }

    pub(crate) fn binds(&self, rule: Rule) -> bool {
        self.stance(rule) == Stance::Binding
    }

    pub(crate) fn admits_mishaps(&self) -> bool {
        self.mishaps
    }
}
