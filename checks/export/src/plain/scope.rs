//! Declares each variable where it is needed: in the one function that uses it, or else in `shared`.
//!
//! None is at file scope by itself, where a name such as `write` would clash with libc's.

use crate::text::declaration;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(crate) struct Function {
    pub name: String,
    pub signature: String,
    pub lines: Vec<String>,
}

pub(crate) struct Variable {
    ty: &'static str,
    name: String,
    /// As a local. Anything shared begins as zero.
    initial: Option<&'static str>,
    /// What follows its name.
    bounds: &'static str,
    is_static: bool,
    is_awaited: bool,
}

impl Variable {
    pub fn new(ty: &'static str, name: &str) -> Variable {
        Variable {
            ty,
            name: name.to_owned(),
            initial: None,
            bounds: "",
            is_static: false,
            is_awaited: false,
        }
    }

    pub fn initially(self, value: &'static str) -> Variable {
        Variable { initial: Some(value), ..self }
    }

    pub fn array(self, bounds: &'static str) -> Variable {
        Variable { bounds, ..self }
    }

    /// It begins as zero, and outlives its function.
    pub fn lasting(self) -> Variable {
        Variable { is_static: true, ..self }
    }

    /// One thread may wait for another to set it.
    pub fn awaited(self) -> Variable {
        Variable { is_awaited: true, ..self }
    }
}

/// The identifiers in a line of C, outside its strings and comments. A member's includes its `.`
/// or the `>` of its arrow.
pub(super) fn words(line: &str) -> Vec<Range<usize>> {
    let (bytes, mut found, mut at) = (line.as_bytes(), Vec::new(), 0);
    let is_in_word =
        |at: usize| bytes.get(at).is_some_and(|&byte| byte == b'_' || byte.is_ascii_alphanumeric());
    while at < bytes.len() {
        let start = at;
        at += 1;
        match bytes[start] {
            quote @ (b'"' | b'\'') => {
                while at < bytes.len() && bytes[at] != quote {
                    at += 1 + usize::from(bytes[at] == b'\\');
                }
                at += 1;
            }
            b'/' if bytes.get(at) == Some(&b'*') => {
                at = line[at..].find("*/").map_or(bytes.len(), |length| at + length + 2);
            }
            _ if is_in_word(start) => {
                while is_in_word(at) {
                    at += 1;
                }
                let is_member = line[..start].ends_with('.') || line[..start].ends_with("->");
                found.push(start - usize::from(is_member)..at);
            }
            _ => {}
        }
    }
    found
}

/// Where a function mentions each word: the numbers of its lines.
fn mentions(function: &Function) -> BTreeMap<String, Vec<usize>> {
    let mut mentions: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (number, line) in function.lines.iter().enumerate() {
        for word in words(line) {
            mentions.entry(line[word].to_owned()).or_default().push(number);
        }
    }
    mentions
}

/// The lines of the functions, with all that must be declared for them.
pub(super) fn declare(
    mut functions: Vec<Function>,
    variables: &[Variable],
    shares_all: bool,
) -> Vec<String> {
    let mentions: Vec<_> = functions.iter().map(mentions).collect();
    let users = |variable: &Variable| {
        mentions.iter().filter(|words| words.contains_key(&variable.name)).count()
    };
    let (shared, locals): (Vec<&Variable>, Vec<&Variable>) =
        variables.iter().partition(|variable| {
            users(variable) > usize::from(!shares_all || !variable.bounds.is_empty())
        });

    let names: BTreeSet<&str> = shared.iter().map(|variable| variable.name.as_str()).collect();
    let err = Variable::new("cl_int", "err");
    for (function, mentions) in functions.iter_mut().zip(&mentions) {
        for line in &mut function.lines {
            for word in words(line).into_iter().rev() {
                if names.contains(&line[word.clone()]) {
                    line.insert_str(word.start, "shared.");
                }
            }
        }
        let mut early = Vec::new();
        for &variable in locals.iter().chain([&&err]) {
            let Some(places) = mentions.get(&variable.name) else { continue };
            let line = &mut function.lines[places[0]];
            match line.strip_prefix(&format!("{} = ", variable.name)) {
                // A compiler would warn that it is unused.
                Some(value) if places.len() == 1 => *line = format!("(void){value}"),
                Some(_) => *line = declaration(variable.ty, line),
                None => early.push(variable),
            }
        }
        let ty = |variable: &Variable| {
            format!("{}{}", if variable.is_static { "static " } else { "" }, variable.ty)
        };
        function.lines.splice(0..0, grouped(&early, ty, true));
    }

    let mut lines = Vec::new();
    if !shared.is_empty() {
        let ty = |variable: &Variable| {
            format!("{}{}", if variable.is_awaited { "volatile " } else { "" }, variable.ty)
        };
        lines
            .push(format!("static struct {{ {} }} shared;", grouped(&shared, ty, false).join(" ")));
    }
    for (index, function) in functions.iter().enumerate() {
        if mentions[..index].iter().any(|words| words.contains_key(&function.name)) {
            lines.push(format!("{};", function.signature));
        }
    }
    for function in functions {
        lines.push(String::new());
        match function.lines.is_empty() {
            true => lines.push(function.signature + " {}"),
            false => lines.extend(block(&function.signature, function.lines)),
        }
    }
    lines
}

fn block(heading: &str, lines: Vec<String>) -> Vec<String> {
    let indent = |line: String| {
        if line.is_empty() || line.starts_with('#') { line } else { format!("    {line}") }
    };
    [format!("{heading} {{")]
        .into_iter()
        .chain(lines.into_iter().map(indent))
        .chain(["}".to_owned()])
        .collect()
}

/// One declaration for each type.
fn grouped(
    variables: &[&Variable],
    type_of: impl Fn(&Variable) -> String,
    initializes: bool,
) -> Vec<String> {
    let mut groups: Vec<(String, String)> = Vec::new();
    for variable in variables {
        let initial = variable.initial.filter(|_| initializes).map(|value| format!(" = {value}"));
        let (ty, declared) = (
            type_of(variable),
            variable.name.clone() + variable.bounds + &initial.unwrap_or_default(),
        );
        match groups.iter_mut().find(|(other, _)| *other == ty) {
            Some((_, names)) => {
                *names += &format!(", {}{declared}", if ty.ends_with('*') { "*" } else { "" })
            }
            None => groups.push((ty, declared)),
        }
    }
    groups.iter().map(|(ty, names)| declaration(ty, names) + ";").collect()
}
