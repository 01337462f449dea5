//! Posting and cancelling.

use super::decisions::Decisions;
use super::endpoint::Packet;
use super::fids::endpoint_of;
use super::matching::{Message, Pattern, Receive};
use super::{FabricReference, Fallible, handle};
use crate::{Completer, Mutex, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Call, Code, Completion, Function, Param, Payload};

/// A longer reliable message stays in its sender's buffer, so its send waits for a receive.
const EAGER_LIMIT: u64 = 1024;

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    pub(super) fn receive(
        self: &Arc<Self>,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Fallible<RawHandle> {
        let endpoint = self.fids.lock().endpoint(handle(call, Param::Endpoint))?;
        let filters = self.decisions.filters_sources(endpoint.is_directed);
        let from = Some(handle(call, Param::From)).filter(|&from| filters && from != 0);
        let pattern = Pattern { tag: call.bits(Param::Tag), ignore: call.bits(Param::Ignore) };

        let mut life = endpoint.lock();
        let active = life.active()?;
        if from.is_some_and(|from| active.peers.find(from).is_none()) {
            return Err(Code::FI_EINVAL);
        }
        let operation = active.next_operation(&endpoint);
        let receive = Receive {
            operation,
            from,
            pattern: (call.function == Function::FiTrecv).then_some(pattern),
            capacity: call.length().into(),
            complete,
        };

        let fits = |message: &Message<P>| receive.fits(message, &active.peers, &self.decisions);
        if let Some(message) = self.decisions.take_message(&mut active.unexpected, fits) {
            self.deliver(active, receive, &message);
            drop(life);
            self.acknowledge(&message, Code::SUCCESS);
        } else {
            self.decisions.add_receive(&endpoint, life, receive)?;
        }
        Ok(operation)
    }

    pub(super) fn send(
        self: &Arc<Self>,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Fallible<RawHandle> {
        let sender = self.fids.lock().endpoint(handle(call, Param::Endpoint))?;
        let length = call.length().into();
        let waits = self.is_reliable && length > EAGER_LIMIT;

        let mut life = sender.lock();
        let active = life.active()?;
        let target = active.peers.find(handle(call, Param::To)).ok_or(Code::FI_EINVAL)?;
        let (operation, queue) = (active.next_operation(&sender), active.queue.clone());
        // The acknowledgement may come as soon as the message has left.
        if waits {
            active.unacknowledged.insert(operation, (target.address, complete.clone()));
        }
        drop(life);

        let message = Message {
            sender,
            tag: (call.function == Function::FiTsend).then(|| call.bits(Param::Tag)),
            length,
            contents: Payload::Of(call.id),
            acknowledge: waits.then_some(operation),
        };
        let sender = message.sender.clone();
        if !self.transmit(&target, Packet::Message(message)) && self.is_reliable {
            sender.lock().active()?.unacknowledged.remove(&operation);
            self.write(&queue, complete, Completion::new(Code::FI_ECONNREFUSED));
        } else if !waits {
            self.write(&queue, complete, Completion::new(Code::SUCCESS));
        }
        Ok(operation)
    }

    /// Only a receive that is still posted can be cancelled, or a long send that none has taken.
    pub(super) fn cancel(self: &Arc<Self>, call: &Call<RawHandle>) -> Fallible<()> {
        let operation = handle(call, Param::Posted);
        let endpoint = match call.handles(Param::Endpoint) {
            &[named] => self.fids.lock().endpoint(named)?,
            _ => self.fids.lock().endpoint(endpoint_of(operation)).or(Err(Code::FI_ENOENT))?,
        };
        let mut life = endpoint.lock();
        let active = life.active()?;
        if let Some(&(target, _)) = active.unacknowledged.get(&operation) {
            let target = active.peers.find(target).ok_or(Code::FI_ENOENT)?;
            drop(life);
            let message = target.lock().active().ok().and_then(|active| active.withdraw(operation));
            self.acknowledge(&message.ok_or(Code::FI_ENOENT)?, Code::FI_ECANCELED);
            return Ok(());
        }
        let receive = self.decisions.take_cancelled(&mut active.posted, operation);
        let receive = receive.ok_or(Code::FI_ENOENT)?;
        if self.decisions.reports_cancel() {
            let status = self.decisions.error_field(Code::FI_ECANCELED);
            self.write(&active.queue, receive.complete, Completion::new(status));
        }
        Ok(())
    }
}
