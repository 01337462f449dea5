//! The end of a replay of many scenarios: each driver's findings, grouped by cause.

use super::runs::DriverResult;
use crate::causes::Cause;
use crate::schema::{Entry, Finding};
use crate::terminal::{Stream, counted, table, tally};
use crate::verdict::Verdict;
use crate::{drivers, findings};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use tenure_drivers::Probed;

/// The results of one driver that have a finding with one cause.
pub struct Group<'a> {
    pub cause: Cause,
    /// Each with its first such finding, the one with the fewest calls first.
    pub members: Vec<(&'a DriverResult, &'a Finding)>,
}

/// The firmest first, and among those the most frequent. What a claim predicts is left out.
pub fn groups<'a>(results: &[&'a DriverResult]) -> Vec<Group<'a>> {
    let mut members = BTreeMap::<Cause, Vec<_>>::new();
    for &result in results {
        let mut seen = BTreeSet::new();
        for finding in result.entry.findings.iter().filter(|finding| !finding.claimed) {
            let cause = Cause::of(finding);
            if seen.insert(cause.clone()) {
                members.entry(cause).or_default().push((result, finding));
            }
        }
    }
    let mut groups = Vec::from_iter(members.into_iter().map(|(cause, mut members)| {
        // Of two as short, the one that shows fewer other faults is the clearer.
        members.sort_by_key(|(result, _)| (result.calls, result.entry.findings.len()));
        Group { cause, members }
    }));
    groups.sort_by_key(|group| Reverse((group.finding().verdict(), group.members.len())));
    groups
}

impl<'a> Group<'a> {
    /// The smallest scenario's result.
    pub fn entry(&self) -> &'a Entry {
        &self.members[0].0.entry
    }

    pub fn finding(&self) -> &'a Finding {
        self.members[0].1
    }

    fn row(&self) -> Vec<String> {
        let is_expected = self.members.iter().all(|(_, finding)| finding.expected == Some(true));
        let mark = if is_expected { " (expected)" } else { "" };
        let what = self.cause.describe(self.finding().call) + mark;
        row(&self.finding().kind(), self.members.len(), what, self.entry())
    }
}

fn row(kind: &str, count: usize, what: String, smallest: &Entry) -> Vec<String> {
    vec![format!("  {kind}"), format!("{count:3}"), what, short_name(smallest).to_owned()]
}

/// A built-in scenario is found without its extension.
fn short_name(entry: &Entry) -> &str {
    let name = entry.subject.strip_suffix(".scenario");
    name.filter(|_| tenure_spec::scenario(&entry.subject).is_some()).unwrap_or(&entry.subject)
}

pub fn of_driver<'a>(rows: &'a [Vec<DriverResult>], on: &Probed) -> Vec<&'a DriverResult> {
    let is_its = |result: &&DriverResult| result.entry.driver.as_ref() == Some(&on.driver.name);
    rows.iter().flatten().filter(is_its).collect()
}

/// Under `--expect`, prints one finding of each cause that has a new one. A CI log needs them.
pub fn print_new(rows: &[Vec<DriverResult>], drivers: &[Probed]) {
    for group in drivers.iter().flat_map(|on| groups(&of_driver(rows, on))) {
        let mut members = group.members.into_iter();
        if let Some((result, finding)) = members.find(|(_, found)| found.expected == Some(false)) {
            findings::print_one(&result.entry, finding, Stream::Output);
            say!();
        }
    }
}

pub fn print(rows: &[Vec<DriverResult>], drivers: &[Probed]) {
    drivers.iter().for_each(|on| print_driver(on, &of_driver(rows, on)));
}

pub fn print_next_steps(rows: &[Vec<DriverResult>], drivers: &[Probed]) {
    let mut groups = drivers.iter().flat_map(|on| groups(&of_driver(rows, on)));
    if let Some(command) = groups.find_map(|group| group.finding().reproduce.as_ref()) {
        say!("\nEach row has a cause, how many scenarios show it, and the smallest. To see one:");
        say!("  {command}");
        say!("--report DIR writes a bug report for each fault. --verbose prints every result.");
    }
}

fn print_driver(on: &Probed, results: &[&DriverResult]) {
    let groups = groups(results);
    let verdicts = tally(results.iter().map(|result| result.entry.verdict));
    say!("{} ({}), {verdicts}", on.driver.name, drivers::release(&on.capabilities));

    // A dispute is no fault, so they get one line and leave the screen to those that are.
    let (disputes, faults): (Vec<_>, Vec<_>) =
        groups.iter().partition(|group| group.finding().disputed);
    let mut rows = Vec::from_iter(faults.into_iter().map(Group::row));
    if let Some(first) = disputes.first() {
        let members = || disputes.iter().flat_map(|group| &group.members);
        let subjects = BTreeSet::from_iter(members().map(|(result, _)| &result.entry.subject));
        let questions = BTreeSet::from_iter(members().filter_map(|(_, finding)| finding.question));
        let what = match Vec::from_iter(questions)[..] {
            [question] => format!("the open question {question}"),
            ref several => counted(several.len(), "open question"),
        };
        rows.push(row("disputed", subjects.len(), what, first.entry()));
    }
    let dropped =
        |entry: &Entry| Vec::from_iter(entry.unchecked.iter().map(|check| check.what.clone()));
    rows.extend(shortfalls("unchecked", results, dropped));
    table(rows).lines().for_each(|line| Stream::Output.print_verdict_first(line));

    // A reason is a sentence, which would widen every row.
    let reason = |entry: &Entry| {
        Vec::from_iter(entry.reason.clone().filter(|_| entry.verdict != Verdict::Unsupported))
    };
    for row in shortfalls("inconclusive", results, reason) {
        Stream::Output.print_verdict_first(&row.join("  "));
    }
}

/// A row for each text that `texts` gives of some result.
fn shortfalls(
    kind: &str,
    results: &[&DriverResult],
    texts: impl Fn(&Entry) -> Vec<String>,
) -> Vec<Vec<String>> {
    let mut members = BTreeMap::<String, Vec<&DriverResult>>::new();
    for &result in results {
        for text in texts(&result.entry) {
            members.entry(text).or_default().push(result);
        }
    }
    let row = |(text, members): (String, Vec<&DriverResult>)| {
        let smallest = members.iter().min_by_key(|result| result.calls)?;
        Some(row(kind, members.len(), text, &smallest.entry))
    };
    members.into_iter().filter_map(row).collect()
}
