//! Reads back what `--json` has written, in this release or an earlier one.

use crate::files;
use crate::verdict::Verdict;
use anyhow::{Context, bail};
use serde::Deserialize;
use std::path::Path;
use tenure_model::{Api, Party, Profile, Reading, Semantics};

/// The version of the JSON document.
pub const FORMAT: u64 = 1;

const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Deserialize)]
pub struct Document {
    /// The command that wrote it. Only `replay` and `hunt` record it.
    pub command: Option<String>,
    pub results: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
pub struct Entry {
    pub subject: String,
    pub driver: Option<String>,
    pub driver_version: Option<String>,
    pub device: Option<String>,
    pub provider: Option<String>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub outcomes: Vec<Outcome>,
    /// The text of a hunt's scenario.
    pub scenario: Option<String>,
    #[serde(default)]
    pub minimal: bool,
    api: Option<String>,
    version: Option<String>,
    /// OpenCL's version, which older files may have in place of `api` and `version`.
    opencl: Option<String>,
    #[serde(default)]
    profiles: Vec<String>,
    #[serde(default)]
    pub readings: Vec<String>,
}

/// Its rule is a name, since a later release may have rules that this one lacks.
#[derive(Debug, Deserialize)]
pub struct Finding {
    pub rule: String,
    blame: String,
    pub disputed: bool,
    #[serde(default)]
    pub warning: bool,
    pub call: Option<String>,
    #[serde(default)]
    pub seen: String,
    #[serde(default)]
    pub claimed: bool,
    pub aftermath: Option<String>,
    /// The source file of a recorded program.
    pub file: Option<String>,
    #[serde(default)]
    pub crash_site: Vec<Frame>,
    #[serde(default)]
    pub threads: Vec<Threads>,
}

#[derive(Debug, Deserialize)]
pub struct Threads {
    pub stack: Vec<Frame>,
}

#[derive(Debug, Deserialize)]
pub struct Frame {
    module: Option<String>,
    offset: Option<u64>,
}

impl From<&Frame> for tenure_judge::Frame {
    fn from(saved: &Frame) -> Self {
        let mut frame = Self::default();
        (frame.module, frame.offset) = (saved.module.clone(), saved.offset);
        frame
    }
}

#[derive(Debug, Deserialize)]
pub struct Outcome {
    pub outcome: String,
    pub count: Option<usize>,
}

impl Document {
    pub fn read(path: &Path) -> anyhow::Result<Document> {
        #[derive(Deserialize)]
        struct Stamp {
            version: u64,
        }
        const WRONG: &str = "these are not results that `--json` has written";
        let read = || {
            let bytes = files::read_at_most(path, MAX_BYTES)?;
            let text = str::from_utf8(&bytes).context("this is not UTF-8 text")?;
            let text = text.trim_start_matches('\u{feff}');
            let Stamp { version } = serde_json::from_str(text).context(WRONG)?;
            if version != FORMAT {
                bail!("its format is version {version}, and this release reads version {FORMAT}");
            }
            serde_json::from_str(text).context(WRONG)
        };
        read().with_context(|| path.display().to_string())
    }
}

impl Entry {
    pub fn api(&self) -> Option<Api> {
        self.api.as_deref().map_or(self.opencl.is_some().then_some(Api::OpenCl), Api::from_name)
    }

    /// The rules that were applied.
    pub fn semantics(&self) -> Option<Semantics> {
        let name = self.version.as_ref().or(self.opencl.as_ref())?;
        let version = self.api()?.versions().iter().find(|version| version.name() == name)?;
        let profiles =
            Vec::from_iter(self.profiles.iter().filter_map(|name| Profile::from_name(name)));
        let readings =
            Vec::from_iter(self.readings.iter().filter_map(|name| Reading::from_name(name)));
        Some(Semantics::new(*version).with_profiles(&profiles).with_readings(&readings))
    }
}

impl Finding {
    pub fn blames_driver(&self) -> bool {
        self.blame == Party::Driver.name() && !self.claimed && !self.warning
    }
}
