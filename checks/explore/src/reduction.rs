//! Which interleavings the search may skip because no outcome tells them apart.

use std::collections::BTreeSet;
use tenure_model::{Function, Id, Info, Operation, Param, Semantics, Stage, Step};
use tenure_scenario::outcome::Watch;
use tenure_scenario::{Action, Operand, Role, Scenario, Site, Subject};

/// The default skips nothing.
#[derive(Default)]
pub(crate) struct Reduction {
    /// Calls that nothing can tell from an instant.
    atomic_calls: BTreeSet<Id>,
    /// Callbacks for which one thread is as good as another.
    homeless_callbacks: BTreeSet<Id>,
    /// Commands of which nothing shows but the end.
    opaque_commands: BTreeSet<Id>,
    /// Threads and callbacks of which nothing shows the start or the end.
    unwatched_routines: BTreeSet<usize>,
    hurries_waits: bool,
}

impl Reduction {
    pub fn of(scenario: &Scenario, semantics: &Semantics, watch: &Watch) -> Reduction {
        // A callback that waits also stops the thread that it has borrowed.
        let thread_matters = |routine| watch.sees_thread_of(routine) || waits(scenario, routine);
        let callbacks = || scenario.sites.iter().filter_map(|s| Some((s.call.id, s.callback?)));
        // A profile may leave a callback no thread but the caller's.
        let calls_host_callbacks = !semantics.profiles().is_empty()
            || callbacks().any(|(_, routine)| thread_matters(routine));
        let is_atomic = |&(index, site): &(usize, &Site)| {
            !calls_host_callbacks && !watch.sees(Subject::Call(index)) && !overlap_matters(site)
        };
        let shown: BTreeSet<Id> =
            scenario.sites.iter().filter_map(|site| shows_stages_of(scenario, site)).collect();
        let is_opaque = |id: &Id| !shown.contains(id) && !watch.sees(Subject::Start(*id));
        let is_unwatched = |&index: &usize| {
            let routine = &scenario.routines[index];
            // A destructor's span is its object's death, and a callback's calls take time.
            let leaves_no_mark = match routine.role {
                Role::Callback { site } => {
                    scenario.sites[site].call.function == Function::SetEventCallback
                        && routine.body.is_empty()
                        && !calls_host_callbacks
                }
                Role::Main | Role::Thread => true,
            };
            leaves_no_mark && !watch.sees(Subject::Routine(index))
        };

        Reduction {
            atomic_calls: (scenario.sites.iter().enumerate().filter(is_atomic))
                .map(|(_, site)| site.call.id)
                .collect(),
            homeless_callbacks: (callbacks().filter(|&(_, routine)| !thread_matters(routine)))
                .map(|(id, _)| id)
                .collect(),
            opaque_commands: scenario.sites.iter().map(|s| s.call.id).filter(is_opaque).collect(),
            unwatched_routines: (0..scenario.routines.len()).filter(is_unwatched).collect(),
            hurries_waits: true,
        }
    }

    /// Whether the call takes effect as it is entered, and then returns if it has to.
    pub fn is_atomic(&self, call: Id) -> bool {
        self.atomic_calls.contains(&call)
    }

    /// Whether the callback is tried on every thread that could run it.
    pub fn tries_every_thread(&self, callback: Id) -> bool {
        !self.homeless_callbacks.contains(&callback)
    }

    pub fn skips(&self, step: &Step) -> bool {
        matches!(*step, Step::Advance(command, stage)
            if stage != Stage::Complete && self.opaque_commands.contains(&command))
    }

    /// Whether a routine's next action, or with `None` its end, commutes with every other move.
    /// If so it is taken as soon as it can be, and nothing else is tried first.
    pub fn hurries(&self, routine: usize, action: Option<Action>) -> bool {
        match action {
            Some(Action::Call(_)) => false,
            Some(Action::Spawn(child)) => self.unwatched_routines.contains(&child),
            Some(Action::Join(_) | Action::Await(_)) => self.hurries_waits,
            None => self.unwatched_routines.contains(&routine),
        }
    }
}

fn waits(scenario: &Scenario, routine: usize) -> bool {
    scenario.routines[routine].body.iter().any(|statement| match statement.action {
        Action::Call(site) => scenario.sites[site].call.blocks(),
        Action::Join(_) | Action::Await(_) => true,
        Action::Spawn(_) => false,
    })
}

/// Kernel setters clash by overlapping, and a build's reply depends on when it returns.
fn overlap_matters(site: &Site) -> bool {
    let function = site.call.function;
    matches!(function.operation(), Operation::SetArgument | Operation::Build)
        || function == Function::CloneKernel
}

/// The event whose stages before the last this call lets the program see.
fn shows_stages_of(scenario: &Scenario, site: &Site) -> Option<Id> {
    let calls_back_early = site.call.function.operation() == Operation::SetEventCallback
        && site.call.number(Param::Status) != Some(Stage::Complete.number());
    match site.call.first_handle()? {
        Operand::Variable(event)
            if calls_back_early || site.call.info() == Some(Info::EventStatus) =>
        {
            scenario.object_of(*event)
        }
        _ => None,
    }
}
