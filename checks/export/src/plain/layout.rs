//! Breaks long lines, and gives up some white space if that makes a program fit a bug report.

use crate::text::inert;

pub(super) const WIDTH: usize = 100;
const HEIGHT: usize = 80;
/// A longer heading is cut at the end of a sentence.
const HEADING_LINES: usize = 4;

/// What a page gives up, in this order. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Saving {
    Nothing,
    /// `check(err);` follows its call on one line, if it fits.
    CheckLines,
    /// The heading is one sentence.
    Heading,
    /// It needs glibc's `M_PERTURB`.
    Portability,
    /// Declarations that are neighbours share a line.
    Declarations,
    /// As many as it takes.
    BlankLines,
}

/// The whole file. One that cannot fit saves nothing.
pub(super) fn page(heading: &str, notes: &[String], code: &[String]) -> String {
    use Saving::*;
    let pages = [Nothing, CheckLines, Heading, Portability, Declarations, BlankLines]
        .map(|saving| lines(heading, notes, code, saving));
    pages.iter().find(|lines| lines.len() <= HEIGHT).unwrap_or(&pages[0]).join("\n") + "\n"
}

fn lines(heading: &str, notes: &[String], code: &[String], saving: Saving) -> Vec<String> {
    let mut lines =
        comment(heading, if saving < Saving::Heading { HEADING_LINES } else { 1 }, notes);
    for line in code {
        let last = lines.last_mut().expect("the comment is there");
        match line.trim() {
            "" if last.is_empty() => {}
            "#ifdef M_PERTURB" | "#endif" if saving >= Saving::Portability => {}
            check @ "check(err);"
                if saving >= Saving::CheckLines && last.len() + check.len() < WIDTH =>
            {
                *last += &format!(" {check}");
            }
            next if saving >= Saving::Declarations
                && is_declaration(last)
                && is_declaration(line)
                && last.len() + next.len() < WIDTH =>
            {
                *last += &format!(" {next}");
            }
            _ => lines.extend(wrap(line)),
        }
    }
    let mut excess =
        if saving >= Saving::BlankLines { lines.len().saturating_sub(HEIGHT) } else { 0 };
    lines.retain(|line| {
        let is_spare = line.is_empty() && excess > 0;
        excess -= usize::from(is_spare);
        !is_spare
    });
    lines
}

/// Whether it declares locals, and calls nothing.
fn is_declaration(line: &str) -> bool {
    let types = [
        "    cl_",
        "    char ",
        "    int ",
        "    pthread_t ",
        "    size_t ",
        "    static Callback ",
    ];
    types.iter().any(|ty| line.starts_with(ty)) && line.ends_with(';') && !line.contains('(')
}

/// The heading's first sentences, as far as they fit in so many lines, and then all the notes.
fn comment(heading: &str, room: usize, notes: &[String]) -> Vec<String> {
    let heading = Vec::from_iter(heading.split_whitespace()).join(" ");
    let ends = heading.match_indices(". ").map(|(at, _)| at + 1).chain([heading.len()]);
    let fitting =
        ends.map(|end| prose(&heading[..end])).take_while(|lines| lines.len() <= room).last();
    let cut = || {
        let mut lines = prose(&heading);
        lines.truncate(room);
        let last = lines.pop().unwrap_or_default();
        lines.into_iter().chain([last + "..."]).collect()
    };
    let mut lines = fitting.unwrap_or_else(cut);
    lines.extend(notes.iter().flat_map(|note| prose(note)));
    let count = lines.len();
    // A line spliced to the next begins with the margin, and so can end nothing.
    let frame = |(number, line)| {
        format!(
            "{} {line}{}",
            if number == 0 { "/*" } else { "  " },
            if number + 1 == count { " */" } else { "" }
        )
    };
    lines.into_iter().enumerate().map(frame).collect()
}

fn prose(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in inert(text).split_whitespace() {
        match lines.last_mut() {
            Some(last) if last.chars().count() + word.chars().count() + "/*  */".len() < WIDTH => {
                *last += &format!(" {word}");
            }
            _ => lines.push(word.chars().take(WIDTH - "/*  */".len()).collect()),
        }
    }
    lines
}

/// A line of code, which is ASCII, as lines that are no wider than the page.
fn wrap(line: &str) -> Vec<String> {
    let mut indent = " ".repeat(line.len() - line.trim_start().len() + 4);
    let line = line.strip_suffix(super::MAY_FAIL).filter(|_| line.len() > WIDTH).unwrap_or(line);
    let (mut lines, mut rest) = (Vec::new(), line.to_owned());
    while rest.len() > WIDTH && !line.starts_with('#') && !line.ends_with('\\') {
        let Some((at, is_in_string)) = best_break(&rest, indent.len()) else { break };
        let (quote, (head, tail)) = (if is_in_string { "\"" } else { "" }, rest.split_at(at + 1));
        // What continues the statement of an `if` lies deeper than that.
        if head.trim_start().starts_with("STOP(") && !lines.is_empty() {
            indent += "    ";
        }
        lines.push(if is_in_string { format!("{head}\"") } else { head.trim_end().to_owned() });
        rest = format!("{indent}{quote}{tail}");
    }
    lines.push(rest);
    lines
}

/// The space at which to break, and whether it is in a string. The end of an `if`'s condition is
/// best, then the last comma or operator, and a string is split only to save a nearly empty line.
fn best_break(line: &str, indent: usize) -> Option<(usize, bool)> {
    let (mut after_condition, mut in_code, mut in_string) = (None, None, None);
    let (mut is_in_string, mut is_escaped, mut depth) = (false, false, 0);
    let is_statement = |text: &str| text[1..].starts_with(|c: char| c.is_ascii_alphabetic());
    for (at, byte) in line.bytes().enumerate().take(WIDTH + 1) {
        let (before, after) = line.split_at(at);
        match byte {
            b'"' if !is_escaped => is_in_string = !is_in_string,
            b' ' if at <= indent => {}
            b' ' if is_in_string => in_string = Some(at).filter(|at| at + 2 <= WIDTH).or(in_string),
            b'(' if !is_in_string => depth += 1,
            b')' if !is_in_string => depth -= 1,
            b' ' if before.ends_with(')') && depth <= 0 && is_statement(after) => {
                after_condition = after_condition.or(Some(at));
            }
            b' ' if [",", ";", "&&", "||", " ="].iter().any(|end| before.ends_with(end)) => {
                in_code = Some(at)
            }
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    let roomy = in_code.filter(|&at| at > WIDTH / 2 || in_string.is_none_or(|other| other < at));
    let outside = after_condition.or(roomy).map(|at| (at, false));
    outside.or(in_string.map(|at| (at, true)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_string_is_split_without_a_change_to_its_text() {
        let text = r#"a \" b, "#.repeat(40);
        let lines = wrap(&format!("    if (x) STOP(1, \"{text}\", y);"));
        assert!(lines.iter().all(|line| line.len() <= WIDTH), "{lines:#?}");
        assert_eq!(lines[0], "    if (x)");
        assert!(lines.join("\n").replace("\"\n            \"", "").contains(&text));
    }

    #[test]
    fn a_heading_is_cut_at_a_sentence() {
        let heading = format!("First. Second. {}", "word ".repeat(100));
        assert_eq!(
            comment(&heading, 2, &["Note.".to_owned()]),
            ["/* First. Second.", "   Note. */"]
        );
    }
}
