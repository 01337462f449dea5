//! What the driver owes: the steps that must come, though the standard never says how soon.

use crate::core::cells::{Group, Scope};
use crate::core::machine::Machine;
use crate::core::state::{Activation, Expected};
use crate::*;

impl Machine<'_> {
    pub(crate) fn owe(&self, duties: &mut Vec<Duty>, rule: Rule, debt: Debt) {
        let stance = self.semantics.stance(rule);
        if stance != Stance::Off {
            duties.push(Duty { debt, rule, stance });
        }
    }

    pub(crate) fn duties(&self, scope: Scope) -> Vec<Duty> {
        let mut duties = Vec::new();
        // A driver may wait for a running callback before it does anything else, so until then
        // it owes only the calls that callbacks make.
        let in_callback = !scope.callbacks_return() && self.frames.has_thread_in(Group::CalledBack);
        for (_, activation) in self.current_calls(scope) {
            if !in_callback || self.callbacks_around(activation.id).next().is_some() {
                self.owe_return(activation, &mut duties);
            }
        }
        if in_callback && !self.activations().any(|(thread, it)| self.blocks_callback(thread, it)) {
            return duties;
        }

        for (id, object) in self.objects.within(scope) {
            self.owe_progress(id, &mut duties);
            if !object.destructors.is_empty() || object.watched {
                self.owe_deletion(id, &mut duties);
            }
            if self.builds.contains(&id) {
                self.owe(&mut duties, Rule::BuildCallsBack, Debt::Hidden(Step::EndBuild(id)));
            }
        }
        for (id, &callback) in self.callbacks.within(scope) {
            self.owe_callback(id, callback, &mut duties);
        }
        duties
    }

    /// Where a callback is allowed to block at all, the driver must carry on beneath it.
    fn blocks_callback(&self, thread: Thread, activation: &Activation) -> bool {
        activation.call.blocks()
            && self.is_current(thread, activation)
            && self.callbacks_around(activation.call.id).next().is_some()
    }

    fn owe_return(&self, activation: &Activation, duties: &mut Vec<Duty>) {
        let call = &*activation.call;
        if activation.result.is_none() {
            return self.owe(duties, Rule::CallReturns, Debt::Hidden(Step::TakeEffect(call.id)));
        }
        let drains = call.function == Function::ReleaseCommandQueue
            && call.subject().is_some_and(|queue| self.users(queue).next().is_some());
        if self.awaited_by(activation).is_empty() && !self.awaits_build(activation) {
            let rule = if drains {
                Rule::ReleaseDoesNotBlock
            } else if activation.unset_event {
                Rule::ContextDespiteUnsetEvents
            } else {
                Rule::CallReturns
            };
            self.owe(duties, rule, Debt::Return(call.id));
        }
    }

    fn awaits_build(&self, activation: &Activation) -> bool {
        let call = &activation.call;
        call.blocks() && call.subject().is_some_and(|program| self.is_building(program, call.id))
    }
}

impl State {
    /// The events that a call is still waiting for.
    pub(crate) fn awaited_by(&self, activation: &Activation) -> Vec<Id> {
        match (&activation.result, activation.call.number(Param::Until)) {
            (Some(Expected::Drained(events) | Expected::Waited(events, _)), _) => {
                events.iter().copied().filter(|&event| !self.has_ended(event)).collect()
            }
            (&Some(Expected::Status(id)), Some(until)) if self.status_number(id) > until.max(0) => {
                vec![id]
            }
            _ => Vec::new(),
        }
    }
}
