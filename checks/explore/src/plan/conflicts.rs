//! Which tasks depend on each other and can come in either order.

use super::analysis::{Analysis, Task};
use super::objects::site_of;
use foldhash::HashMap;
use std::collections::BTreeMap;
use tenure_model::Id;
use tenure_model::dependence::{Access, Footprint, Part, Resource};
use tenure_scenario::Action;

/// A task that conflicts with more routines and commands than this is never invisible.
const MAX_MILESTONES: usize = 64;

/// The moment after which one part of a call has no step left.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Milestone {
    pub call: Id,
    pub routine: usize,
    /// How many of its statements the routine must have finished, unless it must be done.
    pub statements: Option<u32>,
    /// The call's command or build must have ended too.
    pub includes_work: bool,
}

pub(super) struct Conflicts<'a> {
    analysis: &'a Analysis<'a>,
    users: HashMap<Resource, Users<'a>>,
    /// The tasks that depend on everything.
    universal: Vec<&'a Task>,
    /// For each site, its call's task and its place in its routine.
    calls: Vec<&'a Task>,
    positions: Vec<u32>,
}

/// The tasks that access one resource, by their access. The calls of one routine, which come one
/// after another, are kept apart from the rest.
type Users<'a> = BTreeMap<(Access, Option<usize>), Vec<&'a Task>>;

impl<'a> Conflicts<'a> {
    pub fn among(analysis: &'a Analysis<'a>) -> Conflicts<'a> {
        let mut users: HashMap<Resource, Users> = HashMap::default();
        for task in &analysis.tasks {
            let routine =
                (task.part == Part::Call).then(|| analysis.scenario.sites[task.site].routine);
            for &(resource, access) in task.footprint.accesses() {
                users.entry(resource).or_default().entry((access, routine)).or_default().push(task);
            }
        }
        let mut positions = vec![0; analysis.scenario.sites.len()];
        for routine in &analysis.scenario.routines {
            for (position, statement) in (0..).zip(&routine.body) {
                if let Action::Call(site) = statement.action {
                    positions[site] = position;
                }
            }
        }
        let tasks = || analysis.tasks.iter();
        let universal = tasks().filter(|task| task.footprint == Footprint::Everything).collect();
        let calls = tasks().filter(|task| task.part == Part::Call).collect();
        Conflicts { analysis, users, universal, calls, positions }
    }

    /// The tasks that can be invisible, each with what must be past for that.
    pub fn invisible(&self) -> BTreeMap<(Id, Part), Vec<Milestone>> {
        let tasks = self.analysis.tasks.iter();
        let candidates =
            tasks.filter(|task| task.is_candidate && task.footprint != Footprint::Everything);
        let with_milestones = |task: &Task| {
            Some(((self.analysis.call(task.site).id, task.part), self.milestones(task)?))
        };
        candidates.filter_map(with_milestones).collect()
    }

    /// Whether a call conflicts with some task over a resource for which `matters` holds.
    pub fn has_conflict(&self, call: Id, matters: impl Fn(Resource) -> bool) -> bool {
        let task = site_of(call).map(|site| self.calls[site]);
        task.is_some_and(|task| {
            task.footprint == Footprint::Everything
                || self.dependent_tasks(task, matters).next().is_some()
        })
    }

    /// Whether something can see a command at a stage before its last.
    pub fn shows_stages_of(&self, command: Id) -> bool {
        let order = &self.analysis.order;
        let Some(site) = site_of(command) else { return false };
        let Some(end) = order.work_end(site) else { return false };
        let users = self.users.get(&Resource::Stages(command)).into_iter().flatten();
        let names_it = |task: &&&Task| self.analysis.call(task.site).subject() == Some(command);
        let mut observers =
            users.flat_map(|(_, tasks)| tasks).chain(self.universal.iter().filter(names_it));
        // A command that fails stays at the stage that it had come to.
        let may_fail = self.analysis.evidence.failed.contains(&command)
            || self.analysis.may_lose_context(site);
        observers.any(|task| {
            may_fail && task.part == Part::Callback || !order.is_before(end, task.span.0)
        })
    }

    /// Whether only queries of a command's status can see its stages.
    pub fn only_queries_see_stages_of(&self, command: Id) -> bool {
        let users = self.users.get(&Resource::Stages(command)).into_iter().flatten();
        let names_it = |task: &&Task| self.analysis.call(task.site).subject() == Some(command);
        users.flat_map(|(_, tasks)| tasks).all(|task| task.part == Part::Call)
            && !self.universal.iter().any(names_it)
    }

    /// The tasks that hold this one back, and that the program does not order against it. Of one
    /// routine's calls, only the last is given.
    fn dependent_tasks(
        &self,
        task: &Task,
        matters: impl Fn(Resource) -> bool,
    ) -> impl Iterator<Item = &Task> {
        let accesses =
            task.footprint.accesses().iter().filter(move |(resource, _)| matters(*resource));
        let sharers = accesses.flat_map(move |&(resource, access)| {
            let users = self.users[&resource].iter();
            let users = users.filter(move |((theirs, _), _)| access.is_held_back_by(*theirs));
            users.flat_map(move |(&(_, routine), tasks)| {
                self.unordered(task, resource, tasks, routine.is_some())
            })
        });
        sharers.chain(self.unordered(task, Resource::Threads, &self.universal, false))
    }

    fn unordered(
        &self,
        task: &Task,
        over: Resource,
        others: &[&'a Task],
        are_in_sequence: bool,
    ) -> impl Iterator<Item = &'a Task> {
        let (mut others, mut most) = (others, usize::MAX);
        if are_in_sequence {
            others = &others[..others.partition_point(|other| !self.is_before(task, other, over))];
            others = &others[others.partition_point(|other| self.is_before(other, task, over))..];
            most = 1;
        }
        // The rules order the parts of one call, but its callback may run inside it.
        let is_unordered = move |other: &&Task| {
            !(self.is_before(task, other, over) || self.is_before(other, task, over))
                && (task.site != other.site || over == Resource::Threads)
        };
        others.iter().rev().copied().filter(is_unordered).take(most)
    }

    fn is_before(&self, first: &Task, second: &Task, over: Resource) -> bool {
        let Analysis { order, scenario, .. } = self.analysis;
        let contains_it = first.part == Part::Callback
            && first.footprint != Footprint::Everything
            && second.part == Part::Call
            && scenario.sites[first.site].callback == Some(scenario.sites[second.site].routine);
        let lasts_until_return = matches!(over, Resource::Threads | Resource::Handle(_));
        let is_effect = first.part == Part::Call && !lasts_until_return;
        let last = if is_effect { order.effect(first.site) } else { first.span.1 };
        order.is_before(last, second.span.0) || contains_it
    }

    fn milestones(&self, task: &Task) -> Option<Vec<Milestone>> {
        let mut milestones: Vec<Milestone> = Vec::new();
        for other in self.dependent_tasks(task, |_| true) {
            let new = self.milestone(other);
            let is_alike = |known: &&mut Milestone| {
                known.routine == new.routine
                    && known.includes_work == new.includes_work
                    && (known.call == new.call || !new.includes_work)
            };
            let distance = |milestone: &Milestone| milestone.statements.unwrap_or(u32::MAX);
            match milestones.iter_mut().find(is_alike) {
                Some(known) if distance(known) < distance(&new) => *known = new,
                Some(_) => {}
                None => milestones.push(new),
            }
            if milestones.len() > MAX_MILESTONES {
                return None;
            }
        }
        Some(milestones)
    }

    fn milestone(&self, task: &Task) -> Milestone {
        let site = &self.analysis.scenario.sites[task.site];
        let (routine, statements) = match site.callback.filter(|_| task.part != Part::Call) {
            Some(routine) => (routine, None),
            None => (site.routine, Some(self.positions[task.site] + 1)),
        };
        Milestone {
            call: site.call.id,
            routine,
            statements,
            includes_work: task.part == Part::Work,
        }
    }
}
