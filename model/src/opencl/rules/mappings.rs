//! Mapping and unmapping. An object is mapped from when its map could begin until its unmap has ended.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(super) fn check_mapping(&mut self, call: &Call) {
        let Some(&pointer) = call.handles(Param::Mapping).first() else { return };
        let is_mapping = |&id: &Id| self.is_valid(id) && self.kind(id) == Some(Kind::Mapping);
        let mapped = pointer.id().filter(is_mapping).and_then(|id| self.parent(id));
        let wrong = mapped.is_none() || mapped != call.object(Param::Memory);
        self.refuse_if(wrong, Code::INVALID_VALUE, Rule::UnmapNeedsMapping);

        if let Some(map) = pointer.id().filter(|_| !wrong).and_then(Id::call_number).map(Id::nth) {
            require!(self, Rule::UnmapAfterMap, map, self.has_ended(map),
                seen: "{pointer} was passed to an unmap before its map was known to have ended",
                allowed: "waiting for the map first");
        }
    }

    pub(super) fn check_svm_unmap(&mut self, call: &Call) {
        if call.function == Function::EnqueueSvmUnmap
            && call.get(Param::Bytes).is_some()
            && let Some(id) = call.object(Param::Regions)
            && self.svm(id).is_some_and(|svm| !svm.is_fine_grained)
        {
            require!(self, Rule::SvmUnmapNeedsMap, id, self.map_undone_by(call).is_some(),
                seen: "{id} was unmapped at an address where it was not mapped",
                allowed: "the address that was given to clEnqueueSVMMap, once for each map");
        }
    }

    pub(super) fn check_sole_write_map(&mut self, call: &Call) {
        let is_second = self.overlapped_write_map(call).is_some();
        self.refuse_if(is_second, Code::INVALID_OPERATION, Rule::MapOverlapIsRefused);
    }

    pub(super) fn check_not_mapped(&mut self, clash: Option<(Claim, Claim)>) {
        let words = |(own, map): (Claim, Claim)| {
            let purpose = if map.writes { "writing" } else { "reading" };
            (own.by, own.verb(), own.memory, map.by, map.memory, purpose, own.presumption())
        };
        forbid!(self, Rule::UnmapBeforeUse,
            (command, does, memory, map, mapped, purpose, presumption) = clash.map(words) => mapped,
            seen: "{command} {does} {memory} while {map} has {mapped} mapped for {purpose}",
            allowed: "an unmap that ends before {command} begins",
            presuming: presumption);
    }
}

impl Machine<'_> {
    /// Adds the other party to the breach of a driver that has not refused a map.
    pub(super) fn name_overlapped_map(&mut self, call: &Call) {
        if let Some(map) = self.overlapped_write_map(call)
            && let [breach @ Breach { rule: Rule::MapOverlapIsRefused, .. }] =
                &mut self.report.breaches[..]
        {
            breach.seen += &format!(", for bytes that {map} has mapped for writing");
        }
    }
}

impl State {
    /// A claim of the command's, and a map that stands against it. Mapping a part of an object maps
    /// all of it, and what it is made from. Its other views count only where they overlap that part.
    pub(super) fn map_against(&self, command: &Command) -> Option<(Claim, Claim)> {
        let is_use =
            |claim: &&Claim| !matches!(claim.via, Via::HostPointer | Via::Map | Via::Unmap(_));
        let against = |&own: &Claim| {
            let reaches = |map: &Claim| {
                self.lineage(map.memory).any(|id| id == own.memory)
                    || self.svm(map.memory).is_some()
                    || self.extent(own.memory).is_some_and(|view| view.overlaps(map.extent))
            };
            let mut maps = self.opencl.mapped.under(self.outermost(own.memory)).map(|(_, map)| map);
            maps.find(|map| (map.writes || own.writes) && reaches(map)).map(|&map| (own, map))
        };
        let claims = command.claims.iter().filter(|_| !self.opencl.mapped.is_empty());
        claims.filter(is_use).find_map(against)
    }

    /// A mapping for writing that a new one would overlap, and that no unmap has been given.
    fn overlapped_write_map(&self, call: &Call) -> Option<Id> {
        let is_for_writing = call.function.maps() && call.access() == Some(c::Access::Write);
        let own = *is_for_writing.then(|| self.claims_of(call))?.first()?;
        let mut maps = self.opencl.mapped.under(self.outermost(own.memory));
        let overlaps = |map: &Claim| map.writes && map.extent.overlaps(own.extent);
        maps.find(|&(id, map)| overlaps(map) && self.is_valid(id.mapping())).map(|(id, _)| id)
    }

    /// Whether the order in which two calls take effect can decide that a map is refused.
    pub fn may_refuse(&self, one: &Call, other: &Call) -> bool {
        let calls = [one, other];
        calls.iter().any(|call| call.access() == Some(c::Access::Write))
            && calls.iter().all(|call| call.function.maps() || call.function.has(Effect::Unmaps))
            && self.may_contend(one, other)
    }

    /// The claim of the map that an unmap undoes.
    pub(super) fn map_undone_by(&self, call: &Call) -> Option<Claim> {
        if call.function == Function::EnqueueSvmUnmap {
            let start = call.region(Param::Bytes)?.start;
            let maps = &self.svm(call.object(Param::Regions)?)?.maps;
            return maps.iter().rfind(|map| map.extent.bytes.start == start).copied();
        }
        match self.object(call.object(Param::Mapping)?)?.detail {
            Detail::Mapping(map) => Some(map),
            _ => None,
        }
    }

    /// Hands out or takes back the mapped pointer, at the enqueue.
    pub(super) fn map_or_unmap(&mut self, call: &Call, queue: Id, claim: Option<Claim>) {
        if let Some(mapping) = call.product() {
            let memory = call.object(Param::Buffer).or(call.object(Param::Image));
            let detail = claim.map_or(Detail::None, Detail::Mapping);
            self.add(mapping, Object::new(Kind::Mapping, self.context_of(queue), memory, detail));
        } else if let Some(mapping) = call.object(Param::Mapping) {
            self.disown(mapping);
        } else if let Some(claim @ Claim { via: Via::Map | Via::Unmap(_), .. }) = claim
            && let Some(svm) = self.svm_mut(claim.memory)
        {
            svm.maps.retain(|map| claim.via != Via::Unmap(map.by));
            svm.maps.extend((claim.via == Via::Map).then_some(claim));
        }
    }

    /// Once an unmap is free, its own claim stands for the mapping.
    pub(super) fn note_map_or_unmap(&mut self, claim: Claim) {
        match claim.via {
            Via::Map if claim.memory != claim.by.mapping() => {
                let object = self.outermost(claim.memory);
                self.opencl.mapped.insert((object, claim.by), claim);
            }
            Via::Unmap(map) => {
                let object = self.outermost(claim.memory);
                self.opencl.mapped.remove(&(object, map));
            }
            _ => {}
        }
    }

    /// Forgets the maps of an allocation or a mapping that is being deleted.
    pub(super) fn forget_maps(&mut self, id: Id, object: &Object) {
        let maps: Vec<(Id, Id)> = match object.detail {
            Detail::Mapping(map) => vec![(self.outermost(map.memory), map.by)],
            Detail::Svm(_) => self.opencl.mapped.partners(id).map(|map| (id, map)).collect(),
            _ => return,
        };
        maps.iter().for_each(|key| _ = self.opencl.mapped.remove(key));
    }

    /// The memory object or SVM allocation of which this is a view, or itself.
    pub(crate) fn outermost(&self, id: Id) -> Id {
        let is_mappable = |&id: &Id| self.kind(id) != Some(Kind::HostMemory);
        self.lineage(id).take_while(is_mappable).last().unwrap_or(id)
    }
}
