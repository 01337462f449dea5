//! The specification's prose and its scenario suite, embedded so that the binary stands alone.
//!
//! ```
//! let rule = tenure_spec::entry("destructor.reverse-order").unwrap();
//! assert_eq!(rule.topic, tenure_spec::Topic::Rule);
//! assert!(rule.scenarios().all(|name| tenure_spec::scenario(name).is_some()));
//! assert!(rule.citations()[0].url.ends_with("#clSetMemObjectDestructorCallback"));
//! ```

mod citation;

pub use citation::{Citation, Standard};
use citation::{Definitions, one_line};
use include_dir::{Dir, File, include_dir};
use std::sync::LazyLock;

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");
static QUESTIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/questions");
static PROFILES: &str = include_str!("../profiles.md");

/// How a rule says that it rests on the description of whichever function is called.
const EACH_FUNCTION: [&str; 2] = ["the error list of each", ", and the other "];

/// A scenario of the suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    name_and_text(file).map(|(name, text)| ScenarioFile { name, text })
}

fn name_and_text(file: &'static File) -> Option<(&'static str, &'static str)> {
    Some((file.path().to_str()?, file.contents_utf8()?))
}

/// What an [`Entry`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Rule,
    Question,
    Profile,
    /// A question to which the model has one answer, and so no readings.
    Settled,
}

/// The prose for one rule, question or profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: &'static str,
    pub topic: Topic,
    /// The title that it stands under.
    pub chapter: &'static str,
    /// Markdown, without the heading: a statement, then a list of `- Field: value` lines.
    pub text: &'static str,
    /// For a question, the rest of its page: sources, drivers' answers, advice and wording.
    pub discussion: &'static str,
    file: &'static str,
    definitions: Definitions,
}

impl Entry {
    /// Where it stands under `spec/`, such as `rules/02-handles.md#handleunique`.
    pub fn link(&self) -> String {
        let Entry { file, name, .. } = self;
        match self.topic {
            Topic::Rule => format!("rules/{file}#{}", name.replace('.', "")),
            Topic::Question | Topic::Settled => format!("questions/{file}"),
            Topic::Profile => format!("{file}#{name}"),
        }
    }

    /// The text before the list of fields.
    pub fn statement(&self) -> &'static str {
        self.text.split_once("\n- ").map_or(self.text, |(statement, _)| statement).trim()
    }

    /// The value of a field such as `Strength` or `Source`.
    pub fn field(&self, name: &str) -> Option<&'static str> {
        let mut items = self.text.split("\n- ").skip(1);
        items.find_map(|item| Some(item.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    /// The field `Source`, as one line of Markdown whose links work anywhere.
    pub fn source(&self) -> Option<String> {
        Some(one_line(&self.with_addresses(self.field("Source")?)))
    }

    /// The sections that it cites, in order. A GNI rule has none, since GNI has no standard.
    pub fn citations(&self) -> Vec<Citation> {
        let mut all = self.definitions.citations(self.text);
        all.extend(self.definitions.citations(self.discussion));
        let is_first = |&(at, one): &(usize, &Citation)| !all[..at].contains(one);
        all.iter().enumerate().filter(is_first).map(|(_, citation)| citation.clone()).collect()
    }

    /// The address of the section of a standard that a breach of this rule goes against, if there is
    /// one. That is the section of the function at fault if the rule rests on it, or else the first.
    pub fn source_url(&self, standard: Standard, function: Option<&str>) -> Option<String> {
        let source = one_line(self.field("Source").filter(|source| !source.starts_with("none"))?);
        let mut cited = self.definitions.citations(&source);
        cited.retain(|citation| citation.url.starts_with(standard.site()));
        let first = cited.first()?.url;
        let own = cited.iter().find(|citation| citation.section.rsplit(' ').next() == function);
        // A suffix such as INTEL marks a function that the unified specification may lack.
        let listed = function.filter(|name| {
            standard == Standard::OpenCl
                && EACH_FUNCTION.iter().any(|phrase| source.contains(phrase))
                && name.ends_with(char::is_lowercase)
        });
        Some(match (own, listed) {
            (Some(own), _) => own.url.to_owned(),
            (None, Some(function)) => format!("{}#{function}", standard.site()),
            (None, None) => first.to_owned(),
        })
    }

    /// Some of its Markdown, with each citation as an inline link.
    pub fn with_addresses(&self, markdown: &str) -> String {
        self.definitions.inline(markdown)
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

/// Every rule, chapter by chapter, then the open questions, the settled ones and the profiles.
pub fn entries() -> Vec<Entry> {
    ENTRIES.clone()
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let pages = |dir| files(dir, "md").into_iter().filter_map(name_and_text);
    let rules = pages(&RULES).flat_map(|(file, page)| entries_of(Topic::Rule, file, page));
    let mut questions: Vec<_> = pages(&QUESTIONS).map(question).collect();
    questions.sort_by_key(|entry| entry.topic == Topic::Settled);
    rules.chain(questions).chain(entries_of(Topic::Profile, "profiles.md", PROFILES)).collect()
});

/// The rule, question or profile with this name.
pub fn entry(name: &str) -> Option<Entry> {
    ENTRIES.iter().find(|entry| entry.name == name).copied()
}

/// An entry is a second-level section whose heading is a name rather than a phrase.
fn entries_of(topic: Topic, file: &'static str, page: &'static str) -> impl Iterator<Item = Entry> {
    let (page, definitions) = Definitions::split(page);
    let chapter = page.lines().next().unwrap_or_default().trim_start_matches("# ");
    page.split("\n## ").skip(1).filter_map(move |section| {
        let (heading, text) = section.split_once('\n')?;
        let name = heading.trim();
        let text = text.split_once("<!-- generated").map_or(text, |(written, _)| written).trim();
        (!name.contains(' ')).then_some(Entry {
            name,
            topic,
            chapter,
            text,
            discussion: "",
            file,
            definitions,
        })
    })
}

/// A question has a page of its own, named after it. Its entry stands above the first section.
fn question((file, page): (&'static str, &'static str)) -> Entry {
    let (page, definitions) = Definitions::split(page);
    let (_title, body) = page.split_once('\n').unwrap_or_default();
    let (text, discussion) = body.split_at(body.find("\n## ").unwrap_or(body.len()));
    let (topic, chapter) = match text.contains("\n- Strict:") {
        true => (Topic::Question, "Open questions"),
        false => (Topic::Settled, "Settled questions"),
    };
    let name = file.trim_end_matches(".md");
    Entry {
        name,
        topic,
        chapter,
        text: text.trim(),
        discussion: discussion.trim(),
        file,
        definitions,
    }
}

fn files(dir: &'static Dir, extension: &str) -> Vec<&'static File<'static>> {
    let wanted = |file: &&File| file.path().extension().is_some_and(|other| other == extension);
    let nested = dir.dirs().flat_map(|dir| files(dir, extension));
    let mut found: Vec<_> = dir.files().filter(wanted).chain(nested).collect();
    found.sort_by_key(|file| file.path());
    found
}
