//! Trace files: saving one, and reading one again to draw its findings or to show a mistake.

use crate::diagnostics::Excerpt;
use crate::results::Results;
use crate::schema::{Entry, Finding, InputError};
use crate::terminal::complain;
use crate::timeline::{self, Mark};
use crate::{files, outputs};
use anyhow::{Context, ensure};
use std::borrow::Borrow;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;
use tenure_judge::{Header, MAX_LINE_BYTES, Reader, Record, TraceError};

/// Writes a trace for `--save`, under a name that the user has not chosen. So it replaces nothing but
/// an earlier trace of the same scenario on the same driver.
pub fn save(path: &Path, header: &Header, records: &[Record]) -> anyhow::Result<()> {
    let origin =
        |header: &Header| (header.scenario.as_ref().map(files::stem), header.driver.clone());
    let old_origin =
        || Some(origin(Reader::new(BufReader::new(File::open(path).ok()?)).ok()?.header()));
    if let Ok(old) = path.symlink_metadata() {
        ensure!(
            old.is_file() && old_origin() == Some(origin(header)),
            "--save would overwrite {}, which it did not write; use another folder",
            path.display()
        );
    }
    let lines = [header.to_line()].into_iter().chain(records.iter().map(Record::to_line));
    outputs::save(path, &lines.map(|line| line + "\n").collect::<String>())
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A nameless file, for a trace that could not otherwise be read twice.
pub fn spool() -> anyhow::Result<File> {
    tempfile::tempfile().context("cannot make a temporary file for the trace")
}

/// Gives an entry's findings their timelines.
pub fn draw(entry: &mut Entry, mut trace: &File) -> anyhow::Result<()> {
    trace.rewind()?;
    let reader = Reader::new(BufReader::new(trace))?;
    let header = reader.header().clone();
    attach_timelines(&mut entry.findings, &header, reader.map_while(Result::ok));
    Ok(())
}

pub fn attach_timelines(
    findings: &mut [Finding],
    header: &Header,
    records: impl Iterator<Item = (usize, impl Borrow<Record>)>,
) {
    let mark = |finding: &Finding| Mark {
        line: finding.record,
        named: finding.histories.clone(),
        related: finding.related.iter().filter_map(|other| other.record).collect(),
    };
    let marks: Vec<_> = findings.iter().take(timeline::MAX_DRAWN).map(mark).collect();
    for (finding, timeline) in findings.iter_mut().zip(timeline::cut(&marks, header, records)) {
        finding.timeline = timeline.map(Into::into);
    }
}

/// The mistake of a record that a judge has refused.
pub fn malformed(line: usize, message: String) -> TraceError {
    TraceError { line, column: 1, message, help: None }
}

/// Reports `error`, against its line if the trace can be read `again` from the start.
pub fn reject(
    subject: &str,
    error: TraceError,
    again: Option<impl BufRead>,
    results: &mut Results,
) {
    let TraceError { line, column, message, help } = error;
    if let Some(text) = again.and_then(|trace| nth_line(trace, line)) {
        let at = text.char_indices().nth(column.saturating_sub(1)).map_or(text.len(), |(at, _)| at);
        let excerpt = Excerpt { subject, text: &text, first_line: line };
        return excerpt.reject(at..at, &message, help.as_deref(), results);
    }
    let message = help.map_or(message.clone(), |help| format!("{message}; {help}"));
    complain(&format!("{subject}:{line}:{column}: {message}"));
    let (subject, line, column) = (subject.to_owned(), Some(line), Some(column));
    results.push_error(InputError { subject, line, column, message });
}

fn nth_line(mut trace: impl BufRead, line: usize) -> Option<String> {
    for _ in 1..line {
        trace.skip_until(b'\n').ok()?;
    }
    let mut bytes = Vec::new();
    trace.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end().to_owned())
}
