//! How a run can end badly: a leak, a deadlock, a crash, or a duty left undone.

use crate::core::machine::Machine;
use crate::core::state::{Callback, Trigger};
use crate::*;

impl State {
    /// Whether a callback on a command's event is still to come, or one on a user event is due.
    pub fn expects_event_callback(&self) -> bool {
        self.callbacks.iter().any(|(_, it)| {
            matches!(it.trigger, Trigger::Status { .. })
                && (self.kind(it.object) == Some(Kind::Event) || self.has_ended(it.object))
        })
    }
}

impl Machine<'_> {
    pub(crate) fn check_leaks(&mut self) {
        for (&id, object) in self.objects.clone().iter() {
            let (kind, references) = (object.kind, object.references);
            match kind {
                Kind::Platform | Kind::RootDevice => true,
                Kind::Svm => require!(self, Rule::LeakedSvm, id, references == 0,
                    seen: "{id} was never freed", allowed: "clSVMFree or clEnqueueSVMFree"),
                Kind::Mapping => require!(self, Rule::LeakedMapping, id, references == 0,
                    seen: "{id} was never unmapped", allowed: "an unmap for each map"),
                _ => require!(self, Rule::LeakedReference, id, references == 0,
                    seen: "the {kind} {id} still had {references} reference(s) at the end",
                    allowed: "a release for its creation and for each retain"),
            };
        }
    }

    pub(crate) fn explain_deadlock(&mut self, awaited_callbacks: &[Id]) {
        let blocked = self.activations().map(|(_, it)| (&it.call, self.awaited_by(it)));
        let blocked: Vec<_> = blocked.filter(|(_, events)| !events.is_empty()).collect();
        let mut awaited: Vec<Id> = blocked.iter().flat_map(|(_, it)| it).copied().collect();
        let call = blocked.first().map(|(call, _)| (call.id, call.function));
        for callback in awaited_callbacks.iter().filter_map(|id| self.callbacks.get(id)) {
            awaited.extend(self.events_before(*callback));
        }
        self.call = call;

        match self.hindrance(awaited) {
            Some(hindrance) => self.blame_hindrance(hindrance),
            None => self.blame_circular_wait(awaited_callbacks.first().copied()),
        }
    }

    /// A deadlock for which no more telling reason is known.
    pub(crate) fn blame_circular_wait(&mut self, awaited: Option<Id>) {
        let what = awaited.map_or("another thread".to_owned(), |id| id.to_string());
        require!(self, Rule::ProgramDeadlock, awaited.unwrap_or(Id::NOTHING), false,
            seen: "a thread waits for {what}, and the driver owes nothing that would end the wait",
            allowed: "waiting only for what is bound to come");
    }

    /// The events that must end before a callback is due.
    fn events_before(&self, callback: Callback) -> Vec<Id> {
        let mut needed = vec![callback.object];
        if let Trigger::Deletion(_) = callback.trigger {
            let mut next = 0;
            while let Some(&id) = needed.get(next) {
                if self.event(id).is_none() {
                    needed.extend(self.holders(id));
                }
                next += 1;
            }
        }
        needed
    }

    pub(crate) fn blame_crash(&mut self, known: Option<Id>) {
        let calls = self.activations().map(|(_, it)| (it.call.id, it.call.function));
        let call = calls.filter(|it| known.is_none_or(|id| id == it.0)).max();
        self.call = call;
        let place = call.map_or("between calls".to_owned(), |(_, it)| format!("in {it}"));
        require!(self, Rule::CallDoesNotCrash, call.map_or(Id::NOTHING, |it| it.0), false,
            seen: "the process died {place}", allowed: "no crash on a legal program");
    }

    /// The breach of a visible duty that was never done, blamed on `rule`.
    pub(crate) fn blame_debt(&mut self, debt: &Debt, rule: Rule) {
        match *debt {
            Debt::Return(id) => {
                let Some((_, activation)) = self.activation(id) else { return };
                let function = activation.call.function;
                (self.call, self.context) = (Some((id, function)), activation.context);
                require!(self, rule, id, false,
                    seen: "{function} did not return", allowed: "a return, as nothing holds it up");
            }
            Debt::Callback(id) => {
                let Some(&Callback { object, context, .. }) = self.callbacks.get(&id) else {
                    return;
                };
                (self.call, self.context) = (None, context);
                require!(self, rule, id, false,
                    seen: "{id}, registered on {object}, was due and was not called",
                    allowed: "one call");
            }
            Debt::Hidden(_) => {}
        }
    }
}
