//! The frequent records of a program, as plain words that need no allocation.

use tenure_model::{Code, Function, Info, Param, Type, Value};

/// What a call gave back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    pub(super) code: Code,
    pub(super) handle: u64,
    pub(super) event: u64,
    pub(super) value: Option<i32>,
}

impl Returned {
    pub fn new(code: i32) -> Returned {
        Returned { code: Code(code), handle: 0, event: 0, value: None }
    }

    /// The address that was created, mapped or queried.
    pub fn handle(self, handle: u64) -> Returned {
        Returned { handle, ..self }
    }

    pub fn event(self, event: u64) -> Returned {
        Returned { event, ..self }
    }

    /// The count or status that a query gave.
    pub fn value(self, value: i32) -> Returned {
        Returned { value: Some(value), ..self }
    }
}

/// A call's entry.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub site: u64,
    pub function: Function,
    pub args: &'a [(Param, u64)],
}

impl<'a> Entry<'a> {
    /// Each parameter with its words: one, unless it is a list.
    pub fn arguments(self) -> impl Iterator<Item = (Param, &'a [(Param, u64)])> {
        self.args.chunk_by(|a, b| a.0 == b.0).map(|words| (words[0].0, words))
    }

    pub fn word(self, param: Param) -> Option<u64> {
        self.args.iter().find(|it| it.0 == param).map(|it| it.1)
    }

    /// The number of the callback that it registers.
    pub fn callback(self) -> Option<u64> {
        self.word(Param::Notify).filter(|&number| number != 0)
    }
}

/// The argument that a word stands for, unless it is a handle.
pub(super) fn scalar<H>(param: Param, word: u64) -> Option<Value<H>> {
    Some(match param.ty() {
        Type::Index => Value::Number(word.try_into().unwrap_or(i32::MAX)),
        Type::Status | Type::Code => Value::Number(word as i32),
        Type::Flag | Type::Callback => Value::Flag(word != 0),
        Type::Info => Value::Info(*Info::ALL.get(usize::try_from(word).ok()?)?),
        _ => return None,
    })
}
