//! The calls that reap on the application's thread, and when they return.

use super::{handles, nics, reaping};
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::gni::state::{Layer, Reaper, Task};
use crate::*;

/// What a poll returns for a failed post whose callback it skips: `-FI_EIO`.
const SKIPPED: Code = Code(-Code::FI_EIO.0);

pub(crate) fn poll(mut m: Guards, call: &Call) -> Option<Due> {
    let nic = handles::nic(&mut m, call)?;
    nics::check_layer(&mut m, call, &[nic], Layer::Raw);
    let state = m.proceed()?;

    state.gni_mut().commit(&[nic], Layer::Raw);
    let blocks = call.flag(Param::Blocking);
    start(state, call, nic, if blocks { Task::Wait { lost_race: false } } else { Task::PollOnce })
}

pub(crate) fn progress(mut m: Guards, call: &Call) -> Option<Due> {
    let nic = handles::nic(&mut m, call)?;
    let awaited = handles::awaited(&mut m, call)?;
    let state = m.proceed()?;

    start(state, call, nic, awaited.map_or(Task::PollOnce, Task::SpinFor))
}

fn start(state: &mut State, call: &Call, nic: Id, task: Task) -> Option<Due> {
    state.gni_mut().reapers.insert(call.id, Reaper::new(nic, task));
    Some(Due::Guarded(&[Code::SUCCESS, SKIPPED]))
}

pub(crate) fn check_return(m: &mut Machine, call: &Call, code: Code) {
    let Some(reaper) = m.gni_mut().reapers.remove(&call.id) else { return };
    let (function, returned) = (call.function, Api::Gni.describe(code));

    if let Some((id, has_failed)) = m.gni.held_by(call.id).map(|(id, held)| (id, held.has_failed()))
    {
        let rule = if has_failed { Rule::GniFailureCallsBack } else { Rule::GniManualProgress };
        require!(m, rule, id, false,
            seen: "{function} reaped {id} and did not run its callback",
            allowed: "running it first");
        require!(m, Rule::GniPollResult, call.id, code == SKIPPED,
            seen: "{function} dropped {id} and returned {returned}", allowed: "-FI_EIO");
        return m.gni_mut().silence(id, Rule::GniCallbackOnce);
    }

    let is_success = require!(m, Rule::GniPollResult, call.id, code == Code::SUCCESS,
        seen: "{function} returned {returned}",
        allowed: "FI_SUCCESS, even if it found nothing or lost a race");
    if is_success && let Task::Wait { lost_race } = reaper.task {
        require!(m, Rule::GniPollBlocks, call.id, reaper.is_done || lost_race,
            seen: "a blocking poll returned though nothing had been reaped", allowed: "waiting on");
    }
    if is_success && let Task::SpinFor(id) = reaper.task {
        require!(m, Rule::GniManualProgress, call.id, !m.gni.is_awaitable(id),
            seen: "the loop ended before the callback of {id}", allowed: "going on until then");
    }
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (id, &reaper) in m.gni.reapers.within(scope) {
        let is_over = match (m.gni.held_by(id), reaper.task) {
            (_, Task::Serve) => false,
            (Some((_, post)), _) => {
                post.has_failed() && !m.semantics.binds(Rule::GniFailureCallsBack)
            }
            // The flag that a loop waits for may be the last thing that the callback sets.
            (None, Task::SpinFor(awaited)) if m.is_running(awaited) => false,
            (None, _) => reaper.calling.is_none() && !reaping::persists(&m.gni, reaper),
        };
        if is_over {
            m.owe(owed, Rule::CallReturns, Owed::Return(id));
        }
    }
}
