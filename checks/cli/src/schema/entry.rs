//! One result.

use super::finding::Finding;
use super::program::Run;
use super::scene::Scene;
use crate::verdict::Verdict;
use serde::Serialize;
use std::sync::Arc;
use tenure_drivers::{Options, Probed};
use tenure_judge::Unchecked;
use tenure_model::{Api, Semantics};

/// The result for one subject, on one driver if any.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Entry {
    pub subject: String,
    pub driver: Option<String>,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub claims: Vec<ClaimResult>,
    pub outcomes: Vec<OutcomeResult>,
    /// Why the subject is unsupported, or what cut the work short.
    pub reason: Option<String>,
    pub unchecked: Vec<Unchecked>,
    /// The API and the version or type of endpoint whose rules were applied.
    pub api: &'static str,
    pub version: &'static str,
    pub profiles: Vec<&'static str>,
    pub readings: Vec<&'static str>,
    pub driver_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// The device's number in `tenure drivers`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_number: Option<usize>,
    /// What the driver's process printed in a run that had a finding: the one that crashed or hung,
    /// or else the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver_output: Option<String>,
    /// The provider that libfabric really gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// Whether that provider's endpoints were in separate processes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub separate: Option<bool>,
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<usize>,
    /// A unified diff from a saved trace to its replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<String>,
    #[serde(flatten)]
    pub run: Option<Run>,
    #[serde(flatten)]
    pub shrunk: Option<Shrunk>,
    #[serde(skip)]
    pub origin: Origin,
    /// It is unsupported, though `--expect` has a result of it that is not.
    #[serde(skip)]
    pub is_newly_unsupported: bool,
}

/// What a subject is, as far as that changes how its findings are shown.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// A scenario, with its text.
    Scenario(Arc<str>),
    /// A trace that was judged, so that a finding's place is its record.
    Trace,
    #[default]
    Other,
}

impl Entry {
    /// An `allowed` result with nothing in it yet.
    pub fn new(subject: &str, semantics: &Semantics) -> Entry {
        let version = semantics.version();
        Entry {
            subject: subject.to_owned(),
            api: version.api().name(),
            version: version.name(),
            profiles: semantics.profiles().iter().map(|profile| profile.name()).collect(),
            readings: semantics.readings().iter().map(|reading| reading.name()).collect(),
            ..Entry::default()
        }
    }

    /// The same, for a subject that is run on a driver.
    pub fn on(subject: &str, on: &Probed, options: &Options, semantics: &Semantics) -> Entry {
        Entry {
            driver: Some(on.driver.name.clone()),
            driver_version: Some(on.capabilities.driver_version.clone()),
            device: on.capabilities.provider.is_none().then(|| on.capabilities.device.clone()),
            device_number: on
                .capabilities
                .provider
                .is_none()
                .then_some(on.capabilities.device_number),
            provider: on.capabilities.provider.as_ref().map(|provider| provider.name.clone()),
            separate: on.capabilities.provider.as_ref().map(|_| options.separate),
            ..Entry::new(subject, semantics)
        }
    }

    /// Makes the verdict at least `verdict`.
    pub fn raise(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.max(verdict);
    }

    /// Adds a finding, and raises the verdict to match.
    pub fn add(&mut self, mut finding: Finding) {
        if let Some(api) = Api::from_name(self.api) {
            finding.cite(api);
        }
        self.raise(finding.verdict());
        if let Some(Scene { output, threads, .. }) = &finding.scene
            && (self.driver_output.as_ref().is_none_or(String::is_empty)
                || !threads.is_empty() && !output.is_empty())
        {
            self.driver_output = Some(output.clone());
        }
        self.findings.push(finding);
    }

    /// Notes that a limit cut the work short.
    pub fn cut_short(&mut self, reason: String) {
        self.raise(Verdict::Inconclusive);
        self.reason.get_or_insert(reason);
    }

    /// Whether it has more to say than that nothing is wrong.
    pub fn needs_attention(&self) -> bool {
        self.verdict > Verdict::Allowed
            || !self.unchecked.is_empty()
            || self.findings.iter().any(|finding| finding.warning)
    }

    /// The line of the subject at which a finding shows.
    pub fn line_of(&self, finding: &Finding) -> Option<usize> {
        match self.origin {
            Origin::Trace => finding.record,
            _ => finding.line.map(|line| line as usize),
        }
    }

    /// The verdict as it counts for the exit status, which is without the expected findings, and
    /// whether a disputed finding or a warning lies beneath it.
    pub fn for_exit_status(&self) -> (Verdict, bool) {
        let counted = self.findings.iter().filter(|finding| finding.expected != Some(true));
        let verdicts: Vec<_> = counted.clone().map(Finding::verdict).collect();
        let floor = match &self.reason {
            _ if self.is_newly_unsupported => Verdict::Inconclusive,
            _ if verdicts.len() == self.findings.len() => self.verdict,
            Some(_) => Verdict::Inconclusive,
            None => Verdict::Allowed,
        };
        let is_doubtful =
            counted.filter(|finding| !finding.claimed).any(|finding| !finding.is_firm());
        (verdicts.into_iter().fold(floor, Verdict::max), is_doubtful)
    }
}

/// What became of one of a scenario's claims.
#[derive(Clone, Debug, Serialize)]
pub struct ClaimResult {
    pub claim: String,
    pub line: u32,
    /// In the model `holds`, `refuted`, `disputed` or `unknown`. See `docs/commands.md` for replays.
    pub result: &'static str,
}

/// One distinct outcome.
#[derive(Clone, Debug, Serialize)]
pub struct OutcomeResult {
    pub outcome: String,
    /// The readings that it needs, if it is not possible under all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<String>,
    /// In how many of a driver's runs it came up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// For a driver's outcome, whether the model has it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_model: Option<bool>,
}

/// What a result of `hunt` has besides the usual.
#[derive(Clone, Debug, Serialize)]
pub struct Shrunk {
    pub failures: u32,
    pub calls: usize,
    pub minimal: bool,
    pub found_in: u64,
    pub scenario: String,
}

/// A mistake in the input, which has already been shown to the user.
#[derive(Debug, Serialize)]
pub struct InputError {
    pub subject: String,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub message: String,
}
