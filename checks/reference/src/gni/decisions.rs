//! The small decisions that a provider gets wrong, each with its right answer.
//!
//! These bodies are the driver's own code. They are gathered in a trait only so that a planted
//! fault can replace one; a real driver would write each where it is called.

use super::GniReference;
use super::kernel::{PortId, Post};
use super::messages::MESSAGE_BYTES;
use super::nic::{Locked, Nic};
use super::pool::{Buffer, DATAGRAM_BYTES, SlotKind};
use crate::{Completer, Correct, JoinHandle, Primitives, RawHandle};
use std::collections::VecDeque;
use tenure_api::{Code, Completion, Id};

impl Decisions for Correct {}

pub trait Decisions: Sized + Send + Sync + 'static {
    // NICs

    /// Service zero asks for an id to be generated.
    fn cdm_id_of(&self, service: i32) -> Option<i32> {
        Some(service).filter(|service| *service != 0)
    }

    /// The port goes last, since cancelling needs it.
    fn tear_down<P: Primitives>(&self, driver: &GniReference<P, Self>, nic: &Nic<P>) {
        driver.cancel_posts(nic);
        driver.stop_progress(nic);
        driver.release_port(nic);
    }

    /// The progress thread may be in a callback, which must end before the teardown does.
    fn part_with<P: Primitives>(&self, thread: P::JoinHandle) {
        thread.join();
    }

    // Pools and buffers

    fn pool_size(&self, kind: SlotKind) -> usize {
        match kind {
            SlotKind::Bound => 128,
            SlotKind::Wildcard => 4,
        }
    }

    /// The slot that was freed last is taken first.
    fn slot_to_reuse(&self, free: &mut VecDeque<usize>) -> Option<usize> {
        free.pop_back()
    }

    fn pack(&self, buffer: &mut Buffer, data: &[u8]) -> Result<usize, Code> {
        buffer.pack(data)
    }

    fn unpack(&self, buffer: &mut Buffer, most: usize) -> Vec<u8> {
        buffer.unpack(most)
    }

    fn rewind(&self, buffer: &mut Buffer) {
        buffer.rewind();
    }

    /// No length reaches the peer, so OUT gets every byte.
    fn fill(&self, buffer: &mut Buffer, received: &[u8; DATAGRAM_BYTES]) {
        buffer.bytes = *received;
    }

    // The kernel

    /// Until it is reaped, a post keeps out another to its peer. So does a matched wildcard.
    fn occupies(&self, post: &Post, peer: PortId) -> bool {
        post.peer == Some(peer)
    }

    /// A post that is aimed at the sender comes first, and then the oldest wildcard.
    fn claimant<'p>(&self, posts: &'p [Post], sender: PortId) -> Option<&'p Post> {
        let aimed_at = |peer| posts.iter().find(|post| post.is_pending() && post.peer == peer);
        aimed_at(Some(sender)).or_else(|| aimed_at(None))
    }

    /// A request that no post takes waits for one.
    fn parks_requests(&self) -> bool {
        true
    }

    /// Only an unmatched wildcard is known to no peer, and needs no reaping.
    fn vanishes_on_cancel(&self, post: &Post) -> bool {
        post.peer.is_none()
    }

    /// A cancelled post's request must not be matched later.
    fn cancel_tells_peer(&self) -> bool {
        true
    }

    // Posting and reaping

    /// The post may have finished already, so no reaper may get in before its callback is noted.
    fn keep_lock<'n, P: Primitives>(
        &self,
        _: &'n Nic<P>,
        state: Locked<'n, P>,
    ) -> Result<Locked<'n, P>, Code> {
        Ok(state)
    }

    /// Two pollers can probe the same datagram. For the one that comes second, all is well.
    fn race_lost(&self) -> Result<(), Code> {
        Ok(())
    }

    fn blocks(&self, asked_to: bool) -> bool {
        asked_to
    }

    /// A poll reaps one datagram, however many have finished.
    fn poll_goes_on(&self) -> bool {
        false
    }

    /// Under automatic progress the datagrams are left to the NIC's thread.
    fn progress_call_reaps(&self, is_automatic: bool) -> bool {
        !is_automatic
    }

    /// A failure is for the post's callback to hear of, and is no error of the poll's.
    fn failure_status(&self, cause: Code) -> Result<Code, Code> {
        Ok(cause)
    }

    fn call_back(&self, complete: &Completer, completion: Completion<RawHandle, Id>) {
        complete(completion);
    }

    // The connection layer

    fn longest_message(&self) -> usize {
        MESSAGE_BYTES
    }

    /// A wildcard is posted again however its exchange ended.
    fn posts_again(&self, _succeeded: bool) -> bool {
        true
    }

    /// A bound post brings a message too, when it has crossed the peer's.
    fn may_bring_message(&self, _: SlotKind) -> bool {
        true
    }

    /// Any reap may have made room for a datagram of the backlog.
    fn works_after_reaping(&self, _had_message: bool) -> bool {
        true
    }

    /// The progress thread may have looked at the queue and gone to sleep.
    fn rings_for_work(&self) -> bool {
        true
    }

    /// A request that has gone out since the reply was queued serves as that reply.
    fn needs_reply(&self, has_sent: bool) -> bool {
        !has_sent
    }

    /// A request that crosses one's own is the only answer that will come.
    fn crossed_request_connects(&self) -> bool {
        true
    }
}
