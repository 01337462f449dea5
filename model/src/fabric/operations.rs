//! What the model remembers about sends and receives, and plain questions about them.

use super::state::Fabric;
use crate::core::datagram::matching::Offer;
use crate::core::store::Member;
use crate::{Code, Completion, Direction, Handle, Id, Intent, Payload, Scope};
use imbl::{OrdMap, Vector};
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Receive {
    pub endpoint: Id,
    pub intent: Intent,
    /// The longest message that is sure to fit. With no buffer, that is any message.
    pub capacity: u32,
    /// It has asked for no entry unless it fails.
    pub silent: bool,
    /// For a peek: what could keep it from missing.
    pub search: Search,
    /// The source that it named, on an endpoint that ignores sources.
    pub ignored_source: Option<Id>,
    /// A message that fits it was sent before it was posted.
    pub late: bool,
    pub cancelling: bool,
    pub fate: Fate,
    /// A counter has shown that it has ended.
    pub counted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    Once,
    /// When it was posted, this message fitted it and was known to have arrived.
    For(Id),
    /// It stands for as many peeks as it takes.
    UntilFound,
}

/// What has become of a receive. A multi-receive buffer is unmatched for as long as it is posted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fate {
    Unmatched,
    Matched(Message),
    /// A peek has missed, or a multi-receive buffer has been released.
    Retired,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Send {
    pub to: Id,
    pub message: Message,
    /// It has asked for no entry unless it fails.
    pub silent: bool,
    pub cancelling: bool,
    pub delivery: Delivery,
    /// A counter has shown that it has ended.
    pub counted: bool,
    /// Once its completion has been read, whether that was a success.
    pub succeeded: Option<bool>,
}

/// What has become of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// It has `arrived` once a peek has shown that.
    Unmatched {
        arrived: bool,
    },
    Reserved,
    /// It has been taken or discarded.
    Matched {
        truncated: bool,
    },
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub offer: Offer,
    pub length: u32,
    /// Its remote completion data.
    pub data: Option<u64>,
    /// A hash of its bytes, which only a program's trace gives.
    pub digest: Option<u64>,
    /// When it was sent, the receiver did not have the sender's address.
    pub from_stranger: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reservation {
    pub endpoint: Id,
    pub message: Message,
}

/// A multi-receive buffer. The provider may pad its messages, so the room that is left is a range.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pool {
    pub size: u32,
    /// The only sender that it takes, if any, and that of its latest message.
    pub from: Option<Id>,
    pub last_sender: Option<Id>,
    pub room: RangeInclusive<u32>,
    /// Every minimum that its endpoint has had since it was posted lies in here.
    pub minimum: RangeInclusive<u32>,
    /// The messages that it has taken, and whose entries have not been read.
    pub unreported: Vector<Packed>,
    /// Where each reported message ends, by where it begins.
    pub filled: OrdMap<u64, u64>,
    /// The entry that releases or cancels it has been read.
    pub is_handed_back: bool,
}

/// A message in a multi-receive buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Packed {
    pub message: Message,
    /// The room that it found.
    pub room: RangeInclusive<u32>,
    pub counted: bool,
}

impl Member for Receive {}
impl Member for Send {}
impl Member for Reservation {}
impl Member for Pool {}

impl Send {
    pub fn is_unmatched(self) -> bool {
        matches!(self.delivery, Delivery::Unmatched { .. })
    }
}

impl Message {
    /// Whether nothing in a receive's entry shows that it is about another message.
    pub fn may_explain(&self, entry: &Completion, capacity: u32) -> bool {
        // With no buffer it is a peek, and most providers give a peek any source.
        let source = entry.source.filter(|_| capacity != u32::MAX);
        let is_whole = entry.status == Code::SUCCESS && self.length <= capacity;
        let agree = |ours: Option<u64>, theirs| ours.zip(theirs).is_none_or(|(a, b)| a == b);
        match entry.message {
            Payload::Of(sent) => sent == self.offer.id,
            Payload::Absent => false,
            _ if entry.status != Code::SUCCESS => self.length > capacity,
            _ => {
                agree(self.offer.tag, entry.tag)
                    && agree(self.data, entry.cq_data.flatten())
                    && agree(Some(self.length.into()).filter(|_| is_whole), entry.length)
                    && agree(self.digest.filter(|_| is_whole), entry.digest)
                    && source.and_then(Handle::id).is_none_or(|from| from == self.offer.from)
            }
        }
    }
}

impl Pool {
    /// Where among the unreported messages the one is that an entry tells of.
    pub fn position(&self, entry: &Completion) -> Option<usize> {
        let explains = |packed: &Packed| packed.message.may_explain(entry, *packed.room.start());
        self.unreported.iter().position(explains)
    }
}

impl Fabric {
    /// The endpoint and direction of an operation whose completion has not been read.
    pub fn poster(&self, operation: Id) -> Option<(Id, Direction)> {
        let send = self.sends.get(&operation).filter(|send| send.succeeded.is_none());
        let receive = self.receives.get(&operation);
        (receive.map(|receive| (receive.endpoint, Direction::Receive)))
            .or(send.map(|send| (send.message.offer.from, Direction::Transmit)))
    }

    /// The operations whose completions have not been read.
    pub fn unread(&self, scope: Scope) -> impl Iterator<Item = Id> {
        let sends = self.sends.within(scope).filter(|(_, send)| send.succeeded.is_none());
        self.receives.within(scope).map(|(id, _)| id).chain(sends.map(|(id, _)| id))
    }

    /// Whether an operation has no entry unless it fails. A multi-receive buffer has its release.
    pub fn is_silent(&self, operation: Id) -> bool {
        let is_silent = |receive: &Receive| receive.silent && receive.intent != Intent::TakeMany;
        self.receives.get(&operation).is_some_and(is_silent)
            || self.sends.get(&operation).is_some_and(|send| send.silent)
    }

    pub fn is_counted(&self, operation: Id) -> bool {
        self.receives.get(&operation).is_some_and(|receive| receive.counted)
            || self.sends.get(&operation).is_some_and(|send| send.counted)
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

    /// Takes an operation out of its mailbox, now that its fate is known.
    pub(crate) fn settle_receive(&mut self, id: Id, fate: Fate) {
        let Some(receive) = self.receives.get_mut(&id) else { return };
        receive.fate = fate;
        let endpoint = receive.endpoint;
        self.leave_mailbox(endpoint, id);
    }

    pub(crate) fn settle_send(&mut self, id: Id, delivery: Delivery) {
        let Some(send) = self.sends.get_mut(&id) else { return };
        send.delivery = delivery;
        let to = send.to;
        self.leave_mailbox(to, id);
        self.forget_if_done(id);
    }

    fn leave_mailbox(&mut self, endpoint: Id, id: Id) {
        if self.is_in_mailbox(endpoint, id) {
            self.mailboxes[&endpoint].remove(id);
            for other in Vec::from_iter(self.unordered.partners(id)) {
                self.unordered.remove(&(id, other));
            }
        }
    }

    pub(crate) fn is_in_mailbox(&self, endpoint: Id, id: Id) -> bool {
        let mailbox = self.mailboxes.get(&endpoint);
        mailbox.is_some_and(|mailbox| mailbox.post(id).is_some() || mailbox.offer(id).is_some())
    }

    /// Forgets a send that has been reported and can match no more.
    pub(crate) fn forget_if_done(&mut self, id: Id) {
        let is_done = |send: &Send| send.succeeded.is_some() && !self.is_in_mailbox(send.to, id);
        if self.sends.get(&id).is_some_and(is_done) {
            self.sends.remove(&id);
        }
    }
}
