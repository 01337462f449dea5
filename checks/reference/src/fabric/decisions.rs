//! The small decisions that providers get wrong, each with its right answer.
//!
//! These bodies are the provider's own code. They are gathered in a trait only so that a planted
//! fault can replace one.

use super::Fallible;
use super::address_vector::{ADDR_NOTAVAIL, AddressVector};
use super::counter::Counter;
use super::endpoint::{Endpoint, Life, Progress};
use super::matching::{Message, Pattern, Receive};
use super::reporting::Request;
use crate::{Correct, Guard, Primitives, RawHandle};
use std::collections::{BTreeMap, VecDeque};
use tenure_api::{Call, Code, Completion, Direction, Effect, Id, Payload};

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

    fn buffered_data(&self, data: Option<u64>) -> Option<u64> {
        data
    }

    // What is posted

    /// That of all the pieces of a vector together.
    fn total_length(&self, post: &Call<RawHandle>) -> u64 {
        post.length().into()
    }

    /// An injected message keeps its bytes, though the application uses their buffer again.
    fn sent(&self, send: &Call<RawHandle>) -> Payload<Id> {
        Payload::Of(send.id)
    }

    /// `FI_INJECT` as a flag makes no send silent.
    fn is_silent(&self, post: &Call<RawHandle>, is_selective: bool, asks_by_default: bool) -> bool {
        post.function.has(Effect::Injects)
            || (is_selective && !post.asks_for_completion(asks_by_default))
    }

    // Peeking and claiming

    /// A peek looks for what a receive would take.
    fn peeked_pattern(&self, pattern: Pattern) -> Pattern {
        pattern
    }

    /// The whole message's, though a peek has no buffer.
    fn peeked_length(&self, length: u64) -> u64 {
        length
    }

    fn peeked_data(&self, data: Option<u64>) -> Option<u64> {
        data
    }

    fn reports_miss(&self) -> bool {
        true
    }

    /// The lock is the one under which the message was found, or a receive could take it too.
    fn reserve<P: Primitives>(
        &self,
        _: &Endpoint<P>,
        mut life: Guard<'_, P, Life<P>>,
        peek: RawHandle,
        place: usize,
    ) -> Fallible<()> {
        let active = life.active()?;
        active.reserved.extend(active.unexpected.remove(place).map(|message| (peek, message)));
        Ok(())
    }

    fn take_claimed<P: Primitives>(
        &self,
        reserved: &mut BTreeMap<RawHandle, Message<P>>,
        peek: RawHandle,
    ) -> Option<Message<P>> {
        reserved.remove(&peek)
    }

    fn take_discarded<P: Primitives>(
        &self,
        unexpected: &mut VecDeque<Message<P>>,
        place: usize,
    ) -> Option<Message<P>> {
        unexpected.remove(place)
    }

    fn acknowledges_discarded(&self) -> bool {
        true
    }

    // Multi-receive buffers

    fn accepted_minimum(&self, minimum: u64) -> u64 {
        minimum
    }

    /// Whether a buffer that has taken so many unexpected messages looks for another.
    fn searches_after(&self, _taken: usize) -> bool {
        true
    }

    /// A buffer that stays posted keeps its place among the others.
    fn place_of_kept(&self, place: usize, _others: usize) -> usize {
        place
    }

    fn reported_offset(&self, offset: u64) -> u64 {
        offset
    }

    /// Only the minimum counts, and not the length of a message that is waiting.
    fn is_full(&self, room: u64, minimum: u64, _waiting: Option<u64>) -> bool {
        room < minimum
    }

    /// Whether an entry leaves `FI_MULTI_RECV` clear.
    fn promises_more(&self, has_more: bool) -> bool {
        has_more
    }

    // Counting

    /// What an operation adds to its counter, whether or not it has an entry.
    fn counts(&self, _: &Request) -> usize {
        1
    }

    fn increment<P: Primitives>(&self, counter: &Counter<P>) {
        counter.lock().successes += 1;
    }

    fn has_reached(&self, count: i32, threshold: i32) -> bool {
        count >= threshold
    }

    // What is reported

    /// Behind those that the queue has, so that a buffer's release follows its messages.
    fn place_of_entry(&self, _: &Completion<RawHandle, Id>, entries: usize) -> usize {
        entries
    }

    fn half_for_sends(&self) -> Direction {
        Direction::Transmit
    }

    fn reported_data(&self, data: Option<u64>) -> Option<u64> {
        data
    }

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

    fn traffic_wakes_counters(&self) -> bool {
        true
    }

    fn arrival_wakes_peeks(&self) -> bool {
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
