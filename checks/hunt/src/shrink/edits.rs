//! The ways in which a scenario might be made smaller.

use super::rewrite::{converted, statements, without};
use crate::lineage::variables;
use crate::posts;
use std::collections::BTreeSet;
use tenure_model::{Flag, Function, Intent, Kind, Operation, Param, Type, Value};
use tenure_scenario::{Action, Operand, Role, Scenario, Site};

/// Each gives every edit of one kind.
pub(super) const ALL: &[fn(&Scenario) -> Vec<Scenario>] = &[
    bulk_removals,
    fewer_objects,
    inlined,
    fewer_statements,
    simpler_calls,
    merged,
    fewer_arguments,
    shorter_messages,
];

/// Lengths that lie between those at which providers change protocol.
const LENGTHS: [i32; 6] = [16, 256, 1200, 5000, 20_000, 300_000];

/// The functions that can stand in for this one, the simplest first.
pub(crate) fn simpler(function: Function) -> Vec<Function> {
    use Function::*;
    if let Some(direction) = function.direction() {
        return posts::simpler(function, direction);
    }
    let simpler: &[Function] = match function {
        EnqueueMarkerWithWaitList => &[],
        EnqueueReadBuffer | EnqueueCopyBuffer | EnqueueFillBuffer | EnqueueMapBuffer => {
            &[EnqueueMarkerWithWaitList, EnqueueWriteBuffer]
        }
        EnqueueWriteImage => &[EnqueueMarkerWithWaitList, EnqueueReadImage],
        _ if function.operation() == Operation::Enqueue => &[EnqueueMarkerWithWaitList],
        CreateCommandQueueWithProperties => &[CreateCommandQueue],
        CreateContextFromType => &[CreateContext],
        CreateImage => &[CreateBuffer],
        _ => &[],
    };
    simpler.to_vec()
}

fn results(site: &Site) -> impl Iterator<Item = usize> {
    site.result.into_iter().chain(site.event)
}

fn without_calls(scenario: &Scenario, is_removed: impl Fn(&Site) -> bool) -> Scenario {
    without(
        scenario,
        |action| matches!(action, Action::Call(site) if is_removed(&scenario.sites[site])),
    )
}

fn is_counting(site: &Site) -> bool {
    matches!(site.call.function.operation(), Operation::Retain | Operation::Release)
}

/// The scenario with only the objects that the call at `site` rests on, and then with those too
/// that meet them in some call.
pub(super) fn slices(scenario: &Scenario, site: usize) -> Vec<Scenario> {
    let all_of = |site: &Site| Vec::from_iter(variables(&site.call).chain(results(site)));
    let mut kept = BTreeSet::new();
    let mut wanted = all_of(&scenario.sites[site]);
    let mut slices = Vec::new();
    for _ in 0..2 {
        while let Some(variable) = wanted.pop() {
            if kept.insert(variable) {
                wanted.extend(all_of(&scenario.sites[scenario.variables[variable].site]));
            }
        }
        slices.push(without_calls(scenario, |site| {
            results(site).any(|result| !kept.contains(&result))
        }));
        // Everything meets the context.
        let is_link = |variable: usize| {
            kept.contains(&variable) && scenario.kind_of(variable) != Some(Kind::Context)
        };
        wanted.extend(
            scenario
                .sites
                .iter()
                .filter(|site| variables(&site.call).any(is_link))
                .flat_map(all_of),
        );
    }
    slices
}

/// Edits of many statements at once.
fn bulk_removals(scenario: &Scenario) -> Vec<Scenario> {
    let doing =
        |operation| without_calls(scenario, |site| site.call.function.operation() == operation);
    let mut edits = vec![without_calls(scenario, is_counting), doing(Operation::Query)];
    edits.push(without_calls(scenario, |site| site.call.function == Function::Malloc));
    // A message and its receive have to lose their tags together.
    edits.push(with_posts(scenario, |post| simpler(post).first().copied().unwrap_or(post)));
    edits.push(with_posts(scenario, posts::untagged));
    edits.push(without(scenario, |action| matches!(action, Action::Await(_))));
    let actions: Vec<Action> = statements(scenario).map(|(_, action)| action).collect();
    for parts in [2, 4] {
        for part in actions.chunks(actions.len().div_ceil(parts).max(4)).rev() {
            edits.push(without(scenario, |action| {
                part.contains(&action) && !matches!(action, Action::Join(_))
            }));
        }
    }
    edits
}

fn with_posts(scenario: &Scenario, form: impl Fn(Function) -> Function) -> Scenario {
    let mut edited = scenario.clone();
    for site in edited.sites.iter_mut().filter(|site| site.call.function.direction().is_some()) {
        site.call = converted(&site.call, form(site.call.function), |_| true);
    }
    edited
}

/// The oldest go first, since they take the most with them.
fn fewer_objects(scenario: &Scenario) -> Vec<Scenario> {
    let makers = scenario.sites.iter().filter(|site| results(site).next().is_some());
    makers.map(|maker| without_calls(scenario, |site| site.call.id == maker.call.id)).collect()
}

fn fewer_statements(scenario: &Scenario) -> Vec<Scenario> {
    let mut edits = Vec::new();
    for (_, action) in statements(scenario).filter(|(_, action)| !matches!(action, Action::Join(_)))
    {
        edits.push(without(scenario, |other| other == action));
        let Action::Call(retain) = action else { continue };
        let retain = &scenario.sites[retain].call;
        if retain.function.operation() == Operation::Retain {
            let undoes = |site: &&Site| {
                site.call.function.operation() == Operation::Release
                    && site.call.first_handle() == retain.first_handle()
            };
            let pair = |release: &Site| {
                without_calls(scenario, |site| [retain.id, release.call.id].contains(&site.call.id))
            };
            edits.extend(scenario.sites.iter().filter(undoes).map(pair));
        }
    }
    edits
}

/// A thread's statements where it starts or is joined, or a callback's where it is awaited or at
/// the end of `main`.
fn inlined(scenario: &Scenario) -> Vec<Scenario> {
    let mut edits = Vec::new();
    for (index, routine) in
        scenario.routines.iter().enumerate().skip(1).filter(|(_, routine)| !routine.body.is_empty())
    {
        let names_it = |action| matches!(action, Action::Spawn(other) | Action::Join(other) | Action::Await(other) if other == index);
        let places = statements(scenario)
            .filter(|&(_, action)| names_it(action))
            .map(|((host, at), _)| (host, at + 1));
        let end = (routine.role != Role::Thread).then_some((0, scenario.routines[0].body.len()));
        for (host, at) in places.chain(end) {
            let mut edited = scenario.clone();
            let body = std::mem::take(&mut edited.routines[index].body);
            edited.routines[host].body.splice(at..at, body);
            edits.push(without(&edited, |action| action == Action::Spawn(index)));
        }
    }
    edits
}

fn simpler_calls(scenario: &Scenario) -> Vec<Scenario> {
    let mut edits = Vec::new();
    for (index, site) in scenario.sites.iter().enumerate() {
        for function in simpler(site.call.function) {
            let mut edited = scenario.clone();
            edited.sites[index].call = converted(&site.call, function, |_| true);
            edited.sites[index].result = site.result.filter(|_| function.makes().is_some());
            edits.push(without(&edited, |_| false));
        }
    }
    edits
}

/// An older object in place of a younger one of its class.
fn merged(scenario: &Scenario) -> Vec<Scenario> {
    let class = |variable| scenario.kind_of(variable).map(Kind::class);
    let pairs = (0..scenario.variables.len())
        .rev()
        .flat_map(|young| (0..young).map(move |old| (young, old)));
    let is_mergeable = |&(young, old): &(usize, usize)| {
        // A message to oneself would make a fault look stranger than it is.
        let meet = |site: &Site| {
            site.call.get(Param::To).is_some()
                && [young, old]
                    .iter()
                    .all(|variable| variables(&site.call).any(|other| other == *variable))
        };
        class(young) == class(old)
            && scenario.kind_of(young) != Some(Kind::Operation)
            && !scenario.sites.iter().any(meet)
    };
    let merge = |(young, old)| {
        let mut edited = scenario.clone();
        for site in edited.sites.iter_mut().filter(|site| !is_counting(site)) {
            site.call = site.call.map(|_, &operand| {
                if operand == Operand::Variable(young) { Operand::Variable(old) } else { operand }
            });
        }
        without(&edited, |action| action == Action::Call(scenario.variables[young].site))
    };
    pairs.filter(is_mergeable).map(merge).collect()
}

fn fewer_arguments(scenario: &Scenario) -> Vec<Scenario> {
    let mut edits = Vec::new();
    for (index, Site { call, .. }) in scenario.sites.iter().enumerate() {
        let mut edit = |call: tenure_model::Call<Operand>| {
            let mut edited = scenario.clone();
            let site = &mut edited.sites[index];
            site.event = site.event.filter(|_| call.flag(Param::WantEvent));
            site.callback =
                site.callback.filter(|_| call.flag(Param::Notify) || site.result.is_some());
            site.call = call;
            edits.push(without(&edited, |_| false));
        };
        for (param, value) in call.args() {
            if !call.function.required().contains(&param) {
                edit(converted(call, call.function, |other| other != param));
            }
            if param.ty() == Type::Flags {
                let flags = call.bits(param);
                for fewer in Flag::set_in(flags).map(|flag| flags & !flag.bit()) {
                    edit(call.clone().with(param, Value::Bits(fewer)));
                }
            }
            if param == Param::After && call.function.required().contains(&param) {
                edit(call.clone().with(param, Value::Handles(Vec::new())));
            }
            if let [_, _, ..] = value.handles() {
                value.handles().iter().for_each(|&operand| {
                    edit(call.clone().with(param, Value::Handles(vec![operand])))
                });
            }
        }
    }
    edits
}

/// One length in place of a longer, in a message and in its buffers together.
fn shorter_messages(scenario: &Scenario) -> Vec<Scenario> {
    let is_post = |site: &Site| site.call.function.direction().is_some();
    let mut edits = Vec::new();
    for limit in LENGTHS {
        let mut edited = scenario.clone();
        // What a multi-receive buffer takes depends on its exact size.
        let is_long = |site: &&mut Site| {
            is_post(site)
                && site.call.intent() != Some(Intent::TakeMany)
                && site.call.number(Param::Length).is_some_and(|length| length > limit)
        };
        for site in edited.sites.iter_mut().filter(is_long) {
            site.call.set(Param::Length, Value::Number(limit));
        }
        edits.push(edited);
    }
    edits
}
