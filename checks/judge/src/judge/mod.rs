//! The judge: steps the model through a trace, one record at a time. It knows no rule.
//!
//! There is one judge for every API, and for scenarios and programs alike. `coverage.rs` has what
//! the recording of a program does not show.

mod comparison;
mod coverage;
mod doubts;
mod ending;
mod flushes;
mod hang;
mod interim;
mod job;
mod leaks;
pub(crate) mod ledger;
mod loans;
mod names;
mod process;
mod recording;
mod resolve;
mod test_spans;
mod threads;
mod unmaps;

pub use comparison::{Comparison, compare_judges};
pub use interim::Held;
pub use recording::Returned;

use crate::inference::{Candidates, StateSet};
use crate::sites::View;
use crate::{
    Finding, Frame, Header, History, Judgement, Note, Record, Related, Test, Unchecked, Waiting,
};
use coverage::Source;
use names::{Address, Given, Site};
use process::{Entry, Exit, Foreseen, Process};
use recording::Transcript;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use tenure_model::{Call, Code, Excuse, Function, Id, Param, Region, Semantics};
use threads::Wait;

/// Checks the records of one trace against the model, as they come.
pub struct Judge {
    semantics: Semantics,
    source: Source,
    new_states: fn(Semantics) -> Box<dyn StateSet>,
    stops_at_misuse: bool,
    processes: BTreeMap<u64, Process>,
    current: u64,
    stacks: HashMap<u64, Vec<Frame>>,
    view: View,
    /// What the recorder has said of the run as a whole.
    judgement: Judgement,
    /// The stack that a trace has given for its next call.
    next_stack: u64,
    may_be_empty: bool,
    transcript: Transcript,
    foreseen: Foreseen,
}

impl Judge {
    /// A judge for the trace of a scenario, or for one that was written by hand.
    pub fn new(semantics: Semantics) -> Judge {
        Judge::of(Source::Scenario, semantics)
    }

    /// A judge for the recording of a real program. The version in `semantics` holds for a process
    /// until a [`Note::Driver`] gives another.
    pub fn for_program(semantics: Semantics) -> Judge {
        Judge::of(Source::Program, semantics)
    }

    /// The judge for the trace that has this header.
    pub fn for_trace(header: &Header, semantics: Semantics) -> Judge {
        let source = if header.program.is_some() { Source::Program } else { Source::Scenario };
        Judge::of(source, semantics)
    }

    /// Goes on after a misuse, as it always does for a program, whose author wants every fault.
    pub fn past_misuse(self) -> Judge {
        Judge { stops_at_misuse: false, ..self }
    }

    /// Looks for sites outside the frames that match these patterns too, besides the trace's own.
    pub fn passing_through(mut self, libraries: &[String]) -> Judge {
        self.view.add_libraries(libraries);
        self
    }

    fn of(source: Source, semantics: Semantics) -> Judge {
        Judge {
            semantics: semantics.with_incidental_failures(),
            source,
            new_states: |semantics| Box::new(Candidates::new(semantics)),
            stops_at_misuse: source == Source::Scenario,
            processes: BTreeMap::new(),
            current: 0,
            stacks: HashMap::new(),
            view: View::default(),
            judgement: Judgement::default(),
            next_stack: 0,
            may_be_empty: false,
            transcript: Transcript::default(),
            foreseen: Foreseen::default(),
        }
    }

    /// Takes note of a record that is to be fed later. A receive may complete before older ones,
    /// and then what they turn out to have taken spares the judge a search of all that they could.
    pub fn foresee(&mut self, record: &Record) {
        if let Record::Completion { id, completion, .. } = record
            && !completion.more
        {
            self.foreseen.entry(*id).or_insert_with(|| completion.clone());
        }
    }

    /// Judges the record on this line of the trace. An error means that no recorder could have
    /// written it there, such as a return with no call.
    pub fn feed(&mut self, line: usize, record: &Record) -> Result<(), String> {
        let source = self.source;
        let address = |text: &Option<String>| source.address(text.as_deref());
        if let Record::Note(note) = record
            && self.note_of_run(note)?
        {
            return Ok(());
        }
        let stack = match record {
            Record::Call { .. } => std::mem::take(&mut self.next_stack),
            _ => 0,
        };
        if let Record::Completion { id, completion, .. } = record
            && !completion.more
        {
            self.foreseen.remove(id);
        }
        self.running()?;
        let process = self.processes.get_mut(&self.current).expect("it is running");
        match *record {
            Record::End { how, waited_ms, ref detail } => {
                process.end(line, how, waited_ms, detail.as_deref());
            }
            _ if process.has_stopped() => {}
            Record::Call { thread, ref call, callback, line: source_line, .. } => {
                let site = Site { record: line, line: source_line, stack };
                let (call, given) = (with_addresses(call, address)?, Given::by(record));
                process.enter(thread, Entry { call, callback, site, given })?;
            }
            Record::Return { thread, code, ref handle, ref event, value, queue_thread } => {
                let (handle, event) = (address(handle)?, address(event)?);
                process.leave(line, thread, Exit { code, handle, event, value, queue_thread })?;
            }
            Record::Callback { thread, id, ref handle, status } => {
                let passed = handle.is_some().then(|| address(handle)).transpose()?;
                process.begin_callback(line, thread, id, passed, status);
            }
            Record::Completion { thread, id, ref completion } => {
                process.complete(line, thread, id, completion, &self.foreseen)?;
            }
            Record::CallbackReturn { thread, id } => process.end_callback(thread, id)?,
            Record::Exit { thread } => process.exit(thread),
            Record::Note(ref note) => process.note(line, note),
            _ if source == Source::Program => {
                return Err("a program's trace has no `spawn`, `join`, `await` or `resume`".into());
            }
            Record::Spawn { thread, child, .. } => process.spawn(thread, child),
            Record::Join { thread, child } => process.wait(thread, Some(Wait::Thread(child))),
            Record::Await { thread, callback } => {
                process.wait(thread, Some(Wait::Callback(callback)));
            }
            Record::Resume { thread } => process.wait(thread, None),
        }
        Ok(())
    }

    /// Takes a note unless it is about the current process, and says whether it did.
    fn note_of_run(&mut self, note: &Note) -> Result<bool, String> {
        let Judgement { inconclusive, unfinished, unchecked, .. } = &mut self.judgement;
        match note {
            _ if self.source == Source::Scenario => {
                return Err("only the trace of a program has notes".to_owned());
            }
            Note::Process { id } => self.current = *id,
            Note::Job { version, .. } => {
                let begin = || {
                    let semantics = self.semantics.clone().with_versions(*version, *version);
                    let mut job = Process::new((self.new_states)(semantics), self.source, false);
                    job.noted.job = Some(Default::default());
                    job
                };
                return match self.processes.entry(self.current).or_insert_with(begin).noted.job {
                    Some(_) => Ok(false),
                    None => Err(format!("process {} has begun, and is no job", self.current)),
                };
            }
            Note::Joined { .. }
            | Note::Left { .. }
            | Note::Unfollowed { .. }
            | Note::Polls { .. } => {
                return match self
                    .processes
                    .get(&self.current)
                    .and_then(|own| own.noted.job.as_ref())
                {
                    Some(_) => Ok(false),
                    None => Err("only a job has this note".to_owned()),
                };
            }
            Note::NoCalls => self.may_be_empty = true,
            Note::At { site } => self.next_stack = *site,
            Note::Site { site, frames } => drop(self.stacks.insert(*site, self.view.show(frames))),
            Note::Sites { libraries, whole } => {
                self.view.add_libraries(libraries);
                self.view.ends_at_site = !whole;
            }
            Note::Gap { reason } => _ = inconclusive.get_or_insert_with(|| reason.clone()),
            Note::Unfinished { reason } => _ = unfinished.get_or_insert_with(|| reason.clone()),
            Note::Unchecked { what, why } => unchecked.push(Unchecked::new(what, why)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn running(&mut self) -> Result<&mut Process, String> {
        let start = || {
            let states = (self.new_states)(self.semantics.clone());
            Process::new(states, self.source, self.stops_at_misuse)
        };
        match (self.processes.entry(self.current).or_insert_with(start), self.source) {
            (process, _) if !process.has_ended => Ok(process),
            (_, Source::Scenario) => Err("a record follows the end record".to_owned()),
            (_, Source::Program) => {
                Err(format!("a record follows the end of process {}", self.current))
            }
        }
    }

    fn current(&self) -> Option<&Process> {
        self.processes.get(&self.current)
    }

    /// Whether a return or a callback is still owed, if only under one reading.
    pub fn awaits_driver(&self) -> bool {
        self.current().is_some_and(Process::awaits_driver)
    }

    /// Whether a thread of this process seems to be waiting for a command that nothing has flushed.
    pub fn lacks_flush(&self, process: u64) -> bool {
        self.processes
            .get(&process)
            .is_some_and(|process| !process.has_stopped() && process.lacks_flush())
    }

    /// Whether every thread of the application has exited or waits.
    pub fn all_blocked(&self) -> bool {
        self.current().is_none_or(Process::all_blocked)
    }

    /// Whether misuse or a limit has made further records pointless.
    pub fn is_settled(&self) -> bool {
        self.current().is_some_and(Process::has_stopped)
    }

    /// The first call that the driver turned down with a valid excuse.
    pub fn refusal(&self) -> Option<(Function, Code, Excuse)> {
        self.current()?.refusal
    }

    /// What a handle stands for now, as an argument for `param` or, with none, as a result.
    pub fn identify(&self, handle: &str, param: Option<Param>) -> Option<Id> {
        self.current()?.names.identify(&self.source.address(Some(handle)).ok()??, param)
    }

    /// The callback or operation that has this number, and the object that it was registered on.
    pub fn callback(&self, number: u64) -> Option<(Id, Option<Id>)> {
        let names = &self.current()?.names;
        let id = names.callback(number)?;
        Some((id, names.get(id).and_then(|entity| Some(entity.target.as_ref()?.0))))
    }

    /// What findings call an object, a callback or an operation, if it has a name.
    pub fn name(&self, id: Id) -> Option<String> {
        self.current()?.names.get(id)?.name()
    }

    /// Whether the records so far leave it open that a command has yet to end.
    pub fn is_unfinished(&self, command: Id) -> bool {
        let state = self.current().map(Process::state);
        state.is_some_and(|state| !state.has_ended(command) || state.activation(command).is_some())
    }

    /// The numbers of the loans that may not be over, each with its addresses.
    pub fn open_loans(&self) -> Vec<(u64, Region)> {
        self.current().map_or(Vec::new(), Process::open_loans)
    }

    /// The call that a thread is in.
    pub fn call_on(&self, thread: u64) -> Option<&Call> {
        self.current()?.call_on(thread)
    }

    pub fn history(&self, id: Id) -> Option<History> {
        let process = self.current()?;
        process.names.history(id, process.states.any())
    }

    /// As much of a stack as a finding has.
    pub fn shown(&self, frames: &[Frame]) -> Vec<Frame> {
        self.view.show(frames)
    }

    /// The sites that the findings mention, each of which needs a [`Note::Site`].
    pub fn sites(&self) -> Vec<u64> {
        let of_process = |process: &Process| {
            let findings = process.ledger.entries.iter().flat_map(|entry| entry.stacks);
            let related = (process.ledger.entries.iter().flat_map(|entry| &entry.finding.related))
                .chain(process.waits.iter().flat_map(|(wait, _)| &wait.related));
            let waits = process.waits.iter().map(|&(_, stack)| stack);
            Vec::from_iter(findings.chain(waits).chain(related.map(|other| other.stack)))
        };
        let sites: BTreeSet<u64> = self.processes.values().flat_map(of_process).collect();
        sites.into_iter().filter(|&site| site != 0).collect()
    }

    pub fn finish(mut self) -> Judgement {
        if self.processes.is_empty() && !self.may_be_empty {
            let reason = self.source.why_empty_is_inconclusive();
            self.judgement.inconclusive.get_or_insert(reason.to_owned());
        }
        let mut judgement = self.judgement;
        let stack = |site| self.stacks.get(&site).cloned().unwrap_or_default();
        let locate =
            |all: &mut [Related]| all.iter_mut().for_each(|other| other.at = stack(other.stack));
        let mut tests = Vec::new();
        for (id, mut process) in self.processes {
            let inconclusive = process.why_inconclusive();
            let cut_short = inconclusive.as_ref().or(process.unfinished.as_ref());
            tests.extend(process.ledger.tests.all().map(|(line, name, is_last)| {
                let unfinished = cut_short.filter(|_| is_last).cloned();
                (line, Test { name: name.to_owned(), unfinished })
            }));
            judgement.inconclusive = judgement.inconclusive.or(inconclusive);
            judgement.unfinished = judgement.unfinished.or(process.unfinished);
            for entry in &mut process.ledger.entries {
                entry.locate(
                    (self.source == Source::Program).then_some(id),
                    &process.noted,
                    &stack,
                );
            }
            leaks::confirm_repeated_leaks(&mut process.ledger.entries);
            judgement
                .findings
                .extend(process.ledger.entries.into_iter().map(|entry| entry.finding));
            process.waits.iter_mut().for_each(|(wait, _)| locate(&mut wait.related));
            let is_job = process.noted.job.is_some();
            let place = |(wait, site): (Waiting, u64)| {
                let at =
                    if wait.call.is_some() { stack(site) } else { self.view.show(&wait.stack) };
                Waiting { process: if is_job { wait.process } else { id }, at, ..wait }
            };
            judgement.waits.extend(process.waits.into_iter().map(place));
            if self.source == Source::Program {
                judgement.unchecked.extend(process.ledger.unchecked);
            }
        }
        tests.sort_by_key(|&(line, _)| line);
        judgement.tests = Test::merge(tests.into_iter().map(|(_, test)| test));
        // One source line can be several sites: inlined, unrolled, or run by several processes.
        let places = |finding: &Finding| Vec::from_iter(finding.at.iter().map(Frame::place));
        judgement.merge_findings(|finding| (!finding.at.is_empty()).then(|| places(finding)));
        let mut named = HashSet::new();
        judgement.unchecked.retain(|check| named.insert(check.clone()));
        judgement
    }
}

fn with_addresses(
    call: &Call<Option<String>>,
    address: impl Fn(&Option<String>) -> Result<Option<Address>, String>,
) -> Result<Call<Option<Address>>, String> {
    let mut error = None;
    let call = call.map(|_, text| address(text).map_err(|found| error = Some(found)).ok()?);
    error.map_or(Ok(call), Err)
}
