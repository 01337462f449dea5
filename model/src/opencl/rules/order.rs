//! The order that a queue puts on its commands.
//!
//! A program's threads may share a queue and enqueue thousands of commands side by side. Rather
//! than try every order of those, the model leaves two commands *unordered* if each enqueue began
//! before the other took effect. Neither then need wait for the other, though either may.

use crate::core::machine::Machine;
use crate::core::state::Activation;
use crate::*;
use std::collections::BTreeSet;

impl Machine<'_> {
    pub(crate) fn horizon_at_entry(&self, call: &Call) -> Option<u64> {
        let is_loose =
            self.semantics.is_for_program() && call.function.operation() == Operation::Enqueue;
        Some(self.queue(call.subject().filter(|_| is_loose)?)?.enqueued)
    }

    /// Puts a call's command after the queue's first `horizon`, and gives what it must wait for.
    pub(crate) fn line_up(
        &mut self,
        call: &Call,
        queue: Id,
        horizon: u64,
    ) -> Option<Vec<(Id, Rule)>> {
        use Function::*;
        let line = self.queue(queue)?;
        let is_barrier = matches!(
            call.function,
            EnqueueBarrierWithWaitList | EnqueueBarrier | EnqueueWaitForEvents
        );
        let is_marker =
            is_barrier || matches!(call.function, EnqueueMarkerWithWaitList | EnqueueMarker);
        let is_earlier = |&id: &Id| {
            horizon == line.enqueued || self.command(id).is_some_and(|it| it.place < horizon)
        };

        let mut prerequisites: Vec<(Id, Rule)> =
            call.ids(Param::After).map(|event| (event, Rule::CommandWaitsForList)).collect();
        if is_marker && !line.in_order && prerequisites.is_empty() && !call.flag(Param::Unseen) {
            let earlier = self.users(queue).filter(is_earlier);
            prerequisites.extend(earlier.map(|it| (it, Rule::MarkerWaitsForEarlier)));
        }

        // A fence that came too late to bind this command stands for the ones behind it.
        let rule = if line.in_order { Rule::QueueInOrder } else { Rule::BarrierHoldsLater };
        let (mut fences, mut seen) = (line.fences.clone(), BTreeSet::new());
        while let Some(fence) = fences.pop() {
            if is_earlier(&fence) {
                prerequisites.push((fence, rule));
            } else {
                let behind = self.prerequisites(fence).filter(|it| it.1 == rule).map(|it| it.0);
                fences.extend(behind.filter(|&it| seen.insert(it)));
            }
        }

        let mut fences = line.fences.clone();
        if line.in_order || is_barrier {
            fences.retain(|fence| !is_earlier(fence));
            fences.push(call.id);
        }
        let line = self.queue_mut(queue)?;
        line.fences = fences;
        line.tangled |= horizon < line.enqueued;
        line.enqueued += 1;
        Some(prerequisites)
    }
}

impl State {
    /// Lets a drained queue count from nought again, so that a loop can come back to its state.
    pub(crate) fn rewind(&mut self, queue: Id) {
        let is_lining_up =
            |(_, it): (_, &Activation)| it.result.is_none() && it.call.subject() == Some(queue);
        if self.queue(queue).is_some_and(|it| it.fences.is_empty())
            && self.users(queue).next().is_none()
            && !self.activations().any(is_lining_up)
            && let Some(queue) = self.queue_mut(queue)
        {
            (queue.enqueued, queue.tangled) = (0, false);
        }
    }

    /// Whether nothing shows which of two commands their queue took first.
    pub(crate) fn are_unordered(&self, a: Id, b: Id) -> bool {
        let overlap = self.command(a).zip(self.command(b));
        a != b && overlap.is_some_and(|(a, b)| a.place >= b.horizon && b.place >= a.horizon)
    }

    /// A command that may be ahead of this one, and may never end.
    pub(crate) fn stuck_peer(&self, id: Id) -> Option<Id> {
        let queue = self.parent(id).filter(|&it| self.queue(it).is_some_and(|it| it.tangled))?;
        let is_foreign = |&(other, _): &(Id, Id)| other != queue;
        if self.gates.is_empty() && !self.unflushed.keys().any(is_foreign) {
            return None;
        }
        let is_stuck = |&event: &Id| match self.command(event) {
            Some(command) => command.flushed.is_none() && self.parent(event) != Some(queue),
            None => true,
        };
        let mut peers = self.users(queue).filter(|&other| self.are_unordered(id, other));
        peers.find(|&peer| self.waited_for([peer]).iter().any(is_stuck))
    }
}
