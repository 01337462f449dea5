//! The connection manager, and the connections that it sets up.
//!
//! Its datagrams are its own affair. The rules say only what must come of them, and when.

use super::{handles, nics, reaping};
use crate::core::cells::{Group, Scope};
use crate::core::datagram::Due;
use crate::core::machine::Machine;
use crate::gni::state::{Errand, Gni, Layer, Pool, Purpose};
use crate::*;

pub(super) fn enable(m: &mut Machine, call: &Call) -> Option<Due> {
    let id = handles::checked_nic(m, call)?;
    nics::commit(m, call, &[id], Layer::Managed)?;

    let (vacant, gni) = (m.gni.vacancies(id, Pool::Wildcard), m.gni_mut());
    let nic = gni.nic_mut(id);
    nic.manager.is_enabled = true;
    nic.manager.wildcards += vacant;
    gni.used_slots[&id][Pool::Wildcard as usize].clear();
    gni.errands.update_group(Group::OfNic(id), |_, errand| {
        if errand.to == id && errand.is_connect() {
            errand.purpose = Purpose::Connect { may_be_answered: true };
        }
    });
    Some(Due::success(Rule::GniEnableTakesWildcards))
}

pub(super) fn connect(m: &mut Machine, call: &Call) -> Option<Due> {
    let from = handles::nic(m, call)?;
    let to = addressee(m, call, from)?;
    nics::commit(m, call, &[to], Layer::Managed)?;

    let have_met = m.gni.nics[&from].manager.peers.contains(&to);
    // A connection that already stands needs no answer, even from a NIC that is gone.
    let may_be_answered = m.gni.nics.get(&to).map_or(have_met, |nic| nic.manager.is_enabled);
    let owed_by = if have_met { Rule::GniBacklogDrains } else { Rule::GniConnects };
    dispatch(
        m,
        call.id,
        Errand { from, to, purpose: Purpose::Connect { may_be_answered }, owed_by },
    );
    Some(Due::success(Rule::CallSucceeds))
}

/// The target of a send or a connect, if `from` is able to start one.
pub(super) fn addressee(m: &mut Machine, call: &Call, from: Id) -> Option<Id> {
    let (function, to) = (call.function, handles::address(m, call)?);
    require!(m, Rule::GniEnableFirst, from, m.gni.nics[&from].manager.is_enabled,
        seen: "{function} was called on {from}, which is not enabled",
        allowed: "_gnix_cm_nic_enable first");
    m.proceed()?;
    Some(to)
}

/// Starts an errand. It competes with every other between its two NICs for their one pairing.
pub(super) fn dispatch(m: &mut Machine, id: Id, mut errand: Errand) {
    let (gni, ends) = (m.gni_mut(), [(errand.from, errand.to), (errand.to, errand.from)]);
    if errand.from != errand.to {
        for (nic, peer) in ends {
            gni.nics.update(nic, |nic| _ = nic.manager.peers.insert(peer));
        }
        gni.errands.update_group(Group::OfNic(errand.from), |_, rival| {
            if !(rival.is_connect() && ends.contains(&(rival.from, rival.to))) {
                return;
            }
            if errand.is_connect() && rival.to == errand.from {
                (rival.owed_by, errand.owed_by) = (Rule::GniSimultaneous, Rule::GniSimultaneous);
            } else if rival.owed_by == Rule::GniConnects {
                rival.owed_by = Rule::GniBacklogDrains;
            }
        });
    }
    gni.errands.insert(id, errand);
}

pub(super) fn check_answer(m: &mut Machine, id: Id, peer: Id, may_be_answered: bool) {
    require!(m, Rule::GniConnects, id, may_be_answered,
        seen: "{id} completed, though {peer} had not been enabled",
        allowed: "waiting for its answer");
}

/// An errand is owed while the NICs that it needs are attended. A message needs only its target,
/// and its sender not to have cancelled it by going away.
pub(super) fn owe(m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
    for (id, errand) in m.gni.errands.within(scope) {
        let sender_does_its_part = match errand.purpose {
            Purpose::Deliver(_) => m.gni.nics.contains(&errand.from),
            Purpose::Connect { .. } => is_attended(&m.gni, errand.from),
        };
        if sender_does_its_part && is_attended(&m.gni, errand.to) {
            m.owe(duties, errand.owed_by, Debt::Callback(id));
        }
    }
}

fn is_attended(gni: &Gni, nic: Id) -> bool {
    is_listening(gni, nic)
        && is_driven(gni, nic)
        && gni.reapers_of(nic).all(|(_, reaper)| reaper.calling.is_none())
}

pub(super) fn is_listening(gni: &Gni, nic: Id) -> bool {
    gni.nics.get(&nic).is_some_and(|nic| nic.manager.wildcards > 0)
}

pub(super) fn is_driven(gni: &Gni, nic: Id) -> bool {
    gni.reapers_of(nic).any(|(_, reaper)| reaping::persists(gni, reaper))
}
