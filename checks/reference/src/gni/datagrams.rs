//! The raw layer: the datagrams that the application allocates, fills and posts for itself.

use super::decisions::Decisions;
use super::kernel::{self, Aim, PortId, Reaped};
use super::nic::{Locked, Nic};
use super::operations::{Delivery, Operation};
use super::pool::{Buffer, DATAGRAM_BYTES, Duty, Slot, SlotId, SlotKind};
use super::{Answer, GniReference};
use crate::{Primitives, RawHandle, Returned};
use tenure_api::{Call, Code, Param, Payload};

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    pub(super) fn alloc_datagram(&self, nic: RawHandle, call: &Call<RawHandle>) -> Answer {
        let is_wildcard = call.choice(Param::Pool) == Some("GNIX_DGRAM_WC");
        let kind = if is_wildcard { SlotKind::Wildcard } else { SlotKind::Bound };
        let nic = self.nic(nic)?;
        let mut state = nic.lock()?;
        let number = state.datagrams_made.checked_add(1).ok_or(-Code::FI_ENOMEM)?;
        let slot = state.pools.alloc(kind, &self.decisions)?;
        state.datagrams_made = number;
        state.datagrams.insert(nic.port.handle(number), slot);
        Ok(Returned::handle(nic.port.handle(number)))
    }

    pub(super) fn free_datagram(&self, datagram: RawHandle) -> Answer {
        self.with_slot(datagram, |_, mut state, slot| {
            require_idle(&state.pools[slot])?;
            state.datagrams.remove(&datagram);
            state.pools.free(slot);
            Ok(Returned::SUCCESS)
        })
    }

    pub(super) fn pack(&self, datagram: RawHandle, call: &Call<RawHandle>) -> Answer {
        let count =
            self.with_buffer(datagram, call, |buffer| self.decisions.pack(buffer, &call.data()))?;
        Ok(Returned::value(count? as i32))
    }

    pub(super) fn unpack(
        &self,
        datagram: RawHandle,
        call: &Call<RawHandle>,
        operation: Operation,
    ) -> Answer {
        let most = call.length() as usize;
        let data =
            self.with_buffer(datagram, call, |buffer| self.decisions.unpack(buffer, most))?;
        let count = data.len() as i32;
        self.deliver(operation.ending(Code::SUCCESS, None).carrying(data));
        Ok(Returned::value(count))
    }

    pub(super) fn rewind(&self, datagram: RawHandle, call: &Call<RawHandle>) -> Answer {
        self.with_buffer(datagram, call, |buffer| self.decisions.rewind(buffer))?;
        Ok(Returned::SUCCESS)
    }

    /// A wildcard has no aim.
    pub(super) fn post_datagram(
        &self,
        datagram: RawHandle,
        aim: Option<Aim>,
        operation: Operation,
    ) -> Answer {
        self.with_slot(datagram, |nic, state, slot| {
            require_idle(&state.pools[slot])?;
            if aim.is_some() != (slot.kind == SlotKind::Bound) {
                return Err(-Code::FI_EINVAL);
            }
            let label = Some((operation.clone(), DATAGRAM_BYTES));
            let sent = kernel::Payload { bytes: state.pools[slot].sent.bytes, label };
            self.kernel
                .enter(|network| network.post(nic.port, slot, aim, sent, &self.decisions))?;
            self.decisions.keep_lock(nic, state)?.pools[slot].duty = Duty::CallBack(operation);
            Ok(Returned::SUCCESS)
        })
    }

    pub(super) fn cancel(&self, datagram: RawHandle) -> Answer {
        self.with_slot(datagram, |nic, mut state, slot| {
            let cancelled =
                self.kernel.enter(|network| network.cancel(nic.port, slot, &self.decisions));
            let is_still_posted = cancelled.ok_or(-Code::FI_ENOENT)?;
            if !is_still_posted {
                state.pools[slot].duty = Duty::None;
            }
            Ok(Returned::SUCCESS)
        })
    }

    /// Fills OUT from a post that has been reaped, and says what its callback is to be told.
    pub(super) fn conclude(
        &self,
        slot: &mut Slot,
        post: Reaped,
        operation: Operation,
    ) -> Result<Delivery, Code> {
        let received = match post.received {
            Ok(received) => received,
            Err(cause) => {
                return Ok(operation.ending(self.decisions.failure_status(cause)?, post.peer));
            }
        };
        self.decisions.fill(&mut slot.received, &received.bytes);
        let mut delivery = operation.ending(Code::SUCCESS, post.peer);
        let sender = received.label.as_ref().map(|(sender, _)| Payload::Of(sender.call));
        delivery.completion.message = sender.unwrap_or(Payload::Unknown);
        Ok(delivery)
    }

    fn with_slot<R>(
        &self,
        datagram: RawHandle,
        act: impl for<'n> FnOnce(&'n Nic<P>, Locked<'n, P>, SlotId) -> Result<R, Code>,
    ) -> Result<R, Code> {
        let nic = self.nic_at(PortId::behind(datagram))?;
        let state = nic.lock()?;
        let slot = *state.datagrams.get(&datagram).ok_or(-Code::FI_EINVAL)?;
        act(&nic, state, slot)
    }

    fn with_buffer<R>(
        &self,
        datagram: RawHandle,
        call: &Call<RawHandle>,
        act: impl FnOnce(&mut Buffer) -> R,
    ) -> Result<R, Code> {
        let is_out = call.choice(Param::Side) == Some("GNIX_DGRAM_OUT_BUF");
        self.with_slot(datagram, |_, mut state, slot| {
            let Slot { sent, received, .. } = &mut state.pools[slot];
            Ok(act(if is_out { received } else { sent }))
        })
    }
}

/// The provider does not check this, and corrupts its lists instead.
fn require_idle(slot: &Slot) -> Result<(), Code> {
    if matches!(slot.duty, Duty::None) { Ok(()) } else { Err(-Code::FI_EBUSY) }
}
