//! Commands that may still be unfinished when their queue and context have been released.
//!
//! One reading lets the driver delete that context and terminate them. A search that ends commands
//! early would never come to that, so it has to be foreseen.

use super::analysis::Analysis;
use super::objects::site_of;
use super::precedence::Point;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Class, Effect, Id, Operation, Param, Stage};
use tenure_scenario::Subject;

impl Analysis<'_> {
    /// Whether a command's queue and context may both have been released by this point.
    pub fn may_be_orphaned_by(&self, command: Id, point: Point) -> bool {
        !self.is_kept_until(self.objects.parent(command), point)
            && !self.is_kept_until(self.objects.context(command), point)
    }

    pub fn may_lose_context(&self, site: usize) -> bool {
        let call = self.call(site);
        let end =
            self.order.work_end(site).filter(|_| call.function.operation() == Operation::Enqueue);
        end.is_some_and(|end| self.may_be_orphaned_by(call.id, end))
    }

    /// A callback may use its own released object, and anyone one that a query has given back, only
    /// while the context stands. Any command at all may be what lets the driver delete that. An
    /// event does not need its context.
    pub fn find_uses_outlasting_context(&self, uses: &BTreeSet<(usize, Id)>) -> BTreeSet<usize> {
        let Analysis { scenario, objects, order, .. } = self;
        let answers: BTreeSet<Id> =
            objects.calls().iter().filter_map(|call| objects.answer(call)).collect();
        let outlasts = |&&(site, object): &&(usize, Id)| {
            let is_in_callback = scenario.registration_of(scenario.sites[site].routine).is_some();
            let is_event = objects.kind(object).is_some_and(|kind| kind.class() == Class::Event);
            (is_in_callback || answers.contains(&object))
                && !is_event
                && !self.is_kept_until(objects.context(object), order.exit(site))
        };
        uses.iter().filter(outlasts).map(|&(site, _)| site).collect()
    }

    /// The commands that may lose their context, and of which it would then show that they failed.
    pub fn find_observed_failures(&self, orphans: &BTreeSet<Id>) -> BTreeSet<Id> {
        use Operation::*;
        let is_watched = |&command: &Id| {
            let is_own =
                |site| self.call(site).blocks() || self.call(site).function.has(Effect::Frees);
            self.watch.sees(Subject::Start(command)) || site_of(command).is_some_and(is_own)
        };
        let mut observed: BTreeSet<Id> = orphans.iter().copied().filter(is_watched).collect();
        for (index, (site, call)) in
            self.scenario.sites.iter().zip(self.objects.calls()).enumerate()
        {
            let hears_of_it = site.callback.is_some_and(|routine| {
                self.watch.sees_status_of(routine)
                    || call.number(Param::Status) != Some(Stage::Complete.number())
            });
            let is_passive =
                matches!(call.function.operation(), Retain | Release | Query | Profile | Wait);
            let shows_it = |&command: &Id| {
                let may_come_after = self.may_be_orphaned_by(command, self.order.exit(index));
                hears_of_it || may_come_after && (!is_passive || self.watch.sees_reply_of(index))
            };
            observed.extend(call.mentioned().filter(|id| orphans.contains(id)).filter(shows_it));
        }
        observed
    }
}
