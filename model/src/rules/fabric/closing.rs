//! Closing objects, and what holds after a close has been refused.

use super::objects::fid;
use crate::datagram::Due;
use crate::datagram::fabric::Life;
use crate::machine::Machine;
use crate::*;

const CLOSABLE: &[Kind] =
    &[Kind::Fabric, Kind::Domain, Kind::AddressVector, Kind::CompletionQueue, Kind::Endpoint];

pub(super) fn close(m: &mut Machine, call: &Call) -> Option<Due> {
    let id = fid(m, call, Param::Fid, CLOSABLE)?;
    let (kind, dependant) = (m.fabric.fids[&id].kind, m.fabric.dependant(id));
    if kind == Kind::Fabric {
        let domain = dependant.unwrap_or(id);
        require!(m, Rule::FabricClosesLast, id, dependant.is_none(),
            seen: "{id} was closed while {domain} was open", allowed: "closing its domains first");
    } else if dependant.is_some() {
        m.fabric_mut().fids[&id].refused = true;
        m.refuse_if(true, -Code::FI_EBUSY, Rule::CloseIsRefused);
    } else if kind == Kind::CompletionQueue {
        require!(m, Rule::FidIsOpen, id, m.activations().all(|(_, it)| it.call.object(Param::CompletionQueue) != Some(id)),
            seen: "{id} was closed while it was being read", allowed: "letting the read return first");
    }
    m.proceed()?;

    let due = success(m, call);
    m.fabric_mut().fids.remove(&id);
    // Its mailbox stays as it is: nothing shows whether a match came before the close or not.
    if let Some(endpoint) = m.fabric_mut().endpoints.get_mut(&id) {
        endpoint.life = Life::Closed;
    }
    Some(due)
}

/// The rule under which a call with nothing wrong must succeed.
pub(super) fn success(m: &Machine, call: &Call) -> Due {
    let survived = call.mentioned().any(|id| m.fabric.survived_close(id));
    Due::success(if survived { Rule::RefusalChangesNothing } else { Rule::CallSucceeds })
}

/// An operation that a close has cut short leaves no entry, not even an error.
pub(super) fn check_silent(m: &mut Machine, operation: Id, endpoint: Id, status: Code) -> bool {
    let status = super::spell(status);
    require!(m, Rule::CloseDiscardsSilently, operation, !m.fabric.is_closed(endpoint),
        seen: "{operation} completed with {status}, though the close of {endpoint} had discarded it",
        allowed: "no completion")
}
