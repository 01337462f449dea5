//! Finds the functions of the model that name each rule.

use super::{files, read};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;
use tenure_model::Rule;

/// A function's file and name. Its place in the file is left out, so that moving it changes nothing.
pub type Guard = (PathBuf, String);

pub fn of(rule: Rule) -> impl Iterator<Item = &'static Guard> {
    static GUARDS: LazyLock<BTreeMap<String, BTreeSet<Guard>>> = LazyLock::new(|| {
        let mut guards = BTreeMap::<_, BTreeSet<_>>::new();
        let mut sources = files(&["model/src"], "rs");
        sources.retain(|file| file.iter().any(|part| part == "rules"));
        for file in sources {
            for function in tenure_book::functions(&read(&file)) {
                for variant in variants(&function.text) {
                    let guard = (file.clone(), function.name.to_owned());
                    guards.entry(variant.to_owned()).or_default().insert(guard);
                }
            }
        }
        guards
    });
    GUARDS.get(&format!("{rule:?}")).into_iter().flatten()
}

/// The variants of `Rule` that some code names outside its comments.
fn variants(code: &str) -> impl Iterator<Item = &str> {
    let lines = code.lines().filter_map(|line| line.split("//").next());
    let rests = lines.flat_map(|line| line.split("Rule::").skip(1));
    rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next())
}
