//! Markdown in which whatever a result holds stays text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::collections::BTreeSet;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const NOT_IN_A_URL: &AsciiSet = &NOT_IN_A_PATH.remove(b':').remove(b'%').remove(b'@').remove(b'~');

/// Text for a table's cell or a heading. Plain names between backticks stay code.
pub fn text(text: &str) -> String {
    let is_name =
        |piece: &str| !piece.is_empty() && piece.chars().all(|c| c.is_alphanumeric() || c == '_');
    let pieces: Vec<_> = text.split('`').collect();
    if pieces.len() % 2 == 0 || !pieces.iter().skip(1).step_by(2).all(|piece| is_name(piece)) {
        return escaped(text);
    }
    let piece = |(index, piece)| if index % 2 == 0 { escaped(piece) } else { format!("`{piece}`") };
    pieces.into_iter().enumerate().map(piece).collect()
}

pub fn code(code: &str) -> String {
    match code.contains(['`', '|', '{', '\n']) || code.is_empty() {
        true => escaped(code),
        false => format!("`{code}`"),
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let is_in_a_word = || {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            '\n' => escaped.push(' '),
            '_' if is_in_a_word() => escaped.push(c),
            _ if "\\`*_[]<>|&~#${}".contains(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn table(heading: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let rows: String = rows.into_iter().map(|row| line(&row)).collect();
    format!("{}|{}\n{rows}", line(heading), "---|".repeat(heading.len()))
}

/// Where rules and scenarios are to be read: in a `spec` folder, or else at the document's end.
pub struct Links {
    spec: Option<String>,
    quoted: BTreeSet<(&'static str, &'static str)>,
}

impl Links {
    pub fn new(spec: Option<&str>) -> Links {
        let encode = |address: &str| {
            utf8_percent_encode(address.trim_end_matches('/'), NOT_IN_A_URL).to_string()
        };
        Links { spec: spec.map(encode), quoted: BTreeSet::new() }
    }

    pub fn rule(&self, name: &str) -> String {
        match self.spec.as_ref().and_then(|spec| Some((spec, tenure_spec::entry(name)?))) {
            Some((spec, entry)) => format!("[`{name}`]({spec}/{})", entry.link()),
            None => code(name),
        }
    }

    /// `label` is Markdown already.
    pub fn scenario(&mut self, label: &str, subject: &str) -> String {
        let target = match (tenure_spec::scenario(subject), &self.spec) {
            (Some(file), Some(spec)) => format!("{spec}/scenarios/{}", file.name),
            (Some(file), None) => {
                self.quoted.insert((file.name, file.text));
                format!("#{}", file.name.replace(['/', '.'], ""))
            }
            // Two slashes would name another host.
            (None, _) => {
                utf8_percent_encode(subject, NOT_IN_A_PATH).to_string().replace("//", "/.")
            }
        };
        format!("[{label}]({target})")
    }

    /// The built-in scenarios that links have pointed to, unless they lead to the `spec` folder.
    pub fn appendix(&self) -> String {
        let section = |(name, text): &(&str, &str)| format!("\n### {name}\n\n```text\n{text}```\n");
        match self.quoted.iter().map(section).collect::<String>() {
            sections if sections.is_empty() => sections,
            sections => format!("\n## Scenarios\n{sections}"),
        }
    }
}
