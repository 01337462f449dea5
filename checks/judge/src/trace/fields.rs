//! Turns one line's JSON into a header or a record, checking calls against the model's table.

mod notes;

use super::record::FORMAT;
use super::{completion, hex};
use crate::{End, Header, Record};
use serde_json::{Map, Value as Json};
use tenure_model::{Api, Class, Flag, Operation, Value, Version};
use tenure_model::{Call, Code, Function, Id, Info, Kind, Param, Profile, Reading, Region, Type};
use tenure_scenario::suggest;

/// The fields that say what kind of record a line is.
const KINDS: [&str; 11] = [
    "call",
    "return",
    "callback",
    "callback_return",
    "spawn",
    "join",
    "await",
    "resume",
    "exit",
    "end",
    "completion",
];

/// What is wrong with a line.
pub(crate) struct Fault {
    /// The field to point at, or none for the line as a whole.
    pub key: Option<String>,
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    fn at(key: &str, message: String) -> Fault {
        Fault { key: Some(key.to_owned()), message, help: None }
    }

    fn whole(message: String) -> Fault {
        Fault { key: None, message, help: None }
    }

    fn help(self, help: impl Into<Option<String>>) -> Fault {
        Fault { help: help.into(), ..self }
    }
}

/// How to take one type out of JSON, and what to call that type in an error.
pub(crate) struct Shape<T>(pub &'static str, pub fn(&Json) -> Option<T>);

pub(crate) const TEXT: Shape<String> = Shape("a string", |json| json.as_str().map(str::to_owned));
const TEXTS: Shape<Vec<String>> =
    Shape("a list of strings", |json| json.as_array()?.iter().map(TEXT.1).collect());
pub(crate) const NATURAL: Shape<u64> = Shape("a non-negative integer", Json::as_u64);
const LINE: Shape<u32> = Shape("a line number", |json| json.as_u64()?.try_into().ok());
pub(crate) const INTEGER: Shape<i32> =
    Shape("a 32-bit integer", |json| json.as_i64()?.try_into().ok());
const INDEX: Shape<i32> =
    Shape("a non-negative 32-bit integer", |json| json.as_u64()?.try_into().ok());
pub(crate) const FLAG: Shape<bool> = Shape("true or false", Json::as_bool);
const TRUE: Shape<()> = Shape("true", |json| json.as_bool()?.then_some(()));
const HANDLE: Shape<Option<String>> = Shape("a string, or null for NULL", |json| {
    if json.is_null() { Some(None) } else { TEXT.1(json).map(Some) }
});
const HANDLES: Shape<Vec<Option<String>>> =
    Shape("a list of strings and nulls", |json| json.as_array()?.iter().map(HANDLE.1).collect());
pub(crate) const BITS: Shape<u64> =
    Shape("a string of at most 64 bits in hex, such as \"0x1f\"", |json| {
        hex::read_bits(json.as_str()?)
    });
pub(crate) const BYTES: Shape<Vec<u8>> =
    Shape("a string of two hex digits for each byte", |json| hex::read_bytes(json.as_str()?));
const REGION: Shape<Region> = Shape("a list of two or six non-negative integers", |json| {
    Region::from_numbers(&json.as_array()?.iter().map(Json::as_u64).collect::<Option<Vec<_>>>()?)
});
const CHOICE: Shape<String> =
    Shape("a name", |json| json.as_bool().map(|flag| flag.to_string()).or_else(|| TEXT.1(json)));

#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub &'a Map<String, Json>);

impl Fields<'_> {
    pub fn header(self) -> Result<Header, Fault> {
        if !self.0.contains_key("tenure_trace") {
            let example = Header::new(Version::V3_0).to_line();
            let fault = Fault::whole("the first line is not a trace header".to_owned());
            return Err(fault.help(format!("a trace begins with a line such as {example}")));
        }
        let format = self.required("tenure_trace", NATURAL)?;
        if format != FORMAT {
            let message = format!("this is trace format {format}, and only {FORMAT} is supported");
            return Err(Fault::at("tenure_trace", message));
        }
        let api = choose("api", "API", &self.required("api", TEXT)?, all(Api::ALL), Api::name)?;
        let version = self.required("version", TEXT)?;
        let version = choose("version", "version", &version, all(api.versions()), Version::name)?;
        let profile =
            |name: &String| choose("profiles", "profile", name, all(Profile::ALL), Profile::name);
        let reading =
            |name: &String| choose("readings", "reading", name, Reading::all(), Reading::name);
        let names = |key| self.optional(key, TEXTS).map(Option::unwrap_or_default);
        Ok(Header {
            version,
            driver: self.optional("driver", TEXT)?,
            driver_version: self.optional("driver_version", TEXT)?,
            scenario: self.optional("scenario", TEXT)?,
            program: self.optional("recorded_program", TEXT)?,
            seed: self.optional("seed", NATURAL)?,
            profiles: names("profiles")?.iter().map(profile).collect::<Result<_, _>>()?,
            readings: names("readings")?.iter().map(reading).collect::<Result<_, _>>()?,
        })
    }

    pub fn record(self, of_program: bool) -> Result<Record, Fault> {
        if of_program && self.0.contains_key("note") {
            return self.note().map(Record::Note);
        }
        let kind = self.kind()?;
        if kind == "end" {
            return Ok(Record::End {
                how: choose(kind, "ending", &self.required(kind, TEXT)?, End::ALL, End::name)?,
                waited_ms: self.optional("waited_ms", NATURAL)?,
                detail: self.optional("detail", TEXT)?,
            });
        }
        let thread = self.required("thread", NATURAL)?;
        let number = || self.required(kind, NATURAL);
        Ok(match kind {
            "call" => self.call(thread, of_program)?,
            "return" => Record::Return {
                thread,
                code: Code(self.required(kind, INTEGER)?),
                handle: self.optional("handle", TEXT)?,
                event: self.optional("event", TEXT)?,
                value: self.optional("value", INTEGER)?,
                queue_thread: self.optional("queue_thread", NATURAL)?,
            },
            "callback" => Record::Callback {
                thread,
                id: number()?,
                handle: self.optional("handle", TEXT)?,
                status: self.optional("status", INTEGER)?,
            },
            "completion" => {
                Record::Completion { thread, id: number()?, completion: completion::read(self)? }
            }
            "callback_return" => Record::CallbackReturn { thread, id: number()? },
            "spawn" => {
                Record::Spawn { thread, child: number()?, name: self.optional("name", TEXT)? }
            }
            "join" => Record::Join { thread, child: number()? },
            "await" => Record::Await { thread, callback: number()? },
            "resume" => self.required(kind, TRUE).map(|()| Record::Resume { thread })?,
            _ => self.required(kind, TRUE).map(|()| Record::Exit { thread })?,
        })
    }

    fn kind(self) -> Result<&'static str, Fault> {
        let mut present = KINDS.into_iter().filter(|&kind| self.0.contains_key(kind));
        match (present.next(), present.next()) {
            // An OpenCL trace is free to have a field of its own by that name.
            (Some(kind), None | Some("completion")) => Ok(kind),
            (Some(one), Some(other)) => {
                Err(Fault::at(other, format!("a record cannot be both `{one}` and `{other}`")))
            }
            _ if self.0.contains_key("tenure_trace") => {
                let fault = Fault::whole("a second header".to_owned());
                Err(fault.help("a file holds one trace".to_owned()))
            }
            _ => {
                let message = "this record is of no known kind".to_owned();
                Err(match self.0.keys().find_map(|key| Some((key, did_you_mean(key, KINDS)?))) {
                    Some((key, help)) => Fault::at(key, message).help(help),
                    None => Fault::whole(message).help(expected(&KINDS)),
                })
            }
        }
    }

    fn call(self, thread: u64, of_program: bool) -> Result<Record, Fault> {
        let name = self.required("call", TEXT)?;
        let find = if of_program { Function::recorded } else { Function::from_name };
        let function = match find(&name) {
            Some(function) => function,
            None => choose("call", "function", &name, all(Function::ALL), Function::name)?,
        };
        let no_args = Map::new();
        let args = Fields(match self.0.get("args") {
            Some(Json::Object(args)) => args,
            None | Some(Json::Null) => &no_args,
            Some(_) => return Err(Fault::at("args", "`args` must be an object".to_owned())),
        });
        let mut call = Call::new(Id::nth(0), function);
        for key in args.0.keys() {
            let param = match of_program {
                true => choose(key, "parameter", key, function.recorded_params(), Param::name)?,
                false => choose(key, "parameter", key, function.params(), Param::name)?,
            };
            call.set(param, args.argument(function, param)?);
        }
        // A program's trace leaves out empty lists, memory that the driver did not allocate, and the
        // queries and callbacks that are not followed.
        let may_lack = |param: Param| {
            use Type::{Callback, Handle, Handles, Info};
            of_program && matches!(param.ty(), Handles(_) | Handle(Class::Svm) | Info | Callback)
        };
        let is_missing = |&&param: &&Param| call.get(param).is_none() && !may_lack(param);
        if let Some(param) = function.required().iter().find(is_missing) {
            return Err(Fault::at("call", format!("{function} needs the argument `{param}`")));
        }
        Ok(Record::Call {
            thread,
            call,
            callback: match function.operation() {
                Operation::Post => Some(self.required("operation", NATURAL)?),
                _ => args.optional(Param::Notify.name(), NATURAL)?,
            },
            line: self.optional("line", LINE)?,
            name: self.optional("name", TEXT)?,
            event_name: self.optional("event_name", TEXT)?,
            callback_name: self.optional("callback_name", TEXT)?,
        })
    }

    fn argument(self, function: Function, param: Param) -> Result<Value<Option<String>>, Fault> {
        let key = param.name();
        Ok(match param.ty() {
            Type::Handle(_) | Type::KernelArgument => Value::Handle(self.required(key, HANDLE)?),
            Type::Handles(_) => Value::Handles(self.required(key, HANDLES)?),
            Type::Index => Value::Number(self.required(key, INDEX)?),
            Type::Status | Type::Code => Value::Number(self.required(key, INTEGER)?),
            Type::Flag => Value::Flag(self.required(key, FLAG)?),
            Type::Callback => Value::Flag(self.optional(key, NATURAL)?.is_some()),
            Type::Info => {
                let name = self.required(key, TEXT)?;
                Value::Info(choose(key, "query", &name, function.infos(), Info::name)?)
            }
            Type::Signature => {
                let kind = |name| choose(key, "kind", name, all(Kind::PARAMETERS), Kind::name);
                let names = self.required(key, TEXTS)?;
                let kinds = names.iter().map(String::as_str).map(kind);
                Value::Signature(kinds.collect::<Result<_, _>>()?)
            }
            Type::UpTo(most) => match self.required(key, INDEX)? {
                number if number <= most => Value::Number(number),
                _ => return Err(Fault::at(key, format!("`{key}` must be at most {most}"))),
            },
            Type::Choice(names) => {
                let (name, choices) = (self.required(key, CHOICE)?, (0..).zip(all(names)));
                Value::Number(choose(key, "choice", &name, choices, |(_, name)| name)?.0)
            }
            Type::Region => Value::Region(self.required(key, REGION)?),
            Type::Bits => Value::Bits(self.required(key, BITS)?),
            Type::Flags => {
                let known = function.flags_for(param);
                let flag = |name: &String| choose(key, "flag", name, all(known), Flag::name);
                let names = self.required(key, TEXTS)?;
                Flag::list(names.iter().map(flag).collect::<Result<Vec<_>, _>>()?)
            }
            Type::Bytes(most) => match self.required(key, BYTES)? {
                bytes if bytes.len() <= most => Value::Bytes(bytes),
                _ => return Err(Fault::at(key, format!("`{key}` must be at most {most} bytes"))),
            },
        })
    }

    fn required<T>(self, key: &str, Shape(what, take): Shape<T>) -> Result<T, Fault> {
        let Some(json) = self.0.get(key) else {
            let near = suggest(key, self.0.keys().map(String::as_str));
            let help = near.map(|near| format!("is `{near}` a misspelling of it?"));
            return Err(Fault::whole(format!("the field `{key}` is missing")).help(help));
        };
        take(json).ok_or_else(|| Fault::at(key, format!("`{key}` must be {what}")))
    }

    /// A field that may be left out, or be null to the same effect.
    pub fn optional<T>(self, key: &str, shape: Shape<T>) -> Result<Option<T>, Fault> {
        match self.0.get(key) {
            None | Some(Json::Null) => Ok(None),
            Some(_) => self.required(key, shape).map(Some),
        }
    }
}

fn all<T: Copy>(choices: &[T]) -> impl Iterator<Item = T> {
    choices.iter().copied()
}

/// The choice whose name is `word`, which the field `key` gave.
fn choose<T: Copy>(
    key: &str,
    what: &str,
    word: &str,
    choices: impl IntoIterator<Item = T>,
    name: fn(T) -> &'static str,
) -> Result<T, Fault> {
    let mut names = Vec::new();
    for choice in choices {
        if name(choice) == word {
            return Ok(choice);
        }
        names.push(name(choice));
    }
    let help = did_you_mean(word, all(&names)).or_else(|| expected(&names));
    let shown: String = word.escape_debug().take(80).collect();
    Err(Fault::at(key, format!("unknown {what} `{shown}`")).help(help))
}

fn did_you_mean(word: &str, names: impl IntoIterator<Item = &'static str>) -> Option<String> {
    suggest(word, names).map(|near| format!("did you mean `{near}`?"))
}

/// Lists the names, unless there are too many to be of help.
fn expected(names: &[&str]) -> Option<String> {
    (names.len() <= KINDS.len()).then(|| format!("expected one of: {}", names.join(", ")))
}
