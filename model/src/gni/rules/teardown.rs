//! Freeing a NIC: its posts are cancelled, and then its progress thread is joined.

use super::{endings, failures, handles};
use crate::core::cells::{Group, Scope};
use crate::core::datagram::Due;
use crate::core::machine::Machine;
use crate::*;

pub(super) fn free(m: &mut Machine, call: &Call) -> Option<Due> {
    let nic = handles::checked_nic(m, call)?;
    let is_inside = |other: &Call| {
        other.function.operation() == Operation::Poll || other.function == Function::VcConnect
    };
    let is_in_use = m.calls_on(nic).any(|(_, it)| it.result.is_some() && is_inside(&it.call));
    require!(m, Rule::GniIdleAtTeardown, nic, !is_in_use,
        seen: "{nic} was freed while a call was making progress on it",
        allowed: "freeing it once that call has returned");
    let joins_itself = m.callbacks_around(call.id).any(|it| Some(it.object) == running(m, nic));
    require!(m, Rule::GniIdleAtTeardown, nic, !joins_itself,
        seen: "{nic} was freed on its own progress thread", allowed: "freeing it on another");
    m.proceed()?;

    for leak in endings::leaks(&m.gni, nic) {
        m.gni_mut().abandoned.insert((nic, leak.first), leak);
    }
    let gni = m.gni.clone();
    for (id, _) in gni.unreaped(nic) {
        failures::desert_partner(m, id);
        m.gni_mut().silence(id, Rule::GniTeardownIsSilent);
    }
    for (id, _) in gni.errands.group(Group::OfNic(nic)).filter(|(_, errand)| errand.ends().0 == nic)
    {
        m.gni_mut().silence(id, Rule::GniTeardownIsSilent);
    }
    for id in gni.datagrams.keys_in(Group::OfNic(nic)) {
        m.gni_mut().datagrams.remove(&id);
    }
    m.gni_mut().used_slots.remove(&nic);
    m.gni_mut().nics.remove(&nic);
    Some(Due::Guarded(&[Code::SUCCESS]))
}

/// Until now, the thread could still call back with a post that it had already reaped.
pub(super) fn check_return(m: &mut Machine, call: &Call, code: Code) {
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

pub(super) fn owe(m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
    for (_, call) in m.waiting_calls(scope).filter(|(_, call)| call.function == Function::NicFree) {
        if call.subject().and_then(|nic| running(m, nic)).is_none() {
            m.owe(duties, Rule::CallReturns, Debt::Return(call.id));
        }
    }
}

/// Whether a call to free the NIC has been entered, and has yet to take effect.
pub(super) fn has_begun(state: &State, nic: Id) -> bool {
    state.calls_on(nic).any(|(_, it)| it.call.function == Function::NicFree && it.result.is_none())
}

/// The operation whose callback a NIC's progress thread is in.
fn running(state: &State, nic: Id) -> Option<Id> {
    state.gni.reapers.get(&nic)?.calling
}
