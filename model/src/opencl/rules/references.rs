//! The application's references. The driver's own are the holds of `lifetimes.rs`.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn retain(self, call: &Call) -> Option<Due> {
        let object = self.proceed()?.object_mut(call.subject()?)?;
        if !object.kind.is_permanent() {
            object.references = object.references.saturating_add(1);
            object.recovered = false;
        }
        Some(Due::Success)
    }

    pub(crate) fn release(mut self, call: &Call) -> Option<Due> {
        self.go_on()?;
        let id = call.subject()?;
        let kind = self.kind(id)?;
        if kind.is_permanent() {
            return Some(Due::Success);
        }
        self.check_release_against_gates(call, id);
        self.check_release_against_build(id);
        let state = self.proceed()?;

        // Every release of a queue flushes it, not just the last.
        if kind == Kind::Queue {
            state.flush_queue(id, call, Rule::FlushOnQueueRelease);
        }
        state.object_mut(id)?.references -= 1;
        if !state.is_valid(id) {
            state.note_last_release(id);
        }
        state.opencl.maybe_unneeded.push(id);
        Some(Due::Success)
    }
}

impl State {
    /// Ends the application's claim on something that has no release function of its own.
    pub(crate) fn disown(&mut self, id: Id) {
        self.update(id, |object| object.references = 0);
        self.opencl.maybe_unneeded.push(id);
    }
}
