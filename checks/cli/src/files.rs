//! The names of files, and reading one whole.

use std::io::Read;
use std::path::Path;

pub const SCENARIO: &str = "scenario";
pub const TRACE: &str = "jsonl";

/// The most that is read into memory. The parser holds scenarios to a tighter limit of its own.
const MAX_BYTES: u64 = 16 << 20;

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

pub fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    read_at_most(path, MAX_BYTES)
}

pub fn read_at_most(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
    // A pipe or a device has no length to ask for, so the limit is on the reading.
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(std::io::Error::other(format!("larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// `name`, or else the first of `name-2`, `name-3`... that is not taken.
pub fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2u64..).map(|number| format!("{name}-{number}"));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates.find(|name| !is_taken(name)).expect("the numbers do not run out")
}

/// A driver's name as part of a file's.
pub fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// Makes a directory, and sees that files can be written in it.
pub fn prepare_directory(path: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(path)?;
    tempfile::tempfile_in(path).map(drop)
}

pub fn stem(path: impl AsRef<Path>) -> String {
    path.as_ref().file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// `text` with each bare carriage return made a line feed, which moves no byte.
pub fn with_line_feeds(text: &str) -> String {
    let pieces: Vec<_> = text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect();
    pieces.join("\r\n")
}
