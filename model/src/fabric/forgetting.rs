//! Drops what only a very late record could tell of, so that a long trace needs no more memory than
//! a short one.

use super::operations::{Delivery, Fate, Receive, Send};
use super::state::{Fabric, Life, Reader};
use crate::{Direction, Id, State};
use std::collections::BTreeSet;

impl State {
    /// Forgets silent operations that have ended, and closed endpoints that nothing refers to, unless
    /// they are recent.
    pub fn forget_finished_transfers(&mut self, is_recent: &dyn Fn(Id) -> bool) {
        if !self.fabric.endpoints.is_empty() {
            let fabric = self.fabric_mut();
            fabric.forget_silent_operations(is_recent);
            fabric.forget_closed_endpoints(is_recent);
        }
    }
}

impl Fabric {
    fn forget_silent_operations(&mut self, is_recent: &dyn Fn(Id) -> bool) {
        let is_sent = |send: &Send| send.delivery == Delivery::Matched { truncated: false };
        let is_filled = |receive: &Receive| match receive.fate {
            Fate::Matched(message) => !receive.intent.peeks() && message.length <= receive.capacity,
            _ => false,
        };
        let sends = self.sends.iter().filter(|(_, send)| is_sent(send)).map(|(&id, _)| id);
        let receives = self.receives.iter().filter(|(_, own)| is_filled(own)).map(|(&id, _)| id);
        let ended = sends.chain(receives).filter(|&id| self.is_silent(id) && !is_recent(id));
        for id in Vec::from_iter(ended) {
            let Some((endpoint, direction)) = self.poster(id) else { continue };
            if !self.is_counted(id) {
                self.count(endpoint, direction, |counter| counter.succeeded += 1);
            }
            self.take_back(endpoint, id);
            self.sends.remove(&id);
            self.receives.remove(&id);
        }
    }

    fn forget_closed_endpoints(&mut self, is_recent: &dyn Fn(Id) -> bool) {
        let closed = self.endpoints.iter().filter(|(_, entry)| entry.life == Life::Closed);
        let mut gone: BTreeSet<Id> =
            closed.map(|(&id, _)| id).filter(|&id| !is_recent(id)).collect();
        // An entry can stay in a queue that the application reads itself.
        let may_report = |(endpoint, direction): (Id, Direction)| {
            self.queue_of(endpoint, direction)
                .is_some_and(|queue| queue.reader != Reader::Background)
        };
        let is_over =
            |id: Id, endpoint| gone.contains(&endpoint) && !self.poster(id).is_some_and(may_report);
        let receives = self.receives.iter().filter(|&(&id, own)| is_over(id, own.endpoint));
        let sends = self.sends.iter().filter(|&(&id, send)| {
            let is_delivered = gone.contains(&send.to) || !self.is_in_mailbox(send.to, id);
            is_delivered && (send.succeeded.is_some() || is_over(id, send.message.offer.from))
        });
        for id in Vec::from_iter(receives.map(|(&id, _)| id).chain(sends.map(|(&id, _)| id))) {
            self.settle_receive(id, Fate::Cancelled);
            self.settle_send(id, Delivery::Cancelled);
            self.receives.remove(&id);
            self.pools.remove(&id);
            self.sends.remove(&id);
        }

        let sender = |receive: &Receive| match receive.fate {
            Fate::Matched(message) => message.offer.from,
            _ => receive.endpoint,
        };
        let packed = self.pools.values().flat_map(|pool| &pool.unreported);
        let named = (self.fids.values().flat_map(|fid| fid.addresses.iter().copied()))
            .chain(self.receives.values().flat_map(|own| [own.endpoint, sender(own)]))
            .chain(self.sends.values().flat_map(|send| [send.to, send.message.offer.from]))
            .chain(
                self.reservations.values().flat_map(|own| [own.endpoint, own.message.offer.from]),
            )
            .chain(packed.map(|packed| packed.message.offer.from));
        named.for_each(|endpoint| _ = gone.remove(&endpoint));
        for endpoint in gone {
            self.endpoints.remove(&endpoint);
            self.mailboxes.remove(&endpoint);
            self.counters.remove(&endpoint);
        }
    }
}
