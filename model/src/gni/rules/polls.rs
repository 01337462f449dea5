//! The calls that reap on the application's thread, and when they return.

use super::{handles, nics, reaping};
use crate::core::cells::{Group, Scope};
use crate::core::datagram::Due;
use crate::core::machine::Machine;
use crate::gni::state::{Layer, Reaper, Task};
use crate::*;

/// What a poll returns for a failed post whose callback it skips: `-FI_EIO`.
const SKIPPED: Code = Code(-Code::FI_EIO.0);

pub(super) fn poll(m: &mut Machine, call: &Call) -> Option<Due> {
    let nic = handles::nic(m, call)?;
    nics::commit(m, call, &[nic], Layer::Raw)?;

    let blocks = call.flag(Param::Blocking);
    start(m, call, nic, if blocks { Task::Wait { is_outraced: false } } else { Task::Glance })
}

pub(super) fn progress(m: &mut Machine, call: &Call) -> Option<Due> {
    let nic = handles::nic(m, call)?;
    let awaited = handles::awaited(m, call)?;

    start(m, call, nic, awaited.map_or(Task::Glance, Task::SpinFor))
}

fn start(m: &mut Machine, call: &Call, nic: Id, task: Task) -> Option<Due> {
    m.gni_mut().reapers.insert(call.id, Reaper::new(nic, task));
    Some(Due::Guarded(&[Code::SUCCESS, SKIPPED]))
}

pub(super) fn check_return(m: &mut Machine, call: &Call, code: Code) {
    let Some(reaper) = m.gni_mut().reapers.remove(&call.id) else { return };
    let (function, returned) = (call.function, Api::Gni.describe(code));

    if let Some((id, has_failed)) = m.gni.held_by(call.id).map(|(id, it)| (id, it.has_failed())) {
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
    if is_success && let Task::Wait { is_outraced } = reaper.task {
        require!(m, Rule::GniPollBlocks, call.id, reaper.is_sated || is_outraced,
            seen: "a blocking poll returned though nothing had been reaped", allowed: "waiting on");
    }
    if is_success && let Task::SpinFor(id) = reaper.task {
        require!(m, Rule::GniManualProgress, call.id, !m.gni.is_awaitable(id),
            seen: "the loop ended before the callback of {id}", allowed: "going on until then");
    }
}

pub(super) fn owe(m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
    let is_running = |id| m.frames.has_thread_in(Group::Running(id));
    for (id, &reaper) in m.gni.reapers.within(scope) {
        let is_over = match (m.gni.held_by(id), reaper.task) {
            (_, Task::Serve) => false,
            (Some((_, post)), _) => {
                post.has_failed() && !m.semantics.binds(Rule::GniFailureCallsBack)
            }
            // The flag that a loop waits for may be the last thing that the callback sets.
            (None, Task::SpinFor(awaited)) if is_running(awaited) => false,
            (None, _) => reaper.calling.is_none() && !reaping::persists(&m.gni, reaper),
        };
        if is_over {
            m.owe(duties, Rule::CallReturns, Debt::Return(id));
        }
    }
}
