//! A digest of each call's footprint, so that a program with many threads costs little more to
//! judge than one with few.

use crate::inference::Hypothesis;
use crate::inference::dependence::{Stake, footprint};
use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};
use tenure_model::dependence::{Access, Footprint, Part, Resource};
use tenure_model::opencl::Claim;
use tenure_model::*;

#[derive(Clone)]
pub(super) struct Digest {
    pub call: Arc<Call>,
    /// A bit for each resource that the call reads, updates and writes, shared with some others.
    reads: u128,
    updates: u128,
    writes: u128,
    /// The kernel whose arguments it reads or sets.
    arguments: Option<Id>,
    /// The bits may leave something out, such as an argument that another call has yet to set.
    is_vague: bool,
    /// It is a command, which can stand in the way of any other.
    is_in_line: bool,
    /// Those of its command, worked out only if another enqueue overlaps it.
    claims: OnceLock<Arc<[Claim]>>,
    /// Whether it is misuse or not can depend on the progress of commands, however unrelated.
    pub needs_progress: bool,
    /// It can make another call misuse by coming first.
    pub can_harm: bool,
    /// It can free an object, or let a command run or fail.
    pub can_enable: bool,
}

impl Digest {
    fn of(state: &State, semantics: &Semantics, call: &Arc<Call>) -> Digest {
        let own = footprint(state, semantics, call);
        let is_vague = own == Footprint::Everything;
        let mut digest = Digest {
            call: call.clone(),
            reads: 0,
            updates: 0,
            writes: 0,
            arguments: None,
            is_vague,
            is_in_line: false,
            claims: OnceLock::new(),
            needs_progress: is_vague,
            can_harm: is_vague,
            can_enable: is_vague,
        };
        let mut opens_gate = false;
        for &(resource, access) in own.accesses() {
            digest.add(resource, access);
            match (resource, access) {
                (Resource::Users(_) | Resource::Progress(_), Access::Read) => {
                    digest.needs_progress = true;
                }
                (Resource::Gates, Access::Write) => digest.needs_progress = true,
                (Resource::Status(_), Access::Write) => opens_gate = true,
                (Resource::Order(_), Access::Write) => digest.is_in_line = true,
                (Resource::Arguments(id), _) => {
                    digest.is_vague |= digest.arguments.replace(id).is_some_and(|own| own != id);
                }
                _ => {}
            }
        }
        // Its command may free something as soon as it has been enqueued.
        if call.freed().next().is_some() {
            let work = Footprint::of(call, Part::Work, state, semantics);
            let frees =
                work.accesses().iter().any(|access| matches!(access.0, Resource::Validity(_)));
            digest.needs_progress |= frees;
            digest.can_enable |= frees;
        }
        digest.can_harm = (digest.can_harm || digest.reaches_far()) && !opens_gate;
        digest
    }

    fn add(&mut self, resource: Resource, access: Access) {
        let stake = Stake::of(resource);
        // No call is given the handle of one that has yet to return.
        if stake == Stake::Deferred || matches!(resource, Resource::Handle(_)) {
            return;
        }
        // Nearly every call updates counts and reads other things, so those have bits apart.
        let half = if matches!(resource, Resource::Count(_)) { 64 } else { 0 };
        let bit = 1 << (half + foldhash::fast::FixedState::default().hash_one(resource) % 64);
        match access {
            Access::Read | Access::Report | Access::Assume => self.reads |= bit,
            Access::Update => self.updates |= bit,
            Access::Write => self.writes |= bit,
        }
        self.can_harm |= stake.includes_misuse() && access.changes();
        self.can_enable |=
            access == Access::Write && matches!(resource, Resource::Validity(_) | Resource::Gates);
    }

    fn reaches_far(&self) -> bool {
        self.is_vague || self.is_in_line || self.arguments.is_some()
    }

    /// If not, the footprints of the two calls do not conflict over anything that is at stake.
    pub fn may_conflict(&self, other: &Digest) -> bool {
        let changes = |one: &Digest, other: &Digest| {
            one.writes & (other.reads | other.updates | other.writes) | one.updates & other.reads
        };
        self.is_vague || other.is_vague || changes(self, other) | changes(other, self) != 0
    }

    /// If not, and they do not conflict, neither call can explain the other's return.
    pub fn is_near(&self, other: &Digest) -> bool {
        [self, other].iter().any(|one| one.reaches_far() || one.needs_progress)
            || self.may_conflict(other)
    }

    /// If not, the commands of the two calls have nothing to do with each other's bytes.
    pub fn may_share_bytes(&self, other: &Digest, state: &State) -> bool {
        let share = || {
            let [ours, theirs] = [self, other]
                .map(|one| one.claims.get_or_init(|| state.claims_of(&one.call).into()));
            ours.iter().any(|own| theirs.iter().any(|&claim| own.may_meet(claim)))
        };
        self.is_in_line && other.is_in_line && (self.is_vague || other.is_vague || share())
    }
}

/// One for each call in progress, in the order of [`State::activations`].
#[derive(Clone, Default)]
pub(in crate::inference) struct Digests(Vec<(Thread, Id, Digest)>);

impl Digests {
    pub fn of(state: &State, semantics: &Semantics) -> Digests {
        let mut digests = Digests::default();
        for (thread, open) in state.activations() {
            digests.add(thread, Digest::of(state, semantics, &open.call));
        }
        digests
    }

    /// Keeps up with a step that `state` is about to take.
    pub fn follow(&mut self, state: &State, semantics: &Semantics, step: &Step) {
        match *step {
            Step::Enter(thread, ref call) => self.add(thread, Digest::of(state, semantics, call)),
            Step::Return(thread, _) if state.current_call(thread).is_some() => {
                self.0.remove(self.end_of(thread) - 1);
            }
            _ => {}
        }
    }

    fn add(&mut self, thread: Thread, mut new: Digest) {
        let kernel = new.arguments;
        for (.., other) in self.0.iter_mut().filter(|_| kernel.is_some()) {
            if other.arguments == kernel {
                (other.is_vague, new.is_vague) = (true, true);
            }
        }
        self.0.insert(self.end_of(thread), (thread, new.call.id, new));
    }

    fn end_of(&self, thread: Thread) -> usize {
        self.0.partition_point(|&(owner, ..)| owner <= thread)
    }
}

impl Hypothesis {
    pub(super) fn digest(&self, call: &Call) -> &Digest {
        let found = self.digests.0.iter().find(|&&(_, id, _)| id == call.id);
        &found.expect("only a call in progress is asked about").2
    }

    /// Those of the other calls in progress.
    pub(super) fn digests_beside(&self, call: &Call) -> impl Iterator<Item = &Digest> {
        let own = call.id;
        self.digests.0.iter().filter(move |&&(_, id, _)| id != own).map(|(.., digest)| digest)
    }

    pub(super) fn is_pending(&self, digest: &Digest) -> bool {
        self.activation(digest.call.id).is_some_and(|(_, open)| open.result.is_none())
    }
}
