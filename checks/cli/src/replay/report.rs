//! Prints the results of a replay.

use super::runs::{DriverResult, INTERRUPTED};
use crate::findings;
use crate::schema::{Entry, OutcomeResult};
use crate::terminal::{Stream, table};
use crate::verdict::Verdict;
use std::collections::BTreeSet;

/// `rows` has a row for each script, and in it a result for each driver that it was meant for.
pub fn print(rows: &[Vec<DriverResult>]) {
    let mut headings: Vec<Vec<String>> = Vec::new();
    for heading in rows.iter().map(|row| drivers("", row)) {
        if !headings.contains(&heading) {
            if !headings.is_empty() {
                say!();
            }
            verdicts(&heading, rows).lines().for_each(|line| print_row(line, heading.len() - 1));
            headings.push(heading);
        }
    }
    print_providers(rows);

    let is_single = rows.len() == 1;
    if is_single {
        print_outcomes(drivers("outcome", &rows[0]), &rows[0]);
    }
    for DriverResult { entry, .. } in rows.iter().flatten() {
        let driver = entry.driver.as_deref().unwrap_or_default();
        // Among many results, what a scenario sets out to provoke would bury the real findings.
        let was_skipped = entry.runs == Some(0) && entry.reason.as_deref() == Some(INTERRUPTED);
        if is_single || entry.needs_attention() && !was_skipped {
            findings::print(entry, Stream::Output);
        }
        if let (true, Verdict::Unsupported, Some(reason)) =
            (is_single, entry.verdict, &entry.reason)
        {
            say!("\nunsupported on {driver}: {reason}");
        }
        print_differences(entry, driver);
    }
}

/// Prints a line of the table that ends in so many verdicts.
fn print_row(line: &str, verdicts: usize) {
    let without_word = |rest: &str| rest.trim_end().trim_end_matches(|c| c != ' ').len();
    let start = (0..verdicts).fold(line.len(), |end, _| without_word(&line[..end]));
    Stream::Output.print_verdicts(line, start..line.len());
}

fn line(heading: &str, cells: impl Iterator<Item = String>) -> Vec<String> {
    std::iter::once(heading.to_owned()).chain(cells).collect()
}

fn drivers(heading: &str, row: &[DriverResult]) -> Vec<String> {
    line(heading, row.iter().filter_map(|result| result.entry.driver.clone()))
}

/// The table of the scripts that ran on the drivers in `heading`.
fn verdicts(heading: &[String], rows: &[Vec<DriverResult>]) -> String {
    let lines = rows.iter().filter(|row| drivers("", row) == heading).map(|row| {
        line(&row[0].entry.subject, row.iter().map(|result| result.entry.verdict.to_string()))
    });
    table(std::iter::once(heading.to_vec()).chain(lines))
}

/// libfabric may give another provider than the one asked for.
fn print_providers(rows: &[Vec<DriverResult>]) {
    let entries = rows.iter().flatten().map(|result| &result.entry);
    let describe = |entry: &Entry| {
        let mode = if entry.separate? { ", in separate processes" } else { "" };
        Some(format!("\n{} is {}{mode}", entry.driver.as_ref()?, entry.driver_version.as_ref()?))
    };
    let lines: String = BTreeSet::from_iter(entries.filter_map(describe)).into_iter().collect();
    if !lines.is_empty() {
        say!("{lines}");
    }
}

/// The allowed outcomes beside each driver's counts.
fn print_outcomes(heading: Vec<String>, row: &[DriverResult]) {
    let mut outcomes: Vec<&OutcomeResult> = Vec::new();
    for outcome in row.iter().flat_map(|result| &result.entry.outcomes) {
        if outcomes.iter().all(|other| other.outcome != outcome.outcome) {
            outcomes.push(outcome);
        }
    }
    if outcomes.is_empty() {
        return;
    }
    let rows = outcomes.iter().map(|outcome| {
        let cell = |result: &DriverResult| match result
            .entry
            .outcomes
            .iter()
            .find(|own| own.outcome == outcome.outcome)
        {
            Some(&OutcomeResult { count: Some(count), in_model: Some(false), .. }) => {
                format!("{count} *")
            }
            Some(&OutcomeResult { count: Some(count), .. }) => count.to_string(),
            _ => "-".to_owned(),
        };
        let needs = match &outcome.readings[..] {
            [] => String::new(),
            readings => format!(" (under {})", readings.join(", ")),
        };
        line(&format!("{}{needs}", outcome.outcome), row.iter().map(cell))
    });
    say!("\n{}", table(std::iter::once(heading).chain(rows)));

    let mut all = row.iter().flat_map(|result| &result.entry.outcomes);
    if all.any(|outcome| outcome.in_model == Some(false)) {
        say!("* not among the model's outcomes");
    }
    if let Some(gap) = row.iter().find_map(|result| result.gap.as_ref()) {
        say!("The model may allow more outcomes: {gap}.");
    }
}

fn print_differences(entry: &Entry, driver: &str) {
    match entry.differences.as_deref() {
        Some("") => say!("\n{}: the trace on {driver} is the same", entry.subject),
        Some(lines) => say!("\n--- {}\n+++ {driver}\n{}", entry.subject, lines.trim_end()),
        None => {}
    }
}
