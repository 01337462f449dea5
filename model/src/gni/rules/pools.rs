//! The two pools of datagrams that each NIC has.

use super::{handles, nics};
use crate::core::datagram::Due;
use crate::core::machine::Guards;
use crate::gni::slot::{Buffer, Slot};
use crate::gni::state::{Datagram, Layer, Pool};
use crate::*;

pub(crate) fn alloc(mut m: Guards, call: &Call) -> Option<Due> {
    let nic = handles::nic(&mut m, call)?;
    let is_wildcard = call.choice(Param::Pool) == Some("GNIX_DGRAM_WC");
    let pool = if is_wildcard { Pool::Wildcard } else { Pool::Bound };

    m.refuse_if(m.gni.vacancies(nic, pool) == 0, -Code::FI_EAGAIN, Rule::GniPoolExhaustion);
    let committed = if pool == Pool::Bound { &[nic][..] } else { &[] };
    if pool == Pool::Bound {
        nics::check_layer(&mut m, call, committed, Layer::Raw);
    }
    let state = m.proceed()?;

    state.gni_mut().commit(committed, Layer::Raw);
    let used = state.gni_mut().used_slots[&nic][pool as usize].pop();
    let slot = used.map_or_else(Slot::default, |slot| recycle(slot, Some(Rule::GniPoolReuse)));
    state
        .gni_mut()
        .datagrams
        .insert(call.id, Datagram { nic, pool, slot, was_posted_at_teardown: false });
    Some(Due::success(Rule::GniPoolExhaustion))
}

pub(crate) fn free(mut m: Guards, call: &Call) -> Option<Due> {
    if let Some(id) = call.subject().filter(|id| !m.gni.nics.contains(id)) {
        require!(m, Rule::GniDoubleFree, id, m.gni.datagrams.contains(&id),
            seen: "{id} was freed when it, or its NIC, had been freed already",
            allowed: "one free for each allocation, before the NIC's");
        m.go_on()?;
    }
    let id = handles::datagram(&mut m, call)?;
    let standing = match m.gni.post_of(id) {
        Some((_, post)) if post.is_unmatched() => "it was still posted, with no partner",
        _ => "it was still posted, and its callback had not begun",
    };
    require!(m, Rule::GniFreeWhilePosted, id, m.gni.post_of(id).is_none(),
        seen: "{id} was freed while {standing}",
        allowed: "freeing it once its callback has begun, or cancelling the post first");
    let state = m.proceed()?;

    let Datagram { nic, pool, slot, .. } = state.gni_mut().datagrams.remove(&id)?;
    let (used, slot) = (&mut state.gni_mut().used_slots[&nic][pool as usize], recycle(slot, None));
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
