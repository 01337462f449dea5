//! Refuses, before any work, an output that would destroy something or could not be written.

use super::file::{Output, is_same, resolve};
use crate::files;
use anyhow::{Context, bail};
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

/// How much of a file is read to tell what it is.
const HEAD: u64 = 64 << 10;

/// A flag that names an output file.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    Json,
    Junit,
    Html,
    Trace,
    Suppressions,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Flag::Json => "--json",
            Flag::Junit => "--junit",
            Flag::Html => "--html",
            Flag::Trace => "--trace",
            Flag::Suppressions => "--gen-suppressions",
        })
    }
}

/// The files that a command reads or writes, each with what it is to the command.
#[derive(Default)]
pub struct Guard(Vec<(PathBuf, String)>);

impl Guard {
    pub fn protect(&mut self, path: impl Into<PathBuf>, role: &str) {
        self.0.push((path.into(), role.to_owned()));
    }

    /// Checks the file that `flag` names, and protects it from later outputs.
    pub fn admit(&mut self, flag: Flag, path: Option<&Path>) -> anyhow::Result<()> {
        let Some(path) = path else { return Ok(()) };
        let kind = path.metadata().map(|metadata| metadata.file_type());
        // These hold nothing to lose, and to open and close a named pipe would end its reader's input.
        if kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device()) {
            return Ok(());
        }
        let known =
            self.0.iter().find(|(other, _)| is_same(path, other)).map(|(_, role)| role.as_str());
        if let Some(what) = known.or_else(|| mistaken_input(path, flag)) {
            bail!("{flag} {} would overwrite {what}; give it a file of its own", path.display());
        }
        Output::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        self.protect(path, &format!("the output of {flag}"));
        Ok(())
    }

    /// Checks the directory of `--save`, in which the command may write the names that `is_saved`.
    pub fn admit_directory(
        &self,
        directory: &Path,
        is_saved: impl Fn(&str) -> bool,
    ) -> anyhow::Result<()> {
        let failure = || format!("cannot write in {}", directory.display());
        tempfile::tempfile_in(directory).with_context(failure)?;
        let directory = directory.canonicalize().with_context(failure)?;
        for (path, what) in &self.0 {
            if let Ok(place) = resolve(path)
                && place.parent() == Some(&directory)
                && place.file_name().and_then(OsStr::to_str).is_some_and(&is_saved)
            {
                bail!("--save would overwrite {}, {what}; use another folder", path.display());
            }
        }
        Ok(())
    }
}

/// What the file at `path` is, if it looks like an input: `check --json a.scenario b.scenario`
/// lacks the name of its output.
fn mistaken_input(path: &Path, flag: Flag) -> Option<&'static str> {
    let mut head = Vec::new();
    File::open(path).ok()?.take(HEAD).read_to_end(&mut head).ok()?;
    let text = String::from_utf8_lossy(&head);
    let mut lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let api = first.split_whitespace().next().and_then(tenure_model::Api::from_name);
    if api.is_some() || files::has_extension(path, &[files::SCENARIO]) {
        Some("a scenario")
    } else if head.starts_with(b"\x7fELF") || head.starts_with(b"#!") {
        Some("a program")
    } else {
        let is_trace = first.starts_with('{') && first.contains("\"tenure_trace\"");
        (is_trace && flag != Flag::Trace).then_some("a trace")
    }
}
