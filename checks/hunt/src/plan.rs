//! What a hunt is asked to do.

use crate::Fingerprint;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::thread::available_parallelism;
use std::time::Duration;
use tenure_drivers::{Options, Probed};
use tenure_model::{Api, Party, Question, Reading, Rule, Semantics, Stance, Version};

#[derive(Clone, Debug)]
pub struct Plan {
    /// With the driver's features, it decides the scenarios, as far as real runs do not steer them.
    pub seed: u64,
    /// For the whole hunt. Only the confirming of the last failures can go on after it.
    pub duration: Duration,
    /// No more than this many are generated.
    pub scenarios: u64,
    /// The hunt ends once so many new causes have been found.
    pub causes: usize,
    /// How many processes run at once, if not as many as suit the driver.
    pub jobs: Option<NonZeroUsize>,
    /// Whether every run gets a new process.
    pub fresh: bool,
    /// Whether behaviour that only one reading forbids counts as a fault.
    pub strict: bool,
    /// Limits a driver that implements several APIs to one.
    pub api: Option<Api>,
    /// Failures whose causes are known. They are neither shrunk nor reported as new.
    pub expected: Vec<Fingerprint>,
    /// For each run. The hunt chooses the seed, and first tries with less patience.
    pub options: Options,
}

impl Default for Plan {
    fn default() -> Plan {
        Plan {
            seed: 0,
            duration: Duration::from_secs(60),
            scenarios: u64::MAX,
            causes: usize::MAX,
            jobs: None,
            fresh: false,
            strict: false,
            api: None,
            expected: Vec::new(),
            options: Options::default(),
        }
    }
}

impl Plan {
    /// How many processes run at once on this driver.
    pub fn jobs(&self, on: &Probed) -> usize {
        // They share one device, so each further process slows down the shrinking in the others.
        const ON_AN_ACCELERATOR: usize = 4;
        // Every run waits a little, and a worker that shrinks a hang does little else.
        const PER_CORE: usize = 2;
        const THAT_WAIT: usize = 8;
        match self.jobs {
            Some(jobs) => jobs.get(),
            None if on.capabilities.accelerator => ON_AN_ACCELERATOR,
            None => available_parallelism().map_or(1, NonZeroUsize::get) * PER_CORE + THAT_WAIT,
        }
    }

    /// The versions and types of endpoint that scenarios are generated for.
    pub fn versions(&self, on: &Probed) -> Vec<Version> {
        let mut versions = match &on.capabilities.provider {
            Some(provider) => provider.endpoints().map(|(version, _)| version).collect(),
            None => vec![on.capabilities.version, Version::Dgram, Version::Rdm, Version::Gni],
        };
        versions.retain(|version| {
            on.driver.implements(version.api()) && self.api.is_none_or(|api| api == version.api())
        });
        versions
    }

    /// The rules that the driver is held to, with the questions that the user left open still open.
    pub fn semantics(&self, on: &Probed, version: Version) -> Semantics {
        let api = version.api();
        let mut profiles = [&on.capabilities.profiles[..], &self.options.profiles].concat();
        let mut readings = self.options.readings.clone();
        profiles.retain(|profile| profile.concerns(api));
        readings.retain(|reading| reading.question.concerns(api));
        Semantics::new(version).with_profiles(&profiles).with_readings(&readings)
    }

    /// The rules that the driver can break in this hunt.
    pub fn rules(&self, on: &Probed) -> BTreeSet<Rule> {
        let in_force = |version: Version| {
            let semantics = self.semantics(on, version);
            Rule::ALL.iter().copied().filter(move |&rule| {
                let stance = semantics.stance(rule);
                rule.party() == Party::Driver
                    && rule.concerns(version.api())
                    && (stance == Stance::Binding || self.strict && stance == Stance::Open)
            })
        };
        self.versions(on).into_iter().flat_map(in_force).collect()
    }

    pub(crate) fn counts(&self, is_disputed: bool) -> bool {
        self.strict || !is_disputed
    }

    /// The options of a run. Unless disputes count, nobody waits for what only one reading owes.
    pub(crate) fn options(&self, on: &Probed, version: Version) -> Options {
        let (mut options, semantics) = (self.options.clone(), self.semantics(on, version));
        options.profiles = semantics.profiles().to_vec();
        options.readings = semantics.readings().to_vec();
        let is_open = |question: &&Question| {
            question.concerns(version.api()) && semantics.reading_of(**question).is_none()
        };
        let open = Question::ALL.iter().filter(|question| !self.strict && is_open(question));
        options.readings.extend(open.map(|&question| Reading { question, strict: false }));
        options
    }
}
