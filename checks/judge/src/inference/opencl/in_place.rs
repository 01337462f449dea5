//! The commonest records, taken without copying the state. Each method gives what the general path
//! would, or says that it cannot.

use super::catch_up::CatchUp;
use super::digests::Digest;
use crate::inference::Hypothesis;
use tenure_model::opencl::Trigger;
use tenure_model::*;

impl Hypothesis {
    /// Takes the effect of a thread's innermost call and its return, with the progress that this
    /// implies. If some other order might explain the return better, it does nothing.
    pub(in crate::inference) fn return_in_place(
        &mut self,
        semantics: &Semantics,
        thread: Thread,
        reply: Reply,
    ) -> Option<Vec<Breach>> {
        let call = &*self.current_call(thread)?.call;
        if !self.needs_no_other_step(semantics, call, reply) {
            return None;
        }
        let shows_progress = call.blocks()
            || call.info().is_some()
            || call.function.operation() == Operation::Profile
            || !self.opencl.queued_frees.is_empty();
        // The application's breaches were found as hazards, when the call was entered.
        self.step(semantics, &Step::TakeEffect(call.id));
        let mut catch_up = CatchUp::new(self, semantics);
        if shows_progress {
            catch_up.prepare_return(thread, reply);
        }
        let mut breaches = catch_up.breaches;
        breaches.append(&mut self.step(semantics, &Step::Return(thread, reply)));
        Some(breaches)
    }

    /// Whether a call's return is explained, if at all, by its own effect and no other pending step.
    fn needs_no_other_step(&self, semantics: &Semantics, call: &Call, reply: Reply) -> bool {
        let is_plain = match reply.answer {
            Answer::Created { reuses: Some(old) } => !self.is_valid(old),
            Answer::Number(number) => number >= 0,
            _ => true,
        };
        // A release can only free an address, or make a destructor due.
        let own = self.digest(call);
        let is_idle = |other: &Digest| {
            other.call.function.operation() == Operation::Release
                || !(own.is_near(other) && self.call_may_enable(other) && self.is_pending(other))
        };
        is_plain
            && reply.code == Code::SUCCESS
            && !semantics.unknown_argument_explains(call, reply)
            && call.built().is_none()
            && self.digests_beside(call).all(is_idle)
            && !self.has_dependent_step(semantics, call)
    }

    /// Begins a callback if that breaks no rule. If it gives `None`, its changes must be undone.
    pub(in crate::inference) fn call_back_in_place(
        &mut self,
        semantics: &Semantics,
        visible: &Step,
    ) -> Option<()> {
        let &Step::BeginCallback { callback: id, status, .. } = visible else { return None };
        let &callback = self.opencl.callbacks.get(&id)?;
        let object = self.object(callback.object);
        let is_in_use = object.is_some_and(|object| object.is_valid() && !object.dying);
        if matches!(callback.trigger, Trigger::Deletion(_)) && is_in_use {
            let release = self.sole_release_of(semantics, callback.object)?;
            self.step(semantics, &Step::TakeEffect(release));
        }
        let mut catch_up = CatchUp::new(self, semantics);
        let is_plain =
            catch_up.prepare_callback(id, status).is_empty() && catch_up.breaches.is_empty();
        (is_plain && self.step(semantics, visible).is_empty()).then_some(())
    }

    /// The one call on an object that has yet to take effect, if it is an independent release.
    fn sole_release_of(&self, semantics: &Semantics, id: Id) -> Option<Id> {
        let mut pending = self.calls_on(id).filter(|(_, open)| open.result.is_none());
        let call = &*pending.next()?.1.call;
        let is_sole = pending.next().is_none() && call.function.operation() == Operation::Release;
        (is_sole && !self.has_dependent_step(semantics, call)).then_some(call.id)
    }
}
