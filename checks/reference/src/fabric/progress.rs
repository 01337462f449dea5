//! Moves packets between endpoints, and matches those that have come.

use super::FabricReference;
use super::background::Job;
use super::decisions::Decisions;
use super::endpoint::{Active, Endpoint, Packet};
use super::matching::{Message, Receive};
use crate::{Assertion, Primitives};
use std::sync::Arc;
use tenure_api::{Code, Completion};

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    /// Gives whether the target was still open. The caller holds no endpoint's lock.
    pub(super) fn transmit(self: &Arc<Self>, target: &Arc<Endpoint<P>>, packet: Packet<P>) -> bool {
        let mut life = target.lock();
        let Ok(active) = life.active() else { return false };
        active.wire.push_back(packet);
        // Progress empties the wire, so only the first packet needs to ask for it.
        if active.wire.len() == 1 {
            if self.decisions.has_progress_thread(target.progress) {
                self.schedule(Job::Progress(target.clone()));
            } else {
                self.announce_traffic(&active.queue, target);
            }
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
                    if let Some((_, complete)) = active.unacknowledged.remove(&send) {
                        self.write(&active.queue, complete, Completion::new(status));
                    }
                }
                None => {}
            }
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
                active.unexpected.push_back(message);
            }
            return None;
        };
        Assertion::MatchedReceiveIsPosted.check(place < active.posted.len());
        let receive = active.posted.remove(place)?;
        self.deliver(active, receive, &message);
        Some(message)
    }

    pub(super) fn deliver(
        self: &Arc<Self>,
        active: &Active<P>,
        receive: Receive,
        message: &Message<P>,
    ) {
        let mut completion = receive.fill(message, self.is_reliable, &self.decisions);
        // An error entry has no room for a source.
        if completion.status == Code::SUCCESS {
            completion.source =
                Some(self.decisions.reported_source(message.sender.address, &active.peers));
        }
        self.write(&active.queue, receive.complete, completion);
    }

    /// Lets a long send complete, now that the fate of its message is known.
    pub(super) fn acknowledge(self: &Arc<Self>, message: &Message<P>, status: Code) {
        if let Some(send) = message.acknowledge.filter(|_| self.decisions.acknowledges()) {
            self.transmit(&message.sender, Packet::Acknowledgement(send, status));
        }
    }
}
