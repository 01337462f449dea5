//! Steps the model through the calls and callbacks of one process.

use super::coverage::{Coverage, Source};
use super::doubts::Turns;
use super::flushes::Flushes;
use super::job::{Job, Poll};
use super::ledger::{Doubt, Ledger, Occasion};
use super::loans::Loans;
use super::names::{Address, Given, Names, Site};
use super::resolve::may_be_number;
use super::threads::{ThreadState, Wait};
use super::unmaps::Unmaps;
use crate::inference::{Forks, Sight, StateSet};
use crate::trace::completion::Recorded;
use crate::{Finding, Note, THREADS_PER_PROCESS, ThreadStack, Unchecked, Waiting};
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_model::*;

/// The completions that have been read ahead, by the numbers of their operations.
pub(super) type Foreseen = foldhash::HashMap<u64, Recorded>;

/// A call's entry.
pub(super) struct Entry {
    pub call: Call<Option<Address>>,
    /// The number of the callback that it registers, or of the operation that it starts.
    pub callback: Option<u64>,
    pub site: Site,
    pub given: Option<Box<Given>>,
}

/// A call's return.
pub(super) struct Exit {
    pub code: Code,
    pub handle: Option<Address>,
    pub event: Option<Address>,
    pub value: Option<i32>,
    pub queue_thread: Option<u64>,
}

/// What the recorder's notes have said of a process.
#[derive(Default)]
pub(super) struct Noted {
    pub command: Option<String>,
    pub drivers: Vec<String>,
    pub silent_ms: u64,
    /// Where each thread was when time ran out.
    pub stacks: BTreeMap<u64, ThreadStack>,
    pub crashed_thread: Option<u64>,
    pub wants_leaks: Option<bool>,
    /// The numbers of the native kernels whose functions are running, with their commands.
    pub native_kernels: BTreeMap<u64, Option<Id>>,
    /// It has threads besides the driver's and the one that waits, which may have made no call.
    pub has_other_threads: bool,
    has_svm_atomics: bool,
    /// It stands for several processes.
    pub job: Option<Job>,
}

pub(super) struct Process {
    pub states: Box<dyn StateSet>,
    pub names: Names,
    pub threads: BTreeMap<u64, ThreadState>,
    pub ledger: Ledger,
    pub coverage: Coverage,
    pub noted: Noted,
    pub loans: Loans,
    pub flushes: Flushes,
    pub turns: Turns,
    pub unmaps: Unmaps,
    /// Breaches that stand only if the calls that are party to them succeed, with their lines.
    provisional: Vec<(Breach, usize, Option<Doubt>)>,
    stops_at_misuse: bool,
    /// Calls and callbacks in progress.
    pub depth: usize,
    /// Nothing has overlapped the call in progress.
    is_alone: bool,
    pub refusal: Option<(Function, Code, Excuse)>,
    /// The callbacks that a silence has shown to be late, each with its longest wait.
    pub overdue: BTreeMap<Id, (Breach, u64)>,
    /// The limit that stopped the judging.
    pub overflow: Option<String>,
    pub has_ended: bool,
    /// Why the end does not show whose fault it is.
    pub doubt: Option<String>,
    pub unfinished: Option<String>,
    /// What each thread was doing when time ran out, with the number of its stack.
    pub waits: Vec<(Waiting, u64)>,
}

impl Process {
    pub fn new(states: Box<dyn StateSet>, source: Source, stops_at_misuse: bool) -> Process {
        let (threads, ledger, coverage, noted, overdue, waits) = Default::default();
        let (refusal, overflow, doubt, unfinished, loans, flushes, provisional) =
            Default::default();
        Process {
            states,
            names: Names::new(source),
            threads,
            ledger,
            coverage,
            noted,
            loans,
            flushes,
            turns: Turns::default(),
            unmaps: Unmaps::default(),
            provisional,
            stops_at_misuse,
            depth: 0,
            is_alone: false,
            refusal,
            overdue,
            overflow,
            has_ended: false,
            doubt,
            unfinished,
            waits,
        }
    }

    /// Any one of the states that fit the trace.
    pub fn state(&self) -> &State {
        self.states.any()
    }

    pub fn has_stopped(&self) -> bool {
        self.overflow.is_some() || (self.stops_at_misuse && self.ledger.standing.misused)
    }

    pub fn note(&mut self, line: usize, note: &Note) {
        match *note {
            Note::Started { forked, .. } => self.coverage.has_gaps |= forked,
            Note::Job { version, ref provider } => {
                if self.names.counted(Kind::Endpoint) == 0 {
                    let semantics = self.states.semantics_mut();
                    *semantics = semantics.clone().with_versions(version, version);
                }
                let drivers = &mut self.noted.drivers;
                drivers.extend(provider.clone().filter(|name| !drivers.contains(name)));
            }
            Note::Joined { process, rank, ref command } => self.join(process, rank, command),
            Note::Left { process, leaks } => self.note_departure(line, process, leaks),
            Note::Unfollowed { endpoint } => self.unfollow(line, endpoint),
            Note::Polls { thread, call, handle, threshold, site } => {
                let poll = Poll { thread, call, handle, threshold, site };
                self.noted.job.iter_mut().for_each(|job| job.polls.push(poll));
            }
            Note::Driver { .. } if self.noted.job.is_some() => {}
            Note::Driver { version, ref name } => {
                self.note_driver(version);
                if !self.noted.drivers.contains(name) {
                    self.noted.drivers.push(name.clone());
                }
            }
            Note::Command { line: ref command } => self.noted.command = Some(command.clone()),
            Note::Test { ref name } => self.ledger.tests.begin(line, name),
            Note::Extension { ref name } => self.note_extension(name),
            Note::Native { id } => {
                let command = self.names.native_kernels.remove(&id);
                self.noted.native_kernels.insert(id, command);
                if let Some(command) = command {
                    let breaches = self.states.observe_running(command);
                    self.charge(&breaches, Occasion::during(command, line));
                }
            }
            Note::NativeReturn { id } => _ = self.noted.native_kernels.remove(&id),
            Note::Threads { others } => self.noted.has_other_threads = others,
            Note::SvmAtomics => self.noted.has_svm_atomics = true,
            Note::Lent { thread, loan, tampering } => {
                self.note_tampering(line, thread, loan, tampering)
            }
            Note::Idle { ms } => self.note_overdue_callbacks(ms),
            // A thread that has made no call yet may still wake up and make the missing one.
            Note::Asleep { thread, timed } => {
                self.wait(thread, Some(Wait::Sleep { is_timed: timed }))
            }
            Note::Stack { thread, ref stack } => {
                self.noted.stacks.insert(thread, ThreadStack::clone(stack));
            }
            Note::Withheld { thread, ms, alone } => self.note_withheld(line, thread, ms, alone),
            Note::Awaited { thread, sure } => self.note_awaited(line, thread, sure),
            Note::Silent { ms } => self.noted.silent_ms = ms,
            Note::Crashed { thread } => self.noted.crashed_thread = Some(thread),
            Note::Leaks { report } => self.noted.wants_leaks = Some(report),
            Note::NoCalls | Note::Process { .. } | Note::At { .. } => {}
            Note::Site { .. } | Note::Sites { .. } => {}
            Note::Gap { .. } | Note::Unfinished { .. } | Note::Unchecked { .. } => {}
        }
    }

    pub fn enter(&mut self, thread: u64, entry: Entry) -> Result<(), String> {
        self.check_entry(thread, &entry)?;
        self.sweep_if_due();

        let mut call = self.resolve(&entry.call);
        let (id, function, line) = (call.id, call.function, entry.site.record);
        // A recorder cannot follow a native kernel's function as a callback, and notes it instead.
        if function == Function::EnqueueNativeKernel && call.has_unknown_arguments {
            call.set(Param::Notify, Value::Flag(false));
        }
        self.introduce(&call, entry);
        if self.noted.job.is_some() {
            self.names.update(id, |entity| entity.process = Some(thread / THREADS_PER_PROCESS));
        }
        if function.operation() == Operation::SetArgument {
            self.doubt_argument(line, thread, &mut call);
        }
        let only_looks =
            matches!(function.operation(), Operation::Query | Operation::Profile | Operation::Use);
        if call.flag(Param::Unseen) && !only_looks {
            self.miss_commands(|| format!("{function} was given a handle of unknown origin"));
        }

        if call.has_unknown_arguments && function.api() == Api::OpenCl {
            self.note_loan(&call);
            self.note_wait_list(&call);
            self.follow_unmaps(line, &call);
        }

        self.note_thread(thread);
        self.nest();
        self.is_alone = self.depth == 1;
        self.states.apply(&Step::Enter(Thread::Numbered(thread), Arc::new(call)));
        self.look_for_misuse(line, id);
        Ok(())
    }

    fn check_entry(&self, thread: u64, entry: &Entry) -> Result<(), String> {
        let (function, version) = (entry.call.function, self.states.semantics().version());
        if !function.belongs_to(version.api()) {
            let (own, other) = (function.api().title(), version.api().title());
            return Err(format!("{function} is a function of {own}, and the header says {other}"));
        }
        // A program may well call what its driver lacks.
        if function.since() > version && self.names.source == Source::Scenario {
            let since = function.since();
            return Err(format!("{function} needs OpenCL {since}, and the header says {version}"));
        }
        if let Some(outer) = self.call_on(thread) {
            let outer = outer.function;
            return Err(format!("thread {thread} makes a call before {outer} has returned"));
        }
        let is_pending = |&number: &u64| {
            self.names.callback(number).is_some_and(|id| self.state().remembers(id))
        };
        match entry.callback.filter(is_pending) {
            Some(number) => Err(format!("callback {number} is registered again before it has run")),
            None => Ok(()),
        }
    }

    /// If any order that fits the trace is misuse, the application is at fault. Only the first
    /// misuse of a call is worth a finding.
    fn look_for_misuse(&mut self, line: usize, call: Id) {
        let hazards = self.states.hazards(call);
        let mut hazards = self.within_limit(hazards);
        if hazards.is_empty() {
            return;
        }
        if self.names.source == Source::Program {
            let mut contents: Vec<_> =
                hazards.extract_if(.., |breach| breach.rule.guards_contents()).collect();
            let is_others = |breach: &Breach| breach.call.is_none_or(|(id, _)| id != call);
            contents
                .sort_by_key(|breach| (breach.rule, breach.presumes.is_some(), is_others(breach)));
            contents.dedup_by_key(|breach| breach.rule);
            for breach in contents {
                let doubt = self.doubt_about(&breach);
                self.provisional.push((breach, line, doubt));
            }
        }
        let voids_it =
            |breach: &Breach| breach.voids_call() && breach.call.is_none_or(|(id, _)| id == call);
        if hazards.iter().any(voids_it) {
            self.names.update(call, |entity| entity.is_void = true);
        }
        let first = hazards.iter().find(|breach| breach.is_misuse());
        self.charge(first.map_or(&hazards, std::slice::from_ref), Occasion::during(call, line));
    }

    /// Charges what no call in progress can still undo, now that one has returned with or without
    /// success. At the end of the process, that is everything.
    pub fn settle_contents(&mut self, returned: Option<(Id, bool)>) {
        for (breach, line, doubt) in std::mem::take(&mut self.provisional) {
            let parties =
                [breach.mentioned(), Vec::from_iter(breach.call.map(|(id, _)| id))].concat();
            match returned {
                Some((call, false)) if parties.contains(&call) => {}
                Some(_) if parties.iter().any(|&id| self.state().activation(id).is_some()) => {
                    self.provisional.push((breach, line, doubt));
                }
                _ if doubt.is_some() => drop(self.add_finding(&breach, Occasion::at(line), doubt)),
                _ => self.charge(&[breach], Occasion::at(line)),
            }
        }
    }

    /// Where nothing shows that a kernel's parameter takes an object, a value that equals a released
    /// handle may be a number. It gets a warning, and counts as one.
    fn doubt_argument(&mut self, line: usize, thread: u64, call: &mut Call) {
        let released = call.object(Param::Value).filter(|&id| !self.state().is_valid(id));
        let Some(id) = released.filter(|_| may_be_number(call, call.has_unknown_arguments)) else {
            return;
        };
        let (mut state, semantics) = (self.state().clone(), self.states.semantics());
        state.step(semantics, &Step::Enter(Thread::Numbered(thread), Arc::new(call.clone())));
        let breaches = state.check_guards(semantics, call.id).breaches;
        if let Some(breach) = breaches.iter().find(|breach| breach.about == id) {
            self.add_finding(breach, Occasion::at(line), Some(Doubt::MayBeNumber));
        }
        call.set(Param::Value, Value::Handle(Handle::Null));
    }

    pub fn leave(&mut self, line: usize, thread: u64, exit: Exit) -> Result<(), String> {
        let Some(open) = self.state().current_call(Thread::Numbered(thread)) else {
            return Err(format!("thread {thread} returns, but is not in a call"));
        };
        let call = open.call.clone();
        let mut reply = self.reply(line, &call, &exit);
        // Each retain and release that overlaps a count doubles the orders that could explain it.
        if call.has_unknown_arguments && call.info().is_some_and(Info::is_count) && !self.is_alone {
            reply.answer = Answer::Nothing;
        }

        if call.has_unknown_arguments && reply.code == Code::SUCCESS && self.noted.job.is_none() {
            self.look_for_missing_flush(line, thread, &call, reply);
        }
        let findings = self.ledger.entries.len();
        self.depth -= 1;
        self.observe(&Step::Return(Thread::Numbered(thread), reply), call.id, line);
        if reply.code != Code::SUCCESS
            && self.ledger.entries.len() == findings
            && call.number(Param::Fail).is_none()
        {
            let excuse = Excuse::of(&call, reply.code, self.states.semantics());
            self.refusal =
                self.refusal.or(excuse.map(|excuse| (call.function, reply.code, excuse)));
        }
        if call.flag(Param::Unseen) || (call.has_unknown_arguments && self.ledger.standing.misused)
        {
            self.disclaim_products(&call, exit);
        }
        self.note_outcome(line, thread, &call, reply);
        if !self.provisional.is_empty() {
            self.settle_contents(Some((call.id, reply.code == Code::SUCCESS)));
        }
        Ok(())
    }

    /// Keeps the histories up to date, and forgets a call that has left nothing behind.
    fn note_outcome(&mut self, line: usize, thread: u64, call: &Call, reply: Reply) {
        let Some(entity) = self.names.get(call.id) else { return };
        let (site, is_void, succeeded) = (entity.site, entity.is_void, reply.code == Code::SUCCESS);
        let operation = call.function.operation();
        let may_be_named = entity.noun.is_some()
            || matches!(operation, Operation::Enqueue | Operation::Create(_))
            || operation == Operation::SetArgument && self.threads.len() > 1
            || call.function == Function::FiClose && !succeeded
            || !self.provisional.is_empty()
            || self.states.holds_charges();

        self.note_polling(thread, call, site.stack, reply);
        if succeeded && !is_void {
            for id in given_up_by(call) {
                self.names.note_release(id, site);
                self.names.update(id, |entity| entity.released_by = Some(call.function));
            }
        } else if let Some((memory, mapping)) =
            call.object(Param::Memory).zip(call.object(Param::Mapping))
            && self.state().is_valid(mapping)
        {
            self.list_mapping(memory, mapping);
        } else if operation == Operation::Post {
            self.names.note_release(call.id, Site { record: line, ..site });
        }
        match may_be_named {
            true => self.names.update(call.id, |entity| entity.succeeded = Some(succeeded)),
            false => self.names.remove(call.id),
        }
    }

    /// `passed` is the handle that the callback was given, if the trace says, with `None` for NULL.
    pub fn begin_callback(
        &mut self,
        line: usize,
        thread: u64,
        number: u64,
        passed: Option<Option<Address>>,
        status: Option<i32>,
    ) {
        let callback = self.callback_or_stray(number);
        let handle =
            passed.as_ref().and_then(|word| self.callback_argument(callback, word.as_ref()));
        let step =
            Step::BeginCallback { thread: Thread::Numbered(thread), callback, handle, status };
        self.overdue.remove(&callback);
        self.nest();
        let entity = self.names.get(callback);
        let is_destructor =
            entity.is_some_and(|entity| entity.function.operation() == Operation::SetDestructor);
        let target = entity.and_then(|entity| Some(entity.target.as_ref()?.0));
        if let Some(event) =
            target.filter(|_| status == Some(0) && self.names.source == Source::Program)
        {
            self.note_callback_of(event, callback);
        }
        let entity = self.names.get(callback);
        // The model cannot say when a callback on an unknown object is due.
        if entity.is_some_and(|entity| entity.is_unseen) {
            self.states.apply(&step);
        } else {
            self.observe(&step, callback, line);
        }
        if let Some(object) = target.filter(|_| is_destructor) {
            self.names.update(object, |entity| _ = entity.destroyed.get_or_insert(line));
        }
        if let Some(address) = passed.flatten().filter(|_| handle == Some(Handle::Of(callback))) {
            self.bind_early(line, callback, address);
        }
    }

    /// A callback may be given the object that its own registration has yet to return.
    fn bind_early(&mut self, line: usize, id: Id, address: Address) {
        let Some((_, maker)) = self.state().activation(id) else { return };
        let call = maker.call.clone();
        match call.function.makes().filter(|_| self.state().is_valid(id)) {
            Some(kind) => _ = self.bind(line, &call, id, kind, &address),
            None => _ = self.names.occupy(Class::Program, address, None),
        }
    }

    pub fn complete(
        &mut self,
        line: usize,
        thread: u64,
        number: u64,
        recorded: &Recorded,
        foreseen: &Foreseen,
    ) -> Result<(), String> {
        let api = self.states.semantics().version().api();
        if api == Api::OpenCl {
            return Err(format!("{} has callbacks, and no completions", api.title()));
        }
        let operation = self.callback_or_stray(number);
        let (names, thread) = (&self.names, Thread::Numbered(thread));
        let completion = Arc::new(names.completion(recorded, None));
        let entry_of = |id| {
            let later = foreseen.get(&names.get(id)?.number?).filter(|_| id != operation)?;
            Some(names.completion(later, Some(Id::NOTHING)))
        };
        let sight = Sight { entry_of: &entry_of, may_guess: names.source == Source::Program };
        let charges =
            self.states.observe(&Step::Complete { thread, operation, completion }, line, sight);
        self.charge_all(charges, operation);
        if recorded.more {
            return Ok(());
        }
        self.nest();
        if self.names.get(operation).is_some_and(|entity| entity.released.is_none()) {
            self.names.note_release(operation, Site { record: line, line: None, stack: 0 });
        }
        Ok(())
    }

    /// A number that no call has registered, or whose callback ran long ago, gets a new identity.
    fn callback_or_stray(&mut self, number: u64) -> Id {
        self.names.callback(number).unwrap_or_else(|| {
            let id = self.names.next_id();
            self.names.callbacks.insert(number, id);
            id
        })
    }

    pub fn end_callback(&mut self, thread: u64, number: u64) -> Result<(), String> {
        match self.activity(thread) {
            Some(Activity::Callback(id)) if self.names.callback(number) == Some(id) => {
                self.names.update(id, |entity| entity.callback_has_returned = true);
                self.flushes.end_callback(id);
                self.depth -= 1;
                self.states.apply(&Step::EndCallback(Thread::Numbered(thread)));
                self.release_thread(thread);
                Ok(())
            }
            _ => Err(format!("thread {thread} returns from callback {number}, but is not in it")),
        }
    }

    pub fn within_limit<T>(&mut self, found: Forks<T>) -> Vec<T> {
        found.unwrap_or_else(|limit| {
            self.overflow = Some(limit.to_string());
            Vec::new()
        })
    }

    fn observe(&mut self, visible: &Step, during: Id, line: usize) {
        let charges = self.states.observe(visible, line, Sight::NONE);
        self.charge_all(charges, during);
    }

    fn charge_all(&mut self, charges: Forks<(Breach, usize)>, during: Id) {
        for (breach, line) in self.within_limit(charges) {
            // It is likelier that the guess was wrong, so this is not even worth a warning. Nor is
            // what the provider then seems to do with the messages that are left over.
            let is_guess = breach.presumes == Some(Presumption::RightGuess);
            self.coverage.has_misguessed |= is_guess;
            if is_guess || self.coverage.has_misguessed && breach.rule.party() == Party::Driver {
                let why = Doubt::Presumed(Presumption::RightGuess).caution();
                let check = Unchecked::new(breach.rule.name(), why);
                if !self.ledger.unchecked.contains(&check) {
                    self.ledger.unchecked.push(check);
                }
            } else {
                self.charge(&[breach], Occasion::during(during, line));
            }
        }
    }

    pub fn charge(&mut self, breaches: &[Breach], occasion: Occasion) {
        use Rule::*;
        for breach in breaches {
            let may_know = self.noted.has_svm_atomics
                && matches!(
                    breach.rule,
                    SvmFreeAfterCommands | HostInUse | HostFreeAfterCommands | CommandNeedsOrder
                );
            self.add_finding(breach, occasion, may_know.then_some(Doubt::SvmAtomics));
        }
        // The model skips a call on an invalid handle, which the driver may have carried out.
        if breaches.iter().any(Breach::voids_call) && self.noted.job.is_none() {
            self.miss_commands(|| {
                "a call with an invalid handle may have done anything".to_owned()
            });
        }
    }

    /// Gives the finding if it is a new one.
    pub fn add_finding(
        &mut self,
        breach: &Breach,
        occasion: Occasion,
        doubt: Option<Doubt>,
    ) -> Option<&mut Finding> {
        self.ledger.add(&self.names, self.states.any(), breach, occasion, doubt)
    }

    fn nest(&mut self) {
        (self.depth, self.is_alone) = (self.depth + 1, false);
        let most = self.names.source.max_in_progress();
        if self.depth > most {
            self.overflow = Some(format!("more than {most} calls and callbacks are in progress"));
        }
    }

    fn sweep_if_due(&mut self) {
        if self.names.needs_sweep() {
            self.states.compact(&|id| self.names.is_recent(id));
            let states: Vec<&State> = self.states.states().collect();
            let arguments = states.iter().flat_map(|state| state.kernel_arguments()).collect();
            let refusals = states.iter().flat_map(|state| state.fabric.refused.values());
            let refused = Vec::from_iter(refusals.map(|refusal| refusal.call));
            let is_alive =
                |id| states.iter().any(|state| state.remembers(id)) || refused.contains(&id);
            self.loans.sweep(is_alive);
            self.flushes.sweep(is_alive);
            self.turns.sweep(is_alive);
            self.unmaps.sweep(is_alive);
            self.coverage.has_gaps |= self.names.sweep(is_alive, &arguments);
        }
    }
}

/// The objects of which a call gives up a reference, if it succeeds.
pub(super) fn given_up_by(call: &Call) -> impl Iterator<Item = Id> {
    let single = match call.function.operation() {
        Operation::Release => call.subject(),
        Operation::SvmFree => call.object(Param::Svm),
        Operation::Touch => call.subject().filter(|_| call.function == Function::Free),
        _ => call.object(Param::Mapping),
    };
    single.into_iter().chain(call.freed())
}
