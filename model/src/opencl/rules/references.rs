//! The application's references. The driver's own are the holds of `deletion.rs`.

use crate::core::machine::Machine;
use crate::core::state::Expected;
use crate::*;

impl Machine<'_> {
    pub(crate) fn retain(&mut self, call: &Call) -> Option<Expected> {
        self.proceed_to_effect()?;
        let object = self.object_mut(call.subject()?)?;
        if !object.kind.is_permanent() {
            object.references = object.references.saturating_add(1);
            object.recovered = false;
        }
        Some(Expected::Success)
    }

    pub(crate) fn release(&mut self, call: &Call) -> Option<Expected> {
        self.proceed()?;
        let id = call.subject()?;
        let kind = self.kind(id)?;
        if kind.is_permanent() {
            return Some(Expected::Success);
        }
        self.check_release_against_gates(call, id);
        self.check_release_against_build(id);
        self.proceed_to_effect()?;

        // Every release of a queue flushes it, not just the last.
        if kind == Kind::Queue {
            self.flush_queue(id, Rule::FlushOnQueueRelease);
        }
        self.object_mut(id)?.references -= 1;
        if !self.is_valid(id) {
            self.note_last_release(id);
        }
        self.loosened.push(id);
        Some(Expected::Success)
    }

    /// Ends the application's claim on something that has no release function of its own.
    pub(crate) fn disown(&mut self, id: Id) {
        self.update(id, |object| object.references = 0);
        self.loosened.push(id);
    }
}
