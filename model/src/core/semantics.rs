//! Which rules are in force: a version, profiles and readings.

use crate::{Api, Basis, Question, Reading, Rule, RuleSet, Version};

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
    version: Version,
    /// With drivers of several versions, `version` is the oldest and this the newest.
    newest: Version,
    profiles: Vec<Profile>,
    readings: Vec<Reading>,
    waived: RuleSet,
    incidental_failures: bool,
    unordered_enqueues: bool,
}

impl Semantics {
    /// The bare standard, with every question open and no incidental failures.
    pub fn new(version: Version) -> Self {
        let (profiles, readings, waived, incidental_failures, unordered_enqueues) =
            Default::default();
        let newest = version;
        Semantics {
            version,
            newest,
            profiles,
            readings,
            waived,
            incidental_failures,
            unordered_enqueues,
        }
    }

    /// Keeps only the rules that all these versions share.
    pub fn with_versions(self, oldest: Version, newest: Version) -> Self {
        Semantics { version: oldest, newest, ..self }
    }

    /// Switches rules off, as when a trace lacks what it takes to judge them.
    pub fn without(mut self, rules: &[Rule]) -> Self {
        rules.iter().for_each(|&rule| self.waived.insert(rule));
        self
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
    pub fn with_incidental_failures(self) -> Self {
        Semantics { incidental_failures: true, ..self }
    }

    /// Lets one state stand for every order of calls that overlap on a queue or an endpoint. See
    /// `opencl/rules/order.rs` and `fabric/precedence.rs`.
    pub fn with_unordered_enqueues(self) -> Self {
        Semantics { unordered_enqueues: true, ..self }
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
        match rule.basis() {
            _ if !rule.concerns(self.version.api()) => Stance::Off,
            _ if self.waived.contains(rule) => Stance::Off,
            Basis::Standard => Stance::Binding,
            Basis::Only(version) => binding_if(self.version == version),
            Basis::Since(version) => binding_if(self.version >= version),
            Basis::Before(version) => binding_if(self.newest < version),
            Basis::Promised(profile) => binding_if(self.profiles.contains(&profile)),
            Basis::Disputed(question) => {
                self.reading_of(question).map_or(Stance::Open, |reading| binding_if(reading.strict))
            }
        }
    }

    pub fn binds(&self, rule: Rule) -> bool {
        self.stance(rule) == Stance::Binding
    }

    pub(crate) fn admits_incidental_failures(&self) -> bool {
        self.incidental_failures
    }

    pub(crate) fn leaves_enqueues_unordered(&self) -> bool {
        self.unordered_enqueues
    }
}
