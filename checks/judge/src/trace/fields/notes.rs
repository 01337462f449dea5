//! Reads the notes of a program's trace.

use super::{BITS, FLAG, Fault, Fields, LINE, NATURAL, Shape, TEXT, all, choose};
use crate::{Frame, Note, ThreadStack};
use serde_json::{Map, Value as Json};
use tenure_model::opencl::Tampering;
use tenure_model::{Api, Function, Version};

const NOTES: [&str; 32] = [
    "process",
    "started",
    "command",
    "test",
    "no_calls",
    "driver",
    "extension",
    "at",
    "site",
    "sites",
    "stack",
    "asleep",
    "silent",
    "withheld",
    "awaited",
    "crashed",
    "leaks",
    "native",
    "native_return",
    "svm_atomics",
    "threads",
    "changed",
    "unmapped",
    "idle",
    "gap",
    "unfinished",
    "unchecked",
    "job",
    "joined",
    "left",
    "unfollowed",
    "polls",
];

const OBJECTS: Shape<Vec<Map<String, Json>>> = Shape("a list of objects", |json| {
    json.as_array()?.iter().map(|item| item.as_object().cloned()).collect()
});

const TEXTS: Shape<Vec<String>> = Shape("a list of strings", |json| {
    json.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
});

impl Fields<'_> {
    pub(super) fn note(self) -> Result<Note, Fault> {
        let number = |key| self.required(key, NATURAL);
        let text = |key| self.required(key, TEXT);
        let flag = |key| self.required(key, FLAG);
        Ok(match choose("note", "note", &text("note")?, NOTES, |name| name)? {
            "process" => Note::Process { id: number("id")? },
            "started" => Note::Started { program: text("program")?, forked: flag("forked")? },
            "command" => Note::Command { line: text("line")? },
            "test" => Note::Test { name: text("name")? },
            "no_calls" => Note::NoCalls,
            "driver" => {
                let version = text("version")?;
                let version =
                    choose("version", "version", &version, all(Version::ALL), Version::name)?;
                Note::Driver { version, name: text("name")? }
            }
            "extension" => Note::Extension { name: text("name")? },
            "at" => Note::At { site: number("site")? },
            "site" => Note::Site { site: number("site")?, frames: self.frames("frames")? },
            "sites" => {
                Note::Sites { libraries: self.required("libraries", TEXTS)?, whole: flag("whole")? }
            }
            "stack" => {
                let (frames, is_asleep) = (self.frames("frames")?, flag("asleep")?);
                let callback = self.frames("callback")?.into_iter().next();
                let stack = Box::new(ThreadStack { frames, is_asleep, callback });
                Note::Stack { thread: number("thread")?, stack }
            }
            "asleep" => Note::Asleep { thread: number("thread")?, timed: flag("timed")? },
            "silent" => Note::Silent { ms: number("ms")? },
            "withheld" => Note::Withheld {
                thread: number("thread")?,
                ms: number("ms")?,
                alone: flag("alone")?,
            },
            "awaited" => Note::Awaited { thread: number("thread")?, sure: flag("sure")? },
            "crashed" => Note::Crashed { thread: number("thread")? },
            "native" => Note::Native { id: number("id")? },
            "native_return" => Note::NativeReturn { id: number("id")? },
            "threads" => Note::Threads { others: flag("others")? },
            "svm_atomics" => Note::SvmAtomics,
            name @ ("changed" | "unmapped") => {
                let tampering =
                    if name == "changed" { Tampering::Changed } else { Tampering::Freed };
                Note::Lent { thread: number("thread")?, loan: number("loan")?, tampering }
            }
            "job" => {
                let (name, known) = (text("version")?, all(Api::Fabric.versions()));
                let version = choose("version", "version", &name, known, Version::name)?;
                Note::Job { version, provider: self.optional("provider", TEXT)? }
            }
            "joined" => Note::Joined {
                process: number("process")?,
                rank: self.optional("rank", NATURAL)?,
                command: text("command")?,
            },
            "left" => {
                Note::Left { process: number("process")?, leaks: self.optional("leaks", FLAG)? }
            }
            "unfollowed" => Note::Unfollowed { endpoint: self.optional("endpoint", BITS)? },
            "polls" => {
                let (name, known) = (text("function")?, Vec::from_iter(Api::Fabric.functions()));
                Note::Polls {
                    thread: number("thread")?,
                    call: choose("function", "function", &name, known, Function::name)?,
                    handle: self.required("handle", BITS)?,
                    threshold: self.optional("threshold", NATURAL)?,
                    site: number("site")?,
                }
            }
            "idle" => Note::Idle { ms: number("ms")? },
            "gap" => Note::Gap { reason: text("reason")? },
            "unfinished" => Note::Unfinished { reason: text("reason")? },
            "unchecked" => Note::Unchecked { what: text("what")?, why: text("why")? },
            _ => Note::Leaks { report: flag("report")? },
        })
    }

    fn frames(self, key: &'static str) -> Result<Vec<Frame>, Fault> {
        self.required(key, OBJECTS)?.iter().map(|frame| Fields(frame).frame()).collect()
    }

    fn frame(self) -> Result<Frame, Fault> {
        Ok(Frame {
            function: self.optional("function", TEXT)?,
            file: self.optional("file", TEXT)?,
            line: self.optional("line", LINE)?,
            module: self.optional("module", TEXT)?,
            offset: self.optional("offset", NATURAL)?,
            is_library: false,
        })
    }
}
