//! When a judge can do without copying the state to try other orders, as it can for most calls.

use super::Reach;
use super::catch_up::Pursuit;
use crate::core::state::Activation;
use crate::*;

impl State {
    /// Whether a call that has just been entered is misuse in every order or in none, so that
    /// looking at its own effect, whenever that comes, finds all that [`State::hazards`] would.
    pub fn is_aloof(&self, call: &Call) -> bool {
        !self.is_delicate(call) && self.calls_near(call).all(|it| !self.may_clash(call, &it.call))
    }

    /// Takes the effect of a thread's innermost call and its return, with the progress that this
    /// implies, and gives the breaches of each. If some other order might explain the return
    /// better, it does nothing.
    pub fn conclude(
        &mut self,
        semantics: &Semantics,
        thread: Thread,
        reply: Reply,
    ) -> Option<[Vec<Breach>; 2]> {
        let call = &*self.current_call(thread)?.call;
        if !self.needs_no_help(semantics, call, reply) {
            return None;
        }
        let shows_progress = call.blocks()
            || call.info().is_some()
            || call.profiled().is_some()
            || !self.queued_frees.is_empty();
        let effect = self.step(semantics, &Step::TakeEffect(call.id)).breaches;
        let mut breaches = Vec::new();
        if shows_progress {
            let mut pursuit = Pursuit { state: self, semantics, breaches };
            pursuit.prepare_return(thread, reply);
            breaches = pursuit.breaches;
        }
        breaches.append(&mut self.step(semantics, &Step::Return(thread, reply)).breaches);
        Some([effect, breaches])
    }

    /// Whether a call's return is explained, if at all, by its own effect and no other pending step.
    fn needs_no_help(&self, semantics: &Semantics, call: &Call, reply: Reply) -> bool {
        let is_plain = match reply.answer {
            Answer::Created { reuses: Some(old) } => !self.is_valid(old),
            Answer::Number(number) => number >= 0,
            _ => true,
        };
        // A release can only free an address, or make a destructor due.
        let is_idle = |other: &Call| {
            other.function.operation() == Operation::Release || !self.call_may_enable(other)
        };
        // A match may have had to come first, in the APIs that have them.
        is_plain
            && call.function.api() == Api::OpenCl
            && reply.code == Code::SUCCESS
            && !semantics.overlooks(call, reply)
            && call.function.operation() != Operation::Build
            && self.calls_near(call).all(|it| it.result.is_some() || is_idle(&it.call))
            && !self.has_rival(semantics, call)
    }

    /// Whether some pending step and the call's effect [are rivals](State::are_rivals).
    pub(super) fn has_rival(&self, semantics: &Semantics, call: &Call) -> bool {
        let is_rival = |other: &Call| {
            self.disturbs(semantics, call, other) || self.disturbs(semantics, other, call)
        };
        call.subject().is_some_and(|it| self.builds.contains(&it))
            || self.calls_near(call).any(|it| it.result.is_none() && is_rival(&it.call))
    }

    /// Whether a call is misuse or not according to the progress of others, however unrelated.
    pub(super) fn is_delicate(&self, call: &Call) -> bool {
        let is_gate = |event| self.kind(event) == Some(Kind::UserEvent);
        !self.gates.is_empty()
            || !self.queued_frees.is_empty()
            || matches!(
                call.function,
                Function::SvmFree | Function::EnqueueSvmFree | Function::EnqueueUnmapMemObject
            )
            || call.ids(Param::After).any(is_gate)
    }

    /// Whether one of two calls could make the other misuse by coming first.
    pub(super) fn may_clash(&self, a: &Call, b: &Call) -> bool {
        let touches = |call: &Call, id: Id| {
            let launched = call.ids(Param::Kernel).flat_map(|kernel| self.arguments(kernel));
            call.mentioned().chain(launched).any(|it| it == id)
        };
        let harms = |call: &Call, other: &Call| match call.function.operation() {
            Operation::Release => call.subject().is_some_and(|id| touches(other, id)),
            // What it sets may be what another call releases, and a third launches.
            Operation::SetArgument => call.mentioned().any(|id| touches(other, id)),
            _ => self.is_delicate(call),
        };
        harms(a, b) || harms(b, a)
    }

    fn calls_near(&self, call: &Call) -> impl Iterator<Item = &Activation> {
        let (id, reach) = (call.id, Reach::of(call));
        let calls = self.activations().map(|(_, it)| it);
        calls.filter(move |it| it.reach.meets(reach) && it.id != id)
    }

    /// Ends the commands that are bound to end and of which no record can tell any more, so that
    /// a program that never waits does not fill the memory.
    pub fn shed(&mut self, semantics: &Semantics) {
        let is_pointer = |state: &State, id: Id| {
            let mut lineage = std::iter::successors(Some(id), |&id| state.parent(id));
            lineage.any(|id| state.kind(id) == Some(Kind::Svm))
        };
        for id in self.commands().collect::<Vec<_>>() {
            let Some((event, command)) = self.object(id).zip(self.command(id)) else { continue };
            let is_unwatched = !event.is_valid()
                && !self.has_callbacks(id)
                && !self.is_valid(id.mapping())
                && !command.uses.iter().any(|&used| is_pointer(self, used));
            let is_bound_to_end = command.flushed.is_some()
                && self.obstacle(id).is_none()
                && self.stuck_peer(id).is_none();
            if is_unwatched && is_bound_to_end {
                self.step(semantics, &Step::Advance(id, Stage::Complete));
            }
        }
    }
}
