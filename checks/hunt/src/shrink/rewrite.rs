//! Changes to a scenario's structure. They leave unused parts behind, which [`reparse`] drops.

use std::collections::BTreeSet;
use tenure_model::{Call, Function, Param, Value};
use tenure_scenario::{Action, Operand, Role, Scenario};

/// A statement, by its routine and its place there.
pub(super) type Place = (usize, usize);

/// The scenario that its own text stands for.
pub(crate) fn reparse(scenario: &Scenario) -> Option<Scenario> {
    tenure_scenario::parse(&scenario.to_string()).ok()
}

pub(super) fn statements(scenario: &Scenario) -> impl Iterator<Item = (Place, Action)> {
    scenario.routines.iter().enumerate().flat_map(|(routine, own)| {
        own.body
            .iter()
            .enumerate()
            .map(move |(index, statement)| ((routine, index), statement.action))
    })
}

/// A call of `function`, with those of the arguments that it takes and that `keeps` wants.
pub(super) fn converted(
    call: &Call<Operand>,
    function: Function,
    keeps: impl Fn(Param) -> bool,
) -> Call<Operand> {
    let kept = call
        .args()
        .filter(|&(param, _)| keeps(param) && function.params().any(|other| other == param));
    kept.fold(Call::new(call.id, function), |call, (param, value)| call.with(param, value.clone()))
}

/// The scenario without these statements, and without all that needs them.
pub(super) fn without(scenario: &Scenario, is_removed: impl Fn(Action) -> bool) -> Scenario {
    let mut scenario = scenario.clone();
    scenario
        .routines
        .iter_mut()
        .for_each(|routine| routine.body.retain(|statement| !is_removed(statement.action)));
    while drop_orphans(&mut scenario) {}
    scenario
}

/// Says whether there were any.
fn drop_orphans(scenario: &mut Scenario) -> bool {
    let actions: Vec<Action> = statements(scenario).map(|(_, action)| action).collect();
    let Scenario { routines, sites, variables, .. } = scenario;
    let is_started = |(routine, role)| match role {
        Role::Main => true,
        Role::Thread => actions.contains(&Action::Spawn(routine)),
        Role::Callback { site } => actions.contains(&Action::Call(site)),
    };
    let started: Vec<bool> =
        routines.iter().map(|routine| routine.role).enumerate().map(is_started).collect();
    let is_assigned = |&variable: &usize| {
        let site = variables[variable].site;
        actions.contains(&Action::Call(site))
            && [sites[site].result, sites[site].event].contains(&Some(variable))
    };
    let assigned: BTreeSet<usize> = (0..variables.len()).filter(is_assigned).collect();

    for (routine, &is_started) in routines.iter_mut().zip(&started) {
        routine.body.retain(|statement| match statement.action {
            _ if !is_started => false,
            Action::Call(site) => keep_assigned(&mut sites[site].call, &assigned),
            Action::Spawn(other) | Action::Join(other) | Action::Await(other) => started[other],
        });
    }
    statements(scenario).count() < actions.len()
}

/// Takes the other variables out of a call. Says whether it can do without them.
fn keep_assigned(call: &mut Call<Operand>, assigned: &BTreeSet<usize>) -> bool {
    let is_gone = |operand: &Operand| matches!(operand, Operand::Variable(variable) if !assigned.contains(variable));
    for (param, value) in
        call.clone().args().filter(|(_, value)| value.handles().iter().any(is_gone))
    {
        let left: Vec<Operand> =
            value.handles().iter().copied().filter(|operand| !is_gone(operand)).collect();
        if !left.is_empty() {
            call.set(param, Value::Handles(left));
        } else if call.function.required().contains(&param) || param == Param::Claim {
            return false;
        } else {
            let goes = |other| other == param || (param, other) == (Param::Host, Param::HostBytes);
            *call = converted(call, call.function, |other| !goes(other));
        }
    }
    true
}

/// Adds a call at the end of `main`.
pub(super) fn append(scenario: &mut Scenario, call: Call<Operand>) -> Option<()> {
    let (mut site, mut statement) =
        (scenario.sites.first()?.clone(), scenario.routines[0].body.first()?.clone());
    (site.call, site.routine) = (call, 0);
    (site.label, site.result, site.event, site.callback) = (None, None, None, None);
    statement.action = Action::Call(scenario.sites.len());
    scenario.sites.push(site);
    scenario.routines[0].body.push(statement);
    Some(())
}
