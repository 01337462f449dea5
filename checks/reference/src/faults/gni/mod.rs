//! Wrong variants of the GNI provider.

mod mistakes;

use crate::{GniReference, Primitives};
use std::sync::Arc;

impl GniFault {
    /// A new provider that has this fault.
    pub fn plant<P: Primitives>(self) -> Arc<GniReference<P, Option<GniFault>>> {
        GniReference::deciding(Some(self))
    }
}

super::faults! {
    /// A mistake that the author of a GNI provider could make.
    enum GniFault;

    /// Of two pollers that probe one datagram, the loser reports an error. Fixed in `36653f97c`.
    LostRaceIsAnError: Breaks("gni-poll.result"), "two-pollers";
    /// The backlog is retried only after a datagram that brought a message. Fixed in `707ed580b`.
    SleepsOnBacklog: Breaks("gni-vc.backlog-drains"), "backlog";
    /// A queued reply is sent although a request has gone out since. Fixed in `c296cdf68`.
    RequestAndReply: Breaks("gni-poll.result"), "simultaneous-connect";
    /// The port is released before its posts are cancelled. Fixed in `960d56d37`.
    ReleaseBeforeCancel: Asserts(NoUseAfterFree), "teardown";

    /// A failed post makes the poll fail, and has no callback.
    FailureSkipsCallback: Breaks("gni-failure.calls-back"), "failures";
    /// A post is given its callback only after the NIC's lock has been dropped.
    CallbackNotedLate: Breaks("gni-progress.automatic"), "exchange";
    /// Work is queued without waking the progress thread.
    WorkNotAnnounced: Breaks("gni-vc.connects"), "connect";
    /// A message may be as long as a datagram, which leaves no room for its tag.
    TagNotCounted: Breaks("gni-cm.message-fits"), "longest-message";
    /// A wildcard whose exchange failed is not posted again.
    FailedWildcardRetired: Breaks("gni-cm.reposts-wildcards"), "departed-senders";

    /// Every cdm_id is generated.
    ServiceIgnored: Breaks("gni-address.from-service"), "pools";
    /// The wildcard pool has a fifth slot.
    PoolTooLarge: Breaks("gni-pool.exhaustion"), "pools";
    /// The slot that was freed first is taken first.
    OldestSlotReused: Breaks("gni-pool.reuse"), "pools";
    /// A pack writes as much as fits.
    PackClips: Breaks("gni-buffer.pack-fits"), "buffers";
    /// An unpack reads no further than has been written.
    UnpackStopsAtWriteCursor: Breaks("gni-buffer.unpack-clips"), "buffers";
    /// A rewind leaves the read cursor.
    RewindLeavesReadCursor: Breaks("gni-buffer.rewind"), "buffers";

    /// Only the bytes before the first zero reach the peer.
    PayloadCopiedAsString: Breaks("gni-match.swaps-payloads"), "exchange";
    /// A request takes the oldest post that fits, as in libfabric.
    PostedOrderWins: Breaks("gni-match.bound-first"), "crossing-posts";
    /// A request takes the newest wildcard.
    NewestWildcardFirst: Breaks("gni-match.oldest-wildcard"), "two-wildcards";
    /// A request that finds no post is dropped.
    EarlyRequestDropped: Breaks("gni-progress.manual"), "early-request";
    /// A matched wildcard does not keep out a post to its peer.
    WildcardOccupiesNothing: Breaks("gni-post.busy-peer"), "two-wildcards";

    /// A wildcard that is cancelled unmatched calls back.
    CancelledWildcardCallsBack: Breaks("gni-cancel.wildcard-is-silent"), "failures";
    /// A cancelled post's request stays parked at its target.
    CancelLeavesRequest: Breaks("gni-cancel.terminates"), "failures";
    /// A teardown cancels nothing, so its requests stay parked.
    TeardownLeavesRequests: Breaks("gni-teardown.cancels-posts"), "teardown";
    /// A teardown does not wait for the progress thread.
    ThreadNotJoined: Breaks("gni-teardown.is-silent"), "teardown-races-callback";

    /// Each callback runs twice.
    CallbackTwice: Breaks("gni-callback.once"), "early-request";
    /// A poll reaps all that has finished.
    PollReapsAll: Breaks("gni-poll.reaps-one"), "two-wildcards";
    /// A blocking poll does not wait.
    PollNeverBlocks: Breaks("gni-poll.blocks"), "blocked-poll";
    /// A progress call reaps under automatic progress too.
    ProgressCallAlwaysReaps: Breaks("gni-callback.thread"), "exchange";

    /// No wildcard is posted a second time.
    WildcardsUsedOnce: Breaks("gni-cm.reposts-wildcards"), "departed-senders";
    /// A message is looked for only in wildcards, and so is lost if two cross.
    CrossedMessageLost: Breaks("gni-cm.delivers"), "crossing-messages";
    /// Two sides that have each sent a request both wait for a reply.
    CrossedRequestIgnored: Breaks("gni-vc.simultaneous"), "simultaneous-connect";
}
