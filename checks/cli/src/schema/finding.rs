//! One finding of a result.

use super::program::{Sites, Stack};
use super::scene::Scene;
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use serde::{Serialize, Serializer};
use std::fmt::Display;
use std::sync::Arc;
use tenure_drivers::Evidence;
use tenure_judge::History;
use tenure_model::{Api, Function, Party, Question, Rule};
use tenure_spec::Standard;

/// A broken rule.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "by_name")]
    pub rule: Rule,
    #[serde(serialize_with = "by_name")]
    pub blame: Party,
    pub disputed: bool,
    /// The open question that it hangs on, if it is disputed.
    pub question: Option<&'static str>,
    /// It is probably a fault, but the trace cannot prove it.
    pub warning: bool,
    pub call: Option<&'static str>,
    pub message: String,
    pub seen: String,
    pub allowed: String,
    /// One of the scenario's claims announces it, so it does not count against the verdict.
    pub claimed: bool,
    /// The address of the section of the standard that its rule rests on.
    pub source: Option<String>,
    /// The scenario's line.
    pub line: Option<u32>,
    pub related: Vec<Related>,
    /// The trace's line.
    pub record: Option<usize>,
    /// How long the trace waited for what never came.
    pub waited_ms: Option<u64>,
    /// What the driver did with a misuse, for which it is not blamed.
    pub aftermath: Option<String>,
    pub reproduce: Option<String>,
    /// Its C program and its report, if those were written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproducer: Option<Box<super::Reproducer>>,
    /// With `--expect`, whether an earlier run had it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<bool>,
    #[serde(flatten)]
    pub sites: Option<Sites>,
    #[serde(flatten)]
    pub scene: Option<Scene>,
    /// The objects that it names.
    #[serde(skip)]
    pub histories: Vec<History>,
    /// With `--html`, the part of the trace round it.
    #[serde(skip)]
    pub timeline: Option<Arc<Timeline>>,
}

/// Another call that is party to a finding or a wait.
#[derive(Clone, Debug, Serialize)]
pub struct Related {
    pub role: &'static str,
    pub call: &'static str,
    /// What the finding's text calls the command, callback or object.
    pub name: String,
    /// A scenario's lines are in the result's subject, and have none.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The trace's line.
    pub record: Option<usize>,
    pub at: Stack,
}

impl Related {
    pub fn new(function: Function, name: String, line: Option<u32>) -> Related {
        let (role, call) = (tenure_judge::Related::role(function), function.name());
        Related { role, call, name, file: None, line, record: None, at: Stack(Vec::new()) }
    }
}

impl From<tenure_judge::Related> for Related {
    fn from(other: tenure_judge::Related) -> Related {
        let site = other.site().map(|site| (site.file.clone(), site.line));
        let (file, line) = site.unwrap_or((None, other.line));
        let (record, at) = (Some(other.record), Stack(other.at));
        Related { file, record, at, ..Related::new(other.call, other.name, line) }
    }
}

impl Finding {
    pub fn new(
        rule: Rule,
        question: Option<Question>,
        call: Option<Function>,
        seen: String,
        allowed: String,
    ) -> Finding {
        Finding {
            rule,
            blame: rule.party(),
            disputed: question.is_some(),
            question: question.map(Question::name),
            warning: false,
            call: call.map(Function::name),
            message: format!("{seen}; allowed: {allowed}"),
            seen,
            allowed,
            claimed: false,
            source: None,
            line: None,
            related: Vec::new(),
            record: None,
            waited_ms: None,
            aftermath: None,
            reproduce: None,
            reproducer: None,
            expected: None,
            sites: None,
            scene: None,
            histories: Vec::new(),
            timeline: None,
        }
    }

    /// Adds what the driver's process has shown of it.
    pub fn with(self, evidence: Evidence) -> Finding {
        Finding { scene: Some(evidence.into()), ..self }
    }

    /// Links it to this API's standard. A few rules are common to all APIs.
    pub fn cite(&mut self, api: Api) {
        // One program can use two APIs, so the finding's own call and rule count first.
        let of_call = self.call.and_then(Function::from_name).map(Function::api);
        let mut apis = of_call.into_iter().chain([api]).chain(Api::ALL.iter().copied());
        let standard = match apis.find(|&api| self.rule.concerns(api)).unwrap_or(api) {
            Api::OpenCl => Standard::OpenCl,
            Api::Fabric => Standard::Libfabric,
            Api::Gni => return,
        };
        let prose = tenure_spec::entry(self.rule.name());
        self.source = prose.and_then(|prose| prose.source_url(standard, self.call));
    }

    pub fn verdict(&self) -> Verdict {
        match self.claimed || self.warning {
            true => Verdict::Allowed,
            false => Verdict::of_fault(self.blame, self.disputed),
        }
    }

    /// Whether it is neither disputed nor a warning.
    pub fn is_firm(&self) -> bool {
        !self.disputed && !self.warning
    }

    /// The word that it is printed under.
    pub fn kind(&self) -> String {
        match self.verdict() {
            _ if self.warning => "warning".to_owned(),
            Verdict::Allowed => "as claimed".to_owned(),
            verdict => verdict.to_string(),
        }
    }
}

impl From<tenure_judge::Finding> for Finding {
    fn from(found: tenure_judge::Finding) -> Finding {
        let mut finding =
            Finding::new(found.rule, found.question, found.call, found.seen, found.allowed);
        finding.warning = found.warning;
        finding.line = found.line;
        finding.related = found.related.into_iter().map(Related::from).collect();
        finding.histories = found.histories;
        finding.record = Some(found.record);
        finding.waited_ms = found.waited_ms;
        if let Some(waited) = found.waited_ms {
            finding.message += &format!(" (after a wait of {waited} ms)");
        }
        finding
    }
}

fn by_name<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
