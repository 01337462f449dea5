//! The handles that a call is given. Each function here gives `None` if the call must stop.

use crate::core::machine::Guards;
use crate::*;

pub(crate) fn given(call: &Call, param: Param) -> Handle {
    call.handles(param).first().copied().unwrap_or(Handle::Null)
}

pub(crate) fn nic(m: &mut Guards, call: &Call) -> Option<Id> {
    let live = call.object(Param::Nic).filter(|id| m.gni.nics.contains(id));
    require_live(m, call, Param::Nic, live.is_some(), "a NIC that has not been freed");
    live
}

/// For the few functions that test their NIC before they use it.
pub(crate) fn checked_nic(m: &mut Guards, call: &Call) -> Option<Id> {
    m.refuse_if(given(call, Param::Nic) == Handle::Null, -Code::FI_EINVAL, Rule::GniNullIsRefused);
    m.go_on()?;
    nic(m, call)
}

pub(crate) fn datagram(m: &mut Guards, call: &Call) -> Option<Id> {
    let live = call.object(Param::Datagram).filter(|id| m.gni.datagrams.contains(id));
    require_live(m, call, Param::Datagram, live.is_some(), "a datagram that has not been freed");
    live
}

/// An address is only a value, so it may outlive its NIC.
pub(crate) fn address(m: &mut Guards, call: &Call) -> Option<Id> {
    let address = call.object(Param::To).filter(|id| !m.gni.datagrams.contains(id));
    require_live(m, call, Param::To, address.is_some(), "the address of a NIC");
    address
}

/// The operation that a loop waits for, if there is a loop. It may have completed long ago.
pub(crate) fn awaited(m: &mut Guards, call: &Call) -> Option<Option<Id>> {
    let is_operation = match given(call, Param::Awaiting) {
        Handle::Null => true,
        Handle::Garbage => false,
        Handle::Of(id) => !m.gni.nics.contains(&id) && !m.gni.datagrams.contains(&id),
    };
    require_live(m, call, Param::Awaiting, is_operation, "an operation");
    is_operation.then(|| call.object(Param::Awaiting))
}

fn require_live(m: &mut Guards, call: &Call, param: Param, is_live: bool, wanted: &str) {
    let (function, handle) = (call.function, given(call, param));
    require!(m, Rule::GniHandleIsLive, handle.id().unwrap_or(call.id), is_live,
        seen: "{function} was given {handle} as `{param}`", allowed: "{wanted}");
}
