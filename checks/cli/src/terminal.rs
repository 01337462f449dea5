//! All output goes through here, so that no input can send control characters to a terminal.

use crate::verdict::Verdict;
use clap::builder::styling::{AnsiColor, Style};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::sync::OnceLock;

/// Like `println!`, but harmless whatever the text holds, and quiet when the pipe has closed.
macro_rules! say {
    () => { $crate::terminal::Stream::Output.print("") };
    ($($format:tt)*) => { $crate::terminal::Stream::Output.print(&format!($($format)*)) };
}

#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    pub fn print(self, text: &str) {
        self.write(&printable(text));
    }

    /// Prints text that begins with a verdict, which is coloured.
    pub fn print_verdict_first(self, text: &str) {
        let start = text.len() - text.trim_start().len();
        self.print_verdicts(
            text,
            start..text[start..].find([':', ' ']).map_or(0, |length| start + length),
        );
    }

    /// Prints text, and colours each word in the bytes `among` that is a verdict.
    pub fn print_verdicts(self, text: &str, among: Range<usize>) {
        let Some(words) = text.get(among.clone()) else { return self.print(text) };
        let paint = |word: &str| {
            let style = Verdict::from_name(word).map_or(Style::new(), style);
            format!("{style}{}{style:#}", printable(word))
        };
        let words: Vec<_> = words.split(' ').map(paint).collect();
        let [before, after] = [&text[..among.start], &text[among.end..]].map(printable);
        self.write(&format!("{before}{}{after}", words.join(" ")));
    }

    /// `anstream` drops the colours where the terminal or `NO_COLOR` asks for that.
    fn write(self, line: &str) {
        match self {
            Stream::Output => check_write(writeln!(anstream::stdout(), "{line}")),
            Stream::Error => _ = writeln!(anstream::stderr(), "{line}"),
        }
    }
}

static OUTPUT_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Keeps the first error on standard output to report at the end, after the files have been
/// written. A closed pipe is no error.
pub fn check_write(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        OUTPUT_FAILURE.get_or_init(|| error);
    }
}

pub fn output_failure() -> Option<&'static io::Error> {
    check_write(io::stdout().flush());
    OUTPUT_FAILURE.get()
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Unsupported => Style::new().dimmed(),
        Verdict::Allowed => AnsiColor::Green.on_default(),
        Verdict::Disputed | Verdict::Inconclusive => AnsiColor::Yellow.on_default().bold(),
        Verdict::Misuse | Verdict::Violation | Verdict::Refuted => {
            AnsiColor::Red.on_default().bold()
        }
    }
}

/// Prints a document, with no line end added.
pub fn print_exactly(text: &str) {
    check_write(io::stdout().write_all(printable(text).as_bytes()));
}

pub fn print_error(text: &str) {
    Stream::Error.print(text);
}

/// Prints `error: MESSAGE` on standard error.
pub fn complain(message: &str) {
    print_error(&format!("error: {message}"));
}

/// Prints `note: MESSAGE` on standard error.
pub fn note(message: &str) {
    print_error(&format!("note: {message}"));
}

/// Rewrites one line of standard error, if a person is watching it. `""` clears the line.
pub fn show_progress(text: &str) {
    if std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "\r{text:70}\r");
    }
}

/// Whether a terminal would obey `c` rather than show it. That includes the marks that reorder text.
pub fn is_control(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text`, with a harmless mark for each such character.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_control) {
        text.replace(is_control, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// `1 run`, `2 runs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `3 results: 1 violation, 2 allowed`.
pub fn tally(verdicts: impl Iterator<Item = Verdict>) -> String {
    let mut counts = BTreeMap::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_insert(0) += 1);
    let parts: Vec<_> =
        counts.iter().rev().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let total = counted(counts.values().sum(), "result");
    if parts.is_empty() { total } else { format!("{total}: {}", parts.join(", ")) }
}

/// Aligned columns without borders.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.trim_fmt()
}

/// A command line that a POSIX shell splits back into `words`.
pub fn shell_command(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words = Vec::from_iter(words);
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).expect("only NUL can fail to be quoted")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_replaced_and_text_is_kept() {
        assert_eq!(printable("a\x1b[2J\r\u{9b}\u{202e}"), "a\u{fffd}[2J\u{fffd}\u{fffd}\u{fffd}");
        assert_eq!(printable("größe\t1\n"), "größe\t1\n");
    }

    #[test]
    fn commands_survive_the_shell() {
        let words = ["tenure", "it's $HOME; a b.scenario"];
        assert_eq!(shlex::split(&shell_command(words)).unwrap(), words);
    }
}
