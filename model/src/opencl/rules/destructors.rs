//! Destructor callbacks of memory objects, contexts and programs.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn set_destructor(mut self, call: &Call) -> Option<Due> {
        self.refuse_if(!call.flag(Param::Notify), Code::INVALID_VALUE, Rule::CallbackArguments);
        let state = self.proceed()?;

        let id = call.subject()?;
        let object = state.object_mut(id)?;
        object.destructors.push(call.id);
        let trigger = Trigger::Deletion(object.kind);
        state.register(call, id, trigger);
        Some(Due::Success)
    }
}

impl Machine<'_> {
    pub(crate) fn begin_destructor(&mut self, callback: Id, id: Id) {
        let Some(object) = self.object(id) else { return };
        let mut waiting =
            object.destructors.iter().filter(|&other| self.opencl.callbacks.contains(other));
        let newest = *waiting.next_back().unwrap_or(&callback);
        let (dying, running) = (object.dying, self.running_destructor(id));

        if !dying {
            self.check_deletable(id);
        }
        require!(self, Rule::DestructorReverseOrder, id, callback == newest,
            seen: "{callback} ran before {newest}, which was registered on {id} after it",
            allowed: "{newest} first");
        let other = running.unwrap_or(callback);
        require!(self, Rule::DestructorNoOverlap, id, running.is_none(),
            seen: "{callback} began while {other} was running", allowed: "one at a time");

        self.update(id, |object| object.dying = true);
        if self.kind(id) == Some(Kind::Context) {
            self.close_error_callback(id);
        }
    }

    /// The object is deleted when its last destructor callback returns.
    pub(crate) fn end_destructor(&mut self, callback: Id, id: Id) {
        let Some(object) = self.object_mut(id) else { return };
        object.destructors.retain(|&other| other != callback);
        // If the driver destroyed a valid object, the application is not wrong to go on using it.
        if object.destructors.is_empty() && !object.is_valid() {
            self.remove(id);
        }
    }

    pub(crate) fn owe_deletion(&self, id: Id, owed: &mut Vec<Obligation>) {
        let Some(object) = self.object(id) else { return };
        if !(object.dying || self.is_unneeded(id)) || self.running_destructor(id).is_some() {
            return;
        }
        let rule = if object.dying {
            Rule::DestructorEventually
        } else if object.has_unset_event {
            Rule::ContextDespiteUnsetEvents
        } else if self.may_linger(id) {
            Rule::DestructorDespiteEvents
        } else if self.is_kernel_argument(id) {
            Rule::ArgumentsNotRetained
        } else {
            Rule::DestructorEventually
        };
        match object.destructors.last() {
            Some(&newest) => self.owe(owed, rule, Owed::Callback(newest)),
            None => self.owe(owed, rule, Owed::Hidden(Step::Delete(id))),
        }
    }
}
