//! A place in the tokens, with the small steps that every reader takes.

use super::lexer::{Lexeme, Token};
use crate::Diagnostic;
use crate::limits::{MAX_NAME_LENGTH, MAX_NESTING};
use std::ops::Range;
use tenure_model::Api;

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// A word or number of the text, with any indices that follow it.
#[derive(Clone, Debug)]
pub(super) struct Word<'a> {
    pub text: &'a str,
    /// Such as `[2][1]`, or empty.
    pub indices: String,
    pub span: Range<usize>,
}

impl Word<'_> {
    pub fn mistake(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(&self.span, message)
    }

    /// The mistake of naming something that only another API has.
    pub fn foreign_to(&self, api: Api) -> Diagnostic {
        self.mistake(format!("`{}` does not apply to {}", self.text, api.title()))
    }

    /// Looks the word up in a closed list of names, such as the versions.
    pub fn one_of<T>(
        &self,
        what: &str,
        choices: impl IntoIterator<Item = (&'static str, T)>,
    ) -> Parsed<T> {
        let mut names = Vec::new();
        for (name, choice) in choices {
            if name == self.text {
                return Ok(choice);
            }
            names.push(name);
        }
        let mistake = self.mistake(format!("unknown {what} `{}`", self.text));
        let mistake = mistake.suggesting(self.text, names.iter().copied());
        let is_short = (1..=10).contains(&names.len());
        Err(if is_short {
            mistake.help(format!("use one of: {}", names.join(", ")))
        } else {
            mistake
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    tokens: &'a [Token],
    next: usize,
    /// The end of the last token taken, not counting line ends.
    taken_to: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token]) -> Self {
        Cursor { text, tokens, next: 0, taken_to: 0 }
    }

    pub fn token(&self) -> &'a Token {
        &self.tokens[self.next]
    }

    /// The text of the next token.
    pub fn text(&self) -> &'a str {
        &self.text[self.token().span.clone()]
    }

    pub fn is_at(&self, lexeme: Lexeme) -> bool {
        self.token().lexeme == lexeme
    }

    /// The cursor one token on.
    pub fn ahead(mut self) -> Self {
        self.advance();
        self
    }

    pub fn advance(&mut self) {
        if !self.is_at(Lexeme::End) {
            if !self.is_at(Lexeme::LineEnd) {
                self.taken_to = self.token().span.end;
            }
            self.next += 1;
        }
    }

    /// The span from the token at `start` to the last one taken.
    pub fn span_from(&self, start: &Token) -> Range<usize> {
        start.span.start..self.taken_to.max(start.span.start)
    }

    pub fn eat(&mut self, lexeme: Lexeme) -> bool {
        let is_there = self.is_at(lexeme);
        if is_there {
            self.advance();
        }
        is_there
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.text() == keyword && self.eat(Lexeme::Word)
    }

    pub fn expect(&mut self, lexeme: Lexeme, what: &str) -> Parsed<()> {
        if self.eat(lexeme) { Ok(()) } else { Err(self.expected(what)) }
    }

    pub fn take(&mut self, lexeme: Lexeme, what: &str) -> Parsed<Word<'a>> {
        let (text, span) = (self.text(), self.token().span.clone());
        // No keyword or function is longer than the longest name, and messages quote words.
        if self.is_at(lexeme) && text.len() > MAX_NAME_LENGTH {
            let message = format!("this is longer than the limit of {MAX_NAME_LENGTH} characters");
            return Err(Diagnostic::new(&span, message));
        }
        self.expect(lexeme, what)?;
        Ok(Word { text, indices: String::new(), span })
    }

    pub fn word(&mut self, what: &str) -> Parsed<Word<'a>> {
        self.take(Lexeme::Word, what)
    }

    /// A word and its indices.
    pub fn name(&mut self, what: &str) -> Parsed<Word<'a>> {
        let mut name = self.word(what)?;
        for _ in 0..MAX_NESTING {
            if !self.eat(Lexeme::OpenBracket) {
                break;
            }
            let index = self.number_in("an index", 1..=i32::MAX)?;
            self.expect(Lexeme::CloseBracket, "`]`")?;
            name.indices += &format!("[{index}]");
            name.span.end = self.taken_to;
        }
        Ok(name)
    }

    pub fn number_in(&mut self, what: &str, range: std::ops::RangeInclusive<i32>) -> Parsed<i32> {
        let word = self.take(Lexeme::Number, what)?;
        word.text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            let (least, most) = range.into_inner();
            word.mistake(format!("`{}` cannot be {what}", word.text))
                .help(format!("use a whole number from {least} to {most}"))
        })
    }

    pub fn skip_line_ends(&mut self) {
        while self.eat(Lexeme::LineEnd) {}
    }

    pub fn skip_blank_statements(&mut self) {
        while self.eat(Lexeme::LineEnd) || self.eat(Lexeme::Semicolon) {}
    }

    pub fn is_at_statement_end(&self) -> bool {
        use Lexeme::{CloseBrace, End, LineEnd, Semicolon};
        matches!(self.token().lexeme, LineEnd | Semicolon | CloseBrace | End)
    }

    pub fn expect_statement_end(&self) -> Parsed<()> {
        if self.is_at_statement_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Passes the rest of a statement, with any block that it opens.
    pub fn skip_statement(&mut self) {
        let mut depth = 0_usize;
        while !self.is_at(Lexeme::End) && (depth > 0 || !self.is_at_statement_end()) {
            depth += usize::from(self.is_at(Lexeme::OpenBrace));
            depth -= usize::from(self.is_at(Lexeme::CloseBrace));
            self.advance();
        }
    }

    /// The mistake of finding the next token where `what` belongs.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let just_after = self.taken_to..self.taken_to;
        let (span, found) = match self.token().lexeme {
            Lexeme::End => (&just_after, "the end of the text".to_owned()),
            Lexeme::LineEnd => (&just_after, "the end of the line".to_owned()),
            _ => (&self.token().span, format!("`{}`", printable(self.text()))),
        };
        let mistake = Diagnostic::new(span, format!("expected {what}, found {found}"));
        match self.text() {
            "/" => mistake.help("a comment starts with `#`"),
            "\0" | "\u{fffd}" => mistake.help("save the file as UTF-8"),
            "\u{1b}" => mistake.help("remove the terminal's colour codes"),
            "&" | "*" | "'" => mistake.help("write the bare name"),
            _ if self.is_at(Lexeme::Quoted) => mistake.help("write the bare name"),
            text if !text.is_ascii() => mistake.help("only comments may go beyond ASCII"),
            _ => mistake,
        }
    }
}

fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().take(MAX_NAME_LENGTH).map(escape).collect()
}
