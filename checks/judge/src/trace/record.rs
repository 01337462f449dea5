//! The lines of a trace, and how they are written.

use super::{completion, hex};
use crate::Note;
use serde_json::{Map, Value as Json, json};
use tenure_model::{Call, Code, Param, Profile, Reading, Semantics, Value, Version};
use tenure_model::{Completion, Flag, Operation, Type};

/// The version of the trace format.
pub(crate) const FORMAT: u64 = 1;

/// The first line of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The API and version whose rules apply.
    pub version: Version,
    pub driver: Option<String>,
    pub driver_version: Option<String>,
    /// The name of the scenario that was run.
    pub scenario: Option<String>,
    pub seed: Option<u64>,
    pub profiles: Vec<Profile>,
    pub readings: Vec<Reading>,
    /// The command that was recorded, if this is a real program's trace.
    pub program: Option<String>,
}

impl Header {
    pub fn new(version: Version) -> Header {
        Header {
            version,
            driver: None,
            driver_version: None,
            scenario: None,
            seed: None,
            profiles: Vec::new(),
            readings: Vec::new(),
            program: None,
        }
    }

    /// The version, profiles and readings that the header names.
    pub fn semantics(&self) -> Semantics {
        Semantics::new(self.version).with_profiles(&self.profiles).with_readings(&self.readings)
    }

    /// The header as JSON, without a line break.
    pub fn to_line(&self) -> String {
        let unless_empty = |names: Vec<&'static str>| (!names.is_empty()).then_some(names);
        without_nulls(json!({
            "tenure_trace": FORMAT,
            "api": self.version.api().name(),
            "version": self.version.name(),
            "driver": self.driver,
            "driver_version": self.driver_version,
            "scenario": self.scenario,
            "recorded_program": self.program,
            "seed": self.seed,
            "profiles": unless_empty(self.profiles.iter().map(|p| p.name()).collect()),
            "readings": unless_empty(self.readings.iter().map(|r| r.name()).collect()),
        }))
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    Finished,
    Timeout,
    Crash,
}

impl End {
    pub(crate) const ALL: [End; 3] = [End::Finished, End::Timeout, End::Crash];

    pub fn name(self) -> &'static str {
        match self {
            End::Finished => "finished",
            End::Timeout => "timeout",
            End::Crash => "crash",
        }
    }
}

/// One thing that happened. A handle is a name or an address, and `None` is NULL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Record {
    /// A thread is about to make a call. The call's `id` is a placeholder.
    Call {
        thread: u64,
        call: Call<Option<String>>,
        /// The number by which later records know the callback that this call registers, or the
        /// operation that it starts.
        callback: Option<u64>,
        /// The line of the scenario that makes the call.
        line: Option<u32>,
        /// What later calls name the handle that this one returns.
        name: Option<String>,
        event_name: Option<String>,
        callback_name: Option<String>,
    },
    /// The thread's innermost call has returned.
    Return {
        thread: u64,
        code: Code,
        /// The address that was created or queried.
        handle: Option<String>,
        event: Option<String>,
        /// The count or status that a query gave.
        value: Option<i32>,
        queue_thread: Option<u64>,
    },
    Callback {
        thread: u64,
        id: u64,
        handle: Option<String>,
        status: Option<i32>,
    },
    CallbackReturn {
        thread: u64,
        id: u64,
    },
    Spawn {
        thread: u64,
        child: u64,
        name: Option<String>,
    },
    /// The thread is about to block until `child` has exited.
    Join {
        thread: u64,
        child: u64,
    },
    /// The thread is about to block until `callback` has returned.
    Await {
        thread: u64,
        callback: u64,
    },
    /// The thread's join or await is over.
    Resume {
        thread: u64,
    },
    Exit {
        thread: u64,
    },
    End {
        how: End,
        /// How long the recorder waited for something more to happen.
        waited_ms: Option<u64>,
        detail: Option<String>,
    },
    /// An operation's result is handed to the application. A `CallbackReturn` ends its reaction.
    Completion {
        thread: u64,
        id: u64,
        /// Its `message` is the number of the operation that sent the bytes.
        completion: Completion<Option<String>, u64>,
    },
    Note(Note),
}

impl Record {
    /// The thread that it happened on. The end and notes have none.
    pub fn thread(&self) -> Option<u64> {
        match *self {
            Record::Call { thread, .. }
            | Record::Return { thread, .. }
            | Record::Callback { thread, .. }
            | Record::Completion { thread, .. }
            | Record::CallbackReturn { thread, .. }
            | Record::Spawn { thread, .. }
            | Record::Join { thread, .. }
            | Record::Await { thread, .. }
            | Record::Resume { thread }
            | Record::Exit { thread } => Some(thread),
            Record::End { .. } | Record::Note(_) => None,
        }
    }

    /// The record as JSON, without a line break.
    pub fn to_line(&self) -> String {
        without_nulls(match self {
            Record::Call { thread, call, callback, line, name, event_name, callback_name } => {
                json!({
                    "thread": thread, "call": call.function.name(),
                    "args": arguments(call, *callback),
                    "operation": callback.filter(|_| call.function.operation() == Operation::Post),
                    "line": line,
                    "name": name, "event_name": event_name, "callback_name": callback_name,
                })
            }
            Record::Return { thread, code, handle, event, value, queue_thread } => json!({
                "thread": thread, "return": code.0, "handle": handle, "event": event,
                "value": value, "queue_thread": queue_thread,
            }),
            Record::Callback { thread, id, handle, status } => {
                json!({"thread": thread, "callback": id, "handle": handle, "status": status})
            }
            Record::Completion { thread, id, completion } => {
                completion::write(*thread, *id, completion)
            }
            Record::CallbackReturn { thread, id } => {
                json!({"thread": thread, "callback_return": id})
            }
            Record::Spawn { thread, child, name } => {
                json!({"thread": thread, "spawn": child, "name": name})
            }
            Record::Join { thread, child } => json!({"thread": thread, "join": child}),
            Record::Await { thread, callback } => json!({"thread": thread, "await": callback}),
            Record::Resume { thread } => json!({"thread": thread, "resume": true}),
            Record::Exit { thread } => json!({"thread": thread, "exit": true}),
            Record::End { how, waited_ms, detail } => {
                json!({"end": how.name(), "waited_ms": waited_ms, "detail": detail})
            }
            Record::Note(note) => note.to_json(),
        })
    }
}

fn arguments(call: &Call<Option<String>>, callback: Option<u64>) -> Map<String, Json> {
    let argument = |(param, value): (Param, &Value<Option<String>>)| {
        let json = match value {
            _ if param == Param::Notify => json!(callback),
            _ if matches!(param.ty(), Type::Choice(_)) => choice(call.choice(param)),
            &Value::Bits(bits) if param.ty() == Type::Flags => {
                Flag::set_in(bits).map(Flag::name).collect()
            }
            Value::Bits(bits) => json!(hex::write_bits(*bits)),
            Value::Bytes(bytes) => json!(hex::write_bytes(bytes)),
            Value::Region(region) => json!(region.numbers()),
            Value::Handle(handle) => json!(handle),
            Value::Handles(handles) => json!(handles),
            Value::Number(number) => json!(number),
            Value::Flag(flag) => json!(flag),
            Value::Info(info) => json!(info.name()),
            Value::Signature(kinds) => kinds.iter().map(|kind| kind.name()).collect(),
        };
        (param.name().to_owned(), json)
    };
    call.args().map(argument).collect()
}

/// A choice between `true` and `false` is written as a flag is.
fn choice(name: Option<&str>) -> Json {
    name.and_then(|name| name.parse().ok()).map_or(json!(name), Json::Bool)
}

fn without_nulls(mut line: Json) -> String {
    if let Some(fields) = line.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    line.to_string()
}
