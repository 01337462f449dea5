//! The moves from a world, shared out among actors so that each looks at little of it.

use super::{Expansion, Reach, Stepper, is_blocked};
use crate::world::{Progress, World};
use std::collections::BTreeSet;
use tenure_model::{Id, Kind, Operation, Rule, Stance, Thread};
use tenure_scenario::{Action, Role};

const WAITS_REREAD: usize = 4;

/// Every move and every obligation belongs to one of these.
#[derive(Clone, Copy)]
enum Actor {
    /// A thread or callback of the program.
    Routine(usize),
    /// The driver, as far as one call, object, command or callback is concerned.
    Driver(Id),
}

/// What one actor can do in one world.
pub(crate) struct Turn {
    pub found: Expansion,
    /// The rule that obliges the actor to move, if any. A run cannot end while there is one.
    pub obligation: Option<Rule>,
    pub age: Age,
}

/// Bounds on a number that never falls as a run goes on. An access that an actor has made only
/// at a lower age than its present one cannot come again.
#[derive(Clone, Copy)]
pub(crate) struct Age {
    pub at_least: u32,
    pub at_most: u32,
}

impl Age {
    const UNKNOWN: Age = Age { at_least: 0, at_most: u32::MAX };

    fn exactly(age: u32) -> Age {
        Age { at_least: age, at_most: age }
    }
}

/// A scenario's actors.
pub(crate) struct Actors(Vec<Actor>);

impl Actors {
    pub fn of(stepper: &Stepper) -> Actors {
        let calls = stepper.scenario.sites.iter().map(|site| &site.call);
        let ids: BTreeSet<Id> =
            calls.flat_map(|call| call.product().into_iter().chain([call.id])).collect();
        let routines = (0..stepper.scenario.routines.len()).map(Actor::Routine);
        Actors(routines.chain(ids.into_iter().map(Actor::Driver)).collect())
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

impl Stepper {
    /// Whether nothing can keep a callback from returning, so that no run stops inside one.
    pub fn no_callback_waits(&self) -> bool {
        let mut functions = self.scenario.sites.iter().map(|site| site.call.function);
        let releases_may_block = match &self.plan.shortcuts {
            Some(shortcuts) => shortcuts.has_unset_events,
            None => functions.any(|function| function.makes() == Some(Kind::UserEvent)),
        };
        let routines = self.scenario.routines.iter();
        let callbacks = routines.filter(|routine| matches!(routine.role, Role::Callback { .. }));
        callbacks.flat_map(|routine| &routine.body).all(|statement| match statement.action {
            Action::Call(site) => {
                let call = &self.scenario.sites[site].call;
                let is_release = call.function.operation() == Operation::Release;
                !(call.may_block() || is_release && releases_may_block)
            }
            Action::Join(_) | Action::Await(_) => false,
            Action::Spawn(_) => true,
        })
    }

    /// `world` must have no past.
    pub fn turn(&self, world: &World, actors: &Actors, actor: usize) -> Turn {
        let mut turn = match actors.0[actor] {
            Actor::Routine(routine) => self.routine_turn(world, routine),
            Actor::Driver(id) => self.driver_turn(world, id),
        };
        self.take_invisible_steps(&mut turn.found, 0, Reach::Nearby);
        turn
    }

    /// Ends the run in a world in which no actor is obliged to move.
    pub fn rest(&self, world: &World) -> Expansion {
        let mut found = Expansion::default();
        let waiting = world.between_statements(&self.scenario).into_iter();
        let blocked = waiting.map(|(on, routine, at)| self.next_move(world, on, routine, at));
        let obligations = world.model.obligations(&self.semantics);
        self.end_run(world, &obligations, blocked.collect(), &mut found);
        found
    }

    fn routine_turn(&self, world: &World, routine: usize) -> Turn {
        let age = match world.progress(routine) {
            Progress::NotStarted => 0,
            Progress::At(position) => position + 1,
            Progress::Done => u32::MAX,
        };
        let mut turn =
            Turn { found: Expansion::default(), obligation: None, age: Age::exactly(age) };
        let Some((thread, position)) = self.position_of(world, routine) else { return turn };
        if self.yields_to_symmetric(world, routine, position) {
            return turn;
        }
        // Reading these makes them conditions of all that the routine does from here on.
        let passed = self.scenario.routines[routine].body[..position].iter().rev();
        let awaited = passed.filter_map(|statement| match statement.action {
            Action::Join(other) | Action::Await(other) => Some(other),
            Action::Call(_) | Action::Spawn(_) => None,
        });
        let are_done = awaited.take(WAITS_REREAD).all(|other| world.is_done(other));
        assert!(are_done, "a routine that is done stays so");

        let next = self.next_move(world, thread, routine, position);
        if !is_blocked(world, &next) {
            turn.obligation = Some(Rule::CallReturns);
            self.run_statement(world, next, &mut turn.found);
        }
        turn
    }

    /// A routine's thread and next statement, if it is between statements.
    pub(super) fn position_of(&self, world: &World, routine: usize) -> Option<(Thread, usize)> {
        let Progress::At(position) = world.progress(routine) else { return None };
        let thread = match self.scenario.routines[routine].role {
            Role::Callback { site } => {
                world.model.thread_running(self.scenario.sites[site].call.id)
            }
            Role::Main | Role::Thread => Some(Thread::Numbered(routine as u64))
                .filter(|&thread| world.model.activity(thread).is_none()),
        };
        Some((thread?, position as usize))
    }

    fn driver_turn(&self, world: &World, id: Id) -> Turn {
        let (mut found, scope) = (Expansion::default(), self.scope_of(id));
        let has_ended = world.model.event(id).map(|event| event.command.is_none());
        let age = has_ended.map_or(Age::UNKNOWN, |has_ended| Age::exactly(has_ended.into()));
        let mut obligations = world.model.obligations_in(&self.semantics, scope);
        obligations.iter().for_each(|obligation| found.consulted.insert(obligation.rule));
        obligations.retain(|obligation| obligation.stance == Stance::Binding);

        for step in self.driver_steps(world, scope) {
            let after = self.attempt(world, step, &mut found);
            found.next.extend(after);
        }
        Turn { found, obligation: obligations.first().map(|obligation| obligation.rule), age }
    }
}
