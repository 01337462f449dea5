//! The moves that the program and the driver can make from one world.

mod candidates;
mod eager;
mod follow;
mod turns;

pub(crate) use turns::{Actors, Age, Turn};

use crate::end::End;
use crate::reduction::Reduction;
use crate::world::{Progress, World};
use crate::{Deed, Move};
use std::sync::Arc;
use tenure_model::Scope;
use tenure_model::{
    Breach, Function, Id, Obligation, Operation, Owed, Party, Report, Rule, RuleSet, Semantics,
    Stance, Step, Thread,
};
use tenure_scenario::outcome::{Ending, Watch};
use tenure_scenario::{Action, Role, Scenario, Site, Subject};

/// A scenario under one choice of semantics.
#[derive(Clone)]
pub(crate) struct Stepper {
    pub scenario: Scenario,
    pub semantics: Semantics,
    pub watch: Watch,
    pub reduction: Reduction,
    /// Whether the driver's obligations may count on the callbacks that are running to return.
    pub callbacks_return: bool,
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
    /// An obligation, if the model allows no step at all.
    pub stuck_on: Option<Rule>,
}

impl Stepper {
    pub fn new(
        scenario: &Scenario,
        semantics: &Semantics,
        watch: &Watch,
        reduction: Reduction,
    ) -> Stepper {
        let (scenario, semantics, watch) = (scenario.clone(), semantics.clone(), watch.clone());
        Stepper { scenario, semantics, watch, reduction, callbacks_return: false }
    }

    pub fn start(&self) -> World {
        World::new(&self.scenario, &self.watch)
    }

    pub fn expand(&self, world: &World) -> Expansion {
        let mut found = Expansion::default();
        let mut blocked = Vec::new();
        let mut runnable = Vec::new();
        for (thread, routine, position) in world.between_statements(&self.scenario) {
            let action = self.scenario.routines[routine]
                .body
                .get(position)
                .map(|statement| statement.action);
            let next = self.next_move(world, thread, routine, position);
            if is_blocked(world, &next) {
                blocked.push(next);
            } else if self.reduction.is_eager(routine, action) {
                self.run_statement(world, next, &mut found);
                return found;
            } else {
                runnable.push(next);
            }
        }

        let obligations = world.model.obligations(&self.semantics);
        obligations.iter().for_each(|obligation| found.consulted.insert(obligation.rule));
        let mut steps = self.driver_steps(world, Scope::ALL);
        if self.complete_eagerly(world, &obligations, &steps, &mut found) {
            return found;
        }
        let owed = obligations.iter().find(|obligation| obligation.stance == Stance::Binding);
        if runnable.is_empty() && owed.is_none() {
            self.end_run(world, &obligations, blocked, &mut found);
        }
        for next in runnable {
            self.run_statement(world, next, &mut found);
        }
        steps.retain(|step| !self.reduction.skips(&world.model, step));
        for step in steps {
            let after = self.attempt(world, step, &mut found);
            found.next.extend(after);
        }
        if found.next.is_empty() && found.ends.is_empty() {
            found.stuck_on = Some(owed.map_or(Rule::CallReturns, |obligation| obligation.rule));
        }
        found
    }

    /// Hands over a completion that is owed and that nothing can notice, if there is one.
    fn complete_eagerly(
        &self,
        world: &World,
        obligations: &[Obligation],
        steps: &[Step],
        found: &mut Expansion,
    ) -> bool {
        let mut owed = obligations.iter().filter_map(|obligation| match obligation.owed {
            Owed::Callback(operation) if obligation.stance == Stance::Binding => Some(operation),
            _ => None,
        });
        owed.any(|operation| {
            let completes =
                |step: &&Step| self.reduction.unnoticed(&world.model, step) == Some(operation);
            for step in steps.iter().filter(completes) {
                let after = self.attempt(world, step.clone(), found);
                found.next.extend(after);
            }
            !found.next.is_empty()
        })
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
                Step::Enter(thread, call) if self.reduction.is_atomic(call.id) => {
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
        let abandons = matches!(step, Step::Abandon(_));
        let ends_at_once = match step {
            Step::Complete { thread, operation, .. } if self.reduction.is_instant(operation) => {
                Some(Step::EndCallback(thread))
            }
            _ => None,
        };
        after.past.trail.push(Move { deed: Deed::Model(step), routine, line });

        let misuses = binding_breaches(report, &mut after, found);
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
        let report = if is_deadlocked {
            let awaited: Vec<Id> = blocked.iter().filter_map(|wait| self.awaited(wait)).collect();
            world.model.deadlock(&self.semantics, &awaited, &|callback| self.sets_event(callback))
        } else {
            world.model.leaks(&self.semantics)
        };
        found.consulted |= report.consulted;
        let faults = binding_breaches(report, &mut world, found);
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
