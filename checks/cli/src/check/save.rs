//! Writes the explorer's schedules as traces.

use super::report::Report;
use crate::files::{self, TRACE};
use crate::traces;
use anyhow::Context;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub struct Saver {
    directory: PathBuf,
    /// How many scenarios have had each file stem, so that none overwrites another's traces.
    stems: HashMap<String, usize>,
}

/// Whether a file's name is of the form that schedules are saved under.
pub fn is_saved(name: &str) -> bool {
    let mut parts = name.rsplit('.');
    parts.next() == Some(TRACE)
        && parts.next().is_some_and(|number| number.parse::<usize>().is_ok())
        && parts.next().is_some()
}

impl Saver {
    pub fn new(directory: &Path) -> anyhow::Result<Saver> {
        std::fs::create_dir_all(directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
        Ok(Saver { directory: directory.to_owned(), stems: HashMap::new() })
    }

    /// Writes `STEM.N.jsonl` for the report's outcome number `N`.
    pub fn save(&mut self, report: &Report) -> anyhow::Result<()> {
        let stem = self.unique_stem(report.subject);
        for (index, allowed) in report.exploration.outcomes.iter().enumerate() {
            let (mut header, records) =
                tenure_explore::schedule(report.scenario, report.semantics, &allowed.witness);
            header.scenario = Some(report.subject.to_owned());
            let path = self.directory.join(format!("{stem}.{}.{TRACE}", index + 1));
            traces::save(&path, &header, &records)?;
            say!("saved {}: {}", path.display(), report.watch.describe(&allowed.outcome));
        }
        Ok(())
    }

    fn unique_stem(&mut self, subject: &str) -> String {
        let stem = files::stem(subject);
        let uses = self.stems.entry(stem.clone()).or_default();
        *uses += 1;
        if *uses == 1 { stem } else { format!("{stem}~{uses}") }
    }
}
