//! The bytes that are mapped for writing, of which no two mappings may share any.

use super::context::Lists;
use super::decisions::Decisions;
use super::object::{Object, Ref};
use super::request::Request;
use crate::{Primitives, RawHandle};
use tenure_api::c::Access;
use tenure_api::{Code, Param, Region};

/// Some bytes of the outermost object or allocation that a view rests on.
pub type Written = (RawHandle, Region);

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    /// Lists a new mapping if it is for writing. The unmap takes it off again.
    pub fn list_mapping(&self, lists: &mut Lists<P>, mapping: &Ref<P>) -> Result<(), Code> {
        let bytes = self.call.region(Param::Bytes);
        let Some(bytes) = bytes.filter(|_| self.call.access() == Some(Access::Write)) else {
            return Ok(());
        };
        let views = std::iter::successors(mapping.parent.as_deref(), |view| view.parent.as_deref());
        let start = views.clone().map(|view: &Object<P>| view.origin).fold(0, u64::saturating_add);
        let owner = views.last();
        let (owner, bytes) = (owner.map_or(0, |owner| owner.handle), bytes.shifted(start));
        let overlaps = |&(other, theirs): &Written| {
            other == owner && self.driver.decisions.write_maps_clash(theirs, bytes)
        };
        if lists.write_maps.values().any(overlaps) {
            return Err(Code::INVALID_OPERATION);
        }
        lists.write_maps.insert(mapping.handle, (owner, bytes));
        Ok(())
    }
}
