//! The specification's prose and its scenario suite, embedded so that the binary stands alone.
//!
//! ```
//! let rule = tenure_spec::entry("destructor.reverse-order").unwrap();
//! assert_eq!(rule.topic, tenure_spec::Topic::Rule);
//! assert!(rule.scenarios().all(|name| tenure_spec::scenario(name).is_some()));
//! ```

use include_dir::{Dir, File, include_dir};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");
static QUESTIONS: &str = include_str!("../questions.md");
static PROFILES: &str = include_str!("../profiles.md");

/// A scenario of the suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScenarioFile {
    /// Its path under `spec/scenarios`, such as `destructor/reverse-order.scenario`.
    pub name: &'static str,
    pub text: &'static str,
}

/// The suite, in order of name.
pub fn scenarios() -> Vec<ScenarioFile> {
    files(&SCENARIOS, "scenario").into_iter().filter_map(scenario_file).collect()
}

/// The scenario with this name.
pub fn scenario(name: &str) -> Option<ScenarioFile> {
    scenario_file(SCENARIOS.get_file(name)?)
}

fn scenario_file(file: &'static File) -> Option<ScenarioFile> {
    Some(ScenarioFile { name: file.path().to_str()?, text: file.contents_utf8()? })
}

/// What an [`Entry`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topic {
    Rule,
    Question,
    Profile,
}

/// The prose for one rule, question or profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    pub name: &'static str,
    pub topic: Topic,
    /// The title that it stands under.
    pub chapter: &'static str,
    /// Markdown, without the heading: a statement, then a list of `- Field: value` lines.
    pub text: &'static str,
}

impl Entry {
    /// The text before the list of fields.
    pub fn statement(&self) -> &'static str {
        self.text.split_once("\n- ").map_or(self.text, |(statement, _)| statement).trim()
    }

    /// The value of a field such as `Strength` or `Source`.
    pub fn field(&self, name: &str) -> Option<&'static str> {
        let mut items = self.text.split("\n- ").skip(1);
        items.find_map(|item| Some(item.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    /// The names that a field gives between backticks.
    pub fn names_in(&self, field: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.field(field).unwrap_or_default().split('`').skip(1).step_by(2)
    }

    /// The names of the scenarios that show it.
    pub fn scenarios(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names_in("Scenarios")
    }
}

/// Every rule, chapter by chapter, then the questions, then the profiles.
pub fn entries() -> Vec<Entry> {
    let chapters = files(&RULES, "md").into_iter().filter_map(File::contents_utf8);
    let pages = chapters.map(|page| (Topic::Rule, page));
    let pages = pages.chain([(Topic::Question, QUESTIONS), (Topic::Profile, PROFILES)]);
    pages.flat_map(|(topic, page)| entries_of(topic, page)).collect()
}

/// The rule, question or profile with this name.
pub fn entry(name: &str) -> Option<Entry> {
    entries().into_iter().find(|entry| entry.name == name)
}

/// An entry is a second-level section whose heading is a name rather than a phrase.
fn entries_of(topic: Topic, page: &'static str) -> impl Iterator<Item = Entry> {
    let chapter = page.lines().next().unwrap_or_default().trim_start_matches("# ");
    page.split("\n## ").skip(1).filter_map(move |section| {
        let (heading, text) = section.split_once('\n')?;
        let name = heading.trim();
        (!name.contains(' ')).then_some(Entry { name, topic, chapter, text: text.trim() })
    })
}

fn files(dir: &'static Dir, extension: &str) -> Vec<&'static File<'static>> {
    let wanted = |file: &&File| file.path().extension().is_some_and(|other| other == extension);
    let nested = dir.dirs().flat_map(|dir| files(dir, extension));
    let mut found: Vec<_> = dir.files().filter(wanted).chain(nested).collect();
    found.sort_by_key(|file| file.path());
    found
}
