//! The order that a queue puts on its commands.
//!
//! Threads may share a queue and enqueue thousands of commands side by side. Where the semantics
//! ask for it, the model does not choose an order for calls that overlap. It keeps their partial
//! order: a command comes *before* a call only if its enqueue took effect before that call was
//! entered. Of two commands that are unordered, neither need wait for the other, though either may.

use crate::opencl::Past;
use crate::*;
use std::collections::BTreeSet;

impl State {
    /// The other calls in progress whose order against this enqueue makes a difference to its queue.
    pub(crate) fn calls_overlapping(&self, enqueue: &Call, queue: Id) -> Vec<Id> {
        let concerns_queue = |call: &&Call| match call.function.operation() {
            Operation::Enqueue => call.id != enqueue.id && self.queue_of(call) == Some(queue),
            Operation::Flush | Operation::Finish | Operation::Release => {
                call.subject() == Some(queue)
            }
            Operation::Wait => call.ids(Param::Events).any(|id| self.parent(id) == Some(queue)),
            _ => false,
        };
        self.pending_calls().filter(concerns_queue).map(|call| call.id).collect()
    }

    /// Whether an unfinished command was surely in its queue when a call took effect.
    pub(crate) fn is_before(&self, command: Id, call: Id) -> bool {
        self.command(command).is_some_and(|command| !command.overlapped.contains(&call))
    }

    /// What a call's command must wait for.
    pub(crate) fn prerequisites_of(&self, call: &Call, queue: Id) -> Option<Vec<(Id, Rule)>> {
        let line = self.queue(queue)?;
        let is_earlier = |&id: &Id| !line.has_overlaps || self.is_before(id, call.id);

        let mut prerequisites: Vec<(Id, Rule)> =
            call.ids(Param::After).map(|event| (event, Rule::CommandWaitsForList)).collect();
        let waits_for_all = call.function.has(Effect::Marker)
            && prerequisites.is_empty()
            && !call.flag(Param::Unseen);
        if waits_for_all && !line.in_order {
            let earlier = self.users(queue).filter(is_earlier);
            prerequisites.extend(earlier.map(|id| (id, Rule::MarkerWaitsForEarlier)));
        }

        // A fence that came too late to bind this command stands for the ones behind it.
        let rule = if line.in_order { Rule::QueueInOrder } else { Rule::BarrierHoldsLater };
        let (mut fences, mut seen) = (line.fences.clone(), BTreeSet::new());
        while let Some(fence) = fences.pop() {
            if is_earlier(&fence) {
                prerequisites.push((fence, rule));
            } else {
                let behind = self.prerequisites(fence).filter(|&(_, own)| own == rule);
                fences.extend(behind.map(|(id, _)| id).filter(|&id| seen.insert(id)));
            }
        }
        Some(prerequisites)
    }

    /// Gives a call's command its place, and makes it one that later ones wait for.
    pub(crate) fn line_up(&mut self, call: &Call, queue: Id, overlaps: bool) -> Option<()> {
        let line = self.queue(queue)?;
        let mut fences = line.fences.clone();
        if line.in_order || call.function.has(Effect::Barrier) {
            fences.retain(|&mut fence| line.has_overlaps && !self.is_before(fence, call.id));
            fences.push(call.id);
        }
        let line = self.queue_mut(queue)?;
        line.fences = fences;
        line.enqueued += 1;
        line.has_overlaps |= overlaps;
        Some(())
    }

    /// All that comes before a command with these prerequisites.
    pub(crate) fn past_of(&self, queue: Id, prerequisites: &[(Id, Rule)]) -> Past {
        if !self.has_claims() {
            return Past::default();
        }
        let (mut stretches, mut is_partial) = (Vec::new(), false);
        for &(id, rule) in prerequisites {
            let Some((theirs, earlier)) = self.parent(id).zip(self.command(id)) else { continue };
            let in_order = self.queue(theirs).is_some_and(|line| line.in_order);
            let first =
                if in_order || rule == Rule::MarkerWaitsForEarlier { 0 } else { earlier.place };
            stretches.extend(
                (!in_order || theirs != queue).then_some((theirs, first..earlier.place + 1)),
            );
            stretches
                .extend(earlier.past.stretches().filter(|&(other, _)| self.queue(other).is_some()));
            is_partial |= earlier.past.is_partial;
        }
        Past::new(stretches, is_partial)
    }

    /// Whether nothing shows which of two unfinished commands their queue took first.
    pub fn are_unordered(&self, a: Id, b: Id) -> bool {
        let both = self.command(a).zip(self.command(b));
        both.is_some_and(|(one, other)| {
            one.overlapped.contains(&b) || other.overlapped.contains(&a)
        })
    }

    /// A command that may be ahead of this one, and may never end.
    pub fn stuck_peer(&self, id: Id) -> Option<Id> {
        let queue = self.parent(id)?;
        let is_foreign = |&(other, _): &(Id, Id)| other != queue;
        if !self.queue(queue)?.has_overlaps
            || self.event(id)?.has_reached(Stage::Running)
            || (self.opencl.gates.is_empty() && !self.opencl.unflushed.keys().any(is_foreign))
        {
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
