//! The memory that operations have borrowed from the application.

use super::state::Fabric;
use crate::core::store::Member;
use crate::{Id, Region};
use imbl::OrdMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loan {
    /// The memory that `bytes` are in.
    pub space: Id,
    pub bytes: Region,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Purpose {
    /// A send reads it.
    Source,
    /// A receive writes it.
    Destination,
    /// A multi-receive buffer writes it, and has handed back some parts.
    Shared,
    Context,
}

/// A purpose, the number of bits in the loan's width, its start, and its borrower. Within one class
/// of widths, a loan that reaches an address must start shortly before it.
type Key = (Purpose, u32, u64, Id);

/// The loans in one piece of memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lent(OrdMap<Key, Region>);

impl Member for Lent {}
impl Member for Vec<Loan> {}

impl Loan {
    fn key(self, borrower: Id) -> Key {
        (self.purpose, u64::BITS - self.bytes.width.leading_zeros(), self.bytes.start, borrower)
    }
}

impl Lent {
    fn borrowers(&self, purpose: Purpose, bytes: Region) -> impl Iterator<Item = Id> {
        let first_of = move |class, start| (purpose, class, start, Id::FIRST_DEVICE);
        let class_from = move |class| {
            let (&(found, class, ..), _) = self.0.get_next(&first_of(class, 0))?;
            (found == purpose).then_some(class)
        };
        let classes = std::iter::successors(class_from(0), move |class| class_from(class + 1));
        let near = classes.flat_map(move |class| {
            let earliest = bytes.start.saturating_sub(1u64.checked_shl(class).unwrap_or(u64::MAX));
            self.0.range(first_of(class, earliest)..first_of(class, bytes.end()))
        });
        near.filter(move |(_, lent)| lent.overlaps(bytes)).map(|(key, _)| key.3)
    }
}

impl Fabric {
    /// The operations that have borrowed some of the same bytes for the same purpose.
    pub fn borrowers(&self, Loan { space, bytes, purpose }: Loan) -> impl Iterator<Item = Id> {
        self.lent.get(&space).into_iter().flat_map(move |lent| lent.borrowers(purpose, bytes))
    }

    pub(crate) fn lend(&mut self, endpoint: Id, borrower: Id, loans: Vec<Loan>) {
        for loan in &loans {
            let mut lent = self.lent.remove(&loan.space).unwrap_or_default();
            lent.0.insert(loan.key(borrower), loan.bytes);
            self.lent.insert(loan.space, lent);
        }
        if !loans.is_empty() {
            self.loans.insert((endpoint, borrower), loans);
        }
    }

    /// Ends an operation's loans, and gives them.
    pub(crate) fn take_back(&mut self, endpoint: Id, borrower: Id) -> Vec<Loan> {
        let Some(loans) = self.loans.remove(&(endpoint, borrower)) else { return Vec::new() };
        self.unconfirmed.remove(&(endpoint, borrower));
        for loan in &loans {
            let Some(mut lent) = self.lent.remove(&loan.space) else { continue };
            lent.0.remove(&loan.key(borrower));
            if !lent.0.is_empty() {
                self.lent.insert(loan.space, lent);
            }
        }
        loans
    }
}
