//! What the application's threads are doing outside the API.

use super::process::Process;
use std::collections::BTreeSet;
use tenure_model::{Activity, Answer, Call, Function, Id, Info, Reply, Thread};

/// How many times in a row a thread must find an event unfinished to count as waiting for it.
const POLLS: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    Thread(u64),
    Callback(u64),
    /// A sleep for something that the trace does not show. Unless it is timed, only another thread
    /// can end it.
    Sleep {
        is_timed: bool,
    },
}

#[derive(Default)]
pub(super) struct ThreadState {
    /// It has acted outside any callback, and has not exited.
    of_application: bool,
    pub wait: Option<Wait>,
    /// Its latest calls were all to `clGetEventInfo`.
    pub polling: Option<Polling>,
}

#[derive(Default)]
pub(super) struct Polling {
    /// An event that has been unfinished each time, the stack of its query, and how many times.
    unfinished: Option<(Id, u64, u32)>,
}

impl Polling {
    fn note(&mut self, event: Id, stack: u64, has_ended: bool) {
        self.unfinished = match self.unfinished {
            Some((other, ..)) if other != event => self.unfinished,
            _ if has_ended => None,
            so_far => Some((event, stack, so_far.map_or(1, |(.., times)| times.saturating_add(1)))),
        };
    }

    /// Whether a query comes from a loop that has found its event unfinished before.
    pub fn is_repeated(&self, event: Id, stack: u64) -> bool {
        self.unfinished.is_some_and(|(own, at, _)| own == event && at == stack && stack != 0)
    }

    /// The event that the thread is waiting for, and where.
    pub fn awaited(&self) -> Option<(Id, u64)> {
        self.unfinished
            .filter(|&(.., times)| times >= POLLS)
            .map(|(event, stack, _)| (event, stack))
    }
}

impl Process {
    pub(super) fn activity(&self, thread: u64) -> Option<Activity<'_>> {
        self.state().activity(Thread::Numbered(thread))
    }

    pub(super) fn call_on(&self, thread: u64) -> Option<&Call> {
        if let Activity::Call(call) = self.activity(thread)? { Some(call) } else { None }
    }

    /// A thread that acts outside any callback is the application's.
    pub(super) fn note_thread(&mut self, thread: u64) -> &mut ThreadState {
        let is_outside = self.activity(thread).is_none();
        let known = self.threads.entry(thread).or_default();
        known.of_application |= is_outside;
        known
    }

    pub(super) fn spawn(&mut self, thread: u64, child: u64) {
        self.note_thread(thread);
        self.threads.entry(child).or_default().of_application = true;
    }

    pub(super) fn wait(&mut self, thread: u64, wait: Option<Wait>) {
        self.note_thread(thread).wait = wait;
    }

    /// A thread that is cancelled inside a call stays in it.
    pub(super) fn exit(&mut self, thread: u64) {
        if self.activity(thread).is_none() {
            self.threads.remove(&thread);
        }
    }

    /// Forgets one of the driver's threads once it has left its callback.
    pub(super) fn release_thread(&mut self, thread: u64) {
        if self.threads.get(&thread).is_some_and(|known| !known.of_application) {
            self.exit(thread);
        }
    }

    pub(super) fn note_polling(&mut self, thread: u64, call: &Call, stack: u64, reply: Reply) {
        let Some(known) = self.threads.get_mut(&thread) else { return };
        if call.function != Function::GetEventInfo {
            known.polling = None;
            return;
        }
        let polling = known.polling.get_or_insert_default();
        if let (Some(Info::EventStatus), Answer::Number(status)) = (call.info(), reply.answer)
            && let Some(event) = call.subject()
        {
            polling.note(event, stack, status <= 0);
        }
    }

    /// The application's live threads, and the driver's that are in a callback.
    pub(super) fn live_threads(&self) -> BTreeSet<u64> {
        let busy = self.state().activities().filter_map(|(thread, _)| match thread {
            Thread::Numbered(number) => Some(number),
            Thread::OfQueue(_) | Thread::Spare(_) => None,
        });
        self.threads.keys().copied().chain(busy).collect()
    }

    pub(super) fn wait_of(&self, thread: u64) -> Option<Wait> {
        self.threads.get(&thread)?.wait
    }

    /// Whether no code of the application, in a thread or in a callback, can still make a move.
    pub(super) fn all_blocked(&self) -> bool {
        let has_returned = |number| {
            let entity = self.names.callback(number).and_then(|id| self.names.get(id));
            entity.is_some_and(|entity| entity.callback_has_returned)
        };
        self.live_threads().into_iter().all(|thread| match self.wait_of(thread) {
            _ if self.call_on(thread).is_some() => true,
            Some(Wait::Thread(child)) => self.threads.contains_key(&child),
            Some(Wait::Callback(number)) => !has_returned(number),
            Some(Wait::Sleep { is_timed }) => !is_timed,
            None => false,
        })
    }

    pub(super) fn is_only_application_thread(&self, thread: u64) -> bool {
        !self.noted.has_other_threads
            && self.threads.iter().all(|(&other, known)| other == thread || !known.of_application)
    }

    pub(super) fn has_application_threads(&self) -> bool {
        self.threads.values().any(|known| known.of_application)
    }

    pub(super) fn awaited_callbacks(&self) -> Vec<Id> {
        let awaited = |known: &ThreadState| match known.wait? {
            Wait::Callback(number) => self.names.callback(number),
            Wait::Thread(_) | Wait::Sleep { .. } => None,
        };
        self.threads.values().filter_map(awaited).collect()
    }
}
