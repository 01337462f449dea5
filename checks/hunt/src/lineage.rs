//! What a scenario's text says of its objects and callbacks.

use tenure_generate::Callback;
use tenure_model::Call;
use tenure_scenario::{Operand, Scenario};

/// For each variable its parents: all that it was made from, directly or not.
pub(crate) struct Lineage(Vec<Vec<usize>>);

impl Lineage {
    pub fn of(scenario: &Scenario) -> Lineage {
        let parents = |variable: usize| {
            let (mut found, mut next) = (vec![variable], 0);
            while let Some(&child) = found.get(next) {
                for parent in variables(&scenario.sites[scenario.variables[child].site].call) {
                    if !found.contains(&parent) {
                        found.push(parent);
                    }
                }
                next += 1;
            }
            found.split_off(1)
        };
        Lineage((0..scenario.variables.len()).map(parents).collect())
    }

    pub fn parents(&self, child: usize) -> &[usize] {
        &self.0[child]
    }

    pub fn has(&self, child: usize, parent: usize) -> bool {
        self.parents(child).contains(&parent)
    }
}

pub(crate) fn variables(call: &Call<Operand>) -> impl Iterator<Item = usize> {
    call.args().flat_map(|(_, value)| value.handles()).filter_map(variable)
}

/// The variable in a call's first argument.
pub(crate) fn subject(call: &Call<Operand>) -> Option<usize> {
    variable(call.first_handle()?)
}

fn variable(operand: &Operand) -> Option<usize> {
    match *operand {
        Operand::Variable(variable) => Some(variable),
        Operand::Null | Operand::Garbage => None,
    }
}

/// The kind of callback that a routine is, if it is one.
pub(crate) fn callback_of(scenario: &Scenario, routine: usize) -> Option<Callback> {
    let call = &scenario.registration_of(routine)?.call;
    let kind = subject(call).and_then(|object| scenario.kind_of(object));
    Some(Callback::registered_by(call.function, kind))
}
