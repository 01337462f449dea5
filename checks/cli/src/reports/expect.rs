//! `--expect`: tells new findings from those of an earlier run. It changes no verdict.

use crate::results::{Entry, Finding};
use crate::saved::Document;
use crate::terminal::{counted, note, print_error};
use crate::verdict::Verdict;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Component, Path, PathBuf};

/// The findings of earlier runs, each with whether it was never worse than disputed.
pub struct Baseline(BTreeMap<Key, bool>);

/// What makes two findings the same. Lines move and drivers are upgraded, so neither counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    run: Run,
    rule: String,
    /// Where in a recorded program it is: the function called, and the file that calls it.
    site: Option<(Option<String>, String)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    subject: PathBuf,
    driver: Option<String>,
}

impl Run {
    fn new(subject: &str, driver: Option<&String>) -> Run {
        let subject = Path::new(subject).components().filter(|&it| it != Component::CurDir);
        Run { subject: subject.collect(), driver: driver.cloned() }
    }
}

impl Key {
    fn new(run: &Run, rule: &str, call: Option<&str>, file: Option<&str>) -> Key {
        // Builds in different directories give one file different paths.
        let name = file.and_then(|file| Path::new(file).file_name());
        let site = name.map(|name| (call.map(str::to_owned), name.display().to_string()));
        Key { run: run.clone(), rule: rule.to_owned(), site }
    }

    fn of(run: &Run, finding: &Finding) -> Key {
        let file = finding.sites.as_ref().and_then(|sites| sites.file.as_deref());
        Key::new(run, finding.rule.name(), finding.call, file)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}", self.rule, self.run.subject.display())?;
        self.site.iter().try_for_each(|(_, file)| write!(f, " ({file})"))?;
        self.run.driver.iter().try_for_each(|driver| write!(f, " on {driver}"))
    }
}

impl Baseline {
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Baseline> {
        let mut known = BTreeMap::new();
        for path in paths {
            for entry in Document::read(path)?.results {
                let run = Run::new(&entry.subject, entry.driver.as_ref());
                for old in entry.findings.iter().filter(|it| !it.claimed) {
                    let key = Key::new(&run, &old.rule, old.call.as_deref(), old.file.as_deref());
                    *known.entry(key).or_insert(true) &= old.disputed;
                }
            }
        }
        Ok(Baseline(known))
    }

    /// Marks the findings that are expected, and says which are new and which have gone.
    pub fn compare(&self, entries: &mut [Entry]) {
        let (mut expected, mut new) = (0, Vec::new());
        let (mut judged, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for entry in entries {
            let run = Run::new(&entry.subject, entry.driver.as_ref());
            for finding in entry.findings.iter_mut().filter(|it| !it.claimed) {
                let key = Key::of(&run, finding);
                // What was only disputed does not excuse a plain fault.
                let is_known = self.0.get(&key).is_some_and(|&mild| finding.disputed || !mild);
                finding.expected = Some(is_known);
                match is_known {
                    true => expected += 1,
                    false => new.push(format!("new {}: {key}", finding.verdict())),
                }
                seen.insert(key);
            }
            if entry.reason.is_none() && entry.verdict != Verdict::Unsupported {
                judged.insert(run);
            }
        }
        let gone = self.0.keys().filter(|key| judged.contains(&key.run) && !seen.contains(key));
        let gone: Vec<_> = gone.map(|key| format!("not seen: {key}")).collect();
        gone.iter().chain(&new).for_each(|line| print_error(line));
        note(&format!(
            "{}, {expected} expected, {} expected and not seen",
            counted(new.len(), "new finding"),
            gone.len()
        ));
    }
}
