//! GNI's invisible steps.

use super::precedence::Precedence;
use super::{Cause, Invisible, Triggers, object};
use crate::stepper::Stepper;
use std::collections::BTreeSet;
use tenure_model::{Function, Id, Param, Rule, Stance};
use tenure_scenario::{Action, Role, Scenario, Site, Subject};

/// A call that posts a datagram.
struct Post<'a> {
    index: usize,
    site: &'a Site,
    callback: usize,
    datagram: Id,
    nic: Id,
    /// A wildcard has none.
    target: Option<Id>,
}

pub(super) fn find(stepper: &Stepper, triggers: &mut Triggers) {
    let Stepper { scenario, semantics, watch, reduction, .. } = stepper;
    let Some(posts) = posts(scenario).filter(|posts| cannot_observe_delay(scenario, posts)) else {
        return;
    };
    let takes_oldest = semantics.stance(Rule::GniOldestWildcard) == Stance::Binding;
    for post in &posts {
        let (id, mailbox) = (post.site.call.id, post.target.unwrap_or(post.nic));
        let requests = posts.iter().filter(|other| other.target == Some(mailbox)).count();
        if requests == 1 && takes_oldest {
            triggers.add(Cause::Effect(id), Invisible::Pairing(mailbox));
        }
        if reduction.is_instant(id) && !watch.sees(Subject::Routine(post.callback)) {
            triggers.add(Cause::Pairing(id), Invisible::Reaping(id));
        }
        // Requests may arrive in any order, but wildcards keep the order of their posts.
        let races = |other: &Post| {
            (post.target, other.target, other.nic) == (None, None, post.nic)
                && other.site.routine != post.site.routine
        };
        if reduction.is_atomic(id) && !posts.iter().any(races) {
            cause_of(scenario, post)
                .into_iter()
                .for_each(|cause| triggers.add(cause, Invisible::Post(post.index)));
        }
    }
}

/// `None` if the text alone does not say where some post goes.
fn posts(scenario: &Scenario) -> Option<Vec<Post<'_>>> {
    let made_by =
        |id: Id, function| scenario.site_of(id).filter(|site| site.call.function == function);
    let nic = |site: &Site, param| {
        let id = object(scenario, site.call.handles(param).first()?)?;
        made_by(id, Function::NicAlloc).map(|_| id)
    };
    let sites = scenario.sites.iter().enumerate();
    let posts = sites.filter_map(|(index, site)| Some((index, site, site.callback?)));
    let posts = posts.filter(|(_, site, _)| site.call.function != Function::DgramUnpack);
    posts
        .map(|(index, site, callback)| {
            let datagram = object(scenario, site.call.first_handle()?)?;
            let is_bound = site.call.function == Function::BoundPost;
            let target = if is_bound { Some(nic(site, Param::To)?) } else { None };
            let nic = nic(made_by(datagram, Function::DgramAlloc)?, Param::Nic)?;
            Some(Post { index, site, callback, datagram, nic, target })
        })
        .collect()
}

/// Whether nothing can find a post unmade, unpaired or unreaped. Polls, cancels and timeouts could,
/// and so could a post that its NIC refuses as busy, or any call that does not wait for the callback.
fn cannot_observe_delay(scenario: &Scenario, posts: &[Post]) -> bool {
    use Function::*;
    let is_plain = |site: &Site| match site.call.function {
        NicAlloc => site.call.choice(Param::Progress) != Some("FI_PROGRESS_MANUAL"),
        BoundPost => !site.call.flag(Param::Timeout),
        NicName | NicFree | DgramAlloc | DgramFree | WildcardPost => true,
        DgramPack | DgramUnpack | DgramRewind => true,
        _ => false,
    };
    let mut pairs = BTreeSet::new();
    let is_never_busy = |post: &Post| {
        post.target
            .is_none_or(|to| to != post.nic && pairs.insert((to.min(post.nic), to.max(post.nic))))
    };
    let order = Precedence::of(scenario);
    let is_left_alone = |post: &Post| {
        let (is_before, is_after) = (order.before(post.index), order.after_start_of(post.callback));
        scenario.sites.iter().enumerate().all(|(index, site)| {
            let subject = site.call.first_handle().and_then(|operand| object(scenario, operand));
            if site.call.function == NicFree && [Some(post.nic), post.target].contains(&subject) {
                is_after(index)
            } else {
                subject != Some(post.datagram)
                    || index == post.index
                    || is_before(index)
                    || is_after(index)
            }
        })
    };
    scenario.sites.iter().all(is_plain)
        && posts.iter().all(is_never_busy)
        && posts.iter().all(is_left_alone)
}

/// The move that brings a thread to a post.
fn cause_of(scenario: &Scenario, post: &Post) -> Option<Cause> {
    let routine = &scenario.routines[post.site.routine];
    let position =
        routine.body.iter().position(|statement| statement.action == Action::Call(post.index))?;
    match (position.checked_sub(1).map(|index| routine.body[index].action), routine.role) {
        (_, Role::Callback { .. }) => None,
        (None, _) => Some(Cause::Spawn(post.site.routine)),
        (Some(Action::Call(earlier)), _) => Some(Cause::Effect(scenario.sites[earlier].call.id)),
        (Some(_), _) => None,
    }
}
