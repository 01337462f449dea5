//! OpenCL's invisible steps.

use super::{Cause, Invisible, Triggers, object};
use crate::stepper::Stepper;
use std::collections::BTreeMap;
use tenure_model::{Function, Id, Kind, Operation, Param, Stage};
use tenure_scenario::{Operand, Scenario, Site, Subject};

pub(super) fn find(stepper: &Stepper, triggers: &mut Triggers) {
    let scenario = &stepper.scenario;
    // A command that ends late keeps its queue alive, and the queue's thread may then run any callback.
    let sees_threads =
        (0..scenario.routines.len()).any(|routine| stepper.watch.sees_thread_of(routine));
    if sees_threads || !cannot_observe_delay(scenario) {
        return;
    }
    find_destructors(stepper, triggers);
    // By queue: its latest command, and the invisible ones since it was last flushed.
    let mut queues: BTreeMap<Id, (Option<Id>, Vec<Id>)> = BTreeMap::new();
    for site in &scenario.sites {
        let (call, id) = (&site.call, site.call.id);
        let Some(subject) = call.first_handle().and_then(|operand| object(scenario, operand))
        else {
            continue;
        };
        let (latest, unflushed) = queues.entry(subject).or_default();
        match call.function.operation() {
            Operation::Enqueue if is_invisible_command(stepper, site) => {
                let awaited = call
                    .handles(Param::After)
                    .iter()
                    .filter_map(|operand| object(scenario, operand));
                for cause in awaited.chain(latest.replace(id)) {
                    triggers.add(Cause::Completion(cause), Invisible::Command(id));
                }
                unflushed.push(id);
            }
            Operation::Enqueue => *latest = Some(id),
            Operation::Flush | Operation::Finish | Operation::Release => {
                unflushed.drain(..).for_each(|command| {
                    triggers.add(Cause::Effect(id), Invisible::Command(command))
                });
            }
            Operation::SetEventCallback if is_invisible_callback(stepper, site) => {
                triggers.add(Cause::Completion(subject), Invisible::Callback(id));
                triggers.add(Cause::Effect(id), Invisible::Callback(id));
            }
            _ => {}
        }
    }
}

/// The destructors that do nothing, of objects that nothing else is made from or uses. Those of an
/// object that a command has used can cease to be owed.
fn find_destructors(stepper: &Stepper, triggers: &mut Triggers) {
    use Operation::*;
    let Stepper { scenario, watch, .. } = stepper;
    let mut mentions: BTreeMap<Id, Vec<&Site>> = BTreeMap::new();
    for site in &scenario.sites {
        let handles = site.call.args().flat_map(|(_, value)| value.handles());
        handles
            .filter_map(|operand| object(scenario, operand))
            .for_each(|id| mentions.entry(id).or_default().push(site));
    }
    for (object, sites) in mentions {
        let doing = |operation| {
            sites.iter().filter(move |site| site.call.function.operation() == operation)
        };
        let is_unused = sites
            .iter()
            .all(|site| matches!(site.call.function.operation(), Retain | Release | SetDestructor));
        if !is_unused || watch.sees(Subject::Deletion(object)) {
            continue;
        }
        for destructor in doing(SetDestructor).filter(|site| does_nothing_unseen(stepper, site)) {
            let invisible = Invisible::Destructor { object, callback: destructor.call.id };
            doing(Release)
                .for_each(|release| triggers.add(Cause::Effect(release.call.id), invisible));
        }
    }
}

/// Whether no result, fault or obligation of any call depends on a command being unfinished. An
/// operation that is not listed here is assumed to depend on that.
fn cannot_observe_delay(scenario: &Scenario) -> bool {
    use Operation::*;
    let calls = || scenario.sites.iter().map(|site| &site.call);
    let builds = |program: Option<Operand>| {
        calls().filter(move |call| {
            call.function.operation() == Build && call.first_handle() == program.as_ref()
        })
    };
    let ignores_delay = |site: &Site| match site.call.function.operation() {
        Create(_) | Enqueue if site.callback.is_some() => false,
        Create(Kind::UserEvent | Kind::Svm) => false,
        // Whether one command must overtake another depends on what else is unfinished.
        Create(_) => !site.call.flag(Param::OutOfOrder),
        // A second build may be refused while a kernel is busy.
        Build => site.callback.is_none() && builds(site.call.first_handle().copied()).count() == 1,
        Enqueue => {
            !site.call.flag(Param::Abort)
                && site.call.product().is_none()
                && site.call.function != Function::EnqueueSvmFree
        }
        Discover(_) | Retain | Release | SetDestructor | SetEventCallback | SetArgument => true,
        Flush | Finish | Wait => true,
        _ => false,
    };
    scenario.sites.iter().all(ignores_delay)
}

/// Nothing may see when it ends, nor how: a late command can lose its context, and so fail.
fn is_invisible_command(stepper: &Stepper, command: &Site) -> bool {
    let Stepper { scenario, watch, .. } = stepper;
    let id = command.call.id;
    let names_it =
        |handles: &[Operand]| handles.iter().any(|operand| object(scenario, operand) == Some(id));
    let sees_its_result = |(index, site): (usize, &Site)| {
        let concerns_it = site.call.args().any(|(_, value)| names_it(value.handles()))
            || (site.call.id == id && site.call.blocks());
        let calls_back = site.call.function.operation() == Operation::SetEventCallback;
        concerns_it
            && (watch.sees(Subject::Call(index))
                || calls_back && !is_unseen_callback(stepper, site))
    };
    !watch.sees(Subject::Start(id))
        && !watch.sees(Subject::End(id))
        && !scenario.sites.iter().enumerate().any(sees_its_result)
}

/// A callback that comes however its command ends, and whose status and moment are not recorded.
fn is_unseen_callback(stepper: &Stepper, site: &Site) -> bool {
    site.call.number(Param::Status) == Some(Stage::Complete.number())
        && site.callback.is_some_and(|routine| !stepper.watch.sees(Subject::Routine(routine)))
}

fn is_invisible_callback(stepper: &Stepper, site: &Site) -> bool {
    is_unseen_callback(stepper, site) && does_nothing_unseen(stepper, site)
}

fn does_nothing_unseen(stepper: &Stepper, registration: &Site) -> bool {
    registration.callback.is_some_and(|routine| {
        stepper.scenario.routines[routine].body.is_empty()
            && !stepper.watch.sees(Subject::Routine(routine))
    })
}
