//! Misuse that some order of the pending steps would be, though the driver may have been lucky.

use super::catch_up::Pursuit;
use crate::*;

impl State {
    pub(crate) fn opencl_hazards(&self, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        let pending = self.pending_steps();
        let newest = Step::TakeEffect(newest);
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
            for &free in &opened.queued_frees {
                let mut pursuit =
                    Pursuit { state: opened.clone(), semantics, breaches: Vec::new() };
                pursuit.reach(free, Stage::Running, None);
                found.append(&mut pursuit.breaches);
                found.extend(pending.iter().flat_map(|step| alone(&pursuit.state, step)));
            }
        }
        found.retain(|breach| breach.rule.party() == Party::Application);
        found
    }
}
