//! Which schedules a search may leave out, worked out from the scenario's text.
//!
//! The model's [footprints](tenure_model::dependence) say which steps depend on which, and
//! [`precedence`] says which of those can come in either order. A step is *invisible* once every
//! step that it depends on is either past or bound to come after it. Taking it early then only
//! enables more, and all that it enables can still be delayed, so the search takes it at once. This
//! is the priority that Groote and van de Pol give to confluent steps in "State Space Reduction
//! Using Partial τ-Confluence" (2000).

mod analysis;
mod conflicts;
mod deletions;
mod evidence;
mod flushes;
mod objects;
mod orphans;
mod precedence;
mod references;
mod symmetry;
mod unnoticed;
mod waits;

#[cfg(test)]
mod commutation;

pub(crate) use conflicts::Milestone;
pub(crate) use evidence::Evidence;
pub(crate) use symmetry::Symmetric;

use analysis::Analysis;
use conflicts::Conflicts;
use objects::Objects;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Part, Program, Resource};
use tenure_model::{Api, Call, Effect, Id, Operation, Param, Semantics};
use tenure_scenario::outcome::Watch;
use tenure_scenario::{Scenario, Site, Subject};

/// The default leaves nothing out.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Plan {
    pub granularity: Granularity,
    pub shortcuts: Option<Shortcuts>,
}

/// Where one coarse step stands for several fine ones. Each set has the ids of calls.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Granularity {
    /// Calls whose duration nothing observes. See Lipton, "Reduction: A Method of Proving
    /// Properties of Parallel Programs" (1975).
    pub atomic_calls: BTreeSet<Id>,
    /// Callbacks for which one thread is as good as another.
    pub one_thread_callbacks: BTreeSet<Id>,
    /// Commands of which only the end is observed.
    pub opaque_commands: BTreeSet<Id>,
    /// Commands whose earlier stages only a query can see, so that they may as well wait for one.
    pub queried_commands: BTreeSet<Id>,
    /// Operations whose completion does nothing, and whose end is not observed.
    pub instant_operations: BTreeSet<Id>,
    /// Whether spawns, joins and exits that nothing watches come before any other move.
    pub runs_control_first: bool,
}

/// What it takes to find invisible steps and symmetric threads in a state.
#[derive(Clone, PartialEq)]
pub(crate) struct Shortcuts {
    /// The parts of calls that can be invisible, each with what must be past for that.
    pub invisible: BTreeMap<(Id, Part), Vec<Milestone>>,
    /// The commands that some call is bound to flush.
    pub flushed: BTreeSet<Id>,
    /// The callbacks and completions of which nothing could tell that they never came.
    pub unnoticed: BTreeSet<Id>,
    /// The sends whose success need not be tried until it is owed or awaited.
    pub deferred_sends: BTreeSet<Id>,
    /// For each call, where its steps may make invisible ones due: at these objects, and at the calls
    /// that have it among their milestones. Missing one costs only time.
    pub owners: BTreeMap<Id, Vec<Id>>,
    pub held_back: BTreeMap<Id, Vec<Id>>,
    /// A run that ends early shows which notes had been made by then, so no note is invisible.
    pub runs_end_early: bool,
    /// Whether a user event may be released without being set.
    pub has_unset_events: bool,
    /// For each routine, the nearest earlier one that is symmetric to it.
    pub predecessors: Vec<Option<Symmetric>>,
}

impl Plan {
    /// It is sound for as long as no run shows anything that `evidence` lacks.
    pub fn of(
        scenario: &Scenario,
        semantics: &Semantics,
        watch: &Watch,
        evidence: &Evidence,
    ) -> Plan {
        let mut objects = Objects::of(scenario);
        let analysis = Analysis::of(scenario, semantics, watch, evidence, &mut objects);
        let conflicts = Conflicts::among(&analysis);
        let invisible = conflicts.invisible();
        let granularity = granularity(&analysis, &conflicts);
        let shortcuts = Shortcuts {
            deferred_sends: deferred_sends(&analysis, &granularity),
            owners: owners(analysis.objects),
            held_back: held_back(&invisible),
            predecessors: symmetry::predecessors(&analysis),
            flushed: analysis.flushed.clone(),
            unnoticed: analysis.unnoticed.clone(),
            runs_end_early: evidence.ends_early,
            has_unset_events: !analysis.unset_contexts.is_empty(),
            invisible,
        };
        Plan { granularity, shortcuts: Some(shortcuts) }
    }

    pub fn without_shortcuts(&self) -> Plan {
        Plan { granularity: self.granularity.clone(), shortcuts: None }
    }
}

fn granularity(analysis: &Analysis, conflicts: &Conflicts) -> Granularity {
    let Analysis { scenario, semantics, watch, .. } = analysis;
    let ids = |keep: &dyn Fn(usize, &Site) -> bool| {
        let sites = scenario.sites.iter().enumerate();
        sites.filter(|&(index, site)| keep(index, site)).map(|(_, site)| site.call.id).collect()
    };
    let is_atomic = |index: usize, site: &Site| {
        let function = site.call.function;
        // These take time only in that another call of their sort can overlap them.
        let only_clashes =
            function.operation() == Operation::SetArgument || function.has(Effect::Clones);
        let is_exposed = |resource| match resource {
            Resource::Threads => true,
            // Another call may read a variable, or release an owner, between entry and return.
            Resource::Handle(_) => true,
            Resource::Recovery(_) => function.operation() == Operation::Query,
            // A release may wait for a command that comes after its flush.
            Resource::Order(_) => function.operation() == Operation::Release,
            _ => only_clashes,
        };
        !watch.sees(Subject::Call(index))
            && !analysis.may_await_unset_event(analysis.call(index))
            && (only_clashes || !function.duration_matters())
            && !conflicts.has_conflict(site.call.id, is_exposed)
    };
    let needs_one_thread = |_, site: &Site| {
        semantics.version().api() == Api::OpenCl
            && site.callback.is_some_and(|routine| !analysis.thread_matters(routine))
    };
    let is_instant = |_, site: &Site| {
        let is_idle = |routine: usize| {
            scenario.routines[routine].body.is_empty()
                && !watch.sees_end_of(Subject::Routine(routine))
        };
        site.call.function.operation() == Operation::Post && site.callback.is_some_and(is_idle)
    };
    // A free takes effect when it starts, even if it never ends.
    let starts_unseen = |site: &Site| {
        site.callback.is_none()
            && !site.call.function.has(Effect::Frees)
            && !watch.sees(Subject::Start(site.call.id))
    };
    let is_opaque =
        |_, site: &Site| starts_unseen(site) && !conflicts.shows_stages_of(site.call.id);
    let is_queried =
        |_, site: &Site| starts_unseen(site) && conflicts.only_queries_see_stages_of(site.call.id);
    Granularity {
        atomic_calls: ids(&is_atomic),
        one_thread_callbacks: ids(&needs_one_thread),
        opaque_commands: ids(&is_opaque),
        queried_commands: ids(&is_queried),
        instant_operations: ids(&is_instant),
        runs_control_first: true,
    }
}

/// For each call, the things among its operands that the driver may then owe something about.
fn owners(objects: &Objects) -> BTreeMap<Id, Vec<Id>> {
    let destructible: BTreeSet<Id> = (objects.calls().iter())
        .filter(|call| call.function.operation() == Operation::SetDestructor)
        .filter_map(Call::subject)
        .collect();
    let of_call = |call: &Call| -> BTreeSet<Id> {
        if call.function.api() != Api::OpenCl {
            let mailbox = call.object(Param::To).or(call.subject());
            return mailbox.into_iter().flat_map(|id| objects.owners(id)).collect();
        }
        let operands = call.mentioned().chain(objects.arguments(call));
        let owners = operands.flat_map(|id| objects.owners(id));
        owners.filter(|id| destructible.contains(id)).chain(call.built()).collect()
    };
    objects.calls().iter().map(|call| (call.id, Vec::from_iter(of_call(call)))).collect()
}

fn held_back(invisible: &BTreeMap<(Id, Part), Vec<Milestone>>) -> BTreeMap<Id, Vec<Id>> {
    let mut held_back: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
    for (&(call, _), milestones) in invisible {
        for milestone in milestones {
            held_back.entry(milestone.call).or_default().push(call);
        }
    }
    held_back
}

/// A send may succeed at any time. If all that shows of that is the end of an `await`, and the
/// provider's thread is always there to hand it over, it may as well wait for that `await`.
fn deferred_sends(analysis: &Analysis, granularity: &Granularity) -> BTreeSet<Id> {
    let Analysis { scenario, watch, objects, .. } = analysis;
    let takes_a_thread = |call: &Call| match call.function.operation() {
        Operation::Post => !granularity.instant_operations.contains(&call.id),
        operation => operation == Operation::Poll,
    };
    if objects.calls().iter().any(takes_a_thread) {
        return BTreeSet::new();
    }
    let is_deferrable = |site: &&Site| {
        site.call.function.api() == Api::Fabric
            && site.call.get(Param::To).is_some()
            && site.callback.is_some_and(|routine| !watch.sees(Subject::Routine(routine)))
    };
    scenario.sites.iter().filter(is_deferrable).map(|site| site.call.id).collect()
}
