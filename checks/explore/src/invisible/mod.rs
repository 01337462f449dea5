//! Invisible steps, which may as well be taken as soon as they are due.
//!
//! Judged by cells alone, the end of a command conflicts with every call that touches its event or
//! its queue, and a datagram's progress with every call on either NIC. Yet taking such a step early
//! mostly just enables more, and whatever it enables can still be delayed. So if nothing in a
//! scenario can tell that a step has *not* been taken, taking it late adds no outcome. Such a step
//! is *invisible*, and is made part of the move that makes it due. This is the priority that Groote
//! and van de Pol give to confluent steps in "State Space Reduction Using Partial τ-Confluence" (2000).

mod gni;
mod opencl;
mod precedence;

use crate::stepper::Stepper;
use crate::{Deed, Move};
use std::collections::BTreeMap;
use tenure_model::{Api, Id, Stage, Step};
use tenure_scenario::{Operand, Scenario};

#[derive(Clone, Copy)]
pub(crate) enum Invisible {
    /// The command completes.
    Command(Id),
    /// The event callback comes and goes.
    Callback(Id),
    /// The destructor callback comes and goes.
    Destructor { object: Id, callback: Id },
    /// The call at this site posts its datagram.
    Post(usize),
    /// The one request that this NIC will ever get takes a wildcard.
    Pairing(Id),
    /// The post is reaped, and its callback comes and goes.
    Reaping(Id),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Effect(Id),
    Completion(Id),
    Pairing(Id),
    Spawn(usize),
}

/// The invisible steps that each move may make due, which are tried last first. Missing one costs only
/// time.
#[derive(Default)]
pub(crate) struct Triggers(BTreeMap<Cause, Vec<Invisible>>);

impl Triggers {
    pub fn of(stepper: &Stepper) -> Triggers {
        let mut triggers = Triggers::default();
        if stepper.semantics.profiles().is_empty() && stepper.no_callback_waits() {
            match stepper.semantics.version().api() {
                Api::OpenCl => opencl::find(stepper, &mut triggers),
                Api::Gni => gni::find(stepper, &mut triggers),
                _ => {}
            }
        }
        triggers
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn after(&self, one: &Move) -> Vec<Invisible> {
        let causes = match one.deed {
            Deed::Spawn(_, routine) => vec![Cause::Spawn(routine)],
            Deed::Model(Step::TakeEffect(call)) => vec![Cause::Effect(call)],
            Deed::Model(Step::Advance(id, Stage::Complete)) => vec![Cause::Completion(id)],
            Deed::Model(Step::Match { receive, message }) => {
                vec![Cause::Pairing(receive), Cause::Pairing(message)]
            }
            _ => Vec::new(),
        };
        causes.iter().filter_map(|cause| self.0.get(cause)).flatten().copied().collect()
    }

    fn add(&mut self, cause: Cause, step: Invisible) {
        self.0.entry(cause).or_default().push(step);
    }
}

/// What an operand names, if its call has succeeded.
fn object(scenario: &Scenario, operand: &Operand) -> Option<Id> {
    let Operand::Variable(variable) = *operand else { return None };
    scenario.object_of(variable)
}
