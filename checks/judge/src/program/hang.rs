//! What each thread waits for when time runs out, and whose fault that is.

use super::ending::MEMORY_CAUTION;
use super::ledger::Directory;
use super::process::Process;
use super::threads::{Open, OpenCall, Sleep, Strand};
use crate::Waiting;
use crate::judge::account::Account;
use std::sync::Arc;
use tenure_model::{Breach, Call, Code, Function, Handle, Info, Param, Reply, Stage, Stall, Step};
use tenure_model::{Thread, Value};

/// How long a process must have done nothing to count as hung, and not merely as busy.
const SILENT_MS: u64 = 500;

impl Process {
    pub(super) fn hang(&mut self, line: usize, waited_ms: u64) -> Vec<(Waiting, u64)> {
        self.make_polling_a_wait(line);
        let owed = self.account.fall_silent(line);
        let owed: Vec<Breach> = self.within_limit(owed).into_iter().map(|it| it.0).collect();
        if self.overflow.is_some() {
            return Vec::new();
        }

        let (state, semantics) = (self.account.any(), &self.account.semantics);
        let stall =
            |(thread, strand)| (thread, strand, state.stall(semantics, Thread::Numbered(thread)));
        let threads: Vec<_> = self.threads.in_order().into_iter().map(stall).collect();
        let directory = Directory::new(&self.registry, &self.threads, state);
        let describe = |(thread, strand, stall): &(u64, &Strand, Option<Stall>)| {
            let explanation = self.explain(&directory, strand, stall.as_ref(), waited_ms);
            let (call, site) = strand.call().map(|open| (open.call.function, open.site)).unzip();
            let wait = Waiting { process: 0, thread: *thread, call, at: Vec::new(), explanation };
            (wait, site.unwrap_or(0))
        };
        let waits = threads.iter().map(describe).collect();

        let is_drivers = !owed.is_empty();
        // A driver that is at work has not hung, but no work of its own ends a deadlock.
        let (breaches, waited_ms) = match is_drivers {
            true => (owed, waited_ms),
            false => (deadlock(&threads), waited_ms.max(self.silent_ms)),
        };
        // A native kernel is code of the program's, which may yet do anything.
        let is_settled = semantics.sees_every_command() && self.native_kernels.is_empty();
        if waited_ms >= SILENT_MS && is_settled && !self.ledger.standing.misused {
            let caution = format!("a command may still be running, and {MEMORY_CAUTION}");
            self.charge_at_end(&breaches, line, |finding| {
                finding.waited_ms = Some(waited_ms);
                finding.caution = finding.caution.take().or(is_drivers.then(|| caution.clone()));
            });
        }
        waits
    }

    /// Replaces each polling loop with the one call that stands for it in a scenario.
    fn make_polling_a_wait(&mut self, line: usize) {
        let polls = |(thread, strand): (u64, &Strand)| {
            let is_between =
                strand.call().is_none_or(|it| it.call.function == Function::GetEventInfo);
            let awaited = strand.polling.as_ref().filter(|_| is_between)?.awaited();
            Some((thread, strand.call().is_some(), awaited))
        };
        let pollers: Vec<_> = self.threads.in_order().into_iter().filter_map(polls).collect();
        for (thread, is_in_query, awaited) in pollers {
            // It was caught in one query of many, which says nothing of the driver.
            if is_in_query {
                self.threads.pop(thread);
                self.account.apply(&Step::Return(
                    Thread::Numbered(thread),
                    Reply::code(Code::INVALID_VALUE),
                ));
            }
            let Some((event, site)) = awaited.filter(|it| self.account.any().is_valid(it.0)) else {
                continue;
            };
            let call = Call::new(self.registry.next_id(), Function::GetEventInfo)
                .with(Param::Event, Value::Handle(Handle::Of(event)))
                .with(Param::Info, Value::Info(Info::EventStatus))
                .with(Param::Until, Value::Number(Stage::Complete.number()));
            let call = Arc::new(call);
            self.account.apply(&Step::Enter(Thread::Numbered(thread), call.clone()));
            self.threads.push(thread, Open::Call(OpenCall::new(call, site, line)));
        }
    }

    fn explain(
        &self,
        directory: &Directory,
        strand: &Strand,
        stall: Option<&Stall>,
        waited_ms: u64,
    ) -> String {
        let stall = stall.map(|it| it.explanation(&|id| directory.name(id)));
        let is_callback = |open: &&Open| matches!(open, Open::Callback { .. });
        if strand.call().is_none() {
            let doing = if strand.sleep.is_some() { "sleeps" } else { "runs" };
            return match (strand.stack.last(), stall) {
                (Some(callback), _) => {
                    format!("{doing} inside {}", directory.name(callback.origin().0))
                }
                (None, Some(stall)) => {
                    format!("{doing} outside the API, and may be waiting for {stall}")
                }
                (None, None) => format!("{doing} outside the API"),
            };
        }
        if let Some(stall) = stall {
            return format!("waits for {stall}");
        }
        let callback = self.threads.open().filter(is_callback).map(|it| it.origin().0).min();
        let cause = match callback {
            _ if self.ledger.standing.misused => {
                "after a misuse, a call need not return".to_owned()
            }
            Some(id) => format!("that may be waiting for {} to return", directory.name(id)),
            None if !self.native_kernels.is_empty() => {
                "a native kernel is still running".to_owned()
            }
            None if waited_ms < SILENT_MS => {
                "the program or the driver was still at work".to_owned()
            }
            None if self.account.semantics.sees_every_command() => {
                "the program has done all that this needs".to_owned()
            }
            None => "calls that the trace does not show may be holding it up".to_owned(),
        };
        format!("waits for the driver; {cause}")
    }
}

/// The application's breaches, if no thread but the one that waits could supply what it lacks.
fn deadlock(threads: &[(u64, &Strand, Option<Stall>)]) -> Vec<Breach> {
    let (inside, outside): (Vec<_>, Vec<_>) = threads.iter().partition(|it| it.1.call().is_some());
    let wakeful: Vec<_> =
        outside.iter().filter(|it| it.1.sleep != Some(Sleep::UntilWoken)).collect();
    let breaches = |threads: &[&(u64, &Strand, Option<Stall>)]| {
        threads.iter().filter_map(|it| Some(it.2.as_ref()?.breach.clone())).collect()
    };
    match (inside.as_slice(), wakeful.as_slice()) {
        // A thread that is held up by anything else may yet go on.
        (_, []) if inside.iter().any(|it| it.2.is_none()) => Vec::new(),
        ([], []) => breaches(&outside),
        (_, []) => breaches(&inside),
        // The usual wait for a callback. One that sleeps by an unset event may mean to set it.
        ([], [(_, strand, Some(stall))]) if strand.sleep.is_some() && stall.lacks_flush => {
            vec![stall.breach.clone()]
        }
        _ => Vec::new(),
    }
}
