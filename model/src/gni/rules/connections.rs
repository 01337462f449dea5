//! The connection manager, and the connections that it sets up.
//!
//! Its datagrams are its own affair. The rules say only what must come of them, and when.

use super::{handles, nics, reaping};
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::gni::state::{Gni, Layer, Pool, Purpose, Transfer};
use crate::*;

pub(crate) fn enable(mut m: Guards, call: &Call) -> Option<Due> {
    let id = handles::checked_nic(&mut m, call)?;
    nics::check_layer(&mut m, call, &[id], Layer::Managed);
    let state = m.proceed()?;

    state.gni_mut().commit(&[id], Layer::Managed);
    let (vacant, gni) = (state.gni.vacancies(id, Pool::Wildcard), state.gni_mut());
    let nic = gni.nic_mut(id);
    nic.manager.is_enabled = true;
    nic.manager.wildcards += vacant;
    gni.used_slots[&id][Pool::Wildcard as usize].clear();
    gni.update_transfers_of(id, |transfer| {
        if transfer.to == id && transfer.is_connect() {
            transfer.purpose = Purpose::Connect { may_be_answered: true };
        }
    });
    Some(Due::success(Rule::GniEnableTakesWildcards))
}

pub(crate) fn connect(mut m: Guards, call: &Call) -> Option<Due> {
    let from = handles::nic(&mut m, call)?;
    let to = addressee(&mut m, call, from)?;
    nics::check_layer(&mut m, call, &[to], Layer::Managed);
    let state = m.proceed()?;

    state.gni_mut().commit(&[to], Layer::Managed);
    let have_met = state.gni.nics[&from].manager.peers.contains(&to);
    // A connection that already stands needs no answer, even from a NIC that is gone.
    let may_be_answered = state.gni.nics.get(&to).map_or(have_met, |nic| nic.manager.is_enabled);
    let owed_by = if have_met { Rule::GniBacklogDrains } else { Rule::GniConnects };
    dispatch(
        state,
        call.id,
        Transfer { from, to, purpose: Purpose::Connect { may_be_answered }, owed_by },
    );
    Some(Due::success(Rule::CallSucceeds))
}

/// The target of a send or a connect, if `from` is able to start one.
pub(crate) fn addressee(m: &mut Guards, call: &Call, from: Id) -> Option<Id> {
    let (function, to) = (call.function, handles::address(m, call)?);
    require!(m, Rule::GniEnableFirst, from, m.gni.nics[&from].manager.is_enabled,
        seen: "{function} was called on {from}, which is not enabled",
        allowed: "_gnix_cm_nic_enable first");
    m.go_on()?;
    Some(to)
}

/// Starts a transfer. It competes with every other between its two NICs for their one pairing.
pub(crate) fn dispatch(state: &mut State, id: Id, mut transfer: Transfer) {
    let (gni, ends) =
        (state.gni_mut(), [(transfer.from, transfer.to), (transfer.to, transfer.from)]);
    if transfer.from != transfer.to {
        for (nic, peer) in ends {
            gni.nics.update(nic, |nic| _ = nic.manager.peers.insert(peer));
        }
        gni.update_transfers_of(transfer.from, |other| {
            if !(other.is_connect() && ends.contains(&(other.from, other.to))) {
                return;
            }
            if transfer.is_connect() && other.to == transfer.from {
                (other.owed_by, transfer.owed_by) = (Rule::GniSimultaneous, Rule::GniSimultaneous);
            } else if other.owed_by == Rule::GniConnects {
                other.owed_by = Rule::GniBacklogDrains;
            }
        });
    }
    gni.transfers.insert(id, transfer);
}

pub(crate) fn check_answer(m: &mut Machine, id: Id, peer: Id, may_be_answered: bool) {
    require!(m, Rule::GniConnects, id, may_be_answered,
        seen: "{id} completed, though {peer} had not been enabled",
        allowed: "waiting for its answer");
}

/// A transfer is owed while the NICs that it needs are attended. A message needs only its target,
/// and its sender not to have cancelled it by going away.
pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (id, transfer) in m.gni.transfers.within(scope) {
        let sender_does_its_part = match transfer.purpose {
            Purpose::Deliver(_) => m.gni.nics.contains(&transfer.from),
            Purpose::Connect { .. } => is_attended(&m.gni, transfer.from),
        };
        if sender_does_its_part && is_attended(&m.gni, transfer.to) {
            m.owe(owed, transfer.owed_by, Owed::Callback(id));
        }
    }
}

fn is_attended(gni: &Gni, nic: Id) -> bool {
    is_listening(gni, nic)
        && is_driven(gni, nic)
        && gni.reapers_of(nic).all(|(_, reaper)| reaper.calling.is_none())
}

pub(crate) fn is_listening(gni: &Gni, nic: Id) -> bool {
    gni.nics.get(&nic).is_some_and(|nic| nic.manager.wildcards > 0)
}

pub(crate) fn is_driven(gni: &Gni, nic: Id) -> bool {
    gni.reapers_of(nic).any(|(_, reaper)| reaping::persists(gni, reaper))
}
