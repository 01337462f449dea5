//! The small decisions that providers get wrong, each with its right answer.
//!
//! These bodies are the provider's own code. They are gathered in a trait only so that a planted
//! fault can replace one.

use super::Fallible;
use super::address_vector::{ADDR_NOTAVAIL, AddressVector};
use super::endpoint::{Endpoint, Life, Progress};
use super::matching::{Message, Pattern, Receive};
use crate::{Correct, Guard, Primitives, RawHandle};
use std::collections::VecDeque;
use tenure_api::{Code, Id, Payload};

impl Decisions for Correct {}

pub trait Decisions: Sized + Send + Sync + 'static {
    // What fits

    /// Whether tagged and untagged traffic can match each other.
    fn mixes_kinds(&self) -> bool {
        false
    }

    fn tags_agree(&self, pattern: Pattern, tag: u64) -> bool {
        (pattern.tag ^ tag) & !pattern.ignore == 0
    }

    /// Whether a receive's source address counts.
    fn filters_sources(&self, is_directed: bool) -> bool {
        is_directed
    }

    fn is_from<P: Primitives>(
        &self,
        wanted: RawHandle,
        sender: RawHandle,
        _: &AddressVector<P>,
    ) -> bool {
        wanted == sender
    }

    // Who comes first

    /// The oldest that fits, whether or not it names its source.
    fn choose_receive(
        &self,
        posted: &VecDeque<Receive>,
        fits: impl Fn(&Receive) -> bool,
    ) -> Option<usize> {
        posted.iter().position(fits)
    }

    fn take_message<P: Primitives>(
        &self,
        unexpected: &mut VecDeque<Message<P>>,
        fits: impl Fn(&Message<P>) -> bool,
    ) -> Option<Message<P>> {
        unexpected.remove(unexpected.iter().position(fits)?)
    }

    /// The lock is the one under which no message was found, or one could slip in between.
    fn add_receive<P: Primitives>(
        &self,
        _: &Endpoint<P>,
        mut life: Guard<'_, P, Life<P>>,
        receive: Receive,
    ) -> Fallible<()> {
        life.active()?.posted.push_back(receive);
        Ok(())
    }

    /// An unexpected message keeps its bytes, though its packet's buffer is used again.
    fn buffered(&self, contents: Payload<Id>) -> Payload<Id> {
        contents
    }

    // What is reported

    /// The sender's, with the bits that the receive ignored.
    fn reported_tag(&self, _: Option<Pattern>, sent: Option<u64>) -> Option<u64> {
        sent
    }

    fn reported_source<P: Primitives>(
        &self,
        sender: RawHandle,
        peers: &AddressVector<P>,
    ) -> RawHandle {
        peers.find(sender).map_or(ADDR_NOTAVAIL, |peer| peer.address)
    }

    fn is_truncated(&self, length: u64, capacity: u64) -> bool {
        length > capacity
    }

    fn reported_length(&self, length: u64, capacity: u64) -> u64 {
        length.min(capacity)
    }

    fn reported_overflow(&self, length: u64, capacity: u64) -> u64 {
        length.saturating_sub(capacity)
    }

    /// An entry's `err` is positive, unlike what a call returns.
    fn error_field(&self, error: Code) -> Code {
        error
    }

    // Cancelling and closing

    fn take_cancelled(
        &self,
        posted: &mut VecDeque<Receive>,
        operation: RawHandle,
    ) -> Option<Receive> {
        posted.remove(posted.iter().position(|receive| receive.operation == operation)?)
    }

    fn reports_cancel(&self) -> bool {
        true
    }

    /// The receives of an endpoint that is closed get no entry.
    fn status_of_discarded(&self) -> Option<Code> {
        None
    }

    fn is_busy(&self, users: usize) -> bool {
        users > 0
    }

    /// A close that is refused must leave the object working.
    fn checks_before_tearing_down(&self) -> bool {
        true
    }

    // Progress

    fn has_progress_thread(&self, progress: Progress) -> bool {
        progress == Progress::Automatic
    }

    /// A blocked reader is the one who must make the progress that it waits for.
    fn traffic_wakes_readers(&self) -> bool {
        true
    }

    /// All of them, since no further visit will be asked for until the wire has been empty.
    fn packets_per_visit(&self, waiting: usize) -> usize {
        waiting
    }

    fn acknowledges(&self) -> bool {
        true
    }
}
