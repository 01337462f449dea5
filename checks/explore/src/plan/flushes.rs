//! Which commands are bound to be flushed, because nothing can block the program on its way from
//! their enqueue to a flush. The driver's obligation to end such a command is as good as there.

use super::analysis::Analysis;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::dependence::{Access, Resource};
use tenure_model::{Id, Operation, Param};
use tenure_scenario::{Action, Role};

struct Flushes<'a> {
    analysis: &'a Analysis<'a>,
    /// The queues that the call at a site is sure to flush.
    queues: BTreeMap<usize, Vec<Id>>,
}

impl Analysis<'_> {
    pub fn find_flushed(&self) -> BTreeSet<Id> {
        let mut flushes = Flushes { analysis: self, queues: BTreeMap::new() };
        for task in self.tasks.iter().filter(|task| self.evidence.trusts(self.call(task.site).id)) {
            for access in task.footprint.accesses() {
                if let (Resource::Unflushed(queue), Access::Read) = *access {
                    flushes.queues.entry(task.site).or_default().push(queue);
                }
            }
        }
        let mut commands = BTreeSet::new();
        for (index, routine) in self.scenario.routines.iter().enumerate() {
            if routine.role != Role::Thread {
                flushes.scan(index, BTreeSet::new(), &mut commands);
            }
        }
        commands
    }
}

impl Flushes<'_> {
    /// Goes backwards through a routine, with the queues that are flushed before anything blocks.
    fn scan(&self, routine: usize, mut ahead: BTreeSet<Id>, commands: &mut BTreeSet<Id>) {
        // What is ahead of each join, for as long as nothing can keep the routine from getting there.
        let mut joins: Vec<(usize, BTreeSet<Id>)> = Vec::new();
        for statement in self.analysis.scenario.routines[routine].body.iter().rev() {
            let after = self.blocks(routine, statement.action).then(|| {
                joins.clear();
                std::mem::take(&mut ahead)
            });
            match statement.action {
                Action::Call(site) => {
                    let call = self.analysis.call(site);
                    ahead.extend(self.queues.get(&site).into_iter().flatten());
                    if call.function.operation() == Operation::Enqueue
                        && call.object(Param::Queue).is_some_and(|queue| ahead.contains(&queue))
                    {
                        commands.insert(call.id);
                    }
                }
                Action::Join(thread) => {
                    joins.push((thread, after.unwrap_or_else(|| ahead.clone())))
                }
                Action::Spawn(thread) => {
                    let join = joins.iter().rev().find(|(joined, _)| *joined == thread);
                    self.scan(
                        thread,
                        join.map(|join| join.1.clone()).unwrap_or_default(),
                        commands,
                    );
                }
                Action::Await(_) => {}
            }
        }
    }

    fn blocks(&self, routine: usize, action: Action) -> bool {
        let actions = |routine: usize| {
            self.analysis.scenario.routines[routine].body.iter().map(|statement| statement.action)
        };
        match action {
            Action::Call(site) => self.analysis.may_block(self.analysis.call(site)),
            Action::Spawn(_) => false,
            // A thread that joins or awaits may be waiting for anyone, and so may one that is
            // started elsewhere.
            Action::Join(thread) => {
                let mut earlier = actions(routine).take_while(|&earlier| earlier != action);
                !earlier.any(|earlier| earlier == Action::Spawn(thread))
                    || actions(thread)
                        .any(|own| matches!(own, Action::Join(_)) || self.blocks(thread, own))
            }
            Action::Await(_) => true,
        }
    }
}
