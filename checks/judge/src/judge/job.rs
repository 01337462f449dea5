//! A job: the processes of a program that use libfabric at one time, and so share one state.

use super::ending::{LINGERED_MS, MEMORY_CAUTION};
use super::names::{Address, Site};
use super::process::Process;
use crate::inference::Sight;
use crate::{Related, THREADS_PER_PROCESS, ThreadStack, Waiting};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use tenure_model::*;

/// How many of a queue's operations a wait explains.
const EXPLAINED: usize = 3;
/// The judge's own calls are on threads that count down from here.
const SPARE_THREAD: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Job {
    /// Also those that have left, since findings name them.
    pub members: BTreeMap<u64, Member>,
    pub polls: Vec<Poll>,
}

pub(super) struct Member {
    pub rank: Option<u64>,
    pub command: String,
}

#[derive(Clone, Copy)]
pub(super) struct Poll {
    pub thread: u64,
    pub call: Function,
    pub handle: u64,
    pub threshold: Option<u64>,
    pub site: u64,
}

impl Process {
    pub(super) fn join(&mut self, process: u64, rank: Option<u64>, command: &str) {
        let Some(job) = &mut self.noted.job else { return };
        job.members.insert(process, Member { rank, command: command.to_owned() });
        let label = rank.map_or(format!("process {process}"), |rank| format!("rank {rank}"));
        self.names.owners.insert(process, label);
    }

    fn owner(&self, id: Id) -> Option<u64> {
        self.names.get(id)?.process
    }

    pub(super) fn note_departure(&mut self, line: usize, process: u64, leaks: Option<bool>) {
        self.end_calls(line, |thread, _| thread / THREADS_PER_PROCESS == process);
        self.member_leaks(line, leaks, |judged, id| judged.owner(id) == Some(process));
        let endpoints = self.state().fabric.endpoints.keys().copied();
        for id in Vec::from_iter(endpoints.filter(|&id| self.owner(id) == Some(process))) {
            self.close_unseen(line, id);
        }
        self.threads.retain(|thread, _| thread / THREADS_PER_PROCESS != process);
    }

    /// Once an endpoint is closed, the model expects nothing more of it or of its messages.
    pub(super) fn unfollow(&mut self, line: usize, endpoint: Option<u64>) {
        self.coverage.misses_commands = true;
        if let Some(id) = endpoint.and_then(|handle| self.object_at(handle)) {
            self.end_calls(line, |_, call| call.object(Param::Endpoint) == Some(id));
            self.close_unseen(line, id);
            self.names.update(id, |entity| entity.is_unseen = true);
        }
    }

    fn object_at(&self, handle: u64) -> Option<Id> {
        self.names.at(Class::Fid, &Address::Word(handle))?
    }

    /// Ends calls whose returns the trace will not show.
    fn end_calls(&mut self, line: usize, is_meant: impl Fn(u64, &Call) -> bool) {
        for thread in self.live_threads() {
            if let Some(call) = self.call_on(thread).filter(|call| is_meant(thread, call)) {
                let answer = call.function.makes().map(|_| Answer::Created { reuses: None });
                self.depth -= 1;
                self.return_unjudged(line, thread, answer.unwrap_or(Answer::Nothing));
            }
        }
    }

    fn return_unjudged(&mut self, line: usize, thread: u64, answer: Answer) {
        let step = Step::Return(Thread::Numbered(thread), Reply::success(answer));
        let charges = self.states.observe(&step, line, Sight::NONE);
        self.within_limit(charges);
    }

    fn close_unseen(&mut self, line: usize, endpoint: Id) {
        if !self.state().fabric.is_closed(endpoint) {
            let close = Call::new(self.names.next_id(), Function::FiClose)
                .with(Param::Fid, Value::Handle(Handle::Of(endpoint)));
            self.states.apply(&Step::Enter(Thread::Numbered(SPARE_THREAD), Arc::new(close)));
            self.return_unjudged(line, SPARE_THREAD, Answer::Nothing);
        }
    }

    /// A loop that polls may give up at any time, so a hang is never laid on the program.
    pub(super) fn job_hang(&mut self, line: usize, waited_ms: u64) -> Result<(), String> {
        let polls = self.noted.job.as_mut().map(|job| std::mem::take(&mut job.polls));
        let polls = polls.unwrap_or_default();
        let threads = (self.live_threads().into_iter())
            .chain(polls.iter().map(|poll| poll.thread))
            .chain(self.noted.stacks.keys().copied());
        let threads = BTreeSet::from_iter(threads);
        self.make_polls_waits(line, &polls);
        // A peek that is in progress is outstanding too.
        let mut state = self.state().clone();
        for call in Vec::from_iter(self.state().pending_calls().map(|call| call.id)) {
            state.step(self.states.semantics(), &Step::TakeEffect(call));
        }
        let describe = |&thread: &u64| self.describe_polling(&state, thread, &polls);
        self.waits = threads.iter().map(describe).collect();

        if self.coverage.misses_commands || self.coverage.has_misguessed {
            let why = "some transfers were not followed, and may be what holds the others up";
            self.ledger.unchecked.push(crate::Unchecked::new("whose fault the hang is", why));
        } else if waited_ms >= LINGERED_MS && !self.ledger.standing.misused {
            let owed = self.states.fall_silent(line);
            let owed =
                Vec::from_iter(self.within_limit(owed).into_iter().map(|(breach, _)| breach));
            let caution = format!("a long transfer may still be under way, and {MEMORY_CAUTION}");
            self.charge_at_end(&owed, line, |finding| {
                (finding.waited_ms, finding.caution) = (Some(waited_ms), Some(caution.clone()));
            });
        }
        match self.has_fault() || self.overflow.is_some() {
            true => Ok(()),
            false => Err("time ran out, and the trace does not show whose fault that is".into()),
        }
    }

    /// Enters one blocking call for each queue and counter that is being read.
    fn make_polls_waits(&mut self, line: usize, polls: &[Poll]) {
        let mut attended = BTreeSet::new();
        for (spare, poll) in (0..=SPARE_THREAD).rev().zip(polls) {
            let Some(id) = self.object_at(poll.handle).filter(|&id| attended.insert(id)) else {
                continue;
            };
            let fabric = &self.state().fabric;
            let is_in_use = fabric.dependant(id).is_some();
            let (function, param) = match fabric.fids.get(&id).map(|fid| fid.kind) {
                Some(Kind::CompletionQueue) if is_in_use => {
                    (Function::FiCqSread, Param::CompletionQueue)
                }
                Some(Kind::Counter) => (Function::FiCntrWait, Param::Counter),
                _ => continue,
            };
            let mut call = Call::new(self.names.next_id(), function)
                .with(param, Value::Handle(Handle::Of(id)));
            if function == Function::FiCntrWait {
                let threshold = poll.threshold.and_then(|count| count.try_into().ok());
                call.set(Param::Threshold, Value::Number(threshold.unwrap_or(i32::MAX)));
            }
            let site = Site { record: line, line: None, stack: poll.site };
            self.names.add(call.id, poll.call, site).process =
                Some(poll.thread / THREADS_PER_PROCESS);
            self.states.apply(&Step::Enter(Thread::Numbered(spare), Arc::new(call)));
        }
    }

    /// A thread's wait, and the number of its call's stack.
    fn describe_polling(&self, state: &State, thread: u64, polls: &[Poll]) -> (Waiting, u64) {
        let name = |id| self.names.describe(id);
        let own = Vec::from_iter(polls.iter().filter(|poll| poll.thread == thread));
        let (retried, read): (Vec<&Poll>, _) =
            own.iter().partition(|poll| poll.call.operation() == Operation::Post);
        let open = self.call_on(thread);
        let peek = open.filter(|call| call.get(Param::UntilFound).is_some()).map(|call| call.id);

        let objects = read.iter().filter_map(|poll| self.object_at(poll.handle));
        let mut awaited = Vec::from_iter(peek);
        awaited.extend(
            objects.flat_map(|id| state.awaited_through(id)).filter(|&id| Some(id) != peek),
        );
        // Buffers that are posted just in case would crowd out what matters.
        let is_pool = |id: &Id| state.fabric.pools.contains(id);
        let telling = awaited.iter().filter(|id| !is_pool(id)).count().clamp(1, EXPLAINED);
        let shown = Vec::from_iter(awaited.iter().take(telling).map(|&id| state.outstanding(id)));

        let ThreadStack { frames: stack, is_asleep, .. } =
            self.noted.stacks.get(&thread).cloned().unwrap_or_default();
        let mut clauses = Vec::from_iter(
            retried.iter().map(|poll| format!("retries {}, which returns -FI_EAGAIN", poll.call)),
        );
        clauses.extend(shown.iter().map(|one| format!("waits for {}", one.explanation(&name))));
        if awaited.len() > shown.len() {
            clauses.push(format!("{} more are outstanding", awaited.len() - shown.len()));
        }
        if clauses.is_empty() {
            clauses.push(match (open, read.is_empty()) {
                (Some(_), _) => "waits for the provider".to_owned(),
                (None, false) => {
                    "polls, and no operation that is followed is outstanding there".to_owned()
                }
                (None, true) => {
                    format!("{} outside the API", if is_asleep { "sleeps" } else { "runs" })
                }
            });
        }

        let mut parties = Vec::from_iter(shown.iter().flat_map(|one| one.parties.iter().copied()));
        let mut named = BTreeSet::from_iter(peek);
        parties.retain(|&id| named.insert(id));
        let related: Vec<Related> =
            parties.into_iter().filter_map(|id| self.names.maker(id)).collect();
        let entered = open
            .and_then(|call| self.names.get(call.id))
            .map(|call| (call.function, call.site.stack));
        let polled = retried.first().or(read.first()).map(|poll| (poll.call, poll.site));
        let (call, site) = entered.or(polled).unzip();
        let process = thread / THREADS_PER_PROCESS;
        let member = self.noted.job.as_ref().and_then(|job| job.members.get(&process));
        let wait = Waiting {
            process,
            rank: member.and_then(|member| member.rank),
            thread: thread % THREADS_PER_PROCESS,
            call,
            at: Vec::new(),
            stack,
            callback: None,
            explanation: clauses.join("; "),
            related,
        };
        (wait, site.unwrap_or(0))
    }
}
