//! A mistake in a scenario, and the search for what was meant.

use std::fmt;
use std::ops::Range;

/// A mistake, with where it is and what might mend it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Bytes of the text that was parsed, on character boundaries. It may be empty.
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Diagnostic { span: span.clone(), message: message.into(), help: None }
    }

    /// Adds advice, unless there is some already: callers give the most specific first.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help.get_or_insert_with(|| help.into());
        self
    }

    pub(crate) fn suggesting<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        match suggest(word, candidates) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")),
            None => self,
        }
    }

    /// The line and the column in characters, both counted from 1, in the text that was parsed.
    pub fn position(&self, text: &str) -> (usize, usize) {
        let before = text.get(..self.span.start).unwrap_or(text).trim_start_matches('\u{feff}');
        let line = before.rsplit(['\r', '\n']).next().unwrap_or_default();
        let line_ends = before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
        (line_ends + 1, line.chars().count() + 1)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.len() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        // Replacing every letter of a word is no resemblance.
        .filter(|&(distance, _)| distance <= tolerance && distance < word.len())
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
