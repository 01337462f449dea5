//! Plays records to a [`Judge`] as a recorder would, with an address for each name.

use crate::shorthand::{broken, expand};
use std::collections::HashMap;
use std::io::{BufReader, Seek};
use tenure_judge::{End, Frame, Header, Judge, Judgement, Note, Reader, Record, Returned};
use tenure_model::{Call, Effect, Param, Semantics, Value, Version};

/// A device `d`, a context `c`, an in-order queue `q` and a buffer `b`.
const SET_UP: &str = "GetDeviceIDs = 0 handle=d; CreateContext devices=[d] = 0 handle=c;
    CreateCommandQueue context=c device=d = 0 handle=q; CreateBuffer context=c = 0 handle=b";

pub const TEAR_DOWN: &str = "ReleaseMemObject memory=b = 0; ReleaseCommandQueue queue=q = 0;
    ReleaseContext context=c = 0; finished";

/// A kernel `k`, whose program has been released.
pub const KERNEL: &str =
    "CreateProgramWithSource context=c = 0 handle=p; BuildProgram program=p = 0;
    CreateKernel program=p = 0 handle=k; ReleaseProgram program=p = 0";

pub struct Recorder {
    pub judge: Judge,
    addresses: HashMap<String, u64>,
    /// For each thread's calls in progress, what later calls name their handle and event.
    aliases: HashMap<u64, Vec<[Option<String>; 2]>>,
    /// By the number of a link's callback, the name of the program that it is passed.
    links: HashMap<u64, String>,
}

impl Recorder {
    pub fn new(semantics: Semantics) -> Recorder {
        Recorder {
            judge: Judge::for_program(semantics),
            addresses: HashMap::new(),
            aliases: HashMap::new(),
            links: HashMap::new(),
        }
    }

    /// Plays shorthand. A record's site is its line in `text`, from 1.
    pub fn write(&mut self, text: &str) {
        for (site, line) in (1..).zip(text.lines()) {
            let trace = format!("{}\n{}", header().to_line(), expand(line));
            for record in Reader::new(trace.as_bytes()).unwrap() {
                self.play(site, &record.unwrap().1);
            }
        }
    }

    pub fn play(&mut self, site: u64, record: &Record) {
        match record.clone() {
            Record::Call { thread, call, callback, name, event_name, .. } => {
                let program = name.clone().filter(|_| call.function.has(Effect::Links));
                self.links.extend(callback.zip(program));
                self.aliases.entry(thread).or_default().push([name, event_name]);
                let args = self.words(&call, callback);
                self.judge.enter(thread, site, call.function, &args)
            }
            Record::Return { thread, code, handle, event, value, .. } => {
                let products = [handle, event].map(|name| self.address(&name));
                let aliases = self.aliases.get_mut(&thread).unwrap().pop().unwrap();
                let named = aliases.into_iter().zip(products);
                self.addresses.extend(named.filter_map(|(name, address)| Some((name?, address))));
                let returned = Returned::new(code.0).handle(products[0]).event(products[1]);
                self.judge.leave(thread, value.map_or(returned, |value| returned.value(value)))
            }
            Record::Callback { thread, id, handle, status } => {
                let handle = self.address(&handle);
                self.addresses.extend(self.links.remove(&id).map(|name| (name, handle)));
                self.judge.begin_callback(thread, id + 1, handle, status)
            }
            Record::CallbackReturn { thread, id } => self.judge.end_callback(thread, id + 1),
            Record::Exit { thread } => self.judge.exit(thread),
            Record::Note(note) => self.judge.note(note),
            Record::End { how, waited_ms, detail } => {
                let usual = if how == End::Timeout { 5000 } else { 0 };
                self.judge.end(how, waited_ms.unwrap_or(usual), detail.as_deref())
            }
            _ => Ok(()),
        }
        .unwrap();
    }

    pub fn finish(mut self) -> Judgement {
        for site in self.judge.sites() {
            let mut frame = Frame::default();
            (frame.file, frame.line) = (Some("app.c".to_owned()), Some(site as u32));
            self.judge.note(Note::Site { site, frames: vec![frame] }).unwrap();
        }
        self.judge.close_trace().unwrap();
        self.judge.finish()
    }

    pub fn address(&mut self, name: &Option<String>) -> u64 {
        let fresh = 0x1000 + 0x10 * self.addresses.len() as u64;
        name.clone().map_or(0, |name| *self.addresses.entry(name).or_insert(fresh))
    }

    fn words(&mut self, call: &Call<Option<String>>, callback: Option<u64>) -> Vec<(Param, u64)> {
        let mut args = Vec::new();
        for (param, value) in call.args() {
            let words = match *value {
                _ if param == Param::Notify => vec![callback.map_or(0, |number| number + 1)],
                Value::Number(number) => vec![number as u64],
                Value::Flag(flag) => vec![flag.into()],
                Value::Region(region) => region.numbers(),
                Value::Info(info) => vec![info as u64],
                _ => value.handles().iter().map(|name| self.address(name)).collect(),
            };
            args.extend(words.into_iter().map(|word| (param, word)));
        }
        args
    }
}

pub fn header() -> Header {
    let mut header = Header::new(Version::V3_0);
    header.program = Some("app".to_owned());
    header
}

/// A recorder that has been through the usual beginning, all at site 1.
pub fn started() -> Recorder {
    let mut recorder = Recorder::new(header().semantics());
    recorder.write(&SET_UP.replace('\n', ""));
    recorder
}

/// Judges the usual beginning and then `text`, both live and from the saved trace.
pub fn judge(text: &str) -> Judgement {
    let mut file = tempfile::tempfile().unwrap();
    let mut recorder = Recorder::new(header().semantics());
    recorder.judge.save_to(&header(), Box::new(file.try_clone().unwrap()));
    recorder.write(&SET_UP.replace('\n', ""));
    recorder.write(text);
    let live = recorder.finish();

    file.rewind().unwrap();
    let reader = Reader::new(BufReader::new(file)).unwrap();
    let mut again = Judge::for_program(reader.header().semantics());
    for record in reader {
        let (line, record) = record.unwrap();
        again.feed(line, &record).unwrap();
    }
    assert_eq!(again.finish(), live, "the saved trace is judged differently");
    live
}

/// Asserts the rules that `text` breaks, and that it was judged to its end.
#[track_caller]
pub fn assert_breaks(text: &str, rules: &[&str]) -> Judgement {
    let judgement = judge(text);
    assert_eq!(broken(&judgement), rules, "{judgement:#?}");
    assert_eq!(judgement.inconclusive, None);
    judgement
}

#[track_caller]
pub fn assert_undecided(text: &str) -> Judgement {
    let judgement = judge(text);
    assert_eq!(judgement.findings, []);
    assert!(judgement.inconclusive.is_some());
    judgement
}
