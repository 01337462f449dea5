//! What the application learns when an operation ends.

use crate::{Code, Handle, Id};

/// An entry of a completion queue, the arguments of a datagram's callback, or unpacked bytes.
///
/// What is `None` was not recorded, and is not judged. `H` is how an endpoint or NIC is written,
/// and `M` how an operation is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Completion<H = Handle, M = Id> {
    /// Zero, or the error exactly as the provider gave it.
    pub status: Code,
    pub message: Payload<M>,
    /// The peer that was reported. `FI_ADDR_NOTAVAIL` is NULL.
    pub source: Option<H>,
    pub tag: Option<u64>,
    /// The bytes that were received.
    pub length: Option<u64>,
    /// The bytes that did not fit.
    pub overflow: Option<u64>,
    pub data: Option<Vec<u8>>,
    /// The remote completion data, which is `Some(None)` if `FI_REMOTE_CQ_DATA` was clear.
    pub cq_data: Option<Option<u64>>,
    /// A hash of the bytes that were received, to compare with the `digest` of their send.
    pub digest: Option<u64>,
    /// Where in a multi-receive buffer the message begins.
    pub offset: Option<u64>,
    /// The entry leaves a multi-receive buffer posted. So it ends no operation, and begins no
    /// callback.
    pub more: bool,
}

/// Whose bytes a buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Payload<M = Id> {
    /// There is no buffer, or too little in it to tell.
    Unknown,
    /// Those of this send or post, as far as they fit.
    Of(M),
    /// Bytes that no one sent. For a send, other bytes than it was posted with.
    Corrupt,
    /// The entry tells of no message, and only releases a multi-receive buffer.
    Absent,
}

impl<H, M> Completion<H, M> {
    /// A completion that has only a status.
    pub fn new(status: Code) -> Self {
        let (source, tag, length, overflow, data) = Default::default();
        let (message, (cq_data, digest, offset, more)) = (Payload::Unknown, Default::default());
        Completion {
            status,
            message,
            source,
            tag,
            length,
            overflow,
            data,
            cq_data,
            digest,
            offset,
            more,
        }
    }

    /// The same completion, written another way. A message that has no such form is corrupt.
    pub fn map<G, N>(
        &self,
        source: impl FnOnce(&H) -> G,
        message: impl FnOnce(&M) -> Option<N>,
    ) -> Completion<G, N> {
        let Completion { status, tag, length, overflow, cq_data, digest, offset, more, .. } = *self;
        let message = match &self.message {
            Payload::Unknown => Payload::Unknown,
            Payload::Of(sent) => message(sent).map_or(Payload::Corrupt, Payload::Of),
            Payload::Corrupt => Payload::Corrupt,
            Payload::Absent => Payload::Absent,
        };
        let (source, data) = (self.source.as_ref().map(source), self.data.clone());
        Completion {
            status,
            message,
            source,
            tag,
            length,
            overflow,
            data,
            cq_data,
            digest,
            offset,
            more,
        }
    }
}
