//! `hunt --expect`: the faults that earlier hunts and replays have found in the driver.

use crate::releases::Identity;
use crate::schema::saved::{Document, Entry, Finding, Frame};
use crate::terminal::note;
use crate::verdict::Verdict;
use crate::{files, inputs};
use std::path::{Path, PathBuf};
use tenure_drivers::Probed;
use tenure_hunt::{Fingerprint, Symptom, has_many_causes, site};
use tenure_model::Rule;
use tenure_scenario::Scenario;

/// One finding of an earlier run.
pub struct Expected {
    pub subject: String,
    pub scenario: Option<Scenario>,
    pub is_minimal: bool,
    pub fingerprint: Fingerprint,
}

pub fn read(paths: &[PathBuf], on: &Probed) -> anyhow::Result<Vec<Expected>> {
    let own = Identity { name: &on.driver.name, version: &on.capabilities.driver_version };
    let mut expected = Vec::new();
    for path in paths {
        let mut entries = Document::read(path)?.results;
        entries.retain(|entry| entry.verdict != Verdict::Unsupported);
        let Some(name) = own.name_among(entries.iter().filter_map(identity), &[]) else {
            note(&format!("{} has no results on a driver named {}", path.display(), own.name));
            continue;
        };
        for entry in entries.iter().filter(|entry| entry.driver.as_deref() == Some(name)) {
            expected.extend(findings(entry, path, own));
        }
    }
    // A failure goes to the first that fits, and a smaller scenario says more of its cause.
    expected.sort_by_key(|known| known.scenario.as_ref().map_or(usize::MAX, |own| own.sites.len()));
    Ok(expected)
}

fn identity(entry: &Entry) -> Option<Identity<'_>> {
    let version = entry.driver_version.as_deref().unwrap_or_default();
    Some(Identity { name: entry.driver.as_deref()?, version })
}

fn findings(entry: &Entry, document: &Path, on: Identity) -> Vec<Expected> {
    // Another release has its code elsewhere.
    let is_same_release = entry.driver_version.as_deref() == Some(on.version);
    let mut expected = Vec::new();
    for finding in entry.findings.iter().filter(|finding| finding.blames_driver()) {
        let Some(rule) = Rule::from_name(&finding.rule) else { continue };
        let scenario = scenario(entry, document);
        if scenario.is_none() && has_many_causes(rule) {
            note(&format!(
                "{} cannot be read, so its {rule} will not be recognised",
                entry.subject
            ));
        }
        let symptom = Symptom::new(rule, finding.disputed, &finding.seen);
        let site = site_of(rule, finding).filter(|_| is_same_release);
        let fingerprint = Fingerprint::new(symptom, site, scenario.as_ref());
        let (subject, is_minimal) = (entry.subject.clone(), entry.minimal);
        expected.push(Expected { subject, scenario, is_minimal, fingerprint });
    }
    expected
}

fn site_of(rule: Rule, finding: &Finding) -> Option<String> {
    let frames = |stack: &[Frame]| Vec::from_iter(stack.iter().map(Into::into));
    let stacks = finding.threads.iter().map(|group| frames(&group.stack));
    site::of(rule, &finding.seen, || frames(&finding.crash_site), || stacks.collect())
}

/// A hunt's result has its text. A replay's names a file, here or beside the results, or a built-in one.
fn scenario(entry: &Entry, document: &Path) -> Option<Scenario> {
    let subject = Path::new(&entry.subject);
    let file = |path: &Path| {
        String::from_utf8(files::read(Some(path).filter(|path| path.is_file())?).ok()?).ok()
    };
    let text = (entry.scenario.clone())
        .or_else(|| file(subject))
        .or_else(|| file(&document.parent()?.join(subject)))
        .or_else(|| Some(inputs::built_in(subject).ok()?.text))?;
    tenure_scenario::parse(&text).ok()
}
