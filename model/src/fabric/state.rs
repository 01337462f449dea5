//! What the model remembers about libfabric, and plain questions about its objects. No rule lives
//! here.

use super::loans::{Lent, Loan};
use super::operations::{Pool, Receive, Reservation, Send};
use crate::core::datagram::matching::Mailbox;
use crate::core::store::{Member, Table};
use crate::{Direction, Id, Kind, State};
use imbl::OrdSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fabric {
    /// The objects that are open.
    pub fids: Table<Id, Fid>,
    /// Closed ones too, because their addresses and their completions outlive them.
    pub endpoints: Table<Id, Endpoint>,
    /// An endpoint's unmatched receives, and the unmatched messages to it, whether or not they have
    /// arrived.
    pub mailboxes: Table<Id, Mailbox>,
    /// Receives whose completion has not been read.
    pub receives: Table<Id, Receive>,
    /// Sends that are unmatched, or whose completion has not been read.
    pub sends: Table<Id, Send>,
    /// The objects whose close has been refused, even if they have been closed since.
    pub refused: Table<Id, Refusal>,
    /// Two unmatched posts whose calls overlapped, so that either may have come first.
    pub unordered: Table<(Id, Id)>,
    /// By its peek, each message that the application knows to be reserved and has not claimed.
    pub reservations: Table<Id, Reservation>,
    /// The receives that have `FI_MULTI_RECV`.
    pub pools: Table<Id, Pool>,
    /// That of a ready-made endpoint has the endpoint's id, and is never closed.
    pub counters: Table<Id, Counter>,
    /// By endpoint and operation, the memory that the application has lent.
    pub loans: Table<(Id, Id), Vec<Loan>>,
    /// The same loans, by the memory that they are in.
    pub lent: Table<Id, Lent>,
    /// By endpoint, the silent operations among the borrowers.
    pub unconfirmed: Table<(Id, Id)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fid {
    pub kind: Kind,
    /// The fabric or domain that it was opened on.
    pub parent: Option<Id>,
    /// It, or what it was opened on, has automatic progress.
    pub automatic: bool,
    /// For a completion queue. Whatever a program has opened is [`Reader::Unseen`].
    pub reader: Reader,
    /// For an address vector: the endpoints in it.
    pub addresses: OrdSet<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    /// The first call that tried to close the object.
    pub call: Id,
    /// What needed the object then.
    pub dependant: Id,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub life: Life,
    pub automatic: bool,
    /// It has the capability `FI_DIRECTED_RECV`.
    pub directed: bool,
    /// A message to or from it has failed for being too long.
    pub overrun: bool,
    pub transmit: Half,
    pub receive: Half,
    pub peers: Peers,
    /// Its default flags have `FI_COMPLETION`.
    pub completes_by_default: bool,
    pub inject_size: u32,
    /// Its minimum lies in here. A provider need not heed one that is set after `fi_enable`.
    pub min_multi_recv: RangeInclusive<u32>,
}

/// What one direction of an endpoint is bound to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Half {
    pub queue: Option<Queue>,
    /// The queue was bound with `FI_SELECTIVE_COMPLETION`.
    pub selective: bool,
    pub counter: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Life {
    Disabled,
    Enabled,
    Closed,
}

/// A completion queue. That of a ready-made endpoint has the endpoint's id, and is never closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue {
    pub id: Id,
    pub reader: Reader,
}

/// Who reads a completion queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reader {
    /// One thread, all the time, for every such queue.
    Background,
    /// Only the application's own calls.
    ByHand,
    /// A program's calls, of which its trace need show only those that block.
    Unseen,
}

/// Whose addresses an endpoint has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Peers {
    Unbound,
    In(Id),
    Everyone,
}

/// Nothing says when a counter changes, so the model keeps only the bounds of its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Counter {
    /// The most that the application has been shown.
    pub shown: u32,
    /// The most that it can have counted.
    pub possible: u32,
    /// How many of its operations are known to have succeeded.
    pub succeeded: u32,
    /// One of its operations has been reported as failed.
    pub has_failure: bool,
}

impl Member for Fid {}
impl Member for Refusal {}
impl Member for Endpoint {}
impl Member for Mailbox {}
impl Member for Counter {}

impl Endpoint {
    pub fn half(&self, direction: Direction) -> Half {
        if direction == Direction::Transmit { self.transmit } else { self.receive }
    }

    pub(crate) fn half_mut(&mut self, direction: Direction) -> &mut Half {
        if direction == Direction::Transmit { &mut self.transmit } else { &mut self.receive }
    }

    pub fn queues(&self) -> impl Iterator<Item = Queue> + use<> {
        self.transmit.queue.into_iter().chain(self.receive.queue)
    }
}

impl State {
    pub(crate) fn fabric_mut(&mut self) -> &mut Fabric {
        Arc::make_mut(&mut self.fabric)
    }
}

impl Fabric {
    pub fn remembers(&self, id: Id) -> bool {
        self.fids.contains(&id)
            || self.endpoints.contains(&id)
            || self.receives.contains(&id)
            || self.sends.contains(&id)
            || self.reservations.contains(&id)
    }

    pub fn is_closed(&self, endpoint: Id) -> bool {
        self.endpoints.get(&endpoint).is_none_or(|entry| entry.life == Life::Closed)
    }

    /// Whether an endpoint has a peer's address.
    pub fn knows(&self, endpoint: Id, peer: Id) -> bool {
        match self.endpoints.get(&endpoint).map(|entry| entry.peers) {
            Some(Peers::In(av)) => {
                self.fids.get(&av).is_some_and(|vector| vector.addresses.contains(&peer))
            }
            Some(Peers::Everyone) => {
                self.endpoints.get(&peer).is_some_and(|entry| entry.life != Life::Disabled)
            }
            Some(Peers::Unbound) | None => false,
        }
    }

    /// The queue that one direction's completions go to, unless that has been closed.
    pub fn queue_of(&self, endpoint: Id, direction: Direction) -> Option<Queue> {
        let queue = self.endpoints.get(&endpoint)?.half(direction).queue?;
        (queue.id == endpoint || self.fids.contains(&queue.id)).then_some(queue)
    }

    pub fn counter_of(&self, endpoint: Id, direction: Direction) -> Option<Id> {
        self.endpoints.get(&endpoint)?.half(direction).counter
    }

    /// Changes the counter of one direction, if it has one.
    pub(crate) fn count(&mut self, endpoint: Id, direction: Direction, change: fn(&mut Counter)) {
        if let Some(counter) = self.counter_of(endpoint, direction) {
            self.counters.update(counter, change);
        }
    }

    /// What an object was opened on or is bound to.
    pub fn resources(&self, id: Id) -> impl Iterator<Item = Id> {
        let bound = self.endpoints.get(&id).into_iter().flat_map(|entry| {
            let av = if let Peers::In(av) = entry.peers { Some(av) } else { None };
            let others = [entry.transmit.counter, entry.receive.counter, av];
            entry.queues().map(|queue| queue.id).chain(others.into_iter().flatten())
        });
        let parent = self.fids.get(&id).and_then(|fid| fid.parent);
        parent.into_iter().chain(bound.filter(move |&resource| resource != id))
    }

    /// An open object that needs this one.
    pub fn dependant(&self, id: Id) -> Option<Id> {
        self.fids
            .keys()
            .copied()
            .find(|&other| self.resources(other).any(|resource| resource == id))
    }

    /// Whether a close has been refused of this object, or of one that it needs.
    pub fn survived_close(&self, id: Id) -> bool {
        self.resources(id).chain([id]).any(|id| self.refused.contains(&id))
    }
}
