//! Who takes a finished post out of the kernel and runs callbacks, and when that is owed.

use crate::core::machine::Machine;
use crate::gni::state::{Gni, Phase, Post, Reaper, Task};
use crate::*;

pub(crate) fn reap(m: &mut Machine, id: Id, by: Id) {
    let Some(&Post { nic, .. }) = m.gni.posts.get(&id) else { return };
    require!(m, Rule::GniCallbackAfterMatch, id, m.gni.posts[&id].is_reapable(),
        seen: "{id} was reaped", allowed: "reaping it once, when it has been paired or has failed");
    require!(m, Rule::GniPollReapsOne, id, ready_reapers(m, nic).any(|(ready, _)| ready == by),
        seen: "{id} was reaped by {by}", allowed: "a thread or poll of {nic} that has room for it");

    let gni = m.gni_mut();
    gni.posts.update(id, |post| {
        post.reaped_by = Some(by);
        if let Phase::Paired { partner_cancelled, .. } = &mut post.phase {
            *partner_cancelled = false;
        }
    });
    gni.update_reapers_of(nic, |reaper, other| {
        if let Task::Wait { lost_race } = &mut other.task {
            *lost_race |= reaper != by;
        }
    });
}

/// The reapers that could take a post from the kernel now.
pub(crate) fn ready_reapers(state: &State, nic: Id) -> impl Iterator<Item = (Id, Reaper)> {
    state.gni.reapers_of(nic).filter(|&(id, reaper)| {
        let reaches_kernel =
            state.activation(id).is_none_or(|(_, open)| polls_kernel(state, &open.call));
        reaches_kernel
            && reaper.calling.is_none()
            && !reaper.is_done
            && state.gni.held_by(id).is_none()
    })
}

/// Under automatic progress, a progress call only serves the work queue.
fn polls_kernel(state: &State, call: &Call) -> bool {
    let is_manual = |nic| state.gni.nics.get(&nic).is_some_and(|nic| nic.is_manual);
    call.function == Function::DgramPoll || call.subject().is_some_and(is_manual)
}

/// Whether a reaper goes on until it finds something. Only such a one owes anything.
pub(crate) fn persists(gni: &Gni, reaper: Reaper) -> bool {
    match reaper.task {
        Task::Serve => true,
        Task::PollOnce => false,
        Task::Wait { .. } => !reaper.is_done,
        Task::SpinFor(awaited) => gni.is_awaitable(awaited),
    }
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    let rule_for = |reaper: Reaper| match reaper.task {
        Task::Serve => Rule::GniAutomaticProgress,
        _ => Rule::GniManualProgress,
    };
    for (operation, post) in reapable_posts(&m.gni, scope) {
        for (by, reaper) in ready_reapers(m, post.nic).filter(|entry| persists(&m.gni, entry.1)) {
            m.owe(owed, rule_for(reaper), Owed::Hidden(Step::Reap { operation, by }));
        }
    }
    // A progress thread that never calls back with a failure holds it for good: it has exited.
    for (by, &reaper) in m.gni.reapers.within(scope) {
        if let Some((id, post)) = m.gni.held_by(by) {
            let rule = if post.has_failed() { Rule::GniFailureCallsBack } else { rule_for(reaper) };
            m.owe(owed, rule, Owed::Callback(id));
        }
    }
}

pub(crate) fn reapable_posts(gni: &Gni, scope: Scope) -> impl Iterator<Item = (Id, &Post)> {
    gni.posts.within(scope).filter(|(_, post)| post.is_reapable())
}

/// The thread on which a reaper runs callbacks.
pub(crate) fn thread_of(state: &State, reaper: Id) -> Thread {
    state.activation(reaper).map_or(Thread::Spare(reaper), |(thread, _)| thread)
}

/// The callback of `id` begins on `thread`, which must be reaping for `nic`. Gives that reaper.
pub(crate) fn begin_callback(m: &mut Machine, thread: Thread, nic: Id, id: Id) -> Option<Id> {
    let is_raw = m.gni.posts.contains(&id);
    let reaps_for_nic = |call: &Call| {
        call.function.operation() == Operation::Poll
            && call.subject() == Some(nic)
            && (!is_raw || polls_kernel(m, call))
    };
    let host = match m.activity(thread) {
        Some(Activity::Call(call)) => reaps_for_nic(call).then_some(call.id),
        Some(Activity::Callback(_)) => None,
        None => m.gni.reapers.get(&nic).filter(|reaper| reaper.calling.is_none()).map(|_| nic),
    };
    require!(m, Rule::GniCallbackThread, id, host.is_some(),
        seen: "the callback of {id} ran on a thread that was not reaping for {nic}",
        allowed: "its progress thread, one callback at a time, or a call that polls it");
    let host = host?;
    let Reaper { task, is_done, .. } = *m.gni.reapers.get(&host)?;
    require!(m, Rule::GniPollReapsOne, id, !is_raw || !is_done,
        seen: "{host} went on to run the callback of {id}", allowed: "returning first");

    let is_done = match task {
        Task::Serve => false,
        Task::PollOnce | Task::Wait { .. } => true,
        Task::SpinFor(awaited) => is_done || awaited == id,
    };
    m.gni_mut().reapers.insert(host, Reaper { nic, task, calling: Some(id), is_done });
    Some(host)
}

pub(crate) fn end_callback(m: &mut Machine, thread: Thread) {
    if let Some((id, _)) = m.leave_callback(thread) {
        m.gni_mut().end_callback(id);
    }
}
