//! What each of a program's threads waits for when time runs out, and whose fault that is.

use super::ending::MEMORY_CAUTION;
use super::names::Site;
use super::process::Process;
use super::threads::Wait;
use crate::{Related, ThreadStack, Waiting};
use std::sync::Arc;
use tenure_model::opencl::Stall;
use tenure_model::*;

/// How long a process must have done nothing to count as hung, and not merely as busy.
const SILENT_MS: u64 = 500;

/// A thread at the moment when time runs out.
struct Stopped {
    thread: u64,
    is_in_call: bool,
    wait: Option<Wait>,
    stall: Option<Stall>,
}

impl Process {
    pub(super) fn hang(&mut self, line: usize, waited_ms: u64) -> Result<(), String> {
        self.make_polling_a_wait(line);
        let owed = self.states.fall_silent(line);
        let owed: Vec<Breach> =
            self.within_limit(owed).into_iter().map(|(breach, _)| breach).collect();
        if self.overflow.is_some() {
            return Ok(());
        }

        let stopped = |thread| Stopped {
            thread,
            is_in_call: self.call_on(thread).is_some(),
            wait: self.wait_of(thread),
            stall: self.state().stall(self.states.semantics(), Thread::Numbered(thread)),
        };
        let threads: Vec<Stopped> = self.live_threads().into_iter().map(stopped).collect();
        // The other threads have made no call, so the rules have nothing to say of them.
        let is_other = |thread: &&u64| threads.iter().all(|stopped| stopped.thread != **thread);
        let others = self.noted.stacks.keys().filter(is_other);
        let others: Vec<Stopped> = others
            .map(|&thread| Stopped { thread, is_in_call: false, wait: None, stall: None })
            .collect();
        let all = threads.iter().chain(&others);
        self.waits = all.map(|stopped| self.describe_wait(stopped, waited_ms)).collect();

        let is_drivers = !owed.is_empty();
        // A driver that is at work has not hung, but no work of its own ends a deadlock.
        let (breaches, waited_ms) = match is_drivers {
            true => (owed, waited_ms),
            false => (deadlock(&threads), waited_ms.max(self.noted.silent_ms)),
        };
        // A native kernel is code of the program's, which may yet do anything.
        let is_settled = !self.coverage.misses_commands && self.noted.native_kernels.is_empty();
        // A call may hang because a handle of unknown origin is in fact invalid.
        let mut calls = threads.iter().filter_map(|stopped| self.call_on(stopped.thread));
        let is_legal = !self.ledger.standing.misused && !calls.any(|call| call.flag(Param::Unseen));
        if waited_ms >= SILENT_MS && is_settled && is_legal {
            let caution = format!("a command may still be running, and {MEMORY_CAUTION}");
            self.charge_at_end(&breaches, line, |finding| {
                finding.waited_ms = Some(waited_ms);
                finding.caution = finding.caution.take().or(is_drivers.then(|| caution.clone()));
            });
        }
        match self.has_fault() {
            true => Ok(()),
            false => Err("time ran out, and the trace does not show whose fault that is".into()),
        }
    }

    /// Replaces each polling loop with the one call that stands for it in a scenario.
    fn make_polling_a_wait(&mut self, line: usize) {
        for number in self.live_threads() {
            let (thread, call) = (Thread::Numbered(number), self.call_on(number));
            let is_between = call.is_none_or(|call| call.function == Function::GetEventInfo);
            let polling = self.threads.get(&number).and_then(|known| known.polling.as_ref());
            let Some(awaited) = polling.filter(|_| is_between).map(|polling| polling.awaited())
            else {
                continue;
            };
            // It was caught in one query of many, which says nothing of the driver.
            if call.is_some() {
                self.states.apply(&Step::Return(thread, Reply::code(Code::INVALID_VALUE)));
            }
            let Some((event, stack)) = awaited.filter(|&(event, _)| self.state().is_valid(event))
            else {
                continue;
            };
            let call = Call::new(self.names.next_id(), Function::GetEventInfo)
                .with(Param::Event, Value::Handle(Handle::Of(event)))
                .with(Param::Info, Value::Info(Info::EventStatus))
                .with(Param::Until, Value::Number(Stage::Complete.number()));
            self.names.add(call.id, call.function, Site { record: line, line: None, stack });
            self.states.apply(&Step::Enter(thread, Arc::new(call)));
        }
    }

    /// A thread's wait, and the number of its call's stack.
    fn describe_wait(&self, stopped: &Stopped, waited_ms: u64) -> (Waiting, u64) {
        let thread = stopped.thread;
        let own_call = self.call_on(thread).map(|call| call.id);
        let entity = own_call.and_then(|call| self.names.get(call));
        let (call, site) = entity.map(|call| (call.function, call.site.stack)).unzip();
        let ThreadStack { frames: stack, callback, .. } =
            self.noted.stacks.get(&thread).cloned().unwrap_or_default();

        let mut explanation = self.explain(stopped, waited_ms);
        let mut parties = stopped.stall.as_ref().map_or(Vec::new(), |stall| stall.parties.to_vec());
        let mut outer_call = None;
        if let Some(id) = self.callback_on(thread) {
            let name = self.names.describe(id);
            if own_call.is_some() {
                explanation += &format!("; the call is made inside {name}");
            } else {
                parties.clear();
            }
            parties.push(id);
            if let Some(function) = callback.as_ref().and_then(|frame| frame.function.as_ref()) {
                explanation += &format!(" ({function})");
            }
            outer_call = self.call_around(thread, own_call);
            explanation += &match &outer_call {
                Some(outer) => format!(", which runs in {}", outer.call),
                None => ", which runs on a thread of the driver's".to_owned(),
            };
        }
        parties.dedup();
        let makers = parties.into_iter().filter_map(|id| self.names.maker(id));
        let (at, related) = (Vec::new(), makers.chain(outer_call).collect());
        let wait = Waiting {
            process: 0,
            rank: None,
            thread,
            call,
            at,
            stack,
            callback,
            explanation,
            related,
        };
        (wait, site.unwrap_or(0))
    }

    /// The innermost callback that a thread is in, if only by way of a call.
    fn callback_on(&self, thread: u64) -> Option<Id> {
        match self.activity(thread)? {
            Activity::Callback(id) => Some(id),
            Activity::Call(call) => self.state().callback_around(call.id),
        }
    }

    /// The call in which a thread's innermost callback runs. The callback may have made its `own`.
    fn call_around(&self, thread: u64, own: Option<Id>) -> Option<Related> {
        let open = self.state().activations().filter(|&(on, _)| on == Thread::Numbered(thread));
        let id = open.map(|(_, open)| open.call.id).filter(|&id| Some(id) != own).last()?;
        let entity = self.names.get(id)?;
        let related = self.names.related(id, entity.function, entity.site);
        Some(Related { name: entity.function.to_string(), ..related })
    }

    fn explain(&self, stopped: &Stopped, waited_ms: u64) -> String {
        let name = |id| self.names.describe(id);
        let stall = stopped.stall.as_ref().map(|stall| stall.explanation(&name));
        let is_asleep = self.noted.stacks.get(&stopped.thread).is_some_and(|stack| stack.is_asleep);
        let doing = if stopped.wait.is_some() || is_asleep { "sleeps" } else { "runs" };
        match (self.activity(stopped.thread), stall) {
            (Some(Activity::Callback(id)), _) => format!("{doing} inside {}", name(id)),
            (None, Some(stall)) => {
                format!("{doing} outside the API, and may be waiting for {stall}")
            }
            (None, None) => format!("{doing} outside the API"),
            (Some(Activity::Call(_)), Some(stall)) => format!("waits for {stall}"),
            (Some(Activity::Call(_)), None) => {
                format!("waits for the driver; {}", self.why_driver_waits(waited_ms))
            }
        }
    }

    fn why_driver_waits(&self, waited_ms: u64) -> String {
        match self.state().running_callbacks().min() {
            _ if self.ledger.standing.misused => "after a misuse, a call need not return".into(),
            Some(id) => format!("that may be waiting for {} to return", self.names.describe(id)),
            None if !self.noted.native_kernels.is_empty() => {
                "a native kernel is still running".into()
            }
            None if waited_ms < SILENT_MS => "the program or the driver was still at work".into(),
            None if self.coverage.misses_commands => {
                "calls that the trace does not show may be holding it up".into()
            }
            None => "the program has done all that this needs".into(),
        }
    }
}

/// The application's breaches, if no thread but the one that waits could supply what it lacks.
fn deadlock(threads: &[Stopped]) -> Vec<Breach> {
    let (inside, outside): (Vec<_>, Vec<_>) = threads.iter().partition(|thread| thread.is_in_call);
    let may_wake = |thread: &&&Stopped| thread.wait != Some(Wait::Sleep { is_timed: false });
    let wakeful: Vec<_> = outside.iter().filter(may_wake).collect();
    let breaches = |threads: &[&Stopped]| {
        threads.iter().filter_map(|thread| Some(thread.stall.as_ref()?.breach.clone())).collect()
    };
    match (inside.as_slice(), wakeful.as_slice()) {
        // A thread that is held up by anything else may yet go on.
        (_, []) if inside.iter().any(|thread| thread.stall.is_none()) => Vec::new(),
        ([], []) => breaches(&outside),
        (_, []) => breaches(&inside),
        // The usual wait for a callback. One that sleeps by an unset event may mean to set it.
        ([], [Stopped { wait: Some(_), stall: Some(stall), .. }]) if stall.lacks_flush => {
            vec![stall.breach.clone()]
        }
        _ => Vec::new(),
    }
}
