//! The parts of a scenario's calls, each with its footprint cut down to what can matter here.

use super::Evidence;
use super::flushes::Flushes;
use super::objects::{Objects, site_of};
use super::precedence::{Point, Precedence};
use super::references::Count;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Access, Footprint, Part, Program, Resource};
use tenure_model::{Api, Call, Effect, Id, Kind, Operation, Param, Semantics, Stage};
use tenure_scenario::outcome::Watch;
use tenure_scenario::{Action, Operand, Scenario, Subject};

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
    counts: BTreeMap<Id, Count>,
    has_user_events: bool,
    unset_contexts: BTreeSet<Id>,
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
            order: program_order.with_commands(scenario, objects, trusts),
            counts: counts(objects, evidence),
            has_user_events: objects.calls().iter().any(makes_user_event),
            unset_contexts: BTreeSet::new(),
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
            analysis.order = program_order.with_commands(scenario, objects, trusts);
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

    /// A callback that waits also blocks the thread that it runs on, and a profile may leave a
    /// callback no thread but the caller's.
    pub fn thread_matters(&self, routine: usize) -> bool {
        self.watch.sees_thread_of(routine) || self.waits(routine)
    }

    fn waits(&self, routine: usize) -> bool {
        self.scenario.routines[routine].body.iter().any(|statement| match statement.action {
            Action::Call(site) => self.may_block(self.call(site)),
            Action::Join(_) | Action::Await(_) => true,
            Action::Spawn(_) => false,
        })
    }

    /// A release may wait for a user event that was never set.
    fn may_block(&self, call: &Call) -> bool {
        let is_release = call.function.operation() == Operation::Release;
        let may_end_unset = |object| self.objects.context(object).is_some_and(|context| self.unset_contexts.contains(&context));
        call.may_block()
            || call.function.duration_matters() && call.function.api() == Api::Gni
            || is_release && call.subject().is_some_and(may_end_unset)
    }

    /// The contexts that have a user event which may be released without being set.
    fn find_unset_contexts(&self) -> BTreeSet<Id> {
        let calls = self.objects.calls().iter().enumerate();
        let setters = calls.filter(|(_, call)| {
            call.function.operation() == Operation::SetUserEventStatus && self.evidence.trusts(call.id)
        });
        let precedes_release = |&(setter, call): &(usize, &Call)| {
            self.releases_of(call.subject()).any(|release| self.order.is_call_before(setter, release))
        };
        let set: BTreeSet<Id> = setters.filter(precedes_release).filter_map(|(_, call)| call.subject()).collect();
        let is_unset = |(event, count): &(&Id, &Count)| {
            self.objects.kind(**event) == Some(Kind::UserEvent)
                && count.releases.len() > count.retains.len()
                && !set.contains(event)
        };
        self.counts.iter().filter(is_unset).filter_map(|(&event, _)| self.objects.context(event)).collect()
    }

    fn releases_of(&self, object: Option<Id>) -> impl Iterator<Item = usize> {
        let count = object.and_then(|object| self.counts.get(&object));
        count.into_iter().flat_map(|count| count.releases.iter().copied())
    }

    /// Whether the object is not released until a point has been passed.
    fn is_kept_until(&self, object: Option<Id>, point: Point) -> bool {
        self.releases_of(object)
            .all(|release| self.order.is_before(point, self.order.entry(release)))
    }

    /// Whether a command's queue and context may both have been released by this point.
    fn may_be_orphaned_by(&self, command: Id, point: Point) -> bool {
        !self.is_kept_until(self.objects.parent(command), point)
            && !self.is_kept_until(self.objects.context(command), point)
    }

    fn may_lose_context(&self, site: usize) -> bool {
        let call = self.call(site);
        let end =
            self.order.work_end(site).filter(|_| call.function.operation() == Operation::Enqueue);
        end.is_some_and(|end| self.may_be_orphaned_by(call.id, end))
    }

    fn tasks_of(&self, site: usize) -> Vec<Task> {
        let (call, order) = (self.call(site), &self.order);
        let footprint = |part| Footprint::of(call, part, self.objects, self.semantics);
        let task = |part, footprint, span| Task { site, part, footprint, span, is_candidate: true };

        let mut own = footprint(Part::Call);
        let given = self.scenario.sites[site].call.args().flat_map(|(_, value)| value.handles());
        let sources = given.filter_map(|operand| match *operand {
            Operand::Variable(variable) => Some(self.scenario.variables[variable].site),
            Operand::Null | Operand::Garbage => None,
        });
        extend(
            &mut own,
            sources.map(|source| (Resource::Handle(self.call(source).id), Access::Read)),
        );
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

    fn find_flushed(&self) -> BTreeSet<Id> {
        let mut flushes: BTreeMap<usize, Vec<Id>> = BTreeMap::new();
        for task in self.tasks.iter().filter(|task| self.evidence.trusts(self.call(task.site).id)) {
            for access in task.footprint.accesses() {
                if let (Resource::Unflushed(queue), Access::Read) = *access {
                    flushes.entry(task.site).or_default().push(queue);
                }
            }
        }
        let flushed_by = |site| flushes.get(&site).cloned().unwrap_or_default();
        let (scenario, objects) = (self.scenario, self.objects);
        let may_block = &|call: &Call| self.may_block(call);
        Flushes { scenario, objects, flushed_by: &flushed_by, may_block }.commands()
    }

    /// A callback that never comes keeps its object alive, and with it whatever that holds.
    fn find_unnoticed(&self) -> BTreeSet<Id> {
        let Analysis { scenario, watch, objects, .. } = self;
        let statements = scenario.routines.iter().flat_map(|routine| &routine.body);
        let awaited: BTreeSet<usize> = (statements.map(|statement| statement.action))
            .filter_map(
                |action| if let Action::Await(routine) = action { Some(routine) } else { None },
            )
            .collect();
        let is_idle = |routine: usize| {
            scenario.routines[routine].body.is_empty()
                && !watch.sees(Subject::Routine(routine))
                && !awaited.contains(&routine)
        };
        let registrations = scenario.sites.iter().zip(objects.calls());
        let (idle, noticed): (Vec<_>, Vec<_>) = registrations
            .filter_map(|(site, call)| Some((site.callback?, call)))
            .partition(|&(routine, _)| is_idle(routine));

        let made =
            objects.calls().iter().flat_map(|call| call.product().into_iter().chain([call.id]));
        let is_destructor = |call: &&Call| call.function.operation() == Operation::SetDestructor;
        let missed: BTreeSet<Id> = (noticed.iter().map(|entry| entry.1).filter(is_destructor))
            .filter_map(Call::subject)
            .chain(made.filter(|&object| watch.sees(Subject::Deletion(object))))
            .collect();
        let contexts: BTreeSet<_> = missed.iter().map(|&object| objects.context(object)).collect();
        let holds_nothing_missed = |call: &&Call| match (call.function.operation(), call.subject())
        {
            (Operation::Post, _) => true,
            (Operation::SetDestructor, Some(object)) => {
                !objects.owners(object).any(|owner| missed.contains(&owner))
            }
            // An event that lingers may keep anything that a command has used.
            (Operation::SetEventCallback, Some(event)) => {
                !contexts.contains(&objects.context(event))
            }
            _ => false,
        };
        idle.into_iter()
            .map(|entry| entry.1)
            .filter(holds_nothing_missed)
            .map(|call| call.id)
            .collect()
    }

    /// Drops the accesses that can make no difference in this scenario.
    fn narrow(&mut self, orphans: &BTreeSet<Id>) {
        let (unsafe_uses, contested) = self.find_unsafe_uses();
        let has_gates = self.has_user_events;
        let missed_failures = self.find_observed_failures(orphans);
        let mut tasks = std::mem::take(&mut self.tasks);
        for task in &mut tasks {
            let (site, part, id) = (task.site, task.part, self.call(task.site).id);
            let routine = self.scenario.sites[site].callback;
            task.is_candidate &= part != Part::Work || !missed_failures.contains(&id);
            if part == Part::Call && unsafe_uses.contains(&site) && self.may_outlast_context(site) {
                task.footprint = Footprint::Everything;
            }
            let Footprint::Only(accesses) = &mut task.footprint else { continue };
            accesses.retain(|&mut (resource, access)| match (resource, access) {
                (Resource::Validity(object), _) => contested.contains(&object),
                (Resource::Existence(_), Access::Read) if part == Part::Call => {
                    unsafe_uses.contains(&site)
                }
                (Resource::LastRelease(_) | Resource::Gated(_), _) => has_gates,
                (Resource::Unflushed(_), Access::Update) => !self.flushed.contains(&id),
                (_, Access::Assume) if part == Part::Callback => !self.unnoticed.contains(&id),
                (_, Access::Report) if part == Part::Call => self.watch.sees_reply_of(site),
                (_, Access::Report) => routine.is_some_and(|own| self.watch.sees_status_of(own)),
                _ => true,
            });
        }
        self.tasks = tasks;
    }

    /// The sites that may be given a released object, and the objects whose validity is at stake.
    fn find_unsafe_uses(&self) -> (BTreeSet<usize>, BTreeSet<Id>) {
        let escrows: BTreeMap<Id, _> = self
            .counts
            .iter()
            .map(|(&object, count)| (object, count.escrow(&self.order)))
            .collect();
        let (mut sites, mut objects) = (BTreeSet::new(), BTreeSet::new());
        for task in &self.tasks {
            let operation = self.call(task.site).function.operation();
            for &(resource, access) in task.footprint.accesses() {
                let Resource::Validity(object) = resource else { continue };
                if access.changes() && !matches!(operation, Operation::Retain | Operation::Release)
                {
                    objects.insert(object);
                } else if escrows
                    .get(&object)
                    .is_some_and(|own| !own.covers(task.site, &self.order))
                {
                    sites.insert(task.site);
                    objects.insert(object);
                }
            }
        }
        (sites, objects)
    }

    /// A callback may use its own released object only while the context stands, and any command
    /// at all may be what lets the driver delete a released context.
    fn may_outlast_context(&self, site: usize) -> bool {
        let context = self.call(site).subject().and_then(|subject| self.objects.context(subject));
        self.scenario.registration_of(self.scenario.sites[site].routine).is_some()
            && !self.is_kept_until(context, self.order.exit(site))
    }

    /// The commands that may lose their context, and of which it would then show that they failed.
    fn find_observed_failures(&self, orphans: &BTreeSet<Id>) -> BTreeSet<Id> {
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

fn counts(objects: &Objects, evidence: &Evidence) -> BTreeMap<Id, Count> {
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

fn extend(footprint: &mut Footprint, more: impl Iterator<Item = (Resource, Access)>) {
    if let Footprint::Only(accesses) = footprint {
        accesses.extend(more);
    }
}
