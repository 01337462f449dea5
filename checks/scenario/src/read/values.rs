//! Reads literals: codes and statuses, which have a name or else a number, and tags and bytes.

use super::cursor::{Cursor, Parsed};
use super::lexer::Lexeme;
use crate::Diagnostic;
use std::ops::RangeInclusive;
use tenure_model::{Api, Code, Info, Region, Stage};

const ANY: RangeInclusive<i32> = i32::MIN..=i32::MAX;

/// What a call returns. That is never positive, so `FI_EBUSY` can only mean `-FI_EBUSY`.
pub(super) fn code(cursor: &mut Cursor, api: Api) -> Parsed<Code> {
    signed_code(cursor, api, "code", i32::MIN..=0).map(|code| if code.0 > 0 { -code } else { code })
}

/// The status of a completion, with the sign that it is written with.
pub(super) fn completion_status(cursor: &mut Cursor, api: Api) -> Parsed<Code> {
    signed_code(cursor, api, "status", ANY)
}

fn signed_code(
    cursor: &mut Cursor,
    api: Api,
    what: &str,
    range: RangeInclusive<i32>,
) -> Parsed<Code> {
    let names = api.codes().iter().map(|&(name, code)| (name, code.0));
    if !cursor.is_at(Lexeme::Negated) {
        return named_number(cursor, what, names, range).map(Code);
    }
    let mut word = cursor.take(Lexeme::Negated, what)?;
    word.text = &word.text[1..];
    match word.one_of(what, names)? {
        ..0 => Err(word.mistake(format!("`{}` is negative already", word.text))),
        code => Ok(-Code(code)),
    }
}

pub(super) fn error_code(cursor: &mut Cursor) -> Parsed<Code> {
    let errors = codes().filter(|&(_, code)| code < 0);
    named_number(cursor, "failure code", errors, i32::MIN..=-1).map(Code)
}

/// An execution status: a stage or an error. Illegal numbers pass, for the driver to refuse.
pub(super) fn status(cursor: &mut Cursor) -> Parsed<i32> {
    let stages = Stage::ALL.iter().map(|stage| (stage.name(), stage.number()));
    named_number(cursor, "status", stages.chain(codes()), ANY)
}

pub(super) fn build_status(cursor: &mut Cursor) -> Parsed<i32> {
    named_number(cursor, "build status", Info::BUILD_STATUSES.iter().copied(), -3..=0)
}

pub(super) fn named_number(
    cursor: &mut Cursor,
    what: &str,
    names: impl Iterator<Item = (&'static str, i32)>,
    range: RangeInclusive<i32>,
) -> Parsed<i32> {
    let expected = format!("a {what}");
    if cursor.is_at(Lexeme::Number) {
        return cursor.number_in(&expected, range);
    }
    let number = cursor.word(&expected)?.one_of(what, names);
    number.map_err(|mistake| mistake.help("write its number instead"))
}

/// A tag or a mask.
pub(super) fn bits(cursor: &mut Cursor, what: &str) -> Parsed<u64> {
    let word = cursor.take(Lexeme::Number, what)?;
    let bits = match word.text.strip_prefix("0x").or_else(|| word.text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => word.text.parse(),
    };
    bits.map_err(|_| {
        word.mistake(format!("`{}` cannot be {what}", word.text))
            .help("use up to 64 bits, in decimal or as in `0xff`")
    })
}

/// `16..32`, which `every 64 times 3` after it makes the first row of a rectangle.
pub(super) fn region(cursor: &mut Cursor) -> Parsed<Region> {
    const MOST: u64 = Region::NAMED_BYTES;
    let word = cursor.take(Lexeme::Number, "a range of bytes, such as `0..64`")?;
    let ends = word.text.split_once("..").and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
    let Some((start, end)) = ends.filter(|(start, end): &(u64, u64)| start < end) else {
        let mistake = word.mistake(format!("`{}` is not a range of bytes", word.text));
        return Err(mistake.help("write the first byte and the one after the last, as in `0..64`"));
    };
    let mut region = Region::run(start, end - start);
    if end <= MOST && cursor.eat_keyword("every") {
        let pitch = cursor.number_in("a pitch", region.width as i32..=MOST as i32)?;
        if !cursor.eat_keyword("times") {
            return Err(cursor.expected("`times` and the number of rows"));
        }
        let rows = cursor.number_in("a number of rows", 2..=MOST as i32)?;
        (region.row_pitch, region.rows) = (pitch as u64, rows as u32);
    }
    match region.end() {
        ..=MOST => Ok(region),
        _ => Err(word.mistake(format!("this reaches past the limit of {MOST} bytes"))),
    }
}

/// Quoted text, which stands for at most `limit` bytes.
pub(super) fn bytes(cursor: &mut Cursor, limit: usize) -> Parsed<Vec<u8>> {
    let (text, span) = (cursor.text(), &cursor.token().span);
    cursor
        .expect(Lexeme::Quoted, "bytes")
        .map_err(|mistake| mistake.help("write them in double quotes, as in `\"hello\"`"))?;
    let mut bytes = Vec::new();
    let mut rest = &text.as_bytes()[1..];
    while bytes.len() <= limit {
        let (byte, length) = match *rest {
            [b'"'] => return Ok(bytes),
            [] | [b'\\'] => return Err(Diagnostic::new(span, "this `\"` is never closed")),
            [b'\\', ..] => escape(&rest[1..]).ok_or_else(|| {
                let at = span.end - rest.len();
                Diagnostic::new(&(at..at + 1), "unknown escape")
                    .help(r#"use `\xNN`, `\0`, `\\` or `\"`"#)
            })?,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Err(Diagnostic::new(span, format!("this is longer than the limit of {limit} bytes")))
}

/// The byte that stands after a backslash, and the length of the whole escape.
fn escape(rest: &[u8]) -> Option<(u8, usize)> {
    let digit = |digit: u8| u8::try_from(char::from(digit).to_digit(16)?).ok();
    match *rest {
        [b'0', ..] => Some((0, 2)),
        [byte @ (b'\\' | b'"'), ..] => Some((byte, 2)),
        [b'x', high, low, ..] => Some((digit(high)? << 4 | digit(low)?, 4)),
        _ => None,
    }
}

fn codes() -> impl Iterator<Item = (&'static str, i32)> {
    Code::NAMED.iter().map(|&(name, code)| (name, code.0))
}
