//! The sizes and offsets that a scenario leaves out.
//!
//! Each command gets bytes of its own in every buffer, and sub-buffers do not overlap. So no copy
//! overlaps itself, nothing writes under a mapping, and no two mappings share an address.
//!
//! A buffer is a row of equal parts: one for its own commands and one for each sub-buffer. A part
//! starts with the bytes that the scenario can name, if it names any. Then come the commands' slots,
//! and the room that long commands share.

use crate::origins::maker;
use std::collections::HashMap;
use std::ops::Range;
use tenure_api::c::Role;
use tenure_api::{Function, Param, Region};
use tenure_scenario::{Scenario, Site};

/// What a long command moves.
const LONG: usize = 16 << 20;
const SLOT: usize = 128;
pub(crate) const PIXEL: usize = 4;
/// A multiple of any device's alignment for sub-buffers.
pub(crate) const PAGE: usize = 4096;

/// The width and height of an image.
pub(crate) const IMAGE_SIDE: usize = 64;

pub struct Layout {
    /// For each site, its first slot if it is a command and its part if it makes a sub-buffer.
    places: Vec<usize>,
    /// For each site, whether it is given an image for a buffer.
    misfits: Vec<bool>,
    slots_size: usize,
    part_size: usize,
    parts: usize,
}

impl Layout {
    pub fn of(scenario: &Scenario) -> Layout {
        let names_bytes =
            |site: &Site| site.call.get(Param::Bytes).or(site.call.get(Param::Host)).is_some();
        let named =
            usize::from(scenario.sites.iter().any(names_bytes)) * Region::NAMED_BYTES as usize;
        let mut slots = named / SLOT + usize::from(scenario.sites.iter().any(maps_svm));
        let mut long_room = 0;
        let mut sub_buffers: HashMap<usize, usize> = HashMap::new();
        let mut place = |site: &Site| {
            if maps_svm(site) {
                return named / SLOT;
            }
            let regions = regions(site);
            if site.call.flag(Param::Long) {
                long_room = long_room.max(regions * LONG);
            }
            slots += regions;
            if site.call.function != Function::CreateSubBuffer {
                return slots - regions;
            }
            // Any other parent is to be refused, and not for a region that is out of bounds.
            let parent = maker(scenario, site, Param::Buffer)
                .filter(|&parent| scenario.sites[parent].call.function == Function::CreateBuffer);
            parent
                .map_or(0, |parent| *sub_buffers.entry(parent).and_modify(|n| *n += 1).or_insert(1))
        };
        let places = scenario.sites.iter().map(&mut place).collect();
        let slots_size = (slots * SLOT).max(1).next_multiple_of(PAGE);
        let parts = 1 + sub_buffers.into_values().max().unwrap_or(0);
        let is_image = |index: usize| scenario.sites[index].call.function == Function::CreateImage;
        let misfits = scenario.sites.iter().map(|site| maker(scenario, site, Param::Buffer));
        let misfits = misfits.map(|maker| maker.is_some_and(is_image)).collect();
        Layout { misfits, places, slots_size, part_size: slots_size + long_room, parts }
    }

    /// The size of every buffer and SVM allocation.
    pub fn buffer_size(&self) -> usize {
        self.part_size * self.parts
    }

    pub fn sub_buffer(&self, site: usize) -> Range<usize> {
        let start = self.places[site] * self.part_size;
        start..start + self.part_size
    }

    /// The bytes that a command works on. A copy writes to as many again, right after them.
    pub fn region(&self, site: usize, long: bool) -> Range<usize> {
        // It is to be refused, and not for a region that is out of bounds.
        if self.misfits[site] {
            return 0..PIXEL;
        }
        let (start, size) =
            if long { (self.slots_size, LONG) } else { (self.places[site] * SLOT, SLOT) };
        start..start + size
    }

    /// The bytes that a run can come to hold, in buffers and on the host.
    pub fn footprint(&self, scenario: &Scenario) -> usize {
        let bytes = |site: &Site| match site.call.function {
            Function::CreateBuffer | Function::SvmAlloc | Function::Malloc => self.buffer_size(),
            _ => usize::from(site.call.flag(Param::Long)) * LONG,
        };
        scenario.sites.iter().map(bytes).sum()
    }
}

/// How many slots of its own a command needs.
fn regions(site: &Site) -> usize {
    let slots = |role| match role {
        Role::TargetOffset | Role::TargetOrigin | Role::NthPointer(_) => 2,
        Role::Size | Role::Region => 1,
        _ => 0,
    };
    site.call.function.roles().map(slots).max().unwrap_or(0)
}

/// An unmap of SVM must give the address that its map gave, so they all share the first slot.
fn maps_svm(site: &Site) -> bool {
    site.call.function.roles().any(|role| role == Role::SvmPointer(Param::Regions))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_are_apart_and_in_bounds() {
        let text = "opencl 1.2
            ctx = clCreateContext()
            queue = clCreateCommandQueue(ctx)
            whole = clCreateBuffer(ctx)
            left = clCreateSubBuffer(whole)
            parent = clGetMemObjectInfo(left, CL_MEM_ASSOCIATED_MEMOBJECT)
            right = clCreateSubBuffer(parent)
            clEnqueueCopyBuffer(queue, left, right, long: true)
            clEnqueueWriteBuffer(queue, left)";
        let layout = Layout::of(&tenure_scenario::parse(text).unwrap());
        let (left, right) = (layout.sub_buffer(3), layout.sub_buffer(5));
        assert_eq!(
            (left.start, left.end, right.end),
            (left.len(), right.start, layout.buffer_size())
        );
        assert_eq!(layout.region(6, true).end + LONG, left.len());
        assert_eq!(layout.region(6, false).end + SLOT, layout.region(7, false).start);
    }
}
