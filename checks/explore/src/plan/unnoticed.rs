//! The callbacks and completions of which nothing could tell that they never came.

use super::analysis::Analysis;
use std::collections::BTreeSet;
use tenure_model::dependence::Program;
use tenure_model::{Call, Id, Operation};
use tenure_scenario::{Action, Subject};

impl Analysis<'_> {
    /// A callback that never comes keeps its object alive, and with it whatever that holds.
    pub fn find_unnoticed(&self) -> BTreeSet<Id> {
        let Analysis { scenario, watch, objects, .. } = self;
        let statements = scenario.routines.iter().flat_map(|routine| &routine.body);
        let awaited: BTreeSet<usize> = (statements.map(|statement| statement.action))
            .filter_map(
                |action| if let Action::Await(routine) = action { Some(routine) } else { None },
            )
            .collect();
        let is_idle = |routine: usize| {
            scenario.routines[routine].body.is_empty()
                && !watch.sees(Subject::Routine(routine))
                && !awaited.contains(&routine)
        };
        let registrations = scenario.sites.iter().zip(objects.calls());
        let (idle, noticed): (Vec<_>, Vec<_>) = registrations
            .filter_map(|(site, call)| Some((site.callback?, call)))
            .partition(|&(routine, _)| is_idle(routine));

        let made =
            objects.calls().iter().flat_map(|call| call.product().into_iter().chain([call.id]));
        let is_destructor = |call: &&Call| call.function.operation() == Operation::SetDestructor;
        let missed: BTreeSet<Id> = (noticed.iter().map(|entry| entry.1).filter(is_destructor))
            .filter_map(Call::subject)
            .chain(made.filter(|&object| watch.sees(Subject::Deletion(object))))
            .collect();
        let contexts: BTreeSet<_> = missed.iter().map(|&object| objects.context(object)).collect();
        let holds_nothing_missed = |call: &&Call| match (call.function.operation(), call.subject())
        {
            (Operation::Post, _) => true,
            (Operation::SetDestructor, Some(object)) => {
                !objects.owners(object).iter().any(|owner| missed.contains(owner))
            }
            // An event that lingers may keep anything that a command has used.
            (Operation::SetEventCallback, Some(event)) => {
                !contexts.contains(&objects.context(event))
            }
            _ => false,
        };
        idle.into_iter()
            .map(|entry| entry.1)
            .filter(holds_nothing_missed)
            .map(|call| call.id)
            .collect()
    }
}
