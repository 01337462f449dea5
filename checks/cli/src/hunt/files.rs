//! The files that a hunt writes. It never overwrites one that it did not write itself.

use crate::files::unique;
use crate::outputs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Makes the directory, and sees that files can be written in it.
pub fn prepare(directory: &Path) -> io::Result<()> {
    std::fs::create_dir_all(directory)?;
    tempfile::tempfile_in(directory).map(drop)
}

/// Writes a new file. Other hunts may be writing to the same directory.
pub fn create(directory: &Path, stem: &str, text: &str) -> io::Result<PathBuf> {
    let path = |stem: &str| directory.join(format!("{stem}.scenario"));
    loop {
        let path = path(&unique(stem, |stem| path(stem).symlink_metadata().is_ok()));
        match outputs::draft(&path, text)?.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {}
            written => return Ok(written.map(|_| path)?),
        }
    }
}
