//! A NIC's two pools of slots, and the two buffers of each slot.

use super::decisions::Decisions;
use super::operations::Operation;
use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use tenure_api::Code;

pub const DATAGRAM_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    Bound,
    Wildcard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotId {
    pub kind: SlotKind,
    index: usize,
}

#[derive(Default)]
pub struct Slot {
    /// The provider's IN buffer, which goes into the kernel.
    pub sent: Buffer,
    /// Its OUT buffer.
    pub received: Buffer,
    pub duty: Duty,
}

/// What is to be done when a slot's post is reaped.
#[derive(Default)]
pub enum Duty {
    /// It is not posted.
    #[default]
    None,
    CallBack(Operation),
    /// It belongs to the connection layer.
    Manage,
}

pub struct Buffer {
    pub bytes: [u8; DATAGRAM_BYTES],
    pub read: usize,
    pub written: usize,
}

impl Default for Buffer {
    fn default() -> Self {
        Buffer { bytes: [0; DATAGRAM_BYTES], read: 0, written: 0 }
    }
}

impl Buffer {
    /// Writes all of `data` or none of it.
    pub fn pack(&mut self, data: &[u8]) -> Result<usize, Code> {
        let room = self.bytes[self.written..].get_mut(..data.len()).ok_or(-Code::FI_ENOSPC)?;
        room.copy_from_slice(data);
        self.written += data.len();
        Ok(data.len())
    }

    /// Reads up to the end of the buffer, whether or not that much was written.
    pub fn unpack(&mut self, most: usize) -> Vec<u8> {
        let data: Vec<u8> = self.bytes[self.read..].iter().copied().take(most).collect();
        self.read += data.len();
        data
    }

    pub fn rewind(&mut self) {
        (self.read, self.written) = (0, 0);
    }
}

/// A slot is made when it is first needed, which nobody can tell from a zeroed one.
#[derive(Default)]
struct Pool {
    slots: Vec<Slot>,
    /// In the order in which they were freed.
    free: VecDeque<usize>,
}

#[derive(Default)]
pub struct Pools([Pool; 2]);

impl Pools {
    pub fn alloc(&mut self, kind: SlotKind, decisions: &impl Decisions) -> Result<SlotId, Code> {
        let Pool { slots, free } = &mut self.0[kind as usize];
        let index = match decisions.slot_to_reuse(free) {
            Some(index) => index,
            None if slots.len() < decisions.pool_size(kind) => {
                slots.push(Slot::default());
                slots.len() - 1
            }
            None => return Err(-Code::FI_EAGAIN),
        };
        // The provider leaves the bytes, and the read cursor of OUT, as their last user did.
        slots[index].sent.rewind();
        slots[index].received.written = 0;
        Ok(SlotId { kind, index })
    }

    pub fn free(&mut self, slot: SlotId) {
        self[slot].duty = Duty::None;
        self.0[slot.kind as usize].free.push_back(slot.index);
    }
}

impl Index<SlotId> for Pools {
    type Output = Slot;

    fn index(&self, slot: SlotId) -> &Slot {
        &self.0[slot.kind as usize].slots[slot.index]
    }
}

impl IndexMut<SlotId> for Pools {
    fn index_mut(&mut self, slot: SlotId) -> &mut Slot {
        &mut self.0[slot.kind as usize].slots[slot.index]
    }
}
