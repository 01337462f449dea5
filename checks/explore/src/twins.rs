//! Symmetry between threads.
//!
//! Two threads are *twins* if they make the same calls, those calls leave no trace of who made them,
//! and nothing watches or waits for one but not the other. While both stand before the same
//! statement, moving one is as good as moving the other, so only the elder is moved.

use crate::stepper::Stepper;
use tenure_model::{Api, Call, Operation};
use tenure_scenario::{Action, Operand, Role, Scenario, Statement, Subject};

/// For each routine, its nearest elder twin.
pub(crate) fn elders(stepper: &Stepper) -> Vec<Option<usize>> {
    let Stepper { scenario, semantics, watch, .. } = stepper;
    let routines = 0..scenario.routines.len();
    // Either of these can come to name the thread that lent itself to a callback.
    let names_threads =
        !semantics.profiles().is_empty() || routines.clone().any(|it| watch.sees_thread_of(it));
    if names_threads || semantics.version().api() != Api::OpenCl {
        return vec![None; routines.len()];
    }
    let likeness = |routine| Some((anonymous_calls(stepper, routine)?, joins(scenario, routine)));
    let likenesses: Vec<_> = routines.clone().map(likeness).collect();
    let elder = |routine: usize| {
        let own = likenesses[routine].as_ref()?;
        likenesses[..routine].iter().rposition(|other| other.as_ref() == Some(own))
    };
    routines.map(elder).collect()
}

/// A thread's calls, without their ids, if neither they nor it leave any mark of their own.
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
    let rows = bodies.flat_map(|body| body.chunk_by(|a, b| is_join(a) && is_join(b)));
    let awaits_it = |row: &[Statement]| row.iter().any(|it| it.action == Action::Join(thread));
    rows.enumerate().filter(|(_, row)| awaits_it(row)).map(|(index, _)| index).collect()
}
