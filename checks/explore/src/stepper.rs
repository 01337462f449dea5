//! The moves that the program and the driver can make from one world.

mod candidates;
mod eager;
mod follow;
mod turns;

pub(crate) use turns::{Actors, Age, Turn};

use crate::end::End;
use crate::limits::Budget;
use crate::plan::{Evidence, Plan, Symmetric};
use crate::world::{Progress, World};
use crate::{Cut, Deed, Move};
use eager::Reach;
use std::sync::Arc;
use tenure_model::Scope;
use tenure_model::{
    Api, Breach, Code, Function, Id, Kind, Obligation, Operation, Owed, Party, Report, Rule,
    RuleSet, Semantics, Stance, Step, Thread,
};
use tenure_scenario::outcome::{Ending, Watch};
use tenure_scenario::{Action, Role, Scenario, Site, Subject};

/// A scenario under one choice of semantics.
#[derive(Clone)]
pub(crate) struct Stepper {
    pub scenario: Scenario,
    pub semantics: Semantics,
    pub watch: Watch,
    pub plan: Arc<Plan>,
    /// The same with every question open, if the API has callbacks that a reading excuses.
    any_reading: Option<Semantics>,
    /// Whether the driver's obligations may count on the callbacks that are running to return.
    pub callbacks_return: bool,
    /// One move with its invisible steps can be most of a long scenario.
    pub budget: Option<Budget>,
}

/// Everything that can follow one world.
#[derive(Default)]
pub(crate) struct Expansion {
    pub next: Vec<World>,
    /// The ways in which a run can stop here, or with one more move.
    pub ends: Vec<End>,
    pub consulted: RuleSet,
    /// The rules of open questions whose strict reading would have changed what can follow.
    pub disputes: RuleSet,
    pub evidence: Evidence,
    /// Why the search must stop here.
    pub cut: Option<Cut>,
}

impl Stepper {
    pub fn new(
        scenario: &Scenario,
        semantics: &Semantics,
        watch: &Watch,
        plan: Arc<Plan>,
    ) -> Stepper {
        let (scenario, semantics, watch) = (scenario.clone(), semantics.clone(), watch.clone());
        let version = semantics.version();
        let any_reading = (version.api() == Api::OpenCl)
            .then(|| Semantics::new(version).with_profiles(semantics.profiles()));
        let mut stepper = Stepper {
            scenario,
            semantics,
            watch,
            plan,
            any_reading,
            callbacks_return: false,
            budget: None,
        };
        stepper.callbacks_return = stepper.plan.shortcuts.is_some() && stepper.no_callback_waits();
        stepper
    }

    pub fn start(&self) -> World {
        World::new(&self.scenario, &self.watch)
    }

    pub fn expand(&self, world: &World) -> Expansion {
        let mut found = self.moves(world);
        self.take_invisible_steps(&mut found, world.past.trail.length(), Reach::Everywhere);
        found
    }

    fn moves(&self, world: &World) -> Expansion {
        let mut found = Expansion::default();
        let mut blocked = Vec::new();
        let mut runnable = Vec::new();
        for (thread, routine, position) in world.between_statements(&self.scenario) {
            let next = self.next_move(world, thread, routine, position);
            if is_blocked(world, &next) {
                blocked.push(next);
            } else if self.is_control(&next) {
                self.run_statement(world, next, &mut found);
                return found;
            } else if !self.yields_to_symmetric(world, routine, position) {
                runnable.push(next);
            }
        }

        let scope = Scope::ALL.if_callbacks_return(self.callbacks_return);
        let obligations = world.model.obligations_in(&self.semantics, scope);
        obligations.iter().for_each(|obligation| found.consulted.insert(obligation.rule));
        let owed = obligations.iter().find(|obligation| obligation.stance == Stance::Binding);
        let mut steps = self.driver_steps(world, Scope::ALL);
        steps.retain(|step| !self.can_wait(step, &obligations, &blocked));
        if runnable.is_empty() && owed.is_none() {
            self.end_run(world, &obligations, blocked, &mut found);
        }
        for next in runnable {
            self.run_statement(world, next, &mut found);
        }
        for step in steps {
            let after = self.attempt(world, step, &mut found);
            found.next.extend(after);
        }
        if found.next.is_empty() && found.ends.is_empty() {
            found.cut =
                Some(Cut::Stuck(owed.map_or(Rule::CallReturns, |obligation| obligation.rule)));
        }
        found
    }

    /// Whether a move is the program's own affair and commutes with every other. If so it is made
    /// as soon as it can be, and nothing else is tried first.
    fn is_control(&self, next: &Move) -> bool {
        let is_unwatched = |routine| !self.watch.sees(Subject::Routine(routine));
        self.plan.granularity.runs_control_first
            && match next.deed {
                Deed::Model(_) => false,
                Deed::Spawn(_, child) => is_unwatched(child),
                Deed::Join(..) | Deed::Await(..) => true,
                Deed::Exit(_) => next.routine.is_some_and(is_unwatched),
            }
    }

    /// Whether a step is the success of a send that is neither owed nor awaited yet.
    fn can_wait(&self, step: &Step, obligations: &[Obligation], blocked: &[Move]) -> bool {
        let Step::Complete { operation, ref completion, .. } = *step else { return false };
        completion.status == Code::SUCCESS
            && self
                .plan
                .shortcuts
                .as_ref()
                .is_some_and(|all| all.deferred_sends.contains(&operation))
            && obligations.iter().all(|obligation| obligation.owed != Owed::Callback(operation))
            && blocked.iter().all(|wait| self.awaited(wait) != Some(operation))
    }

    /// Whether an earlier thread's next move is this one's, but for the names of their own things.
    fn yields_to_symmetric(&self, world: &World, routine: usize, position: usize) -> bool {
        let is_level = |predecessor: &Symmetric| {
            let model = &world.model;
            let is_settled = |&[theirs, ours]: &[usize; 2]| {
                let progress = world.progress(theirs);
                !matches!(progress, Progress::At(_)) && progress == world.progress(ours)
            };
            let are_alike = |&[theirs, ours]: &[Id; 2]| {
                let is_clean = |id| !self.has_work_left(world, id) && !model.has_failed(id);
                is_clean(theirs)
                    && is_clean(ours)
                    && model.object(theirs).is_some() == model.object(ours).is_some()
            };
            self.position_of(world, predecessor.thread)
                .is_some_and(|(_, theirs)| theirs == position)
                && predecessor.callbacks.iter().all(is_settled)
                && predecessor.calls.iter().all(are_alike)
        };
        let predecessor =
            self.plan.shortcuts.as_ref().and_then(|all| all.predecessors[routine].as_ref());
        predecessor.is_some_and(is_level)
    }

    /// Whether the command or the build that a call has started is unfinished.
    fn has_work_left(&self, world: &World, call: Id) -> bool {
        let site = self.site(call).1;
        match site.call.function.operation() {
            Operation::Enqueue => world.model.command(call).is_some(),
            Operation::Build | Operation::Create(Kind::Program) => {
                !world.model.opencl.builds.is_empty()
            }
            _ => false,
        }
    }

    /// What a routine does at this position, which may be its end.
    fn next_move(&self, world: &World, thread: Thread, routine: usize, position: usize) -> Move {
        let statement = self.scenario.routines[routine].body.get(position);
        let deed = match (
            statement.map(|statement| statement.action),
            self.scenario.routines[routine].role,
        ) {
            (Some(Action::Call(site)), _) => {
                Deed::Model(Step::Enter(thread, Arc::new(world.bind(&self.scenario.sites[site]))))
            }
            (Some(Action::Spawn(child)), _) => Deed::Spawn(thread, child),
            (Some(Action::Join(child)), _) => Deed::Join(thread, child),
            (Some(Action::Await(callback)), _) => Deed::Await(thread, callback),
            (None, Role::Callback { .. }) => Deed::Model(Step::EndCallback(thread)),
            (None, Role::Main | Role::Thread) => Deed::Exit(thread),
        };
        Move { deed, routine: Some(routine), line: statement.map(|statement| statement.line) }
    }

    fn run_statement(&self, world: &World, next: Move, found: &mut Expansion) {
        let routine = next.routine.expect("a statement belongs to a routine");
        if let Deed::Model(step) = next.deed {
            let atomic = match &step {
                Step::Enter(thread, call)
                    if self.plan.granularity.atomic_calls.contains(&call.id) =>
                {
                    Some((*thread, call.id))
                }
                _ => None,
            };
            match (self.attempt(world, step, found), atomic) {
                (Some(entered), Some((thread, call))) => {
                    self.run_atomic_call(entered, thread, call, found)
                }
                (after, _) => found.next.extend(after),
            }
            return;
        }
        let mut after = world.clone();
        after.finish_statement(routine);
        match next.deed {
            Deed::Spawn(_, child) => {
                after.set_progress(child, Progress::At(0));
                self.begin(&mut after, Subject::Routine(child));
            }
            Deed::Exit(_) => self.finish_routine(&mut after, routine),
            Deed::Model(_) | Deed::Join(..) | Deed::Await(..) => {}
        }
        after.past.trail.push(next);
        found.next.push(after);
    }

    /// Takes a call that has just been entered as far as it can go without waiting.
    fn run_atomic_call(&self, entered: World, thread: Thread, call: Id, found: &mut Expansion) {
        let try_returns = |world: &World, found: &mut Expansion| {
            for step in self.returns(world, thread) {
                let after = self.attempt(world, step, found);
                found.next.extend(after);
            }
        };
        try_returns(&entered, found);
        let Some(working) = self.attempt(&entered, Step::TakeEffect(call), found) else {
            return;
        };
        if self.completes_inside(&working, thread, call) {
            return found.next.push(working);
        }
        let obligations = working.model.obligations_in(&self.semantics, self.scope_of(call));
        let must_return = |obligation: &&Obligation| {
            obligation.owed == Owed::Return(call) && obligation.stance == Stance::Binding
        };
        let Some(obligation) = obligations.iter().find(must_return) else {
            return found.next.push(working);
        };
        found.consulted.insert(obligation.rule);
        let before = found.next.len();
        try_returns(&working, found);
        if found.next.len() == before {
            found.next.push(working);
        }
    }

    /// Whether a post can hand over a completion before it returns, on its own thread.
    fn completes_inside(&self, world: &World, caller: Thread, call: Id) -> bool {
        let is_inside =
            |step: &Step| matches!(*step, Step::Complete { thread, .. } if thread == caller);
        self.site(call).1.call.function.operation() == Operation::Post
            && self.callback_starts(world, Scope::of(call)).iter().any(is_inside)
    }

    /// The world after `step`, unless the model forbids the step or the run ends with it.
    fn attempt(&self, world: &World, step: Step, found: &mut Expansion) -> Option<World> {
        let mut model = world.model.clone();
        let report = model.step(&self.semantics, &step);
        world.resume_probe();
        found.consulted |= report.consulted;
        let forbids = |breach: &Breach| {
            breach.rule.party() == Party::Driver && breach.stance == Stance::Binding
        };
        if report.breaches.iter().any(forbids) {
            return None;
        }

        let mut after = world.with_model(model);
        let (routine, line) = self.follow(world, &step, &mut after);
        for &object in &report.deleted {
            self.instant(&mut after, Subject::Deletion(object));
        }
        note_errors(world, &step, &mut found.evidence);
        let abandons = matches!(step, Step::Abandon(_));
        let ends_at_once = match step {
            Step::Complete { thread, operation, ref completion }
                if !completion.more
                    && self.plan.granularity.instant_operations.contains(&operation) =>
            {
                Some(Step::EndCallback(thread))
            }
            _ => None,
        };
        after.past.trail.push(Move { deed: Deed::Model(step), routine, line });

        let misuses = binding_breaches(report, &mut after, found);
        found.evidence.ends_early |= abandons || !misuses.is_empty();
        if !misuses.is_empty() {
            found.ends.push(End::new(after, Ending::Misuse, misuses));
        } else if abandons {
            found.ends.push(End::new(after, |_| Ending::ImplementationDefined, Vec::new()));
        } else if let Some(end) = ends_at_once {
            return self.attempt(&after, end, found);
        } else {
            return Some(after);
        }
        None
    }

    /// Ends a run in which nothing more has to happen.
    fn end_run(
        &self,
        world: &World,
        obligations: &[Obligation],
        blocked: Vec<Move>,
        found: &mut Expansion,
    ) {
        let mut world = world.clone();
        for obligation in obligations.iter().filter(|obligation| obligation.stance == Stance::Open)
        {
            dispute(obligation.rule, &mut world, found);
        }
        let is_deadlocked = world.has_unfinished_routines();
        found.evidence.deadlocks |= is_deadlocked;
        let report = if is_deadlocked {
            let awaited: Vec<Id> = blocked.iter().filter_map(|wait| self.awaited(wait)).collect();
            world.model.deadlock(&self.semantics, &awaited, &|callback| self.sets_event(callback))
        } else {
            world.model.leaks(&self.semantics)
        };
        found.consulted |= report.consulted;
        let faults = binding_breaches(report, &mut world, found);
        if !is_deadlocked {
            found.evidence.leaked.extend(faults.iter().map(|leak| leak.about));
        }
        let ending = match (is_deadlocked, faults.is_empty()) {
            (true, _) => Ending::Deadlock,
            (false, false) => Ending::Leak,
            (false, true) => |_| Ending::Clean,
        };
        found.ends.push(End { blocked, ..End::new(world, ending, faults) });
    }

    fn awaited(&self, wait: &Move) -> Option<Id> {
        let Deed::Await(_, routine) = wait.deed else { return None };
        let Role::Callback { site } = self.scenario.routines[routine].role else { return None };
        Some(self.scenario.sites[site].call.id)
    }

    /// Whether a callback sets a user event.
    fn sets_event(&self, callback: Id) -> bool {
        let routine = self.site(callback).1.callback;
        let is_setter = |site: &&Site| site.call.function == Function::SetUserEventStatus;
        self.scenario.sites.iter().filter(is_setter).any(|site| Some(site.routine) == routine)
    }

    fn scope_of(&self, id: Id) -> Scope {
        Scope::of(id).if_callbacks_return(self.callbacks_return)
    }

    fn site(&self, id: Id) -> (usize, &Site) {
        let index = id.call_number().expect("every call, command and callback has a site") as usize;
        (index, &self.scenario.sites[index])
    }
}

fn note_errors(before: &World, step: &Step, evidence: &mut Evidence) {
    match *step {
        Step::Return(thread, reply) if reply.code != Code::SUCCESS => {
            evidence.refused.extend(before.model.current_call(thread).map(|call| call.id));
        }
        // A plan foresees the loss of a context, which a search that ends commands early would miss.
        Step::Terminate(id) if before.model.is_doomed(id) || !before.model.has_lost_context(id) => {
            evidence.failed.insert(id);
        }
        Step::Complete { operation, ref completion, .. } if completion.status != Code::SUCCESS => {
            evidence.failed.insert(operation);
        }
        _ => {}
    }
}

fn is_blocked(world: &World, next: &Move) -> bool {
    matches!(next.deed, Deed::Join(_, other) | Deed::Await(_, other)
        if !world.is_done(other))
}

/// The report's binding breaches. The others are noted as disputes.
fn binding_breaches(report: Report, world: &mut World, found: &mut Expansion) -> Vec<Breach> {
    let mut breaches = report.breaches;
    for breach in breaches.extract_if(.., |breach| breach.stance == Stance::Open) {
        dispute(breach.rule, world, found);
    }
    breaches
}

fn dispute(rule: Rule, world: &mut World, found: &mut Expansion) {
    world.past.disputes.insert(rule);
    found.disputes.insert(rule);
}
