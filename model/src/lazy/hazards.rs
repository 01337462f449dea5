//! Misuse that some order of the pending steps would be, though the driver may have been lucky.

use super::catch_up::Pursuit;
use crate::*;
use std::collections::BTreeSet;

impl State {
    pub(crate) fn opencl_hazards(&self, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        if !semantics.is_for_program() {
            return self.hazards_of_pending(semantics, newest);
        }
        // Taking a wait's effect at its entry was a choice. It needs its handles all the same.
        let mut reopened = self.clone();
        for (_, wait) in self.activations().filter(|(_, it)| it.call.function.acts_at_entry()) {
            reopened.expect(wait.id, None);
        }
        reopened.hazards_of_pending(semantics, newest)
    }

    fn hazards_of_pending(&self, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        let mut pending = self.pending_steps();
        let newest = Step::TakeEffect(newest);
        // The work below is quadratic, and a program may have hundreds of threads.
        if let Some(call) = self.call_of(&newest).filter(|&it| !self.is_delicate(it)) {
            let bears_on = |it: &Call| it.id == call.id || self.may_clash(call, it);
            pending.retain(|step| self.call_of(step).is_none_or(bears_on));
        }
        let is = |step: &Step, operations: &[Operation]| {
            self.call_of(step).is_some_and(|it| operations.contains(&it.function.operation()))
        };
        let harms = |step: &Step| {
            use Operation::*;
            is(step, &[Release, SvmFree, Enqueue, SetArgument])
        };
        let alone = |state: &State, step: &Step| state.clone().step(semantics, step).breaches;

        let mut found = Vec::new();
        for victim in pending.iter().filter(|&step| *step == newest || harms(&newest)) {
            found.extend(alone(self, victim));
            let mut state = self.clone();
            for culprit in pending.iter().filter(|&step| step != victim && harms(step)) {
                found.extend(state.step(semantics, culprit).breaches);
                found.extend(alone(&state, victim));
            }
        }

        // A queued free runs as soon as it may, whatever else still uses the allocation.
        let frees = self.call_of(&newest).is_some_and(|it| it.function == Function::EnqueueSvmFree);
        if frees || !self.queued_frees.is_empty() {
            let mut opened = self.clone();
            for step in &pending {
                if is(step, &[Operation::SetUserEventStatus, Operation::Enqueue]) {
                    opened.step(semantics, step);
                }
            }
            let calls: Vec<&Call> = pending.iter().filter_map(|it| self.call_of(it)).collect();
            for free in opened.frees_at_stake(&calls) {
                let mut pursuit =
                    Pursuit { state: &mut opened.clone(), semantics, breaches: Vec::new() };
                pursuit.reach(free, Stage::Running, None);
                found.append(&mut pursuit.breaches);
                found.extend(pending.iter().flat_map(|step| alone(pursuit.state, step)));
            }
        }
        found.retain(|breach| breach.rule.party() == Party::Application);
        found
    }

    /// The queued frees that these calls could make misuse, or fall foul of. Running a free means
    /// running its whole queue, which may be long.
    fn frees_at_stake(&self, calls: &[&Call]) -> BTreeSet<Id> {
        if calls.iter().any(|call| call.function.operation() == Operation::SetUserEventStatus) {
            return self.queued_frees.keys().copied().collect();
        }
        let mut frees = BTreeSet::new();
        for call in calls {
            let launched = call.ids(Param::Kernel).flat_map(|kernel| self.arguments(kernel));
            let lineage = |id| std::iter::successors(Some(id), |&id| self.parent(id));
            let touched = call.mentioned().chain(launched).flat_map(lineage);
            let allocations = touched.filter(|&id| self.kind(id) == Some(Kind::Svm));
            let holders = allocations.flat_map(|id| self.holders(id));
            frees.extend(holders.filter(|&free| {
                self.queued_frees.contains(&free)
                    && !(free == call.id && self.is_plainly_last(free))
            }));
        }
        frees
    }

    /// Whether all that rests on a free's allocations is among the last commands that it waits for.
    fn is_plainly_last(&self, free: Id) -> bool {
        const LOOK_BACK: usize = 64;
        let mut earlier = vec![free];
        for next in 0..LOOK_BACK {
            let Some(&id) = earlier.get(next) else { break };
            earlier.extend(self.prerequisites(id).map(|(it, _)| it));
        }
        let is_done_first =
            |id| id == free || (earlier.contains(&id) && !self.queued_frees.contains(&id));
        let frees = self.command(free).map_or(&[][..], |command| &command.frees);
        frees.iter().enumerate().all(|(index, &id)| {
            !frees[..index].contains(&id)
                && self.is_valid(id)
                && self.holders(id).all(is_done_first)
        })
    }
}
