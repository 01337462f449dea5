//! Moves packets between endpoints, and matches those that have come.

use super::FabricReference;
use super::background::Job;
use super::decisions::Decisions;
use super::endpoint::{Active, Endpoint, Packet};
use super::matching::{Message, Receive};
use crate::{Assertion, Condvar, Primitives};
use std::sync::Arc;
use tenure_api::{Code, Completion, Direction, Intent};

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    /// Gives whether the target was still open. The caller holds no endpoint's lock.
    pub(super) fn transmit(self: &Arc<Self>, target: &Arc<Endpoint<P>>, packet: Packet<P>) -> bool {
        let mut life = target.lock();
        let Ok(active) = life.active() else { return false };
        // Progress empties the wire, so only the first packet needs to ask for it. Under manual
        // progress that is the first of each direction, since only one of them may be driven.
        let (direction, was_empty) = (packet.direction(), active.wire.is_empty());
        let is_first = active.wire.iter().all(|other| other.direction() != direction);
        active.wire.push_back(packet);
        if self.decisions.has_progress_thread(target.progress) {
            if was_empty {
                self.schedule(Job::Progress(target.clone()));
            }
        } else if is_first {
            let half = active.half(direction);
            self.announce_traffic(&half.queue, target);
            half.counter
                .iter()
                .for_each(|counter| counter.announce_traffic(target, &self.decisions));
        }
        true
    }

    pub(super) fn progress(self: &Arc<Self>, endpoint: &Endpoint<P>) {
        let mut life = endpoint.lock();
        let Ok(active) = life.active() else { return };
        let mut taken = Vec::new();
        for _ in 0..self.decisions.packets_per_visit(active.wire.len()) {
            match active.wire.pop_front() {
                Some(Packet::Message(message)) => taken.extend(self.admit(active, message)),
                Some(Packet::Acknowledgement(send, status)) => {
                    if let Some((_, request)) = active.unacknowledged.remove(&send) {
                        let half = active.half(self.decisions.half_for_sends());
                        self.report(half, &request, Completion::new(status));
                    }
                }
                None => {}
            }
        }
        if active.is_watched && self.decisions.arrival_wakes_peeks() {
            endpoint.arrived.notify_all();
        }
        drop(life);
        taken.iter().for_each(|message| self.acknowledge(message, Code::SUCCESS));
    }

    /// Gives the message back if a receive took it. If none does, a datagram is dropped.
    fn admit(
        self: &Arc<Self>,
        active: &mut Active<P>,
        mut message: Message<P>,
    ) -> Option<Message<P>> {
        let fits = |receive: &Receive| receive.fits(&message, &active.peers, &self.decisions);
        let Some(place) = self.decisions.choose_receive(&active.posted, fits) else {
            if self.is_reliable {
                message.contents = self.decisions.buffered(message.contents);
                message.data = self.decisions.buffered_data(message.data);
                active.unexpected.push_back(message);
            }
            return None;
        };
        Assertion::MatchedReceiveIsPosted.check(place < active.posted.len());
        let mut receive = active.posted.remove(place)?;
        if self.deliver(active, &mut receive, &message) {
            let place = self.decisions.place_of_kept(place, active.posted.len());
            active.posted.insert(place, receive);
        }
        Some(message)
    }

    /// Gives whether the receive stays posted.
    pub(super) fn deliver(
        self: &Arc<Self>,
        active: &Active<P>,
        receive: &mut Receive,
        message: &Message<P>,
    ) -> bool {
        let completion = receive.fill(message, &active.peers, self.is_reliable, &self.decisions);
        if receive.intent == Intent::TakeMany {
            return self.pack(active, receive, completion);
        }
        self.report(active.half(Direction::Receive), &receive.request, completion);
        false
    }

    /// Lets a long send complete, now that the fate of its message is known.
    pub(super) fn acknowledge(self: &Arc<Self>, message: &Message<P>, status: Code) {
        if let Some(send) = message.acknowledge.filter(|_| self.decisions.acknowledges()) {
            self.transmit(&message.sender, Packet::Acknowledgement(send, status));
        }
    }
}
