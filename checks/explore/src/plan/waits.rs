//! Which calls and callbacks can keep a thread waiting, and for which callbacks the thread matters.

use super::analysis::Analysis;
use super::references::Count;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::Program;
use tenure_model::{Api, Call, Id, Kind, Operation};
use tenure_scenario::Action;

impl Analysis<'_> {
    /// A callback that waits also blocks the thread that it runs on.
    pub fn thread_matters(&self, routine: usize) -> bool {
        self.watch.sees_thread_of(routine) || self.waits(routine) || self.nested.contains(&routine)
    }

    /// A callback that runs inside another's call is bound by that one's limits too, and may borrow
    /// the object that it was passed.
    pub fn find_nested(&self, unsafe_uses: &BTreeSet<(usize, Id)>) -> BTreeSet<usize> {
        let Analysis { scenario, objects, .. } = self;
        let sites = || scenario.sites.iter().zip(objects.calls());
        let hosts: Vec<(usize, Option<Id>)> = sites()
            .filter_map(|(site, call)| Some((site.callback?, call.built().or(call.subject()))))
            .filter(|&(routine, _)| !scenario.routines[routine].body.is_empty())
            .collect();
        let set_ups = sites()
            .filter(|(_, call)| matches!(call.function.makes(), Some(Kind::Context | Kind::Queue)))
            .map(|(site, _)| (site.routine, None));
        let loans = unsafe_uses.iter().map(|&(site, id)| (scenario.sites[site].routine, Some(id)));
        let has_host = |&(inner, borrowed): &(usize, Option<Id>)| {
            let suits = |&(host, passed): &(usize, Option<Id>)| {
                host != inner && (borrowed.is_none() || borrowed == passed)
            };
            scenario.registration_of(inner).is_some() && hosts.iter().any(suits)
        };
        set_ups.chain(loans).filter(has_host).map(|(inner, _)| inner).collect()
    }

    pub fn waits(&self, routine: usize) -> bool {
        self.scenario.routines[routine].body.iter().any(|statement| match statement.action {
            Action::Call(site) => self.may_block(self.call(site)),
            Action::Join(_) | Action::Await(_) => true,
            Action::Spawn(_) => false,
        })
    }

    pub fn may_block(&self, call: &Call) -> bool {
        call.may_block()
            || call.function.duration_matters() && call.function.api() == Api::Gni
            || self.may_await_unset_event(call)
    }

    /// A release may wait for a user event that was never set. Whether it must return then depends
    /// on counts at its entry, and on what is left in its queue afterwards.
    pub fn may_await_unset_event(&self, call: &Call) -> bool {
        let context = call.subject().and_then(|object| self.objects.context(object));
        call.function.operation() == Operation::Release
            && context.is_some_and(|context| self.unset_contexts.contains(&context))
    }

    /// The contexts that have a user event which may be released without being set.
    pub fn find_unset_contexts(&self) -> BTreeSet<Id> {
        let mut setters: BTreeMap<Option<Id>, Vec<usize>> = BTreeMap::new();
        for (site, call) in self.objects.calls().iter().enumerate() {
            if call.function.operation() == Operation::SetUserEventStatus
                && self.evidence.trusts(call.id)
            {
                setters.entry(call.subject()).or_default().push(site);
            }
        }
        let is_unset = |&(&event, count): &(&Id, &Count)| {
            let is_set_by = |release| {
                let mut setters = setters.get(&Some(event)).into_iter().flatten();
                setters.any(|&setter| self.order.is_call_before(setter, release))
            };
            self.objects.kind(event) == Some(Kind::UserEvent)
                && count.may_run_out_without(is_set_by, &self.order)
        };
        self.counts
            .iter()
            .filter(is_unset)
            .filter_map(|(&event, _)| self.objects.context(event))
            .collect()
    }
}
