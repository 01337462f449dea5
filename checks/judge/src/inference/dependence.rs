//! What a conflict between two calls in progress means for the judge. Which calls conflict is the
//! model's to say: see [`tenure_model::dependence`].

use tenure_model::dependence::{Footprint, Part, Resource};
use tenure_model::{Call, Semantics, State};

/// What hangs on the order of two calls that conflict over a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stake {
    /// What they or later calls return, so the judge must keep both orders.
    Result,
    /// Whether one of them is misuse, which is looked for in the worst order.
    Misuse,
    Both,
    /// Nothing, since the judge takes the step at stake only when a record needs it.
    Deferred,
}

impl Stake {
    pub fn of(resource: Resource) -> Stake {
        use Resource::*;
        match resource {
            Handle(_) | Count(_) | Destructors(_) | Status(_) => Stake::Result,
            Life(_) | Dependants | Addresses => Stake::Result,
            Datagram(_) | Pools(_) => Stake::Result,
            Validity(_) | Users(_) | Gates | Endpoints => Stake::Misuse,
            Arguments(_) | Build(_) | Mapping(_) => Stake::Both,
            // The model keeps the partial order of calls that overlap on a queue or an endpoint.
            Order(_) | Unflushed(_) | Posts(_) | Channel(..) => Stake::Deferred,
            // These only choose among rules against a call that is misuse anyway.
            LastRelease(_) | Existence(_) | Recovery(_) => Stake::Deferred,
            // Most calls on one space use different bytes, as `State::may_contend` can tell.
            Bytes(_) | Claims => Stake::Deferred,
            Threads | Progress(_) | Stages(_) | Fate(_) | Gated(_) | Events(_) => Stake::Deferred,
            Requests(_) | Crossing(..) | Cancelled(_) | Cancels => Stake::Deferred,
            Entries | Counters | Polling => Stake::Deferred,
        }
    }

    pub fn includes_result(self) -> bool {
        matches!(self, Stake::Result | Stake::Both)
    }

    pub fn includes_misuse(self) -> bool {
        matches!(self, Stake::Misuse | Stake::Both)
    }
}

pub(super) fn footprint(state: &State, semantics: &Semantics, call: &Call) -> Footprint {
    Footprint::of(call, Part::Call, state, semantics)
}

/// Whether the order of two calls can show in what any call returns.
pub(super) fn order_shows(one: &Footprint, other: &Footprint) -> bool {
    one.conflicts(other, |resource| Stake::of(resource).includes_result())
}
