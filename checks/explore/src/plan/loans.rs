//! Calls that race the driver's deletion of a released object.
//!
//! While nothing *must* hold such an object, the driver may delete it at any moment. That step
//! follows from no call and is not owed, so no footprint stands for it.

use super::analysis::Analysis;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Class, Id, Kind, Operation};

impl Analysis<'_> {
    /// The uses of a released object that some reading allows while the object stands: a callback
    /// may use its own, and anyone one that a query has given back.
    pub fn find_loans(&self, unsafe_uses: &BTreeSet<(usize, Id)>) -> BTreeSet<(usize, Id)> {
        let Analysis { scenario, objects, .. } = self;
        let answers: BTreeSet<Id> =
            objects.calls().iter().filter_map(|call| objects.answer(call)).collect();
        let is_loan = |&(site, object): &(usize, Id)| {
            let is_in_callback = scenario.registration_of(scenario.sites[site].routine).is_some();
            // An event stands while its callback runs, and needs no context. Only a retain, which
            // makes it hold that context again, can tell what has been deleted.
            let is_safe = self.is_event(object)
                && self.call(site).function.operation() != Operation::Retain;
            (is_in_callback || answers.contains(&object)) && !is_safe
        };
        unsafe_uses.iter().copied().filter(is_loan).collect()
    }

    /// A loan also ends with the context. Any command at all may be what lets the driver delete that.
    pub fn may_outlast_context(&self, site: usize, object: Id) -> bool {
        !self.is_event(object)
            && !self.is_kept_until(self.objects.context(object), self.order.exit(site))
    }

    /// Whether a call makes a queue, which must hold its device, on one that may have been released.
    pub fn may_revive_device(&self, site: usize) -> bool {
        let call = self.call(site);
        call.function.makes() == Some(Kind::Queue)
            && !self.is_kept_until(self.objects.parent(call.id), self.order.exit(site))
    }

    fn is_event(&self, object: Id) -> bool {
        self.objects.kind(object).is_some_and(|kind| kind.class() == Class::Event)
    }
}
