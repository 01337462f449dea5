//! What a command has found, and the files and exit status that it ends with.

use crate::options::Common;
use crate::outputs::{Flag, Guard, Output, is_same};
use crate::reports::expect::Baseline;
use crate::reports::{html, junit};
use crate::schema::saved::FORMAT;
use crate::schema::{Entry, InputError};
use crate::terminal::{complain, note, shell_command, tally};
use crate::verdict::Status;
use crate::{interrupt, reports};
use std::fmt::Display;
use std::io::{BufWriter, IntoInnerError, Write};
use std::path::{Path, PathBuf};
use tenure_drivers::Probed;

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
    /// The inputs so far.
    pub guard: Guard,
    /// The JSON document is to replace a file of expected findings.
    updates_baseline: bool,
}

impl Results {
    /// Reads the files of `--expect`, so that a bad one shows before a long run.
    pub fn new(reports: &reports::Args) -> anyhow::Result<Results> {
        let baseline = (!reports.expect.is_empty()).then(|| Baseline::read(&reports.expect));
        Ok(Results {
            baseline: baseline.transpose()?,
            page: reports.html.clone(),
            ..Results::default()
        })
    }

    /// Call it once the inputs are known, and before any work.
    pub fn check_outputs(&mut self, common: &Common) -> anyhow::Result<()> {
        self.guard.admit(Flag::Json, common.json.as_deref())?;
        for path in self.baseline.iter().flat_map(Baseline::files) {
            self.updates_baseline |= common.json.as_ref().is_some_and(|json| is_same(json, path));
            self.guard.protect(path, "the file of --expect");
        }
        self.guard.admit(Flag::Junit, common.junit.as_deref())?;
        self.guard.admit(Flag::Html, self.page.as_deref())
    }

    /// Marks the findings that `--expect` lists. Call it once for each entry, before it is printed.
    pub fn mark_expected(&mut self, entry: &mut Entry) {
        if let Some(baseline) = &mut self.baseline {
            baseline.mark(entry);
        }
    }

    /// Call it before any entry is marked.
    pub fn note_drivers(&mut self, drivers: &[Probed]) {
        self.baseline.iter_mut().for_each(|baseline| baseline.set_present(drivers));
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn errors(&self) -> usize {
        self.errors.len()
    }

    pub fn has_errors(&self) -> bool {
        self.errors() > 0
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

    /// Prints a tally of several results, writes the files and works out the exit status. With no
    /// result at all, files that exist already are left alone.
    pub fn conclude(self, common: &Common) -> Status {
        let tally = tally(self.entries.iter().map(|entry| entry.verdict));
        if self.entries.len() > 1 {
            say!("\n{tally}");
        }
        if let Some(baseline) = &self.baseline {
            baseline.print_summary(&self.entries);
        }
        let (entries, errors, command) = (&self.entries, &self.errors, &command_line());
        let is_cut_short = |entry: &Entry| entry.reason.is_some();
        let mut paths = [common.json.as_deref(), common.junit.as_deref(), self.page.as_deref()];
        if entries.is_empty() {
            paths = paths.map(|path| path.filter(|path| !path.is_file()));
        } else if self.updates_baseline
            && (interrupt::is_requested() || entries.iter().all(is_cut_short))
        {
            note("the results are incomplete, so the file of --expect stays as it was");
            paths[0] = None;
        }
        let [json, junit, page] = paths;
        let written = [
            write(json, |file| self.write_json(file)),
            write(junit, |file| junit::write(entries, errors, common.strict, file)),
            write(page, |file| {
                Ok(file.write_all(html::page(entries, errors, command, &tally).as_bytes())?)
            }),
        ];
        if self.has_errors() || written.contains(&false) {
            return Status::BadInput;
        }
        Status::of(&entries.iter().map(Entry::for_exit_status).collect::<Vec<_>>(), common.strict)
    }

    fn write_json(&self, file: &mut dyn Write) -> anyhow::Result<()> {
        let mut document =
            serde_json::json!({"version": FORMAT, "results": self.entries, "errors": self.errors});
        self.fields.iter().for_each(|(name, value)| document[name] = value.clone());
        serde_json::to_writer_pretty(&mut *file, &document)?;
        Ok(writeln!(file)?)
    }
}

fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|word| word.display().to_string());
    shell_command(["tenure".to_owned()].into_iter().chain(arguments))
}

/// Whether all went well. A failure is reported, and the other files are still written.
fn write(path: Option<&Path>, fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> bool {
    let Some(path) = path else { return true };
    let write = || {
        let output = Output::create(path)?;
        let mut file = BufWriter::new(output.file());
        fill(&mut file)?;
        file.into_inner().map_err(IntoInnerError::into_error)?;
        anyhow::Ok(output.finish()?)
    };
    write().map_err(|error| complain(&format!("cannot write {}: {error}", path.display()))).is_ok()
}
