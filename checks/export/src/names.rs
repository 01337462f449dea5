//! C's names for a scenario's things. Each has a prefix, so none can be a keyword or a macro.

use std::collections::{BTreeMap, BTreeSet};
use tenure_scenario::{Operand, Scenario, Site};

pub(crate) struct Names<'a> {
    pub scenario: &'a Scenario,
    variables: Vec<String>,
    routines: Vec<String>,
    /// Of the calls that some claim needs a mark for.
    calls: BTreeMap<usize, String>,
}

impl<'a> Names<'a> {
    pub fn new(scenario: &'a Scenario, watched: &BTreeSet<usize>) -> Names<'a> {
        let routines = scenario.routines.iter().enumerate().map(|(index, routine)| {
            scenario
                .operation_of(index)
                .map_or(routine.name.clone(), |site| scenario.name_of(site.call.id))
        });
        let calls = identifiers(watched.iter().map(|&site| scenario.site_name(site)));
        Names {
            scenario,
            variables: identifiers(scenario.variables.iter().map(|variable| variable.name.clone())),
            routines: identifiers(routines),
            calls: watched.iter().copied().zip(calls).collect(),
        }
    }

    pub fn variable(&self, variable: usize) -> String {
        format!("the_{}", self.variables[variable])
    }

    /// An operation goes by its routine, since it need not have a variable.
    pub fn operation(&self, routine: usize) -> String {
        format!("op_{}", self.routines[routine])
    }

    pub fn body(&self, routine: usize) -> String {
        format!("run_{}", self.routines[routine])
    }

    /// The function of a callback's body, or NULL if it has none.
    pub fn optional_body(&self, routine: usize) -> String {
        if self.scenario.routines[routine].body.is_empty() {
            "NULL".to_owned()
        } else {
            self.body(routine)
        }
    }

    pub fn mark(&self, routine: usize) -> String {
        format!("mark_{}", self.routines[routine])
    }

    pub fn call_mark(&self, site: usize) -> Option<String> {
        self.calls.get(&site).map(|name| format!("call_{name}"))
    }

    /// Every mark, with what reports call it.
    pub fn marks(&self) -> impl Iterator<Item = (String, String)> {
        let routines = self
            .routines
            .iter()
            .enumerate()
            .map(|(routine, name)| (self.mark(routine), name.clone()));
        routines.chain(
            self.calls.values().map(|name| (format!("call_{name}"), format!("the call {name}"))),
        )
    }

    /// The site that assigns an operand.
    pub fn assigning(&self, operand: Operand) -> Option<(usize, &'a Site)> {
        let Operand::Variable(variable) = operand else { return None };
        Some((variable, &self.scenario.sites[self.scenario.variables[variable].site]))
    }
}

/// `part[1]` becomes `part_1`, and no two are alike.
fn identifiers(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let identifier = |name: String| {
        let stem = name
            .trim_start_matches("the ")
            .replace(']', "")
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let numbered = (2_u64..).map(|number| format!("{stem}_{number}"));
        [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or(stem)
    };
    names.map(identifier).collect()
}
