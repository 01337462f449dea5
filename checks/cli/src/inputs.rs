//! Turns command-line arguments into scenarios and traces. Bad ones are reported and skipped.

use crate::diagnostics::Excerpt;
use crate::files::{SCENARIO, TRACE, has_extension, read, stem, with_line_feeds};
use crate::results::Results;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use tenure_scenario::{Scenario, suggest};

/// The text of a file or of a built-in scenario.
pub struct Source {
    /// The name in reports. As an argument, it selects this source again.
    pub subject: String,
    pub text: String,
}

impl Source {
    fn built_in(name: &str, text: &str) -> Source {
        Source { subject: name.to_owned(), text: text.to_owned() }
    }

    pub fn is_trace(&self) -> bool {
        !has_extension(Path::new(&self.subject), &[SCENARIO])
            && self.text.trim_start_matches('\u{feff}').trim_start().starts_with('{')
    }

    /// Parses a scenario, or reports its mistakes.
    pub fn parse(&self, results: &mut Results) -> Option<Scenario> {
        let mistakes = match tenure_scenario::parse(&self.text) {
            Ok(scenario) => return Some(scenario),
            Err(mistakes) => mistakes,
        };
        let text = with_line_feeds(&self.text);
        let excerpt = Excerpt { subject: &self.subject, text: &text, first_line: 1 };
        for mistake in mistakes {
            excerpt.reject(mistake.span, &mistake.message, mistake.help.as_deref(), results);
        }
        None
    }
}

/// The scenarios that `arguments` name. No argument means the built-in suite.
pub fn scenarios(arguments: &[PathBuf], results: &mut Results) -> Vec<(Source, Scenario)> {
    let mut scenarios = Vec::new();
    for source in sources(arguments, &[SCENARIO], results) {
        if source.is_trace() {
            results.reject(&source.subject, "this is a trace; give it to `tenure judge`");
        } else if let Some(scenario) = source.parse(results) {
            scenarios.push((source, scenario));
        }
    }
    scenarios
}

/// Like [`scenarios`], but with traces too, and not yet parsed.
pub fn scenarios_and_traces(arguments: &[PathBuf], results: &mut Results) -> Vec<Source> {
    sources(arguments, &[SCENARIO, TRACE], results)
}

fn sources(arguments: &[PathBuf], extensions: &[&str], results: &mut Results) -> Vec<Source> {
    if arguments.is_empty() {
        return suite().collect();
    }
    let mut sources = Vec::new();
    for path in files(arguments, extensions, results) {
        match read(&path) {
            Ok(bytes) => sources.extend(decode(path.display().to_string(), bytes, results)),
            Err(error) if error.kind() == ErrorKind::NotFound => match built_ins(&path) {
                Ok(found) => sources.extend(found),
                Err(message) => results.reject(&path.display().to_string(), message),
            },
            Err(error) => results.reject(&path.display().to_string(), error),
        }
    }
    sources
}

/// `arguments`, with each directory replaced by the files below it that have one of `extensions`.
pub fn files(arguments: &[PathBuf], extensions: &[&str], results: &mut Results) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let is_stray_link =
        |path: &Path| path.is_symlink() && !path.exists() && !has_extension(path, extensions);
    for argument in arguments {
        if !argument.is_dir() {
            files.push(argument.clone());
            continue;
        }
        let (subject, before) = (argument.display().to_string(), files.len());
        for entry in walkdir::WalkDir::new(argument).follow_links(true).sort_by_file_name() {
            match entry.map(walkdir::DirEntry::into_path) {
                Ok(path) if has_extension(&path, extensions) && !path.is_dir() => files.push(path),
                Ok(_) => {}
                // A link that leads nowhere, or back up, hides nothing unless it is named like an input.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) if error.path().is_some_and(is_stray_link) => {}
                Err(error) => results.reject(&subject, error),
            }
        }
        if files.len() == before {
            results.reject(&subject, format!("holds no .{} file", extensions.join(" or .")));
        }
    }
    files.iter().for_each(|path| results.guard.protect(path, "an input"));
    files
}

pub fn decode(subject: String, bytes: Vec<u8>, results: &mut Results) -> Option<Source> {
    match String::from_utf8(bytes) {
        Ok(text) => Some(Source { subject, text }),
        Err(error) => {
            let at = error.utf8_error().valid_up_to();
            let text = with_line_feeds(&String::from_utf8_lossy(error.as_bytes()));
            let excerpt = Excerpt { subject: &subject, text: &text, first_line: 1 };
            let help = Some("save the file as UTF-8");
            excerpt.reject(at..at, "this is not UTF-8 text", help, results);
            None
        }
    }
}

/// The scenarios that are embedded in the binary.
fn suite() -> impl Iterator<Item = Source> {
    tenure_spec::scenarios().into_iter().map(|file| Source::built_in(file.name, file.text))
}

/// The built-in scenario of that name, or else those in the built-in folder of that name.
fn built_ins(name: &Path) -> Result<Vec<Source>, String> {
    built_in(name).map(|source| vec![source]).or_else(|message| {
        let is_inside = |source: &Source| Path::new(&source.subject).parent() == Some(name);
        let inside: Vec<_> = suite().filter(is_inside).collect();
        if inside.is_empty() { Err(message) } else { Ok(inside) }
    })
}

/// The built-in scenario that `name` stands for, with or without its folder and extension.
pub fn built_in(name: &Path) -> Result<Source, String> {
    if let Some(file) = tenure_spec::scenario(&format!("{}.{SCENARIO}", name.display())) {
        return Ok(Source::built_in(file.name, file.text));
    }
    let is_named = |source: &Source| {
        let path = Path::new(&source.subject);
        path.ends_with(name) || path.with_extension("").ends_with(name)
    };
    suite().find(is_named).ok_or_else(|| {
        let stems: Vec<_> = suite().map(|source| stem(&source.subject)).collect();
        match suggest(&stem(name), stems.iter().map(String::as_str)) {
            Some(similar) => format!("no such file; did you mean the built-in `{similar}`?"),
            None => "no such file or built-in scenario".to_owned(),
        }
    })
}
