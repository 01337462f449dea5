//! The messages that one connection manager sends to another.

use super::{connections, handles, nics};
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::gni::slot::CAPACITY;
use crate::gni::state::{Layer, Pool, Purpose, Transfer};
use crate::*;

/// One byte of a datagram says which pool it came from.
const MAX_LENGTH: usize = CAPACITY - 1;

/// `-FI_EAGAIN`.
const BUSY: Code = Code(-Code::FI_EAGAIN.0);

pub(crate) fn send(mut m: Guards, call: &Call) -> Option<Due> {
    let from = handles::checked_nic(&mut m, call)?;
    let to = connections::addressee(&mut m, call, from)?;
    m.refuse_if(call.length() as usize > MAX_LENGTH, -Code::FI_ENOSPC, Rule::GniMessageFits);
    nics::check_layer(&mut m, call, &[to], Layer::Managed);
    let state = m.proceed()?;

    state.gni_mut().commit(&[to], Layer::Managed);
    // Nothing shows when the datagrams of earlier traffic are reaped, so they may all be there yet.
    let peers = &state.gni.nics[&from].manager.peers;
    let transfers = state.gni.transfers_of(from);
    let slots_in_use = peers.len() + transfers.filter(|(_, other)| other.from == from).count();
    let may_be_busy = peers.contains(&to) || slots_in_use >= Pool::Bound.size();

    let mut owed_by = Rule::GniDelivers;
    if let Some(target) = state.gni_mut().nics.get_mut(&to).map(|nic| &mut nic.manager) {
        if target.is_enabled && target.messages >= target.wildcards {
            owed_by = Rule::GniRepostsWildcards;
        }
        target.messages = Pool::Wildcard.size().min(target.messages + 1);
    }
    let purpose = Purpose::Deliver(call.data());
    connections::dispatch(state, call.id, Transfer { from, to, purpose, owed_by });
    Some(if may_be_busy {
        Due::Guarded(&[Code::SUCCESS, BUSY])
    } else {
        Due::success(Rule::GniSendMayBeBusy)
    })
}

/// A send that may be refused is under way until its return says that it never was.
pub(crate) fn check_return(m: &mut Machine, call: &Call, code: Code) {
    let (id, returned) = (call.id, Api::Gni.describe(code));
    let is_refusal = code == BUSY && m.gni.is_awaitable(id);
    require!(m, Rule::GniSendMayBeBusy, id, code == Code::SUCCESS || is_refusal,
        seen: "_gnix_cm_nic_send returned {returned}",
        allowed: "FI_SUCCESS, or -FI_EAGAIN for a message that is not delivered");

    if code != Code::SUCCESS {
        m.gni_mut().transfers.remove(&id);
        m.gni_mut().silenced.remove(&id);
    }
}

pub(crate) fn check_delivery(
    m: &mut Machine,
    id: Id,
    to: Id,
    sent: &[u8],
    completion: &Completion,
) {
    require!(m, Rule::GniDelivers, id, m.gni.nics.get(&to).is_some_and(|nic| nic.manager.is_enabled),
        seen: "{id} was delivered to {to}, which is not enabled", allowed: "waiting until it is");
    // No length travels with a datagram, so whatever follows the message is not looked at.
    let data = completion.data.as_deref().unwrap_or(sent);
    let (text, sent_text) = (data.escape_ascii(), sent.escape_ascii());
    require!(m, Rule::GniDelivers, id, data.starts_with(sent),
        seen: "{id} delivered \"{text}\"", allowed: "\"{sent_text}\"");
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for call in m.waiting_calls(scope).filter(|call| call.function == Function::NicSend) {
        m.owe(owed, Rule::CallReturns, Owed::Return(call.id));
    }
}
