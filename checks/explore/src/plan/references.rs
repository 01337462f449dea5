//! Which uses of an object have a reference on every schedule.
//!
//! If all of an object's uses do, then its retains and releases commute with them and with each
//! other. This is the escrow of O'Neil, "The Escrow Transactional Method" (1986), decided beforehand.

use super::Evidence;
use super::analysis::Analysis;
use super::objects::Objects;
use super::precedence::{Point, Precedence};
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Access, Program, Resource};
use tenure_model::{Api, Id, Kind, Operation};

/// The sites that change one object's count.
#[derive(Default)]
pub(super) struct Count {
    pub retains: Vec<usize>,
    pub releases: Vec<usize>,
}

/// Each release, paired with a retain that always comes before it if there is one to spare.
struct Escrow {
    pairs: Vec<(usize, Option<usize>)>,
    unpaid_releases: Vec<usize>,
}

impl Count {
    /// Whether it may come to zero before any of the releases for which `is_excluded` holds.
    pub fn may_run_out_without(
        &self,
        is_excluded: impl Fn(usize) -> bool,
        order: &Precedence,
    ) -> bool {
        let releases = self.releases.iter().copied().filter(|&site| !is_excluded(site)).collect();
        !Count { retains: self.retains.clone(), releases }.escrow(order).unpaid_releases.is_empty()
    }

    fn escrow(&self, order: &Precedence) -> Escrow {
        let mut pairs: Vec<_> = self.retains.iter().map(|&retain| (retain, None)).collect();
        let mut unpaid_releases = Vec::new();
        for &release in &self.releases {
            let spare = pairs.iter_mut().rev().find(|(retain, paired)| {
                paired.is_none() && order.is_call_before(*retain, release)
            });
            match spare {
                Some((_, paired)) => *paired = Some(release),
                None => unpaid_releases.push(release),
            }
        }
        Escrow { pairs, unpaid_releases }
    }
}

impl Escrow {
    /// Whether the count is at least one whenever the call at `site` takes effect. A paired release
    /// only undoes its retain. Each of the others needs a retain that is still in force.
    fn covers(&self, site: usize, order: &Precedence) -> bool {
        let may_precede = |release: usize| release != site && !order.is_call_before(site, release);
        let owed = self.unpaid_releases.iter().filter(|&&release| may_precede(release)).count();
        let in_force = self.pairs.iter().filter(|&&(retain, release)| {
            order.is_call_before(retain, site) && !release.is_some_and(may_precede)
        });
        in_force.take(owed).count() == owed
    }
}

pub(super) fn counts(objects: &Objects, evidence: &Evidence) -> BTreeMap<Id, Count> {
    let mut counts: BTreeMap<Id, Count> = BTreeMap::new();
    for (site, call) in objects.calls().iter().enumerate() {
        let is_counted = |&object: &Id| {
            call.function.api() == Api::OpenCl
                && !objects.kind(object).is_some_and(Kind::is_permanent)
        };
        match (call.function.operation(), call.subject().filter(is_counted)) {
            (Operation::Retain, Some(object)) if evidence.trusts(call.id) => {
                counts.entry(object).or_default().retains.push(site);
            }
            (Operation::Release, Some(object)) => {
                counts.entry(object).or_default().releases.push(site)
            }
            _ => {}
        }
    }
    counts
}

impl Analysis<'_> {
    pub fn releases_of(&self, object: Option<Id>) -> impl Iterator<Item = usize> {
        let count = object.and_then(|object| self.counts.get(&object));
        count.into_iter().flat_map(|count| count.releases.iter().copied())
    }

    /// Whether the object is not released until a point has been passed.
    pub fn is_kept_until(&self, object: Option<Id>, point: Point) -> bool {
        self.releases_of(object)
            .all(|release| self.order.is_before(point, self.order.entry(release)))
    }

    /// Each site that may be given a released object, with that object.
    pub fn find_unsafe_uses(&self) -> BTreeSet<(usize, Id)> {
        let counts = self.counts.iter();
        let escrows: BTreeMap<Id, Escrow> =
            counts.map(|(&object, count)| (object, count.escrow(&self.order))).collect();
        let is_unsafe = |&(site, object): &(usize, Id)| {
            escrows.get(&object).is_some_and(|escrow| !escrow.covers(site, &self.order))
        };
        self.uses().map(|(site, object, _)| (site, object)).filter(is_unsafe).collect()
    }

    /// The objects that something other than a release makes invalid. They have no count.
    pub fn find_freed(&self) -> impl Iterator<Item = Id> {
        let frees = |&(site, _, access): &(usize, Id, Access)| {
            access.changes() && self.call(site).function.operation() != Operation::Release
        };
        self.uses().filter(frees).map(|(_, object, _)| object)
    }

    fn uses(&self) -> impl Iterator<Item = (usize, Id, Access)> {
        self.tasks.iter().flat_map(|task| {
            task.footprint.accesses().iter().filter_map(|&(resource, access)| match resource {
                Resource::Validity(object) => Some((task.site, object, access)),
                _ => None,
            })
        })
    }
}
