//! Between a program's words and the records of its trace file.

use super::moment::{Entry, Returned, scalar};
use crate::Record;
use std::io::{self, Write};
use tenure_model::{Call, Id, Param, Type, Value};

/// A trace file being written. It goes quiet after its first error.
pub(super) struct Transcript {
    sink: Box<dyn Write + Send>,
    outcome: io::Result<()>,
}

impl Transcript {
    pub fn new(sink: Box<dyn Write + Send>) -> Transcript {
        Transcript { sink, outcome: Ok(()) }
    }

    #[inline(never)]
    pub fn record(&mut self, record: impl FnOnce() -> Record) {
        self.write(&record().to_line());
    }

    pub fn write(&mut self, line: &str) {
        if self.outcome.is_ok() {
            self.outcome = writeln!(self.sink, "{line}");
        }
    }

    pub fn close(mut self) -> io::Result<()> {
        self.outcome.and_then(|()| self.sink.flush())
    }
}

pub(super) fn text(address: u64) -> Option<String> {
    (address != 0).then(|| format!("{address:#x}"))
}

pub(super) fn address(text: Option<&String>) -> Result<u64, String> {
    let Some(text) = text else { return Ok(0) };
    let address = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    address.ok_or_else(|| {
        let shown: String = text.escape_debug().take(80).collect();
        format!("a program's handle is an address such as 0x1f0, and `{shown}` is not")
    })
}

pub(super) fn call_record(thread: u64, entry: Entry) -> Record {
    let mut call = Call::new(Id::nth(0), entry.function);
    for (param, words) in entry.arguments() {
        let value = match param.ty() {
            Type::Handles(_) => Some(Value::Handles(words.iter().map(|it| text(it.1)).collect())),
            Type::Handle(_) | Type::KernelArgument => Some(Value::Handle(text(words[0].1))),
            _ => scalar(param, words[0].1),
        };
        value.into_iter().for_each(|value| call.set(param, value));
    }
    let (line, name, event_name, callback_name) = Default::default();
    Record::Call { thread, call, callback: entry.callback(), line, name, event_name, callback_name }
}

pub(super) fn return_record(thread: u64, returned: Returned) -> Record {
    let Returned { code, handle, event, value } = returned;
    Record::Return {
        thread,
        code,
        handle: text(handle),
        event: text(event),
        value,
        queue_thread: None,
    }
}

pub(super) fn words(
    call: &Call<Option<String>>,
    callback: Option<u64>,
) -> Result<Vec<(Param, u64)>, String> {
    let mut words = Vec::new();
    for (param, value) in call.args() {
        match *value {
            _ if param == Param::Notify => words.push((param, callback.unwrap_or(0))),
            Value::Number(number) => words.push((param, i64::from(number).cast_unsigned())),
            Value::Flag(flag) => words.push((param, flag.into())),
            Value::Info(info) => words.push((param, info as u64)),
            _ => {
                for handle in value.handles() {
                    words.push((param, address(handle.as_ref())?));
                }
            }
        }
    }
    Ok(words)
}
