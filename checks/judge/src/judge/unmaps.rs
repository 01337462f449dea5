//! What a program's unmaps have taken back. Its trace has only their pointers to go by.

use super::ledger::{Doubt, Occasion};
use super::names::Address;
use super::process::Process;
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;
use tenure_model::opencl::{Claim, Via};
use tenure_model::*;

/// How many unmapped pointers are remembered.
const REMEMBERED: usize = 16;

#[derive(Default)]
pub(super) struct Unmaps {
    /// The queue through which each mapping was made.
    queues: HashMap<Id, Id>,
    /// The mappings between which an unmap had to choose.
    guessed: HashSet<Id>,
    /// Newest first.
    recent: VecDeque<Unmapped>,
}

struct Unmapped {
    by: Id,
    memory: Id,
    addresses: Region,
}

impl Unmaps {
    pub fn note_map(&mut self, mapping: Id, map: &Call) {
        self.queues.extend(map.object(Param::Queue).map(|queue| (mapping, queue)));
    }

    pub fn queue_of(&self, mapping: Id) -> Option<Id> {
        self.queues.get(&mapping).copied()
    }

    pub fn note_guess(&mut self, mappings: impl Iterator<Item = Id>) {
        self.guessed.extend(mappings);
    }

    pub fn is_guessed(&self, mapping: Id) -> bool {
        self.guessed.contains(&mapping)
    }

    pub fn sweep(&mut self, is_alive: impl Fn(Id) -> bool) {
        self.queues.retain(|&mapping, _| is_alive(mapping));
        self.guessed.retain(|&mapping| is_alive(mapping));
        self.recent.retain(|unmapped| is_alive(unmapped.by));
    }
}

impl Process {
    pub(super) fn address_of(&self, mapping: Id) -> Option<u64> {
        match self.names.get(mapping)?.address {
            Some(Address::Word(address)) => Some(address),
            _ => None,
        }
    }

    /// Remembers an unmap, or warns of a transfer through a pointer that one has taken back.
    pub(super) fn follow_unmaps(&mut self, line: usize, call: &Call) {
        if let Some(mapping) = call.object(Param::Mapping) {
            if let Some(unmapped) = self.unmapped_by(call, mapping) {
                self.unmaps.recent.truncate(REMEMBERED - 1);
                self.unmaps.recent.push_front(unmapped);
            }
        } else if !self.unmaps.recent.is_empty()
            && call.get(Param::HostBytes).or(call.get(Param::HostTargetBytes)).is_some()
            && let Some(unmap) = self.unmap_before(call)
            && let Some(breach) =
                self.state().blame_stale_pointer(self.states.semantics(), call, unmap)
        {
            self.add_finding(&breach, Occasion::at(line), Some(Doubt::AddressReused));
        }
    }

    fn unmapped_by(&self, unmap: &Call, mapping: Id) -> Option<Unmapped> {
        let state = self.state();
        let Claim { memory, extent, .. } = *state.claims_of(unmap).first()?;
        // An object that is made from the host's memory is mapped in place, and that memory stays.
        state.memory(extent.space)?;
        // The trace does not give the pitch of a mapped image.
        let is_image = state.kind(memory) == Some(Kind::Image);
        let size = if is_image { 1 } else { extent.bytes.end() - extent.bytes.start };
        Some(Unmapped {
            by: unmap.id,
            memory,
            addresses: Region::run(self.address_of(mapping)?, size),
        })
    }

    fn unmap_before(&self, transfer: &Call) -> Option<Id> {
        let is_plain =
            |claim: &Claim| claim.via == Via::HostPointer && claim.memory == Id::ADDRESS_SPACE;
        self.state().claims_of(transfer).into_iter().filter(is_plain).find_map(|claim| {
            let pointer = Region::run(claim.extent.bytes.start, 1);
            let unmapped = self.unmaps.recent.iter().find(|old| old.addresses.overlaps(pointer))?;
            self.state().is_valid(unmapped.memory).then_some(unmapped.by)
        })
    }
}
