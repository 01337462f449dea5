//! A scenario's objects: which rank has each, what it is bound to, and whose address it knows.

use super::orders::{Answer, Obey, Opening, Order, Plan, Traits};
use super::rank::{FI_RECV, FI_TRANSMIT};
use super::{INVALID, UNPOISONED, handle_of, or_give_up};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, RwLock};
use tenure_model::{Call, Code, Direction, Flag, Function, Kind, MIN_MULTI_RECV, Param};
use tenure_reference::RawHandle;
use tenure_scenario::Scenario;
use tenure_staging::{is_automatic, is_directed, maker};

/// What Tenure opens for a bare endpoint. A scenario cannot name these.
#[derive(Clone, Copy)]
enum Part {
    Fabric = 1,
    Domain,
    Vector,
    Queue,
    Counter,
    /// The idle endpoint that takes its place.
    Understudy,
    UnderstudysVector,
}

impl Part {
    fn of(self, bare: RawHandle) -> RawHandle {
        bare + ((self as RawHandle) << 32)
    }
}

/// Each after those that use it.
const CLOSING_ORDER: [Kind; 6] = [
    Kind::Endpoint,
    Kind::CompletionQueue,
    Kind::Counter,
    Kind::AddressVector,
    Kind::Domain,
    Kind::Fabric,
];

pub struct Objects {
    scenario: Arc<Scenario>,
    plan: Plan,
    ranks: Vec<Arc<dyn Obey>>,
    /// How many fabrics have been opened. Each goes to the next rank.
    fabrics: usize,
    /// The kind of each object that is open.
    open: BTreeMap<RawHandle, Kind>,
    /// The rank of each object, open or closed.
    homes: BTreeMap<RawHandle, usize>,
    pub queues: BTreeMap<RawHandle, Queue>,
    pub endpoints: BTreeMap<RawHandle, Endpoint>,
    /// The endpoints that were made bare, closed ones included.
    bare: BTreeSet<RawHandle>,
    /// The checked name of each endpoint that has ever been enabled.
    names: BTreeMap<RawHandle, Vec<u8>>,
    /// What each vector, open or closed, calls each endpoint that it knows.
    addresses: BTreeMap<(RawHandle, RawHandle), u64>,
}

pub struct Queue {
    pub by_hand: bool,
    /// The enabled endpoints that are bound to it.
    users: BTreeSet<RawHandle>,
    pub reader: Reader,
}

/// The way to read a queue, with no other lock held.
#[derive(Clone)]
pub struct Reader {
    pub queue: RawHandle,
    pub home: usize,
    rank: Arc<dyn Obey>,
    /// fi_cq(3) allows a read only while the queue has an enabled endpoint.
    is_allowed: Arc<RwLock<bool>>,
}

#[derive(Default)]
pub struct Endpoint {
    pub traits: Traits,
    pub inject_size: u32,
    /// The `FI_OPT_MIN_MULTI_RECV` that it is still to be given.
    first_minimum: Option<u32>,
    pub vector: Option<RawHandle>,
    pub queues: BTreeMap<Direction, Binding>,
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub queue: RawHandle,
    pub is_selective: bool,
}

impl Queue {
    pub fn is_readable(&self) -> bool {
        !self.users.is_empty()
    }
}

impl Reader {
    /// None if the queue may not be read.
    pub fn obey(&self, order: Order) -> Option<Result<Answer, Code>> {
        let is_allowed = self.is_allowed.read().expect(UNPOISONED);
        is_allowed.then(|| self.rank.obey(order))
    }

    /// Waits for the reads that are in progress.
    fn allow(&self, is_allowed: bool) {
        *self.is_allowed.write().expect(UNPOISONED) = is_allowed;
    }
}

fn in_c(direction: Direction) -> u64 {
    if direction == Direction::Transmit { FI_TRANSMIT } else { FI_RECV }
}

impl Objects {
    pub fn new(scenario: Arc<Scenario>, plan: &Plan, ranks: Vec<Arc<dyn Obey>>) -> Objects {
        let (open, homes, queues, endpoints, bare, names, addresses) = Default::default();
        Objects {
            scenario,
            plan: plan.clone(),
            ranks,
            fabrics: 0,
            open,
            homes,
            queues,
            endpoints,
            bare,
            names,
            addresses,
        }
    }

    pub fn home(&self, handle: RawHandle) -> Result<usize, Code> {
        self.homes.get(&handle).copied().ok_or(INVALID)
    }

    pub fn rank(&self, handle: RawHandle) -> Result<Arc<dyn Obey>, Code> {
        Ok(self.ranks[self.home(handle)?].clone())
    }

    fn tell(&self, owner: RawHandle, order: Order) -> Result<Answer, Code> {
        self.rank(owner)?.obey(order)
    }

    /// A bare endpoint stands for its own queue.
    pub fn as_queue(&self, handle: RawHandle) -> RawHandle {
        if self.bare.contains(&handle) { Part::Queue.of(handle) } else { handle }
    }

    /// And for its own counter.
    pub fn as_counter(&self, handle: RawHandle) -> RawHandle {
        if self.bare.contains(&handle) { Part::Counter.of(handle) } else { handle }
    }

    /// Makes a call that opens an object.
    pub fn create(&mut self, new: RawHandle, call: &Call<RawHandle>) -> Result<(), Code> {
        let parent = |param| call.handles(param).first().copied().unwrap_or(0);
        let domain = parent(Param::Domain);
        match call.function {
            Function::FiFabric => self.open(new, 0, Opening::Fabric),
            Function::FiDomain => {
                let directed = self.has_directed_endpoint(new);
                let traits = Traits { directed, ..self.traits(call) };
                self.open(new, parent(Param::Fabric), Opening::Domain(traits))
            }
            Function::FiAvOpen => self.open(new, domain, Opening::Vector),
            Function::FiCqOpen => self.open_queue(new, domain, call.flag(Param::ByHand)),
            Function::FiCntrOpen => self.open_counter(new, domain),
            _ if call.get(Param::Domain).is_some() => self.open_endpoint(new, domain, call),
            _ => self.open_bare(new, call),
        }
    }

    fn traits(&self, call: &Call<RawHandle>) -> Traits {
        Traits {
            automatic: is_automatic(call),
            directed: is_directed(call, self.scenario.version),
            completes: call.bits(Param::OpFlags) & Flag::Completion.bit() != 0,
        }
    }

    /// Some providers go by the domain's capabilities alone.
    fn has_directed_endpoint(&self, domain: RawHandle) -> bool {
        self.scenario.sites.iter().any(|site| {
            site.call.function == Function::FiEndpoint
                && is_directed(&site.call, self.scenario.version)
                && maker(&self.scenario, site, Param::Domain).map(handle_of) == Some(domain)
        })
    }

    fn scenario_calls(&self, function: Function) -> bool {
        self.scenario.sites.iter().any(|site| site.call.function == function)
    }

    fn open(&mut self, new: RawHandle, parent: RawHandle, object: Opening) -> Result<(), Code> {
        let kind = match object {
            Opening::Fabric => Kind::Fabric,
            Opening::Domain(_) => Kind::Domain,
            Opening::Vector => Kind::AddressVector,
            Opening::Queue { .. } => Kind::CompletionQueue,
            Opening::Counter { .. } => Kind::Counter,
            Opening::Endpoint(_) => Kind::Endpoint,
        };
        let is_root = kind == Kind::Fabric;
        let home = if is_root { self.fabrics % self.ranks.len() } else { self.home(parent)? };
        self.fabrics += usize::from(is_root);
        self.ranks[home].obey(Order::Open { new, parent, object })?;
        self.open.insert(new, kind);
        self.homes.insert(new, home);
        Ok(())
    }

    fn open_queue(&mut self, new: RawHandle, domain: RawHandle, by_hand: bool) -> Result<(), Code> {
        let can_block = by_hand && self.scenario_calls(Function::FiCqSread);
        self.open(new, domain, Opening::Queue { can_block })?;
        let (home, rank) = (self.home(new)?, self.rank(new)?);
        let reader = Reader { queue: new, home, rank, is_allowed: Arc::default() };
        self.queues.insert(new, Queue { by_hand, users: BTreeSet::new(), reader });
        Ok(())
    }

    fn open_counter(&mut self, new: RawHandle, domain: RawHandle) -> Result<(), Code> {
        let can_block = self.scenario_calls(Function::FiCntrWait);
        self.open(new, domain, Opening::Counter { can_block })
    }

    fn open_endpoint(
        &mut self,
        new: RawHandle,
        domain: RawHandle,
        call: &Call<RawHandle>,
    ) -> Result<(), Code> {
        let (traits, inject_size) = (self.traits(call), call.inject_size());
        self.open(new, domain, Opening::Endpoint(traits))?;
        let minimum = call.number(Param::MinMultiRecv).map_or(MIN_MULTI_RECV, i32::unsigned_abs);
        let first_minimum = self.plan.multi_receive.then_some(minimum);
        let endpoint = Endpoint { traits, inject_size, first_minimum, ..Endpoint::default() };
        self.endpoints.insert(new, endpoint);
        // In the releases that allow a late option, an early one can crash.
        if self.plan.offer.late_options { Ok(()) } else { self.set_first_minimum(new) }
    }

    fn set_first_minimum(&mut self, endpoint: RawHandle) -> Result<(), Code> {
        let Some(bytes) = self.endpoints[&endpoint].first_minimum else { return Ok(()) };
        let set = self.set_min_multi_recv(endpoint, bytes as usize);
        unless_lacking("set FI_OPT_MIN_MULTI_RECV", set)
    }

    fn open_bare(&mut self, new: RawHandle, call: &Call<RawHandle>) -> Result<(), Code> {
        let [fabric, domain, vector, queue, counter] =
            [Part::Fabric, Part::Domain, Part::Vector, Part::Queue, Part::Counter]
                .map(|part| part.of(new));
        let counted = Direction::BOTH.into_iter().filter(|&half| call.names(Param::Counted, half));
        let counted = Vec::from_iter(counted);
        let mut open = || {
            self.open(fabric, 0, Opening::Fabric)?;
            self.open(domain, fabric, Opening::Domain(self.traits(call)))?;
            self.open(vector, domain, Opening::Vector)?;
            self.open_queue(queue, domain, call.flag(Param::ByHand))?;
            self.open_endpoint(new, domain, call)?;
            self.bind(new, vector, &[], false)?;
            self.bind(new, queue, &Direction::BOTH, call.flag(Param::Selective))?;
            if !counted.is_empty() {
                self.open_counter(counter, domain)?;
                self.bind(new, counter, &counted, false)?;
            }
            self.enable(new)
        };
        unless_lacking("set up an endpoint", open())?;
        self.bare.insert(new);
        for peer in Vec::from_iter(self.names.keys().copied().filter(|&peer| self.is_enabled(peer)))
        {
            or_give_up("insert an address", self.insert(vector, peer));
        }
        Ok(())
    }

    pub fn bind(
        &mut self,
        endpoint: RawHandle,
        other: RawHandle,
        directions: &[Direction],
        is_selective: bool,
    ) -> Result<(), Code> {
        let (rank, kind) = (self.rank(endpoint)?, *self.open.get(&other).ok_or(INVALID)?);
        let bound = self.endpoints.get_mut(&endpoint).ok_or(INVALID)?;
        let selective = is_selective.then_some(Flag::SelectiveCompletion.in_c());
        let flags = match kind {
            // With two vectors, an address could be looked up in the one that lacks it.
            Kind::AddressVector if bound.vector.is_some() => return Err(INVALID),
            Kind::AddressVector => 0,
            _ => directions.iter().copied().map(in_c).chain(selective).sum(),
        };
        rank.obey(Order::Bind { endpoint, other, flags })?;
        match kind {
            Kind::AddressVector => bound.vector = Some(other),
            Kind::CompletionQueue => {
                let binding = Binding { queue: other, is_selective };
                bound.queues.extend(directions.iter().map(|&direction| (direction, binding)));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn set_min_multi_recv(&mut self, endpoint: RawHandle, bytes: usize) -> Result<(), Code> {
        self.tell(endpoint, Order::SetMinMultiRecv { endpoint, bytes })?;
        self.endpoints.entry(endpoint).and_modify(|endpoint| endpoint.first_minimum = None);
        Ok(())
    }

    pub fn enable(&mut self, handle: RawHandle) -> Result<(), Code> {
        let name = self.enable_unannounced(handle)?;
        self.names.insert(handle, name);
        self.set_first_minimum(handle)?;
        let open = self.bare.iter().copied().filter(|bare| self.endpoints.contains_key(bare));
        for bare in Vec::from_iter(open) {
            or_give_up("insert an address", self.insert(Part::Vector.of(bare), handle));
        }
        Ok(())
    }

    /// Gives the endpoint's name.
    fn enable_unannounced(&mut self, handle: RawHandle) -> Result<Vec<u8>, Code> {
        let name = self.tell(handle, Order::Enable(handle))?.name();
        for binding in self.endpoints[&handle].queues.values() {
            if let Some(queue) = self.queues.get_mut(&binding.queue) {
                queue.users.insert(handle);
                queue.reader.allow(true);
            }
        }
        Ok(name)
    }

    pub fn is_enabled(&self, endpoint: RawHandle) -> bool {
        self.endpoints.contains_key(&endpoint) && self.names.contains_key(&endpoint)
    }

    pub fn insert(&mut self, vector: RawHandle, peer: RawHandle) -> Result<(), Code> {
        if !self.open.contains_key(&vector) {
            return Err(INVALID);
        }
        if !self.addresses.contains_key(&(vector, peer)) {
            let name = self.names.get(&peer).ok_or(INVALID)?.clone();
            let address = self.tell(vector, Order::Insert { vector, name })?.number();
            self.addresses.insert((vector, peer), address);
        }
        Ok(())
    }

    /// What an open endpoint calls a peer.
    pub fn address(&mut self, endpoint: RawHandle, peer: RawHandle) -> Option<u64> {
        let vector = self.endpoints.get(&endpoint)?.vector?;
        // A bare endpoint also knows those that were closed before it was made.
        if self.bare.contains(&endpoint) && self.names.contains_key(&peer) {
            or_give_up("insert an address", self.insert(vector, peer));
        }
        self.addresses.get(&(vector, peer)).copied()
    }

    pub fn peer_at(&self, vector: RawHandle, address: u64) -> Option<RawHandle> {
        let mut known = self.addresses.range((vector, 0)..=(vector, RawHandle::MAX));
        known.find(|&(_, &other)| other == address).map(|(&(_, peer), _)| peer)
    }

    /// A bare endpoint's queue outlives it, so an idle endpoint that no one knows is left on it.
    fn enable_understudy(&mut self, bare: RawHandle) -> Result<(), Code> {
        let [domain, queue, new, vector] =
            [Part::Domain, Part::Queue, Part::Understudy, Part::UnderstudysVector]
                .map(|part| part.of(bare));
        // Some providers crash if a queue is read while it has a disabled endpoint.
        self.queues[&queue].reader.allow(false);
        self.open(new, domain, Opening::Endpoint(self.endpoints[&bare].traits))?;
        self.endpoints.insert(new, Endpoint::default());
        // An empty one, since enabling it beside a closed peer could crash on Tenure's account.
        self.open(vector, domain, Opening::Vector)?;
        self.bind(new, vector, &[], false)?;
        self.bind(new, queue, &Direction::BOTH, false)?;
        self.enable_unannounced(new).map(drop)
    }

    pub fn close(&mut self, handle: RawHandle) -> Result<(), Code> {
        if self.bare.contains(&handle) && self.is_enabled(handle) {
            or_give_up("keep a queue readable", self.enable_understudy(handle));
        }
        let is_last_user = |queue: &&Queue| queue.users.iter().eq([&handle]);
        let deserted = || self.queues.values().filter(is_last_user);
        deserted().for_each(|queue| queue.reader.allow(false));
        (self.tell(handle, Order::Close(handle)))
            .inspect_err(|_| deserted().for_each(|queue| queue.reader.allow(true)))?;
        self.open.remove(&handle);
        self.endpoints.remove(&handle);
        self.queues.remove(&handle);
        self.queues.values_mut().for_each(|queue| _ = queue.users.remove(&handle));
        Ok(())
    }

    /// Closes what the scenario has left open.
    pub fn close_all(&mut self) -> Result<(), Code> {
        self.bare.clear();
        self.queues.values().for_each(|queue| queue.reader.allow(false));
        let mut open = Vec::from_iter(self.open.clone());
        open.sort_by_key(|(_, kind)| CLOSING_ORDER.iter().position(|other| other == kind));
        open.into_iter().try_for_each(|(handle, _)| self.close(handle))
    }
}

/// The scenario does not make these calls, so a failure accuses no one. It ends the process, unless
/// it says that the provider lacks a feature.
fn unless_lacking(purpose: &str, result: Result<(), Code>) -> Result<(), Code> {
    match result.map_err(|code| -code) {
        Err(Code::FI_ENODATA | Code::FI_ENOSYS | Code::FI_EOPNOTSUPP) => result,
        Err(Code::FI_ENOPROTOOPT) => Err(-Code::FI_ENOSYS),
        _ => {
            or_give_up(purpose, result);
            Ok(())
        }
    }
}
