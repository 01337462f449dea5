//! A rank: the libfabric objects of one process, and every call that is made on them.
//!
//! Any number of threads may give it orders at once. It keeps from the provider only a handle that
//! is not open or not of the right kind, which might make it read an address out of freed memory
//! and send there.

mod abi;
mod fids;
mod library;
mod loopback;
mod payload;
mod probe;
mod setup;
mod transfers;

pub use abi::{FI_ADDR_NOTAVAIL, FI_ADDR_UNSPEC, FI_MULTI_RECV, FI_RECV};
pub use abi::{FI_REMOTE_CQ_DATA, FI_TRANSMIT};
pub use library::Library;
pub use loopback::Guard;
pub use probe::open;

use super::orders::{Answer, Manner, Obey, Opening, Order, Plan, Traits};
use super::{INVALID, UNPOISONED, lock, or_give_up};
use abi::{fid_av, fid_cntr, fid_cq, fid_domain, fid_ep, fid_fabric};
use fids::Open;
use setup::Setup;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use tenure_model::Code;
use tenure_reference::RawHandle;
use transfers::Transfers;

/// A call that blocks keeps its object from being closed, so it is repeated with this timeout.
const BLOCKING_MS: c_int = 1;

pub struct Rank {
    setup: Setup,
    /// A call shares its object's lock, and a close has it alone.
    objects: Mutex<BTreeMap<RawHandle, Arc<RwLock<Object>>>>,
    transfers: Transfers,
    /// What keeps the ports of closed endpoints taken.
    held_ports: Mutex<Vec<OwnedFd>>,
}

enum Object {
    Fabric(Open<fid_fabric>),
    Domain(Open<fid_domain>, Traits),
    Vector(Open<fid_av>),
    Queue(Open<fid_cq>),
    Counter(Open<fid_cntr>),
    /// With its name, once it is enabled.
    Endpoint(Open<fid_ep>, OnceLock<Vec<u8>>),
    Closed,
}

/// Evaluates `$call` while the object stays open, if it fits the pattern.
macro_rules! on {
    ($rank:ident[$handle:expr], $object:pat => $call:expr) => {
        match &*$rank.object($handle)?.read().expect(UNPOISONED) {
            $object => $call,
            _ => return Err(INVALID),
        }
    };
}

impl Rank {
    pub fn new(library: Library, guard: Guard, plan: Plan) -> Rank {
        let (objects, held_ports) = Default::default();
        let transfers = Transfers::new(plan.lengths.clone());
        Rank { setup: Setup { library, guard, plan }, objects, transfers, held_ports }
    }

    fn object(&self, handle: RawHandle) -> Result<Arc<RwLock<Object>>, Code> {
        lock(&self.objects).get(&handle).cloned().ok_or(INVALID)
    }

    fn open(&self, new: RawHandle, parent: RawHandle, opening: Opening) -> Result<(), Code> {
        let Setup { library, plan, .. } = &self.setup;
        let info = |traits| self.setup.info(new, traits);
        let object = match opening {
            Opening::Fabric => Object::Fabric(library.open_fabric(&info(Traits::default())?)?),
            Opening::Domain(traits) => on!(self[parent], Object::Fabric(fabric) => {
                Object::Domain(fabric.open_domain(&info(traits)?)?, traits)
            }),
            Opening::Vector => on!(self[parent], Object::Domain(domain, _) => {
                Object::Vector(domain.open_vector(plan.endpoints)?)
            }),
            Opening::Queue { can_block } => on!(self[parent], Object::Domain(domain, _) => {
                Object::Queue(domain.open_queue(plan.queue_size, can_block)?)
            }),
            Opening::Counter { can_block } => on!(self[parent], Object::Domain(domain, _) => {
                Object::Counter(domain.open_counter(can_block)?)
            }),
            Opening::Endpoint(own) => on!(self[parent], Object::Domain(domain, traits) => {
                let info = info(Traits { automatic: traits.automatic, ..own })?;
                Object::Endpoint(domain.open_endpoint(&info)?, OnceLock::new())
            }),
        };
        lock(&self.objects).insert(new, Arc::new(RwLock::new(object)));
        Ok(())
    }

    fn bind(&self, endpoint: &Open<fid_ep>, other: RawHandle, flags: u64) -> Result<(), Code> {
        match &*self.object(other)?.read().expect(UNPOISONED) {
            Object::Vector(vector) => endpoint.bind(vector, flags),
            Object::Queue(queue) => endpoint.bind(queue, flags),
            Object::Counter(counter) => endpoint.bind(counter, flags),
            _ => Err(INVALID),
        }
    }

    fn enable(&self, endpoint: &Open<fid_ep>) -> Result<Vec<u8>, Code> {
        endpoint.enable()?;
        let name = or_give_up("learn an endpoint's name", endpoint.name());
        self.setup.require_local(&name);
        Ok(name)
    }

    fn close(&self, handle: RawHandle) -> Result<(), Code> {
        let object = self.object(handle)?;
        let mut object = object.write().expect(UNPOISONED);
        // SAFETY: no other call is using it, and if it closes it is forgotten.
        unsafe {
            match &*object {
                Object::Fabric(fid) => fid.close(),
                Object::Domain(fid, _) => fid.close(),
                Object::Vector(fid) => fid.close(),
                Object::Queue(fid) => fid.close(),
                Object::Counter(fid) => fid.close(),
                Object::Endpoint(fid, _) => fid.close(),
                Object::Closed => Err(INVALID),
            }
        }?;
        if let Object::Endpoint(_, name) = std::mem::replace(&mut *object, Object::Closed)
            && let Some(name) = name.get()
        {
            lock(&self.held_ports).extend(loopback::hold_port(name));
        }
        Ok(())
    }

    fn read(&self, queue: &Open<fid_cq>, manner: Manner) -> Result<Answer, Code> {
        let entry = match manner {
            Manner::Polling(reads) => (0..reads).find_map(|_| queue.read(None).transpose()),
            Manner::Blocking => queue.read(Some(BLOCKING_MS)).transpose(),
        };
        let complete = |raw| Answer::Entry(self.transfers.complete(raw));
        Ok(entry.transpose()?.map_or(Answer::Done, complete))
    }
}

/// An error that comes between two short waits would have ended one long wait.
fn wait(counter: &Open<fid_cntr>, threshold: u64) -> Result<(), Code> {
    match counter.wait(threshold, BLOCKING_MS) {
        Err(code) if code == -Code::FI_ETIMEDOUT && counter.read_errors() > 0 => {
            Err(-Code::FI_EAVAIL)
        }
        result => result,
    }
}

impl Obey for Rank {
    fn obey(&self, order: Order) -> Result<Answer, Code> {
        match order {
            Order::Open { new, parent, object } => self.open(new, parent, object)?,
            Order::Bind { endpoint, other, flags } => {
                on!(self[endpoint], Object::Endpoint(fid, _) => self.bind(fid, other, flags)?)
            }
            Order::SetMinMultiRecv { endpoint, bytes } => {
                on!(self[endpoint], Object::Endpoint(fid, _) => fid.set_min_multi_recv(bytes)?)
            }
            Order::Enable(endpoint) => on!(self[endpoint], Object::Endpoint(fid, own) => {
                let name = self.enable(fid)?;
                own.get_or_init(|| name.clone());
                return Ok(Answer::Name(name));
            }),
            Order::Insert { vector, name } => {
                on!(self[vector], Object::Vector(fid) => return fid.insert(&name).map(Answer::Number))
            }
            Order::Close(handle) => self.close(handle)?,
            Order::Post(post) => on!(self[post.endpoint], Object::Endpoint(fid, _) => {
                post.message.inspect(|_| self.setup.require_local_sockets());
                self.transfers.post(fid, post)?;
            }),
            Order::Cancel { endpoint, operation } => {
                on!(self[endpoint], Object::Endpoint(fid, _) => self.transfers.cancel(fid, operation)?)
            }
            Order::Drive(queue) => on!(self[queue], Object::Queue(fid) => fid.drive()),
            Order::Read { queue, manner } => {
                on!(self[queue], Object::Queue(fid) => return self.read(fid, manner))
            }
            Order::Count(counter) => {
                on!(self[counter], Object::Counter(fid) => return Ok(Answer::Number(fid.read())))
            }
            Order::Wait { counter, threshold } => {
                on!(self[counter], Object::Counter(fid) => wait(fid, threshold)?)
            }
        }
        Ok(Answer::Done)
    }
}

/// A rank that makes one call at a time.
impl Obey for Mutex<Rank> {
    fn obey(&self, order: Order) -> Result<Answer, Code> {
        lock(self).obey(order)
    }
}
