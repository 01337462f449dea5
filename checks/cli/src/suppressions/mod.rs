//! Files that silence known findings: a rule and a site on each line.

mod generate;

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

    /// Write suppressions for the findings to FILE, or add them if --suppressions names it too
    #[arg(long = "gen-suppressions", value_name = "FILE")]
    generated: Option<PathBuf>,
}

#[derive(Default)]
pub struct Suppressions(Vec<Suppression>);

struct Suppression {
    rule: WildMatch,
    site: Site,
}

enum Site {
    Pattern(WildMatch),
    /// It was in quotes, and has no wildcards.
    Exact(String),
}

/// What is wrong with a line, and what might help.
type Mistake = (String, Option<String>);

impl Args {
    /// Reads the files, or reports their mistakes.
    pub fn load(&self, results: &mut Results) -> Option<Suppressions> {
        let mut all = Vec::new();
        for path in &self.files {
            if !self.generates(path) {
                results.guard.protect(path, "a file of suppressions");
            } else if !path.exists() {
                continue;
            }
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
    let (line, bare) = (line.trim(), line.split(" #").next().unwrap_or_default().trim());
    if bare.is_empty() || bare.starts_with('#') {
        return Ok(None);
    }
    let Some((name, site)) = bare.split_once(char::is_whitespace) else {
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
    let site = match site.trim() {
        quoted if quoted.starts_with('"') => Site::Exact(unquote(&line[name.len()..])?),
        pattern => Site::Pattern(WildMatch::new(pattern)),
    };
    Ok(Some(Suppression { rule, site }))
}

/// A string as JSON writes it, which only a comment may follow.
fn unquote(text: &str) -> Result<String, Mistake> {
    let mut strings = serde_json::Deserializer::from_str(text.trim_start()).into_iter::<String>();
    let site = strings.next().and_then(Result::ok);
    let rest = text.trim_start()[strings.byte_offset()..].trim_start();
    site.filter(|_| rest.is_empty() || rest.starts_with('#')).ok_or_else(|| {
        let help =
            r#"end it with a quote, and within it write \" for a quote and \\ for a backslash"#;
        ("this site in quotes cannot be read".to_owned(), Some(help.to_owned()))
    })
}

impl Suppressions {
    pub fn cover(&self, finding: &Finding) -> bool {
        self.cover_at(finding.rule, finding.frames())
    }

    pub fn cover_at(&self, rule: Rule, frames: &[Frame]) -> bool {
        let site = frames.get(tenure_judge::site_depth(frames));
        self.0.iter().any(|suppression| suppression.covers(rule, frames, site))
    }
}

impl Suppression {
    fn covers(&self, rule: Rule, frames: &[Frame], site: Option<&Frame>) -> bool {
        if !self.rule.matches(rule.name()) {
            return false;
        }
        // The empty name is all that a finding with no site has.
        let nameless = site.is_none_or(|site| site.names().is_empty()).then(String::new);
        frames.iter().flat_map(Frame::names).chain(nameless).any(|name| match &self.site {
            Site::Pattern(pattern) => pattern.matches(&name),
            Site::Exact(exact) => *exact == name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(line: &str) -> bool {
        let mut frame = Frame::default();
        frame.function = Some("pool::grow(int)".to_owned());
        (frame.file, frame.line) = (Some("/src/my app/pool.cpp".to_owned()), Some(120));
        (frame.module, frame.offset) = (Some("/lib/libpool.so.1".to_owned()), Some(0x1a2b));
        parse(line).unwrap().unwrap().covers(Rule::LeakedReference, &[frame.clone()], Some(&frame))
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
        for line in [
            "leak.svm *",
            "* pool.cpp:12",
            "* ool.cpp",
            "* libpool.so.1+0x1a2",
            r#"* "pool*""#,
            r#"* """#,
        ] {
            assert!(!covers(line), "{line}");
        }
    }
}
