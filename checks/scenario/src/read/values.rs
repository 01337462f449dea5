//! Reads codes and statuses, which have a name or else a number.

use super::cursor::{Cursor, Parsed};
use super::lexer::Lexeme;
use std::ops::RangeInclusive;
use tenure_model::{Code, Info, Stage};

const ANY: RangeInclusive<i32> = i32::MIN..=i32::MAX;

pub(super) fn code(cursor: &mut Cursor) -> Parsed<Code> {
    named_number(cursor, "code", codes(), i32::MIN..=0).map(Code)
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

fn codes() -> impl Iterator<Item = (&'static str, i32)> {
    Code::NAMED.iter().map(|&(name, code)| (name, code.0))
}
