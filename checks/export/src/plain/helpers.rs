//! Chooses, from a file of C, the helpers and the lines of them that a program needs.
//!
//! - `//: a b` begins a helper, which is needed if `a` or `b` is mentioned. With no name, it always is.
//! - A line that ends in `//? a|b c` is needed only if `a` or `b` is mentioned, and `c` too.
//!   `.field` is a member, `$flag` a setting, and `!$flag` the lack of one.
//! - `$name` in a line stands for that setting's value.
//! - `//+` is where the helpers that every API has go.

use super::scope::words;
use std::collections::BTreeSet;

pub(super) struct Helpers {
    lines: Vec<&'static str>,
}

impl Helpers {
    pub fn new(file: &'static str) -> Helpers {
        let (before, after) = file.split_once("//+\n").expect("it has a place for the common ones");
        Helpers {
            lines: [before, include_str!("helpers.c"), after]
                .into_iter()
                .flat_map(str::lines)
                .collect(),
        }
    }

    /// What they define, and so what nothing of the scenario's may be called.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let headings = self.lines.iter().filter_map(|line| line.strip_prefix("//:"));
        headings.flat_map(str::split_whitespace)
    }

    pub fn needed_by(&self, code: &[String], settings: &[(&str, String)]) -> Vec<String> {
        let mut mentioned: BTreeSet<String> =
            settings.iter().map(|(name, _)| format!("${name}")).collect();
        let mut chosen = code.to_vec();
        loop {
            let known = mentioned.len();
            for line in &chosen {
                mentioned.extend(words(line).into_iter().map(|word| line[word].replace('>', ".")));
            }
            let fill = |line: &str| {
                let put = |line: String, (name, value): &(&str, String)| {
                    line.replace(&format!("${name}"), value)
                };
                settings.iter().fold(line.to_owned(), put)
            };
            chosen = self.chosen(&mentioned).map(fill).collect();
            if mentioned.len() == known {
                return chosen;
            }
        }
    }

    fn chosen(&self, mentioned: &BTreeSet<String>) -> impl Iterator<Item = &'static str> {
        let is_met = |word: &str| match word.strip_prefix('!') {
            Some(flag) => !mentioned.contains(flag),
            None => mentioned.contains(word),
        };
        let mut is_needed = true;
        self.lines.iter().filter_map(move |line| {
            if let Some(names) = line.strip_prefix("//:") {
                is_needed = names.is_empty() || names.split_whitespace().any(is_met);
                return None;
            }
            let (text, conditions) = line.split_once(" //? ").unwrap_or((line, ""));
            let mut conditions = conditions.split_whitespace();
            (is_needed && conditions.all(|choices| choices.split('|').any(is_met))).then_some(text)
        })
    }
}
