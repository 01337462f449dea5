//! How a post ends without an exchange: it is cancelled, its partner is, or it times out.

use super::handles;
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::gni::state::{Failure, Gni, Phase, Post};
use crate::*;

pub(crate) fn cancel(mut m: Guards, call: &Call) -> Option<Due> {
    let datagram = handles::datagram(&mut m, call)?;
    let unreaped = m.gni.post_of(datagram).filter(|(_, post)| post.reaped_by.is_none());
    let unreaped = unreaped.map(|(id, post)| (id, post.clone()));
    m.refuse_if(unreaped.is_none(), -Code::FI_ENOENT, Rule::GniCancelNeedsPost);
    let state = m.proceed()?;

    let (id, post) = unreaped?;
    if post.peer.is_none() {
        state.gni_mut().silence(id, Rule::GniCancelIsSilent);
        return Some(Due::success(Rule::GniCancelIsSilent));
    }
    if !post.has_failed() {
        notify_partner(state, id);
        state.gni_mut().set_phase(id, Phase::Failed(Failure::Terminated));
    }
    Some(Due::success(Rule::GniCancelTerminates))
}

/// Sends word of a cancel to the post's partner, if that is still in the kernel.
pub(crate) fn notify_partner(state: &mut State, id: Id) {
    let Phase::Paired { partner, .. } = state.gni.posts[&id].phase else { return };
    if let Some(Post { phase: Phase::Paired { partner_cancelled, .. }, reaped_by: None, .. }) =
        state.gni_mut().posts.get_mut(&partner)
    {
        *partner_cancelled = true;
    }
}

/// The word arrives. It is never owed, since the post may be reaped first.
pub(crate) fn terminate(m: &mut Machine, id: Id) {
    require!(m, Rule::GniFailureNeedsCause, id, m.gni.posts.get(&id).is_some_and(may_be_terminated),
        seen: "{id} was terminated", allowed: "that only when it or its partner is cancelled");

    m.gni_mut().set_phase(id, Phase::Failed(Failure::Terminated));
}

/// A request may fail to get through. That is an incidental failure, unless the scenario injects it.
pub(crate) fn time_out(m: &mut Machine, id: Id) {
    let is_sending =
        m.gni.posts.get(&id).is_some_and(|post| post.is_unmatched() && post.peer.is_some());
    require!(m, Rule::GniFailureNeedsCause, id, is_sending && m.semantics.admits_incidental_failures(),
        seen: "{id} timed out", allowed: "that only for a request that cannot be transmitted");

    m.gni_mut().set_phase(id, Phase::Failed(Failure::TimedOut));
}

/// The status that a post's callback gets, and the rule that says so.
pub(crate) fn status(post: &Post) -> (Code, Rule) {
    match post.phase {
        Phase::Failed(Failure::TimedOut) => (Code::FI_ETIMEDOUT, Rule::GniTimeout),
        Phase::Failed(Failure::Terminated) => (Code::FI_ECANCELED, Rule::GniCancelTerminates),
        Phase::Offering(_) | Phase::Paired { .. } => (Code::SUCCESS, Rule::GniFailureNeedsCause),
    }
}

/// The rule that has taken a post out of matching unpaired, if one has.
pub(crate) fn withdrawn_by(gni: &Gni, id: Id) -> Option<Rule> {
    match gni.silenced.get(&id) {
        Some(Rule::GniTeardownIsSilent) => Some(Rule::GniTeardownCancels),
        Some(&rule) => Some(rule),
        None => gni.posts.get(&id).filter(|post| post.has_failed()).map(|post| status(post).1),
    }
}

pub(crate) fn may_be_terminated(post: &Post) -> bool {
    post.is_reapable() && matches!(post.phase, Phase::Paired { partner_cancelled: true, .. })
}
