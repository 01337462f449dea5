//! The arguments that follow from the rest of a scenario, and so need not be written.

use crate::{Operand, Scenario, Site, signature};
use std::collections::BTreeMap;
use tenure_model::{Function, Param, Value};

/// By site, the parameter that can be left out and the value that it then has.
pub(crate) type Inferred = BTreeMap<usize, (Param, Value<Operand>)>;

pub(crate) fn arguments(scenario: &Scenario) -> Inferred {
    let signatures = signature::inferred(scenario).into_iter();
    let mut inferred: Inferred = signatures
        .map(|(site, kinds)| (site, (Param::Parameters, Value::Signature(kinds))))
        .collect();
    for (index, site) in scenario.sites.iter().enumerate() {
        let source = |param| signature::assigning_site(scenario, site.call.handles(param).first());
        if let Some(read) =
            source(Param::CompletionQueue).filter(|&origin| has_queue(&scenario.sites[origin]))
        {
            inferred.insert(read, (Param::ByHand, Value::Flag(true)));
        }
        let cancelled = source(Param::Posted)
            .map(|origin| &scenario.sites[origin])
            .filter(|origin| origin.posts());
        if let Some(&endpoint) = cancelled.and_then(|post| post.call.first_handle()) {
            inferred.insert(index, (Param::Endpoint, Value::Handle(endpoint)));
        }
    }
    inferred
}

/// Whether the site opens a completion queue, or a bare endpoint with one of its own.
fn has_queue(site: &Site) -> bool {
    match site.call.function {
        Function::FiCqOpen => true,
        Function::FiEndpoint => site.call.get(Param::Domain).is_none(),
        _ => false,
    }
}
