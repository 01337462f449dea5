//! `--gen-suppressions`: writes the lines that silence a command's findings, and no others.

use super::Args;
use crate::outputs::{Flag, Output, is_same, resolve};
use crate::results::Results;
use crate::schema::Entry;
use crate::terminal::{counted, is_control, note};
use rustix::fs::{FlockOperation, flock};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use tenure_judge::Frame;

impl Args {
    pub(super) fn generates(&self, path: &Path) -> bool {
        self.generated.as_ref().is_some_and(|generated| is_same(generated, path))
    }

    /// Call it once the inputs are known, and before any work.
    pub fn check_output(&self, results: &mut Results) -> anyhow::Result<()> {
        results.guard.admit(Flag::Suppressions, self.generated.as_deref())
    }

    /// Writes the file if one is wanted. With no result at all, one that exists is left alone.
    pub fn generate(&self, results: &mut Results) {
        let Some(path) = self.generated.as_ref().filter(|_| !results.entries().is_empty()) else {
            return;
        };
        let (lines, subject) = (lines(results.entries()), path.display().to_string());
        let is_read = self.files.iter().any(|file| self.generates(file));
        match if is_read { extend(path, lines) } else { replace(path, Vec::new(), lines) } {
            Ok(0) => {}
            Ok(count) => note(&format!("wrote {} to {subject}", counted(count, "suppression"))),
            Err(error) => results.reject(&subject, format!("cannot write it: {error}")),
        }
    }
}

/// A line for each rule and site, in an order that does not depend on the run's.
fn lines(entries: &[Entry]) -> Vec<String> {
    let mut functions = BTreeMap::new();
    for finding in entries.iter().flat_map(|entry| &entry.findings) {
        let Some(sites) = &finding.sites else { continue };
        let function = sites.site.as_ref().and_then(|site| site.function.as_deref());
        functions.entry((finding.rule.name(), name(sites.site.as_ref()))).or_insert(function);
    }
    let line = |((rule, site), function): ((&str, String), Option<&str>)| {
        let comment = function.map(|name| format!("  # {}", name.replace(char::is_control, " ")));
        format!("{rule} {}{}", literal(&site), comment.unwrap_or_default())
    };
    functions.into_iter().map(line).collect()
}

/// The most exact of a site's names that is the same in every run, or else the empty one.
fn name(site: Option<&Frame>) -> String {
    let Some(site) = site else { return String::new() };
    match (&site.file, site.line, &site.module, site.offset) {
        (Some(file), Some(line), ..) => format!("{file}:{line}"),
        (.., Some(module), Some(offset)) => format!("{module}+{offset:#x}"),
        (file, _, module, _) => site
            .function
            .as_ref()
            .or(file.as_ref())
            .or(module.as_ref())
            .cloned()
            .unwrap_or_default(),
    }
}

/// In quotes, if it would not otherwise be read back as just this name.
fn literal(name: &str) -> String {
    let is_special = |c: char| "*?#\"".contains(c) || c.is_whitespace() || is_control(c);
    match name.is_empty() || name.contains(is_special) {
        true => serde_json::Value::from(name).to_string(),
        false => name.to_owned(),
    }
}

/// Keeps what the file has now, to which other runs of a parallel test suite may have added.
fn extend(path: &Path, mut lines: Vec<String>) -> io::Result<usize> {
    // The file itself is replaced, so a lock on it would not last.
    let directory = File::open(resolve(path)?.parent().unwrap_or(path))?;
    flock(&directory, FlockOperation::LockExclusive)?;
    let mut old = if path.exists() { std::fs::read(path)? } else { Vec::new() };
    let text = String::from_utf8_lossy(&old).into_owned();
    lines.retain(|line| !text.lines().any(|known| known == line));
    if lines.is_empty() && path.exists() {
        return Ok(0);
    }
    old.extend(old.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
    replace(path, old, lines)
}

/// Gives the number of lines.
fn replace(path: &Path, mut bytes: Vec<u8>, lines: Vec<String>) -> io::Result<usize> {
    lines.iter().try_for_each(|line| writeln!(bytes, "{line}"))?;
    let output = Output::create(path)?;
    output.file().write_all(&bytes)?;
    output.finish().map(|()| lines.len())
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;
    use tenure_model::Rule;

    fn at(file: &str) -> Option<Frame> {
        let mut frame = Frame::default();
        (frame.file, frame.line) = (Some(file.to_owned()), Some(7));
        Some(frame)
    }

    #[test]
    fn a_generated_line_covers_its_own_site_and_no_other() {
        let (mut stripped, mut generated_code) = (Frame::default(), Frame::default());
        (stripped.module, stripped.offset) = (Some("/my app #2".to_owned()), Some(0x10));
        generated_code.offset = Some(0x7f00_0000);
        let files =
            ["/a b.c", "/a #b.c", "/a*.c", "/a?.c", "/ab.c", "\"q\\.c", " /x\ny\r.c", "#é.c"];
        let mut sites = Vec::from_iter(files.map(at));
        sites.extend([Some(stripped), None]);
        let covers = |written: &Option<Frame>, found: &Option<Frame>| {
            let line = format!("leak.svm {} # why", literal(&name(written.as_ref())));
            assert_eq!(line.lines().count(), 1);
            parse(&line).unwrap().unwrap().covers(Rule::LeakedSvm, found.as_slice(), found.as_ref())
        };
        for written in &sites {
            for found in &sites {
                assert_eq!(covers(written, found), written == found, "{written:?} {found:?}");
            }
        }
        assert!(covers(&Some(generated_code.clone()), &Some(generated_code)));
    }
}
