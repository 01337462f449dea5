//! Which calls and callbacks can keep a thread waiting.

use super::analysis::Analysis;
use super::references::Count;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Api, Call, Id, Kind, Operation};
use tenure_scenario::Action;

impl Analysis<'_> {
    /// A callback that waits also blocks the thread that it runs on.
    pub fn thread_matters(&self, routine: usize) -> bool {
        self.watch.sees_thread_of(routine) || self.waits(routine)
    }

    pub fn waits(&self, routine: usize) -> bool {
        self.scenario.routines[routine].body.iter().any(|statement| match statement.action {
            Action::Call(site) => self.may_block(self.call(site)),
            Action::Join(_) | Action::Await(_) => true,
            Action::Spawn(_) => false,
        })
    }

    /// A release may wait for a user event that was never set.
    pub fn may_block(&self, call: &Call) -> bool {
        let is_release = call.function.operation() == Operation::Release;
        let may_end_unset = |object| {
            self.objects
                .context(object)
                .is_some_and(|context| self.unset_contexts.contains(&context))
        };
        call.may_block()
            || call.function.duration_matters() && call.function.api() == Api::Gni
            || is_release && call.subject().is_some_and(may_end_unset)
    }

    /// The contexts that have a user event which may be released without being set.
    pub fn find_unset_contexts(&self) -> BTreeSet<Id> {
        let calls = self.objects.calls().iter().enumerate();
        let setters = calls.filter(|(_, call)| {
            call.function.operation() == Operation::SetUserEventStatus
                && self.evidence.trusts(call.id)
        });
        let precedes_release = |&(setter, call): &(usize, &Call)| {
            self.releases_of(call.subject())
                .any(|release| self.order.is_call_before(setter, release))
        };
        let set: BTreeSet<Id> =
            setters.filter(precedes_release).filter_map(|(_, call)| call.subject()).collect();
        let is_unset = |(event, count): &(&Id, &Count)| {
            self.objects.kind(**event) == Some(Kind::UserEvent)
                && count.releases.len() > count.retains.len()
                && !set.contains(event)
        };
        self.counts
            .iter()
            .filter(is_unset)
            .filter_map(|(&event, _)| self.objects.context(event))
            .collect()
    }
}
