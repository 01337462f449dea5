//! Turns the regions at the end of a call's entry into arguments. One in the program's memory is
//! given from the start of the allocation or the mapping that it lies in, if it does.

use crate::calls::Lost;
use crate::svm::Allocations;
use std::collections::BTreeMap;
use tenure_layer::wire::{Body, Field};
use tenure_model::c::{Operand, Role};
use tenure_model::{Function, Kind, Param, Region};

/// How many of the mappings that start below an address are searched for it.
const NEAREST: usize = 8;

/// The mapped pointers, each with its addresses and how many maps have returned it.
#[derive(Default)]
pub(crate) struct Mappings(BTreeMap<u64, (Region, u32)>);

#[derive(Debug, PartialEq, Eq)]
enum Around {
    Nothing,
    /// The mapping that starts here.
    One(u64),
    Several,
}

impl Mappings {
    pub fn map(&mut self, new: Region) {
        let (addresses, count) = self.0.entry(new.start).or_insert((new, 0));
        *addresses = std::cmp::max_by_key(*addresses, new, |region| region.end());
        *count += 1;
    }

    pub fn unmap(&mut self, start: u64) {
        if let Some((addresses, count @ 2..)) = self.0.remove(&start) {
            self.0.insert(start, (addresses, count - 1));
        }
    }

    fn around(&self, address: u64) -> Around {
        let nearest = self.0.range(..=address).rev().take(NEAREST).map(|(_, mapping)| mapping);
        let mut around =
            nearest.filter(|(addresses, _)| addresses.overlaps(Region::run(address, 1)));
        match (around.next(), around.next()) {
            (None, _) => Around::Nothing,
            (Some((addresses, 1)), None) => Around::One(addresses.start),
            _ => Around::Several,
        }
    }
}

/// The addresses of a mapped image, from the field at the end of its map's return.
pub(crate) fn mapped_image(mut field: Body) -> Option<Region> {
    field.word()?;
    Region::from_numbers(field.list()?.ok()?)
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
        // A look at memory proves nothing unless the judge knows whose that memory is.
        let mut is_placed = true;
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
                    let allocation = self.svm.live(*start);
                    is_placed = match allocation {
                        Some(_) => is_buffer,
                        None => self.mappings.around(*start) == Around::Nothing,
                    };
                    Some((Param::HostBytes, allocation.filter(|_| is_buffer).unwrap_or(0)))
                }
                Field::Loan => is_placed.then_some((Param::Loan, 0)),
            };
            is_placed &= place.is_some();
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
            (_, allocation, param) => {
                match allocation.map_or_else(|| self.mappings.around(start), Around::One) {
                    Around::Nothing => Some((param, 0)),
                    Around::One(base) if param == Param::HostBytes => {
                        args.push((Param::Host, base));
                        Some((param, base))
                    }
                    _ => None,
                }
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
        mappings.map(Region::run(100, 50));
        assert_eq!([149, 150].map(|at| mappings.around(at)), [Around::One(100), Around::Nothing]);
        mappings.map(Region::run(120, 10));
        assert_eq!([125, 140].map(|at| mappings.around(at)), [Around::Several, Around::One(100)]);
        mappings.map(Region::run(100, 50));
        assert_eq!(mappings.around(110), Around::Several);
        mappings.unmap(100);
        assert_eq!(mappings.around(110), Around::One(100));
    }
}
