//! Cuts text into tokens.

use logos::{Lexer, Logos};
use std::ops::Range;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\u{a0}\u{feff}]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
pub(super) enum Lexeme {
    /// Wider than a name: rules have dots and hyphens, and a bad name is best reported whole.
    #[regex(r"[A-Za-z_][A-Za-z0-9_.\-]*")]
    Word,
    /// Wider than an integer: versions have dots.
    #[regex(r"-?[0-9][A-Za-z0-9_.]*")]
    Number,
    /// A code as libfabric returns it: `-FI_EBUSY`.
    #[regex(r"-[A-Za-z_][A-Za-z0-9_]*")]
    Negated,
    /// From a quotation mark to the next, or to the end of the line if there is none.
    #[token("\"", take_quoted)]
    Quoted,
    #[regex(r"\r\n|\r|\n")]
    LineEnd,
    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("=")]
    Equals,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    /// A character that has no meaning outside comments.
    Stray,
    /// The last token of every text.
    End,
}

fn take_quoted(lexer: &mut Lexer<Lexeme>) {
    let mut is_escaped = false;
    let end = lexer.remainder().bytes().enumerate().find_map(|(at, byte)| {
        let end = match byte {
            b'\r' | b'\n' => Some(at),
            b'"' if !is_escaped => Some(at + 1),
            _ => None,
        };
        is_escaped = byte == b'\\' && !is_escaped;
        end
    });
    lexer.bump(end.unwrap_or(lexer.remainder().len()));
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub lexeme: Lexeme,
    pub span: Range<usize>,
    pub line: u32,
}

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut line = 1;
    for (lexeme, span) in Lexeme::lexer(text).spanned() {
        let lexeme = lexeme.unwrap_or(Lexeme::Stray);
        tokens.push(Token { lexeme, span, line });
        line += u32::from(lexeme == Lexeme::LineEnd);
    }
    tokens.push(Token { lexeme: Lexeme::End, span: text.len()..text.len(), line });
    tokens
}
