//! A judge's commonest work, done without copying the state. Each method gives what the general
//! one would, or says that it cannot.

use super::catch_up::Pursuit;
use crate::core::state::Trigger;
use crate::*;

impl State {
    /// What [`State::hazards`] gives for the call that has just been entered, if no other
    /// call bears on that.
    #[doc(hidden)]
    pub fn own_hazards(&mut self, semantics: &Semantics, newest: Id) -> Option<Vec<Breach>> {
        let call = &self.activation(newest)?.1.call;
        let is_alone = match call.function.api() {
            Api::OpenCl => !semantics.is_for_program() && self.is_aloof(call),
            _ => self.pending_calls().count() == 1,
        };
        let guard = |state: &mut State| state.guard(semantics, newest);
        let mut breaches = is_alone.then(|| self.try_out(guard, |_| false))?;
        breaches.retain(|breach| breach.rule.party() == Party::Application);
        Some(breaches)
    }

    /// Takes a visible step if there is plainly one way to explain it, and that breaks no rule.
    #[doc(hidden)]
    pub fn observe_plainly(&mut self, semantics: &Semantics, visible: &Step) -> bool {
        let observe = |state: &mut State| match semantics.version().api() {
            Api::OpenCl => state.call_back_plainly(semantics, visible),
            _ => state.answer_plainly(semantics, visible),
        };
        self.try_out(observe, Option::is_some).is_some()
    }

    fn call_back_plainly(&mut self, semantics: &Semantics, visible: &Step) -> Option<()> {
        let &Step::BeginCallback { callback: id, status, .. } = visible else { return None };
        let &callback = self.callbacks.get(&id)?;
        let is_in_use = self.object(callback.object).is_some_and(|it| it.is_valid() && !it.dying);
        if matches!(callback.trigger, Trigger::Deletion(_)) && is_in_use {
            let release = self.sole_release_of(semantics, callback.object)?;
            self.step(semantics, &Step::TakeEffect(release));
        }
        let mut pursuit = Pursuit { state: self, semantics, breaches: Vec::new() };
        let is_plain =
            pursuit.prepare_callback(id, status).is_empty() && pursuit.breaches.is_empty();
        is_plain.then(|| self.step_blamelessly(semantics, visible))?
    }

    /// The one call on an object that has yet to take effect, if it is a release and has no rival.
    fn sole_release_of(&self, semantics: &Semantics, id: Id) -> Option<Id> {
        let mut pending = self.calls_on(id).map(|(_, it)| it).filter(|it| it.result.is_none());
        let call = &*pending.next()?.call;
        let is_sole = pending.next().is_none() && call.function.operation() == Operation::Release;
        (is_sole && !self.has_rival(semantics, call)).then_some(call.id)
    }

    /// In the APIs that have datagrams, a call that succeeds has taken effect.
    fn answer_plainly(&mut self, semantics: &Semantics, visible: &Step) -> Option<()> {
        if let Step::Return(thread, reply) = *visible
            && let Some(own) = self.current_call(thread).filter(|it| it.result.is_none())
        {
            let effect = Step::TakeEffect(own.id);
            // With no other call to order it against, libfabric's search would try only this.
            let is_only_way = reply.code == Code::SUCCESS
                && own.call.function.api() == Api::Fabric
                && self.pending_calls().count() == 1;
            is_only_way.then(|| self.step_blamelessly(semantics, &effect))??;
        }
        self.step_blamelessly(semantics, visible)
    }

    fn step_blamelessly(&mut self, semantics: &Semantics, step: &Step) -> Option<()> {
        self.step(semantics, step).breaches.is_empty().then_some(())
    }
}
