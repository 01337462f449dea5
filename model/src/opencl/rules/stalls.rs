//! Why a wait cannot end, when the driver owes nothing that would end it.

use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

/// What the application has yet to do before some events can end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hindrance {
    UnsetEvent(Id),
    /// A command that a flushed one needs.
    UnflushedElsewhere(Id),
    Unflushed(Id),
}

/// What one thread may be waiting for, and what keeps that from coming.
#[derive(Clone, Debug)]
pub struct Stall {
    /// The application's breach, supposing that none of its threads can still act.
    pub breach: Breach,
    /// The thing awaited, and what keeps it from coming.
    pub parties: [Id; 2],
    /// Whether a flush is all that it needs.
    pub lacks_flush: bool,
    explanation: String,
}

impl Stall {
    /// The thing awaited and the cause, with the caller's names for objects and callbacks.
    pub fn explanation(&self, name: &dyn Fn(Id) -> String) -> String {
        Id::spell_out(&self.explanation, name)
    }
}

impl State {
    /// What holds up a thread's innermost call or, for a thread in none, some event's callback.
    /// It supposes that the driver has taken every step that it owes.
    pub fn stall(&self, semantics: &Semantics, thread: Thread) -> Option<Stall> {
        let call = self.current_call(thread);
        let of_event = |(&id, callback): (&Id, &Callback)| {
            callback.trigger.follows_event().then_some((id, callback.object))
        };
        // A later command of a queue is held up by whatever holds up an earlier one.
        let awaited: Vec<(Id, Id)> = match call {
            Some(call) => {
                self.awaited_by(call).into_iter().rev().map(|event| (event, event)).collect()
            }
            None => self.opencl.callbacks.iter().filter_map(of_event).collect(),
        };
        let hindrance = self.hindrance(awaited.iter().map(|&(_, event)| event).collect())?;
        let (cause, why) = match hindrance {
            Hindrance::UnsetEvent(gate) => (gate, "which has not been set"),
            Hindrance::UnflushedElsewhere(id) | Hindrance::Unflushed(id) => {
                (id, "whose queue has not been flushed")
            }
        };
        let needs_it = |&&(_, event): &&(Id, Id)| self.hindered_by(vec![event]).contains(&cause);
        let &(what, _) = awaited.iter().find(needs_it)?;
        let mut explanation = match what == cause {
            true => format!("{cause}, {why}"),
            false => format!("{what}, which needs {cause}, {why}"),
        };
        let is_unset = call.is_some() && matches!(hindrance, Hindrance::UnsetEvent(_));
        let setter = self.unflushed_setter(&|_| is_unset);
        if let Some((callback, _)) = setter {
            explanation += &format!("; {callback} may be meant to set it, and lacks a flush");
        }
        let hindrance = setter.map_or(hindrance, |(_, flush)| flush);
        let mut report = self.inspect(semantics, |machine| {
            machine.call = call.map(|open| (open.call.id, open.call.function));
            machine.blame_hindrance(hindrance);
        });
        let lacks_flush = !matches!(hindrance, Hindrance::UnsetEvent(_));
        Some(Stall {
            breach: report.breaches.pop()?,
            parties: [what, cause],
            lacks_flush,
            explanation,
        })
    }

    /// What a thread's innermost call waits for, directly or not, whether or not that has ended.
    pub fn all_awaited(&self, thread: Thread) -> Vec<Id> {
        let direct = match self.current_call(thread).and_then(Activation::due) {
            Some(Due::Drained(events) | Due::Waited(events, _)) => events.clone(),
            _ => Vec::new(),
        };
        let behind =
            self.waited_for(direct.clone()).into_iter().flat_map(|id| self.prerequisites(id));
        direct.iter().copied().chain(behind.map(|(id, _)| id)).collect()
    }

    /// The application's breach, supposing that a thread waits for these events and that no flush
    /// is still to come. It is about the command that lacks one.
    pub fn missing_flush(&self, semantics: &Semantics, events: Vec<Id>) -> Option<Breach> {
        let hindrance = self.lack_of_flush(&self.waited_for(events))?;
        self.inspect(semantics, |machine| machine.blame_hindrance(hindrance)).breaches.pop()
    }

    /// A callback that `may_set` a user event, and the flush that is all it needs.
    pub(crate) fn unflushed_setter(&self, may_set: &dyn Fn(Id) -> bool) -> Option<(Id, Hindrance)> {
        self.opencl.callbacks.iter().find_map(|(&id, callback)| {
            let is_setter = callback.trigger.follows_event() && may_set(id);
            let hindrance = is_setter.then(|| self.hindrance(vec![callback.object]))??;
            (!matches!(hindrance, Hindrance::UnsetEvent(_))).then_some((id, hindrance))
        })
    }

    /// The unfinished events that these wait for, or may.
    fn hindered_by(&self, events: Vec<Id>) -> Vec<Id> {
        let surely = self.waited_for(events);
        let is_next = |&&id: &&Id| self.obstacle(id).is_none();
        let peers = surely.iter().filter(is_next).filter_map(|&id| self.stuck_peer(id));
        self.waited_for(surely.iter().copied().chain(peers))
    }

    pub(crate) fn hindrance(&self, events: Vec<Id>) -> Option<Hindrance> {
        let stuck = self.hindered_by(events);
        let unset = stuck.iter().copied().find(|&id| self.kind(id) == Some(Kind::UserEvent));
        unset.map(Hindrance::UnsetEvent).or_else(|| self.lack_of_flush(&stuck))
    }

    fn lack_of_flush(&self, stuck: &[Id]) -> Option<Hindrance> {
        let is_flushed = |id| self.command(id).is_some_and(|command| command.flushed.is_some());
        let unflushed = |&id: &Id| self.command(id).is_some() && !is_flushed(id);
        let flushed = stuck.iter().copied().filter(|&id| is_flushed(id));
        let across =
            flushed.flat_map(|id| self.prerequisites(id)).map(|(id, _)| id).find(unflushed);
        (across.map(Hindrance::UnflushedElsewhere)).or(stuck
            .iter()
            .copied()
            .find(unflushed)
            .map(Hindrance::Unflushed))
    }
}

impl Machine<'_> {
    pub(crate) fn blame_hindrance(&mut self, hindrance: Hindrance) {
        match hindrance {
            Hindrance::UnsetEvent(gate) => require!(self, Rule::UserEventNeverSet, gate, false,
                seen: "a thread waits for {gate}, which nothing will set",
                allowed: "setting it from a thread that is not waiting"),
            Hindrance::UnflushedElsewhere(command) => {
                require!(self, Rule::FlushCrossQueue, command, false,
                    seen: "a thread waits for a command that needs {command}, in an unflushed queue",
                    allowed: "flushing the queue of {command} first")
            }
            Hindrance::Unflushed(command) => require!(self, Rule::FlushMissing, command, false,
                seen: "a thread waits for {command}, which nothing will flush",
                allowed: "clFlush before waiting"),
        };
    }
}
