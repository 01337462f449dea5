//! `--expect`: tells new findings from those of an earlier run. It changes no verdict.

use crate::releases::Identity;
use crate::schema::saved::Document;
use crate::schema::{Entry, Finding};
use crate::terminal::{counted, note, print_error};
use crate::verdict::Verdict;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Component, Path, PathBuf};
use tenure_drivers::Probed;

/// What earlier runs have found on each subject that they could run.
#[derive(Clone)]
pub struct Baseline {
    runs: BTreeMap<Run, Allowances>,
    /// The name and version of each driver in them.
    drivers: BTreeSet<(String, String)>,
    /// The same for the drivers of this command, if it has several.
    present: Vec<(String, String)>,
    files: Vec<PathBuf>,
    /// A line for each expected finding that the results marked so far lack.
    unseen: Vec<String>,
}

type Allowances = BTreeMap<Key, Allowance>;

/// What makes findings alike. Lines move and drivers are upgraded, so neither counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    rule: String,
    call: Option<String>,
    /// The name of a recorded program's source file.
    file: Option<String>,
}

/// How many like findings there were, and how many of those were neither disputed nor warnings.
#[derive(Clone, Copy, Default)]
struct Allowance {
    all: usize,
    firm: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    subject: PathBuf,
    driver: Option<String>,
}

impl Run {
    fn new(subject: &str, driver: Option<&String>) -> Run {
        let subject = Path::new(subject).components().filter(|&part| part != Component::CurDir);
        Run { subject: subject.collect(), driver: driver.cloned() }
    }
}

impl Key {
    fn new(rule: &str, call: Option<&str>, file: Option<&str>) -> Key {
        // Builds in different directories give one file different paths.
        let file = file.and_then(|file| Some(Path::new(file).file_name()?.display().to_string()));
        Key { rule: rule.to_owned(), call: call.map(str::to_owned), file }
    }

    fn of(finding: &Finding) -> Key {
        let file = finding.sites.as_ref().and_then(|sites| sites.file.as_deref());
        Key::new(finding.rule.name(), finding.call, file)
    }
}

impl Allowance {
    /// Whether there is room for a finding, which then takes it.
    fn admits(&mut self, finding: &Finding) -> bool {
        let has_room = self.all > 0 && (!finding.is_firm() || self.firm > 0);
        if has_room {
            self.all -= 1;
            self.firm -= usize::from(finding.is_firm());
        }
        has_room
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.subject.display())?;
        self.driver.iter().try_for_each(|driver| write!(f, " on {driver}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place: Vec<_> = self.call.iter().chain(&self.file).map(String::as_str).collect();
        match place[..] {
            [] => write!(f, "{}", self.rule),
            _ => write!(f, "{} ({})", self.rule, place.join(", ")),
        }
    }
}

impl Baseline {
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Baseline> {
        let (mut runs, mut drivers) = (BTreeMap::<Run, Allowances>::new(), BTreeSet::new());
        for path in paths {
            let entries = Document::read(path)?.results.into_iter();
            for entry in entries.filter(|entry| entry.verdict != Verdict::Unsupported) {
                let version = entry.driver_version.unwrap_or_default();
                drivers.extend(entry.driver.clone().map(|name| (name, version)));
                let known =
                    runs.entry(Run::new(&entry.subject, entry.driver.as_ref())).or_default();
                let mut counts = Allowances::new();
                for old in entry.findings.iter().filter(|old| !old.claimed) {
                    let key = Key::new(&old.rule, old.call.as_deref(), old.file.as_deref());
                    let count = counts.entry(key).or_default();
                    count.all += 1;
                    count.firm += usize::from(!old.disputed && !old.warning);
                }
                for (key, Allowance { all, firm }) in counts {
                    let most = known.entry(key).or_default();
                    *most = Allowance { all: most.all.max(all), firm: most.firm.max(firm) };
                }
            }
        }
        Ok(Baseline {
            runs,
            drivers,
            present: Vec::new(),
            files: paths.to_vec(),
            unseen: Vec::new(),
        })
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Keeps one release's findings from excusing those of another that runs beside it.
    pub fn set_present(&mut self, drivers: &[Probed]) {
        let identity =
            |on: &Probed| (on.driver.name.clone(), on.capabilities.driver_version.clone());
        self.present = drivers.iter().map(identity).collect();
    }

    /// What the earlier runs call an entry's driver, if they have it.
    fn name_of(&self, entry: &Entry) -> Option<String> {
        let version = entry.driver_version.as_deref().unwrap_or_default();
        let saved = self.drivers.iter().map(|(name, version)| Identity { name, version });
        let present = self.present.iter().map(|(name, version)| Identity { name, version });
        let own = Identity { name: entry.driver.as_ref()?, version };
        own.name_among(saved, &Vec::from_iter(present)).map(str::to_owned)
    }

    /// Whether a finding of a run in progress is expected. If so, it uses up what it matches.
    pub fn take(&mut self, subject: &str, driver: Option<&str>, finding: &Finding) -> bool {
        let known = self.runs.get_mut(&Run::new(subject, driver.map(str::to_owned).as_ref()));
        let room = known.and_then(|known| known.get_mut(&Key::of(finding)));
        room.is_some_and(|room| room.admits(finding))
    }

    /// Marks the findings that are expected, and notes the expected ones that the entry lacks.
    pub fn mark(&mut self, entry: &mut Entry) {
        let run = Run::new(&entry.subject, entry.driver.as_ref());
        let driver = self.name_of(entry);
        let is_known = driver.is_some() || entry.driver.is_none();
        let earlier = self.runs.get(&Run { driver, ..run.clone() }).filter(|_| is_known);
        let mut left = earlier.cloned().unwrap_or_default();
        entry.is_newly_unsupported = entry.verdict == Verdict::Unsupported && earlier.is_some();
        let mut findings: Vec<_> =
            entry.findings.iter_mut().filter(|finding| !finding.claimed).collect();
        // A disputed finding or a warning must not use up the allowance that a firm one needs.
        findings.sort_by_key(|finding| !finding.is_firm());
        for finding in findings {
            let room = left.get_mut(&Key::of(finding));
            finding.expected = Some(room.is_some_and(|room| room.admits(finding)));
        }
        let unseen = left.iter().filter(|(_, room)| entry.reason.is_none() && room.all > 0);
        self.unseen.extend(unseen.map(|(key, _)| format!("not seen: {key} in {run}")));
    }

    /// Says which findings of the marked entries are new, and which expected ones have gone.
    pub fn print_summary(&self, entries: &[Entry]) {
        let (mut expected, mut new) = (0, Vec::new());
        for entry in entries {
            let run = Run::new(&entry.subject, entry.driver.as_ref());
            if entry.is_newly_unsupported {
                print_error(&format!("no longer supported: {run}"));
            }
            for finding in entry.findings.iter().filter(|finding| !finding.claimed) {
                match finding.expected {
                    Some(true) => expected += 1,
                    _ => new.push(format!("new {}: {} in {run}", finding.kind(), Key::of(finding))),
                }
            }
        }
        self.unseen.iter().chain(&new).for_each(|line| print_error(line));
        let strangers = entries.iter().filter(|entry| self.name_of(entry).is_none());
        for driver in BTreeSet::from_iter(strangers.filter_map(|entry| entry.driver.as_ref())) {
            note(&format!("the expected results have none on a driver named {driver}"));
        }
        let (new, gone) = (counted(new.len(), "new finding"), self.unseen.len());
        note(&format!("{new}, {expected} expected, {gone} expected and not seen"));
    }
}
