//! The code that a user names as not their own, so that sites lie outside it.

use std::path::Path;

#[derive(clap::Args, Debug)]
#[group(id = "library")]
pub struct Args {
    /// Look for a finding's site outside this file, directory, function or module; `*` and `?` are wildcards
    #[arg(long = "library", value_name = "PATTERN", value_parser = pattern)]
    pub patterns: Vec<String>,
}

impl Args {
    /// The flags that would give these patterns again.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().map(|pattern| format!("--library={pattern}"))
    }
}

/// A pattern matches the end of a frame's path, which has no `.` or `..` at its start.
fn pattern(text: &str) -> Result<String, &'static str> {
    let mut path = text.trim();
    while let Some(rest) = path.strip_prefix("./").or(path.strip_prefix("../")) {
        path = rest;
    }
    match Path::new(path).file_name() {
        Some(_) => Ok(path.to_owned()),
        None => Err("expected the name of a file, a directory, a function or a module"),
    }
}
