//! A scenario's fabrics, domains, address vectors, queues and endpoints.
//!
//! A handle that is not open or not of the right kind never reaches the provider, which might
//! read an address out of freed memory and send to it.

use super::abi::*;
use super::fids::Open;
use super::setup::Setup;
use super::{INVALID, give_up, loopback};
use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::OwnedFd;
use tenure_model::{Api, Code};
use tenure_reference::RawHandle;

/// Added to a bare endpoint's handle, it stands for the endpoint that takes its place.
const PLACEHOLDER: RawHandle = 1 << 32;

/// A bare endpoint's address vector and queue are kept under the endpoint's own handle.
pub struct Objects {
    pub setup: Setup,
    fabrics: BTreeMap<RawHandle, Open<fid_fabric>>,
    domains: BTreeMap<RawHandle, Domain>,
    vectors: BTreeMap<RawHandle, Open<fid_av>>,
    pub queues: BTreeMap<RawHandle, Queue>,
    pub endpoints: BTreeMap<RawHandle, Endpoint>,
    /// The endpoints that were made bare, closed ones included.
    bare: Vec<RawHandle>,
    /// The checked name of each endpoint that has ever been enabled.
    names: BTreeMap<RawHandle, Vec<u8>>,
    /// What each vector, open or closed, calls each endpoint that it knows.
    addresses: BTreeMap<(RawHandle, RawHandle), u64>,
    placeholders: Vec<Open<fid_ep>>,
    /// What keeps the ports of closed endpoints taken.
    held_ports: Vec<OwnedFd>,
}

struct Domain {
    fid: Open<fid_domain>,
    automatic: bool,
}

pub struct Queue {
    pub fid: Open<fid_cq>,
    pub by_hand: bool,
    /// The enabled endpoints that are bound to it.
    users: BTreeSet<RawHandle>,
}

impl Queue {
    /// fi_cq(3) allows a read only while the queue has an enabled endpoint.
    pub fn is_readable(&self) -> bool {
        !self.users.is_empty()
    }
}

pub struct Endpoint {
    pub fid: Open<fid_ep>,
    pub vector: Option<RawHandle>,
    pub queue: Option<RawHandle>,
    pub directed: bool,
}

impl Objects {
    pub fn new(setup: Setup) -> Objects {
        let (fabrics, domains, vectors, queues, endpoints, bare, names, addresses) =
            Default::default();
        let (placeholders, held_ports) = Default::default();
        Objects {
            setup,
            fabrics,
            domains,
            vectors,
            queues,
            endpoints,
            bare,
            names,
            addresses,
            placeholders,
            held_ports,
        }
    }

    pub fn open_fabric(&mut self, new: RawHandle) -> Result<(), Code> {
        self.fabrics.insert(new, self.setup.open_fabric()?);
        Ok(())
    }

    pub fn open_domain(
        &mut self,
        new: RawHandle,
        fabric: RawHandle,
        automatic: bool,
    ) -> Result<(), Code> {
        let fid = self.setup.open_domain(self.visible(&self.fabrics, fabric)?, new, automatic)?;
        self.domains.insert(new, Domain { fid, automatic });
        Ok(())
    }

    pub fn open_vector(&mut self, new: RawHandle, domain: RawHandle) -> Result<(), Code> {
        let fid = self.setup.open_vector(&self.visible(&self.domains, domain)?.fid)?;
        self.vectors.insert(new, fid);
        Ok(())
    }

    pub fn open_queue(
        &mut self,
        new: RawHandle,
        domain: RawHandle,
        by_hand: bool,
    ) -> Result<(), Code> {
        let fid = self.setup.open_queue(&self.visible(&self.domains, domain)?.fid, by_hand)?;
        self.queues.insert(new, Queue { fid, by_hand, users: BTreeSet::new() });
        Ok(())
    }

    pub fn open_endpoint(
        &mut self,
        new: RawHandle,
        domain: RawHandle,
        directed: bool,
    ) -> Result<(), Code> {
        let Domain { fid, automatic } = self.visible(&self.domains, domain)?;
        let fid = self.setup.open_endpoint(fid, new, *automatic, directed)?;
        self.endpoints.insert(new, Endpoint { fid, vector: None, queue: None, directed });
        Ok(())
    }

    /// The scenario does not make these calls, so a failure among them accuses no one.
    pub fn open_bare(
        &mut self,
        new: RawHandle,
        automatic: bool,
        directed: bool,
        by_hand: bool,
    ) -> Result<(), Code> {
        let mut open = || {
            self.open_fabric(new)?;
            self.open_domain(new, new, automatic)?;
            self.open_vector(new, new)?;
            self.open_queue(new, new, by_hand)?;
            self.open_endpoint(new, new, directed)?;
            self.bind_vector(new, new)?;
            self.bind_queue(new, new)?;
            self.enable(new)
        };
        match open() {
            Err(code) if code == -Code::FI_ENODATA => return Err(code),
            result => or_give_up("set up an endpoint", result),
        }
        self.bare.push(new);
        for peer in self.enabled() {
            or_give_up("insert an address", self.learn(new, peer));
        }
        Ok(())
    }

    /// What a scenario may name: not the hidden parts of a bare endpoint.
    fn visible<'a, T>(
        &self,
        all: &'a BTreeMap<RawHandle, T>,
        handle: RawHandle,
    ) -> Result<&'a T, Code> {
        all.get(&handle).filter(|_| !self.bare.contains(&handle)).ok_or(INVALID)
    }

    pub fn bind(&mut self, endpoint: RawHandle, other: RawHandle) -> Result<(), Code> {
        if self.visible(&self.queues, other).is_ok() {
            return self.bind_queue(endpoint, other);
        }
        self.visible(&self.vectors, other)?;
        self.bind_vector(endpoint, other)
    }

    fn bind_vector(&mut self, endpoint: RawHandle, vector: RawHandle) -> Result<(), Code> {
        let endpoint = self.endpoints.get_mut(&endpoint).ok_or(INVALID)?;
        // With two vectors, an address could be looked up in the one that lacks it.
        if endpoint.vector.is_some() {
            return Err(INVALID);
        }
        endpoint.fid.bind(&self.vectors[&vector], 0)?;
        endpoint.vector = Some(vector);
        Ok(())
    }

    fn bind_queue(&mut self, endpoint: RawHandle, queue: RawHandle) -> Result<(), Code> {
        let endpoint = self.endpoints.get_mut(&endpoint).ok_or(INVALID)?;
        endpoint.fid.bind(&self.queues[&queue].fid, FI_TRANSMIT | FI_RECV)?;
        endpoint.queue = Some(queue);
        Ok(())
    }

    pub fn enable(&mut self, handle: RawHandle) -> Result<(), Code> {
        let Endpoint { fid, queue, .. } = self.endpoints.get(&handle).ok_or(INVALID)?;
        fid.enable()?;
        if let Some(queue) = queue.and_then(|queue| self.queues.get_mut(&queue)) {
            queue.users.insert(handle);
        }
        let name = or_give_up("learn an endpoint's name", fid.name());
        self.setup.require_local(&name);
        self.names.insert(handle, name);
        let open = |bare: &RawHandle| self.endpoints.contains_key(bare);
        for bare in self.bare.iter().copied().filter(open).collect::<Vec<_>>() {
            or_give_up("insert an address", self.learn(bare, handle));
        }
        Ok(())
    }

    pub fn is_enabled(&self, endpoint: RawHandle) -> bool {
        self.endpoints.contains_key(&endpoint) && self.names.contains_key(&endpoint)
    }

    fn enabled(&self) -> Vec<RawHandle> {
        self.names.keys().copied().filter(|&endpoint| self.is_enabled(endpoint)).collect()
    }

    pub fn insert(&mut self, vector: RawHandle, peer: RawHandle) -> Result<(), Code> {
        self.visible(&self.vectors, vector)?;
        self.learn(vector, peer)
    }

    fn learn(&mut self, vector: RawHandle, peer: RawHandle) -> Result<(), Code> {
        if !self.addresses.contains_key(&(vector, peer)) {
            let (fid, name) =
                self.vectors.get(&vector).zip(self.names.get(&peer)).ok_or(INVALID)?;
            self.addresses.insert((vector, peer), fid.insert(name)?);
        }
        Ok(())
    }

    pub fn address(&mut self, vector: RawHandle, peer: RawHandle) -> Option<u64> {
        // A bare endpoint also knows those that were closed before it was made.
        if self.bare.contains(&vector) && self.names.contains_key(&peer) {
            or_give_up("insert an address", self.learn(vector, peer));
        }
        self.addresses.get(&(vector, peer)).copied()
    }

    pub fn peer_at(&self, vector: RawHandle, address: u64) -> Option<RawHandle> {
        let mut known = self.addresses.range((vector, 0)..=(vector, RawHandle::MAX));
        known.find(|&(_, &other)| other == address).map(|(&(_, peer), _)| peer)
    }

    /// A bare endpoint's queue outlives it, so an idle endpoint that no one knows is left on it.
    fn enable_understudy(&mut self, bare: RawHandle) -> Result<(), Code> {
        let (Domain { fid, automatic }, new) = (&self.domains[&bare], bare + PLACEHOLDER);
        let directed = self.endpoints[&bare].directed;
        let placeholder = self.setup.open_endpoint(fid, new, *automatic, directed)?;
        // An empty one, since enabling it beside a closed peer could crash on Tenure's account.
        self.vectors.insert(new, self.setup.open_vector(fid)?);
        let queue = self.queues.get_mut(&bare).ok_or(INVALID)?;
        placeholder.bind(&self.vectors[&new], 0)?;
        placeholder.bind(&queue.fid, FI_TRANSMIT | FI_RECV)?;
        placeholder.enable()?;
        self.setup.require_local(&placeholder.name()?);
        queue.users.insert(new);
        self.placeholders.push(placeholder);
        Ok(())
    }

    pub fn close(&mut self, handle: RawHandle) -> Result<(), Code> {
        if self.bare.contains(&handle) && self.is_enabled(handle) {
            or_give_up("keep a queue readable", self.enable_understudy(handle));
        }
        if let Some(closed) = close_in(&mut self.endpoints, handle, |endpoint| &endpoint.fid) {
            closed?;
            self.queues.values_mut().for_each(|queue| _ = queue.users.remove(&handle));
            let name = self.names.get(&handle);
            self.held_ports.extend(name.into_iter().flat_map(|name| loopback::hold_port(name)));
            return Ok(());
        }
        if self.bare.contains(&handle) {
            return Err(INVALID);
        }
        close_in(&mut self.queues, handle, |queue| &queue.fid)
            .or_else(|| close_in(&mut self.vectors, handle, |vector| vector))
            .or_else(|| close_in(&mut self.domains, handle, |domain| &domain.fid))
            .or_else(|| close_in(&mut self.fabrics, handle, |fabric| fabric))
            .unwrap_or(Err(INVALID))
    }

    /// Closes what the scenario has left open, each object after those that use it.
    pub fn close_all(&mut self) -> Result<(), Code> {
        self.bare.clear();
        for placeholder in self.placeholders.drain(..) {
            // SAFETY: it is forgotten.
            unsafe { placeholder.close() }?;
        }
        let users = self.endpoints.keys().chain(self.queues.keys()).chain(self.vectors.keys());
        let open: Vec<_> =
            users.chain(self.domains.keys()).chain(self.fabrics.keys()).copied().collect();
        // The parts of a bare endpoint share its handle, and go one with each close.
        open.into_iter().try_for_each(|handle| self.close(handle))?;
        self.held_ports.clear();
        Ok(())
    }
}

fn close_in<O, T>(
    all: &mut BTreeMap<RawHandle, O>,
    handle: RawHandle,
    fid: fn(&O) -> &Open<T>,
) -> Option<Result<(), Code>> {
    // SAFETY: an object that closes is forgotten.
    let closed = unsafe { fid(all.get(&handle)?).close() };
    Some(closed.map(|()| drop(all.remove(&handle))))
}

/// The result of a call that is Tenure's own and not the scenario's. An error ends the process.
pub fn or_give_up<T>(purpose: &str, result: Result<T, Code>) -> T {
    result.unwrap_or_else(|code| {
        give_up(&format!("cannot {purpose}: {}", Api::Fabric.describe(code)))
    })
}
