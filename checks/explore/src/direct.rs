//! A search that asks the model about every state.

use crate::end::End;
use crate::limits::Budget;
use crate::stepper::Stepper;
use crate::survey::{Effort, Survey};
use crate::world::World;
use stateright::{Checker, Model, Property};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard};

const STATES_PER_GRANT: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    /// It finds shortest runs, and keeps a whole level of states in memory.
    BreadthFirst,
    /// It keeps only a fingerprint of each state that is not on its path.
    DepthFirst,
}

/// Adds what it finds to `survey`. Gives `Continue` if it has to follow more than `max_moves` moves.
pub(crate) fn search(
    stepper: &Stepper,
    budget: &Budget,
    (order, max_moves): (Order, usize),
    survey: &mut Survey,
    effort: &mut Effort,
) -> ControlFlow<()> {
    let log = Log {
        survey: survey.clone(),
        effort: effort.clone(),
        granted: 0,
        max_moves,
        is_too_large: false,
    };
    let (stepper, budget, log) = (stepper.clone(), budget.clone(), Mutex::new(log));
    let checker = Search { stepper, budget, order, log }.checker();
    let Log { survey: found, effort: spent, is_too_large, .. } = match order {
        Order::BreadthFirst => checker.spawn_bfs().join().model().log().clone(),
        Order::DepthFirst => checker.spawn_dfs().join().model().log().clone(),
    };
    (*survey, *effort) = (found, spent);
    if is_too_large { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// Stateright's properties are fixed at compile time and keep one example each, while a scenario
/// has any number of outcomes. So the search writes down the ends as it comes to them.
struct Search {
    stepper: Stepper,
    budget: Budget,
    order: Order,
    log: Mutex<Log>,
}

#[derive(Clone)]
struct Log {
    survey: Survey,
    effort: Effort,
    granted: usize,
    max_moves: usize,
    is_too_large: bool,
}

impl Log {
    /// Counts one more state, if the search may go on.
    fn admit(&mut self, budget: &Budget) -> bool {
        if self.granted == 0 && self.effort.cut.is_none() {
            match budget.grant(self.effort.states, STATES_PER_GRANT) {
                Ok(granted) => self.granted = granted,
                Err(cut) => self.effort.cut = Some(cut),
            }
        }
        if self.effort.cut.is_some() {
            return false;
        }
        self.is_too_large = self.max_moves == 0;
        if !self.is_too_large {
            self.granted -= 1;
            self.effort.states += 1;
        }
        !self.is_too_large
    }
}

impl Search {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().expect("a panic in the search's thread has already been passed on")
    }
}

impl Model for Search {
    type State = World;
    /// Only taking a step shows whether it is allowed, so an action is the world that it leads to.
    type Action = World;

    fn init_states(&self) -> Vec<World> {
        vec![self.stepper.start()]
    }

    fn actions(&self, world: &World, actions: &mut Vec<World>) {
        let log = &mut *self.log();
        if !log.admit(&self.budget) {
            return;
        }
        let found = self.stepper.expand(world);
        log.effort.consulted |= found.consulted;
        log.effort.cut = found.cut;
        log.survey.disputes |= found.disputes;
        log.survey.evidence.absorb(&found.evidence);
        let is_shortest = self.order == Order::BreadthFirst;
        for end in found.ends {
            log.survey.add(Arc::new(End { is_shortest, ..end }));
        }
        log.max_moves = log.max_moves.saturating_sub(found.next.len());
        // So many worlds may be much memory, so the budget is checked again.
        if found.next.len() > STATES_PER_GRANT {
            log.granted = 0;
        }
        actions.extend(found.next);
    }

    fn next_state(&self, _: &World, next: World) -> Option<World> {
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        // The checker goes on for as long as some property is undecided.
        vec![Property::always("visits every world", |_, _| true)]
    }
}
