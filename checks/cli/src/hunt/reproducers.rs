//! Writes a C program and a report beside each scenario that a hunt has saved.

use crate::files;
use crate::reproducer::{self, Case};
use crate::results::Results;
use crate::schema::Entry;
use std::path::Path;
use tenure_drivers::Probed;

/// It runs once the hunt is over, and so takes none of its time.
pub fn attach(mut entries: Vec<&mut Entry>, on: &Probed, results: &mut Results) {
    let with_case = |(index, entry): (usize, _)| Some((index, case(entry, on)?));
    let all = entries.iter().map(|entry| &**entry).enumerate();
    let (indices, cases): (Vec<usize>, Vec<Case>) = all.filter_map(with_case).unzip();
    for (index, written) in indices.into_iter().zip(reproducer::write_all(&cases)) {
        match written {
            Ok(reproducer) => entries[index].findings[0].reproducer = Some(reproducer.into()),
            Err(error) => {
                results.reject(&entries[index].subject, format!("cannot write its report: {error}"))
            }
        }
    }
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
