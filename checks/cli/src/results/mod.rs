//! What a command has found, and the files and exit status that it ends with.

mod entry;

use crate::options::Common;
use crate::reports::expect::Baseline;
use crate::reports::{html, junit};
use crate::terminal::{complain, counted, shell_command};
use crate::verdict::{Status, Verdict};
pub use entry::{ClaimResult, Entry, Finding, Origin, OutcomeResult};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

/// The version of the JSON document.
pub const FORMAT: u64 = 1;

/// Everything that one command has found so far.
#[derive(Default)]
pub struct Results {
    entries: Vec<Entry>,
    errors: Vec<InputError>,
    /// Further fields of the JSON document.
    fields: serde_json::Map<String, serde_json::Value>,
    baseline: Option<Baseline>,
    /// Where the HTML page goes.
    page: Option<PathBuf>,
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
    pub fn new(baseline: Option<Baseline>, page: Option<PathBuf>) -> Results {
        Results { baseline, page, ..Results::default() }
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Adds the fields of a JSON object to the document.
    pub fn add_fields(&mut self, object: serde_json::Value) {
        self.fields.extend(object.as_object().cloned().unwrap_or_default());
    }

    /// Has the document say how it was made, which `tenure report` shows.
    pub fn add_command(&mut self) {
        self.add_fields(serde_json::json!({"command": command_line()}));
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

    /// Prints a tally of several results, writes the files and works out the exit status.
    pub fn conclude(mut self, common: &Common) -> Status {
        let tally = tally(self.entries.iter().map(|entry| entry.verdict));
        if self.entries.len() > 1 {
            say!("\n{tally}");
        }
        if let Some(baseline) = &self.baseline {
            baseline.compare(&mut self.entries);
        }
        let (entries, errors, command) = (&self.entries, &self.errors, &command_line());
        let written = [
            write(common.json.as_deref(), |file| self.write_json(file)),
            write(common.junit.as_deref(), |file| {
                junit::write(entries, errors, common.strict, file)
            }),
            write(self.page.as_deref(), |file| {
                Ok(file.write_all(html::page(entries, errors, command, &tally).as_bytes())?)
            }),
        ];
        if self.has_errors() || written.contains(&false) {
            return Status::BadInput;
        }
        Status::of(&entries.iter().map(Entry::standing).collect::<Vec<_>>(), common.strict)
    }

    fn write_json(&self, file: &mut dyn Write) -> anyhow::Result<()> {
        let mut document =
            serde_json::json!({"version": FORMAT, "results": self.entries, "errors": self.errors});
        self.fields.iter().for_each(|(name, value)| document[name] = value.clone());
        serde_json::to_writer_pretty(&mut *file, &document)?;
        Ok(writeln!(file)?)
    }
}

/// Such as `3 results: 1 violation, 2 allowed`.
pub fn tally(verdicts: impl Iterator<Item = Verdict>) -> String {
    let mut counts = BTreeMap::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_insert(0) += 1);
    let parts: Vec<_> =
        counts.iter().rev().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let total = counted(counts.values().sum(), "result");
    if parts.is_empty() { total } else { format!("{total}: {}", parts.join(", ")) }
}

fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|word| word.display().to_string());
    shell_command(&["tenure".to_owned()].into_iter().chain(arguments).collect::<Vec<_>>())
}

/// Whether all went well. One file's failure is reported, and does not cost the others.
fn write(path: Option<&Path>, fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> bool {
    let Some(path) = path else { return true };
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        fill(&mut file)?;
        anyhow::Ok(file.flush()?)
    };
    write().map_err(|error| complain(&format!("cannot write {}: {error}", path.display()))).is_ok()
}
