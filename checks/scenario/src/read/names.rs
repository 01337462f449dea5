//! What each name means. Handles, labels, threads and callbacks share one namespace.

use super::cursor::{Parsed, Word};
use crate::limits::MAX_NESTING;
use crate::{Diagnostic, Role, Scenario};
use std::collections::BTreeMap;

const RESERVED: &str = "GARBAGE NULL always and await before callback deadlock false gni join \
    leak libfabric main matches misuse never not on opencl repeat returns runs sometimes thread true";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Variable(usize),
    /// The call at this site.
    Label(usize),
    Thread(usize),
    Callback(usize),
}

impl Meaning {
    /// The routine of the callback or the operation that this is.
    pub fn callback(self, scenario: &Scenario) -> Option<usize> {
        match self {
            Meaning::Callback(routine) => Some(routine),
            Meaning::Variable(variable) => {
                let site = &scenario.sites[scenario.variables[variable].site];
                site.callback.filter(|_| site.posts())
            }
            Meaning::Label(_) | Meaning::Thread(_) => None,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Meaning::Variable(_) => "a handle",
            Meaning::Label(_) => "a label",
            Meaning::Thread(_) => "a thread",
            Meaning::Callback(_) => "a callback",
        }
    }
}

/// The turns of the enclosing `repeat` blocks, outermost first, written as indices: `[2][1]`.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope(String);

impl Scope {
    pub fn turn(&self, turn: i32) -> Scope {
        Scope(format!("{}[{turn}]", self.0))
    }

    /// The full name that a definition here gets.
    pub fn qualify(&self, word: &Word) -> String {
        format!("{}{}{}", word.text, self.0, word.indices)
    }

    /// The full names that a use here may mean, innermost first.
    fn candidates(&self, word: &Word) -> impl Iterator<Item = String> {
        let ends = self.0.rmatch_indices('[').map(|(start, _)| start);
        std::iter::once(self.0.len())
            .chain(ends)
            .map(|end| format!("{}{}{}", word.text, &self.0[..end], word.indices))
    }
}

pub(super) struct Names(BTreeMap<String, Meaning>);

impl Names {
    pub fn new() -> Names {
        Names(BTreeMap::from([("main".to_owned(), Meaning::Thread(0))]))
    }

    pub fn of(scenario: &Scenario) -> Names {
        let routines = scenario.routines.iter().enumerate().map(|(index, routine)| {
            let is_callback = matches!(routine.role, Role::Callback { .. });
            let meaning = if is_callback { Meaning::Callback } else { Meaning::Thread };
            (routine.name.clone(), meaning(index))
        });
        let variables = scenario.variables.iter().enumerate();
        let variables = variables.map(|(index, v)| (v.name.clone(), Meaning::Variable(index)));
        let sites = scenario.sites.iter().enumerate();
        let labels = sites.filter_map(|(index, s)| Some((s.label.clone()?, Meaning::Label(index))));
        // An operation has a routine and a variable of one name, which means the variable.
        Names(routines.chain(variables).chain(labels).collect())
    }

    /// Defines a name, and gives its full form.
    pub fn define(&mut self, word: &Word, scope: &Scope, meaning: Meaning) -> Parsed<String> {
        let name = scope.qualify(word);
        if RESERVED.split(' ').any(|reserved| reserved == word.text) {
            let mistake = word.mistake(format!("`{}` is a reserved word", word.text));
            return Err(mistake.help("choose another name"));
        }
        if word.text.contains(['-', '.']) {
            let mistake = word.mistake("a name has only letters, digits and underscores");
            return Err(mistake.help(format!("write `{}`", word.text.replace(['-', '.'], "_"))));
        }
        if name.matches('[').count() > MAX_NESTING {
            let message = format!("`{name}` has more indices than the limit of {MAX_NESTING}");
            return Err(word.mistake(message));
        }
        if let Some(&earlier) = self.0.get(&name) {
            let help = match (earlier, meaning) {
                (Meaning::Callback(_), Meaning::Callback(_)) => {
                    "each registration needs a callback of its own"
                }
                _ => "a name is defined once; choose another",
            };
            return Err(word.mistake(format!("`{name}` is {} already", earlier.noun())).help(help));
        }
        self.0.insert(name.clone(), meaning);
        Ok(name)
    }

    pub fn find(&self, word: &Word, scope: &Scope) -> Option<Meaning> {
        scope.candidates(word).find_map(|name| self.0.get(&name).copied())
    }

    /// Looks up a name that must be `wanted`, which is whatever `select` accepts.
    pub fn expect<T>(
        &self,
        word: &Word,
        scope: &Scope,
        wanted: &str,
        select: impl Fn(Meaning) -> Option<T>,
    ) -> Parsed<T> {
        let Some(meaning) = self.find(word, scope) else {
            return Err(self.unknown(word, |meaning| select(meaning).is_some()));
        };
        select(meaning).ok_or_else(|| {
            word.mistake(format!("`{}` is {}, not {wanted}", word.text, meaning.noun()))
        })
    }

    fn unknown(&self, word: &Word, fits: impl Fn(Meaning) -> bool) -> Diagnostic {
        let mistake = word.mistake(format!("unknown name `{}{}`", word.text, word.indices));
        let fitting = || self.0.iter().filter(|&(_, &m)| fits(m)).map(|(name, _)| name.as_str());
        let namesakes = fitting().filter(|name| stem(name) == word.text);
        match namesakes.max_by_key(|name| (name.len(), *name)) {
            Some(last) if last != word.text => {
                let first = format!("{}{}", word.text, "[1]".repeat(last.matches('[').count()));
                mistake.help(format!("it is defined as `{first}` to `{last}`"))
            }
            _ => mistake.suggesting(word.text, fitting().map(stem)),
        }
    }
}

fn stem(name: &str) -> &str {
    name.split_once('[').map_or(name, |(stem, _)| stem)
}
