//! A digest of each call's footprint, so that a program with many threads costs little more to
//! judge than one with few.

use crate::inference::Hypothesis;
use crate::inference::dependence::{Stake, footprint};
use std::hash::BuildHasher;
use tenure_model::dependence::{Access, Footprint, Part, Resource};
use tenure_model::*;

#[derive(Clone, Copy)]
pub(super) struct Digest {
    /// A bit for each resource that the call reads, updates and writes, shared with some others.
    reads: u64,
    updates: u64,
    writes: u64,
    /// Whether it is misuse or not can depend on the progress of commands, however unrelated.
    pub needs_progress: bool,
    /// It can make another call misuse by coming first.
    pub can_harm: bool,
    /// It can free an object, or let a command run or fail.
    pub can_enable: bool,
}

impl Digest {
    fn of(state: &State, semantics: &Semantics, call: &Call) -> Digest {
        let own = footprint(state, semantics, call);
        let is_vague = own == Footprint::Everything;
        let mut digest = Digest {
            reads: 0,
            updates: 0,
            writes: 0,
            needs_progress: is_vague,
            can_harm: is_vague,
            can_enable: is_vague,
        };
        let (mut reaches_far, mut opens_gate) = (is_vague, false);
        for &(resource, access) in own.accesses() {
            digest.add(resource, access);
            match (resource, access) {
                (Resource::Users(_) | Resource::Progress(_), Access::Read) => {
                    digest.needs_progress = true;
                }
                (Resource::Gates, Access::Write) => digest.needs_progress = true,
                (Resource::Status(_), Access::Write) => opens_gate = true,
                // A kernel's arguments may change before the call takes effect, and a command can
                // stand in the way of any other.
                (Resource::Arguments(_) | Resource::Order(_), Access::Write) => reaches_far = true,
                (Resource::Arguments(_), _) => reaches_far = true,
                _ => {}
            }
        }
        // Its command may free something as soon as it has been enqueued.
        if call.function.operation() == Operation::Enqueue {
            let work = Footprint::of(call, Part::Work, state, semantics);
            let frees =
                work.accesses().iter().any(|access| matches!(access.0, Resource::Validity(_)));
            digest.needs_progress |= frees;
            digest.can_enable |= frees;
        }
        digest.can_harm = (digest.can_harm || reaches_far) && !opens_gate;
        if reaches_far || digest.needs_progress {
            digest.writes = u64::MAX;
        }
        digest
    }

    fn add(&mut self, resource: Resource, access: Access) {
        let stake = Stake::of(resource);
        // No call is given the handle of one that has yet to return.
        if stake == Stake::Deferred || matches!(resource, Resource::Handle(_)) {
            return;
        }
        let bit = 1 << (foldhash::fast::FixedState::default().hash_one(resource) % 64);
        match access {
            Access::Read | Access::Report | Access::Assume => self.reads |= bit,
            Access::Update => self.updates |= bit,
            Access::Write => self.writes |= bit,
        }
        self.can_harm |= stake.includes_misuse() && access.changes();
        self.can_enable |=
            access == Access::Write && matches!(resource, Resource::Validity(_) | Resource::Gates);
    }

    /// If not, the two calls are independent, do not clash, and cannot explain each other's returns.
    fn meets(self, other: Digest) -> bool {
        let changes = |one: Digest, other: Digest| {
            one.writes & (other.reads | other.updates | other.writes) | one.updates & other.reads
        };
        changes(self, other) | changes(other, self) != 0
    }
}

/// One for each call in progress, in the order of [`State::activations`].
#[derive(Clone, Default)]
pub(in crate::inference) struct Digests(Vec<(Thread, Id, Digest)>);

impl Digests {
    pub fn of(state: &State, semantics: &Semantics) -> Digests {
        let digest = |(thread, open): (Thread, &Activation)| {
            (thread, open.id, Digest::of(state, semantics, &open.call))
        };
        Digests(state.activations().map(digest).collect())
    }

    /// Keeps up with a step that `state` is about to take.
    pub fn follow(&mut self, state: &State, semantics: &Semantics, step: &Step) {
        let end_of = |thread: Thread| self.0.partition_point(|&(owner, ..)| owner <= thread);
        match *step {
            Step::Enter(thread, ref call) => {
                self.0
                    .insert(end_of(thread), (thread, call.id, Digest::of(state, semantics, call)));
            }
            Step::Return(thread, _) if state.current_call(thread).is_some() => {
                self.0.remove(end_of(thread) - 1);
            }
            _ => {}
        }
    }
}

impl Hypothesis {
    pub(super) fn digest(&self, call: &Call) -> Digest {
        let found = self.digests.0.iter().find(|&&(_, id, _)| id == call.id);
        found.expect("only a call in progress is asked about").2
    }

    pub(super) fn are_near(&self, one: &Call, other: &Call) -> bool {
        self.digest(one).meets(self.digest(other))
    }

    /// The other calls in progress that may have something to do with this one.
    pub(super) fn calls_near(&self, call: &Call) -> impl Iterator<Item = &Activation> {
        let (id, own) = (call.id, self.digest(call));
        let calls = self.activations().map(|(_, open)| open).zip(&self.digests.0);
        calls.filter_map(move |(open, &(.., theirs))| {
            (theirs.meets(own) && open.id != id).then_some(open)
        })
    }
}
