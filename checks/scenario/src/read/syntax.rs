//! Statements as they are written: nested, repeated and with bare names.

use super::cursor::{Cursor, Word};
use std::ops::Range;
use tenure_model::Call;

pub(super) struct File<'a> {
    pub items: Vec<Item<'a>>,
    /// Where each claim begins. What a claim may say depends on what its names mean.
    pub claims: Vec<Cursor<'a>>,
}

pub(super) struct Item<'a> {
    pub span: Range<usize>,
    pub line: u32,
    pub form: Form<'a>,
}

pub(super) enum Form<'a> {
    Call(Box<Invocation<'a>>),
    Thread(Word<'a>, Vec<Item<'a>>),
    Callback(Word<'a>, Vec<Item<'a>>),
    Repeat(i32, Vec<Item<'a>>),
    Join(Word<'a>),
    Await(Word<'a>),
}

/// A call, and the names that it defines.
pub(super) struct Invocation<'a> {
    /// Its `id` is a placeholder.
    pub call: Call<Word<'a>>,
    pub label: Option<Word<'a>>,
    pub result: Option<Word<'a>>,
    pub event: Option<Word<'a>>,
    pub callback: Option<Word<'a>>,
}
