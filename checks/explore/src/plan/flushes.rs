//! Which commands are bound to be flushed, because nothing can block the program on its way from
//! their enqueue to a flush. The driver's obligation to end such a command is as good as there.

use super::objects::Objects;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Call, Id, Operation, Param};
use tenure_scenario::{Action, Role, Scenario};

pub(super) struct Flushes<'a> {
    pub scenario: &'a Scenario,
    pub objects: &'a Objects,
    /// The queues that the call at a site is sure to flush.
    pub flushed_by: &'a dyn Fn(usize) -> Vec<Id>,
    pub may_block: &'a dyn Fn(&Call) -> bool,
}

impl Flushes<'_> {
    pub fn commands(&self) -> BTreeSet<Id> {
        let mut commands = BTreeSet::new();
        for (index, routine) in self.scenario.routines.iter().enumerate() {
            if routine.role != Role::Thread {
                self.scan(index, BTreeSet::new(), &mut commands);
            }
        }
        commands
    }

    /// Goes backwards through a routine, with the queues that are flushed before anything blocks.
    fn scan(&self, routine: usize, mut ahead: BTreeSet<Id>, commands: &mut BTreeSet<Id>) {
        // What is ahead of each join, for as long as nothing can keep the routine from getting there.
        let mut joins: Vec<(usize, BTreeSet<Id>)> = Vec::new();
        for statement in self.scenario.routines[routine].body.iter().rev() {
            let after = self.blocks(statement.action).then(|| {
                joins.clear();
                std::mem::take(&mut ahead)
            });
            match statement.action {
                Action::Call(site) => {
                    let call = &self.objects.calls()[site];
                    ahead.extend((self.flushed_by)(site));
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

    fn blocks(&self, action: Action) -> bool {
        match action {
            Action::Call(site) => (self.may_block)(&self.objects.calls()[site]),
            Action::Spawn(_) => false,
            // A thread that joins or awaits may be waiting for anyone.
            Action::Join(thread) => self.scenario.routines[thread].body.iter().any(|statement| {
                matches!(statement.action, Action::Join(_)) || self.blocks(statement.action)
            }),
            Action::Await(_) => true,
        }
    }
}
