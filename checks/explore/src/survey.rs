//! What the search of a scenario finds, under one choice of semantics.

use crate::Cut;
use crate::end::End;
use crate::plan::Evidence;
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_model::{Breach, Id, Rule, RuleSet, Semantics};
use tenure_scenario::outcome::Outcome;

/// What tells one fault from another: its rule, its object and the call in which it shows.
pub(crate) type FaultKey = (Rule, Id, Option<Id>);

pub(crate) fn fault_key(breach: &Breach) -> FaultKey {
    (breach.rule, breach.about, breach.call.map(|(call, _)| call))
}

/// Each thing that has been found, with the shortest run seen that has it.
#[derive(Clone)]
pub(crate) struct Survey {
    pub semantics: Semantics,
    pub outcomes: BTreeMap<Outcome, Arc<End>>,
    pub faults: BTreeMap<FaultKey, Arc<End>>,
    pub disputes: RuleSet,
    pub evidence: Evidence,
}

/// What all the searches of one exploration have used up and looked at.
#[derive(Clone, Default)]
pub(crate) struct Effort {
    pub states: usize,
    pub consulted: RuleSet,
    pub cut: Option<Cut>,
}

impl Survey {
    pub fn new(semantics: &Semantics) -> Survey {
        let (outcomes, faults, disputes, evidence) = Default::default();
        Survey { semantics: semantics.clone(), outcomes, faults, disputes, evidence }
    }

    pub fn add(&mut self, end: Arc<End>) {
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

    /// Whether it has some run for the end's outcome and for each of its faults.
    pub fn covers(&self, end: &End) -> bool {
        self.outcomes.contains_key(&end.outcome)
            && end.breaches.iter().all(|breach| self.faults.contains_key(&fault_key(breach)))
    }

    pub fn absorb(&mut self, other: &Survey) {
        self.disputes |= other.disputes;
        self.evidence.absorb(&other.evidence);
        other.outcomes.values().chain(other.faults.values()).for_each(|end| self.add(end.clone()));
    }
}
