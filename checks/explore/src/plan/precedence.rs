//! What comes first on every schedule: Lamport's "happened before", for a scenario's text.

use super::objects::{Objects, site_of};
use fixedbitset::FixedBitSet;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Part, Program};
use tenure_model::{Call, Id, Info, Kind, Operation, Param, Stage};
use tenure_scenario::{Action, Scenario};

/// A moment of a run. There is one before each statement, one at the end of each routine, and one
/// at the end of each call's work.
pub(super) type Point = usize;

#[derive(Clone)]
pub(super) struct Precedence {
    first_points: Vec<Point>,
    entries: Vec<Point>,
    work_ends: Vec<Option<Point>>,
    /// For the calls whose effect other threads can learn of before they return.
    effects: BTreeMap<usize, Point>,
    earlier: Vec<Vec<Point>>,
    /// Each point's place in a topological order, with the places of all that come before it.
    /// One that waits for itself has none.
    closure: Vec<Option<(usize, FixedBitSet)>>,
}

/// One routine's commands on one queue: each site, with the point by which it and all the
/// routine's earlier ones have ended.
type Line = Vec<(usize, Point)>;

impl Precedence {
    /// What the program's own order, spawns, joins and awaits force.
    pub fn of_program(scenario: &Scenario, objects: &Objects) -> Precedence {
        let mut first_points = vec![0];
        for (index, routine) in scenario.routines.iter().enumerate() {
            first_points.push(first_points[index] + routine.body.len() + 1);
        }
        let mut order = Precedence {
            earlier: vec![Vec::new(); first_points[scenario.routines.len()]],
            entries: vec![0; scenario.sites.len()],
            work_ends: Vec::new(),
            effects: BTreeMap::new(),
            closure: Vec::new(),
            first_points,
        };
        for (index, routine) in scenario.routines.iter().enumerate() {
            for (point, statement) in (order.start(index)..).zip(&routine.body) {
                order.add(point, point + 1);
                match statement.action {
                    Action::Call(site) => order.entries[site] = point,
                    Action::Spawn(child) => order.add(point, order.start(child)),
                    Action::Join(other) | Action::Await(other) => {
                        order.add(order.end(other), point + 1);
                    }
                }
            }
        }
        for (index, (site, call)) in scenario.sites.iter().zip(objects.calls()).enumerate() {
            let entry = order.entry(index);
            let work_end = Part::has_work(call).then(|| order.new_point(entry));
            if call.function.operation() == Operation::SetUserEventStatus {
                let effect = order.new_point(entry);
                order.add(effect, entry + 1);
                order.effects.insert(index, effect);
            }
            order.work_ends.push(work_end);
            if let Some(routine) = site.callback {
                // A command's own function is called before the command ends.
                let follows_work = call.function.operation() != Operation::Enqueue;
                order.add(work_end.filter(|_| follows_work).unwrap_or(entry), order.start(routine));
            }
        }
        order.close();
        order
    }

    /// Adds what queues, wait lists and waits force. Only a call that it `trusts` forces anything.
    pub fn with_commands(
        &self,
        scenario: &Scenario,
        objects: &Objects,
        failed: &BTreeSet<Id>,
        trusts: impl Fn(Id) -> bool,
    ) -> Precedence {
        let mut order = Precedence { closure: Vec::new(), ..self.clone() };
        let calls = || objects.calls().iter().enumerate();
        // What is enqueued behind a terminated command need not wait for those ahead of that.
        let broken: BTreeSet<Id> = failed.iter().filter_map(|&id| objects.parent(id)).collect();
        let is_in_order = |queue: Id| {
            !broken.contains(&queue)
                && site_of(queue).is_some_and(|site| !objects.calls()[site].flag(Param::OutOfOrder))
        };
        let mut queues: BTreeMap<Id, BTreeMap<usize, Line>> = BTreeMap::new();
        let mut setters: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
        let mut releases: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
        for (site, call) in calls() {
            match (call.function.operation(), call.subject(), self.work_ends[site]) {
                (Operation::Enqueue, Some(queue), Some(end)) => {
                    let line = queues.entry(queue).or_default();
                    let line = line.entry(scenario.sites[site].routine).or_default();
                    let waits_its_turn = trusts(call.id) && is_in_order(queue);
                    let drained = if waits_its_turn { end } else { order.new_point(end) };
                    line.last().into_iter().for_each(|&(_, ahead)| order.add(ahead, drained));
                    line.push((site, drained));
                }
                (Operation::SetUserEventStatus, Some(event), _) => {
                    setters.entry(event).or_default().push(site);
                }
                (Operation::Release, Some(object), _) => {
                    releases.entry(object).or_default().push(site);
                }
                _ => {}
            }
        }

        let end_of = |event: Id| match (objects.kind(event)?, setters.get(&event)) {
            (Kind::Event, _) => self.work_ends[site_of(event)?],
            (Kind::UserEvent, Some(setters)) if setters.len() == 1 => Some(self.effect(setters[0])),
            _ => None,
        };
        let drained_before = |queue: Option<Id>, site: usize| {
            let lines = queue.and_then(|queue| queues.get(&queue)).into_iter().flatten();
            lines.filter_map(move |(_, line)| {
                let ahead = line.partition_point(|&(other, _)| self.is_call_before(other, site));
                Some(line[ahead.checked_sub(1)?].1)
            })
        };
        for (site, call) in calls().filter(|(_, call)| trusts(call.id)) {
            let exit = self.exit(site);
            let mut wait = |for_all: &mut dyn Iterator<Item = Point>, point: Option<Point>| {
                for_all.for_each(|first| point.into_iter().for_each(|then| order.add(first, then)));
            };
            let (subject, work_end) = (call.subject(), self.work_ends[site]);
            // A call does not hold a user event, and stops waiting for one that is deleted unset.
            let awaited_end = |event: Id| {
                let is_late = |end, &release: &usize| {
                    [end, exit].iter().any(|&point| self.is_before(point, self.entry(release)))
                };
                let mut releases = releases.get(&event).into_iter().flatten();
                end_of(event).filter(|&end| {
                    objects.kind(event) == Some(Kind::Event)
                        || releases.all(|release| is_late(end, release))
                })
            };
            match call.function.operation() {
                Operation::Enqueue => {
                    wait(&mut call.ids(Param::After).filter_map(end_of), work_end);
                    wait(
                        &mut drained_before(subject.filter(|&id| is_in_order(id)), site),
                        work_end,
                    );
                }
                Operation::Finish => wait(&mut drained_before(subject, site), Some(exit)),
                Operation::Wait => {
                    wait(&mut call.ids(Param::Events).filter_map(awaited_end), Some(exit))
                }
                _ if awaits_completion(call) => {
                    let start = scenario.sites[site].callback.map(|routine| self.start(routine));
                    let end = subject.and_then(|event| {
                        if start.is_some() { end_of(event) } else { awaited_end(event) }
                    });
                    wait(&mut end.into_iter(), start.or(Some(exit)));
                }
                _ => {}
            }
            wait(&mut work_end.into_iter(), call.blocks().then_some(exit));
        }
        order.close();
        order
    }

    pub fn start(&self, routine: usize) -> Point {
        self.first_points[routine]
    }

    pub fn end(&self, routine: usize) -> Point {
        self.first_points[routine + 1] - 1
    }

    pub fn entry(&self, site: usize) -> Point {
        self.entries[site]
    }

    pub fn exit(&self, site: usize) -> Point {
        self.entries[site] + 1
    }

    /// A point by which the call has taken effect.
    pub fn effect(&self, site: usize) -> Point {
        self.effects.get(&site).copied().unwrap_or(self.exit(site))
    }

    pub fn work_end(&self, site: usize) -> Option<Point> {
        self.work_ends[site]
    }

    /// Whether no run comes to `second` without having come to `first`.
    pub fn is_before(&self, first: Point, second: Point) -> bool {
        let both = self.closure[first].as_ref().zip(self.closure[second].as_ref());
        both.is_some_and(|((rank, _), (_, ranks))| ranks.contains(*rank))
    }

    /// Whether the call at one site has taken effect whenever that at the other is made.
    pub fn is_call_before(&self, first: usize, second: usize) -> bool {
        self.is_before(self.effect(first), self.entry(second))
    }

    fn new_point(&mut self, after: Point) -> Point {
        self.earlier.push(vec![after]);
        self.earlier.len() - 1
    }

    fn add(&mut self, first: Point, second: Point) {
        self.earlier[second].push(first);
    }

    fn close(&mut self) {
        let mut later = vec![Vec::new(); self.earlier.len()];
        for (point, earlier) in self.earlier.iter().enumerate() {
            earlier.iter().for_each(|&first| later[first].push(point));
        }
        let mut waiting: Vec<usize> = self.earlier.iter().map(Vec::len).collect();
        let mut ready: Vec<Point> =
            (0..waiting.len()).filter(|&point| waiting[point] == 0).collect();
        self.closure = vec![None; waiting.len()];
        for rank in 0.. {
            let Some(point) = ready.pop() else { break };
            let mut ranks = FixedBitSet::with_capacity(rank + 1);
            ranks.insert(rank);
            for (_, before) in self.earlier[point].iter().flat_map(|&first| &self.closure[first]) {
                ranks.union_with(before);
            }
            self.closure[point] = Some((rank, ranks));
            for &next in &later[point] {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(next));
            }
        }
    }
}

/// Whether it registers a callback for the end of an event, or polls until then.
fn awaits_completion(call: &Call) -> bool {
    let status = match call.function.operation() {
        Operation::SetEventCallback => call.number(Param::Status),
        _ => call.number(Param::Until).filter(|_| call.info() == Some(Info::EventStatus)),
    };
    status == Some(Stage::Complete.number())
}
