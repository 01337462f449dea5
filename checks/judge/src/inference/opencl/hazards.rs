//! Misuse that some order of the pending steps would be, though the driver may have been lucky.

use super::catch_up::CatchUp;
use super::digests::Digest;
use crate::inference::Hypothesis;
use crate::inference::dependence::{Stake, footprint};
use std::collections::BTreeSet;
use tenure_model::*;

impl Hypothesis {
    /// Whether a call that has just been entered is misuse in every order or in none, so that its
    /// own guards find all that there is to find.
    pub fn is_isolated(&self, semantics: &Semantics, call: &Call) -> bool {
        let own = self.digest(call);
        !self.needs_progress(own)
            && self.digests_beside(call).all(|other| !self.may_clash(semantics, own, other))
    }

    /// Whether a call is misuse or not according to the progress of commands, however unrelated.
    fn needs_progress(&self, call: &Digest) -> bool {
        !self.opencl.gates.is_empty() || !self.opencl.queued_frees.is_empty() || call.needs_progress
    }

    /// Whether one of two calls could make the other misuse by coming first, given that the first
    /// does not [need progress](Self::needs_progress).
    fn may_clash(&self, semantics: &Semantics, a: &Digest, b: &Digest) -> bool {
        let conflict = || {
            let [one, other] = [a, b].map(|digest| footprint(self, semantics, &digest.call));
            one.conflicts(&other, |resource| Stake::of(resource).includes_misuse())
        };
        b.needs_progress
            || a.may_conflict(b) && conflict()
            || a.may_share_bytes(b, self) && self.may_contend(&a.call, &b.call)
    }

    pub(in crate::inference) fn hazards_of_pending(
        &self,
        semantics: &Semantics,
        newest: Id,
    ) -> Vec<Breach> {
        let mut pending = self.pending_steps();
        let newest = Step::TakeEffect(newest);
        // The work below is quadratic, and a program may have hundreds of threads.
        let digest = self.call_of(&newest).map(|call| self.digest(call));
        if let Some(own) = digest.filter(|own| !self.needs_progress(own)) {
            let bears_on = |other: &Call| {
                other.id == own.call.id || self.may_clash(semantics, own, self.digest(other))
            };
            pending.retain(|step| self.call_of(step).is_none_or(bears_on));
        }
        let is = |step: &Step, operations: &[Operation]| {
            self.call_of(step).is_some_and(|call| operations.contains(&call.function.operation()))
        };
        let harms = |step: &Step| self.call_of(step).is_some_and(|call| self.digest(call).can_harm);
        let alone = |state: &State, step: &Step| state.clone().step(semantics, step).breaches;

        let mut found = Vec::new();
        for victim in pending.iter().filter(|&step| *step == newest || harms(&newest)) {
            found.extend(alone(self, victim));
            let mut state = self.state.clone();
            for culprit in pending.iter().filter(|&step| step != victim && harms(step)) {
                found.extend(state.step(semantics, culprit).breaches);
                found.extend(alone(&state, victim));
            }
        }

        // A queued free runs as soon as it may, whatever else still uses the allocation.
        let frees = self.call_of(&newest).is_some_and(|call| call.function.has(Effect::Frees));
        if frees || !self.opencl.queued_frees.is_empty() {
            let mut opened = self.clone();
            for step in &pending {
                if is(step, &[Operation::SetUserEventStatus, Operation::Enqueue]) {
                    opened.step(semantics, step);
                }
            }
            let calls: Vec<&Call> = pending.iter().filter_map(|step| self.call_of(step)).collect();
            for free in opened.frees_at_stake(&calls) {
                let mut fork = opened.clone();
                let mut catch_up = CatchUp::new(&mut fork, semantics);
                catch_up.reach(free, Stage::Running, None);
                found.append(&mut catch_up.breaches);
                found.extend(pending.iter().flat_map(|step| alone(catch_up.state, step)));
            }
        }
        found
    }

    /// The queued frees that these calls could make misuse, or fall foul of. Running a free means
    /// running its whole queue, which may be long.
    fn frees_at_stake(&self, calls: &[&Call]) -> BTreeSet<Id> {
        if calls.iter().any(|call| call.function.operation() == Operation::SetUserEventStatus) {
            return self.opencl.queued_frees.keys().copied().collect();
        }
        let mut frees = BTreeSet::new();
        for call in calls {
            let touched = self.operands(call).flat_map(|id| self.lineage(id));
            let allocations = touched.filter(|&id| self.kind(id) == Some(Kind::Svm));
            let holders = allocations.flat_map(|id| self.holders(id));
            frees.extend(holders.filter(|&free| {
                self.opencl.queued_frees.contains(&free)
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
            earlier.extend(self.prerequisites(id).map(|(other, _)| other));
        }
        let is_done_first =
            |id| id == free || (earlier.contains(&id) && !self.opencl.queued_frees.contains(&id));
        let frees = self.command(free).map_or(&[][..], |command| &command.frees);
        frees.iter().enumerate().all(|(index, &id)| {
            !frees[..index].contains(&id)
                && self.is_valid(id)
                && self.holders(id).all(is_done_first)
        })
    }
}
