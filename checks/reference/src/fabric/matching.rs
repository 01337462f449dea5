//! Receives and messages: which fits which, and what the application is told of a match.

use super::address_vector::AddressVector;
use super::decisions::Decisions;
use super::endpoint::Endpoint;
use super::reporting::Request;
use crate::{Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Code, Completion, Id, Intent, Payload};

/// A receive, a peek or a claim.
#[derive(Clone)]
pub struct Receive {
    pub operation: RawHandle,
    /// `None` is `FI_ADDR_UNSPEC`.
    pub from: Option<RawHandle>,
    pub pattern: Option<Pattern>,
    pub capacity: u64,
    pub intent: Intent,
    /// Of a multi-receive buffer: the bytes that are taken, and its endpoint's minimum at the post.
    pub used: u64,
    pub minimum: u64,
    pub request: Request,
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
    /// The remote completion data.
    pub data: Option<u64>,
    /// It stands for the bytes.
    pub contents: Payload<Id>,
    /// The send, if that waits to hear that its message was taken.
    pub acknowledge: Option<RawHandle>,
}

impl<P: Primitives> Clone for Message<P> {
    fn clone(&self) -> Self {
        Message { sender: self.sender.clone(), ..*self }
    }
}

impl Receive {
    pub fn room(&self) -> u64 {
        self.capacity - self.used
    }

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

    /// What a receive and a peek both report of a message.
    pub fn describe<P: Primitives>(
        &self,
        message: &Message<P>,
        peers: &AddressVector<P>,
        decisions: &impl Decisions,
    ) -> Completion<RawHandle, Id> {
        Completion {
            message: message.contents,
            tag: decisions.reported_tag(self.pattern, message.tag),
            source: Some(decisions.reported_source(message.sender.address, peers)),
            ..Completion::new(Code::SUCCESS)
        }
    }

    /// Copies in as much as fits. A reliable endpoint reports the rest as an error.
    pub fn fill<P: Primitives>(
        &self,
        message: &Message<P>,
        peers: &AddressVector<P>,
        is_reliable: bool,
        decisions: &impl Decisions,
    ) -> Completion<RawHandle, Id> {
        let mut completion = self.describe(message, peers, decisions);
        completion.length = Some(decisions.reported_length(message.length, self.room()));
        completion.cq_data = Some(decisions.reported_data(message.data));
        if is_reliable && decisions.is_truncated(message.length, self.room()) {
            completion.status = decisions.error_field(Code::FI_ETRUNC);
            completion.overflow = Some(decisions.reported_overflow(message.length, self.room()));
            // An error entry has no room for a source.
            completion.source = None;
        }
        completion
    }
}
