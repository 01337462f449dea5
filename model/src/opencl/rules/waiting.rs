//! Flushing, and the calls that wait. They wait for commands, never for callbacks.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn flush(self, call: &Call) -> Option<Due> {
        self.proceed()?.flush_queue(call.subject()?, call, Rule::FlushStartsCommands);
        Some(Due::Success)
    }

    pub(crate) fn finish(self, call: &Call) -> Option<Due> {
        let (state, queue) = (self.proceed()?, call.subject()?);
        state.flush_queue(queue, call, Rule::FlushOnBlockingCall);
        Some(Due::Drained(state.users(queue).filter(|&id| state.is_before(id, call.id)).collect()))
    }

    pub(crate) fn wait_for_events(mut self, call: &Call) -> Option<Due> {
        let empty = call.handles(Param::Events).is_empty();
        self.refuse_if(empty, Code::INVALID_VALUE, Rule::WaitNeedsEvent);
        let state = self.proceed()?;

        for queue in state.queues_flushed_by(call) {
            state.flush_queue(queue, call, Rule::FlushOnBlockingCall);
        }
        Some(Due::Waited(call.ids(Param::Events).collect(), Rule::WaitWaitsForEvents))
    }
}

impl State {
    pub fn queues_flushed_by(&self, call: &Call) -> Vec<Id> {
        match call.function.operation() {
            Operation::Wait => call.ids(Param::Events).filter_map(|id| self.parent(id)).collect(),
            _ if call.function.flushes() || call.blocks() => Vec::from_iter(self.queue_of(call)),
            _ => Vec::new(),
        }
    }

    /// From now on, by `rule`, the commands that are in the queue for `call` must make progress.
    pub(crate) fn flush_queue(&mut self, queue: Id, call: &Call, rule: Rule) {
        let unflushed = self.opencl.unflushed.partners(queue);
        let commands: Vec<Id> = unflushed.filter(|&id| self.is_before(id, call.id)).collect();
        for id in commands {
            self.opencl.unflushed.remove(&(queue, id));
            if let Some(command) = self.command_mut(id) {
                command.flushed = Some(rule);
            }
        }
    }
}

impl Machine<'_> {
    pub(crate) fn check_drained(&mut self, call: &Call, commands: &[Id], code: Code) {
        if self.check_success(call, code) {
            self.check_ended(call, commands, Rule::FinishWaitsForCommands);
        }
    }

    fn check_ended(&mut self, call: &Call, events: &[Id], rule: Rule) -> bool {
        let function = call.function;
        let unfinished = events.iter().copied().find(|&event| !self.has_ended(event));
        let event = unfinished.unwrap_or(call.id);
        let is_native = unfinished.is_some_and(|event| self.awaits_only_function(event));
        let rule = if is_native { Rule::NativeRunsAsCommand } else { rule };
        require!(self, rule, event, unfinished.is_none(),
            seen: "{function} returned before {event} could have ended",
            allowed: "a return once {event} has ended")
    }

    pub(crate) fn check_waited(&mut self, call: &Call, events: &[Id], rule: Rule, code: Code) {
        const FAILED: Code = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let function = call.function;
        let failed = events.iter().copied().find(|&event| self.has_failed(event));

        if code == Code::SUCCESS {
            let event = failed.unwrap_or(call.id);
            if self.check_ended(call, events, rule)
                && require!(self, Rule::WaitReportsFailure, event, failed.is_none(),
                    seen: "{function} returned CL_SUCCESS although {event} had failed",
                    allowed: "{FAILED}")
            {
                events.iter().for_each(|&event| self.confirm_success(event));
            }
        } else if failed.is_some() {
            // The standard names a code for a failed wait list, but none for the command itself.
            let own_failure = failed == Some(call.id) && self.is_excused(call, code);
            if require!(self, Rule::WaitReportsFailure, call.id, code == FAILED || own_failure,
                seen: "{function} returned {code} for an event that failed", allowed: "{FAILED}")
            {
                self.check_ended(call, events, rule);
            }
        } else if code == FAILED {
            require!(self, Rule::WaitReportsFailure, call.id, false,
                seen: "{function} returned {code} although no event can have failed",
                allowed: "CL_SUCCESS");
        } else if !self.is_excused(call, code) {
            self.check_success(call, code);
        }

        if function.operation() == Operation::Enqueue && !call.flag(Param::WantEvent) {
            self.disown(call.id);
        }
    }
}
