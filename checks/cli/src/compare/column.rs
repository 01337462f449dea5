//! All that the results say of one version of one driver.

use crate::causes::Cause;
use crate::releases::Identity;
use crate::schema::saved::{Document, Entry, Finding};
use crate::verdict::Verdict;
use std::collections::BTreeMap;
use tenure_model::{Api, Rule, Stance};

pub struct Column<'a> {
    pub name: &'a str,
    pub version: &'a str,
    /// Each file that has results of it, with those results.
    pub runs: Vec<(&'a Document, Vec<&'a Entry>)>,
}

/// What is known of one rule on one driver.
pub enum Cell<'a> {
    Broken(Fault<'a>),
    /// One of the rule's scenarios ended in another fault or was cut short.
    Undecided(&'a Entry),
    Kept,
    NotTested,
}

/// How firm a finding is, the firmest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Firm,
    /// The run had settled an open question, without which it might be only disputed.
    UnderReading,
    Disputed,
}

/// The findings that have one cause, smallest scenario first.
#[derive(Clone)]
pub struct Fault<'a> {
    pub certainty: Certainty,
    pub finding: &'a Finding,
    pub subjects: Vec<&'a str>,
}

impl Certainty {
    fn of(entry: &Entry, finding: &Finding) -> Certainty {
        match finding.disputed {
            true => Certainty::Disputed,
            false if entry.readings.is_empty() => Certainty::Firm,
            false => Certainty::UnderReading,
        }
    }
}

impl<'a> Column<'a> {
    /// In the order in which the drivers first appear.
    pub fn all(documents: &'a [Document]) -> Vec<Column<'a>> {
        let mut columns: Vec<Column> = Vec::new();
        for document in documents {
            for entry in &document.results {
                let Some((name, version)) = identity(entry) else { continue };
                let index = columns
                    .iter()
                    .position(|column| (column.name, column.version) == (name, version));
                let index = index.unwrap_or_else(|| {
                    columns.push(Column { name, version, runs: Vec::new() });
                    columns.len() - 1
                });
                match columns[index].runs.last_mut().filter(|run| std::ptr::eq(run.0, document)) {
                    Some((_, entries)) => entries.push(entry),
                    None => columns[index].runs.push((document, vec![entry])),
                }
            }
        }
        columns
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.runs.iter().flat_map(|(_, entries)| entries.iter().copied())
    }

    pub fn of_subject(&self, subject: &str) -> impl Iterator<Item = &'a Entry> {
        self.entries().filter(move |entry| subject_of(entry) == subject)
    }

    pub fn has_run(&self, api: Api) -> bool {
        self.entries()
            .any(|entry| entry.api() == Some(api) && entry.verdict != Verdict::Unsupported)
    }

    /// Its faults in the scenarios of `api`, or of all. Those that are only disputed come last.
    pub fn faults(&self, api: Option<Api>) -> Vec<Fault<'a>> {
        let entries = self.entries().filter(|entry| api.is_none() || entry.api() == api);
        let mut found: Vec<_> = (entries.flat_map(|entry| {
            let findings = entry.findings.iter().filter(|finding| finding.blames_driver());
            findings.map(move |finding| (subject_of(entry), Certainty::of(entry, finding), finding))
        }))
        .collect();
        found.sort_by_cached_key(|&(subject, ..)| (size(subject), subject));
        let mut faults = BTreeMap::new();
        for (subject, certainty, finding) in found {
            let key = (certainty, Cause::of_saved(finding));
            let fault =
                faults.entry(key).or_insert(Fault { certainty, finding, subjects: Vec::new() });
            if !fault.subjects.contains(&subject) {
                fault.subjects.push(subject);
            }
        }
        faults.into_values().collect()
    }

    /// `faults` are its own for `api`, and `scenarios` those that show the rule.
    pub fn cell(&self, rule: Rule, api: Api, faults: &[Fault<'a>], scenarios: &[&str]) -> Cell<'a> {
        let faults = faults.iter().filter(|fault| fault.finding.rule == rule.name());
        if let Some(fault) = faults.min_by_key(|fault| (fault.certainty, size(fault.subjects[0]))) {
            return Cell::Broken(fault.clone());
        }
        // The rules about any call have OpenCL's scenarios, but every run of another API tests them.
        let is_general = api != Api::OpenCl && rule.concerns(Api::OpenCl);
        let tests = |entry: &&Entry| {
            entry.verdict != Verdict::Unsupported
                && entry.api() == Some(api)
                && (scenarios.contains(&subject_of(entry))
                    || is_general && entry.verdict == Verdict::Allowed)
                && entry.semantics().is_some_and(|semantics| semantics.stance(rule) != Stance::Off)
        };
        match self.entries().filter(tests).max_by_key(|entry| entry.verdict) {
            Some(entry) if entry.verdict > Verdict::Disputed => Cell::Undecided(entry),
            Some(_) => Cell::Kept,
            None => Cell::NotTested,
        }
    }
}

/// The name and the version, neither repeating the other. libfabric may give one provider under
/// several names, so there the one that it gave counts.
fn identity(entry: &Entry) -> Option<(&str, &str)> {
    let name = entry.provider.as_ref().or(entry.driver.as_ref())?;
    let version = entry.driver_version.as_deref().unwrap_or_default();
    let name = Identity { name, version }.family();
    let named = version.split_once(' ').filter(|(first, _)| first.eq_ignore_ascii_case(name));
    Some((name, named.map_or(version, |(_, rest)| rest)))
}

/// A built-in scenario has one name, also when it was given as a file of the checkout.
pub fn subject_of(entry: &Entry) -> &str {
    let in_suite = entry.subject.rsplit_once("spec/scenarios/").map(|(_, name)| name);
    in_suite.filter(|name| tenure_spec::scenario(name).is_some()).unwrap_or(&entry.subject)
}

/// The number of a built-in scenario's calls. Any other comes after those, which everyone has.
fn size(subject: &str) -> usize {
    let scenario =
        tenure_spec::scenario(subject).and_then(|file| tenure_scenario::parse(file.text).ok());
    scenario.map_or(usize::MAX, |scenario| scenario.sites.len())
}
