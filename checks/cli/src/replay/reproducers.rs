//! `--report`: a C program and a report for each cause, from its smallest scenario.

use super::runs::DriverResult;
use super::script::Script;
use super::summary::{groups, of_driver};
use crate::files::{self, unique};
use crate::reproducer::{self, BUDGET, Case};
use crate::results::Results;
use crate::schema::{Finding, Reproducer};
use crate::terminal::{note, table};
use std::path::Path;
use std::time::Instant;
use tenure_drivers::Probed;
use tenure_model::Party;

/// Writes the files, and notes them in the findings that they are about.
pub fn attach(
    directory: &Path,
    is_strict: bool,
    (scripts, drivers): (&[Script], &[Probed]),
    rows: &mut [Vec<DriverResult>],
    results: &mut Results,
) {
    let is_wanted = |finding: &Finding| {
        finding.blame == Party::Driver && (finding.is_firm() || is_strict && finding.disputed)
    };
    let (mut cases, mut stems) = (Vec::new(), Vec::new());
    // The built-in driver has no vendor, and no C program can load it.
    for on in drivers.iter().filter(|on| on.driver.library.is_some()) {
        for group in groups(&of_driver(rows, on)) {
            let mut new = group.members.iter().filter(|(_, found)| found.expected != Some(true));
            let Some(&(result, finding)) = new.find(|(_, found)| is_wanted(found)) else {
                continue;
            };
            let entry = &result.entry;
            let script = scripts.iter().find(|script| script.subject == entry.subject);
            let script = script.expect("each result is of a script");
            if script.saved.is_some() {
                note(&format!("{} gets no report, since it is a trace", script.subject));
                continue;
            }
            // One rule can have several causes, and a name must mean the same one next time.
            let name = files::stem(&script.subject);
            let is_rules_own = finding.rule.name().ends_with(&format!(".{name}"));
            let scenario = if is_rules_own { String::new() } else { format!(".{name}") };
            let stem = format!("{}{scenario}.{}", finding.rule, files::plain(&on.driver.name));
            stems.push(unique(&stem, |stem| stems.iter().any(|other| other == stem)));
            let stem = directory.join(&stems[stems.len() - 1]);
            match reproducer::is_verified(&stem, on) {
                true => note(&format!("{} has a verified report already", stem.display())),
                false => {
                    cases.push(Case { on, entry, finding, scenario: script.scenario.clone(), stem })
                }
            }
        }
    }
    let written = reproducer::write_all(&cases, Instant::now() + BUDGET);
    let places = Vec::from_iter(cases.iter().map(|case| std::ptr::from_ref(case.finding)));
    let mut outcomes = Vec::from_iter(places.into_iter().zip(written));
    for entry in rows.iter_mut().flatten().map(|result| &mut result.entry) {
        for finding in &mut entry.findings {
            let index = outcomes.iter().position(|&(place, _)| std::ptr::eq(place, finding));
            match index.map(|index| outcomes.swap_remove(index).1) {
                Some(Ok(reproducer)) => finding.reproducer = Some(reproducer.into()),
                Some(Err(error)) => {
                    results.reject(&entry.subject, format!("cannot write its report: {error}"))
                }
                None => {}
            }
        }
    }
}

/// Lists the reports, for a summary that shows no finding in full.
pub fn print(rows: &[Vec<DriverResult>]) {
    let findings = rows.iter().flatten().flat_map(|result| &result.entry.findings);
    let row =
        |written: &Reproducer| vec![format!("  {}", written.report), reproducer::outcome(written)];
    let mut listed =
        Vec::from_iter(findings.filter_map(|found| found.reproducer.as_deref().map(row)));
    listed.sort();
    if !listed.is_empty() {
        say!("\nReports to paste, and what the C program in each does:\n{}", table(listed));
    }
}
