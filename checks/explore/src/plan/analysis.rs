//! The parts of a scenario's calls, each with its footprint cut down to what can matter here.

use super::Evidence;
use super::deletions::Races;
use super::objects::{Objects, sources};
use super::precedence::{Point, Precedence};
use super::references::{Count, counts};
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Access, Footprint, Part, Resource};
use tenure_model::{Api, Call, Effect, Id, Kind, Operation, Semantics};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// One part of one call.
pub(super) struct Task {
    pub site: usize,
    pub part: Part,
    pub footprint: Footprint,
    /// All its steps come between these.
    pub span: (Point, Point),
    /// Whether it can be invisible at all.
    pub is_candidate: bool,
}

pub(super) struct Analysis<'a> {
    pub scenario: &'a Scenario,
    pub semantics: &'a Semantics,
    pub watch: &'a Watch,
    pub evidence: &'a Evidence,
    pub objects: &'a Objects,
    pub order: Precedence,
    pub tasks: Vec<Task>,
    pub flushed: BTreeSet<Id>,
    pub unnoticed: BTreeSet<Id>,
    pub counts: BTreeMap<Id, Count>,
    pub has_user_events: bool,
    pub unset_contexts: BTreeSet<Id>,
    /// The callbacks' routines that other rules apply to when they run inside another callback.
    pub nested: BTreeSet<usize>,
}

impl<'a> Analysis<'a> {
    pub fn of(
        scenario: &'a Scenario,
        semantics: &'a Semantics,
        watch: &'a Watch,
        evidence: &'a Evidence,
        objects: &'a mut Objects,
    ) -> Analysis<'a> {
        let trusts = |call| evidence.trusts(call);
        let program_order = Precedence::of_program(scenario, objects);
        objects.trace_arguments(scenario, &program_order, trusts);
        let objects = &*objects;
        let makes_user_event = |call: &Call| call.function.makes() == Some(Kind::UserEvent);
        let mut analysis = Analysis {
            order: program_order.with_commands(scenario, objects, &evidence.failed, trusts),
            counts: counts(objects, evidence),
            has_user_events: objects.calls().iter().any(makes_user_event),
            unset_contexts: BTreeSet::new(),
            nested: BTreeSet::new(),
            tasks: Vec::new(),
            flushed: BTreeSet::new(),
            unnoticed: BTreeSet::new(),
            scenario,
            semantics,
            watch,
            evidence,
            objects,
        };
        // A command that loses its context is terminated without waiting for anything.
        let orphans: BTreeSet<Id> = (objects.calls().iter().enumerate())
            .filter(|&(site, _)| analysis.may_lose_context(site))
            .map(|(_, call)| call.id)
            .collect();
        if !orphans.is_empty() {
            let trusts = |call| trusts(call) && !orphans.contains(&call);
            analysis.order =
                program_order.with_commands(scenario, objects, &evidence.failed, trusts);
        }
        drop(program_order);

        analysis.unset_contexts = analysis.find_unset_contexts();
        analysis.tasks =
            (0..scenario.sites.len()).flat_map(|site| analysis.tasks_of(site)).collect();
        analysis.flushed = analysis.find_flushed();
        analysis.unnoticed = analysis.find_unnoticed();
        analysis.narrow(&orphans);
        analysis
    }

    pub fn call(&self, site: usize) -> &'a Call {
        &self.objects.calls()[site]
    }

    fn tasks_of(&self, site: usize) -> Vec<Task> {
        let (call, order) = (self.call(site), &self.order);
        let footprint = |part| Footprint::of(call, part, self.objects, self.semantics);
        let task = |part, footprint, span| Task { site, part, footprint, span, is_candidate: true };

        let mut own = footprint(Part::Call);
        let handles = sources(self.scenario, site).map(|source| self.call(source).id);
        extend(&mut own, handles.map(|call| (Resource::Handle(call), Access::Read)));
        let mut tasks = vec![task(Part::Call, own, (order.entry(site), order.exit(site)))];
        // Its reply may depend on how far its own work has come.
        tasks[0].is_candidate = call.built().is_none()
            || call.blocks()
            || !(self.watch.sees_reply_of(site) || call.function.has(Effect::Links));

        if let Some(end) = order.work_end(site) {
            let mut work = footprint(Part::Work);
            if self.evidence.failed.contains(&call.id) && call.function.api() == Api::OpenCl {
                extend(&mut work, footprint(Part::Failure).accesses().iter().copied());
            }
            tasks.push(task(Part::Work, work, (order.entry(site), end)));
        }
        if let Some(routine) = self.scenario.sites[site].callback {
            // While a callback waits, the driver need do nothing else.
            let mut callback =
                if self.waits(routine) { Footprint::Everything } else { footprint(Part::Callback) };
            let is_post = call.function.operation() == Operation::Post;
            if self.watch.sees_thread_of(routine) && !is_post {
                let queues = self.watch.queues_named_for(routine).map(Resource::Existence);
                extend(
                    &mut callback,
                    queues.chain([Resource::Threads]).map(|host| (host, Access::Read)),
                );
            }
            let start = if is_post { order.entry(site) } else { order.start(routine) };
            tasks.push(task(Part::Callback, callback, (start, order.end(routine))));
        }
        tasks
    }

    /// Drops the accesses that can make no difference in this scenario.
    fn narrow(&mut self, orphans: &BTreeSet<Id>) {
        let unsafe_uses = self.find_unsafe_uses();
        let Races { racers, outlasting } = self.find_races_with_deletion(&unsafe_uses);
        self.nested = self.find_nested(&unsafe_uses);
        let contested: BTreeSet<Id> =
            unsafe_uses.iter().map(|&(_, object)| object).chain(self.find_freed()).collect();
        let missed_failures = self.find_observed_failures(orphans);
        let mut tasks = std::mem::take(&mut self.tasks);
        for task in &mut tasks {
            let (site, part, id) = (task.site, task.part, self.call(task.site).id);
            let routine = self.scenario.sites[site].callback;
            task.is_candidate &= match part {
                Part::Call => {
                    let call = self.call(site);
                    let may_stop_being_owed = call.may_block() && self.may_await_unset_event(call);
                    !(racers.contains(&site) || may_stop_being_owed)
                }
                Part::Work => !missed_failures.contains(&id),
                Part::Callback | Part::Failure => true,
            };
            if part == Part::Call && outlasting.contains(&site) {
                task.footprint = Footprint::Everything;
            }
            let Footprint::Only(accesses) = &mut task.footprint else { continue };
            if part == Part::Callback && routine.is_some_and(|own| self.nested.contains(&own)) {
                accesses.push((Resource::Threads, Access::Read));
            }
            accesses.retain(|&mut (resource, access)| match (resource, access) {
                (Resource::Validity(object) | Resource::Recovery(object), _) => {
                    contested.contains(&object)
                }
                (Resource::Existence(object), Access::Read) if part == Part::Call => {
                    unsafe_uses.contains(&(site, object))
                }
                (Resource::LastRelease(context), Access::Read) => {
                    self.unset_contexts.contains(&context)
                }
                (Resource::LastRelease(_) | Resource::Gated(_), _) => self.has_user_events,
                (Resource::Unflushed(_), Access::Update) => !self.flushed.contains(&id),
                (Resource::Polling | Resource::Life(_), _) => true,
                (_, Access::Assume) if part == Part::Callback => !self.unnoticed.contains(&id),
                (_, Access::Report) if part == Part::Call => self.watch.sees_reply_of(site),
                (_, Access::Report) => routine.is_some_and(|own| self.watch.sees_status_of(own)),
                _ => true,
            });
        }
        self.tasks = tasks;
    }
}

fn extend(footprint: &mut Footprint, more: impl Iterator<Item = (Resource, Access)>) {
    if let Footprint::Only(accesses) = footprint {
        accesses.extend(more);
    }
}
