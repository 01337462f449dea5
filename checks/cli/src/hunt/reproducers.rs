//! Writes a C program and a report beside each scenario that a hunt has saved.

use crate::files;
use crate::reproducer::{self, BUDGET, Case, Trial};
use crate::results::Results;
use crate::schema::Entry;
use std::collections::BTreeMap;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use tenure_drivers::Probed;

/// How many programs are tried at once while the hunt goes on.
const MEANWHILE: usize = 2;
/// What is left when the hunt ends gets a quarter as long as the hunt took, and at least this.
const LEAST_AFTERWARDS: Duration = Duration::from_secs(5);

/// Tries programs while the hunt goes on, so that few are left for afterwards. It writes nothing
/// until the end, since a smaller scenario may yet take a file's place.
#[derive(Default)]
pub struct Reproducers {
    /// By the text of the scenario and its file.
    trials: BTreeMap<(String, String), JoinHandle<Option<Trial>>>,
}

fn key(entry: &Entry) -> Option<(String, String)> {
    Some((entry.shrunk.as_ref()?.scenario.clone(), entry.subject.clone()))
}

impl Reproducers {
    /// Begins with those of the findings so far that there is room for.
    pub fn advance<'a>(&mut self, entries: impl Iterator<Item = &'a Entry>, on: &Probed) {
        for (key, entry) in entries.filter_map(|entry| Some((key(entry)?, entry))) {
            let running = self.trials.values().filter(|trial| !trial.is_finished()).count();
            if running < MEANWHILE && !self.trials.contains_key(&key) {
                let (entry, on, deadline) =
                    (entry.clone(), on.clone(), Instant::now() + BUDGET / 4);
                let verify = move || Some(reproducer::verify(&case(&entry, &on)?, deadline));
                self.trials.insert(key, thread::spawn(verify));
            }
        }
    }

    /// Tries the rest, after a hunt that took so long, and writes the files of all.
    pub fn attach(
        mut self,
        entries: Vec<&mut Entry>,
        on: &Probed,
        took: Duration,
        results: &mut Results,
    ) {
        let deadline = Instant::now() + (took / 4).clamp(LEAST_AFTERWARDS, BUDGET);
        let is_begun =
            |entry: &&mut Entry| key(entry).is_some_and(|key| self.trials.contains_key(&key));
        let (begun, rest): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_begun);
        let cases = Vec::from_iter(rest.iter().map(|entry| case(entry, on)));
        let has_case = Vec::from_iter(cases.iter().map(Option::is_some));
        let written = reproducer::write_all(&Vec::from_iter(cases.into_iter().flatten()), deadline);
        let rest = rest.into_iter().zip(has_case).filter_map(|(entry, has)| has.then_some(entry));
        let mut outcomes = Vec::from_iter(rest.zip(written));
        for entry in begun {
            let trial = key(entry).and_then(|key| finished(self.trials.remove(&key)?));
            let written =
                trial.and_then(|trial| Some(reproducer::write(&case(entry, on)?, &trial)));
            outcomes.extend(written.map(|written| (entry, written)));
        }
        // These are of scenarios that have been replaced. Their programs must not outlive the command.
        self.trials.into_values().for_each(|trial| _ = finished(trial));
        for (entry, written) in outcomes {
            match written {
                Ok(reproducer) => entry.findings[0].reproducer = Some(reproducer.into()),
                Err(error) => {
                    results.reject(&entry.subject, format!("cannot write its report: {error}"))
                }
            }
        }
    }
}

fn finished(trial: JoinHandle<Option<Trial>>) -> Option<Trial> {
    trial.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn case<'a>(entry: &'a Entry, on: &'a Probed) -> Option<Case<'a>> {
    // The built-in driver has no vendor, and no C program can load it.
    on.driver.library.as_ref()?;
    let (path, found) = (Path::new(&entry.subject), &entry.shrunk.as_ref()?.scenario);
    let stem = Some(path.with_extension("")).filter(|stem| !reproducer::is_verified(stem, on))?;
    // The finding's lines are the file's, but an earlier hunt's file may hold another scenario.
    let saved = tenure_scenario::parse(str::from_utf8(&files::read(path).ok()?).ok()?).ok();
    let saved = saved.filter(|saved| saved.to_string() == *found);
    let scenario = saved.or_else(|| tenure_scenario::parse(found).ok())?;
    Some(Case { on, entry, finding: entry.findings.first()?, scenario, stem })
}
