//! One breadth-first search, under one choice of semantics.

use crate::Cut;
use crate::end::End;
use crate::limits::Budget;
use crate::stepper::Stepper;
use crate::world::World;
use stateright::{Checker, Model, Property};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use tenure_model::{Breach, Id, Rule, RuleSet, Semantics};
use tenure_scenario::outcome::Outcome;

/// What tells one fault from another: its rule, its object and the call in which it shows.
pub(crate) type FaultKey = (Rule, Id, Option<Id>);

pub(crate) fn fault_key(breach: &Breach) -> FaultKey {
    (breach.rule, breach.about, breach.call.map(|(call, _)| call))
}

/// What a search has found, each thing with the shortest run that has it.
#[derive(Clone)]
pub(crate) struct Survey {
    pub semantics: Semantics,
    pub outcomes: BTreeMap<Outcome, Arc<End>>,
    pub faults: BTreeMap<FaultKey, Arc<End>>,
    pub disputes: RuleSet,
}

/// What all the searches of one exploration have used up and looked at.
#[derive(Clone, Default)]
pub(crate) struct Effort {
    pub states: usize,
    pub consulted: RuleSet,
    pub cut: Option<Cut>,
}

pub(crate) fn search(stepper: Stepper, budget: Budget, effort: &mut Effort) -> Survey {
    let survey = Survey {
        semantics: stepper.semantics.clone(),
        outcomes: BTreeMap::new(),
        faults: BTreeMap::new(),
        disputes: RuleSet::default(),
    };
    let search = Search { stepper, budget, log: Mutex::new((survey, effort.clone())) };
    let checker = search.checker().spawn_bfs().join();
    let (survey, spent) = checker.model().log().clone();
    *effort = spent;
    survey
}

impl Survey {
    fn add(&mut self, end: Arc<End>) {
        let keep_shorter = |known: &mut Arc<End>| {
            if end.past.trail.length() < known.past.trail.length() {
                *known = end.clone();
            }
        };
        let outcome = self.outcomes.entry(end.outcome.clone());
        outcome.and_modify(keep_shorter).or_insert_with(|| end.clone());
        for breach in &end.breaches {
            let fault = self.faults.entry(fault_key(breach));
            fault.and_modify(keep_shorter).or_insert_with(|| end.clone());
        }
    }
}

/// Stateright's properties are fixed at compile time and keep one example each, while a scenario
/// has any number of outcomes. So the search writes down the ends as it comes to them.
struct Search {
    stepper: Stepper,
    budget: Budget,
    log: Mutex<(Survey, Effort)>,
}

impl Search {
    fn log(&self) -> MutexGuard<'_, (Survey, Effort)> {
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
        let (survey, effort) = &mut *self.log();
        effort.cut = effort.cut.take().or_else(|| self.budget.spent_by(effort.states));
        if effort.cut.is_some() {
            return;
        }
        let found = self.stepper.expand(world);
        effort.states += 1;
        effort.consulted |= found.consulted;
        effort.cut = found.stuck_on.map(Cut::Stuck);
        survey.disputes |= found.disputes;
        found.ends.into_iter().for_each(|end| survey.add(Arc::new(end)));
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
