//! Turns the regions at the end of a call's entry into arguments. One in the program's memory is
//! given from the start of the allocation or the mapping that it lies in, if it does.

use crate::calls::Lost;
use crate::svm::Allocations;
use std::collections::BTreeMap;
use tenure_layer::wire::{Body, Field};
use tenure_model::c::{Operand, Role};
use tenure_model::{Function, Kind, Param};

/// The buffers' mapped pointers, each with its end and how many maps have returned it.
#[derive(Default)]
pub(crate) struct Mappings(BTreeMap<u64, (u64, u32)>);

impl Mappings {
    pub fn map(&mut self, start: u64, size: u64) {
        let (end, count) = self.0.entry(start).or_default();
        (*end, *count) = (start.saturating_add(size).max(*end), *count + 1);
    }

    pub fn unmap(&mut self, start: u64) {
        if let Some((end, count @ 2..)) = self.0.remove(&start) {
            self.0.insert(start, (end, count - 1));
        }
    }

    /// The start of the mapping that an address lies in, unless it could be one of several.
    fn around(&self, address: u64) -> Option<u64> {
        let nearest = self.0.range(..=address).rev().take(2);
        let mut around = nearest.filter(|&(_, &(end, _))| address < end);
        let (&start, &(_, count)) = around.next()?;
        (count == 1 && around.next().is_none()).then_some(start)
    }
}

pub(crate) struct Regions<'a> {
    pub function: Function,
    pub operands: &'a [Operand],
    pub svm: &'a Allocations,
    pub mappings: &'a Mappings,
}

impl Regions<'_> {
    #[inline]
    pub fn read(&self, mut body: Body, args: &mut Vec<(Param, u64)>) -> Result<(), Lost> {
        while let Some(field) = body.word() {
            let field = Field::ALL.get(field as usize).ok_or(Lost::Malformed)?;
            let Some(Ok([start, rest @ ..])) = body.list() else { return Err(Lost::Malformed) };
            let place = match field {
                Field::First | Field::Second => {
                    let operand = self.operands.get(*field as usize).ok_or(Lost::Malformed)?;
                    self.place(*operand, *start, args)
                }
                Field::Object => Some((Param::Bytes, 0)),
                Field::Host => {
                    let is_buffer = self.function.makes() == Some(Kind::Buffer);
                    Some((
                        Param::HostBytes,
                        self.svm.live(*start).filter(|_| is_buffer).unwrap_or(0),
                    ))
                }
                Field::Loan => Some((Param::Loan, 0)),
            };
            if let Some((param, base)) = place {
                args.push((param, start - base));
                args.extend(rest.iter().map(|&word| (param, word)));
            }
        }
        Ok(())
    }

    /// The parameter for an operand's bytes, and the address from which they count.
    #[inline]
    fn place(
        &self,
        operand: Operand,
        start: u64,
        args: &mut Vec<(Param, u64)>,
    ) -> Option<(Param, u64)> {
        if matches!(operand.role, Role::Handle(_) | Role::NthImage(_)) {
            return Some((operand.bytes, 0));
        }
        match (operand.role, self.svm.live(start), operand.host_bytes()) {
            (Role::SvmPointer(_), allocation, _) => Some((operand.bytes, allocation?)),
            (Role::NthPointer(_), Some(allocation), _) => Some((operand.bytes, allocation)),
            (_, _, Param::HostTargetBytes) => Some((Param::HostTargetBytes, 0)),
            (_, allocation, param) => {
                let base = allocation.or_else(|| self.mappings.around(start));
                args.extend(base.map(|base| (Param::Host, base)));
                Some((param, base.unwrap_or(0)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_mapping_only_while_there_is_just_one() {
        let mut mappings = Mappings::default();
        mappings.map(100, 50);
        assert_eq!((mappings.around(149), mappings.around(150)), (Some(100), None));
        mappings.map(120, 10);
        assert_eq!((mappings.around(125), mappings.around(140)), (None, Some(100)));
        mappings.map(100, 50);
        assert_eq!(mappings.around(110), None);
        mappings.unmap(100);
        assert_eq!(mappings.around(110), Some(100));
    }
}
