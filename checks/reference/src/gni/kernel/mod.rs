//! The kernel of a whole machine, under one lock: its ports, and the threads that sleep on them.

mod network;

pub use network::{Aim, Network, Payload, Post, Reaped};

use super::pool::SlotId;
use crate::{Condvar, Mutex, Primitives, RawHandle};
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_api::Code;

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
    Signalled,
}

pub struct Kernel<P: Primitives> {
    machine: P::Mutex<Machine<P>>,
    /// Signalled when a progress thread falls asleep or is told to leave.
    idle: P::Condvar,
}

struct Machine<P: Primitives> {
    network: Network,
    ports_opened: u32,
    /// Each port's node and cdm_id.
    addresses: BTreeMap<PortId, (i32, i32)>,
    wait_queues: BTreeMap<PortId, WaitQueue<P>>,
}

struct WaitQueue<P: Primitives> {
    sleepers: Arc<P::Condvar>,
    /// How often the port's user has asked for attention.
    signals: u64,
    /// How often its sleepers have been woken, for that or for a finished post.
    wake_ups: u64,
    has_thread: bool,
    /// What `wake_ups` was when the progress thread last fell asleep.
    slept_at: Option<u64>,
}

impl<P: Primitives> WaitQueue<P> {
    fn wake(&mut self) {
        self.wake_ups += 1;
        self.sleepers.notify_all();
    }

    fn is_idle(&self) -> bool {
        !self.has_thread || self.slept_at == Some(self.wake_ups)
    }
}

impl<P: Primitives> Kernel<P> {
    pub fn new() -> Self {
        let (network, ports_opened, addresses, wait_queues) = Default::default();
        let machine = Mutex::new(Machine { network, ports_opened, addresses, wait_queues });
        Kernel { machine, idle: Condvar::new() }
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
        let waiters = WaitQueue { sleepers, signals: 0, wake_ups: 0, has_thread, slept_at: None };
        machine.wait_queues.insert(port, waiters);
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
            if let Some(waiters) = machine.wait_queues.get_mut(&port) {
                waiters.wake();
            }
        }
        result
    }

    /// Ends every wait on the port, and also the next of each thread that is not waiting now.
    pub fn signal(&self, port: PortId) {
        if let Some(waiters) = self.machine.lock().wait_queues.get_mut(&port) {
            waiters.signals += 1;
            waiters.wake();
        }
    }

    /// Sleeps until a post has finished or there has been a signal that the caller has not `seen`.
    ///
    /// Gives `None` once the port has hung up.
    pub fn wait(&self, port: PortId, sleeper: Sleeper, seen: &mut u64) -> Option<Wake> {
        let mut machine = self.machine.lock();
        loop {
            let finished = machine.network.probe(port).filter(|_| sleeper != Sleeper::Bystander);
            let waiters = machine.wait_queues.get_mut(&port)?;
            if let Some(slot) = finished {
                return Some(Wake::Finished(slot));
            }
            if std::mem::replace(seen, waiters.signals) != waiters.signals {
                return Some(Wake::Signalled);
            }
            let (sleepers, wake_ups) = (waiters.sleepers.clone(), waiters.wake_ups);
            if sleeper == Sleeper::ProgressThread {
                waiters.slept_at = Some(wake_ups);
                self.idle.notify_all();
            }
            let is_quiet = |machine: &mut Machine<P>| {
                machine.wait_queues.get(&port).map(|waiters| waiters.wake_ups) == Some(wake_ups)
            };
            machine = sleepers.wait_while(machine, is_quiet);
        }
    }

    /// Ends every wait on the port, now and from now on.
    pub fn hang_up(&self, port: PortId) {
        if let Some(mut waiters) = self.machine.lock().wait_queues.remove(&port) {
            waiters.wake();
            self.idle.notify_all();
        }
    }

    /// The port's progress thread has left without being told to.
    pub fn lose_thread(&self, port: PortId) {
        if let Some(waiters) = self.machine.lock().wait_queues.get_mut(&port) {
            waiters.has_thread = false;
            self.idle.notify_all();
        }
    }

    /// Sleeps until every progress thread does. It wakes none, so it makes up for no lost wake-up.
    pub fn await_idle(&self) {
        let is_busy =
            |machine: &mut Machine<P>| !machine.wait_queues.values().all(WaitQueue::is_idle);
        drop(self.idle.wait_while(self.machine.lock(), is_busy));
    }
}
