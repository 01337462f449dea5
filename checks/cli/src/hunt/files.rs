//! The files that a hunt writes. It never overwrites one that it did not write itself.

use crate::drivers::unique;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Makes the directory, and sees that files can be written in it.
pub fn prepare(directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    tempfile::tempfile_in(directory).map(drop)
}

/// Writes a new file. Other hunts may be writing to the same directory.
pub fn create(directory: &Path, stem: &str, text: &str) -> io::Result<PathBuf> {
    let path = |stem: &str| directory.join(format!("{stem}.scenario"));
    loop {
        let path = path(&unique(stem, |stem| path(stem).symlink_metadata().is_ok()));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => return file?.write_all(text.as_bytes()).map(|()| path),
        }
    }
}
