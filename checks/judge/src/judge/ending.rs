//! What the end of a process shows: a crash, something that the driver still owed, or a deadlock.

use super::coverage::Source;
use super::ledger::Occasion;
use super::names::Names;
use super::process::Process;
use crate::inference::{Candidates, Hypothesis};
use crate::{End, Finding};
use tenure_model::{Api, Breach, Function, Id, Kind, Param, State};

/// How long a program must have lingered before a callback counts as never having come.
pub(super) const LINGERED_MS: u64 = 1000;

pub(super) const MEMORY_CAUTION: &str =
    "memory errors elsewhere in the program, or in its kernels, are not ruled out";

impl Process {
    pub(super) fn end(&mut self, line: usize, how: End, waited: Option<u64>, detail: Option<&str>) {
        self.settle_contents(None);
        self.settle_flushes();
        let is_job = self.noted.job.is_some();
        if !self.has_stopped() {
            let judged = match (how, self.names.source) {
                (End::Crash, _) => self.crash(line, detail),
                (_, Source::Scenario) => self.come_to_rest(line, how, waited),
                (End::Timeout, _) if is_job => self.job_hang(line, waited.unwrap_or(0)),
                (End::Finished, _) if is_job => Ok(()),
                (End::Timeout, Source::Program) => self.hang(line, waited.unwrap_or(0)),
                (End::Finished, Source::Program) => {
                    self.note_overdue_callbacks(waited.unwrap_or(0));
                    self.charge_overdue_callbacks(line);
                    Ok(())
                }
            };
            self.doubt = judged.err();
            // A job's leaks are judged as each of its processes leaves.
            if self.overflow.is_none() && !is_job {
                self.leaks(line, how == End::Finished && self.doubt.is_none(), detail);
            }
        }
        self.unfinished = match how {
            _ if self.names.source == Source::Scenario || self.overflow.is_some() => None,
            End::Crash => Some(format!("a process crashed{}", in_brackets(detail))),
            End::Timeout => Some("the program was stopped".to_owned()),
            End::Finished => None,
        };
        self.name_drivers();
        // A run may have thousands of processes, and only their findings need last.
        self.states = Box::new(Candidates::new(self.states.semantics().clone()));
        (self.names, self.has_ended) = (Names::new(self.names.source), true);
    }

    pub(super) fn why_inconclusive(&mut self) -> Option<String> {
        let source = self.names.source;
        // A trace that has no end may stop in the very call that is at fault.
        self.settle_contents(None);
        self.ledger.drop_superseded();
        if !self.has_ended {
            self.name_drivers();
            self.doubt = (!self.has_stopped()).then(|| source.why_unended_is_inconclusive().into());
        }
        // A program's crash or hang is most likely that fault's doing.
        let is_explained = source == Source::Program && self.ledger.has_firm_finding();
        let doubt = self.doubt.take().filter(|_| !is_explained);
        self.overflow.take().or_else(|| self.ledger.overrun()).or(doubt)
    }

    fn name_drivers(&mut self) {
        for index in 0..self.ledger.entries.len() {
            let driver = self.driver_behind(self.ledger.entries[index].finding.call);
            self.ledger.entries[index].finding.driver = driver;
        }
    }

    pub(super) fn driver_behind(&self, call: Option<Function>) -> Option<String> {
        let drivers = &self.noted.drivers;
        // A call that needs no context may be to a platform on which the program never made one.
        let is_alone = self.names.counted(Kind::Platform) <= 1;
        let needs_context = |function: Function| {
            !matches!(function.required().first(), None | Some(Param::Platform | Param::Device))
        };
        let is_known = !drivers.is_empty() && (is_alone || call.is_none_or(needs_context));
        is_known.then(|| drivers.join(" or "))
    }

    /// Adds breaches that the end shows, and lets `amend` add to each new finding.
    pub(super) fn charge_at_end(
        &mut self,
        breaches: &[Breach],
        line: usize,
        amend: impl Fn(&mut Finding),
    ) {
        for breach in breaches {
            self.add_finding(breach, Occasion::at(line), None).map(&amend);
        }
    }

    pub(super) fn has_fault(&self) -> bool {
        self.ledger.standing.driver_failed || self.ledger.has_firm_finding()
    }

    /// Whether a return or a callback is still owed, if only under one reading.
    pub(super) fn awaits_driver(&self) -> bool {
        let owes = |state: &State| {
            let owed = Hypothesis::new(state.clone(), self.states.semantics())
                .fall_silent(self.states.semantics());
            owed.is_none_or(|breaches| !breaches.is_empty())
        };
        !self.has_stopped() && self.states.states().any(owes)
    }

    /// A scenario waits for the driver before it ends, so whatever is still owed has not come.
    fn come_to_rest(
        &mut self,
        line: usize,
        how: End,
        waited_ms: Option<u64>,
    ) -> Result<(), String> {
        let all_blocked = self.all_blocked();
        let owed = self.states.fall_silent(line);
        let owed = self.within_limit(owed);
        if !owed.is_empty() && waited_ms.unwrap_or(0) == 0 {
            return Err(
                "the driver still owed something, and the trace records no wait for it".into()
            );
        }
        for (breach, line) in &owed {
            self.charge_at_end(std::slice::from_ref(breach), *line, |finding| {
                finding.waited_ms = waited_ms
            });
        }
        if self.overflow.is_some() || (how == End::Finished && self.depth == 0) || !owed.is_empty()
        {
            return Ok(());
        }

        let (awaited, semantics) = (self.awaited_callbacks(), self.states.semantics());
        // A provider may turn a post down, and a scenario has no way to skip its `await`.
        let was_declined = |&id: &Id| {
            semantics.version().api() == Api::Fabric
                && self.names.get(id).is_some_and(|post| post.succeeded == Some(false))
        };
        if how == End::Timeout
            && !self.ledger.standing.driver_failed
            && awaited.iter().any(was_declined)
        {
            return Err(
                "the provider turned down an operation that a thread then waited for".into()
            );
        }
        if how != End::Timeout || !all_blocked || !self.has_application_threads() {
            return Err("the trace ends while the application is running".to_owned());
        }
        // A trace does not show what a callback that never came would have done.
        let deadlock = self.state().deadlock(semantics, &awaited, &|_| true);
        self.charge_at_end(&deadlock.breaches, line, |finding| finding.waited_ms = waited_ms);
        Ok(())
    }

    /// The calls in progress are taken to be as far along as excuses the driver most.
    fn crash(&mut self, line: usize, detail: Option<&str>) -> Result<(), String> {
        let call = match self.names.source {
            Source::Scenario => None,
            Source::Program => match self.fatal_call()? {
                None => return Ok(()),
                call => call,
            },
        };
        let semantics = self.states.semantics();
        let blame = |state: &State| self.with_calls_done(state).crash(semantics, call).breaches;
        let mildest = self.states.states().flat_map(blame).max_by_key(Breach::is_disputed);
        self.charge_at_end(mildest.as_slice(), line, |finding| {
            finding.seen += &in_brackets(detail);
            let caution = format!("{MEMORY_CAUTION}, nor are bad sizes or pointers in the call");
            finding.caution = finding.caution.take().or(call.map(|_| caution));
        });
        Ok(())
    }

    /// The call in which a program died, if it was in one. It fails if the driver may not be the cause.
    fn fatal_call(&self) -> Result<Option<Id>, String> {
        let mut suspects = self.live_threads();
        suspects.retain(|&thread| self.noted.crashed_thread.is_none_or(|known| known == thread));
        let calls = suspects.iter().filter_map(|&thread| self.call_on(thread));
        let Some(call) = calls.max_by_key(|call| call.id) else { return Ok(None) };
        let function = call.function;
        let doubt = if suspects.iter().any(|&thread| self.call_on(thread).is_none()) {
            "another thread was running the program's own code"
        } else if call.flag(Param::Unseen) {
            "nothing shows that the handles it was given were valid"
        } else if function.since() > self.states.semantics().version() {
            "the driver is older than that function"
        } else {
            return Ok(Some(call.id));
        };
        Err(format!("the process died during {function}, but {doubt}"))
    }

    /// Notes the callbacks that were due throughout a silence. They may still come.
    pub(super) fn note_overdue_callbacks(&mut self, waited_ms: u64) {
        let is_busy = self.depth > 0 || !self.noted.native_kernels.is_empty();
        if waited_ms < LINGERED_MS || is_busy || self.coverage.misses_commands {
            return;
        }
        let semantics = self.states.semantics();
        let overdue =
            |state: &State| Hypothesis::new(state.clone(), semantics).overdue_callbacks(semantics);
        for breach in self.states.states().map(overdue).min_by_key(Vec::len).unwrap_or_default() {
            let (_, longest) = self.overdue.entry(breach.about).or_insert((breach, 0));
            *longest = waited_ms.max(*longest);
        }
    }

    fn charge_overdue_callbacks(&mut self, line: usize) {
        for (breach, waited_ms) in std::mem::take(&mut self.overdue).into_values() {
            self.charge_at_end(&[breach], line, |finding| finding.waited_ms = Some(waited_ms));
        }
    }

    pub(super) fn with_calls_done(&self, state: &State) -> State {
        let mut done = Hypothesis::new(state.clone(), self.states.semantics());
        for step in done.pending_steps() {
            done.step(self.states.semantics(), &step);
        }
        State::clone(&done)
    }
}

pub(super) fn in_brackets(detail: Option<&str>) -> String {
    detail.map_or(String::new(), |detail| format!(" ({detail})"))
}
