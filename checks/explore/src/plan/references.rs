//! Which uses of an object have a reference on every schedule.
//!
//! If all of an object's uses do, then its retains and releases commute with them and with each
//! other. This is the escrow of O'Neil, "The Escrow Transactional Method" (1986), decided beforehand.

use super::precedence::Precedence;

/// The sites that change one object's count.
#[derive(Default)]
pub(super) struct Count {
    pub retains: Vec<usize>,
    pub releases: Vec<usize>,
}

/// Each release, paired with a retain that always comes before it if there is one to spare.
pub(super) struct Escrow {
    pairs: Vec<(usize, Option<usize>)>,
    unpaid_releases: Vec<usize>,
}

impl Count {
    pub fn escrow(&self, order: &Precedence) -> Escrow {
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
    pub fn covers(&self, site: usize, order: &Precedence) -> bool {
        let may_precede = |release: usize| release != site && !order.is_call_before(site, release);
        let owed = self.unpaid_releases.iter().filter(|&&release| may_precede(release)).count();
        let in_force = self.pairs.iter().filter(|&&(retain, release)| {
            order.is_call_before(retain, site) && !release.is_some_and(may_precede)
        });
        in_force.take(owed).count() == owed
    }
}
