//! User events, and what the application must not release while one holds commands back.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn set_user_event_status(mut self, call: &Call) -> Option<Due> {
        let status = call.number(Param::Status).unwrap_or(0);
        let kind = call.subject().and_then(|id| self.kind(id));
        let set = kind == Some(Kind::UserEvent) && self.has_ended(call.subject()?);
        self.refuse_if(kind == Some(Kind::Event), Code::INVALID_EVENT, Rule::UserEventArguments);
        self.refuse_if(status > 0, Code::INVALID_VALUE, Rule::UserEventArguments);
        self.refuse_if(set, Code::INVALID_OPERATION, Rule::UserEventSetOnce);
        self.go_on()?;
        let id = call.subject()?;
        if status == 0 {
            self.check_commands_behind(id);
        }
        let state = self.proceed()?;

        let event = state.event_mut(id)?;
        match status {
            0 => event.stage = Stage::Complete,
            _ => event.failure = Some(Failure::Code(status)),
        }
        if state.opencl.gates.remove(&id).is_some() && status < 0 {
            state.spoil(id);
        }
        state.free_commands_behind(id, |_, _, _| {});
        Some(Due::Success)
    }

    pub(crate) fn check_release_against_gates(&mut self, call: &Call, id: Id) {
        let function = call.function;
        let Some(object) = self.object(id) else { return };
        let is_last = object.references == 1;
        if object.kind.class() == Class::Event {
            let stranded = is_last && self.opencl.gates.contains(&id);
            require!(self, Rule::UserEventNeverSet, id, !stranded,
                seen: "the last reference to {id} was released while commands wait for it to be set",
                allowed: "clSetUserEventStatus first");
            return;
        }

        let Some(any_gate) = self.opencl.gates.first() else { return };
        let mut ahead = self.waited_for(self.users(id)).into_iter();
        match ahead.find(|event| is_last && self.opencl.gates.contains(event)) {
            Some(gate) => require!(self, Rule::ReleaseWhileGated, id, false,
                seen: "{function} released {id}, which a command that waits for {gate} uses",
                allowed: "setting {gate} first"),
            None => require!(self, Rule::ReleaseWhileAwaited, id, false,
                seen: "{function} released {id} while a command waits for {any_gate}",
                allowed: "setting {any_gate} first"),
        };
    }
}

impl State {
    pub(crate) fn note_wait_list(&mut self, call: &Call) {
        for event in call.ids(Param::After) {
            if self.has_failed(event) {
                self.spoil(event);
            } else if self.kind(event) == Some(Kind::UserEvent) && !self.has_ended(event) {
                self.opencl.gates.add(event);
            }
        }
    }

    /// A user event that is released unset never completes, which its deletion is said to need.
    pub(crate) fn note_last_release(&mut self, id: Id) {
        if self.kind(id) == Some(Kind::UserEvent)
            && !self.has_ended(id)
            && let Some(context) = self.context_of(id)
        {
            self.update(context, |context| context.has_unset_event = true);
            // Whatever is released behind a gate that can never open is part of that one fault.
            self.opencl.gates.remove(&id);
        }
    }

    /// Whether a call may release the last hold on a context that has such an event.
    pub(crate) fn may_await_unset_event(&self, call: &Call, context: Option<Id>) -> bool {
        let own = u32::from(call.function == Function::ReleaseContext);
        let is_ending = |object: &Object| object.has_unset_event && object.references <= own;
        call.function.operation() == Operation::Release
            && context.and_then(|id| self.object(id)).is_some_and(is_ending)
    }
}
