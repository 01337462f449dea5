//! Opening objects, and making an endpoint ready for use.

use super::closing::success;
use crate::core::datagram::Due;
use crate::core::machine::Guards;
use crate::fabric::{Counter, Endpoint, Fid, Half, Life, Peers, Queue, Reader};
use crate::*;

/// The open object, of one of these kinds, that a call was given. libfabric checks none of this.
pub(crate) fn fid(m: &mut Guards, call: &Call, param: Param, kinds: &[Kind]) -> Option<Id> {
    let (function, given) = (call.function, *call.handles(param).first()?);
    let kind = given.id().and_then(|id| m.fabric.fids.get(&id)).map(|fid| fid.kind);
    let is_right = kind.is_some_and(|actual| kinds.contains(&actual));
    m.require(Rule::FidIsOpen, given.id().unwrap_or(call.id), is_right, || {
        let what = match (given, kind) {
            (Handle::Of(id), Some(kind)) => format!("the {kind} {id}"),
            (Handle::Of(id), None) => format!("{id}, which is not open"),
            _ => given.to_string(),
        };
        let wanted: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
        (format!("{function} was given {what}"), format!("an open {}", wanted.join(" or ")))
    });
    m.go_on().and(given.id())
}

pub(crate) fn enabled_endpoint(m: &mut Guards, call: &Call) -> Option<Id> {
    let (function, id) = (call.function, fid(m, call, Param::Endpoint, &[Kind::Endpoint])?);
    require!(m, Rule::EnableBeforeUse, id, m.fabric.endpoints[&id].life == Life::Enabled,
        seen: "{function} was given {id}, which is not enabled", allowed: "fi_enable first");
    m.go_on().and(Some(id))
}

pub(crate) fn open(mut m: Guards, call: &Call) -> Option<Due> {
    let kind = call.function.makes()?;
    let parent = match kind {
        Kind::Domain => Some(fid(&mut m, call, Param::Fabric, &[Kind::Fabric])?),
        _ if call.get(Param::Domain).is_some() => {
            Some(fid(&mut m, call, Param::Domain, &[Kind::Domain])?)
        }
        _ => None,
    };
    let (due, directed) = (success(&m, call), directs(call, m.semantics));
    let state = m.proceed()?;

    let automatic = match parent.filter(|_| kind != Kind::Domain) {
        Some(domain) => state.fabric.fids[&domain].automatic,
        None => call.choice(Param::Progress) == Some("FI_PROGRESS_AUTO"),
    };
    let reader = match call.flag(Param::ByHand) {
        _ if call.has_unknown_arguments => Reader::Unseen,
        true => Reader::ByHand,
        false => Reader::Background,
    };
    let fabric = state.fabric_mut();
    let opened = Fid { kind, parent, automatic, reader, addresses: Default::default() };
    fabric.fids.insert(call.id, opened);
    if kind == Kind::Counter || call.bits(Param::Counted) != 0 {
        fabric.counters.insert(call.id, Counter::default());
    }
    if kind == Kind::Endpoint {
        // With no domain named, it comes ready-made: bound, enabled and knowing everyone.
        let ready_made = |direction| Half {
            queue: Some(Queue { id: call.id, reader }),
            selective: call.flag(Param::Selective),
            counter: call.names(Param::Counted, direction).then_some(call.id),
        };
        let (life, [transmit, receive], peers) = match parent {
            None => (Life::Enabled, Direction::BOTH.map(ready_made), Peers::Everyone),
            Some(_) => (Life::Disabled, Default::default(), Peers::Unbound),
        };
        let minimum = call.number(Param::MinMultiRecv).map_or(MIN_MULTI_RECV, i32::unsigned_abs);
        let endpoint = Endpoint {
            life,
            automatic,
            directed,
            overrun: false,
            transmit,
            receive,
            peers,
            completes_by_default: call.bits(Param::OpFlags) & Flag::Completion.bit() != 0,
            inject_size: call.inject_size(),
            min_multi_recv: minimum..=minimum,
        };
        fabric.endpoints.insert(call.id, endpoint);
        fabric.mailboxes.insert(call.id, Default::default());
    }
    Some(due)
}

pub(crate) fn bind(mut m: Guards, call: &Call) -> Option<Due> {
    const BINDABLE: &[Kind] = &[Kind::AddressVector, Kind::CompletionQueue, Kind::Counter];
    let id = fid(&mut m, call, Param::Endpoint, &[Kind::Endpoint])?;
    let resource = fid(&mut m, call, Param::Fid, BINDABLE)?;
    let Fid { kind, parent, reader, .. } = m.fabric.fids[&resource];
    let directions = || Direction::BOTH.into_iter().filter(|&direction| call.binds(direction));
    let endpoint = &m.fabric.endpoints[&id];
    let is_enabled = endpoint.life == Life::Enabled;
    let has_one = directions().any(|direction| match kind {
        Kind::AddressVector => endpoint.peers != Peers::Unbound,
        Kind::Counter => endpoint.half(direction).counter.is_some(),
        _ => endpoint.half(direction).queue.is_some(),
    });
    require!(m, Rule::BindBeforeEnable, id, !has_one,
        seen: "{id} was bound to a second {kind}", allowed: "one, before fi_enable");
    m.go_on()?;
    require!(m, Rule::BindBeforeEnable, id, !is_enabled,
        seen: "{id} was bound to {resource} after it had been enabled", allowed: "binding before fi_enable");
    m.go_on()?;
    require!(m, Rule::BindBeforeEnable, id, parent == m.fabric.fids[&id].parent,
        seen: "{id} was bound to {resource}, of another domain", allowed: "a {kind} of its own domain");
    let due = success(&m, call);
    let state = m.proceed()?;

    let endpoint = &mut state.fabric_mut().endpoints[&id];
    for direction in directions() {
        match kind {
            Kind::AddressVector => endpoint.peers = Peers::In(resource),
            Kind::Counter => endpoint.half_mut(direction).counter = Some(resource),
            _ => {
                let half = endpoint.half_mut(direction);
                half.queue = Some(Queue { id: resource, reader });
                half.selective = call.has_flag(Flag::SelectiveCompletion);
            }
        }
    }
    Some(due)
}

pub(crate) fn enable(mut m: Guards, call: &Call) -> Option<Due> {
    let id = fid(&mut m, call, Param::Endpoint, &[Kind::Endpoint])?;
    let Endpoint { life, transmit, receive, peers, .. } = m.fabric.endpoints[&id];
    let has_queues = transmit.queue.is_some() && receive.queue.is_some();
    require!(m, Rule::BindBeforeEnable, id, has_queues && peers != Peers::Unbound,
        seen: "{id} was enabled before it was fully bound",
        allowed: "binding an address vector, and a completion queue for each direction, first");
    let due = success(&m, call);
    let state = m.proceed()?;

    state.fabric_mut().endpoints[&id].life = Life::Enabled;
    // Nothing says what enabling an enabled endpoint returns.
    const EITHER: &[Code] = &[Code::SUCCESS, Code(-Code::FI_EOPBADSTATE.0)];
    Some(if life == Life::Enabled { Due::Any(EITHER) } else { due })
}

/// The address is the endpoint's name, which it may not have until it is enabled.
pub(crate) fn insert_address(mut m: Guards, call: &Call) -> Option<Due> {
    let av = fid(&mut m, call, Param::AddressVector, &[Kind::AddressVector])?;
    let peer = enabled_endpoint(&mut m, call)?;
    let due = success(&m, call);
    let state = m.proceed()?;

    state.fabric_mut().fids[&av].addresses.insert(peer);
    Some(due)
}

/// Whether the endpoint that a call opens heeds the sources that receives name.
pub(crate) fn directs(opening: &Call, semantics: &Semantics) -> bool {
    let is_reliable = semantics.version() == Version::Rdm;
    opening.choice(Param::Directed).map_or(is_reliable, |choice| choice == "true")
}
