//! What the end of a process shows: a crash, a callback that never came, or a hang.

use super::ledger::{Charge, Directory};
use super::process::Process;
use super::registry::Noun;
use crate::judge::account::Account;
use crate::{End, Finding, Unchecked, Waiting};
use tenure_model::{Breach, Function, Kind, Param, State};

/// How long a program must have lingered before a callback counts as never having come.
const LINGERED_MS: u64 = 1000;

pub(super) const MEMORY_CAUTION: &str =
    "memory errors elsewhere in the program, or in its kernels, are not ruled out";

/// All that is kept of a process once it is over.
pub(super) struct Conclusion {
    pub charges: Vec<Charge>,
    /// Each with its site.
    pub waits: Vec<(Waiting, u64)>,
    pub unchecked: Vec<Unchecked>,
    pub inconclusive: Option<String>,
    pub unfinished: Option<String>,
}

impl Conclusion {
    pub fn sites(&self) -> impl Iterator<Item = u64> {
        self.charges.iter().flat_map(|it| it.1).chain(self.waits.iter().map(|it| it.1))
    }
}

impl Process {
    pub(super) fn end(
        &mut self,
        line: usize,
        how: End,
        waited_ms: u64,
        detail: Option<&str>,
    ) -> Conclusion {
        if self.overflow.is_some() {
            return self.conclusion(Vec::new(), None);
        }
        self.check_calls_in_progress();
        let (mut waits, mut doubt, mut unfinished) = (Vec::new(), None, None);
        match how {
            End::Crash => {
                doubt = self.crash(line, detail).err();
                let how = detail.map_or(String::new(), |detail| format!(" ({detail})"));
                unfinished = Some(format!("a process crashed{how}"));
            }
            End::Timeout => {
                unfinished = Some("the program was stopped".to_owned());
                waits = self.hang(line, waited_ms);
                let reason = "time ran out, and the trace does not show whose fault that is";
                doubt = (!self.has_fault()).then(|| reason.to_owned());
            }
            End::Finished => {
                self.note_overdue_callbacks(waited_ms);
                self.charge_overdue_callbacks(line);
            }
        }
        if self.overflow.is_none() {
            self.leaks(line, how == End::Finished && !self.has_fault(), detail);
        }
        Conclusion { unfinished, ..self.conclusion(waits, doubt) }
    }

    /// The conclusion for a process whose trace breaks off.
    pub(super) fn break_off(&mut self) -> Conclusion {
        if self.overflow.is_none() {
            self.check_calls_in_progress();
        }
        let reason = "a process has no end record, so its leaks and what the driver still owed are not judged";
        self.conclusion(Vec::new(), Some(reason.to_owned()))
    }

    /// Adds breaches that the end shows, and lets `amend` add to each new finding.
    pub(super) fn charge_at_end(
        &mut self,
        breaches: &[Breach],
        line: usize,
        amend: impl Fn(&mut Finding),
    ) {
        let directory = Directory::new(&self.registry, &self.threads, self.account.any());
        for breach in breaches {
            self.ledger.add(&directory, breach, line, None, None).map(&amend);
        }
    }

    fn conclusion(&mut self, waits: Vec<(Waiting, u64)>, doubt: Option<String>) -> Conclusion {
        let mut charges = std::mem::take(&mut self.ledger.charges);
        let driver = (!self.drivers.is_empty()).then(|| self.drivers.join(" or "));
        // A call that needs no context may be to a platform on which the program never made one.
        let is_alone = self.registry.counted(Noun::Object(Kind::Platform)) <= 1;
        let needs_context = |function: Function| {
            !matches!(function.required().first(), None | Some(Param::Platform | Param::Device))
        };
        for (finding, _) in &mut charges {
            finding.driver =
                driver.clone().filter(|_| is_alone || finding.call.is_none_or(needs_context));
        }
        let is_explained = charges.iter().any(|it| it.0.is_firm());
        let limit = self.overflow.take().or_else(|| self.ledger.quota.overrun());
        let inconclusive = limit.or(doubt.filter(|_| !is_explained));
        let unchecked = std::mem::take(&mut self.ledger.unchecked);
        Conclusion { charges, waits, unchecked, inconclusive, unfinished: None }
    }

    fn has_fault(&self) -> bool {
        self.ledger.standing.derailed || self.ledger.charges.iter().any(|it| it.0.is_firm())
    }

    /// Blames the call in which the process died. It fails if that may not be where it did.
    fn crash(&mut self, line: usize, detail: Option<&str>) -> Result<(), String> {
        let mut suspects = self.threads.in_order();
        suspects.retain(|&(thread, _)| self.crashed.is_none_or(|it| it == thread));
        let calls = suspects.iter().filter_map(|(_, strand)| strand.call());
        let Some(call) = calls.map(|open| open.call.clone()).max_by_key(|call| call.id) else {
            return Ok(());
        };
        let (function, semantics) = (call.function, &self.account.semantics);
        let doubt = if suspects.iter().any(|(_, strand)| strand.call().is_none()) {
            "another thread was running the program's own code"
        } else if call.flag(Param::Unseen) {
            "nothing shows that the handles it was given were valid"
        } else if function.since() > semantics.version() {
            "the driver is older than that function"
        } else {
            ""
        };
        if !doubt.is_empty() {
            return Err(format!("the process died during {function}, but {doubt}"));
        }

        let blame =
            |state: &State| self.with_calls_done(state).crash_in(semantics, call.id).breaches;
        let mildest = self.account.states().flat_map(blame).max_by_key(Breach::is_disputed);
        self.charge_at_end(mildest.as_slice(), line, |finding| {
            finding.seen.extend(detail.map(|detail| format!(" ({detail})")));
            let caution = format!("{MEMORY_CAUTION}, nor are bad sizes or pointers in the call");
            finding.caution.get_or_insert(caution);
        });
        Ok(())
    }

    /// Notes the callbacks that were due throughout a silence. They may still come.
    pub(super) fn note_overdue_callbacks(&mut self, waited_ms: u64) {
        let semantics = &self.account.semantics;
        let is_busy = self.threads.depth > 0 || !self.native_kernels.is_empty();
        if waited_ms < LINGERED_MS || is_busy || !semantics.sees_every_command() {
            return;
        }
        let owed = self.account.states().map(|state| state.overdue_callbacks(semantics));
        for breach in owed.min_by_key(Vec::len).unwrap_or_default() {
            let (_, longest) = self.overdue.entry(breach.about).or_insert((breach, 0));
            *longest = waited_ms.max(*longest);
        }
    }

    fn charge_overdue_callbacks(&mut self, line: usize) {
        let directory = Directory::new(&self.registry, &self.threads, self.account.any());
        for (breach, waited_ms) in self.overdue.values() {
            if let Some(finding) = self.ledger.add(&directory, breach, line, None, None) {
                finding.waited_ms = Some(*waited_ms);
            }
        }
    }

    pub(super) fn with_calls_done(&self, state: &State) -> State {
        let mut state = state.clone();
        for step in state.pending_steps() {
            state.step(&self.account.semantics, &step);
        }
        state
    }
}
