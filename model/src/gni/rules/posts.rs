//! Posting a datagram: a wildcard listens, and a bound post sends a request to one NIC.

use super::{handles, nics};
use crate::core::datagram::{Due, matching};
use crate::core::machine::Guards;
use crate::gni::state::{Failure, Layer, Phase, Pool, Post};
use crate::*;

pub(crate) fn post_wildcard(mut m: Guards, call: &Call) -> Option<Due> {
    let (datagram, nic) = idle_datagram(&mut m, call, Pool::Wildcard)?;
    nics::check_layer(&mut m, call, &[nic], Layer::Raw);
    let state = m.proceed()?;

    state.gni_mut().commit(&[nic], Layer::Raw);
    listen(state, call.id, datagram, None);
    Some(Due::success(Rule::CallSucceeds))
}

pub(crate) fn post_bound(mut m: Guards, call: &Call) -> Option<Due> {
    let (datagram, nic) = idle_datagram(&mut m, call, Pool::Bound)?;
    let target = handles::address(&mut m, call)?;
    let is_busy = m.gni.unreaped(nic).any(|(_, post)| post.peer == Some(target));
    m.refuse_if(is_busy, -Code::FI_EBUSY, Rule::GniBusyPeer);
    nics::check_layer(&mut m, call, &[nic, target], Layer::Raw);
    let state = m.proceed()?;

    state.gni_mut().commit(&[nic, target], Layer::Raw);
    listen(state, call.id, datagram, Some(target));
    let request = matching::Offer { id: call.id, from: nic, tag: None };
    state.gni_mut().nics.update(target, |target| target.mailbox.offers.push(request));
    if call.flag(Param::Timeout) {
        state.gni_mut().set_phase(call.id, Phase::Failed(Failure::TimedOut));
    }
    Some(Due::success(Rule::GniBusyPeer))
}

/// The call's datagram and its NIC, if the datagram can be posted in this way.
fn idle_datagram(m: &mut Guards, call: &Call, wanted: Pool) -> Option<(Id, Id)> {
    let (function, id) = (call.function, handles::datagram(m, call)?);
    let (nic, pool) = (m.gni.datagrams[&id].nic, m.gni.datagrams[&id].pool);
    require!(m, Rule::GniOwnPool, id, pool == wanted,
        seen: "{function} was given {id}, a {pool} datagram", allowed: "a {wanted} one");
    require!(m, Rule::GniOnePost, id, m.gni.post_of(id).is_none(),
        seen: "{id} was posted while it was still posted",
        allowed: "posting it again once its callback has begun");
    m.go_on()?;
    Some((id, nic))
}

/// The kernel copies the IN buffer, and waits for a request from `peer` or else from anyone.
fn listen(state: &mut State, id: Id, datagram: Id, peer: Option<Id>) {
    let gni = state.gni_mut();
    let nic = gni.datagrams[&datagram].nic;
    let phase = Phase::Offering(gni.datagrams[&datagram].slot.sent.bytes.clone());
    gni.posts.insert(id, Post { nic, datagram, peer, phase, reaped_by: None });
    gni.nic_mut(nic).mailbox.posts.push(matching::Post { id, from: peer, filter: None });
}
