//! The directory of findings, which has one file for each cause, whichever hunt has written it.

use super::heading::{self, Saved};
use crate::files::{self, SCENARIO, unique};
use crate::outputs;
use rustix::fs::{FlockOperation, flock};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use tenure_drivers::Probed;
use tenure_hunt::Cause;

pub struct Directory<'a> {
    path: &'a Path,
    on: &'a Probed,
}

/// The file that a cause has.
pub enum Kept {
    Written(PathBuf),
    /// Another hunt had saved it.
    Earlier(PathBuf, Box<Saved>),
}

impl<'a> Directory<'a> {
    /// Makes it, and sees that files can be written in it.
    pub fn prepare(path: &'a Path, on: &'a Probed) -> io::Result<Directory<'a>> {
        files::prepare_directory(path)?;
        Ok(Directory { path, on })
    }

    fn driver(&self) -> String {
        files::plain(&self.on.driver.name)
    }

    pub fn stem(&self, cause: &Cause) -> String {
        format!("{}.{}", cause.finding.rule, self.driver())
    }

    /// Saves a cause as `text`, unless it has a file. A longer scenario is replaced if it is `own`,
    /// or if its shrinking was cut short and nobody has edited it.
    pub fn keep(&self, cause: &Cause, text: &str, own: Option<&Path>) -> io::Result<Kept> {
        // Some network file systems have no locks. Two hunts may then save one cause at one moment.
        let _lock =
            File::open(self.path).inspect(|held| _ = flock(held, FlockOperation::LockExclusive));
        let fingerprint = cause.fingerprint();
        let is_own = |path: &Path| Some(path) == own;
        let mut same = self.saved()?;
        same.retain(|(path, saved)| is_own(path) || saved.fingerprint.is_same_cause(&fingerprint));
        let (worse, mut better): (Vec<_>, Vec<_>) = same.into_iter().partition(|(path, saved)| {
            (is_own(path) || saved.is_cut_short)
                && saved.is_untouched
                && saved.scenario.sites.len() > cause.scenario.sites.len()
        });
        better.sort_by_key(|(_, saved)| saved.scenario.sites.len());
        let stem = self.stem(cause);
        let has_its_name = |(path, _): &&(PathBuf, Saved)| files::stem(path).starts_with(&stem);
        let kept = match (better.into_iter().next(), worse.iter().find(has_its_name)) {
            (Some((path, saved)), _) => Kept::Earlier(path, saved.into()),
            (None, Some((path, _))) => {
                outputs::save(path, text).map(|()| Kept::Written(path.clone()))?
            }
            (None, None) => Kept::Written(self.create(&stem, text)?),
        };
        for (path, _) in worse.iter().filter(|(path, _)| is_own(path) && path != kept.path()) {
            fs::remove_file(path)?;
        }
        Ok(kept)
    }

    /// The files that hunts on this driver have saved, in the order of their names.
    fn saved(&self) -> io::Result<Vec<(PathBuf, Saved)>> {
        let driver = self.driver();
        let is_named = |path: &Path| {
            let stem = files::stem(path);
            let number = stem.rsplit('.').next().and_then(|last| last.strip_prefix(&driver));
            files::has_extension(path, &[SCENARIO])
                && number
                    .is_some_and(|number| number.chars().all(|c| c == '-' || c.is_ascii_digit()))
        };
        let mut paths =
            Vec::from_iter(fs::read_dir(self.path)?.flatten().map(|entry| entry.path()));
        paths.retain(|path| is_named(path) && path.is_file());
        paths.sort();
        let read = |path: PathBuf| {
            let saved = heading::read(&String::from_utf8(files::read(&path).ok()?).ok()?, self.on)?;
            Some((path, saved))
        };
        Ok(paths.into_iter().filter_map(read).collect())
    }

    fn create(&self, stem: &str, text: &str) -> io::Result<PathBuf> {
        let path = |stem: &str| self.path.join(format!("{stem}.{SCENARIO}"));
        loop {
            let path = path(&unique(stem, |stem| path(stem).symlink_metadata().is_ok()));
            match outputs::draft(&path, text)?.persist_noclobber(&path) {
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {}
                written => return Ok(written.map(|_| path)?),
            }
        }
    }
}

impl Kept {
    pub fn path(&self) -> &PathBuf {
        let (Kept::Written(path) | Kept::Earlier(path, _)) = self;
        path
    }
}
