//! The judge's input from a live recorder: plain words instead of strings, saved as a trace if that
//! is wanted.
//!
//! Addresses are `u64`s, with 0 for NULL. An error means that no recorder could have given that
//! record there, such as a return with no call.

use super::Judge;
use super::names::{Address, Site};
use super::process::{Entry, Exit};
use crate::trace::completion::Recorded;
use crate::{End, Header, Note, Record};
use std::io::{self, Write};
use tenure_model::{Call, Code, Function, Id, Info, Param, Region, Type, Value};

/// What a call gave back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    code: Code,
    handle: u64,
    event: u64,
    value: Option<i32>,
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

/// Counts the lines of the trace, and writes them if it has a sink. It stops at its first error.
#[derive(Default)]
pub(super) struct Transcript {
    records: usize,
    sink: Option<Box<dyn Write + Send>>,
    error: Option<io::Error>,
}

impl Transcript {
    /// Gives the record's line.
    fn add(&mut self, record: impl FnOnce() -> Record) -> usize {
        self.write(|| record().to_line());
        self.records += 1;
        self.records + 1
    }

    fn write(&mut self, line: impl FnOnce() -> String) {
        if let Some(sink) = self.sink.as_mut().filter(|_| self.error.is_none()) {
            self.error = writeln!(sink, "{}", line()).err();
        }
    }
}

impl Judge {
    /// Writes the trace as well. Call it before the first record.
    pub fn save_to(&mut self, header: &Header, sink: Box<dyn Write + Send>) {
        let program = Some(header.program.clone().unwrap_or_default());
        self.transcript.sink = Some(sink);
        self.transcript.write(|| Header { program, ..header.clone() }.to_line());
    }

    /// Ends the saving of the trace, and says whether all of it was written.
    pub fn close_trace(&mut self) -> io::Result<()> {
        let sink = self.transcript.sink.take();
        self.transcript.error.take().map_or(Ok(()), Err)?;
        sink.map_or(Ok(()), |mut sink| sink.flush())
    }

    /// Makes later records this process's. At first they are those of process 0.
    pub fn process(&mut self, id: u64) -> Result<(), String> {
        if id == self.current { Ok(()) } else { self.note(Note::Process { id }) }
    }

    /// A thread is about to make a call, from a `site` that is equal for equal stacks, or 0.
    ///
    /// An argument is one word: an address, a number, 1 for a flag, a callback's number, or an
    /// `Info as u64`. A list is its parameter repeated, with an element each time, and so are the
    /// numbers of a region.
    pub fn enter(
        &mut self,
        thread: u64,
        site: u64,
        function: Function,
        args: &[(Param, u64)],
    ) -> Result<(), String> {
        let notify = args.iter().find(|&&(param, word)| param == Param::Notify && word != 0);
        self.start(thread, site, function, args, notify.map(|&(_, number)| number))
    }

    /// The same, with the number of the callback or the operation that the call starts.
    pub fn start(
        &mut self,
        thread: u64,
        site: u64,
        function: Function,
        args: &[(Param, u64)],
        callback: Option<u64>,
    ) -> Result<(), String> {
        if site != 0 {
            self.transcript.add(|| Record::Note(Note::At { site }));
        }
        let call = decode(function, args);
        let record = self.transcript.add(|| {
            let call = call.map(|_, address| address.as_ref().map(Address::to_string));
            let (line, name, event_name, callback_name) = Default::default();
            Record::Call { thread, call, callback, line, name, event_name, callback_name }
        });
        let site = Site { record, line: None, stack: site };
        match self.running()? {
            process if process.has_stopped() => Ok(()),
            process => process.enter(thread, Entry { call, callback, site, given: None }),
        }
    }

    /// The thread's innermost call has returned.
    pub fn leave(&mut self, thread: u64, returned: Returned) -> Result<(), String> {
        let Returned { code, value, .. } = returned;
        let [handle, event] = [returned.handle, returned.event].map(Address::of_word);
        let queue_thread = None;
        let line = self.transcript.add(|| {
            let [handle, event] = [&handle, &event].map(|word| Some(word.as_ref()?.to_string()));
            Record::Return { thread, code, handle, event, value, queue_thread }
        });
        match self.running()? {
            process if process.has_stopped() => Ok(()),
            process => {
                process.leave(line, thread, Exit { code, handle, event, value, queue_thread })
            }
        }
    }

    /// The driver has entered the callback that was registered under this number.
    pub fn begin_callback(
        &mut self,
        thread: u64,
        number: u64,
        handle: u64,
        status: Option<i32>,
    ) -> Result<(), String> {
        let handle = Some(format!("{handle:#x}"));
        self.add(Record::Callback { thread, id: number, handle, status })
    }

    pub fn end_callback(&mut self, thread: u64, number: u64) -> Result<(), String> {
        self.add(Record::CallbackReturn { thread, id: number })
    }

    /// A thread has read the entry of an operation, and goes on outside any call.
    pub fn complete(&mut self, thread: u64, id: u64, completion: Recorded) -> Result<(), String> {
        let has_ended = !completion.more;
        self.add(Record::Completion { thread, id, completion })?;
        if has_ended { self.end_callback(thread, id) } else { Ok(()) }
    }

    pub fn note(&mut self, note: Note) -> Result<(), String> {
        self.add(Record::Note(note))
    }

    /// A thread of the application has ended.
    pub fn exit(&mut self, thread: u64) -> Result<(), String> {
        self.add(Record::Exit { thread })
    }

    /// The current process is over, `waited_ms` after it last did anything but poll an event.
    pub fn end(&mut self, how: End, waited_ms: u64, detail: Option<&str>) -> Result<(), String> {
        self.add(Record::End { how, waited_ms: Some(waited_ms), detail: detail.map(str::to_owned) })
    }

    fn add(&mut self, record: Record) -> Result<(), String> {
        let line = self.transcript.add(|| record.clone());
        self.feed(line, &record)
    }
}

fn decode(function: Function, args: &[(Param, u64)]) -> Call<Option<Address>> {
    let mut call = Call::new(Id::nth(0), function);
    for words in args.chunk_by(|a, b| a.0 == b.0) {
        let (param, word) = words[0];
        let value = match param.ty() {
            Type::Handles(_) => Some(Value::Handles(
                words.iter().map(|&(_, word)| Address::of_word(word)).collect(),
            )),
            Type::Handle(_) | Type::KernelArgument => Some(Value::Handle(Address::of_word(word))),
            Type::Region => {
                let mut numbers = [0; 6];
                numbers.iter_mut().zip(words).for_each(|(number, &(_, word))| *number = word);
                numbers.get(..words.len()).and_then(Region::from_numbers).map(Value::Region)
            }
            Type::Bits | Type::Flags => Some(Value::Bits(word)),
            Type::Index | Type::Choice(_) | Type::UpTo(_) => {
                Some(Value::Number(word.try_into().unwrap_or(i32::MAX)))
            }
            Type::Status | Type::Code => Some(Value::Number(word as i32)),
            Type::Flag | Type::Callback => Some(Value::Flag(word != 0)),
            Type::Info => Info::ALL.get(word as usize).copied().map(Value::Info),
            _ => None,
        };
        value.into_iter().for_each(|value| call.set(param, value));
    }
    call
}
