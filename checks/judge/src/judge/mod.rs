//! The judge: steps the model through a trace, one record at a time. It knows no rule.

pub(crate) mod account;
pub(crate) mod blame;
pub(crate) mod candidates;
mod comparison;
mod ending;
mod names;
mod operations;
mod plain;
mod threads;

use crate::{Judgement, Record};
use account::{Account, Charge, Forks, TooAmbiguous};
use blame::Ledger;
use candidates::Candidates;
pub use comparison::{Comparison, compare_judges};
use names::{Names, Origin, is_new};
use std::sync::Arc;
use tenure_model::{Activity, Answer, Api, Call, Code, Excuse, Function, Id, Param, Reply};
use tenure_model::{Operation, Semantics, State, Step, Thread};
use threads::{Threads, Wait};

/// The most calls and callbacks that may be in progress at once, on all threads together.
const MAX_IN_PROGRESS: usize = 256;

/// Checks the records of one trace against the model, as they come.
pub struct Judge {
    account: Box<dyn Account>,
    names: Names,
    threads: Threads,
    ledger: Ledger,
    in_progress: usize,
    refusal: Option<(Function, Code, Excuse)>,
    inconclusive: Option<String>,
    overflowed: bool,
    ended: bool,
}

impl Judge {
    /// A judge always admits the mishaps that a real driver may have.
    pub fn new(semantics: Semantics) -> Judge {
        Judge::over(Box::new(Candidates::new(semantics.with_mishaps())))
    }

    fn over(account: Box<dyn Account>) -> Judge {
        Judge {
            account,
            names: Names::default(),
            threads: Threads::default(),
            ledger: Ledger::default(),
            in_progress: 0,
            refusal: None,
            inconclusive: None,
            overflowed: false,
            ended: false,
        }
    }

    /// Judges the record on this line of the trace. An error means that no recorder could have
    /// written it there, such as a return with no call.
    pub fn feed(&mut self, line: usize, record: &Record) -> Result<(), String> {
        if self.ended {
            return Err("a record follows the end record".to_owned());
        }
        self.ended = matches!(record, Record::End { .. });
        if self.is_settled() {
            return Ok(());
        }
        match record {
            Record::Call { .. } => self.enter(line, record)?,
            Record::Return { .. } => self.reply(line, record)?,
            &Record::Callback { thread, id, ref handle, status } => {
                let callback =
                    self.names.callback(id).unwrap_or_else(|| self.names.stray_callback(id));
                let handle =
                    handle.as_ref().and_then(|it| self.names.callback_argument(callback, it));
                let thread = Thread::Numbered(thread);
                self.nest();
                self.observe(line, &Step::BeginCallback { thread, callback, handle, status });
            }
            &Record::Completion { thread, id, ref completion } => {
                self.complete(line, thread, id, completion)?;
            }
            &Record::CallbackReturn { thread, id } => self.end_callback(thread, id)?,
            &Record::Spawn { thread, child, .. } => {
                self.note_thread(thread);
                self.threads.alive.insert(child);
            }
            &Record::Join { thread, child } => self.wait(thread, Wait::Thread(child)),
            &Record::Await { thread, callback } => self.wait(thread, Wait::Callback(callback)),
            Record::Resume { thread } => drop(self.threads.waits.remove(thread)),
            Record::Exit { thread } => drop(self.threads.alive.remove(thread)),
            Record::Note(_) => return Err("only the trace of a program has notes".to_owned()),
            Record::End { how, waited_ms, detail } => {
                self.end(line, *how, *waited_ms, detail.as_deref())
            }
        }
        Ok(())
    }

    /// Whether a return or a callback is still owed, if only under one reading.
    pub fn awaits_driver(&self) -> bool {
        let semantics = self.account.semantics();
        let owes = |mut state: State| state.fall_silent(semantics).is_none_or(|it| !it.is_empty());
        !self.is_settled() && self.account.states().cloned().any(owes)
    }

    /// Whether every thread of the application has exited or waits.
    pub fn all_blocked(&self) -> bool {
        let origin = |number| self.names.origin(self.names.callback(number)?);
        let has_returned = |number| origin(number).is_some_and(|origin| origin.has_returned);
        self.threads.all_blocked(self.account.any(), has_returned)
    }

    /// Whether misuse or a limit has made further records pointless.
    pub fn is_settled(&self) -> bool {
        self.ledger.standing.misused || self.inconclusive.is_some()
    }

    /// The first call that the driver turned down with a valid excuse.
    pub fn refusal(&self) -> Option<(Function, Code, Excuse)> {
        self.refusal
    }

    pub fn finish(self) -> Judgement {
        let cut = (!self.ended && !self.ledger.standing.misused).then_some(
            "the trace has no end record, so leaks and what the driver still owed are not judged",
        );
        let inconclusive = self.inconclusive.or(cut.map(str::to_owned));
        let inconclusive = inconclusive.or_else(|| self.ledger.quota.overrun());
        Judgement { findings: self.ledger.findings, inconclusive, ..Judgement::default() }
    }

    fn enter(&mut self, record: usize, entry: &Record) -> Result<(), String> {
        let Record::Call { thread, call, callback, line, name, event_name, callback_name } = entry
        else {
            return Ok(());
        };
        let (function, version) = (call.function, self.account.semantics().version());
        if function.api() != version.api() {
            let (own, other) = (function.api().title(), version.api().title());
            return Err(format!("{function} is a function of {own}, and the header says {other}"));
        }
        if function.since() > version {
            let since = function.since();
            return Err(format!("{function} needs OpenCL {since}, and the header says {version}"));
        }
        if let Some(Activity::Call(outer)) = self.activity(*thread) {
            return Err(format!(
                "thread {thread} makes a call before {} has returned",
                outer.function
            ));
        }
        let pending =
            |number| self.names.callback(number).filter(|&id| self.account.any().remembers(id));
        if let Some(number) = callback.filter(|&number| pending(number).is_some()) {
            return Err(format!("callback {number} is registered again before it has run"));
        }

        let call = self.names.resolve(call);
        let origin = || Origin::new(function, record, *line);
        let own_name = callback_name.as_ref().or(event_name.as_ref());
        let own_name = own_name.or(name.as_ref().filter(|_| !call.product().is_some_and(is_new)));
        self.names.introduce(call.id, origin(), own_name);
        if let Some(product) = call.product() {
            self.names.introduce(product, origin(), name.as_ref());
        }
        if let Some(number) = *callback {
            self.names.register_callback(number, &call);
        }

        let id = call.id;
        self.note_thread(*thread);
        self.nest();
        self.account.apply(&Step::Enter(Thread::Numbered(*thread), Arc::new(call)));
        self.look_for_misuse(record, id);
        self.names.sweep(|id| self.account.states().any(|state| state.remembers(id)));
        Ok(())
    }

    /// If any order that fits the trace is misuse, the application is at fault.
    fn look_for_misuse(&mut self, record: usize, call: Id) {
        let hazards = self.account.hazards(call);
        for breach in &blame::foremost(self.within_limit(hazards)) {
            self.ledger.add(&self.names, breach, record, None);
        }
    }

    fn reply(&mut self, line: usize, record: &Record) -> Result<(), String> {
        let &Record::Return { thread, code, ref handle, ref event, value, queue_thread } = record
        else {
            return Ok(());
        };
        let Some(Activity::Call(call)) = self.activity(thread) else {
            return Err(format!("thread {thread} returns, but is not in a call"));
        };
        let call = call.clone();
        let answer = match (call.info().map(|info| info.handle_class()), queue_thread) {
            (None, _) => self.bind_products(&call, code, handle.as_deref(), event.as_deref()),
            (Some(Some(class)), _) => {
                Answer::Handle(self.names.answer(call.id, class, handle.as_deref()))
            }
            (Some(None), Some(thread)) => Answer::Thread(Thread::Numbered(thread)),
            (Some(None), None) => value.map_or(Answer::Nothing, Answer::Number),
        };

        let number = value.filter(|_| call.function.answers_number()).map(Answer::Number);
        let answer = number.unwrap_or(answer);

        let findings = self.ledger.findings.len();
        self.in_progress -= 1;
        self.observe(line, &Step::Return(Thread::Numbered(thread), Reply { code, answer }));
        let excuse = Excuse::of(&call, code, self.account.semantics());
        if self.ledger.findings.len() == findings && call.number(Param::Fail).is_none() {
            self.refusal = self.refusal.or(excuse.map(|excuse| (call.function, code, excuse)));
        }
        Ok(())
    }

    fn bind_products(
        &mut self,
        call: &Call,
        code: Code,
        handle: Option<&str>,
        event: Option<&str>,
    ) -> Answer {
        if code != Code::SUCCESS {
            self.names.restore_mapping(call);
            if call.function.api() == Api::Fabric && call.function.operation() == Operation::Post {
                self.names.note_declined(call.id);
            }
            return handle.map_or(Answer::Nothing, |_| Answer::Created { reuses: None });
        }
        let event = event.filter(|_| call.flag(Param::WantEvent));
        let event = event.map(|address| self.names.bind(call, call.id, address));
        let product =
            call.product().zip(handle).map(|(id, address)| self.names.bind(call, id, address));
        let lacks = (call.product().is_some() && product.is_none())
            || (call.flag(Param::WantEvent) && event.is_none());
        event.or(product).filter(|_| !lacks).unwrap_or(Answer::Nothing)
    }

    fn end_callback(&mut self, thread: u64, number: u64) -> Result<(), String> {
        match self.activity(thread) {
            Some(Activity::Callback(id)) if self.names.callback(number) == Some(id) => {
                self.names.note_return(id);
                self.in_progress -= 1;
                self.account.apply(&Step::EndCallback(Thread::Numbered(thread)));
                Ok(())
            }
            _ => Err(format!("thread {thread} returns from callback {number}, but is not in it")),
        }
    }

    fn observe(&mut self, line: usize, visible: &Step) {
        let charges = self.account.observe(visible, line);
        self.charge(charges, None);
    }

    fn charge(&mut self, charges: Forks<Charge>, waited_ms: Option<u64>) {
        for (breach, record) in &self.within_limit(charges) {
            self.ledger.add(&self.names, breach, *record, waited_ms);
        }
    }

    fn within_limit<T>(&mut self, found: Forks<T>) -> Vec<T> {
        found.unwrap_or_else(|limit: TooAmbiguous| {
            self.overflowed = true;
            self.inconclusive = Some(limit.to_string());
            Vec::new()
        })
    }

    fn nest(&mut self) {
        self.in_progress += 1;
        if self.in_progress > MAX_IN_PROGRESS {
            self.inconclusive =
                Some(format!("more than {MAX_IN_PROGRESS} calls and callbacks are in progress"));
        }
    }

    fn wait(&mut self, thread: u64, wait: Wait) {
        self.note_thread(thread);
        self.threads.waits.insert(thread, wait);
    }

    /// A thread that acts outside any callback is the application's.
    fn note_thread(&mut self, thread: u64) {
        if self.activity(thread).is_none() {
            self.threads.alive.insert(thread);
        }
    }

    fn activity(&self, thread: u64) -> Option<Activity<'_>> {
        self.account.any().activity(Thread::Numbered(thread))
    }
}
