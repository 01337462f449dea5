//! How a run can end badly: a leak, a deadlock, or a callback that never comes.

use super::stalls::Hindrance;
use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

impl State {
    /// Whether a callback on a command's event is still to come, or one on a user event is due.
    pub fn expects_event_callback(&self) -> bool {
        self.opencl.callbacks.iter().any(|(_, &Callback { object, trigger, .. })| {
            trigger.follows_event()
                && (self.kind(object) == Some(Kind::Event) || self.has_ended(object))
        })
    }
}

impl Machine<'_> {
    pub(crate) fn check_leaks(&mut self) {
        for (&id, object) in self.opencl.objects.clone().iter() {
            let (kind, references) = (object.kind, object.references);
            match kind {
                Kind::Platform | Kind::RootDevice | Kind::HostMemory => true,
                Kind::Svm => require!(self, Rule::LeakedSvm, id, references == 0,
                    seen: "{id} was never freed", allowed: "clSVMFree or clEnqueueSVMFree"),
                Kind::Mapping => require!(self, Rule::LeakedMapping, id, references == 0,
                    seen: "{id} was never unmapped", allowed: "an unmap for each map"),
                _ => require!(self, Rule::LeakedReference, id, references == 0,
                    seen: "the {kind} {id} still had {references} reference(s) at the end",
                    allowed: "a release for its creation and for each retain"),
            };
        }
        self.check_transfers_have_ended();
    }

    pub(crate) fn explain_deadlock(
        &mut self,
        awaited_callbacks: &[Id],
        may_set_event: &dyn Fn(Id) -> bool,
    ) {
        let blocked = self.activations().map(|(_, open)| (&open.call, self.awaited_by(open)));
        let blocked: Vec<_> = blocked.filter(|(_, events)| !events.is_empty()).collect();
        let mut awaited: Vec<Id> = blocked.iter().flat_map(|(_, events)| events).copied().collect();
        let call = blocked.first().map(|(call, _)| (call.id, call.function));
        for callback in awaited_callbacks.iter().filter_map(|id| self.opencl.callbacks.get(id)) {
            awaited.extend(self.events_before(*callback));
        }
        self.call = call;

        match self.hindrance(awaited) {
            // The real cause may be that the callback which would set the event lacks a flush.
            Some(unset @ Hindrance::UnsetEvent(_)) => {
                let flush = self.unflushed_setter(may_set_event).map(|(_, flush)| flush);
                self.blame_hindrance(flush.unwrap_or(unset));
            }
            Some(hindrance) => self.blame_hindrance(hindrance),
            None => self.blame_circular_wait(awaited_callbacks.first().copied()),
        }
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

    pub(crate) fn blame_missing_callback(&mut self, id: Id, rule: Rule) {
        let Some(&Callback { object, context, .. }) = self.opencl.callbacks.get(&id) else {
            return;
        };
        self.context = context;
        let callback = match id == object {
            true => format!("the function given to {id}"),
            false => format!("{id}, registered on {object},"),
        };
        require!(self, rule, id, false,
            seen: "{callback} was due and was not called", allowed: "one call");
    }
}
