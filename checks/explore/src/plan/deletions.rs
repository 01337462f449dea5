//! Calls that race the driver's deletion of a released object.
//!
//! While nothing *must* hold such an object, the driver may delete it at any moment. That step
//! follows from no call and is not owed, so no footprint stands for it.

use super::analysis::Analysis;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Class, Id, Kind, Operation};

/// Each set has sites.
#[derive(Default)]
pub(super) struct Races {
    /// Those that can tell whether such a deletion has come, or that put a stop to it.
    pub racers: BTreeSet<usize>,
    /// Those of them that need a context that may have been released. Any command at all may be what
    /// lets the driver delete that.
    pub outlasting: BTreeSet<usize>,
}

impl Analysis<'_> {
    pub fn find_races_with_deletion(&self, unsafe_uses: &BTreeSet<(usize, Id)>) -> Races {
        let Analysis { scenario, objects, order, .. } = self;
        let answers: BTreeSet<Id> =
            objects.calls().iter().filter_map(|call| objects.answer(call)).collect();
        let mut races = Races::default();
        for &(site, object) in unsafe_uses {
            let registration = scenario.registration_of(scenario.sites[site].routine);
            if objects.kind(object).is_some_and(|kind| kind.class() == Class::Event) {
                // An event stands while its callback runs, but a retain has it hold its context again.
                let own = registration.and_then(|site| objects.maker(site.call.id)?.subject());
                let is_retain = self.call(site).function.operation() == Operation::Retain;
                races.racers.extend((own != Some(object) || is_retain).then_some(site));
            } else if registration.is_some() || answers.contains(&object) {
                // A callback may use its own released object, and anyone one that a query has given.
                races.racers.insert(site);
                let is_kept = self.is_kept_until(objects.context(object), order.exit(site));
                races.outlasting.extend((!is_kept).then_some(site));
            }
        }
        // A queue must hold its device, which its context need not.
        let revives_device = |&site: &usize| {
            let call = self.call(site);
            call.function.makes() == Some(Kind::Queue)
                && !self.is_kept_until(objects.parent(call.id), order.exit(site))
        };
        races.racers.extend((0..scenario.sites.len()).filter(revives_device));
        races
    }
}
