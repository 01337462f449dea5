//! Which post a request pairs with.
//!
//! A request may take any time to arrive, and one that is parked is as good as one that is late.
//! So there is a single step, in which a request arrives and finds its partner.

use super::failures;
use crate::core::datagram::matching::{Offer, Priority};
use crate::core::machine::Machine;
use crate::gni::state::{Gni, Phase, Post};
use crate::*;

/// The two posts swap their payloads, and each learns the other's NIC.
pub(crate) fn pair(m: &mut Machine, post: Id, request: Id) {
    check_pair(m, post, request);
    let offer_of = |id| match m.gni.posts.get(&id)? {
        Post { nic, phase: Phase::Offering(bytes), .. } => Some((id, *nic, bytes.clone())),
        _ => None,
    };
    let (Some(taker), Some(sender)) = (offer_of(post), offer_of(request)) else { return };

    for (id, (partner, peer, received)) in [(post, sender), (request, taker)] {
        m.gni_mut().set_phase(id, Phase::Paired { partner, received, partner_cancelled: false });
        m.gni_mut().posts.update(id, |post| post.peer = Some(peer));
    }
}

pub(crate) fn check_pair(m: &mut Machine, post: Id, request: Id) {
    let gni = m.gni.clone();
    let nic = gni.posts.get(&post).and_then(|post| Some((post.nic, gni.nics.get(&post.nic)?)));
    let arrival = nic.and_then(|(id, nic)| Some((id, &nic.mailbox, nic.mailbox.offer(request)?)));
    let claimants: Vec<_> = (arrival.into_iter())
        .flat_map(|(_, mailbox, offer)| mailbox.claimants(offer, Priority::BoundFirst))
        .collect();

    let withdrawn = [request, post].into_iter().find_map(|id| failures::withdrawn_by(&gni, id));
    let is_claimant = claimants.iter().any(|claimant| claimant.id == post);
    if !require!(m, withdrawn.unwrap_or(Rule::GniAddressee), post, is_claimant,
        seen: "{post} was paired with {request}",
        allowed: "a pair of waiting posts, one aimed at the other's NIC and the other open to it")
    {
        return;
    }

    let best = claimants[0].id;
    if arrival.is_some_and(|(nic, _, offer)| offer.from == nic) {
        require!(m, Rule::GniSelfPost, post, post == request,
            seen: "{request}, which its NIC aimed at itself, took the wildcard {post}",
            allowed: "pairing with itself");
    } else if claimants[0].from.is_some() {
        require!(m, Rule::GniBoundFirst, post, post == best,
            seen: "{request} took the wildcard {post}",
            allowed: "{best}, which is bound to the sender");
    }
    let wildcards =
        || claimants.iter().filter(|claimant| claimant.from.is_none()).map(|claimant| claimant.id);
    if let Some(oldest) = wildcards().next().filter(|_| wildcards().any(|id| id == post)) {
        require!(m, Rule::GniOldestWildcard, post, post == oldest,
            seen: "{request} took the wildcard {post}", allowed: "{oldest}, which is older");
    }
}

/// A request arrives while its target still has a failed post for the sender, and is dropped.
pub(crate) fn lose(m: &mut Machine, request: Id) {
    let is_lost_at = |&nic: &Id| {
        requests(&m.gni, Scope::of(nic))
            .any(|(_, other)| other.id == request && meets_failed_post(&m.gni, nic, other))
    };
    let target = m.gni.posts.get(&request).and_then(|post| post.peer).filter(is_lost_at);
    require!(m, Rule::GniParked, request, target.is_some(),
        seen: "the request of {request} was dropped", allowed: "keeping it until a post takes it");

    if let Some(target) = target {
        m.gni_mut().nic_mut(target).mailbox.offers.remove(request);
    }
}

pub(crate) fn meets_failed_post(gni: &Gni, target: Id, request: Offer) -> bool {
    gni.unreaped(target).any(|(_, post)| post.peer == Some(request.from) && post.has_failed())
}

/// The kernel pairs whatever can be paired, with no call from anyone.
pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (nic, request) in requests(&m.gni, scope) {
        for post in m.gni.nics[&nic].mailbox.claimants(request, Priority::BoundFirst) {
            let rule = match post.from {
                _ if post.id == request.id => Rule::GniSelfPost,
                Some(_) => Rule::GniCrossing,
                None => Rule::GniParked,
            };
            m.owe(owed, rule, Owed::Hidden(Step::Match { receive: post.id, message: request.id }));
            // Where a post need not pair with itself, the next claimant is owed the request.
            if m.semantics.binds(rule) {
                break;
            }
        }
    }
}

/// Every request that waits, with the NIC that it is aimed at.
pub(crate) fn requests(gni: &Gni, scope: Scope) -> impl Iterator<Item = (Id, Offer)> {
    gni.nics
        .within(scope)
        .flat_map(|(id, nic)| nic.mailbox.offers.iter().map(move |offer| (id, offer)))
}
