//! Packs messages into a multi-receive buffer, and releases it when it is full.

use super::FabricReference;
use super::decisions::Decisions;
use super::endpoint::Active;
use super::matching::Receive;
use crate::{Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Code, Completion, Direction, Id, Payload};

/// Each message begins at a multiple of this.
const ALIGNMENT: u64 = 8;

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    /// Reports a message that has gone into the buffer. Gives whether that stays posted.
    pub(super) fn pack(
        self: &Arc<Self>,
        active: &Active<P>,
        buffer: &mut Receive,
        mut entry: Completion<RawHandle, Id>,
    ) -> bool {
        entry.offset = Some(self.decisions.reported_offset(buffer.used));
        let end = buffer.used + entry.length.unwrap_or(0);
        buffer.used = end.next_multiple_of(ALIGNMENT).min(buffer.capacity);
        let waiting = active.unexpected.front().map(|message| message.length);
        let stays = !self.decisions.is_full(buffer.room(), buffer.minimum, waiting);

        // The release must come even if the message's own entry does not. Datagram endpoints always
        // give it an entry of its own, so that both ways are exercised.
        let releases_apart = !stays && (buffer.request.is_silent || !self.is_reliable);
        entry.more = self.decisions.promises_more(stays || releases_apart);
        let half = active.half(Direction::Receive);
        self.report(half, &buffer.request, entry);
        if releases_apart {
            let release = Completion { message: Payload::Absent, ..Completion::new(Code::SUCCESS) };
            self.write(&half.queue, buffer.request.complete.clone(), release);
        }
        stays
    }
}
