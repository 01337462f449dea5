//! What the driver owes: the steps that must come, though the standard never says how soon.

use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

impl Machine<'_> {
    pub(crate) fn owe_all(&self, scope: Scope, owed: &mut Vec<Obligation>) {
        // A driver may wait for a running callback before it does anything else, so until then
        // it owes only the calls that callbacks make.
        let in_callback = !scope.callbacks_return && self.is_any_callback_running();
        for (_, activation) in self.current_calls(scope) {
            if !in_callback || self.callbacks_around(activation.id).next().is_some() {
                self.owe_return(activation, owed);
            }
        }
        if in_callback
            && !self.activations().any(|(thread, open)| self.blocks_callback(thread, open))
        {
            return;
        }

        for (id, object) in self.opencl.objects.within(scope) {
            self.owe_progress(id, owed);
            if !object.destructors.is_empty() || object.watched {
                self.owe_deletion(id, owed);
            }
            if self.opencl.builds.contains(&id) {
                self.owe(owed, Rule::BuildCallsBack, Owed::Hidden(Step::EndBuild(id)));
            }
        }
        for (id, &callback) in self.opencl.callbacks.within(scope) {
            self.owe_callback(id, callback, owed);
        }
    }

    /// Where a callback is allowed to block at all, the driver must carry on beneath it.
    fn blocks_callback(&self, thread: Thread, activation: &Activation) -> bool {
        activation.call.blocks()
            && self.is_current(thread, activation)
            && self.callbacks_around(activation.call.id).next().is_some()
    }

    fn owe_return(&self, activation: &Activation, owed: &mut Vec<Obligation>) {
        let call = &*activation.call;
        if !self.owe_effect(activation, owed) {
            return;
        }
        let drains = call.function == Function::ReleaseCommandQueue
            && call.subject().is_some_and(|queue| self.users(queue).next().is_some());
        if self.awaited_by(activation).is_empty() && !self.awaits_build(activation) {
            let rule = if drains {
                Rule::ReleaseDoesNotBlock
            } else if activation.at_entry.unset_event {
                Rule::ContextDespiteUnsetEvents
            } else {
                Rule::CallReturns
            };
            self.owe(owed, rule, Owed::Return(call.id));
        }
    }

    fn awaits_build(&self, activation: &Activation) -> bool {
        let call = &activation.call;
        call.blocks() && call.built().is_some_and(|program| self.is_building(program, call.id))
    }
}

impl State {
    /// The events that a call is still waiting for.
    pub(crate) fn awaited_by(&self, activation: &Activation) -> Vec<Id> {
        match (activation.due(), activation.call.number(Param::Until)) {
            (Some(Due::Drained(events) | Due::Waited(events, _)), _) => {
                events.iter().copied().filter(|&event| !self.has_ended(event)).collect()
            }
            (Some(&Due::Status(id)), Some(until)) if self.status_number(id) > until.max(0) => {
                vec![id]
            }
            _ => Vec::new(),
        }
    }
}
