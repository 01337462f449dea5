//! The two pools of datagrams that each NIC has.

use super::{handles, nics};
use crate::core::datagram::Due;
use crate::core::machine::Machine;
use crate::gni::slot::{Buffer, Slot};
use crate::gni::state::{Datagram, Layer, Pool};
use crate::*;

pub(super) fn alloc(m: &mut Machine, call: &Call) -> Option<Due> {
    let nic = handles::nic(m, call)?;
    let is_wildcard = call.choice(Param::Pool) == Some("GNIX_DGRAM_WC");
    let pool = if is_wildcard { Pool::Wildcard } else { Pool::Bound };

    m.refuse_if(m.gni.vacancies(nic, pool) == 0, -Code::FI_EAGAIN, Rule::GniPoolExhaustion);
    if pool == Pool::Bound {
        nics::commit(m, call, &[nic], Layer::Raw)?;
    }
    m.proceed()?;

    let used = m.gni_mut().used_slots[&nic][pool as usize].pop();
    let slot = used.map_or_else(Slot::default, |slot| recycle(slot, Some(Rule::GniPoolReuse)));
    m.gni_mut()
        .datagrams
        .insert(call.id, Datagram { nic, pool, slot, was_posted_at_teardown: false });
    Some(Due::success(Rule::GniPoolExhaustion))
}

pub(super) fn free(m: &mut Machine, call: &Call) -> Option<Due> {
    if let Some(id) = call.subject().filter(|id| !m.gni.nics.contains(id)) {
        require!(m, Rule::GniDoubleFree, id, m.gni.datagrams.contains(&id),
            seen: "{id} was freed when it, or its NIC, had been freed already",
            allowed: "one free for each allocation, before the NIC's");
        m.proceed()?;
    }
    let id = handles::datagram(m, call)?;
    let state = match m.gni.post_of(id) {
        Some((_, post)) if post.is_unmatched() => "it was still posted, with no partner",
        _ => "it was still posted, and its callback had not begun",
    };
    require!(m, Rule::GniFreeWhilePosted, id, m.gni.post_of(id).is_none(),
        seen: "{id} was freed while {state}",
        allowed: "freeing it once its callback has begun, or cancelling the post first");
    m.proceed()?;

    let Datagram { nic, pool, slot, .. } = m.gni_mut().datagrams.remove(&id)?;
    let (used, slot) = (&mut m.gni_mut().used_slots[&nic][pool as usize], recycle(slot, None));
    // A blank slot on top of nothing but blank ones need not be remembered.
    if !used.is_empty() || slot != Slot::default() {
        used.push(slot);
    }
    Some(Due::success(Rule::CallSucceeds))
}

/// What a slot's next owner inherits: every byte, and the one cursor that the provider forgets.
fn recycle(Slot { sent, received }: Slot, shaped_by: Option<Rule>) -> Slot {
    Slot {
        sent: Buffer { read: 0, write: 0, shaped_by, ..sent },
        received: Buffer { write: 0, shaped_by, ..received },
    }
}
