//! A scenario's sends and receives, from their posting to their completion.

use super::abi::{FI_ADDR_NOTAVAIL, FI_ADDR_UNSPEC};
use super::fids::{Entry, Envelope, Outcome};
use super::objects::Objects;
use super::payload::{Buffer, Messages, Promise};
use super::{GARBAGE, INVALID, give_up};
use std::collections::BTreeMap;
use tenure_model::{Api, Call, Code, Completion, Function, Param};
use tenure_reference::{Completer, RawHandle};

/// None is ever forgotten, so that a second completion is reported too.
#[derive(Default)]
pub struct Operations {
    posted: BTreeMap<RawHandle, Operation>,
    by_context: BTreeMap<usize, RawHandle>,
    messages: Messages,
}

pub struct Operation {
    endpoint: RawHandle,
    vector: RawHandle,
    /// The target of a send.
    peer: Option<RawHandle>,
    envelope: Envelope,
    buffer: Buffer,
    complete: Completer,
    has_completed: bool,
}

/// A completion that has been read, and who is to get it.
pub type Delivery = (Completer, Completion<RawHandle>);

impl Operations {
    /// Refuses an endpoint that is not enabled, and an address that it does not know: either
    /// could make the provider bind or send to an address that no one has checked.
    pub fn prepare(
        &mut self,
        objects: &mut Objects,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Result<Operation, Code> {
        let handle = |param| call.handles(param).first().copied();
        let endpoint = handle(Param::Endpoint).ok_or(INVALID)?;
        let open = objects.endpoints.get(&endpoint).ok_or(INVALID)?;
        let vector = open.vector.filter(|_| objects.is_enabled(endpoint));
        let (vector, directed) = (vector.ok_or(-Code::FI_EOPBADSTATE)?, open.directed);
        let is_tagged = matches!(call.function, Function::FiTsend | Function::FiTrecv);
        let (tag, length) = (is_tagged.then(|| call.bits(Param::Tag)), call.length() as usize);

        let peer = handle(Param::To);
        let (envelope, buffer) = if let Some(peer) = peer {
            let to = objects.address(vector, peer).ok_or(INVALID)?;
            objects.setup.require_local_sockets();
            (Envelope::Send { to, tag }, self.messages.compose(call.id, length))
        } else {
            let source = handle(Param::From).filter(|&peer| peer != 0);
            let from = match source.map(|peer| objects.address(vector, peer)) {
                Some(None) if directed => return Err(INVALID),
                from => from.flatten().unwrap_or(FI_ADDR_UNSPEC),
            };
            // No tag has a reserved bit, so leaving those out of the mask changes no match.
            let ignore = call.bits(Param::Ignore) & objects.setup.offer.tag_bits.unwrap_or(0);
            (Envelope::Receive { from, tag, ignore }, Buffer::empty(length))
        };
        Ok(Operation { endpoint, vector, peer, envelope, buffer, complete, has_completed: false })
    }

    pub fn is_empty(&self) -> bool {
        self.posted.is_empty()
    }

    pub fn add(&mut self, handle: RawHandle, operation: Operation) {
        self.by_context.insert(operation.buffer.context().addr(), handle);
        self.posted.insert(handle, operation);
    }

    /// Whether a provider has a reason to answer `-FI_EAGAIN` for ever: the peer is gone, or
    /// earlier operations may have used up its room.
    pub fn may_stay_refused(&self, objects: &Objects, operation: &Operation) -> bool {
        let competes = |other: &Operation| {
            other.endpoint == operation.endpoint
                && other.peer.is_some() == operation.peer.is_some()
                && !other.has_completed
        };
        operation.peer.is_some_and(|peer| !objects.is_enabled(peer))
            || self.posted.values().any(competes)
    }

    /// Whether this is a send whose completion the poller is still to read.
    pub fn is_under_way(&self, objects: &Objects, handle: RawHandle) -> bool {
        let send =
            self.posted.get(&handle).filter(|post| post.peer.is_some() && !post.has_completed);
        let queue = send
            .and_then(|send| objects.queues.get(&objects.endpoints.get(&send.endpoint)?.queue?));
        queue.is_some_and(|queue| !queue.by_hand)
    }

    pub fn cancel(&self, objects: &Objects, on: RawHandle, handle: RawHandle) -> Result<(), Code> {
        let endpoint = objects.endpoints.get(&on).ok_or(INVALID)?;
        // A post that failed has left no context to name.
        let operation = self.posted.get(&handle).ok_or(-Code::FI_ENOENT)?;
        endpoint.fid.cancel(&operation.buffer)
    }

    /// Only the fields that the manual defines for this kind of entry are passed on.
    pub fn interpret(&mut self, objects: &Objects, entry: &Entry) -> Delivery {
        let status = match entry.outcome {
            Outcome::Success { .. } => Code::SUCCESS,
            // An error entry with no code must not pass for a success.
            Outcome::Error { code: Code::SUCCESS, .. } => Code::FI_EOTHER,
            Outcome::Error { code, .. } => code,
        };
        let handle = self.by_context.get(&entry.context);
        let Some(operation) = handle.and_then(|handle| self.posted.get_mut(handle)) else {
            let status = Api::Fabric.describe(status);
            give_up(&format!("a completion with {status} names no operation that was posted"))
        };
        operation.has_completed = true;

        let mut completion = Completion::new(status);
        match (operation.envelope, &entry.outcome) {
            (Envelope::Send { .. }, _) => {}
            (Envelope::Receive { tag, .. }, &Outcome::Success { source }) => {
                let promise = Promise::Bytes(entry.length);
                completion.message = self.messages.identify(&operation.buffer, promise);
                completion.length = Some(entry.length as u64);
                completion.tag = tag.map(|_| entry.tag);
                completion.source = objects.setup.offer.source.then(|| match source {
                    FI_ADDR_NOTAVAIL => 0,
                    _ => objects.peer_at(operation.vector, source).unwrap_or(GARBAGE),
                });
            }
            (Envelope::Receive { .. }, &Outcome::Error { overflow, .. }) => {
                completion.message = self.messages.identify(&operation.buffer, Promise::Nothing);
                completion.length = Some(entry.length as u64);
                completion.overflow = Some(overflow as u64);
            }
        }
        (operation.complete.clone(), completion)
    }
}

impl Operation {
    pub fn attempt(&self, objects: &Objects) -> Result<(), Code> {
        objects.endpoints.get(&self.endpoint).ok_or(INVALID)?.fid.post(self.envelope, &self.buffer)
    }
}
