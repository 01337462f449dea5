//! Where a scenario's handles come from, as far as its text tells.

use tenure_api::{Function, Info, Kind, Param, Type};
use tenure_scenario::{Operand, Scenario, Site};

/// The site that makes the object which `site` passes first for `param`.
///
/// It looks through the queries that lead from an object back to its parent or context.
pub fn maker(scenario: &Scenario, site: &Site, param: Param) -> Option<usize> {
    maker_of(scenario, *site.call.handles(param).first()?)
}

pub(crate) fn maker_of(scenario: &Scenario, mut operand: Operand) -> Option<usize> {
    // The queries still to undo, the innermost last.
    let mut queries: Vec<Info> = Vec::new();
    // Callback blocks can name each other's variables in a circle.
    for _ in 0..4 * scenario.sites.len() {
        let Operand::Variable(variable) = operand else { return None };
        let index = scenario.variables[variable].site;
        let call = &scenario.sites[index].call;
        let way_back = match (call.info(), queries.last()) {
            (Some(info), _) => {
                queries.push(info);
                call.first_handle()
            }
            (None, None) => return Some(index),
            (None, Some(info)) => {
                let is_answer = |(param, _): &(Param, _)| {
                    info.handle_class().is_some_and(|class| param.ty() == Type::Handle(class))
                };
                match call.args().find(is_answer) {
                    Some((_, value)) => queries.pop().and(value.handles().first()),
                    None => call.first_handle(),
                }
            }
        };
        operand = *way_back?;
    }
    None
}

/// The `clCreateKernel` behind the kernel that `site` passes, through any clones.
pub(crate) fn original_kernel(scenario: &Scenario, site: &Site) -> Option<usize> {
    let source = |site: &Site| maker(scenario, site, Param::Kernel);
    std::iter::successors(source(site), |&index| source(&scenario.sites[index]))
        .take(scenario.sites.len())
        .find(|&index| scenario.sites[index].call.function == Function::CreateKernel)
}

/// The site whose source has the kernel that `site` creates. Of a link, that is its first input.
pub(crate) fn source_of_kernel(scenario: &Scenario, site: &Site) -> Option<usize> {
    let input = |&index: &usize| maker(scenario, &scenario.sites[index], Param::Programs);
    let programs = std::iter::successors(maker(scenario, site, Param::Program), input);
    programs.take(scenario.sites.len()).last()
}

/// The site that makes the device which a call works on although the scenario names none: the
/// first of its context's.
pub(crate) fn implied_device(scenario: &Scenario, site: &Site) -> Option<usize> {
    let made = |site, param| Some(&scenario.sites[maker(scenario, site, param)?]);
    let in_context = match site.call.function {
        Function::GetProgramBuildInfo => made(site, Param::Program)?,
        function
            if function.makes() == Some(Kind::Queue) && site.call.get(Param::Device).is_none() =>
        {
            site
        }
        _ => return None,
    };
    maker(scenario, made(in_context, Param::Context)?, Param::Devices)
}

/// The size of the sub-device made at this site: one compute unit, or two if it is partitioned further.
pub fn compute_units(scenario: &Scenario, site: usize) -> usize {
    let is_partitioned = scenario.sites.iter().any(|other| {
        other.call.function == Function::CreateSubDevices
            && maker(scenario, other, Param::Device) == Some(site)
    });
    1 + usize::from(is_partitioned)
}
