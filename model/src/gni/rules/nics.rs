//! A NIC's address, its progress thread, and the layer that owns its datagrams.

use super::handles;
use crate::core::datagram::Due;
use crate::core::machine::Machine;
use crate::gni::state::{Layer, Nic, Reaper, Task};
use crate::*;

pub(super) fn alloc(m: &mut Machine, call: &Call) -> Option<Due> {
    let (id, node) = (call.id, call.number(Param::Node).unwrap_or(0));
    let service = call.number(Param::Service).filter(|&service| service != 0);
    let is_manual = call.choice(Param::Progress) == Some("FI_PROGRESS_MANUAL");

    if let Some(service) = service {
        let is_taken = m.gni.nics.values().any(|it| (it.node, it.service) == (node, Some(service)));
        require!(m, Rule::GniAddressIsUnique, id, !is_taken,
            seen: "{id} asks for service {service} on node {node}, which another NIC has",
            allowed: "another service, another node, or freeing that NIC first");
    }
    m.proceed()?;

    m.gni_mut().nics.insert(id, Nic { node, service, is_manual, ..Nic::default() });
    m.gni_mut().used_slots.insert(id, Default::default());
    if !is_manual {
        m.gni_mut().reapers.insert(id, Reaper::new(id, Task::Serve));
    }
    Some(Due::success(Rule::CallSucceeds))
}

pub(super) fn name(m: &mut Machine, call: &Call) -> Option<Due> {
    let nic = handles::nic(m, call)?;
    Some(match m.gni.nics[&nic].service {
        Some(service) => Due::Number(Rule::GniAddressFromService, service),
        None => Due::success(Rule::CallSucceeds),
    })
}

/// A call's last guard: it commits these NICs to one layer for good. A freed one is passed over.
pub(super) fn commit(m: &mut Machine, call: &Call, nics: &[Id], layer: Layer) -> Option<()> {
    let function = call.function;
    let other = match layer {
        Layer::Raw => "belongs to the connection manager",
        Layer::Managed => "is in use for raw datagrams",
    };
    let is_taken =
        |id: &&Id| m.gni.nics.get(id).and_then(|it| it.layer).is_some_and(|it| it != layer);
    let taken = nics.iter().find(is_taken).copied();
    let nic = taken.unwrap_or(call.id);
    require!(m, Rule::GniOneLayer, nic, taken.is_none(),
        seen: "{function} involves {nic}, which {other}",
        allowed: "either raw datagrams or the connection manager on one NIC");
    m.proceed()?;

    for &nic in nics {
        m.gni_mut().nics.update(nic, |nic| nic.layer = Some(layer));
    }
    Some(())
}
