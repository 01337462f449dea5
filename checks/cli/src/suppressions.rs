//! Files that silence known findings: a rule and a site on each line.

use crate::diagnostics::Excerpt;
use crate::results::Results;
use crate::{files, inputs};
use std::path::PathBuf;
use tenure_judge::{Finding, Frame};
use tenure_model::Rule;
use wildmatch::WildMatch;

#[derive(clap::Args, Debug)]
#[group(id = "suppression")]
pub struct Args {
    /// Silence a program's findings that FILE lists, a rule and a site on each line
    #[arg(long = "suppressions", value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Suppressions(Vec<Suppression>);

struct Suppression {
    rule: WildMatch,
    site: WildMatch,
}

/// What is wrong with a line, and what might help.
type Mistake = (String, Option<String>);

impl Args {
    /// Reads the files, or reports their mistakes.
    pub fn load(&self, results: &mut Results) -> Option<Suppressions> {
        let mut all = Vec::new();
        for path in &self.files {
            results.guard.protect(path, "a file of suppressions");
            let subject = path.display().to_string();
            let bytes = files::read(path).map_err(|error| results.reject(&subject, error)).ok()?;
            let source = inputs::decode(subject, bytes, results)?;
            let whole = files::with_line_feeds(source.text.trim_start_matches('\u{feff}'));
            for (index, text) in whole.lines().enumerate() {
                match parse(text) {
                    Ok(suppression) => all.extend(suppression),
                    Err((message, help)) => {
                        let line =
                            Excerpt { subject: &source.subject, text, first_line: index + 1 };
                        line.reject(0..text.len(), &message, help.as_deref(), results);
                        return None;
                    }
                }
            }
        }
        Some(Suppressions(all))
    }
}

fn parse(line: &str) -> Result<Option<Suppression>, Mistake> {
    let line = line.split(" #").next().unwrap_or_default().trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let Some((name, site)) = line.split_once(char::is_whitespace) else {
        let help = "a site is FILE:LINE, a file, a function, MODULE+0xOFFSET, a module or *";
        return Err(("expected a rule and then a site".to_owned(), Some(help.to_owned())));
    };
    let (rule, names) = (WildMatch::new(name), || Rule::ALL.iter().map(|rule| rule.name()));
    if !names().any(|name| rule.matches(name)) {
        let help = match tenure_scenario::suggest(name, names()) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => "`tenure explain` lists the rules".to_owned(),
        };
        return Err((format!("no rule is named `{name}`"), Some(help)));
    }
    Ok(Some(Suppression { rule, site: WildMatch::new(site.trim()) }))
}

impl Suppressions {
    pub fn cover(&self, finding: &Finding) -> bool {
        self.0.iter().any(|suppression| suppression.covers(finding.rule, finding.frames()))
    }
}

impl Suppression {
    fn covers(&self, rule: Rule, frames: &[Frame]) -> bool {
        // Only `*` matches the empty name, which is all that a finding with no site has.
        let mut names = frames.iter().flat_map(names).chain([String::new()]);
        self.rule.matches(rule.name()) && names.any(|name| self.site.matches(&name))
    }
}

/// Every way to write a frame. A path may lack any number of its leading directories.
fn names(frame: &Frame) -> Vec<String> {
    let line = frame.line.map(|line| format!(":{line}"));
    let offset = frame.offset.map(|offset| format!("+{offset:#x}"));
    let mut names = Vec::from_iter(frame.function.clone());
    for (path, position) in [(&frame.file, line), (&frame.module, offset)] {
        let Some(path) = path else { continue };
        for start in path.match_indices('/').map(|(slash, _)| slash + 1).chain([0]) {
            names.push(path[start..].to_owned());
            names.extend(position.as_ref().map(|position| format!("{}{position}", &path[start..])));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(line: &str) -> bool {
        let mut frame = Frame::default();
        frame.function = Some("pool::grow(int)".to_owned());
        (frame.file, frame.line) = (Some("/src/my app/pool.cpp".to_owned()), Some(120));
        (frame.module, frame.offset) = (Some("/lib/libpool.so.1".to_owned()), Some(0x1a2b));
        parse(line).unwrap().unwrap().covers(Rule::LeakedReference, &[frame])
    }

    #[test]
    fn a_site_can_be_written_in_several_ways() {
        let sites =
            ["pool.cpp:120", "my app/pool.cpp", "pool::*", "libpool.so.1+0x1a2b", "libpool*"];
        for site in sites {
            assert!(covers(&format!("leak.reference {site}  # known")), "{site}");
        }
        assert!(covers("leak.*\t*"));
    }

    #[test]
    fn both_the_rule_and_the_whole_site_must_match() {
        for line in ["leak.svm *", "* pool.cpp:12", "* ool.cpp", "* libpool.so.1+0x1a2"] {
            assert!(!covers(line), "{line}");
        }
    }
}
