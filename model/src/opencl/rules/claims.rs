//! Which bytes a command reads and writes. The rules about them are in `races.rs`, `mappings.rs`,
//! `host_memory.rs` and `wrappers.rs`.
//!
//! A call that names no bytes claims none: in a scenario it gets bytes of its own.

use crate::c::{Access, Operand, Role};
use crate::opencl::*;
use crate::*;

/// In the tables of claims, the queue of a command that is held back.
pub(super) const NO_QUEUE: Id = Id::NOTHING;

impl State {
    /// Where the bytes of a memory object, an allocation or a mapping lie.
    pub fn extent(&self, id: Id) -> Option<Extent> {
        let whole = Extent { space: id, bytes: Region::WHOLE };
        let Some(object) = self.object(id) else {
            return (id == Id::ADDRESS_SPACE).then_some(whole);
        };
        match &object.detail {
            Detail::Memory(memory) => Some(memory.extent),
            _ => {
                matches!(object.kind, Kind::Svm | Kind::HostMemory | Kind::Mapping).then_some(whole)
            }
        }
    }

    /// What a new buffer or image is made of. `parent` is what it is made from, if anything.
    pub(crate) fn new_memory(&self, call: &Call, parent: Option<Id>) -> Detail {
        // A sub-buffer that names no bytes lies where no other does.
        let unnamed = match call.function.makes() {
            Some(Kind::SubBuffer) => {
                Region::run((call.id.call_number().unwrap_or(0) + 1) << 32, 1 << 32)
            }
            _ => Region::WHOLE,
        };
        let given = call.region(Param::HostBytes).or(call.region(Param::Bytes));
        let Some(bytes) = given.or((!call.has_unknown_arguments).then_some(unnamed)) else {
            return Detail::None;
        };
        let has_address = call.get(Param::HostBytes).is_some() && call.get(Param::Host).is_none();
        let source = parent.or(has_address.then_some(Id::ADDRESS_SPACE));
        let extent = match source {
            Some(source) => self.extent(source).map(|whole| whole.part(bytes)),
            None => Some(Extent { space: call.id, bytes }),
        };
        let outer = source.and_then(|id| self.memory(id));
        let is_read_only =
            call.access() == Some(Access::Read) || outer.is_some_and(|outer| outer.is_read_only);
        let wrapper = (source.is_some() && outer.is_none()).then(Usage::default);
        extent
            .map_or(Detail::None, |extent| Detail::Memory(Memory { extent, is_read_only, wrapper }))
    }

    /// The claims of the command that a call would enqueue.
    pub fn claims_of(&self, call: &Call) -> Vec<Claim> {
        if call.function.has(Effect::Launches) {
            return self.claims_of_launch(call);
        }
        if call.function == Function::EnqueueNativeKernel && call.has_unknown_arguments {
            let claim = |memory| self.claim_of_kernel(call, memory, Access::Write);
            return call.ids(Param::Memories).filter_map(claim).collect();
        }
        if let Some(map) = self.map_undone_by(call) {
            let unmap = Claim { by: call.id, via: Via::Unmap(map.by), ..map };
            return [unmap].into_iter().chain(self.claim_on_pointer(unmap, map.by)).collect();
        }
        let operands = call.function.operands();
        let mut claims: Vec<_> = operands.filter_map(|operand| self.claim(call, operand)).collect();
        if call.function.maps() {
            claims.extend(claims.first().and_then(|&map| self.claim_on_pointer(map, call.id)));
        }
        claims
    }

    fn claim(&self, call: &Call, operand: Operand) -> Option<Claim> {
        let (bytes, writes) = (call.region(operand.bytes), operand.access == Access::Write);
        let (memory, bytes, via) = match (operand.role, bytes) {
            (Role::Handle(param), Some(bytes)) => (call.object(param)?, bytes, Via::Object),
            (Role::NthImage(nth), Some(bytes)) => {
                (call.handles(Param::Memories).get(nth)?.id()?, bytes, Via::Object)
            }
            (Role::SvmPointer(param), Some(bytes)) => (call.object(param)?, bytes, Via::SvmPointer),
            (Role::NthPointer(0), Some(bytes)) => {
                (call.object(Param::Regions)?, bytes, Via::SvmPointer)
            }
            (Role::NthPointer(_), Some(bytes)) => {
                (call.ids(Param::Regions).last()?, bytes, Via::SvmPointer)
            }
            (Role::Host | Role::NthPointer(_), _) => {
                let param = operand.host_bytes();
                let host = call.object(Param::Host).filter(|_| param == Param::HostBytes);
                let bytes = call.region(param).or(host.map(|_| Region::WHOLE))?;
                (host.unwrap_or(Id::ADDRESS_SPACE), bytes, Via::HostPointer)
            }
            _ => return None,
        };
        let claim =
            Claim { by: call.id, memory, extent: self.extent(memory)?.part(bytes), writes, via };
        if !call.function.roles().any(|role| role == Role::MapFlags) {
            return Some(claim);
        }
        let needs_map = self.svm(memory).is_none_or(|svm| !svm.is_fine_grained);
        let writes = call.access() == Some(Access::Write);
        needs_map.then_some(Claim { writes, via: Via::Map, ..claim })
    }

    /// A map fills the memory that it points to, and an unmap takes that away.
    fn claim_on_pointer(&self, claim: Claim, map: Id) -> Option<Claim> {
        let extent = Extent { space: map.mapping(), bytes: Region::WHOLE };
        let is_own_pointer = self.svm(claim.memory).is_none();
        is_own_pointer.then_some(Claim { memory: map.mapping(), extent, writes: true, ..claim })
    }

    fn claims_of_launch(&self, call: &Call) -> Vec<Claim> {
        let Some(kernel) = call.object(Param::Kernel).and_then(|id| self.kernel(id)) else {
            return Vec::new();
        };
        let claim = |memory, access| self.claim_of_kernel(call, memory, access);
        let claims = kernel.accesses.iter().flat_map(|&(index, access)| {
            let argument = index.and_then(|index| kernel.arguments.get(&index)?.id());
            let named = kernel.named_svm.iter().copied().filter(move |_| index.is_none());
            argument.into_iter().chain(named).filter_map(move |memory| claim(memory, access))
        });
        claims.collect()
    }

    fn claim_of_kernel(&self, call: &Call, memory: Id, access: Access) -> Option<Claim> {
        let via = if call.has_unknown_arguments { Via::PresumedArgument } else { Via::Argument };
        let is_read_only = self.memory(memory).is_some_and(|memory| memory.is_read_only);
        let writes = access == Access::Write && !is_read_only;
        Some(Claim { by: call.id, memory, extent: self.extent(memory)?, writes, via })
    }

    /// The claims of unfinished commands that exclude reading these bytes or, if `writes`, writing
    /// them. It passes over the queues that are not `wanted`.
    pub(crate) fn claims_against(
        &self,
        extent: Extent,
        writes: bool,
        wanted: impl Fn(Id) -> bool,
    ) -> impl Iterator<Item = Claim> {
        let readers = writes.then(|| self.opencl.readers.under(extent.space));
        let queues = self.opencl.writers.under(extent.space).chain(readers.into_iter().flatten());
        let queues = queues.filter(move |&(queue, _)| wanted(queue));
        queues.flat_map(move |(_, claims)| claims.overlapping(extent.bytes).copied())
    }

    /// Whether any unfinished command has a claim.
    pub(crate) fn has_claims(&self) -> bool {
        !(self.opencl.writers.is_empty() && self.opencl.readers.is_empty())
    }

    /// Enters a claim in the tables. In an in-order queue it takes the place of a like one, which
    /// cannot outlast it.
    pub(super) fn file(&mut self, claim: Claim, queue: Id) {
        let (key, tag) = ((claim.extent.space, queue), self.tag(claim, queue));
        let table = if claim.writes { &mut self.opencl.writers } else { &mut self.opencl.readers };
        if !table.contains(&key) {
            table.insert(key, ByBytes::default());
        }
        table[&key].insert(claim.extent.bytes, tag, claim);
    }

    pub(super) fn unfile(&mut self, claim: Claim, queue: Id) {
        let (key, tag) = ((claim.extent.space, queue), self.tag(claim, queue));
        let table = if claim.writes { &mut self.opencl.writers } else { &mut self.opencl.readers };
        match table.get(&key).filter(|filed| filed.get(claim.extent.bytes, tag) == Some(&claim)) {
            Some(filed) if filed.len() == 1 => drop(table.remove(&key)),
            Some(_) => table[&key].remove(claim.extent.bytes, tag),
            None => {}
        }
    }

    /// Claims on the same bytes are alike if their tags are equal.
    fn tag(&self, claim: Claim, queue: Id) -> Id {
        match claim.via {
            _ if self.queue(queue).is_none_or(|queue| !queue.in_order) => claim.by,
            Via::Map | Via::Unmap(_) => claim.by,
            Via::PresumedArgument => claim.memory,
            _ => queue,
        }
    }
}
