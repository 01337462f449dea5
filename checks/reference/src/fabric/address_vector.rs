//! The peers that an endpoint can name. A peer's address is its handle.

use super::endpoint::Endpoint;
use crate::{Mutex, Primitives, RawHandle};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The source of a message whose sender is not in the vector.
pub const ADDR_NOTAVAIL: RawHandle = 0;

/// An address outlives its endpoint, as it does on a network.
pub struct AddressVector<P: Primitives>(P::Mutex<BTreeMap<RawHandle, Arc<Endpoint<P>>>>);

impl<P: Primitives> AddressVector<P> {
    pub fn new() -> Arc<Self> {
        Arc::new(AddressVector(Mutex::new(BTreeMap::new())))
    }

    pub fn insert(&self, peer: &Arc<Endpoint<P>>) {
        self.0.lock().insert(peer.address, peer.clone());
    }

    pub fn find(&self, address: RawHandle) -> Option<Arc<Endpoint<P>>> {
        self.0.lock().get(&address).cloned()
    }

    pub fn first(&self) -> Option<RawHandle> {
        self.0.lock().keys().next().copied()
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
