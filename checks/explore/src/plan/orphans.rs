//! Commands that may still be unfinished when their queue and context have been released.
//!
//! One reading lets the driver delete that context and terminate them. A search that ends commands
//! early would never come to that, so it has to be foreseen.

use super::analysis::Analysis;
use super::objects::site_of;
use super::precedence::Point;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Effect, Id, Operation, Param, Stage};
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
