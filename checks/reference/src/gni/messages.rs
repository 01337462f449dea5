//! The connection layer's messages: one-way notes, carried by datagrams that it owns.
//!
//! A message goes out in a bound post and lands in one of the peer's wildcards, or in the peer's
//! own bound post if the two cross. The first byte of each datagram says what it is.

use super::decisions::Decisions;
use super::kernel::{Aim, Payload, PortId, Reaped};
use super::nic::NicState;
use super::operations::Operation;
use super::pool::{DATAGRAM_BYTES, Duty, SlotId, SlotKind};
use super::{Answer, GniReference};
use crate::{Primitives, RawHandle, Returned};
use tenure_api::Code;

/// What is left of a datagram after its tag.
pub const MESSAGE_BYTES: usize = DATAGRAM_BYTES - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    /// A wildcard's answer, which is fixed before it knows the question.
    Nothing = 99,
    Data = 100,
    Request = 101,
    Reply = 102,
}

/// The application's part of a message.
pub struct Body {
    data: Vec<u8>,
    operation: Operation,
}

impl Tag {
    fn of(payload: &Payload) -> Option<Tag> {
        let all = [Tag::Nothing, Tag::Data, Tag::Request, Tag::Reply];
        all.into_iter().find(|tag| *tag as u8 == payload.bytes[0])
    }
}

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    pub(super) fn enable(&self, nic: RawHandle) -> Answer {
        let nic = self.nic(nic)?;
        let mut state = nic.lock()?;
        while let Ok(slot) = state.pools.alloc(SlotKind::Wildcard, &self.decisions) {
            self.listen(nic.port, &mut state, slot)?;
        }
        Ok(Returned::SUCCESS)
    }

    pub(super) fn send(
        &self,
        nic: RawHandle,
        peer: PortId,
        data: Vec<u8>,
        operation: Operation,
    ) -> Answer {
        let nic = self.nic(nic)?;
        if data.len() > self.decisions.longest_message() {
            return Err(-Code::FI_ENOSPC);
        }
        let mut state = nic.lock()?;
        if peer == nic.port {
            // The caller may hold locks of its own, so the callback is left to a reaper.
            state.due.push_back(operation.ending(Code::SUCCESS, Some(peer)).carrying(data));
            self.announce_work(nic.port);
        } else {
            self.transmit(nic.port, &mut state, peer, Tag::Data, Some(Body { data, operation }))?;
        }
        Ok(Returned::SUCCESS)
    }

    /// Fails with `-FI_EAGAIN`, and changes nothing, until some post of this NIC's is reaped.
    pub(super) fn transmit(
        &self,
        port: PortId,
        state: &mut NicState,
        peer: PortId,
        tag: Tag,
        body: Option<Body>,
    ) -> Result<(), Code> {
        let slot = state.pools.alloc(SlotKind::Bound, &self.decisions)?;
        let aim = Aim { peer, times_out: false };
        self.post_managed(port, state, slot, Some(aim), tag, body).map_err(|_| {
            state.pools.free(slot);
            -Code::FI_EAGAIN
        })
    }

    fn listen(&self, port: PortId, state: &mut NicState, slot: SlotId) -> Result<(), Code> {
        self.post_managed(port, state, slot, None, Tag::Nothing, None)
    }

    fn post_managed(
        &self,
        port: PortId,
        state: &mut NicState,
        slot: SlotId,
        aim: Option<Aim>,
        tag: Tag,
        body: Option<Body>,
    ) -> Result<(), Code> {
        let buffer = &mut state.pools[slot].sent;
        buffer.rewind();
        buffer.pack(&[tag as u8])?;
        let label = match body {
            Some(Body { data, operation }) => Some((operation, buffer.pack(&data)?)),
            None => None,
        };
        let sent = Payload { bytes: buffer.bytes, label };
        state.pools[slot].duty = Duty::Manage;
        self.kernel.enter(|network| network.post(port, slot, aim, sent, &self.decisions))
    }

    /// Puts a reaped slot back to use, and takes in its message. Gives whether it had one.
    pub(super) fn receive(
        &self,
        port: PortId,
        state: &mut NicState,
        post: Reaped,
    ) -> Result<bool, Code> {
        match post.slot.kind {
            SlotKind::Bound => state.pools.free(post.slot),
            SlotKind::Wildcard if self.decisions.posts_again(post.received.is_ok()) => {
                self.listen(port, state, post.slot)?;
            }
            SlotKind::Wildcard => {}
        }
        // An exchange fails here only if the peer's NIC was freed, and then nothing is owed.
        let (Ok(payload), Some(peer)) = (post.received, post.peer) else { return Ok(false) };
        match (Tag::of(&payload), payload.label) {
            _ if !self.decisions.may_bring_message(post.slot.kind) => return Ok(false),
            (Some(Tag::Data), Some((operation, length))) => {
                let data = payload.bytes[1..].iter().copied().take(length).collect();
                state.due.push_back(operation.ending(Code::SUCCESS, Some(peer)).carrying(data));
            }
            (Some(Tag::Request), _) => self.take_request(state, peer),
            (Some(Tag::Reply), _) => self.take_reply(state, peer)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}
