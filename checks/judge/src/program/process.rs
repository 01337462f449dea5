//! Steps the model through the calls and callbacks of one process.

use super::ledger::{Directory, Ledger};
use super::moment::{Entry, Returned};
use super::registry::{Address, Registration, Registry};
use super::resolve::Lens;
use super::threads::{Open, OpenCall, Sleep, Threads};
use crate::Note;
use crate::judge::account::{Account, Charge, Forks};
use crate::judge::blame::foremost;
use crate::judge::candidates::Candidates;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use tenure_model::{Answer, Breach, Call, Code, Function, Handle, Id, Info};
use tenure_model::{Operation, Param, Party, Rule, Semantics, State, Step, Thread, Value};

/// The most calls and callbacks that may be in progress at once, on all threads together.
const MAX_IN_PROGRESS: usize = 4096;

pub(super) struct Process {
    pub account: Candidates,
    pub registry: Registry,
    pub threads: Threads,
    pub ledger: Ledger,
    pub drivers: Vec<String>,
    /// The limit that stopped the judging.
    pub overflow: Option<String>,
    /// It goes up with each breach, and each call with an unknown handle.
    pub upsets: u64,
    pub silent_ms: u64,
    pub crashed: Option<u64>,
    pub wants_leaks: Option<bool>,
    /// The callbacks that a silence has shown to be late, each with its longest wait.
    pub overdue: BTreeMap<Id, (Breach, u64)>,
    /// The numbers of the native kernels whose functions are running.
    pub native_kernels: BTreeSet<u64>,
    has_svm_atomics: bool,
}

impl Process {
    pub fn new(semantics: Semantics) -> Process {
        Process {
            account: Candidates::new(semantics),
            registry: Registry::default(),
            threads: Threads::default(),
            ledger: Ledger::default(),
            drivers: Vec::new(),
            overflow: None,
            upsets: 0,
            silent_ms: 0,
            crashed: None,
            wants_leaks: None,
            overdue: BTreeMap::new(),
            native_kernels: BTreeSet::new(),
            has_svm_atomics: false,
        }
    }

    pub fn note(&mut self, line: usize, note: &Note) {
        match *note {
            Note::Started { forked, .. } => self.registry.has_gaps |= forked,
            Note::Driver { version, ref name } => {
                self.account.semantics = self.account.semantics.clone().with_driver(version);
                if !self.drivers.contains(name) {
                    self.drivers.push(name.clone());
                }
            }
            Note::Extension { ref name } => self.note_extension(name),
            Note::Native { id } => self.begin_native_kernel(line, id),
            Note::NativeReturn { id } => _ = self.native_kernels.remove(&id),
            Note::SvmAtomics => self.has_svm_atomics = true,
            Note::Idle { ms } => self.note_overdue_callbacks(ms),
            Note::Asleep { thread, timed } => {
                // A thread that has made no call yet may still wake up and make the missing one.
                let strand = self.threads.all.entry(thread).or_default();
                strand.sleep = Some(if timed { Sleep::Timed } else { Sleep::UntilWoken });
            }
            Note::Silent { ms } => self.silent_ms = ms,
            Note::Crashed { thread } => self.crashed = Some(thread),
            Note::Leaks { report } => self.wants_leaks = Some(report),
            Note::Process { .. } | Note::At { .. } | Note::Site { .. } => {}
            Note::Gap { .. } | Note::Unfinished { .. } | Note::Unchecked { .. } => {}
        }
    }

    pub fn enter(&mut self, line: usize, thread: u64, entry: Entry) -> Result<(), String> {
        if self.overflow.is_some() {
            return Ok(());
        }
        if let Some(outer) = self.threads.all.get(&thread).and_then(|it| it.call()) {
            let function = outer.call.function;
            return Err(format!("thread {thread} makes a call before {function} has returned"));
        }
        self.sweep_if_due();

        let id = self.registry.next_id();
        let mut call = self.registry.resolve(lens(&self.account), id, entry);
        let (mut address, mut mapping) = (0, None);
        match entry.function.operation() {
            Operation::Release => address = entry.args.first().map_or(0, |it| it.1),
            Operation::Enqueue => {
                let semantics = &self.account.semantics;
                let claim = |it| self.registry.claim_mapping(&mut call, it, semantics);
                mapping = entry.word(Param::Mapping).and_then(claim).map(Box::new);
            }
            Operation::SetArgument => self.doubt_argument(line, thread, &mut call, entry.site),
            _ => {}
        }
        if let Some(number) = entry.callback() {
            self.registry.register(number, &call, entry);
        }
        let only_looks = matches!(
            entry.function.operation(),
            Operation::Query | Operation::Profile | Operation::Use
        );
        if call.flag(Param::Unseen) {
            self.upsets += 1;
            if !only_looks {
                let why = || format!("{} was given a handle of unknown origin", entry.function);
                self.narrow(Semantics::with_unseen_commands, why);
            }
        }
        let open = OpenCall::new(Arc::new(call), entry.site, line);
        self.open(
            thread,
            OpenCall { began_alone: self.threads.depth == 0, address, mapping, ..open },
        );
        if matches!(entry.function, Function::SvmFree | Function::EnqueueSvmFree) {
            self.note_frees(entry);
        }
        Ok(())
    }

    /// Where nothing shows that a kernel's parameter takes an object, a value that equals a released
    /// handle may be a number. It gets a warning, and counts as one.
    fn doubt_argument(&mut self, line: usize, thread: u64, call: &mut Call, site: u64) {
        const DOUBT: &str = "the value may be a number that only equals the handle";
        let is_released = |id| !self.account.any().is_valid(id);
        let value = call.handles(Param::Value).first().and_then(|it| it.id());
        let Some(id) = value.filter(|&id| is_released(id) && !call.flag(Param::IsObject)) else {
            return;
        };
        let (as_handle, semantics) = (Arc::new(call.clone()), &self.account.semantics);
        let mut state = self.account.any().clone();
        state.step(semantics, &Step::Enter(Thread::Numbered(thread), as_handle.clone()));
        let breaches = state.step(semantics, &Step::TakeEffect(call.id)).breaches;

        // For as long as it takes the ledger to find the call's site.
        self.threads.push(thread, Open::Call(OpenCall::new(as_handle, site, line)));
        let directory = Directory::new(&self.registry, &self.threads, self.account.any());
        if let Some(breach) = breaches.iter().find(|breach| breach.about == id) {
            self.ledger.add(&directory, breach, line, None, Some(DOUBT));
        }
        self.threads.pop(thread);
        self.upsets += 1;
        call.set(Param::Value, Value::Handle(Handle::Null));
    }

    fn begin_native_kernel(&mut self, line: usize, number: u64) {
        self.native_kernels.insert(number);
        let command = self.registry.native_kernels.remove(&number);
        let Some(command) = command.filter(|_| self.overflow.is_none()) else { return };
        self.check_calls_in_progress();
        let mut breaches = Vec::new();
        self.account.each(|state, semantics| breaches = state.observe_running(semantics, command));
        self.charge(&breaches, line, Some(command));
    }

    /// Enters a call. Looking for misuse waits for its effect, unless the order could matter.
    fn open(&mut self, thread: u64, mut open: OpenCall) {
        let (id, line, acts) = (open.call.id, open.line, open.call.function.acts_at_entry());
        let is_aloof = self.account.sole().is_some_and(|state| state.is_aloof(&open.call));
        if !is_aloof {
            self.check_calls_in_progress();
        }
        self.account.apply(&Step::Enter(Thread::Numbered(thread), open.call.clone()));
        open.is_unchecked = is_aloof && !acts;
        self.nest(thread, Open::Call(open));
        if !is_aloof {
            self.look_for_misuse(line, id);
        }
        if acts {
            let mut breaches = Vec::new();
            let effect = Step::TakeEffect(id);
            self.account
                .each(|state, semantics| breaches = state.step(semantics, &effect).breaches);
            if is_aloof {
                self.charge_misuse(breaches, line, id);
            }
        }
    }

    pub fn leave(&mut self, line: usize, thread: u64, returned: Returned) -> Result<(), String> {
        if self.overflow.is_some() {
            return Ok(());
        }
        let Some(open) = self.threads.all.get(&thread).and_then(|it| it.call()) else {
            return Err(format!("thread {thread} returns, but is not in a call"));
        };
        let (id, entered, is_unchecked) = (open.call.id, open.line, open.is_unchecked);
        let mut reply = self.registry.reply(lens(&self.account), &open.call, open.site, returned);
        // Each retain and release that overlaps a count doubles the orders that could explain it.
        if open.call.info().is_some_and(Info::is_count)
            && !(open.began_alone && line == entered + 1)
        {
            reply.answer = Answer::Nothing;
        }
        let is_doubtful = open.call.flag(Param::Unseen);

        let mut is_misuse = false;
        if let Some([effect, breaches]) = self.account.conclude(Thread::Numbered(thread), reply) {
            is_misuse = effect.iter().any(Breach::is_misuse);
            if is_unchecked {
                self.charge_misuse(effect, entered, id);
            }
            self.charge(&breaches, line, Some(id));
        } else {
            self.observe(line, &Step::Return(Thread::Numbered(thread), reply), id);
        }

        if let Some(Open::Call(open)) = self.threads.pop(thread) {
            if is_doubtful || self.ledger.standing.misused {
                self.disclaim_products(&open.call, returned);
            }
            self.note_polling(thread, &open, reply);
            self.note_outcome(open, reply.code == Code::SUCCESS && !is_misuse);
        }
        Ok(())
    }

    pub fn begin_callback(
        &mut self,
        line: usize,
        thread: u64,
        number: u64,
        handle: Option<u64>,
        status: Option<i32>,
    ) -> Result<(), String> {
        if self.overflow.is_some() {
            return Ok(());
        }
        let Registration { thing, target } = match self.registry.callbacks.get(&number) {
            Some(&registration) => registration,
            None => self.stray_callback(),
        };
        let passed = |word| match target {
            Some((object, address)) if address == word => Handle::Of(object),
            _ if word == 0 => Handle::Null,
            _ => self
                .registry
                .known(Address::Handle(word))
                .map_or(Handle::Garbage, |it| Handle::Of(it.id)),
        };
        let step = Step::BeginCallback {
            thread: Thread::Numbered(thread),
            callback: thing.id,
            handle: handle.map(passed),
            status,
        };
        self.overdue.remove(&thing.id);
        self.nest(thread, Open::Callback { number, thing });
        // The model cannot say when a callback on an unknown object is due.
        if target.is_none() && self.registry.callbacks.contains_key(&number) {
            self.account.apply(&step);
        } else {
            self.observe(line, &step, thing.id);
        }
        if let Some(word) = handle.filter(|&word| word != 0) {
            self.meet_early(thing.id, thing.function, word);
        }
        Ok(())
    }

    pub fn end_callback(&mut self, thread: u64, number: u64) -> Result<(), String> {
        match self.threads.pop(thread) {
            _ if self.overflow.is_some() => Ok(()),
            Some(Open::Callback { number: open, .. }) if open == number => {
                self.account.apply(&Step::EndCallback(Thread::Numbered(thread)));
                Ok(())
            }
            _ => Err(format!("thread {thread} returns from callback {number}, but is not in it")),
        }
    }

    /// Looks for the misuse that was put off, before anything takes those calls' effects unread.
    pub fn check_calls_in_progress(&mut self) {
        let mut unchecked = Vec::new();
        for strand in self.threads.all.values_mut() {
            if let Some(Open::Call(open)) =
                strand.stack.iter_mut().rfind(|it| matches!(it, Open::Call(_)))
                && std::mem::take(&mut open.is_unchecked)
            {
                unchecked.push((open.line, open.call.id));
            }
        }
        unchecked.sort();
        unchecked.into_iter().for_each(|(line, id)| self.look_for_misuse(line, id));
    }

    pub fn within_limit<T>(&mut self, found: Forks<T>) -> Vec<T> {
        found.unwrap_or_else(|limit| {
            self.overflow = Some(limit.to_string());
            Vec::new()
        })
    }

    fn observe(&mut self, line: usize, visible: &Step, during: Id) {
        self.check_calls_in_progress();
        let charges: Forks<Charge> = self.account.observe(visible, line);
        for (breach, line) in self.within_limit(charges) {
            self.charge(&[breach], line, Some(during));
        }
    }

    fn look_for_misuse(&mut self, line: usize, call: Id) {
        let hazards = self.account.hazards(call);
        let hazards = self.within_limit(hazards);
        self.charge_misuse(hazards, line, call);
    }

    fn charge_misuse(&mut self, mut breaches: Vec<Breach>, line: usize, during: Id) {
        if !breaches.is_empty() {
            breaches.retain(|breach| breach.rule.party() == Party::Application);
            self.charge(&foremost(breaches), line, Some(during));
        }
    }

    fn charge(&mut self, breaches: &[Breach], line: usize, during: Option<Id>) {
        if breaches.is_empty() {
            return;
        }
        self.upsets += 1;
        // A call that is misuse, and has not returned, excuses whatever the driver does meanwhile.
        if breaches.iter().any(|breach| breach.rule.party() == Party::Driver) {
            self.check_calls_in_progress();
        }
        let directory = Directory::new(&self.registry, &self.threads, self.account.any());
        for breach in breaches {
            let may_know_better = self.has_svm_atomics && breach.rule == Rule::SvmFreeAfterCommands;
            let doubt =
                "a later kernel may have told the host through SVM that the command had ended";
            self.ledger.add(&directory, breach, line, during, may_know_better.then_some(doubt));
        }
        // The model skips a call on an invalid handle, which the driver may have carried out.
        if breaches.iter().any(Breach::voids_call) {
            let why = || "a call with an invalid handle may have done anything".to_owned();
            self.narrow(Semantics::with_unseen_commands, why);
        }
    }

    fn nest(&mut self, thread: u64, open: Open) {
        self.threads.push(thread, open);
        if self.threads.depth > MAX_IN_PROGRESS {
            self.overflow =
                Some(format!("more than {MAX_IN_PROGRESS} calls and callbacks are in progress"));
        }
    }

    #[inline]
    pub fn sweep_if_due(&mut self) {
        if self.registry.needs_sweep() {
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        self.account.each(|state, semantics| state.shed(semantics));
        let arguments = self.account.states().flat_map(State::kernel_arguments).collect();
        let states: Vec<&State> = self.account.states().collect();
        self.registry.sweep(|id| states.iter().any(|state| state.remembers(id)), &arguments);
    }
}

pub(super) fn lens(account: &Candidates) -> Lens<'_> {
    Lens { state: account.any(), semantics: &account.semantics }
}
