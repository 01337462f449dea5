//! C's names for a scenario's things.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use tenure_scenario::{Operand, Role, Scenario, Site};

pub(crate) struct Names<'a> {
    pub scenario: &'a Scenario,
    variables: Vec<String>,
    /// These three are by routine.
    marks: Vec<String>,
    operations: Vec<String>,
    bodies: Vec<String>,
    /// Of the calls that some claim needs a mark for.
    calls: BTreeMap<usize, String>,
}

impl<'a> Names<'a> {
    /// Each has a prefix, so none can be a keyword or a macro.
    pub fn prefixed(scenario: &'a Scenario, watched: &BTreeSet<usize>) -> Names<'a> {
        let pool = Pool::default();
        let name = |prefix: &str, name: &str| pool.fresh(&format!("{prefix}_{}", stem(name)));
        let routines = |prefix| routine_names(scenario).map(|own| name(prefix, &own)).collect();
        Names {
            scenario,
            variables: scenario.variables.iter().map(|own| name("the", &own.name)).collect(),
            marks: routines("mark"),
            operations: routines("op"),
            bodies: routines("run"),
            calls: watched
                .iter()
                .map(|&site| (site, name("call", &scenario.site_name(site))))
                .collect(),
        }
    }

    /// The scenario's own, as far as C and C++ allow them inside a function.
    pub fn own(scenario: &'a Scenario, pool: &Pool) -> Names<'a> {
        let variables = Vec::from_iter(scenario.variables.iter().map(|own| pool.fresh(&own.name)));
        let mark = |(routine, name): (usize, String)| {
            let variable = scenario.operation_of(routine).and_then(|site| site.result);
            let unnamed = || pool.fresh(&name.replace("the fi_", "").replace(" of line", ""));
            variable.map_or_else(unnamed, |variable| variables[variable].clone())
        };
        let marks: Vec<String> = routine_names(scenario).enumerate().map(mark).collect();
        // A function is at file scope, where only the ending keeps it apart from libc's.
        let body = |(routine, mark): (&tenure_scenario::Routine, &String)| {
            let ending = if routine.role == Role::Thread { "thread" } else { "callback" };
            pool.fresh(&format!("{}_{ending}", mark.trim_end_matches('_')))
        };
        let bodies = scenario.routines.iter().zip(&marks).map(body).collect();
        let operations = marks.clone();
        Names { scenario, variables, marks, operations, bodies, calls: BTreeMap::new() }
    }

    pub fn variable(&self, variable: usize) -> String {
        self.variables[variable].clone()
    }

    /// An operation goes by its routine, since it need not have a variable.
    pub fn operation(&self, routine: usize) -> String {
        self.operations[routine].clone()
    }

    pub fn body(&self, routine: usize) -> String {
        self.bodies[routine].clone()
    }

    /// The function of a callback's body, or NULL if it has none.
    pub fn optional_body(&self, routine: usize) -> String {
        if self.scenario.routines[routine].body.is_empty() {
            "NULL".to_owned()
        } else {
            self.body(routine)
        }
    }

    /// What stands for a thread or a callback, and for what became of it.
    pub fn mark(&self, routine: usize) -> String {
        self.marks[routine].clone()
    }

    pub fn call_mark(&self, site: usize) -> Option<String> {
        self.calls.get(&site).cloned()
    }

    /// Every mark, with what reports call it.
    pub fn marks(&self) -> impl Iterator<Item = (String, String)> {
        let calls = self.calls.iter().map(|(&site, mark)| {
            (mark.clone(), format!("the call {}", self.scenario.site_name(site)))
        });
        self.marks.iter().cloned().zip(routine_names(self.scenario)).chain(calls)
    }

    /// The site that assigns an operand.
    pub fn assigning(&self, operand: Operand) -> Option<(usize, &'a Site)> {
        let Operand::Variable(variable) = operand else { return None };
        Some((variable, &self.scenario.sites[self.scenario.variables[variable].site]))
    }
}

fn routine_names(scenario: &Scenario) -> impl Iterator<Item = String> {
    scenario.routines.iter().enumerate().map(|(index, routine)| {
        let operation = scenario.operation_of(index);
        operation.map_or(routine.name.clone(), |site| scenario.name_of(site.call.id))
    })
}

/// `part[1]` becomes `part_1`.
fn stem(name: &str) -> String {
    let name = name.trim_start_matches("the ").replace(']', "");
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Hands out identifiers, no two alike.
#[derive(Default)]
pub(crate) struct Pool {
    taken: RefCell<BTreeSet<String>>,
    reserved: BTreeSet<&'static str>,
}

impl Pool {
    /// It keeps clear of these, and of the words in `reserved.txt`.
    pub fn reserving(words: impl Iterator<Item = &'static str>) -> Pool {
        let lines = include_str!("reserved.txt").lines().filter(|line| !line.starts_with('#'));
        Pool {
            reserved: words.chain(lines.flat_map(str::split_whitespace)).collect(),
            ..Pool::default()
        }
    }

    pub fn fresh(&self, name: &str) -> String {
        let mut stem = stem(name);
        // With an ending, such a name could still be a header's: `__x__`, for one.
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'x');
        }
        if self.reserved.contains(&*stem) || is_a_headers(&stem) {
            stem.push('_');
        }
        let numbered = (2_u64..).map(|number| format!("{}_{number}", stem.trim_end_matches('_')));
        let numbered = numbered.map(|name| if is_a_headers(&name) { name + "_" } else { name });
        let mut candidates = std::iter::once(stem.clone()).chain(numbered);
        let name = candidates.find(|name| self.taken.borrow_mut().insert(name.clone()));
        name.expect("the numbers do not run out")
    }
}

/// Whether it looks like a macro, a type or a function of the headers'.
fn is_a_headers(name: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "cl_", "fi_", "fid_", "pthread_", "sched_", "sa_", "si_", "sigev_", "s6_", "ss_",
        "in6addr_",
    ];
    let is_capital = |c: char| c.is_ascii_uppercase();
    let is_macro = name.len() > 2
        && name.starts_with(is_capital)
        && (name.contains('_') || !name[1..].starts_with(|c: char| c.is_ascii_lowercase()));
    is_macro
        || name.strip_prefix("cl").is_some_and(|rest| rest.starts_with(is_capital))
        || name.ends_with("_t")
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
