//! The judge of real programs. It steps the same model as [`Judge`](crate::Judge), through the
//! same candidate states, and likewise knows no rule.
//!
//! What differs is the input and the reader. A program has addresses and call sites instead of
//! names, several processes, calls that go unseen and millions of records; and its author wants
//! to hear of every fault, each once.

mod bookkeeping;
mod coverage;
mod ending;
mod hang;
mod lap;
mod laps;
mod leaks;
mod ledger;
mod moment;
mod process;
mod registry;
mod resolve;
mod threads;
mod transcript;

use crate::{End, Finding, Frame, Header, Judgement, Note, Record, Unchecked};
use ending::Conclusion;
use laps::Laps;
use moment::Entry;
pub use moment::Returned;
use process::Process;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Write};
use tenure_model::{Function, Param, Semantics};
use transcript::{Transcript, address};

/// Checks a program's calls against the model as they come, or from a saved trace.
///
/// Addresses are `u64`s, with 0 for NULL. An error means that no recorder could have given that
/// record there, such as a return with no call.
pub struct ProgramJudge {
    semantics: Semantics,
    current: u64,
    /// The current process, once it has a record and until it ends.
    running: Option<Box<Laps>>,
    others: BTreeMap<u64, Box<Laps>>,
    ended: BTreeMap<u64, Conclusion>,
    stacks: HashMap<u64, Vec<Frame>>,
    /// What the recorder has said of the run as a whole.
    judgement: Judgement,
    /// The site that a saved trace has given for its next call.
    next_site: u64,
    /// The line that the latest record has in the trace, whether or not that is saved.
    line: usize,
    transcript: Option<Transcript>,
}

impl ProgramJudge {
    /// The version in `semantics` holds for a process until a [`Note::Driver`] gives another.
    pub fn new(semantics: Semantics) -> ProgramJudge {
        ProgramJudge {
            semantics: semantics.for_program(),
            current: 0,
            running: None,
            others: BTreeMap::new(),
            ended: BTreeMap::new(),
            stacks: HashMap::new(),
            judgement: Judgement::default(),
            next_site: 0,
            line: 1,
            transcript: None,
        }
    }

    /// Writes the trace as well. Call it before the first record.
    pub fn save_to(&mut self, header: &Header, sink: Box<dyn Write + Send>) {
        let program = Some(header.program.clone().unwrap_or_default());
        let header = Header { program, ..header.clone() };
        self.transcript.insert(Transcript::new(sink)).write(&header.to_line());
    }

    /// Makes later records this process's. At first they are those of process 0.
    #[inline]
    pub fn process(&mut self, id: u64) -> Result<(), String> {
        if id == self.current { Ok(()) } else { self.note(Note::Process { id }) }
    }

    /// A thread is about to make a call, from a `site` that is equal for equal stacks, or 0.
    ///
    /// An argument is one word: an address, a number, 1 for a flag, a callback's number, or an
    /// `Info as u64`. A list is its parameter repeated, with an element each time.
    #[inline]
    pub fn enter(
        &mut self,
        thread: u64,
        site: u64,
        function: Function,
        args: &[(Param, u64)],
    ) -> Result<(), String> {
        if site != 0 {
            self.log(|| Record::Note(Note::At { site }));
        }
        let entry = Entry { site, function, args };
        let line = self.log(|| transcript::call_record(thread, entry));
        self.running()?.enter(line, thread, entry)
    }

    /// The thread's innermost call has returned.
    #[inline]
    pub fn leave(&mut self, thread: u64, returned: Returned) -> Result<(), String> {
        let line = self.log(|| transcript::return_record(thread, returned));
        self.running()?.leave(line, thread, returned)
    }

    /// The driver has entered the callback that was registered under this number.
    pub fn begin_callback(
        &mut self,
        thread: u64,
        number: u64,
        handle: u64,
        status: Option<i32>,
    ) -> Result<(), String> {
        self.add(Record::Callback {
            thread,
            id: number,
            handle: Some(format!("{handle:#x}")),
            status,
        })
    }

    pub fn end_callback(&mut self, thread: u64, number: u64) -> Result<(), String> {
        self.add(Record::CallbackReturn { thread, id: number })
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

    /// Judges the record on this line of a saved trace.
    pub fn feed(&mut self, line: usize, record: &Record) -> Result<(), String> {
        match *record {
            Record::Call { thread, ref call, callback, .. } => {
                let (site, args) =
                    (std::mem::take(&mut self.next_site), &transcript::words(call, callback)?);
                self.running()?.enter(
                    line,
                    thread,
                    Entry { site, function: call.function, args },
                )?;
            }
            Record::Return { thread, code, ref handle, ref event, value, .. } => {
                let (handle, event) = (address(handle.as_ref())?, address(event.as_ref())?);
                self.running()?.leave(line, thread, Returned { code, handle, event, value })?;
            }
            Record::Callback { thread, id, ref handle, status } => {
                let handle = handle.as_ref().map(|it| address(Some(it))).transpose()?;
                self.caught_up()?.begin_callback(line, thread, id, handle, status)?;
            }
            Record::CallbackReturn { thread, id } => self.caught_up()?.end_callback(thread, id)?,
            Record::Exit { thread } => self.caught_up()?.threads.exit(thread),
            Record::Note(Note::Process { id }) => {
                self.others.extend(self.running.take().map(|it| (self.current, it)));
                (self.current, self.running) = (id, self.others.remove(&id));
            }
            Record::Note(Note::At { site }) => self.next_site = site,
            Record::Note(Note::Site { site, ref frames }) => {
                drop(self.stacks.insert(site, frames.clone()))
            }
            Record::Note(Note::Gap { ref reason }) => {
                self.judgement.inconclusive.get_or_insert_with(|| reason.clone());
            }
            Record::Note(Note::Unfinished { ref reason }) => {
                self.judgement.unfinished.get_or_insert_with(|| reason.clone());
            }
            Record::Note(Note::Unchecked { ref what, ref why }) => {
                self.judgement.unchecked.push(Unchecked::new(what, why));
            }
            Record::Note(ref note) => self.caught_up()?.note(line, note),
            Record::End { how, waited_ms, ref detail } => {
                let conclusion =
                    self.caught_up()?.end(line, how, waited_ms.unwrap_or(0), detail.as_deref());
                self.ended.insert(self.current, conclusion);
                self.running = None;
            }
            _ => {
                return Err(
                    "a program's trace has no `spawn`, `join`, `await` or `resume`".to_owned()
                );
            }
        }
        Ok(())
    }

    /// The sites that the findings mention, each of which needs a [`Note::Site`]. A process that
    /// has not ended is taken to break off here.
    pub fn sites(&mut self) -> Vec<u64> {
        self.break_off();
        let sites: BTreeSet<u64> = self.ended.values().flat_map(Conclusion::sites).collect();
        sites.into_iter().filter(|&site| site != 0).collect()
    }

    /// Ends the saving of the trace, and says whether all of it was written.
    pub fn close_trace(&mut self) -> io::Result<()> {
        self.transcript.take().map_or(Ok(()), Transcript::close)
    }

    /// It fails only if the trace could not be saved.
    pub fn finish(mut self) -> io::Result<Judgement> {
        self.close_trace()?;
        self.break_off();
        let mut judgement = self.judgement;
        if self.ended.is_empty() {
            judgement.inconclusive.get_or_insert("the trace has no process in it".to_owned());
        }
        let stack = |site| self.stacks.get(&site).cloned().unwrap_or_default();
        for (process, conclusion) in self.ended {
            let locate = |(finding, sites): ledger::Charge| {
                let [at, created, released] = sites.map(stack);
                Finding { at, created, released, process: Some(process), ..finding }
            };
            let mut findings: Vec<_> = conclusion.charges.into_iter().map(locate).collect();
            leaks::fail_the_many(&mut findings);
            judgement.findings.append(&mut findings);
            let place = |(wait, site)| crate::Waiting { process, at: stack(site), ..wait };
            judgement.waits.extend(conclusion.waits.into_iter().map(place));
            judgement.unchecked.extend(conclusion.unchecked);
            judgement.inconclusive = judgement.inconclusive.or(conclusion.inconclusive);
            judgement.unfinished = judgement.unfinished.or(conclusion.unfinished);
        }
        // One source line can be several sites: inlined, unrolled, or run by several processes.
        let stack = |it: &Finding| Vec::from_iter(it.at.iter().map(Frame::place));
        judgement.merge_findings(|it| (!it.at.is_empty()).then(|| stack(it)));
        let mut named = HashSet::new();
        judgement.unchecked.retain(|it| named.insert(it.clone()));
        Ok(judgement)
    }

    fn break_off(&mut self) {
        self.others.extend(self.running.take().map(|it| (self.current, it)));
        for (id, mut process) in std::mem::take(&mut self.others) {
            self.ended.insert(id, process.break_off());
        }
    }

    fn add(&mut self, record: Record) -> Result<(), String> {
        let line = self.log(|| record.clone());
        self.feed(line, &record)
    }

    #[inline]
    fn log(&mut self, record: impl FnOnce() -> Record) -> usize {
        if let Some(transcript) = &mut self.transcript {
            transcript.record(record);
        }
        self.line += 1;
        self.line
    }

    #[inline]
    fn running(&mut self) -> Result<&mut Laps, String> {
        match self.running {
            Some(ref mut running) => Ok(running),
            None => self.start(),
        }
    }

    #[cold]
    fn start(&mut self) -> Result<&mut Laps, String> {
        if self.ended.contains_key(&self.current) {
            return Err(format!("a record follows the end of process {}", self.current));
        }
        Ok(self.running.insert(Box::new(Laps::new(Process::new(self.semantics.clone())))))
    }

    fn caught_up(&mut self) -> Result<&mut Process, String> {
        self.running()?.catch_up()
    }
}
