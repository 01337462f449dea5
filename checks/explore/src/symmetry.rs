//! Symmetry between threads.
//!
//! Two threads are *symmetric* if they make the same calls, those calls leave no trace of who made
//! them, and nothing watches or waits for one but not the other. While both are at the same
//! statement, moving one is as good as moving the other, so only the first is moved.
//! See Ip and Dill, "Better Verification Through Symmetry" (1996).

use crate::stepper::Stepper;
use tenure_model::{Api, Call, Operation};
use tenure_scenario::{Action, Operand, Role, Scenario, Statement, Subject};

/// For each routine, the nearest earlier one that is symmetric to it.
pub(crate) fn predecessors(stepper: &Stepper) -> Vec<Option<usize>> {
    let Stepper { scenario, semantics, watch, .. } = stepper;
    let routines = 0..scenario.routines.len();
    // With either of these, an outcome can name the thread on which a callback ran.
    let names_threads = !semantics.profiles().is_empty()
        || routines.clone().any(|routine| watch.sees_thread_of(routine));
    if names_threads || semantics.version().api() != Api::OpenCl {
        return vec![None; routines.len()];
    }
    let shape = |routine| Some((anonymous_calls(stepper, routine)?, joins(scenario, routine)));
    let shapes: Vec<_> = routines.clone().map(shape).collect();
    let predecessor = |routine: usize| {
        let own = shapes[routine].as_ref()?;
        shapes[..routine].iter().rposition(|other| other.as_ref() == Some(own))
    };
    routines.map(predecessor).collect()
}

/// A thread's calls, without their ids, if nothing observes the calls or the thread.
fn anonymous_calls(stepper: &Stepper, routine: usize) -> Option<Vec<Call<Operand>>> {
    use Operation::*;
    let Stepper { scenario, watch, .. } = stepper;
    let anonymous = |statement: &Statement| {
        let Action::Call(index) = statement.action else { return None };
        let site = &scenario.sites[index];
        let mut call = site.call.clone();
        call.id = scenario.sites[0].call.id;
        (matches!(call.function.operation(), Retain | Release | Query | Flush | Finish | Wait)
            && site.result.is_none()
            && !watch.sees(Subject::Call(index)))
        .then_some(call)
    };
    let thread = &scenario.routines[routine];
    if thread.role != Role::Thread || watch.sees(Subject::Routine(routine)) {
        return None;
    }
    thread.body.iter().map(anonymous).collect()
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
