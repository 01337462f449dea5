//! A NIC's address, its progress thread, and the layer that owns its datagrams.

use super::handles;
use crate::core::datagram::Due;
use crate::core::machine::Guards;
use crate::gni::state::{Layer, Nic, Reaper, Task};
use crate::*;

pub(crate) fn alloc(mut m: Guards, call: &Call) -> Option<Due> {
    let (id, node) = (call.id, call.number(Param::Node).unwrap_or(0));
    let service = call.number(Param::Service).filter(|&service| service != 0);
    let is_manual = call.choice(Param::Progress) == Some("FI_PROGRESS_MANUAL");

    if let Some(service) = service {
        let is_taken =
            m.gni.nics.values().any(|other| (other.node, other.service) == (node, Some(service)));
        require!(m, Rule::GniAddressIsUnique, id, !is_taken,
            seen: "{id} asks for service {service} on node {node}, which another NIC has",
            allowed: "another service, another node, or freeing that NIC first");
    }
    let state = m.proceed()?;

    state.gni_mut().nics.insert(id, Nic { node, service, is_manual, ..Nic::default() });
    state.gni_mut().used_slots.insert(id, Default::default());
    if !is_manual {
        state.gni_mut().reapers.insert(id, Reaper::new(id, Task::Serve));
    }
    Some(Due::success(Rule::CallSucceeds))
}

pub(crate) fn name(mut m: Guards, call: &Call) -> Option<Due> {
    let nic = handles::nic(&mut m, call)?;
    Some(match m.gni.nics[&nic].service {
        Some(service) => Due::Number(Rule::GniAddressFromService, service),
        None => Due::success(Rule::CallSucceeds),
    })
}

/// None of these NICs may belong to the other layer.
pub(crate) fn check_layer(m: &mut Guards, call: &Call, nics: &[Id], layer: Layer) {
    let function = call.function;
    let other = match layer {
        Layer::Raw => "belongs to the connection manager",
        Layer::Managed => "is in use for raw datagrams",
    };
    let is_taken =
        |id: &&Id| m.gni.nics.get(id).and_then(|nic| nic.layer).is_some_and(|own| own != layer);
    let taken = nics.iter().find(is_taken).copied();
    let nic = taken.unwrap_or(call.id);
    require!(m, Rule::GniOneLayer, nic, taken.is_none(),
        seen: "{function} involves {nic}, which {other}",
        allowed: "either raw datagrams or the connection manager on one NIC");
}
