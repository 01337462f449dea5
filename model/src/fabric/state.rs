//! What the model remembers about libfabric, and plain questions about it. No rule lives here.

use crate::core::datagram::matching::{Mailbox, Offer, Post, Priority};
use crate::core::store::{Member, Table};
use crate::{Id, Kind, Scope, State};
use imbl::OrdSet;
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
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fid {
    pub kind: Kind,
    /// The fabric or domain that it was opened on.
    pub parent: Option<Id>,
    /// It, or what it was opened on, has automatic progress.
    pub automatic: bool,
    /// For a completion queue: only the program's own calls read it.
    pub by_hand: bool,
    /// For an address vector: the endpoints in it.
    pub addresses: OrdSet<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    /// The first call that tried to close the object.
    pub call: Id,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub life: Life,
    pub automatic: bool,
    /// It has the capability `FI_DIRECTED_RECV`.
    pub directed: bool,
    /// A message to or from it has failed for being too long.
    pub overrun: bool,
    pub queue: Option<Queue>,
    pub peers: Peers,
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
    pub by_hand: bool,
}

/// Whose addresses an endpoint has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Peers {
    Unbound,
    In(Id),
    Everyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Receive {
    pub endpoint: Id,
    pub capacity: u32,
    /// The source that it named, on an endpoint that ignores sources.
    pub ignored_source: Option<Id>,
    /// A message that fits it was sent before it was posted.
    pub late: bool,
    pub cancelling: bool,
    pub fate: Fate<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Send {
    pub to: Id,
    pub message: Message,
    pub cancelling: bool,
    /// Once matched, whether it was truncated.
    pub fate: Fate<bool>,
    /// Once its completion has been read, whether that was a success.
    pub succeeded: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub offer: Offer,
    pub length: u32,
    /// When it was sent, the receiver did not have the sender's address.
    pub from_stranger: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fate<T> {
    Unmatched,
    Matched(T),
    Cancelled,
}

/// Whose messages a directed receive is taken to recognise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Senders {
    /// Those whose address the endpoint had when they sent.
    Known,
    /// Also those whose address was inserted afterwards.
    All,
}

impl Member for Fid {}
impl Member for Refusal {}
impl Member for Endpoint {}
impl Member for Mailbox {}
impl Member for Receive {}
impl Member for Send {}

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

    /// The queue that an endpoint's completions go to, unless that has been closed.
    pub fn queue_of(&self, endpoint: Id) -> Option<Queue> {
        let queue = self.endpoints.get(&endpoint)?.queue?;
        (queue.id == endpoint || self.fids.contains(&queue.id)).then_some(queue)
    }

    /// What an object was opened on or is bound to.
    pub fn resources(&self, id: Id) -> impl Iterator<Item = Id> {
        let endpoint = self.endpoints.get(&id);
        let queue = endpoint
            .and_then(|entry| entry.queue)
            .map(|bound| bound.id)
            .filter(|&queue| queue != id);
        let av = endpoint
            .and_then(|entry| if let Peers::In(av) = entry.peers { Some(av) } else { None });
        self.fids.get(&id).and_then(|fid| fid.parent).into_iter().chain(queue).chain(av)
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

    /// The endpoint of an operation whose completion has not been read.
    pub fn poster(&self, operation: Id) -> Option<Id> {
        let send = self.sends.get(&operation).filter(|send| send.succeeded.is_none());
        let receive = self.receives.get(&operation);
        receive.map(|receive| receive.endpoint).or(send.map(|send| send.message.offer.from))
    }

    /// The operations whose completions have not been read.
    pub fn unread(&self, scope: Scope) -> impl Iterator<Item = Id> {
        let sends = self.sends.within(scope).filter(|(_, send)| send.succeeded.is_none());
        self.receives.within(scope).map(|(id, _)| id).chain(sends.map(|(id, _)| id))
    }

    /// The sends whose messages fit an unmatched receive.
    pub fn sends_for(&self, receive: Id) -> impl Iterator<Item = Send> {
        let mailbox = self.receives.get(&receive).map(|entry| &self.mailboxes[&entry.endpoint]);
        let offers = mailbox.and_then(|mailbox| Some(mailbox.offers_for(mailbox.post(receive)?)));
        offers.into_iter().flatten().map(|offer| self.sends[&offer.id])
    }

    /// Whether an unmatched message may have been lost with its sender, or by its send's failure.
    pub fn is_in_doubt(&self, offer: Offer) -> bool {
        self.is_closed(offer.from) || self.sends[&offer.id].succeeded == Some(false)
    }

    /// Whether a message fits a receive that recognises only these senders.
    pub fn fits(&self, post: Post, offer: Offer, senders: Senders) -> bool {
        let is_stranger = || self.sends[&offer.id].message.from_stranger;
        post.fits(&offer) && (senders == Senders::All || post.from.is_none() || !is_stranger())
    }

    /// The first receive that has a better claim to a message than `post`.
    pub fn older_receive(
        &self,
        mailbox: &Mailbox,
        post: Post,
        offer: Offer,
        senders: Senders,
    ) -> Option<Post> {
        let claimants = mailbox.claimants(offer, Priority::Posted);
        claimants.take_while(|older| *older != post).find(|&older| self.fits(older, offer, senders))
    }

    /// The unmatched messages that a message's sender sent to the same endpoint before it.
    pub fn sent_before(&self, mailbox: &Mailbox, offer: Offer) -> impl Iterator<Item = Offer> {
        let earlier = mailbox.offers.iter().copied().take_while(move |older| *older != offer);
        earlier.filter(move |older| older.from == offer.from)
    }

    /// The first message of the same sender that has a better claim to a receive than `offer`.
    pub fn older_message(
        &self,
        mailbox: &Mailbox,
        post: Post,
        offer: Offer,
        senders: Senders,
    ) -> Option<Offer> {
        self.sent_before(mailbox, offer)
            .find(|&older| self.fits(post, older, senders) && !self.is_in_doubt(older))
    }

    /// Takes an operation out of its mailbox, now that its fate is known.
    pub(crate) fn settle_receive(&mut self, id: Id, fate: Fate<Message>) {
        let Some(receive) = self.receives.get_mut(&id) else { return };
        receive.fate = fate;
        self.mailboxes[&receive.endpoint].remove(id);
    }

    pub(crate) fn settle_send(&mut self, id: Id, fate: Fate<bool>) {
        let Some(send) = self.sends.get_mut(&id) else { return };
        send.fate = fate;
        self.mailboxes[&send.to].remove(id);
        self.forget_if_done(id);
    }

    /// Forgets a send that has been reported and can match no more.
    pub(crate) fn forget_if_done(&mut self, id: Id) {
        let is_done =
            |send: &Send| send.succeeded.is_some() && self.mailboxes[&send.to].offer(id).is_none();
        if self.sends.get(&id).is_some_and(is_done) {
            self.sends.remove(&id);
        }
    }
}
