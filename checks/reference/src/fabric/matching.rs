//! Receives and messages: which fits which, and what the application is told of a match.

use super::address_vector::AddressVector;
use super::decisions::Decisions;
use super::endpoint::Endpoint;
use crate::{Completer, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Code, Completion, Id, Payload};

#[derive(Clone)]
pub struct Receive {
    pub operation: RawHandle,
    /// `None` is `FI_ADDR_UNSPEC`.
    pub from: Option<RawHandle>,
    pub pattern: Option<Pattern>,
    pub capacity: u64,
    pub complete: Completer,
}

/// The tags that a tagged receive takes.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub tag: u64,
    pub ignore: u64,
}

pub struct Message<P: Primitives> {
    pub sender: Arc<Endpoint<P>>,
    pub tag: Option<u64>,
    pub length: u64,
    /// It stands for the bytes.
    pub contents: Payload<Id>,
    /// The send, if that waits to hear that its message was taken.
    pub acknowledge: Option<RawHandle>,
}

impl Receive {
    pub fn fits<P: Primitives>(
        &self,
        message: &Message<P>,
        peers: &AddressVector<P>,
        decisions: &impl Decisions,
    ) -> bool {
        let takes_tag = match (self.pattern, message.tag) {
            (Some(pattern), Some(tag)) => decisions.tags_agree(pattern, tag),
            (None, None) => true,
            _ => decisions.mixes_kinds(),
        };
        let sender = message.sender.address;
        takes_tag && self.from.is_none_or(|from| decisions.is_from(from, sender, peers))
    }

    /// Copies in as much as fits. A reliable endpoint reports the rest as an error.
    pub fn fill<P: Primitives>(
        &self,
        message: &Message<P>,
        is_reliable: bool,
        decisions: &impl Decisions,
    ) -> Completion<RawHandle, Id> {
        let mut completion = Completion::new(Code::SUCCESS);
        completion.message = message.contents;
        completion.tag = decisions.reported_tag(self.pattern, message.tag);
        completion.length = Some(decisions.reported_length(message.length, self.capacity));
        if is_reliable && decisions.is_truncated(message.length, self.capacity) {
            completion.status = decisions.error_field(Code::FI_ETRUNC);
            completion.overflow = Some(decisions.reported_overflow(message.length, self.capacity));
        }
        completion
    }
}
