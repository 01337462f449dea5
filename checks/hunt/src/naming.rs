//! Gives a shrunk scenario the names that a person would.

use crate::shrink::reparse;
use std::collections::BTreeMap;
use tenure_model::{Effect, Function, Intent, Kind, Operation, Param};
use tenure_scenario::{Role, Scenario, Site};

/// Names each thing after its kind, with a number only where there are several.
pub(crate) fn tidy(scenario: &Scenario) -> Scenario {
    let mut tidy = scenario.clone();
    let variables = (0..scenario.variables.len()).map(|variable| variable_stem(scenario, variable));
    for (variable, name) in tidy.variables.iter_mut().zip(numbered(variables.collect())) {
        variable.name = name;
    }
    let routines = scenario.routines.iter().map(|routine| match routine.role {
        Role::Main => "main".to_owned(),
        Role::Thread => "worker".to_owned(),
        Role::Callback { site } => callback_stem(&scenario.sites[site]).to_owned(),
    });
    for (index, name) in numbered(routines.collect()).into_iter().enumerate() {
        let posted = scenario.operation_of(index).and_then(|site| site.result);
        tidy.routines[index].name =
            posted.map_or(name, |result| tidy.variables[result].name.clone());
    }
    tidy.sites.iter_mut().for_each(|site| site.label = None);
    reparse(&tidy).unwrap_or_else(|| scenario.clone())
}

/// A label for each of these sites.
pub(crate) fn labels(sites: &[&Site]) -> Vec<String> {
    numbered(sites.iter().map(|site| label_stem(site).to_owned()).collect())
}

fn numbered(stems: Vec<String>) -> Vec<String> {
    let mut used: BTreeMap<&str, usize> = BTreeMap::new();
    let name = |stem| {
        let number = used.entry(String::as_str(stem)).and_modify(|uses| *uses += 1).or_insert(1);
        let is_alone = stems.iter().filter(|other| *other == stem).count() == 1;
        if is_alone { String::clone(stem) } else { format!("{stem}{number}") }
    };
    stems.iter().map(name).collect()
}

fn variable_stem(scenario: &Scenario, variable: usize) -> String {
    let call = &scenario.sites[scenario.variables[variable].site].call;
    match (scenario.kind_of(variable), call.function) {
        (_, function) if function.has(Effect::Receives) => receive_stem(call.intent()).to_owned(),
        (_, function) if function.has(Effect::Injects) => "inject".to_owned(),
        (_, Function::DgramUnpack) => "unpacked".to_owned(),
        (_, Function::VcConnect) => "connect".to_owned(),
        (_, Function::WildcardPost) => "listen".to_owned(),
        (Some(Kind::Operation), _) => "send".to_owned(),
        (Some(kind), _) => kind.name().to_lowercase().replace(['-', ' '], "_"),
        (None, _) => "answer".to_owned(),
    }
}

fn receive_stem(intent: Option<Intent>) -> &'static str {
    match intent {
        Some(Intent::TakeMany) => "pool",
        Some(Intent::Peek | Intent::Reserve) => "peek",
        Some(Intent::PeekAndDiscard | Intent::ClaimAndDiscard) => "discard",
        Some(Intent::Claim) => "claim",
        Some(Intent::Take) | None => "receive",
    }
}

fn callback_stem(registration: &Site) -> &'static str {
    match (registration.call.function.operation(), registration.call.number(Param::Status)) {
        (Operation::SetDestructor, _) => "destructor",
        (Operation::Build, _) => "on_built",
        (Operation::SetEventCallback, Some(2)) => "on_submitted",
        (Operation::SetEventCallback, Some(1)) => "on_running",
        _ => "on_complete",
    }
}

fn label_stem(site: &Site) -> &'static str {
    match site.call.function.operation() {
        _ if site.call.info().is_some_and(|info| info.is_count()) => "count",
        _ if site.call.function == Function::FiCntrRead => "count",
        _ if site.call.function == Function::FiCntrWait => "wait",
        Operation::Query => "query",
        Operation::Create(_) | Operation::Discover(_) => "create",
        Operation::Retain => "retain",
        Operation::Release => "release",
        Operation::SetDestructor | Operation::SetEventCallback => "register",
        Operation::SetUserEventStatus | Operation::SetArgument => "set",
        Operation::Build => "build",
        Operation::Enqueue => "enqueue",
        Operation::Flush => "flush",
        Operation::Finish => "finish",
        Operation::Wait => "wait",
        Operation::Post => "post",
        Operation::Poll => "poll",
        Operation::Cancel => "cancel",
        _ => "call",
    }
}
