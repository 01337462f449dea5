//! Memory objects that are made from the application's memory. A driver may keep a copy of each, so
//! two on the same bytes need not see each other's writes, whatever order their commands have.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(super) fn check_sole_wrapper(&mut self, claim: Claim) {
        let Some((id, usage)) = self.usage_after(claim) else { return };
        // Images may lie in each other's padding, and the standard speaks only of buffers.
        let is_buffer = |&id: &Id| self.kind(id) == Some(Kind::Buffer) && self.is_valid(id);
        let others = self.memory(id).into_iter().flat_map(|own| self.wrappers_on(own.extent));
        let clashes =
            others.filter(|(other, _)| *other != id && is_buffer(other) && is_buffer(&id));
        let weigh = |(other, theirs): (Id, Usage)| {
            (usage.written.min(theirs.used).max(theirs.written.min(usage.used)), other)
        };
        let clash = clashes.map(weigh).max().filter(|&(evidence, _)| evidence > Evidence::None);
        forbid!(self, Rule::HostOneBuffer, (evidence, other) = clash => id.max(other),
            seen: "commands use both {id} and {other}, which share host memory, and one of them writes",
            allowed: "one buffer for that memory, with sub-buffers if need be",
            presuming: (evidence == Evidence::Presumed).then_some(Presumption::KernelTouchesAll));
    }
}

impl State {
    /// The wrapper that a claim is on, with its usage from then on, if the claim adds to that.
    fn usage_after(&self, claim: Claim) -> Option<(Id, Usage)> {
        if claim.via == Via::HostPointer || self.opencl.wrappers.is_empty() {
            return None;
        }
        let mut views = self.lineage(claim.memory).take_while(|&id| self.memory(id).is_some());
        let (id, before) = views.find_map(|id| Some((id, self.memory(id)?.wrapper?)))?;
        let evidence = claim.presumption().map_or(Evidence::Certain, |_| Evidence::Presumed);
        let written = if claim.writes { evidence } else { Evidence::None };
        let after = Usage { used: before.used.max(evidence), written: before.written.max(written) };
        (after != before).then_some((id, after))
    }

    pub(super) fn note_usage(&mut self, claim: Claim) {
        if let Some((id, usage)) = self.usage_after(claim)
            && let Some(memory) = self.memory_mut(id)
        {
            memory.wrapper = Some(usage);
        }
    }

    fn wrappers_on(&self, extent: Extent) -> impl Iterator<Item = (Id, Usage)> {
        let all = self.opencl.wrappers.get(&extent.space).into_iter();
        let ids = all.flat_map(move |all| all.overlapping(extent.bytes));
        ids.filter_map(|&id| Some((id, self.memory(id)?.wrapper?)))
    }

    /// Whether the driver may have a newer copy of these bytes, which it can write back at any time.
    pub fn is_under_written_wrapper(&self, extent: Extent) -> bool {
        self.wrappers_on(extent).any(|(_, usage)| usage.written > Evidence::None)
    }

    pub(super) fn list_wrapper(&mut self, id: Id, object: &Object) {
        if let Detail::Memory(Memory { extent, wrapper: Some(_), .. }) = object.detail {
            let mut all = self.opencl.wrappers.remove(&extent.space).unwrap_or_default();
            all.insert(extent.bytes, id, id);
            self.opencl.wrappers.insert(extent.space, all);
        }
    }

    pub(super) fn unlist_wrapper(&mut self, id: Id, object: &Object) {
        if let Detail::Memory(Memory { extent, wrapper: Some(_), .. }) = object.detail
            && let Some(mut all) = self.opencl.wrappers.remove(&extent.space)
            && all.len() > 1
        {
            all.remove(extent.bytes, id);
            self.opencl.wrappers.insert(extent.space, all);
        }
    }
}
