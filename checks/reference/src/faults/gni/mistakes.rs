//! What each fault does. Every method gives the right answer unless its fault is planted.

use super::GniFault::{self, *};
use crate::gni::decisions::Decisions;
use crate::gni::kernel::{PortId, Post};
use crate::gni::nic::{Locked, Nic};
use crate::gni::pool::{Buffer, DATAGRAM_BYTES, SlotKind};
use crate::{Completer, Correct, GniReference, Primitives, RawHandle};
use std::collections::VecDeque;
use tenure_api::{Code, Completion, Id};

impl Decisions for Option<GniFault> {
    fn cdm_id_of(&self, service: i32) -> Option<i32> {
        Correct.cdm_id_of(service).filter(|_| *self != Some(ServiceIgnored))
    }

    fn tear_down<P: Primitives>(&self, driver: &GniReference<P, Self>, nic: &Nic<P>) {
        if *self == Some(ReleaseBeforeCancel) {
            driver.release_port(nic);
        }
        if *self != Some(TeardownLeavesRequests) {
            driver.cancel_posts(nic);
        }
        driver.stop_progress(nic);
        driver.release_port(nic);
    }

    fn part_with<P: Primitives>(&self, thread: P::JoinHandle) {
        if *self != Some(ThreadNotJoined) {
            Correct.part_with::<P>(thread);
        }
    }

    fn pool_size(&self, kind: SlotKind) -> usize {
        Correct.pool_size(kind) + usize::from(*self == Some(PoolTooLarge))
    }

    fn slot_to_reuse(&self, free: &mut VecDeque<usize>) -> Option<usize> {
        match self {
            Some(OldestSlotReused) => free.pop_front(),
            _ => Correct.slot_to_reuse(free),
        }
    }

    fn pack(&self, buffer: &mut Buffer, data: &[u8]) -> Result<usize, Code> {
        match self {
            Some(PackClips) => {
                buffer.pack(&data[..data.len().min(DATAGRAM_BYTES - buffer.written)])
            }
            _ => Correct.pack(buffer, data),
        }
    }

    fn unpack(&self, buffer: &mut Buffer, most: usize) -> Vec<u8> {
        match self {
            Some(UnpackStopsAtWriteCursor) => {
                buffer.unpack(most.min(buffer.written.saturating_sub(buffer.read)))
            }
            _ => Correct.unpack(buffer, most),
        }
    }

    fn rewind(&self, buffer: &mut Buffer) {
        match self {
            Some(RewindLeavesReadCursor) => buffer.written = 0,
            _ => Correct.rewind(buffer),
        }
    }

    fn fill(&self, buffer: &mut Buffer, received: &[u8; DATAGRAM_BYTES]) {
        match self {
            Some(PayloadCopiedAsString) => {
                let length = received.iter().take_while(|byte| **byte != 0).count();
                buffer.bytes[..length].copy_from_slice(&received[..length]);
            }
            _ => Correct.fill(buffer, received),
        }
    }

    fn occupies(&self, post: &Post, peer: PortId) -> bool {
        match (self, post.slot.kind) {
            (Some(WildcardOccupiesNothing), SlotKind::Wildcard) => false,
            _ => Correct.occupies(post, peer),
        }
    }

    fn claimant<'p>(&self, posts: &'p [Post], sender: PortId) -> Option<&'p Post> {
        let fits = |post: &&Post| post.is_pending() && post.peer.is_none_or(|peer| peer == sender);
        match self {
            Some(PostedOrderWins) => posts.iter().find(fits),
            Some(NewestWildcardFirst) => {
                posts.iter().filter(fits).max_by_key(|post| post.peer.is_some())
            }
            _ => Correct.claimant(posts, sender),
        }
    }

    fn parks_requests(&self) -> bool {
        *self != Some(EarlyRequestDropped)
    }

    fn vanishes_on_cancel(&self, post: &Post) -> bool {
        *self != Some(CancelledWildcardCallsBack) && Correct.vanishes_on_cancel(post)
    }

    fn cancel_tells_peer(&self) -> bool {
        *self != Some(CancelLeavesRequest)
    }

    fn keep_lock<'n, P: Primitives>(
        &self,
        nic: &'n Nic<P>,
        state: Locked<'n, P>,
    ) -> Result<Locked<'n, P>, Code> {
        match self {
            Some(CallbackNotedLate) => {
                drop(state);
                nic.lock()
            }
            _ => Correct.keep_lock(nic, state),
        }
    }

    fn race_lost(&self) -> Result<(), Code> {
        match self {
            // This is what the provider makes of `GNI_RC_NO_MATCH`.
            Some(LostRaceIsAnError) => Err(-Code::FI_EINVAL),
            _ => Correct.race_lost(),
        }
    }

    fn blocks(&self, asked_to: bool) -> bool {
        *self != Some(PollNeverBlocks) && Correct.blocks(asked_to)
    }

    fn poll_goes_on(&self) -> bool {
        *self == Some(PollReapsAll)
    }

    fn progress_call_reaps(&self, is_automatic: bool) -> bool {
        *self == Some(ProgressCallAlwaysReaps) || Correct.progress_call_reaps(is_automatic)
    }

    fn failure_status(&self, cause: Code) -> Result<Code, Code> {
        match self {
            Some(FailureSkipsCallback) => Err(-Code::FI_EIO),
            _ => Correct.failure_status(cause),
        }
    }

    fn call_back(&self, complete: &Completer, completion: Completion<RawHandle, Id>) {
        if *self == Some(CallbackTwice) {
            complete(completion.clone());
        }
        Correct.call_back(complete, completion);
    }

    fn longest_message(&self) -> usize {
        match self {
            Some(TagNotCounted) => DATAGRAM_BYTES,
            _ => Correct.longest_message(),
        }
    }

    fn posts_again(&self, succeeded: bool) -> bool {
        match self {
            Some(FailedWildcardRetired) => succeeded,
            Some(WildcardsUsedOnce) => false,
            _ => Correct.posts_again(succeeded),
        }
    }

    fn may_bring_message(&self, kind: SlotKind) -> bool {
        *self != Some(CrossedMessageLost) || kind == SlotKind::Wildcard
    }

    fn works_after_reaping(&self, had_message: bool) -> bool {
        *self != Some(SleepsOnBacklog) || had_message
    }

    fn rings_for_work(&self) -> bool {
        *self != Some(WorkNotAnnounced)
    }

    fn needs_reply(&self, has_sent: bool) -> bool {
        *self == Some(RequestAndReply) || Correct.needs_reply(has_sent)
    }

    fn crossed_request_connects(&self) -> bool {
        *self != Some(CrossedRequestIgnored)
    }
}
