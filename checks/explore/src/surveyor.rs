//! Searches a scenario under one choice of semantics, by the cheapest method that comes to an end.

use crate::direct::{self, Order};
use crate::limits::Budget;
use crate::plan::{Evidence, Plan};
use crate::stepper::Stepper;
use crate::survey::{Effort, Survey};
use crate::tabled::{self, Stop};
use crate::{Explorer, Method};
use std::sync::Arc;
use tenure_model::Semantics;
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// How many moves each of the first two methods may follow before the next takes over.
const SMALL: usize = 10_000;
/// A scenario with more calls than this is past that limit on almost any one schedule.
const LONG: usize = 300;

/// The searches of one exploration.
pub(crate) struct Surveyor<'a> {
    pub scenario: &'a Scenario,
    pub watch: &'a Watch,
    pub effort: Effort,
    budget: Budget,
    explorer: &'a Explorer,
    /// A method that has proved too slow for one reading is not tried for the others.
    method: Method,
    planner: Planner<'a>,
}

struct Planner<'a> {
    scenario: &'a Scenario,
    watch: &'a Watch,
    semantics: &'a Semantics,
    evidence: Evidence,
    plan: Arc<Plan>,
}

impl<'a> Surveyor<'a> {
    pub fn new(
        scenario: &'a Scenario,
        semantics: &'a Semantics,
        watch: &'a Watch,
        explorer: &'a Explorer,
        budget: Budget,
    ) -> Surveyor<'a> {
        let evidence = Evidence::default();
        let plan = match explorer.reduces {
            true => Plan::of(scenario, semantics, watch, &evidence),
            false => Plan::default(),
        };
        let planner = Planner { scenario, watch, semantics, evidence, plan: Arc::new(plan) };
        let first = if scenario.sites.len() > LONG { Method::Brief } else { Method::Shortest };
        let (method, effort) = (explorer.method.unwrap_or(first), Effort::default());
        Surveyor { scenario, watch, effort, budget, explorer, method, planner }
    }

    pub fn survey(&mut self, semantics: Semantics) -> Survey {
        let earlier_states = self.effort.states;
        // Whatever a search finds is a real run, even if the search is then begun again.
        let mut survey = Survey::new(&semantics);
        loop {
            let states_so_far = std::mem::replace(&mut self.effort.states, earlier_states);
            let plan = self.plan();
            let mut stepper = Stepper::new(self.scenario, &semantics, self.watch, plan.clone());
            stepper.budget = Some(self.budget.clone());
            let fallback = self.search(stepper, &mut survey);
            self.planner.learn(&survey.evidence);
            if self.effort.cut.is_some() {
                self.effort.states = self.effort.states.max(states_so_far);
                return survey;
            }
            // A new plan gets another try with the same method.
            if plan == self.plan() {
                let Some(next) = fallback else { return survey };
                self.method = next;
            }
        }
    }

    fn plan(&self) -> Arc<Plan> {
        let plan = &self.planner.plan;
        if self.method == Method::Shortest { plan.without_shortcuts().into() } else { plan.clone() }
    }

    /// Gives the method to go on with, if the present one does not suit the scenario.
    fn search(&mut self, stepper: Stepper, survey: &mut Survey) -> Option<Method> {
        let Surveyor { budget, effort, explorer, planner, .. } = self;
        let limit = if explorer.method.is_some() { usize::MAX } else { SMALL };
        let mut direct = |how, next| {
            direct::search(&stepper, budget, how, survey, effort).is_continue().then_some(next)
        };
        match self.method {
            Method::Shortest if !explorer.reduces => {
                direct((Order::BreadthFirst, limit), Method::Tabled)
            }
            Method::Shortest => direct((Order::BreadthFirst, limit), Method::Brief),
            Method::Brief => direct((Order::DepthFirst, limit), Method::Tabled),
            Method::Direct => direct((Order::DepthFirst, usize::MAX), Method::Direct),
            Method::Tabled => {
                let is_futile = |survey: &Survey| planner.learn(&survey.evidence);
                match tabled::search(stepper, budget, explorer, survey, effort, is_futile) {
                    Ok(()) => None,
                    Err(Stop::TooFewHits) => Some(Method::Direct),
                    Err(Stop::Cut(cut)) => {
                        effort.cut = Some(cut);
                        None
                    }
                }
            }
        }
    }
}

impl Planner<'_> {
    /// Gives whether the plan has changed.
    fn learn(&mut self, evidence: &Evidence) -> bool {
        if self.plan.shortcuts.is_none() || !self.evidence.absorb(evidence) {
            return false;
        }
        let plan = Arc::new(Plan::of(self.scenario, self.semantics, self.watch, &self.evidence));
        std::mem::replace(&mut self.plan, plan) != self.plan
    }
}
