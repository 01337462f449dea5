//! An endpoint, and all that its lock protects.

use super::Fallible;
use super::address_vector::AddressVector;
use super::matching::{Message, Receive};
use super::queue::Queue;
use crate::{Completer, Guard, Mutex, Primitives, RawHandle};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use tenure_api::Code;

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
    life: P::Mutex<Life<P>>,
}

pub enum Life<P: Primitives> {
    Disabled { peers: Option<Arc<AddressVector<P>>>, queue: Option<Arc<Queue<P>>> },
    Enabled(Active<P>),
    Closed,
}

/// No receive in `posted` fits a message in `unexpected`. Each list has its oldest first.
pub struct Active<P: Primitives> {
    pub peers: Arc<AddressVector<P>>,
    pub queue: Arc<Queue<P>>,
    /// What has been sent here and not yet looked at.
    pub wire: VecDeque<Packet<P>>,
    pub posted: VecDeque<Receive>,
    pub unexpected: VecDeque<Message<P>>,
    /// The long sends whose messages have not yet been taken, each with its target's address.
    pub unacknowledged: BTreeMap<RawHandle, (RawHandle, Completer)>,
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
        life: Life<P>,
    ) -> Arc<Self> {
        Arc::new(Endpoint { address, is_directed, progress, life: Mutex::new(life) })
    }

    pub fn lock(&self) -> Guard<'_, P, Life<P>> {
        self.life.lock()
    }

    /// Gives what the endpoint held. Dropping that discards its operations.
    pub fn close(&self) -> Life<P> {
        std::mem::replace(&mut self.lock(), Life::Closed)
    }
}

impl<P: Primitives> Life<P> {
    pub fn enabled(peers: Arc<AddressVector<P>>, queue: Arc<Queue<P>>) -> Self {
        let (wire, posted, unexpected, unacknowledged) = Default::default();
        Life::Enabled(Active {
            peers,
            queue,
            wire,
            posted,
            unexpected,
            unacknowledged,
            operations: 0,
        })
    }

    pub fn active(&mut self) -> Fallible<&mut Active<P>> {
        let Life::Enabled(active) = self else { return Err(Code::FI_EOPBADSTATE) };
        Ok(active)
    }
}

impl<P: Primitives> Active<P> {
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
    pub fn into_message(self) -> Option<Message<P>> {
        let Packet::Message(message) = self else { return None };
        Some(message)
    }
}
