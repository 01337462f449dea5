//! The messages that wait in one mailbox.

use super::lanes::Lanes;
use super::matching::Offer;
use crate::Id;
use std::hash::{Hash, Hasher};

/// Either all the messages are in one line, or each sender has a line of its own.
#[derive(Clone, Debug, Default)]
pub struct Offers(Lanes<Option<Id>, Offer>);

impl Offers {
    /// Puts a message behind all the others.
    pub fn push(&mut self, offer: Offer) {
        self.0.push(None, offer.id, offer);
    }

    /// Puts a message behind those of its sender, and keeps no order between senders.
    pub fn push_by_sender(&mut self, offer: Offer) {
        self.0.push(Some(offer.from), offer.id, offer);
    }

    pub fn get(&self, id: Id) -> Option<Offer> {
        self.0.get(id)
    }

    pub fn remove(&mut self, id: Id) {
        self.0.remove(id);
    }

    /// Line by line, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Offer> {
        self.0.all().map(|(_, &offer)| offer)
    }

    /// The senders that have a line.
    pub fn senders(&self) -> impl Iterator<Item = Id> {
        self.0.occupied().flatten()
    }

    /// A sender's line, oldest first.
    pub fn sent_by(&self, sender: Id) -> impl Iterator<Item = Offer> {
        self.0.lane(Some(sender)).map(|(_, &offer)| offer)
    }
}

impl PartialEq for Offers {
    fn eq(&self, other: &Offers) -> bool {
        self.0.is_plainly_equal(&other.0).unwrap_or_else(|| self.iter().eq(other.iter()))
    }
}

impl Eq for Offers {}

impl Hash for Offers {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.0.len());
        self.iter().for_each(|offer| offer.hash(hasher));
    }
}
