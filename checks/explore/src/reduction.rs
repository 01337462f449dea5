//! Which interleavings the search may skip because no outcome tells them apart.

use std::collections::BTreeSet;
use tenure_model::{
    Api, Call, Code, Function, Id, Info, Operation, Param, Semantics, Stage, State, Step,
};
use tenure_scenario::outcome::Watch;
use tenure_scenario::{Action, Operand, Role, Scenario, Site, Subject};

/// The default skips nothing.
#[derive(Clone, Default)]
pub(crate) struct Reduction {
    /// Calls whose duration nothing observes. See Lipton, "Reduction: A Method of Proving
    /// Properties of Parallel Programs" (1975).
    atomic_calls: BTreeSet<Id>,
    /// Callbacks for which one thread is as good as another.
    one_thread_callbacks: BTreeSet<Id>,
    /// Commands of which only the end is observed.
    opaque_commands: BTreeSet<Id>,
    /// Threads and callbacks whose start and end are not observed.
    unwatched_routines: BTreeSet<usize>,
    /// Operations whose completion does nothing, and whose end is not observed.
    instant_operations: BTreeSet<Id>,
    /// Operations whose completion is not observed in any way.
    unnoticed_operations: BTreeSet<Id>,
    ends_waits_eagerly: bool,
}

impl Reduction {
    pub fn of(scenario: &Scenario, semantics: &Semantics, watch: &Watch) -> Reduction {
        // A callback that waits also blocks the thread that it runs on.
        let thread_matters = |routine| watch.sees_thread_of(routine) || waits(scenario, routine);
        let with_routines = |posted: bool| {
            let sites = scenario.sites.iter().filter(move |site| posts(site) == posted);
            sites.filter_map(|site| Some((site.call.id, site.callback?)))
        };
        let (callbacks, operations) = (|| with_routines(false), || with_routines(true));
        // A profile may leave a callback no thread but the caller's.
        let calls_host_callbacks = !semantics.profiles().is_empty()
            || callbacks().any(|(_, routine)| thread_matters(routine));
        let shared = shared_results(scenario);
        let is_atomic = |&(index, site): &(usize, &Site)| {
            // A completion's routine may read the operation's variable before the post has set it.
            let races_its_result = posts(site) && shared.contains(&index);
            !(calls_host_callbacks
                || watch.sees(Subject::Call(index))
                || site.call.function.duration_matters()
                || races_its_result)
        };
        let is_instant = |&(_, routine): &(Id, usize)| {
            scenario.routines[routine].body.is_empty()
                && !watch.sees_end_of(Subject::Routine(routine))
        };
        let named = named_by_statements(scenario);
        let is_unnoticed = |operation @ &(id, routine): &(Id, usize)| {
            is_instant(operation)
                && !watch.sees(Subject::Routine(routine))
                && !named.contains(&id)
                && scenario.site_of(id).is_some_and(|site| {
                    scenario
                        .sites
                        .iter()
                        .all(|other| completion_has_no_effect(&site.call, &other.call))
                })
        };
        let shown: BTreeSet<Id> =
            scenario.sites.iter().filter_map(|site| shows_stages_of(scenario, site)).collect();
        let is_opaque = |id: &Id| !shown.contains(id) && !watch.sees(Subject::Start(*id));
        let is_unwatched = |&index: &usize| {
            let routine = &scenario.routines[index];
            // A destructor marks its object's deletion, and a callback's calls can be seen.
            let has_no_effect = match routine.role {
                Role::Callback { site } => {
                    scenario.sites[site].call.function == Function::SetEventCallback
                        && routine.body.is_empty()
                        && !calls_host_callbacks
                }
                Role::Main | Role::Thread => true,
            };
            has_no_effect && !watch.sees(Subject::Routine(index))
        };

        Reduction {
            atomic_calls: (scenario.sites.iter().enumerate().filter(is_atomic))
                .map(|(_, site)| site.call.id)
                .collect(),
            one_thread_callbacks: (callbacks().filter(|&(_, routine)| !thread_matters(routine)))
                .map(|(id, _)| id)
                .collect(),
            opaque_commands: scenario
                .sites
                .iter()
                .map(|site| site.call.id)
                .filter(is_opaque)
                .collect(),
            unwatched_routines: (0..scenario.routines.len()).filter(is_unwatched).collect(),
            instant_operations: operations().filter(is_instant).map(|(id, _)| id).collect(),
            unnoticed_operations: operations().filter(is_unnoticed).map(|(id, _)| id).collect(),
            ends_waits_eagerly: true,
        }
    }

    /// Whether the call takes effect as it is entered, and then returns if it has to.
    pub fn is_atomic(&self, call: Id) -> bool {
        self.atomic_calls.contains(&call)
    }

    /// Whether the callback is tried on every thread that could run it.
    pub fn tries_every_thread(&self, callback: Id) -> bool {
        !self.one_thread_callbacks.contains(&callback)
    }

    /// Whether the operation's routine ends in the move in which it begins.
    pub fn is_instant(&self, operation: Id) -> bool {
        self.instant_operations.contains(&operation)
    }

    /// The operation that the step completes, if that commutes with every other move. A success is
    /// skipped until it is owed. What is owed is taken at once, and nothing else is tried first.
    pub fn unnoticed(&self, state: &State, step: &Step) -> Option<Id> {
        match *step {
            // Inside a call it would use up a read.
            Step::Complete { thread, .. } if state.activity(thread).is_some() => None,
            Step::Complete { operation, .. } => self.unnoticed_operations.get(&operation).copied(),
            _ => None,
        }
    }

    pub fn skips(&self, state: &State, step: &Step) -> bool {
        match *step {
            Step::Advance(command, stage) => {
                stage != Stage::Complete && self.opaque_commands.contains(&command)
            }
            // A send that fails early may take its message with it.
            Step::Complete { ref completion, .. } => {
                completion.status == Code::SUCCESS && self.unnoticed(state, step).is_some()
            }
            _ => false,
        }
    }

    /// Whether a routine's next action, or with `None` its end, commutes with every other move.
    /// If so it is taken as soon as it can be, and nothing else is tried first.
    pub fn is_eager(&self, routine: usize, action: Option<Action>) -> bool {
        match action {
            Some(Action::Call(_)) => false,
            Some(Action::Spawn(child)) => self.unwatched_routines.contains(&child),
            Some(Action::Join(_) | Action::Await(_)) => self.ends_waits_eagerly,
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

/// Whether reading a post's completion changes nothing else, in a program that also makes `other`.
/// In GNI, reaping a datagram frees its pairing for another. In libfabric, a truncation may disable
/// an endpoint until its entry is read.
fn completion_has_no_effect(post: &Call<Operand>, other: &Call<Operand>) -> bool {
    let overruns = |send: &Call<Operand>, receive: &Call<Operand>| {
        send.get(Param::To).is_some()
            && receive.get(Param::To).is_none()
            && send.length() > receive.length()
    };
    let is_post = other.function.operation() == Operation::Post;
    post.function.api() == Api::Fabric
        && !(is_post && (overruns(post, other) || overruns(other, post)))
}

fn posts(site: &Site) -> bool {
    site.call.function.operation() == Operation::Post
}

/// The sites whose results a site passes as arguments.
fn sources<'a>(scenario: &'a Scenario, site: &'a Site) -> impl Iterator<Item = usize> + 'a {
    site.call.args().flat_map(|(_, value)| value.handles()).filter_map(|operand| match *operand {
        Operand::Variable(variable) => Some(scenario.variables[variable].site),
        Operand::Null | Operand::Garbage => None,
    })
}

/// The sites whose results another routine uses.
fn shared_results(scenario: &Scenario) -> BTreeSet<usize> {
    let from_elsewhere = scenario.sites.iter().flat_map(|user| {
        sources(scenario, user).filter(|&source| scenario.sites[source].routine != user.routine)
    });
    from_elsewhere.collect()
}

/// The operations that some statement waits for, and all that is passed to a call.
fn named_by_statements(scenario: &Scenario) -> BTreeSet<Id> {
    let statements = scenario.routines.iter().flat_map(|routine| &routine.body);
    let awaited = statements.filter_map(|statement| match statement.action {
        Action::Await(routine) => scenario.operation_of(routine),
        _ => None,
    });
    let passed = scenario.sites.iter().flat_map(|site| sources(scenario, site));
    awaited.chain(passed.map(|site| &scenario.sites[site])).map(|site| site.call.id).collect()
}

/// The event whose stages before the last this call lets the program see.
fn shows_stages_of(scenario: &Scenario, site: &Site) -> Option<Id> {
    let calls_back_early = site.call.function.operation() == Operation::SetEventCallback
        && site.call.number(Param::Status) != Some(Stage::Complete.number());
    match site.call.first_handle()? {
        _ if site.call.function.operation() == Operation::Enqueue => {
            site.callback.map(|_| site.call.id)
        }
        Operand::Variable(event)
            if calls_back_early || site.call.info() == Some(Info::EventStatus) =>
        {
            scenario.object_of(*event)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tenure_model::Value;

    fn post(function: Function, length: i32) -> Call<Operand> {
        let call = Call::new(Id::nth(0), function).with(Param::Length, Value::Number(length));
        match function {
            Function::FiSend => call.with(Param::To, Value::Handle(Operand::Null)),
            _ => call,
        }
    }

    #[test]
    fn a_completion_has_an_effect_if_it_frees_a_pairing_or_may_tell_of_an_overrun() {
        use Function::{FiRecv, FiSend, WildcardPost};
        for (own, other, has_none) in [
            (post(FiRecv, 8), post(FiSend, 8), true),
            (post(FiRecv, 8), post(FiSend, 9), false),
            (post(FiSend, 9), post(FiRecv, 8), false),
            (post(FiSend, 9), post(FiSend, 8), true),
            (post(FiRecv, 9), post(FiRecv, 8), true),
            (post(WildcardPost, 8), post(WildcardPost, 8), false),
        ] {
            assert_eq!(completion_has_no_effect(&own, &other), has_none, "{own:?}, {other:?}");
        }
    }
}
