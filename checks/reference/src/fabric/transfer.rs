//! Posting and cancelling.

use super::decisions::Decisions;
use super::endpoint::{Active, Endpoint, Life, Packet};
use super::fids::endpoint_of;
use super::matching::{Message, Pattern, Receive};
use super::reporting::Request;
use super::{FabricReference, Fallible, handle};
use crate::{Completer, Guard, Mutex, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Call, Code, Completion, Direction, Effect, Intent, Param};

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
            pattern: call.function.has(Effect::Tagged).then_some(pattern),
            capacity: self.decisions.total_length(call),
            intent: call.intent().ok_or(Code::FI_EINVAL)?,
            used: 0,
            minimum: active.min_multi_recv,
            request: self.request(&endpoint, active, Direction::Receive, call, complete),
        };
        match receive.intent {
            Intent::Take | Intent::TakeMany => self.post_buffer(&endpoint, life, receive),
            intent if intent.claims() => self.claim(life, receive, handle(call, Param::Claim)),
            _ if call.blocks() => self.peek_until_found(&endpoint, life, receive),
            _ => self.peek(&endpoint, life, &receive),
        }?;
        Ok(operation)
    }

    /// It takes the unexpected messages that fit, for as long as it has room.
    fn post_buffer(
        self: &Arc<Self>,
        endpoint: &Endpoint<P>,
        mut life: Guard<'_, P, Life<P>>,
        mut receive: Receive,
    ) -> Fallible<()> {
        let active = life.active()?;
        let (mut taken, mut is_open) = (Vec::new(), true);
        while is_open && self.decisions.searches_after(taken.len()) {
            let fits = |message: &Message<P>| receive.fits(message, &active.peers, &self.decisions);
            let Some(message) = self.decisions.take_message(&mut active.unexpected, fits) else {
                break;
            };
            is_open = self.deliver(active, &mut receive, &message);
            taken.push(message);
        }
        if is_open {
            self.decisions.add_receive(endpoint, life, receive)?;
        } else {
            drop(life);
        }
        taken.iter().for_each(|message| self.acknowledge(message, Code::SUCCESS));
        Ok(())
    }

    fn request(
        &self,
        endpoint: &Endpoint<P>,
        active: &Active<P>,
        direction: Direction,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Request {
        let is_selective = active.half(direction).is_selective;
        let is_silent = self.decisions.is_silent(call, is_selective, endpoint.asks_by_default);
        Request { complete, is_silent }
    }

    pub(super) fn send(
        self: &Arc<Self>,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Fallible<RawHandle> {
        let sender = self.fids.lock().endpoint(handle(call, Param::Endpoint))?;
        if call.injects() && call.length() > sender.inject_size {
            return Err(Code::FI_EINVAL);
        }
        let length = self.decisions.total_length(call);
        let waits = self.is_reliable && length > EAGER_LIMIT && !call.injects();

        let mut life = sender.lock();
        let active = life.active()?;
        let target = active.peers.find(handle(call, Param::To)).ok_or(Code::FI_EINVAL)?;
        let operation = active.next_operation(&sender);
        let half = active.half(self.decisions.half_for_sends()).clone();
        let request = self.request(&sender, active, Direction::Transmit, call, complete);
        // The acknowledgement may come as soon as the message has left.
        if waits {
            active.unacknowledged.insert(operation, (target.address, request.clone()));
        }
        drop(life);

        let message = Message {
            sender,
            tag: call.function.has(Effect::Tagged).then(|| call.bits(Param::Tag)),
            length,
            data: call.cq_data(),
            contents: self.decisions.sent(call),
            acknowledge: waits.then_some(operation),
        };
        let sender = message.sender.clone();
        if !self.transmit(&target, Packet::Message(message)) && self.is_reliable {
            sender.lock().active()?.unacknowledged.remove(&operation);
            self.report(&half, &request, Completion::new(Code::FI_ECONNREFUSED));
        } else if !waits {
            self.report(&half, &request, Completion::new(Code::SUCCESS));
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
            self.report(active.half(Direction::Receive), &receive.request, Completion::new(status));
        }
        Ok(())
    }
}
