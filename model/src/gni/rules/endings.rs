//! How a program can end badly: with a leak, or waiting for what nobody owes.

use super::connections::{is_driven, is_listening};
use crate::core::machine::Machine;
use crate::gni::state::{Datagram, Gni, Leak, Task};
use crate::*;
use itertools::Itertools;
use std::collections::BTreeMap;

pub(crate) fn check_leaks(m: &mut Machine) {
    let gni = m.gni.clone();
    for &nic in gni.nics.keys() {
        require!(m, Rule::LeakedNic, nic, false,
            seen: "{nic} was never freed", allowed: "_gnix_cm_nic_free");
    }
    let unfreed = gni.nics.keys().flat_map(|&nic| leaks(&gni, nic));
    for Leak { nic, pool, first, count } in gni.abandoned.values().copied().sorted().chain(unfreed)
    {
        m.require(Rule::LeakedDatagram, first, false, || {
            let seen = match count {
                1 => format!("the {pool} datagram {first} of {nic} was never freed"),
                _ => format!("{count} {pool} datagrams of {nic} were never freed, from {first} on"),
            };
            (seen, "_gnix_dgram_free for each allocation".to_owned())
        });
    }
}

/// What a NIC's pools are missing. Teardown is the ordinary end of a datagram that is posted.
pub(crate) fn leaks(gni: &Gni, nic: Id) -> Vec<Leak> {
    let mut leaks = BTreeMap::new();
    for (id, datagram @ &Datagram { pool, .. }) in gni.datagrams_of(nic) {
        if !datagram.was_posted_at_teardown && gni.post_of(id).is_none() {
            leaks.entry(pool).or_insert(Leak { nic, pool, first: id, count: 0 }).count += 1;
        }
    }
    leaks.into_values().collect()
}

pub(crate) fn explain_deadlock(m: &mut Machine, awaited: &[Id]) {
    let (gni, mut awaited) = (m.gni.clone(), awaited.to_vec());
    for reaper in gni.reapers.values().filter(|reaper| reaper.calling.is_none()) {
        match reaper.task {
            Task::SpinFor(id) => awaited.push(id),
            Task::Wait { .. } => awaited.extend(gni.unreaped(reaper.nic).map(|(id, _)| id)),
            Task::Serve | Task::PollOnce => {}
        }
    }
    if awaited.iter().all(|&id| check_wait(m, &gni, id)) {
        m.blame_circular_wait(awaited.first().copied());
    }
}

/// Whether the wait for an operation is sound in itself, so that the fault lies elsewhere.
fn check_wait(m: &mut Machine, gni: &Gni, id: Id) -> bool {
    if let Some(post) = gni.posts.get(&id) {
        let is_dropped = post.is_unmatched()
            && post.peer.is_some_and(|target| gni.nics.contains(&target))
            && !gni.is_requesting(id);
        let has_exited = gni.held_by(post.nic).is_some();
        let nic = post.nic;
        require!(m, Rule::GniRequestMayBeDropped, id, !is_dropped,
            seen: "a thread waits for {id}, whose request met a failed post and was dropped",
            allowed: "posting once the peer has reaped its failed post")
            && check_partner(m, id, !post.is_unmatched())
            && require!(m, Rule::ProgramDeadlock, id, !has_exited,
                seen: "a thread waits for {id}, and a failed post has ended the thread of {nic}",
                allowed: "polling {nic} by hand, where a post can fail")
            && check_driven(m, gni, id, nic)
    } else if let Some(transfer) = gni.transfers.get(&id) {
        check_partner(m, id, is_listening(gni, transfer.to))
            && check_driven(m, gni, id, transfer.to)
            && (!transfer.is_connect() || check_driven(m, gni, id, transfer.from))
    } else {
        true
    }
}

fn check_partner(m: &mut Machine, id: Id, has_partner: bool) -> bool {
    require!(m, Rule::GniNeedsPartner, id, has_partner,
        seen: "a thread waits for {id}, which nothing will pair with",
        allowed: "a wildcard on one NIC for a request from the other, or a request from each")
}

fn check_driven(m: &mut Machine, gni: &Gni, id: Id, nic: Id) -> bool {
    require!(m, Rule::GniNeedsPolling, id, is_driven(gni, nic),
        seen: "a thread waits for {id}, and nothing makes progress on {nic}",
        allowed: "a loop of _gnix_cm_nic_progress, a blocking poll, or FI_PROGRESS_AUTO")
}
