//! Infers each kernel's parameters from the arguments that the scenario sets.

use crate::{Operand, Scenario};
use std::collections::BTreeMap;
use tenure_model::{Class, Function, Info, Kind, Operation, Param};

/// The parameters of each kernel, by the site of its `clCreateKernel`.
type Signatures = BTreeMap<usize, Vec<Kind>>;

/// The first object set at an index decides its kind. A parameter with none is a buffer.
pub(crate) fn inferred(scenario: &Scenario) -> Signatures {
    let origins = origins(scenario);
    let mut kernels: BTreeMap<usize, Vec<Option<Kind>>> =
        origins.values().map(|&origin| (origin, Vec::new())).collect();
    let calls = scenario.sites.iter().map(|site| &site.call);
    for call in calls.filter(|call| call.function.operation() == Operation::SetArgument) {
        let Some(index) = call.number(Param::Index) else { continue };
        let origin = assigning_site(scenario, call.first_handle()).and_then(|s| origins.get(&s));
        let Some(kinds) = origin.and_then(|origin| kernels.get_mut(origin)) else { continue };
        let index = index.unsigned_abs() as usize;
        kinds.resize(kinds.len().max(index + 1), None);
        if let [Operand::Variable(variable)] = *call.handles(Param::Value) {
            kinds[index] = kinds[index].or(parameter_for(scenario, variable));
        }
    }
    let complete =
        |kinds: Vec<Option<Kind>>| kinds.iter().map(|k| k.unwrap_or(Kind::Buffer)).collect();
    kernels.into_iter().map(|(site, kinds)| (site, complete(kinds))).collect()
}

/// For each site that makes a kernel, the `clCreateKernel` that it is or descends from.
fn origins(scenario: &Scenario) -> BTreeMap<usize, usize> {
    let mut clones: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let mut pending = Vec::new();
    for (index, site) in scenario.sites.iter().enumerate() {
        match (site.call.function, assigning_site(scenario, site.call.first_handle())) {
            (Function::CreateKernel, _) => pending.push((index, index)),
            (Function::CloneKernel, Some(source)) => clones.entry(source).or_default().push(index),
            _ => {}
        }
    }
    let mut origins = BTreeMap::new();
    while let Some((site, origin)) = pending.pop() {
        origins.insert(site, origin);
        pending.extend(clones.remove(&site).into_iter().flatten().map(|clone| (clone, origin)));
    }
    origins
}

pub(crate) fn assigning_site(scenario: &Scenario, operand: Option<&Operand>) -> Option<usize> {
    match *operand? {
        Operand::Variable(variable) => Some(scenario.variables[variable].site),
        Operand::Null | Operand::Garbage => None,
    }
}

fn parameter_for(scenario: &Scenario, variable: usize) -> Option<Kind> {
    let queried = scenario.sites[scenario.variables[variable].site].call.info();
    match scenario.kind_of(variable) {
        Some(kind @ (Kind::Image | Kind::Sampler)) => Some(kind),
        Some(kind) => (kind.class() == Class::Memory).then_some(Kind::Buffer),
        None => (queried == Some(Info::MemoryParent)).then_some(Kind::Buffer),
    }
}
