//! OpenCL's quiet steps.

use super::{Cause, Quiet, Sequels, object};
use crate::stepper::Stepper;
use std::collections::BTreeMap;
use tenure_model::{Function, Id, Kind, Operation, Param, Stage};
use tenure_scenario::{Operand, Scenario, Site, Subject};

pub(super) fn find(stepper: &Stepper, sequels: &mut Sequels) {
    let scenario = &stepper.scenario;
    // A late command keeps its queue, whose thread may then run any callback.
    let sees_threads = (0..scenario.routines.len()).any(|it| stepper.watch.sees_thread_of(it));
    if sees_threads || !is_blind_to_delay(scenario) {
        return;
    }
    find_destructors(stepper, sequels);
    // By queue: its latest command, and the quiet ones since it was last flushed.
    let mut queues: BTreeMap<Id, (Option<Id>, Vec<Id>)> = BTreeMap::new();
    for site in &scenario.sites {
        let (call, id) = (&site.call, site.call.id);
        let Some(subject) = call.first_handle().and_then(|it| object(scenario, it)) else {
            continue;
        };
        let (latest, unflushed) = queues.entry(subject).or_default();
        match call.function.operation() {
            Operation::Enqueue if is_quiet_command(stepper, site) => {
                let awaited =
                    call.handles(Param::After).iter().filter_map(|it| object(scenario, it));
                for cause in awaited.chain(latest.replace(id)) {
                    sequels.add(Cause::Completion(cause), Quiet::Command(id));
                }
                unflushed.push(id);
            }
            Operation::Enqueue => *latest = Some(id),
            Operation::Flush | Operation::Finish | Operation::Release => {
                unflushed
                    .drain(..)
                    .for_each(|it| sequels.add(Cause::Effect(id), Quiet::Command(it)));
            }
            Operation::SetEventCallback if is_quiet_callback(stepper, site) => {
                sequels.add(Cause::Completion(subject), Quiet::Callback(id));
                sequels.add(Cause::Effect(id), Quiet::Callback(id));
            }
            _ => {}
        }
    }
}

/// The destructors that do nothing, of objects that nothing else is made from or uses. Those of an
/// object that a command has used can cease to be owed.
fn find_destructors(stepper: &Stepper, sequels: &mut Sequels) {
    use Operation::*;
    let Stepper { scenario, watch, .. } = stepper;
    let mut mentions: BTreeMap<Id, Vec<&Site>> = BTreeMap::new();
    for site in &scenario.sites {
        let handles = site.call.args().flat_map(|(_, value)| value.handles());
        handles
            .filter_map(|it| object(scenario, it))
            .for_each(|it| mentions.entry(it).or_default().push(site));
    }
    for (object, sites) in mentions {
        let doing =
            |operation| sites.iter().filter(move |it| it.call.function.operation() == operation);
        let is_unused = sites
            .iter()
            .all(|it| matches!(it.call.function.operation(), Retain | Release | SetDestructor));
        if !is_unused || watch.sees(Subject::Deletion(object)) {
            continue;
        }
        for destructor in doing(SetDestructor).filter(|it| does_nothing_unseen(stepper, it)) {
            let quiet = Quiet::Destructor { object, callback: destructor.call.id };
            doing(Release).for_each(|release| sequels.add(Cause::Effect(release.call.id), quiet));
        }
    }
}

/// Whether no call of the scenario has a result, a fault or an obligation that needs a command to be
/// unfinished. This lists what is known to be so.
fn is_blind_to_delay(scenario: &Scenario) -> bool {
    use Operation::*;
    let calls = || scenario.sites.iter().map(|site| &site.call);
    let builds = |program: Option<Operand>| {
        calls().filter(move |it| {
            it.function.operation() == Build && it.first_handle() == program.as_ref()
        })
    };
    let is_blind = |site: &Site| match site.call.function.operation() {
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
    scenario.sites.iter().all(is_blind)
}

/// Nothing may see when it ends, nor how: a late command can lose its context, and so fail.
fn is_quiet_command(stepper: &Stepper, command: &Site) -> bool {
    let Stepper { scenario, watch, .. } = stepper;
    let id = command.call.id;
    let names_it = |handles: &[Operand]| handles.iter().any(|it| object(scenario, it) == Some(id));
    let sees_its_fate = |(index, site): (usize, &Site)| {
        let concerns_it = site.call.args().any(|(_, value)| names_it(value.handles()))
            || (site.call.id == id && site.call.blocks());
        let calls_back = site.call.function.operation() == Operation::SetEventCallback;
        concerns_it
            && (watch.sees(Subject::Call(index))
                || calls_back && !is_unseen_callback(stepper, site))
    };
    !watch.sees(Subject::Start(id))
        && !watch.sees(Subject::End(id))
        && !scenario.sites.iter().enumerate().any(sees_its_fate)
}

/// A callback that comes however its command ends, and whose status and moment are not recorded.
fn is_unseen_callback(stepper: &Stepper, site: &Site) -> bool {
    site.call.number(Param::Status) == Some(Stage::Complete.number())
        && site.callback.is_some_and(|routine| !stepper.watch.sees(Subject::Routine(routine)))
}

fn is_quiet_callback(stepper: &Stepper, site: &Site) -> bool {
    is_unseen_callback(stepper, site) && does_nothing_unseen(stepper, site)
}

fn does_nothing_unseen(stepper: &Stepper, registration: &Site) -> bool {
    registration.callback.is_some_and(|routine| {
        stepper.scenario.routines[routine].body.is_empty()
            && !stepper.watch.sees(Subject::Routine(routine))
    })
}
