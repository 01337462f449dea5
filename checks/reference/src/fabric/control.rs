//! Opening, binding and closing. Each call holds the table throughout, so none sees half of another.

use super::address_vector::AddressVector;
use super::counter::Counter;
use super::decisions::Decisions;
use super::endpoint::{Bindings, Endpoint, Life, Packet, Progress};
use super::fids::Fid;
use super::queue::{Queue, Reader};
use super::{FabricReference, Fallible, handle};
use crate::{Mutex, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Call, Code, Completion, Direction, Flag, MIN_MULTI_RECV, Param};

fn progress(call: &Call<RawHandle>) -> Progress {
    match call.choice(Param::Progress) {
        Some("FI_PROGRESS_AUTO") => Progress::Automatic,
        _ => Progress::Manual,
    }
}

fn reader(call: &Call<RawHandle>) -> Reader {
    if call.flag(Param::ByHand) { Reader::Application } else { Reader::Background }
}

/// Gives each direction that the call names the same resource, unless one of them has one.
fn bind_halves<T: Clone>(
    slots: &mut [Option<T>; 2],
    call: &Call<RawHandle>,
    resource: &T,
) -> Fallible<()> {
    let named = || Direction::BOTH.into_iter().filter(|&direction| call.binds(direction));
    if named().any(|direction| slots[direction as usize].is_some()) {
        return Err(Code::FI_EINVAL);
    }
    named().for_each(|direction| slots[direction as usize] = Some(resource.clone()));
    Ok(())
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

    pub(super) fn open_counter(&self, domain: RawHandle) -> Fallible<RawHandle> {
        self.open_in(domain, Fid::Counter(Counter::new()))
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
        let (address, bindings) = (fids.next_handle(), Bindings::new(self.minimum(call)));
        let endpoint = if let Some(domain) = domain {
            let life = Life::Disabled(bindings);
            Endpoint::new(address, is_directed, fids.domain(domain)?, call, life)
        } else {
            let queue = Queue::new(reader(call));
            fids.hidden_queues.insert(address, queue.clone());
            let counters = Direction::BOTH.map(|direction| {
                let own =
                    || fids.hidden_counters.entry(address).or_insert_with(Counter::new).clone();
                call.names(Param::Counted, direction).then(own)
            });
            let bindings = Bindings {
                peers: Some(self.everyone.clone()),
                queues: [(); 2].map(|()| Some((queue.clone(), call.flag(Param::Selective)))),
                counters,
                ..bindings
            };
            let life = bindings.enabled()?;
            let endpoint = Endpoint::new(address, is_directed, progress(call), call, life);
            self.everyone.insert(&endpoint);
            endpoint
        };
        Ok(fids.add(Fid::Endpoint(endpoint), domain))
    }

    pub(super) fn bind(&self, call: &Call<RawHandle>) -> Fallible<()> {
        let (own, resource) = (handle(call, Param::Endpoint), handle(call, Param::Fid));
        let mut fids = self.fids.lock();
        let (endpoint, entry) = (fids.endpoint(own)?, fids.get(resource)?);
        if entry.parent != fids.get(own)?.parent {
            return Err(Code::FI_EINVAL);
        }
        let mut life = endpoint.lock();
        let Life::Disabled(bindings) = &mut *life else { return Err(Code::FI_EOPBADSTATE) };
        match &entry.fid {
            Fid::AddressVector(peers) if bindings.peers.is_none() => {
                bindings.peers = Some(peers.clone());
            }
            Fid::Queue(queue) => {
                let bound = (queue.clone(), call.has_flag(Flag::SelectiveCompletion));
                bind_halves(&mut bindings.queues, call, &bound)?;
            }
            Fid::Counter(counter) => bind_halves(&mut bindings.counters, call, counter)?,
            _ => return Err(Code::FI_EINVAL),
        }
        fids.note_binding(own, resource);
        Ok(())
    }

    fn minimum(&self, call: &Call<RawHandle>) -> u64 {
        let given = call.number(Param::MinMultiRecv).map_or(MIN_MULTI_RECV, i32::unsigned_abs);
        self.decisions.accepted_minimum(given.into())
    }

    pub(super) fn set_minimum(&self, call: &Call<RawHandle>) -> Fallible<()> {
        let endpoint = self.fids.lock().endpoint(handle(call, Param::Endpoint))?;
        let minimum = self.minimum(call);
        match &mut *endpoint.lock() {
            Life::Disabled(bindings) => bindings.min_multi_recv = minimum,
            life => life.active()?.min_multi_recv = minimum,
        }
        Ok(())
    }

    pub(super) fn enable(&self, handle: RawHandle) -> Fallible<()> {
        let fids = self.fids.lock();
        let endpoint = fids.endpoint(handle)?;
        let mut life = endpoint.lock();
        if let Life::Disabled(bindings) = &*life {
            *life = bindings.enabled()?;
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
            for receive in &active.posted {
                self.report(
                    active.half(Direction::Receive),
                    &receive.request,
                    Completion::new(status),
                );
            }
        }
        let on_the_wire = active.wire.into_iter().filter_map(Packet::into_message);
        let arrived = active.reserved.into_values().chain(active.unexpected);
        for message in arrived.chain(on_the_wire) {
            self.acknowledge(&message, Code::FI_ECONNREFUSED);
        }
    }
}
