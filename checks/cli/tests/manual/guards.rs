//! Finds the code of each rule. The model is formatted by rustfmt, so indentation shows its items.

use super::{files, read};
use std::path::PathBuf;
use std::sync::LazyLock;
use tenure_model::Rule;

/// A function of the model, with its comment.
pub struct Guard {
    pub name: String,
    pub file: PathBuf,
    /// Its first and last line, from 1.
    pub lines: (usize, usize),
    code: String,
}

pub fn of(rule: Rule) -> impl Iterator<Item = &'static Guard> {
    static FUNCTIONS: LazyLock<Vec<Guard>> = LazyLock::new(|| {
        files(&["model/src/rules"], "rs").into_iter().flat_map(functions).collect()
    });
    let variant = format!("{rule:?}");
    FUNCTIONS.iter().filter(move |function| {
        let after = function.code.split("Rule::").skip(1);
        after
            .filter_map(|it| it.split(|c: char| !c.is_alphanumeric()).next())
            .any(|it| it == variant)
    })
}

fn functions(file: PathBuf) -> Vec<Guard> {
    let text = read(&file);
    let lines: Vec<_> = text.lines().collect();
    let function = |(start, line): (usize, &&str)| {
        let rest = line.trim_start();
        let name =
            rest.strip_prefix("fn ").or(rest.strip_prefix("pub").and(rest.split(" fn ").nth(1)))?;
        let close = format!("{}}}", &line[..line.len() - rest.len()]);
        let end = start + lines[start..].iter().position(|line| *line == close)?;
        let comments =
            lines[..start].iter().rev().take_while(|it| it.trim().starts_with(['/', '#']));
        Some(Guard {
            name: name.split(['(', '<']).next()?.to_owned(),
            file: file.clone(),
            lines: (start - comments.count() + 1, end + 1),
            code: lines[start..=end].iter().filter_map(|line| line.split("//").next()).collect(),
        })
    };
    lines.iter().enumerate().filter_map(function).collect()
}
