//! Waits that ended only because the driver started a command that nobody had flushed.
//!
//! On a driver that waits for the flush, another thread could still have supplied it. So such a wait
//! is a warning at first. It is withdrawn if another thread does flush the queue, and becomes a fault
//! if the process ends and there has been no other thread.
//!
//! Chaos does wait for the flush, for some seconds. A wait that has lasted all that time is a fault
//! if no other thread could have acted. A loop that goes on asking after the command has ended was no wait.

use super::ledger::{Doubt, Occasion};
use super::process::Process;
use foldhash::HashMap;
use tenure_model::*;

#[derive(Default)]
pub(super) struct Flushes {
    /// Commands that were unflushed when one in another queue was made to wait for them.
    awaited: Vec<Id>,
    /// The callbacks that are running, and the user events that such a callback has set, although
    /// the callback's command lacked a flush.
    premature: HashMap<Id, Lack>,
    suspects: HashMap<Suspect, Count>,
    /// What was last withheld while no call waited for it, and for how many milliseconds.
    withheld: Option<(Lack, u64)>,
    /// By thread, the waits that have been charged before their end.
    charged: HashMap<u64, Charged>,
}

struct Charged {
    /// Its place in the ledger.
    entry: Option<usize>,
    /// The event and the stack of the query that has found the command ended.
    answered: Option<(Option<Id>, u64)>,
}

/// A flush that was missing.
#[derive(Clone)]
struct Lack {
    breach: Breach,
    queue: Id,
}

#[derive(PartialEq, Eq, Hash)]
struct Suspect {
    /// Its place in the ledger.
    entry: usize,
    queue: Id,
    thread: u64,
}

struct Count {
    waits: u64,
    /// The thread was sure to wait, and no other has been about.
    is_proved: bool,
    /// The thread did wait, for this many milliseconds, and no other could have acted.
    waited_ms: Option<u64>,
}

impl Flushes {
    /// Whether a later call may still withdraw or prove this entry of the ledger.
    pub fn may_revise(&self, entry: usize) -> bool {
        self.suspects.keys().any(|suspect| suspect.entry == entry)
    }

    pub fn end_callback(&mut self, callback: Id) {
        if !self.premature.is_empty() {
            self.premature.remove(&callback);
        }
    }

    pub fn sweep(&mut self, is_alive: impl Fn(Id) -> bool) {
        self.awaited.retain(|&id| is_alive(id));
        self.premature.retain(|&id, _| is_alive(id));
    }
}

/// A command that the driver has shown to be submitted needs no flush any more.
fn needs_flush(state: &State, id: Id) -> bool {
    state.command(id).is_some_and(|command| command.flushed.is_none())
        && state.event(id).is_some_and(|event| event.stage == Stage::Queued)
}

impl Process {
    pub(super) fn note_wait_list(&mut self, call: &Call) {
        let state = self.states.any();
        let is_foreign =
            |&id: &Id| state.parent(id) != state.queue_of(call) && needs_flush(state, id);
        self.flushes.awaited.extend(call.ids(Param::After).filter(is_foreign));
    }

    /// A callback has begun for the completion of this event.
    pub(super) fn note_callback_of(&mut self, event: Id, callback: Id) {
        if self.names.counted(Kind::UserEvent) > 0
            && let Some(lack) = self.lack(self.state(), vec![event])
        {
            self.flushes.premature.insert(callback, lack);
        }
    }

    /// A call is about to return with success.
    pub(super) fn look_for_missing_flush(
        &mut self,
        line: usize,
        thread: u64,
        call: &Call,
        reply: Reply,
    ) {
        if !(self.flushes.suspects.is_empty() && self.flushes.premature.is_empty()) {
            self.note_what_call_supplies(thread, call);
        }
        if !self.flushes.charged.is_empty() && self.follow_charged_wait(thread, call, reply) {
            return;
        }
        if call.blocks() {
            if let Some(lack) = self.lack_behind_wait(thread) {
                self.suspect(line, thread, call, lack, Doubt::FlushByAnother);
            }
        } else if reply.answer == Answer::Number(0) && call.info() == Some(Info::EventStatus) {
            let stack = self.names.get(call.id).map_or(0, |entity| entity.site.stack);
            let polling = self.threads.get(&thread).and_then(|known| known.polling.as_ref());
            let event = call
                .subject()
                .filter(|&event| polling.is_some_and(|polling| polling.is_repeated(event, stack)));
            let premature = call.subject().and_then(|event| self.flushes.premature.remove(&event));
            if let Some(lack) =
                event.and_then(|event| premature.or_else(|| self.lack(self.state(), vec![event])))
            {
                self.suspect(line, thread, call, lack, Doubt::PollMayEnd);
            }
        }
    }

    /// Says whether this call belongs to a wait that has been charged already.
    fn follow_charged_wait(&mut self, thread: u64, call: &Call, reply: Reply) -> bool {
        let Some(mut charged) = self.flushes.charged.remove(&thread) else { return false };
        let query = (call.subject(), self.names.get(call.id).map_or(0, |entity| entity.site.stack));
        match charged.answered {
            None if call.blocks() => {}
            None => {
                let has_ended =
                    call.info() == Some(Info::EventStatus) && reply.answer == Answer::Number(0);
                charged.answered = has_ended.then_some(query);
                self.flushes.charged.insert(thread, charged);
            }
            Some(answered) if answered == query => {
                for (suspect, count) in self.flushes.suspects.extract_if(|suspect, _| {
                    Some(suspect.entry) == charged.entry && suspect.thread == thread
                }) {
                    self.ledger.entries[suspect.entry].finding.count -= count.waits;
                }
            }
            Some(_) => return false,
        }
        true
    }

    fn note_what_call_supplies(&mut self, thread: u64, call: &Call) {
        let state = self.states.any();
        let (queues, callback) = (state.queues_flushed_by(call), state.callback_around(call.id));
        let Flushes { premature, suspects, .. } = &mut self.flushes;
        if !queues.is_empty() {
            premature.retain(|_, lack| !queues.contains(&lack.queue));
        }
        if call.function == Function::SetUserEventStatus
            && let Some((event, lack)) =
                call.subject().zip(callback.and_then(|id| premature.get(&id)))
        {
            premature.insert(event, lack.clone());
        }
        // A queue's release is no sign that anyone meant to supply the flush.
        let is_meant = call.function.operation() != Operation::Release;
        suspects.retain(|suspect, count| {
            let is_another = suspect.thread != thread || callback.is_some();
            count.is_proved &= suspect.thread == thread || callback.is_some();
            let is_supplied = is_another && is_meant && queues.contains(&suspect.queue);
            if is_supplied {
                self.ledger.entries[suspect.entry].finding.count -= count.waits;
            }
            !is_supplied
        });
    }

    fn lack_behind_wait(&mut self, thread: u64) -> Option<Lack> {
        let state = self.states.any();
        self.flushes.awaited.retain(|&id| needs_flush(state, id));
        if self.flushes.awaited.is_empty() && self.flushes.premature.is_empty() {
            return None;
        }
        let state = self.with_calls_done(state);
        let events = state.all_awaited(Thread::Numbered(thread));
        let premature = events.iter().find_map(|event| self.flushes.premature.get(event));
        premature.cloned().or_else(|| {
            let is_across = |lack: &Lack| {
                lack.breach.rule == Rule::FlushCrossQueue && needs_flush(&state, lack.breach.about)
            };
            self.lack(&state, events).filter(is_across)
        })
    }

    fn lack(&self, state: &State, events: Vec<Id>) -> Option<Lack> {
        // After a failure, a wait may end without its commands having run.
        let is_known = !self.coverage.misses_commands && state.opencl.spoiled.is_empty();
        let breach = is_known.then(|| state.missing_flush(self.states.semantics(), events))??;
        Some(Lack { queue: state.parent(breach.about)?, breach })
    }

    fn suspect(&mut self, line: usize, thread: u64, call: &Call, mut lack: Lack, doubt: Doubt) {
        lack.breach.call = Some((call.id, call.function));
        let is_proved = doubt == Doubt::FlushByAnother && self.is_only_application_thread(thread);
        self.add_suspect(line, thread, lack, doubt, Count { waits: 0, is_proved, waited_ms: None });
    }

    fn add_suspect(&mut self, line: usize, thread: u64, lack: Lack, doubt: Doubt, first: Count) {
        self.add_finding(&lack.breach, Occasion::at(line), Some(doubt));
        let Some(entry) = self.ledger.counted else { return };
        let count = self.flushes.suspects.entry(Suspect { entry, queue: lack.queue, thread });
        let waited_ms = first.waited_ms;
        let count = count.or_insert(first);
        (count.waits, count.waited_ms) = (count.waits + 1, count.waited_ms.or(waited_ms));
    }

    /// Whether some thread seems to be waiting for a command that nothing has flushed.
    pub(super) fn lacks_flush(&self) -> bool {
        let state = self.with_calls_done(self.state());
        self.live_threads().into_iter().any(|thread| {
            let polling =
                self.threads.get(&thread).and_then(|known| known.polling.as_ref()?.awaited());
            polling.is_some_and(|(event, _)| self.lack(&state, vec![event]).is_some())
                || self.lack_behind_stall(&state, thread).is_some()
        })
    }

    fn lack_behind_stall(&self, state: &State, thread: u64) -> Option<Lack> {
        let stall = state.stall(self.states.semantics(), Thread::Numbered(thread))?;
        let queue = state.parent(stall.breach.about).filter(|_| stall.lacks_flush)?;
        Some(Lack { breach: stall.breach, queue }).filter(|_| !self.coverage.misses_commands)
    }

    pub(super) fn note_withheld(&mut self, line: usize, thread: u64, ms: u64, alone: bool) {
        let state = self.with_calls_done(self.state());
        let stalled = |thread| self.lack_behind_stall(&state, thread);
        let Some(call) = self.call_on(thread) else {
            let lack = self.live_threads().into_iter().find_map(stalled);
            self.flushes.withheld = lack.map(|lack| (lack, ms));
            return;
        };
        let is_poll = !call.blocks();
        let lack = if is_poll {
            self.lack(&state, Vec::from_iter(call.subject()))
        } else {
            stalled(thread)
        };
        let Some(mut lack) = lack else { return };
        lack.breach.call = Some((call.id, call.function));
        match alone || self.is_only_application_thread(thread) {
            true if !is_poll => self.charge_wait(line, &lack, ms),
            is_alone => {
                let doubt = if is_poll { Doubt::PollMayEnd } else { Doubt::FlushByAnother };
                let count = Count { waits: 0, is_proved: false, waited_ms: is_alone.then_some(ms) };
                self.add_suspect(line, thread, lack, doubt, count);
            }
        }
        self.flushes.charged.insert(thread, Charged { entry: self.ledger.counted, answered: None });
    }

    pub(super) fn note_awaited(&mut self, line: usize, thread: u64, is_sure: bool) {
        match self.flushes.withheld.take() {
            Some((lack, ms)) if is_sure => self.charge_wait(line, &lack, ms),
            Some((lack, _)) => {
                let count = Count { waits: 0, is_proved: false, waited_ms: None };
                self.add_suspect(line, thread, lack, Doubt::MayNotHaveWaited, count);
            }
            None => {}
        }
    }

    fn charge_wait(&mut self, line: usize, lack: &Lack, ms: u64) {
        let finding = self.add_finding(&lack.breach, Occasion::at(line), None);
        finding.into_iter().for_each(|finding| finding.waited_ms = Some(ms));
    }

    /// No other thread can come any more.
    pub(super) fn settle_flushes(&mut self) {
        for (suspect, count) in self.flushes.suspects.drain() {
            if count.is_proved || count.waited_ms.is_some() {
                let finding = &mut self.ledger.entries[suspect.entry].finding;
                (finding.warning, finding.caution) = (false, None);
                finding.waited_ms = finding.waited_ms.or(count.waited_ms);
            }
        }
    }
}
