//! A GNI datagram's two buffers, stored so that an untouched one costs nothing.

use crate::Rule;

/// `GNI_DATAGRAM_MAXSIZE`.
pub(crate) const CAPACITY: usize = 128;

/// [`CAPACITY`] bytes. The zeros at the end are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes(Vec<u8>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Buffer {
    pub bytes: Bytes,
    pub read: usize,
    pub write: usize,
    /// The rule that last changed it, if a pack did not. That one answers for the next unpack.
    pub shaped_by: Option<Rule>,
}

/// The provider names the buffers from the kernel's side: IN is sent, and OUT is received.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    pub sent: Buffer,
    pub received: Buffer,
}

impl Buffer {
    /// Writes at the write cursor. The caller has seen that there is room.
    pub fn put(&mut self, data: &[u8]) {
        let (Bytes(bytes), end) = (&mut self.bytes, self.write + data.len());
        bytes.resize(bytes.len().max(end), 0);
        bytes[self.write..end].copy_from_slice(data);
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        (self.write, self.shaped_by) = (end, None);
    }

    /// Reads at the read cursor, as far as the buffer goes.
    pub fn take(&mut self, wanted: usize) -> Vec<u8> {
        let span = self.read..CAPACITY.min(self.read + wanted);
        self.read = span.end;
        span.map(|index| self.bytes.0.get(index).copied().unwrap_or(0)).collect()
    }
}
