//! Opening, binding and closing. Each call holds the table throughout, so none sees half of another.

use super::address_vector::AddressVector;
use super::decisions::Decisions;
use super::endpoint::{Endpoint, Life, Packet, Progress};
use super::fids::Fid;
use super::queue::{Queue, Reader};
use super::{FabricReference, Fallible};
use crate::{Mutex, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Call, Code, Completion, Param};

fn progress(call: &Call<RawHandle>) -> Progress {
    match call.choice(Param::Progress) {
        Some("FI_PROGRESS_AUTO") => Progress::Automatic,
        _ => Progress::Manual,
    }
}

fn reader(call: &Call<RawHandle>) -> Reader {
    if call.flag(Param::ByHand) { Reader::Application } else { Reader::Background }
}

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    pub(super) fn open_fabric(&self) -> RawHandle {
        self.fids.lock().add(Fid::Fabric, None)
    }

    pub(super) fn open_domain(
        &self,
        fabric: RawHandle,
        call: &Call<RawHandle>,
    ) -> Fallible<RawHandle> {
        let mut fids = self.fids.lock();
        let Fid::Fabric = fids.get(fabric)?.fid else { return Err(Code::FI_EINVAL) };
        Ok(fids.add(Fid::Domain(progress(call)), Some(fabric)))
    }

    pub(super) fn open_address_vector(&self, domain: RawHandle) -> Fallible<RawHandle> {
        self.open_in(domain, Fid::AddressVector(AddressVector::new()))
    }

    pub(super) fn open_queue(
        &self,
        domain: RawHandle,
        call: &Call<RawHandle>,
    ) -> Fallible<RawHandle> {
        self.open_in(domain, Fid::Queue(Queue::new(reader(call))))
    }

    fn open_in(&self, domain: RawHandle, fid: Fid<P>) -> Fallible<RawHandle> {
        let mut fids = self.fids.lock();
        fids.domain(domain)?;
        Ok(fids.add(fid, Some(domain)))
    }

    pub(super) fn open_endpoint(&self, call: &Call<RawHandle>) -> Fallible<RawHandle> {
        let is_directed =
            call.choice(Param::Directed).map_or(self.is_reliable, |choice| choice == "true");
        let domain = call.handles(Param::Domain).first().copied();
        let mut fids = self.fids.lock();
        let address = fids.next_handle();
        let endpoint = if let Some(domain) = domain {
            let life = Life::Disabled { peers: None, queue: None };
            Endpoint::new(address, is_directed, fids.domain(domain)?, life)
        } else {
            let queue = Queue::new(reader(call));
            fids.hidden_queues.insert(address, queue.clone());
            let life = Life::enabled(self.everyone.clone(), queue);
            let endpoint = Endpoint::new(address, is_directed, progress(call), life);
            self.everyone.insert(&endpoint);
            endpoint
        };
        Ok(fids.add(Fid::Endpoint(endpoint), domain))
    }

    pub(super) fn bind(&self, handle: RawHandle, resource: RawHandle) -> Fallible<()> {
        let mut fids = self.fids.lock();
        let (endpoint, entry) = (fids.endpoint(handle)?, fids.get(resource)?);
        if entry.parent != fids.get(handle)?.parent {
            return Err(Code::FI_EINVAL);
        }
        match (&mut *endpoint.lock(), &entry.fid) {
            (Life::Disabled { peers: slot @ None, .. }, Fid::AddressVector(peers)) => {
                *slot = Some(peers.clone());
            }
            (Life::Disabled { queue: slot @ None, .. }, Fid::Queue(queue)) => {
                *slot = Some(queue.clone());
            }
            (Life::Disabled { .. }, _) => return Err(Code::FI_EINVAL),
            _ => return Err(Code::FI_EOPBADSTATE),
        }
        fids.note_binding(handle, resource);
        Ok(())
    }

    pub(super) fn enable(&self, handle: RawHandle) -> Fallible<()> {
        let fids = self.fids.lock();
        let endpoint = fids.endpoint(handle)?;
        let mut life = endpoint.lock();
        if let Life::Disabled { peers, queue } = &*life {
            let peers = peers.clone().ok_or(Code::FI_ENOAV)?;
            *life = Life::enabled(peers, queue.clone().ok_or(Code::FI_ENOCQ)?);
            self.everyone.insert(&endpoint);
        }
        Ok(())
    }

    pub(super) fn insert(&self, vector: RawHandle, peer: RawHandle) -> Fallible<()> {
        let fids = self.fids.lock();
        let Fid::AddressVector(peers) = &fids.get(vector)?.fid else { return Err(Code::FI_EINVAL) };
        fids.endpoint(peer)?;
        // An endpoint has no address until it is enabled.
        peers.insert(&self.everyone.find(peer).ok_or(Code::FI_EOPBADSTATE)?);
        Ok(())
    }

    pub(super) fn close(self: &Arc<Self>, handle: RawHandle) -> Fallible<()> {
        let mut fids = self.fids.lock();
        let entry = fids.get(handle)?;
        if self.decisions.is_busy(entry.users) {
            if !self.decisions.checks_before_tearing_down() {
                entry.fid.tear_down();
            }
            return Err(Code::FI_EBUSY);
        }
        match fids.remove(handle) {
            Some(Fid::Endpoint(endpoint)) => self.close_endpoint(&endpoint),
            other => other.iter().for_each(Fid::tear_down),
        }
        Ok(())
    }

    fn close_endpoint(self: &Arc<Self>, endpoint: &Endpoint<P>) {
        let Life::Enabled(active) = endpoint.close() else { return };
        if let Some(status) = self.decisions.status_of_discarded() {
            for receive in active.posted {
                self.write(&active.queue, receive.complete, Completion::new(status));
            }
        }
        let on_the_wire = active.wire.into_iter().filter_map(Packet::into_message);
        for message in active.unexpected.into_iter().chain(on_the_wire) {
            self.acknowledge(&message, Code::FI_ECONNREFUSED);
        }
    }
}
