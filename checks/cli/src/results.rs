//! What a command found, in the form that `--json` writes. Scripts rely on these field names.

use crate::hunt::report::Shrunk;
use crate::options::Common;
use crate::run::report::{Run, Sites};
use crate::terminal::{complain, counted};
use crate::verdict::{Status, Verdict};
use anyhow::Context;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{BufWriter, Write};
use tenure_drivers::Probed;
use tenure_model::{Api, Function, Party, Rule, Semantics};

/// The result for one subject, on one driver if any.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub subject: String,
    pub driver: Option<String>,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub claims: Vec<ClaimResult>,
    pub outcomes: Vec<OutcomeResult>,
    /// Why the subject is unsupported, or what cut the work short.
    pub reason: Option<String>,
    /// The API and the version or type of endpoint whose rules were applied.
    pub api: &'static str,
    pub version: &'static str,
    /// The same version, if it is one of OpenCL.
    pub opencl: Option<&'static str>,
    pub profiles: Vec<&'static str>,
    pub readings: Vec<&'static str>,
    pub driver_version: Option<String>,
    /// The provider that libfabric really gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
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
}

impl Entry {
    /// An `allowed` result with nothing in it yet.
    pub fn new(subject: &str, semantics: &Semantics) -> Entry {
        let version = semantics.version();
        Entry {
            subject: subject.to_owned(),
            driver: None,
            verdict: Verdict::Allowed,
            findings: Vec::new(),
            claims: Vec::new(),
            outcomes: Vec::new(),
            reason: None,
            api: version.api().name(),
            version: version.name(),
            opencl: (version.api() == Api::OpenCl).then(|| version.name()),
            profiles: semantics.profiles().iter().map(|profile| profile.name()).collect(),
            readings: semantics.readings().iter().map(|reading| reading.name()).collect(),
            driver_version: None,
            provider: None,
            seed: None,
            runs: None,
            states: None,
            differences: None,
            run: None,
            shrunk: None,
        }
    }

    /// The same, for a subject that is run on a driver.
    pub fn on(subject: &str, on: &Probed, semantics: &Semantics) -> Entry {
        Entry {
            driver: Some(on.driver.name.clone()),
            driver_version: Some(on.capabilities.driver_version.clone()),
            provider: on.capabilities.provider.as_ref().map(|provider| provider.name.clone()),
            ..Entry::new(subject, semantics)
        }
    }

    /// Makes the verdict at least `verdict`.
    pub fn raise(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.max(verdict);
    }

    /// Adds a finding, and raises the verdict to match.
    pub fn add(&mut self, finding: Finding) {
        self.raise(finding.verdict());
        self.findings.push(finding);
    }

    /// Notes that a limit cut the work short.
    pub fn cut_short(&mut self, reason: String) {
        self.raise(Verdict::Inconclusive);
        self.reason.get_or_insert(reason);
    }
}

/// A broken rule.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "by_name")]
    pub rule: Rule,
    #[serde(serialize_with = "by_name")]
    pub blame: Party,
    pub disputed: bool,
    pub call: Option<&'static str>,
    pub message: String,
    pub seen: String,
    pub allowed: String,
    /// One of the scenario's claims announces it, so it does not count against the verdict.
    pub claimed: bool,
    /// The scenario's line.
    pub line: Option<u32>,
    /// The trace's line.
    pub record: Option<usize>,
    /// How long the trace waited for what never came.
    pub waited_ms: Option<u64>,
    /// What the driver did with a misuse, for which it is not blamed.
    pub aftermath: Option<String>,
    pub reproduce: Option<String>,
    #[serde(flatten)]
    pub sites: Option<Sites>,
}

impl Finding {
    pub fn new(
        rule: Rule,
        disputed: bool,
        call: Option<Function>,
        seen: String,
        allowed: String,
    ) -> Finding {
        Finding {
            rule,
            blame: rule.party(),
            disputed,
            call: call.map(Function::name),
            message: format!("{seen}; allowed: {allowed}"),
            seen,
            allowed,
            claimed: false,
            line: None,
            record: None,
            waited_ms: None,
            aftermath: None,
            reproduce: None,
            sites: None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        if self.claimed { Verdict::Allowed } else { Verdict::of_fault(self.blame, self.disputed) }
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
#[derive(Clone, Debug, Default, Serialize)]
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

fn by_name<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Everything that one command has found so far.
#[derive(Default)]
pub struct Results {
    entries: Vec<Entry>,
    errors: Vec<InputError>,
    /// Further fields of the JSON document.
    fields: serde_json::Map<String, serde_json::Value>,
}

/// A mistake in the input, which has already been shown to the user.
#[derive(Debug, Serialize)]
pub struct InputError {
    pub subject: String,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub message: String,
}

impl Results {
    pub fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Adds the fields of a JSON object to the document.
    pub fn add_fields(&mut self, object: serde_json::Value) {
        self.fields.extend(object.as_object().cloned().unwrap_or_default());
    }

    pub fn push_error(&mut self, error: InputError) {
        self.errors.push(error);
    }

    /// Reports that `subject` as a whole is bad input. The command goes on with the rest.
    pub fn reject(&mut self, subject: &str, message: impl Display) {
        complain(&format!("{subject}: {message}"));
        let (subject, message) = (subject.to_owned(), message.to_string());
        self.push_error(InputError { subject, line: None, column: None, message });
    }

    /// Prints a tally of several results, writes the JSON file and works out the exit status.
    pub fn conclude(self, common: &Common) -> anyhow::Result<Status> {
        if self.entries.len() > 1 {
            say!("\n{}", self.tally());
        }
        if let Some(path) = &common.json {
            self.write_json(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if !self.errors.is_empty() {
            return Ok(Status::BadInput);
        }
        let is_disputed = |finding: &Finding| finding.verdict() == Verdict::Disputed;
        let verdicts: Vec<_> = (self.entries.iter())
            .map(|entry| (entry.verdict, entry.findings.iter().any(is_disputed)))
            .collect();
        Ok(Status::of(&verdicts, common.strict))
    }

    fn tally(&self) -> String {
        let mut counts = BTreeMap::new();
        for entry in &self.entries {
            *counts.entry(entry.verdict).or_insert(0) += 1;
        }
        let parts: Vec<_> =
            counts.iter().rev().map(|(verdict, count)| format!("{count} {verdict}")).collect();
        format!("{}: {}", counted(self.entries.len(), "result"), parts.join(", "))
    }

    fn write_json(&self, path: &std::path::Path) -> std::io::Result<()> {
        let mut document =
            serde_json::json!({"version": 1, "results": self.entries, "errors": self.errors});
        self.fields.iter().for_each(|(name, value)| document[name] = value.clone());
        let mut file = BufWriter::new(std::fs::File::create(path)?);
        serde_json::to_writer_pretty(&mut file, &document)?;
        writeln!(file)?;
        file.flush()
    }
}
