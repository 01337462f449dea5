//! The table of open objects, and of which uses which.
//!
//! The high half of a handle numbers an object and is never used again. The low half is zero, or
//! numbers an operation of that endpoint, so that operations need no table.

use super::Fallible;
use super::address_vector::AddressVector;
use super::counter::Counter;
use super::endpoint::{Endpoint, Progress};
use super::queue::Queue;
use crate::{Primitives, RawHandle};
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_api::Code;

const STRIDE: RawHandle = 1 << 32;

pub fn endpoint_of(operation: RawHandle) -> RawHandle {
    operation - operation % STRIDE
}

pub enum Fid<P: Primitives> {
    Fabric,
    Domain(Progress),
    AddressVector(Arc<AddressVector<P>>),
    Queue(Arc<Queue<P>>),
    Counter(Arc<Counter<P>>),
    Endpoint(Arc<Endpoint<P>>),
}

pub struct Entry<P: Primitives> {
    pub fid: Fid<P>,
    /// What it was opened on.
    pub parent: Option<RawHandle>,
    /// What has been bound to it.
    bound: Vec<RawHandle>,
    /// How many open objects have it as their parent, or have it bound.
    pub users: usize,
}

pub struct Fids<P: Primitives> {
    open: BTreeMap<RawHandle, Entry<P>>,
    /// The queue of each bare endpoint, which can still be read once that is closed.
    pub hidden_queues: BTreeMap<RawHandle, Arc<Queue<P>>>,
    pub hidden_counters: BTreeMap<RawHandle, Arc<Counter<P>>>,
    newest: RawHandle,
}

impl<P: Primitives> Default for Fids<P> {
    fn default() -> Self {
        let (open, hidden_queues, hidden_counters, newest) = Default::default();
        Fids { open, hidden_queues, hidden_counters, newest }
    }
}

impl<P: Primitives> Fids<P> {
    pub fn next_handle(&self) -> RawHandle {
        self.newest + STRIDE
    }

    pub fn take_handle(&mut self) -> RawHandle {
        self.newest = self.next_handle();
        self.newest
    }

    pub fn add(&mut self, fid: Fid<P>, parent: Option<RawHandle>) -> RawHandle {
        self.take_handle();
        self.count_users(parent, 1);
        self.open.insert(self.newest, Entry { fid, parent, bound: Vec::new(), users: 0 });
        self.newest
    }

    pub fn note_binding(&mut self, endpoint: RawHandle, resource: RawHandle) {
        self.open.entry(endpoint).and_modify(|entry| entry.bound.push(resource));
        self.count_users([resource], 1);
    }

    pub fn remove(&mut self, handle: RawHandle) -> Option<Fid<P>> {
        let Entry { fid, parent, bound, .. } = self.open.remove(&handle)?;
        self.count_users(bound.into_iter().chain(parent), -1);
        Some(fid)
    }

    fn count_users(&mut self, used: impl IntoIterator<Item = RawHandle>, change: isize) {
        for handle in used {
            self.open
                .entry(handle)
                .and_modify(|entry| entry.users = entry.users.saturating_add_signed(change));
        }
    }

    pub fn get(&self, handle: RawHandle) -> Fallible<&Entry<P>> {
        self.open.get(&handle).ok_or(Code::FI_EINVAL)
    }

    /// The kind of progress that a domain gives its endpoints.
    pub fn domain(&self, handle: RawHandle) -> Fallible<Progress> {
        let Fid::Domain(progress) = self.get(handle)?.fid else { return Err(Code::FI_EINVAL) };
        Ok(progress)
    }

    pub fn endpoint(&self, handle: RawHandle) -> Fallible<Arc<Endpoint<P>>> {
        let Fid::Endpoint(endpoint) = &self.get(handle)?.fid else { return Err(Code::FI_EINVAL) };
        Ok(endpoint.clone())
    }

    pub fn queue(&self, handle: RawHandle) -> Fallible<Arc<Queue<P>>> {
        match self.open.get(&handle) {
            Some(Entry { fid: Fid::Queue(queue), .. }) => Ok(queue.clone()),
            _ => self.hidden_queues.get(&handle).cloned().ok_or(Code::FI_EINVAL),
        }
    }

    pub fn counter(&self, handle: RawHandle) -> Fallible<Arc<Counter<P>>> {
        match self.open.get(&handle) {
            Some(Entry { fid: Fid::Counter(counter), .. }) => Ok(counter.clone()),
            _ => self.hidden_counters.get(&handle).cloned().ok_or(Code::FI_EINVAL),
        }
    }

    pub fn tear_down(self) {
        self.open.into_values().for_each(|entry| entry.fid.tear_down());
        self.hidden_queues.values().for_each(|queue| queue.close());
        self.hidden_counters.values().for_each(|counter| counter.close());
    }
}

impl<P: Primitives> Fid<P> {
    /// Lets go of all that it holds, and tells nobody.
    pub fn tear_down(&self) {
        match self {
            Fid::Fabric | Fid::Domain(_) => {}
            Fid::AddressVector(peers) => peers.clear(),
            Fid::Queue(queue) => queue.close(),
            Fid::Counter(counter) => counter.close(),
            Fid::Endpoint(endpoint) => drop(endpoint.close()),
        }
    }
}
