//! Goes back to a trace that has been judged: for a mistake's line, or to draw its findings.

use crate::diagnostics::Excerpt;
use crate::results::{Entry, InputError, Results};
use crate::terminal::complain;
use crate::timeline;
use anyhow::Context;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use tenure_judge::{MAX_LINE_BYTES, Reader, TraceError};

/// A nameless file, for a trace that could not otherwise be read twice.
pub fn spool() -> anyhow::Result<File> {
    tempfile::tempfile().context("cannot make a temporary file for the trace")
}

/// Gives an entry's findings their timelines.
pub fn draw(entry: &mut Entry, mut trace: &File) -> anyhow::Result<()> {
    trace.rewind()?;
    let reader = Reader::new(BufReader::new(trace))?;
    let header = reader.header().clone();
    timeline::attach(&mut entry.findings, &header, reader.map_while(Result::ok));
    Ok(())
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
