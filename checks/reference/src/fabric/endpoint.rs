//! An endpoint, and all that its lock protects.

use super::Fallible;
use super::address_vector::AddressVector;
use super::counter::Counter;
use super::matching::{Message, Receive};
use super::queue::Queue;
use super::reporting::{Half, Request};
use crate::{Condvar, Guard, Mutex, Primitives, RawHandle};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use tenure_api::{Call, Code, Direction, Flag, Param};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Manual,
    Automatic,
}

pub struct Endpoint<P: Primitives> {
    pub address: RawHandle,
    /// Whether it has `FI_DIRECTED_RECV`.
    pub is_directed: bool,
    pub progress: Progress,
    /// Its `op_flags` have `FI_COMPLETION`.
    pub asks_by_default: bool,
    pub inject_size: u32,
    life: P::Mutex<Life<P>>,
    /// For peeks that wait for a message to join the unexpected ones.
    pub arrived: P::Condvar,
}

pub enum Life<P: Primitives> {
    Disabled(Bindings<P>),
    Enabled(Active<P>),
    Closed,
}

/// What an endpoint is given before it is enabled. The arrays go by direction.
pub struct Bindings<P: Primitives> {
    pub peers: Option<Arc<AddressVector<P>>>,
    /// Each with whether it is selective.
    pub queues: [Option<(Arc<Queue<P>>, bool)>; 2],
    pub counters: [Option<Arc<Counter<P>>>; 2],
    pub min_multi_recv: u64,
}

/// No receive in `posted` fits a message in `unexpected`. Each list has its oldest first.
pub struct Active<P: Primitives> {
    pub peers: Arc<AddressVector<P>>,
    halves: [Half<P>; 2],
    pub min_multi_recv: u64,
    /// What has been sent here and not yet looked at.
    pub wire: VecDeque<Packet<P>>,
    pub posted: VecDeque<Receive>,
    pub unexpected: VecDeque<Message<P>>,
    /// The messages that wait for a claim, by the peeks that reserved them.
    pub reserved: BTreeMap<RawHandle, Message<P>>,
    /// Some peek has waited here, and may be waiting now.
    pub is_watched: bool,
    /// The long sends whose messages have not yet been taken, each with its target's address.
    pub unacknowledged: BTreeMap<RawHandle, (RawHandle, Request)>,
    operations: RawHandle,
}

pub enum Packet<P: Primitives> {
    Message(Message<P>),
    /// This send has ended: a receive has taken its message, or none ever will.
    Acknowledgement(RawHandle, Code),
}

impl<P: Primitives> Endpoint<P> {
    pub fn new(
        address: RawHandle,
        is_directed: bool,
        progress: Progress,
        call: &Call<RawHandle>,
        life: Life<P>,
    ) -> Arc<Self> {
        Arc::new(Endpoint {
            address,
            is_directed,
            progress,
            asks_by_default: call.bits(Param::OpFlags) & Flag::Completion.bit() != 0,
            inject_size: call.inject_size(),
            life: Mutex::new(life),
            arrived: Condvar::new(),
        })
    }

    pub fn lock(&self) -> Guard<'_, P, Life<P>> {
        self.life.lock()
    }

    /// Gives what the endpoint held. Dropping that discards its operations.
    pub fn close(&self) -> Life<P> {
        let held = std::mem::replace(&mut *self.lock(), Life::Closed);
        if matches!(&held, Life::Enabled(active) if active.is_watched) {
            self.arrived.notify_all();
        }
        held
    }
}

impl<P: Primitives> Bindings<P> {
    pub fn new(min_multi_recv: u64) -> Self {
        let (peers, queues, counters) = Default::default();
        Bindings { peers, queues, counters, min_multi_recv }
    }

    pub fn enabled(&self) -> Fallible<Life<P>> {
        let peers = self.peers.clone().ok_or(Code::FI_ENOAV)?;
        let [transmit, receive] = [0, 1].map(|half| {
            let (queue, is_selective) = self.queues[half].clone().ok_or(Code::FI_ENOCQ)?;
            Ok(Half { queue, is_selective, counter: self.counters[half].clone() })
        });
        let (wire, posted, unexpected, reserved, unacknowledged) = Default::default();
        Ok(Life::Enabled(Active {
            peers,
            halves: [transmit?, receive?],
            min_multi_recv: self.min_multi_recv,
            wire,
            posted,
            unexpected,
            reserved,
            is_watched: false,
            unacknowledged,
            operations: 0,
        }))
    }
}

impl<P: Primitives> Life<P> {
    pub fn active(&mut self) -> Fallible<&mut Active<P>> {
        let Life::Enabled(active) = self else { return Err(Code::FI_EOPBADSTATE) };
        Ok(active)
    }
}

impl<P: Primitives> Active<P> {
    pub fn half(&self, direction: Direction) -> &Half<P> {
        &self.halves[direction as usize]
    }

    /// The handle of a new operation of `endpoint`.
    pub fn next_operation(&mut self, endpoint: &Endpoint<P>) -> RawHandle {
        self.operations += 1;
        endpoint.address + self.operations
    }

    /// Takes out the message of a long send, unless a receive has taken it.
    pub fn withdraw(&mut self, send: RawHandle) -> Option<Message<P>> {
        let is_its = |message: &Message<P>| message.acknowledge == Some(send);
        if let Some(place) = self.unexpected.iter().position(is_its) {
            return self.unexpected.remove(place);
        }
        let carries_it =
            |packet: &Packet<P>| matches!(packet, Packet::Message(message) if is_its(message));
        self.wire.remove(self.wire.iter().position(carries_it)?)?.into_message()
    }
}

impl<P: Primitives> Packet<P> {
    /// The half of its target that it is for.
    pub fn direction(&self) -> Direction {
        match self {
            Packet::Message(_) => Direction::Receive,
            Packet::Acknowledgement(..) => Direction::Transmit,
        }
    }

    pub fn into_message(self) -> Option<Message<P>> {
        let Packet::Message(message) = self else { return None };
        Some(message)
    }
}
