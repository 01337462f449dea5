//! Shows mistakes in scenarios and traces against their source lines.

use crate::results::Results;
use crate::schema::InputError;
use crate::terminal::is_control;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::io::Write;
use std::ops::Range;

/// A piece of a file: all of a scenario, or one line of a trace.
pub struct Excerpt<'a> {
    pub subject: &'a str,
    pub text: &'a str,
    pub first_line: usize,
}

impl Excerpt<'_> {
    /// Shows a mistake at the bytes `span` on standard error, and records it.
    pub fn reject(
        &self,
        span: Range<usize>,
        message: &str,
        help: Option<&str>,
        results: &mut Results,
    ) {
        let boundary = |at| (0..=at).rev().find(|&at| self.text.is_char_boundary(at)).unwrap_or(0);
        let span = boundary(span.start)..boundary(span.end.max(span.start));
        let before = &self.text[..span.start];
        results.push_error(InputError {
            subject: self.subject.to_owned(),
            line: Some(self.first_line + before.matches('\n').count()),
            column: Some(before.chars().rev().take_while(|&c| c != '\n').count() + 1),
            message: help.map_or(message.to_owned(), |help| format!("{message}; {help}")),
        });

        let snippet = Snippet::source(sanitized(self.text))
            .path(sanitized(self.subject))
            .line_start(self.first_line)
            .annotation(AnnotationKind::Primary.span(span));
        let report = Level::ERROR
            .primary_title(sanitized(message))
            .element(snippet)
            .elements(help.map(|help| Level::HELP.message(sanitized(help))));
        let _ = writeln!(anstream::stderr(), "{}\n", Renderer::styled().render(&[report]));
    }
}

/// Blanks out what a terminal would obey, byte for byte, so that spans still fit.
fn sanitized(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\r' => clean.push(' '),
            _ if is_control(c) => clean.extend(std::iter::repeat_n('?', c.len_utf8())),
            _ => clean.push(c),
        }
    }
    clean
}
