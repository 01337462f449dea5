//! Freeing a NIC: its posts are cancelled, and then its progress thread is joined.

use super::{endings, failures, handles};
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::*;

pub(crate) fn free(mut m: Guards, call: &Call) -> Option<Due> {
    let nic = handles::checked_nic(&mut m, call)?;
    let is_inside = |other: &Call| {
        other.function.operation() == Operation::Poll || other.function == Function::VcConnect
    };
    let is_in_use = m.calls_on(nic).any(|(_, open)| open.result.is_some() && is_inside(&open.call));
    require!(m, Rule::GniIdleAtTeardown, nic, !is_in_use,
        seen: "{nic} was freed while a call was making progress on it",
        allowed: "freeing it once that call has returned");
    let joins_itself = m.callbacks_around(call.id).any(|(id, _)| Some(id) == running(&m, nic));
    require!(m, Rule::GniIdleAtTeardown, nic, !joins_itself,
        seen: "{nic} was freed on its own progress thread", allowed: "freeing it on another");
    let state = m.proceed()?;

    for leak in endings::leaks(&state.gni, nic) {
        state.gni_mut().abandoned.insert((nic, leak.first), leak);
    }
    let gni = state.gni.clone();
    for (id, _) in gni.unreaped(nic) {
        failures::notify_partner(state, id);
        state.gni_mut().silence(id, Rule::GniTeardownIsSilent);
    }
    for (id, _) in gni.transfers_of(nic).filter(|(_, transfer)| transfer.ends().0 == nic) {
        state.gni_mut().silence(id, Rule::GniTeardownIsSilent);
    }
    for (id, _) in gni.datagrams_of(nic) {
        state.gni_mut().datagrams.remove(&id);
    }
    state.gni_mut().used_slots.remove(&nic);
    state.gni_mut().nics.remove(&nic);
    Some(Due::Guarded(&[Code::SUCCESS]))
}

/// Until now, the thread could still call back with a post that it had already reaped.
pub(crate) fn check_return(m: &mut Machine, call: &Call, code: Code) {
    let Some(nic) = call.subject() else { return };
    let returned = Api::Gni.describe(code);
    require!(m, Rule::GniTeardownCancels, nic, code == Code::SUCCESS,
        seen: "_gnix_cm_nic_free returned {returned}", allowed: "FI_SUCCESS, whatever is posted");
    require!(m, Rule::GniTeardownIsSilent, nic, running(m, nic).is_none(),
        seen: "_gnix_cm_nic_free returned while a callback of {nic} was running",
        allowed: "waiting for the progress thread");

    if let Some((id, _)) = m.gni.held_by(nic) {
        m.gni_mut().silence(id, Rule::GniTeardownIsSilent);
    }
    m.gni_mut().reapers.remove(&nic);
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for call in m.waiting_calls(scope).filter(|call| call.function == Function::NicFree) {
        if call.subject().and_then(|nic| running(m, nic)).is_none() {
            m.owe(owed, Rule::CallReturns, Owed::Return(call.id));
        }
    }
}

/// Whether a call to free the NIC has been entered, and has yet to take effect.
pub(crate) fn has_begun(state: &State, nic: Id) -> bool {
    state
        .calls_on(nic)
        .any(|(_, open)| open.call.function == Function::NicFree && open.result.is_none())
}

/// The operation whose callback a NIC's progress thread is in.
fn running(state: &State, nic: Id) -> Option<Id> {
    state.gni.reapers.get(&nic)?.calling
}
