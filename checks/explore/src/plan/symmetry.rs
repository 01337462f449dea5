//! Symmetry between threads, together with the objects and callbacks that they own.
//!
//! Two threads are *symmetric* if swapping them and all that they own maps the scenario onto itself.
//! While they have come equally far and neither has work outstanding, the swap maps the state onto
//! itself too. Moving one is then as good as moving the other, so only the first is moved.
//! See Ip and Dill, "Better Verification Through Symmetry" (1996).

use super::analysis::Analysis;
use super::objects::{site_of, sources};
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Access, Footprint, Program, Resource};
use tenure_model::{Call, Effect, Handle, Id, Kind, Operation};
use tenure_scenario::{Action, Role, Scenario, Statement, Subject};

/// An earlier thread, and what corresponds to what between it and a later one.
#[derive(Clone, PartialEq)]
pub(crate) struct Symmetric {
    pub thread: usize,
    pub callbacks: Vec<[usize; 2]>,
    /// The calls, and so the objects, commands and operations.
    pub calls: Vec<[Id; 2]>,
}

/// A thread with its callbacks, and the sites of all that only they use.
struct Owned {
    routines: Vec<usize>,
    sites: Vec<usize>,
}

/// What a thread does, with its own things numbered in the order in which they come up.
#[derive(PartialEq)]
struct Shape {
    calls: Vec<Call<Name>>,
    bodies: Vec<Vec<Action>>,
    joins: Vec<usize>,
}

#[derive(PartialEq)]
enum Name {
    Shared(Handle),
    Own(usize, Option<Kind>),
}

/// For each routine, the nearest earlier one that is symmetric to it.
pub(super) fn predecessors(analysis: &Analysis) -> Vec<Option<Symmetric>> {
    let Analysis { scenario, watch, evidence, .. } = analysis;
    let mut predecessors = vec![None; scenario.routines.len()];
    // A fault names its thread's calls, and so can an outcome that says where a callback ran.
    let names_threads = evidence.ends_early
        || evidence.deadlocks
        || (0..predecessors.len()).any(|routine| watch.sees_thread_of(routine));
    if names_threads {
        return predecessors;
    }
    let users = users(scenario);
    let mut earlier: Vec<(Owned, Shape)> = Vec::new();
    for thread in
        (0..predecessors.len()).filter(|&index| scenario.routines[index].role == Role::Thread)
    {
        let owned = Owned::of(analysis, thread, &users);
        let Some(shape) = owned.shape(analysis, &users) else { continue };
        predecessors[thread] =
            earlier.iter().rev().find(|(_, other)| *other == shape).map(|(predecessor, _)| {
                let id = |&site: &usize| scenario.sites[site].call.id;
                let callbacks = predecessor.routines.iter().zip(&owned.routines).skip(1);
                Symmetric {
                    thread: predecessor.routines[0],
                    callbacks: callbacks.map(|(&theirs, &ours)| [theirs, ours]).collect(),
                    calls: predecessor
                        .sites
                        .iter()
                        .zip(&owned.sites)
                        .map(|(a, b)| [id(a), id(b)])
                        .collect(),
                }
            });
        earlier.push((owned, shape));
    }
    predecessors
}

/// For each site, the sites that are given its results.
fn users(scenario: &Scenario) -> Vec<BTreeSet<usize>> {
    let mut users = vec![BTreeSet::new(); scenario.sites.len()];
    for site in 0..scenario.sites.len() {
        for source in sources(scenario, site) {
            users[source].insert(site);
        }
    }
    users
}

impl Owned {
    fn of(analysis: &Analysis, thread: usize, users: &[BTreeSet<usize>]) -> Owned {
        let Analysis { scenario, order, .. } = analysis;
        let mut owned = Owned { routines: vec![thread], sites: Vec::new() };
        let mut next = 0;
        while let Some(&routine) = owned.routines.get(next) {
            for statement in &scenario.routines[routine].body {
                if let Action::Call(site) = statement.action {
                    owned.sites.push(site);
                    owned.routines.extend(scenario.sites[site].callback);
                }
            }
            next += 1;
        }
        // An object that was made beforehand for this thread alone is its own too.
        let is_made_for_it = |&source: &usize| {
            let call = analysis.call(source);
            call.product() == Some(call.id)
                && scenario.sites[source].callback.is_none()
                && order.is_before(order.exit(source), order.start(thread))
                && owned.keeps_to_itself(analysis, &users[source])
        };
        let mut seen = BTreeSet::new();
        let premade = owned.sites.iter().flat_map(|&site| sources(scenario, site));
        let premade: Vec<usize> =
            premade.filter(|&source| seen.insert(source)).filter(is_made_for_it).collect();
        owned.sites.extend(premade);
        owned
    }

    /// Whether these users of an object are all its own, apart from releases once it has ended.
    /// Only beside an unset user event does such a release depend on what is still in the queues.
    fn keeps_to_itself(&self, analysis: &Analysis, users: &BTreeSet<usize>) -> bool {
        let Analysis { scenario, order, .. } = analysis;
        let is_clean_up = |user: usize| {
            let call = analysis.call(user);
            call.function.operation() == Operation::Release
                && !(call.may_block() || analysis.has_user_events)
                && order.is_before(order.end(self.routines[0]), order.entry(user))
                && self.routines[1..].iter().all(|&own| scenario.routines[own].body.is_empty())
        };
        users
            .iter()
            .all(|&user| self.routines.contains(&scenario.sites[user].routine) || is_clean_up(user))
    }

    /// `None` if anything outside could tell this thread from another that does the same.
    fn shape(&self, analysis: &Analysis, users: &[BTreeSet<usize>]) -> Option<Shape> {
        let scenario = analysis.scenario;
        let numbers: BTreeMap<usize, usize> = self.sites.iter().copied().zip(0..).collect();
        let number = |id: Id| numbers.get(&site_of(id)?).copied();
        self.is_anonymous(analysis, users, &|id| number(id).is_some()).then_some(())?;

        let anonymous = |&site: &usize| {
            let mut call =
                analysis.call(site).map(|_, &handle| match handle.id().and_then(number) {
                    Some(own) => {
                        Name::Own(own, handle.id().and_then(|id| analysis.objects.kind(id)))
                    }
                    None => Name::Shared(handle),
                });
            call.id = Id::NOTHING;
            call
        };
        let action = |statement: &Statement| match statement.action {
            Action::Call(site) => Some(Action::Call(numbers[&site])),
            Action::Await(other) => {
                self.routines.iter().position(|&own| own == other).map(Action::Await)
            }
            Action::Spawn(_) | Action::Join(_) => None,
        };
        let body = |&routine: &usize| scenario.routines[routine].body.iter().map(action).collect();
        Some(Shape {
            calls: self.sites.iter().map(anonymous).collect(),
            bodies: self.routines.iter().map(body).collect::<Option<_>>()?,
            joins: joins(scenario, self.routines[0]),
        })
    }

    fn is_anonymous(
        &self,
        analysis: &Analysis,
        users: &[BTreeSet<usize>],
        is_own: &dyn Fn(Id) -> bool,
    ) -> bool {
        let Analysis { scenario, watch, evidence, .. } = analysis;
        let is_private = |&site: &usize| {
            let call = analysis.call(site);
            let made = call.product().into_iter().chain([call.id]);
            let instants = made
                .flat_map(|id| [Subject::Start, Subject::End, Subject::Deletion].map(|at| at(id)));
            !instants.chain([Subject::Call(site)]).any(|subject| watch.sees(subject))
                && evidence.trusts(call.id)
                && self.keeps_to_itself(analysis, &users[site])
        };
        let is_awaited_outside = |(index, routine): (usize, &tenure_scenario::Routine)| {
            let awaits_own = |statement: &Statement| matches!(statement.action, Action::Await(other) if self.routines.contains(&other));
            !self.routines.contains(&index) && routine.body.iter().any(awaits_own)
        };
        // Once its work has ended, such a write has left nothing behind that says who made it.
        let leaves_no_name = |&(resource, access): &(Resource, Access)| match resource {
            _ if access != Access::Write => true,
            Resource::Order(_) | Resource::Validity(_) | Resource::LastRelease(_) => true,
            Resource::Handle(id) | Resource::Progress(id) | Resource::Destructors(id) => is_own(id),
            Resource::Arguments(id) | Resource::Mapping(id) | Resource::Status(id) => is_own(id),
            Resource::Bytes(id) => is_own(id),
            Resource::Gates | Resource::Claims => true,
            _ => false,
        };
        let mut tasks = analysis.tasks.iter().filter(|task| is_own(analysis.call(task.site).id));
        // A leak names its object, and what the driver sets going may happen for one thread only.
        let may_be_left_undone = |&site: &usize| {
            scenario.sites[site].routine != self.routines[0]
                && self.routines.contains(&scenario.sites[site].routine)
                || analysis.call(site).function.has(Effect::Frees)
        };
        let may_leak_alone = self.sites.iter().any(may_be_left_undone)
            && evidence.leaked.iter().any(|&object| is_own(object));
        self.sites.iter().all(is_private)
            && !may_leak_alone
            && !self.routines.iter().any(|&routine| watch.sees(Subject::Routine(routine)))
            && !scenario.routines.iter().enumerate().any(is_awaited_outside)
            && tasks.all(|task| {
                task.footprint != Footprint::Everything
                    && task.footprint.accesses().iter().all(leaves_no_name)
            })
    }
}

/// The unbroken rows of `join` statements that wait for a thread. Within a row, order is unseen.
fn joins(scenario: &Scenario, thread: usize) -> Vec<usize> {
    let is_join = |statement: &Statement| matches!(statement.action, Action::Join(_));
    let bodies = scenario.routines.iter().map(|routine| &routine.body);
    let rows = bodies.flat_map(|body| body.chunk_by(|one, next| is_join(one) && is_join(next)));
    let awaits_it =
        |row: &[Statement]| row.iter().any(|statement| statement.action == Action::Join(thread));
    rows.enumerate().filter(|(_, row)| awaits_it(row)).map(|(index, _)| index).collect()
}
