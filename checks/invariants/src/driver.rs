//! The arbitrary driver: it tries everything, and leaves it to the model to say no.

use crate::world::{Ruling, Setting, World};
use crate::{Invariant, Violation};
use tenure_model::{Activity, Id, Owed, Rule, Scope, Step, Thread};

/// The status of a failed command, wherever the model admits any.
pub(crate) const FAILURE: i32 = -5;

pub(crate) fn returns(world: &World, setting: &Setting, thread: Thread) -> Vec<Step> {
    let replies = world.model.replies(&setting.semantics, thread, &[FAILURE]);
    replies.into_iter().map(|reply| Step::Return(thread, reply)).collect()
}

/// The model's own candidates. With `any_thread`, callbacks may borrow every thread.
pub(crate) fn candidates(world: &World, setting: &Setting, any_thread: bool) -> Vec<Step> {
    let mut steps = world.model.hidden_steps(&setting.semantics);
    // Giving up on a context ends a run, and changes nothing.
    steps.retain(|step| !matches!(step, Step::Abandon(_)));
    for (thread, activity) in world.model.activities() {
        match activity {
            Activity::Call(_) => steps.extend(returns(world, setting, thread)),
            _ => steps.push(Step::EndCallback(thread)),
        }
    }
    steps.extend(world.model.callback_starts(&setting.semantics, &[FAILURE], &|_| any_thread));
    steps
}

/// Deleting each object and calling each callback that there has ever been. The model's candidates
/// leave out most of these, which would hide a missing guard.
pub(crate) fn unprompted_steps(world: &World) -> impl Iterator<Item = Step> {
    let ledger = &world.monitor.ledger;
    let call_back = |&callback| Step::BeginCallback {
        thread: Thread::Spare(callback),
        callback,
        handle: None,
        status: None,
    };
    ledger.objects.keys().map(|&id| Step::Delete(id)).chain(ledger.callbacks.keys().map(call_back))
}

/// Checks that the driver is allowed to meet each of its obligations, and counts them.
pub(crate) fn check_obligations(world: &World, setting: &Setting) -> Result<usize, Violation> {
    let obligations = world.model.obligations(&setting.semantics);
    world.check_obligations_remain(setting, &obligations)?;
    if obligations.is_empty() {
        return Ok(0);
    }
    let steps = candidates(world, setting, false);
    let is_allowed = |step: &Step| {
        let report = world.model.clone().step(&setting.semantics, step);
        !matches!(Ruling::of(&report), Ruling::Forbidden(_))
    };
    obligations.iter().try_for_each(|obligation| {
        let meets = |step: &&Step| match (&obligation.owed, *step) {
            (Owed::Callback(owed), Step::BeginCallback { callback, .. }) => owed == callback,
            (Owed::Return(owed), Step::Return(thread, _)) => {
                matches!(world.model.activity(*thread), Some(Activity::Call(call)) if call.id == *owed)
            }
            (Owed::Hidden(owed), step) => owed == step,
            _ => false,
        };
        let can_be_met = steps.iter().filter(meets).any(is_allowed)
            || matches!(obligation.owed, Owed::Callback(id) if waits_for_thread(world, setting, id));
        Invariant::DutiesCanBeMet.require(can_be_met, || {
            format!("{} requires {:?}, which is not allowed", obligation.rule, obligation.owed)
        })
    })?;
    Ok(obligations.len())
}

/// Whether a callback can begin once another has returned from the thread of its queue.
fn waits_for_thread(world: &World, setting: &Setting, id: Id) -> bool {
    let (semantics, mut state) = (&setting.semantics, world.model.clone());
    let event = state.opencl.callbacks.get(&id).map(|callback| callback.object);
    let Some(queue) = event.and_then(|event| state.parent(event)) else { return false };
    state.step(semantics, &Step::EndCallback(Thread::OfQueue(queue)));
    let starts = state.callback_starts_in(semantics, Scope::of(id), &[FAILURE], &|_| false);
    semantics.binds(Rule::QueueThread)
        && starts.iter().any(|start| {
            !matches!(Ruling::of(&state.clone().step(semantics, start)), Ruling::Forbidden(_))
        })
}
