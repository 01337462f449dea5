//! The kernel of a whole machine, under one lock: its ports, and the threads that sleep on them.

mod network;

pub use network::{Aim, Network, Payload, Post, Reaped};

use super::pool::SlotId;
use crate::{Condvar, Mutex, Primitives, RawHandle};
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_model::Code;

/// A NIC's place in the kernel. It is never reused, so it serves as the NIC's address too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortId(u32);

/// The high half of a handle is a port. The low half is zero for its NIC, or counts its datagrams.
impl PortId {
    pub fn handle(self, datagram: u32) -> RawHandle {
        (RawHandle::from(self.0) << u32::BITS) | RawHandle::from(datagram)
    }

    pub fn behind(handle: RawHandle) -> PortId {
        PortId((handle >> u32::BITS) as u32)
    }

    /// The port of which this could be the NIC's handle.
    pub fn named_by(handle: RawHandle) -> Option<PortId> {
        Some(PortId::behind(handle)).filter(|port| handle != 0 && port.handle(0) == handle)
    }
}

/// Who waits on a port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sleeper {
    ProgressThread,
    /// A thread of the application that reaps.
    Poller,
    /// One that leaves the reaping to the progress thread.
    Bystander,
}

/// Why a wait has ended.
pub enum Wake {
    /// This slot's post had finished. Another thread may reap it first.
    Finished(SlotId),
    Rung,
}

pub struct Kernel<P: Primitives> {
    machine: P::Mutex<Machine<P>>,
    /// Signalled when a progress thread falls asleep or is told to leave.
    calm: P::Condvar,
}

struct Machine<P: Primitives> {
    network: Network,
    ports_opened: u32,
    /// Each port's node and cdm_id.
    addresses: BTreeMap<PortId, (i32, i32)>,
    bells: BTreeMap<PortId, Bell<P>>,
}

struct Bell<P: Primitives> {
    sleepers: Arc<P::Condvar>,
    /// How often the port's user has asked for attention.
    rings: u64,
    /// How often its sleepers have been woken, for that or for a finished post.
    stirs: u64,
    has_thread: bool,
    /// What `stirs` was when the progress thread last fell asleep.
    slept_at: Option<u64>,
}

impl<P: Primitives> Bell<P> {
    fn stir(&mut self) {
        self.stirs += 1;
        self.sleepers.notify_all();
    }

    fn is_calm(&self) -> bool {
        !self.has_thread || self.slept_at == Some(self.stirs)
    }
}

impl<P: Primitives> Kernel<P> {
    pub fn new() -> Self {
        let (network, ports_opened, addresses, bells) = Default::default();
        let machine = Mutex::new(Machine { network, ports_opened, addresses, bells });
        Kernel { machine, calm: Condvar::new() }
    }

    /// Gives a port and its cdm_id. One that is generated lies above every service.
    pub fn open(
        &self,
        node: i32,
        cdm_id: Option<i32>,
        has_thread: bool,
    ) -> Result<(PortId, i32), Code> {
        let mut machine = self.machine.lock();
        let port = PortId(machine.ports_opened + 1);
        let generated = i32::from(u16::MAX).checked_add_unsigned(port.0).ok_or(-Code::FI_ENOMEM)?;
        let cdm_id = cdm_id.unwrap_or(generated);
        if machine.addresses.values().any(|taken| *taken == (node, cdm_id)) {
            return Err(-Code::FI_EADDRINUSE);
        }
        machine.ports_opened = port.0;
        machine.addresses.insert(port, (node, cdm_id));
        machine.network.attach(port);
        let sleepers = Arc::new(Condvar::new());
        let bell = Bell { sleepers, rings: 0, stirs: 0, has_thread, slept_at: None };
        machine.bells.insert(port, bell);
        Ok((port, cdm_id))
    }

    pub fn release(&self, port: PortId) {
        let mut machine = self.machine.lock();
        machine.addresses.remove(&port);
        machine.network.detach(port);
    }

    /// One system call. Whoever sleeps where it finishes a post is woken.
    pub fn enter<R>(&self, act: impl FnOnce(&mut Network) -> R) -> R {
        let mut machine = self.machine.lock();
        let result = act(&mut machine.network);
        for port in machine.network.take_news() {
            if let Some(bell) = machine.bells.get_mut(&port) {
                bell.stir();
            }
        }
        result
    }

    /// Ends every wait on the port, and also the next of each thread that is not waiting now.
    pub fn ring(&self, port: PortId) {
        if let Some(bell) = self.machine.lock().bells.get_mut(&port) {
            bell.rings += 1;
            bell.stir();
        }
    }

    /// Sleeps until a post has finished or there has been a ring that the caller has not `heard`.
    ///
    /// Gives `None` once the port has hung up.
    pub fn wait(&self, port: PortId, sleeper: Sleeper, heard: &mut u64) -> Option<Wake> {
        let mut machine = self.machine.lock();
        loop {
            let finished = machine.network.probe(port).filter(|_| sleeper != Sleeper::Bystander);
            let bell = machine.bells.get_mut(&port)?;
            if let Some(slot) = finished {
                return Some(Wake::Finished(slot));
            }
            if std::mem::replace(heard, bell.rings) != bell.rings {
                return Some(Wake::Rung);
            }
            let (sleepers, stirs) = (bell.sleepers.clone(), bell.stirs);
            if sleeper == Sleeper::ProgressThread {
                bell.slept_at = Some(stirs);
                self.calm.notify_all();
            }
            let is_quiet =
                |it: &mut Machine<P>| it.bells.get(&port).map(|it| it.stirs) == Some(stirs);
            machine = sleepers.wait_while(machine, is_quiet);
        }
    }

    /// Ends every wait on the port, now and from now on.
    pub fn hang_up(&self, port: PortId) {
        if let Some(mut bell) = self.machine.lock().bells.remove(&port) {
            bell.stir();
            self.calm.notify_all();
        }
    }

    /// The port's progress thread has left without being told to.
    pub fn lose_thread(&self, port: PortId) {
        if let Some(bell) = self.machine.lock().bells.get_mut(&port) {
            bell.has_thread = false;
            self.calm.notify_all();
        }
    }

    /// Sleeps until every progress thread does. It wakes none, so it makes up for no lost wake-up.
    pub fn await_calm(&self) {
        let is_busy = |machine: &mut Machine<P>| !machine.bells.values().all(Bell::is_calm);
        drop(self.calm.wait_while(self.machine.lock(), is_busy));
    }
}
