//! Prints each finding once, over any number of runs.

use crate::findings::{self, Quota, Row};
use crate::reports::expect::Baseline;
use crate::results::Results;
use crate::schema::{Entry, Finding};
use crate::terminal::Stream;
use std::collections::{BTreeMap, HashMap};
use tenure_model::Rule;

pub struct Printer {
    /// What `--expect` lists.
    pub baseline: Option<Baseline>,
    quota: Quota,
    /// The count with which each finding was last printed.
    printed: HashMap<Identity, u64>,
    /// Those of the current run that may yet be withdrawn.
    provisional: Vec<Finding>,
}

/// Equal for findings that a result would merge.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    rule: Rule,
    question: Option<&'static str>,
    is_warning: bool,
    call: Option<&'static str>,
    test: Option<String>,
    /// Its own, then those of the other parties that tell one fault from another.
    sites: Vec<Option<String>>,
}

impl Identity {
    /// That of the same finding, were it no warning.
    pub fn proved(&self) -> Identity {
        Identity { is_warning: false, ..self.clone() }
    }

    pub fn of(finding: &Finding) -> Identity {
        let sites = finding.sites.as_ref();
        let others = finding.related.iter().filter(|_| finding.rule.guards_contents());
        let others = others.map(|other| match other.file.as_ref().zip(other.line) {
            Some((file, line)) => Some(format!("{file}:{line}")),
            None => other.at.0.first().map(ToString::to_string),
        });
        let own = sites.and_then(|sites| sites.site.as_ref()).map(ToString::to_string);
        Identity {
            rule: finding.rule,
            question: finding.question,
            is_warning: finding.warning,
            call: finding.call,
            test: sites.and_then(|sites| sites.test.clone()),
            sites: [own].into_iter().chain(others).collect(),
        }
    }
}

impl Printer {
    pub fn new(results: &Results) -> Printer {
        let (quota, printed, provisional) = Default::default();
        Printer { baseline: results.baseline().cloned(), quota, printed, provisional }
    }

    pub fn has_printed(&self) -> bool {
        !self.printed.is_empty()
    }

    /// Prints those of the findings that are new, and that there is room for. It gives them too.
    pub fn print<'a>(&mut self, findings: &'a [Finding], is_provisional: bool) -> Vec<&'a Finding> {
        self.print_new(&Entry::default(), findings, is_provisional).0
    }

    fn print_new<'a>(
        &mut self,
        entry: &Entry,
        findings: &'a [Finding],
        is_provisional: bool,
    ) -> (Vec<&'a Finding>, BTreeMap<Rule, usize>) {
        let is_new = |finding: &&Finding| !self.printed.contains_key(&Identity::of(finding));
        let (shown, omitted) = self.quota.select(findings.iter().filter(is_new).collect());
        for &finding in &shown {
            let mut headline = findings::headline(entry, finding);
            let mut rows = findings::rows(entry, finding);
            if is_provisional {
                headline.insert_str(0, "provisional ");
                rows.push(("status", "later calls may withdraw it or prove it".to_owned()));
                self.provisional.push(finding.clone());
            }
            findings::print_paragraph(&headline, rows, Stream::Error);
            self.printed.insert(Identity::of(finding), count(finding));
        }
        (shown, omitted)
    }

    /// Prints what a run's result adds to all that has been printed.
    pub fn conclude(&mut self, entry: &Entry) {
        self.settle(entry);
        for finding in &entry.findings {
            let printed = self.printed.get_mut(&Identity::of(finding));
            if let Some(printed) = printed.filter(|printed| **printed < count(finding)) {
                *printed = count(finding);
                recall(Some("repeated"), finding, None);
            }
        }
        let (_, omitted) = self.print_new(entry, &entry.findings, false);
        findings::print_rest(entry, omitted, Stream::Error);
    }

    /// Says what has become of the provisional findings of a run that has ended.
    pub fn settle(&mut self, entry: &Entry) {
        let finals: HashMap<_, _> =
            entry.findings.iter().map(|finding| (Identity::of(finding), finding)).collect();
        for early in std::mem::take(&mut self.provisional) {
            let identity = Identity::of(&early);
            let proved = identity.proved();
            let outcomes = [(&identity, "stands"), (&proved, "is proved")];
            match outcomes.iter().find_map(|&(key, how)| Some((key, *finals.get(key)?, how))) {
                Some((key, finding, how)) => {
                    recall(None, finding, Some(format!("the provisional finding above {how}")));
                    self.printed.insert(key.clone(), count(finding));
                }
                None => {
                    let why = "later calls have cleared it, or a firm finding has taken its place";
                    recall(Some("withdrawn"), &early, Some(why.to_owned()));
                }
            }
            // Another run may find it again.
            if !finals.contains_key(&identity) {
                self.printed.remove(&identity);
            }
        }
    }
}

fn count(finding: &Finding) -> u64 {
    finding.sites.as_ref().map_or(1, |sites| sites.count)
}

/// Names a finding in brief, under `word` or else under its own verdict.
pub fn recall(word: Option<&str>, finding: &Finding, status: Option<String>) {
    let mut headline = findings::headline(&Entry::default(), finding);
    if let Some(word) = word {
        headline.replace_range(..finding.kind().len(), word);
    }
    let sites = finding.sites.as_ref();
    let rows = [
        ("at", sites.and_then(|sites| sites.site.as_ref()).map(ToString::to_string)),
        ("test", sites.and_then(|sites| sites.test.clone())),
        ("status", status),
    ];
    let rows: Vec<Row> =
        rows.into_iter().filter_map(|(label, text)| Some((label, text?))).collect();
    findings::print_paragraph(&headline, rows, Stream::Error);
}
