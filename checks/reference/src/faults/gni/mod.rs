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
    LostRaceIsAnError: Breaks(GniPollResult), "two-pollers";
    /// The backlog is retried only after a datagram that brought a message. Fixed in `707ed580b`.
    SleepsOnBacklog: Breaks(GniBacklogDrains), "backlog";
    /// A queued reply is sent although a request has gone out since. Fixed in `c296cdf68`.
    RequestAndReply: Breaks(GniPollResult), "simultaneous-connect";
    /// The port is released before its posts are cancelled. Fixed in `960d56d37`.
    ReleaseBeforeCancel: Asserts(NoUseAfterFree), "teardown";

    /// A failed post makes the poll fail, and has no callback.
    FailureSkipsCallback: Breaks(GniFailureCallsBack), "failures";
    /// A post is given its callback only after the NIC's lock has been dropped.
    CallbackNotedLate: Breaks(GniAutomaticProgress), "exchange";
    /// Work is queued without waking the progress thread.
    WorkNotAnnounced: Breaks(GniConnects), "connect";
    /// A message may be as long as a datagram, which leaves no room for its tag.
    TagNotCounted: Breaks(GniMessageFits), "longest-message";
    /// A wildcard whose exchange failed is not posted again.
    FailedWildcardRetired: Breaks(GniRepostsWildcards), "departed-senders";

    /// Every cdm_id is generated.
    ServiceIgnored: Breaks(GniAddressFromService), "pools";
    /// The wildcard pool has a fifth slot.
    PoolTooLarge: Breaks(GniPoolExhaustion), "pools";
    /// The slot that was freed first is taken first.
    OldestSlotReused: Breaks(GniPoolReuse), "pools";
    /// A pack writes as much as fits.
    PackClips: Breaks(GniPackFits), "buffers";
    /// An unpack reads no further than has been written.
    UnpackStopsAtWriteCursor: Breaks(GniUnpackClips), "buffers";
    /// A rewind leaves the read cursor.
    RewindLeavesReadCursor: Breaks(GniRewind), "buffers";

    /// Only the bytes before the first zero reach the peer.
    PayloadCopiedAsString: Breaks(GniSwapsPayloads), "exchange";
    /// A request takes the oldest post that fits, as in libfabric.
    PostedOrderWins: Breaks(GniBoundFirst), "crossing-posts";
    /// A request takes the newest wildcard.
    NewestWildcardFirst: Breaks(GniOldestWildcard), "two-wildcards";
    /// A request that finds no post is dropped.
    EarlyRequestDropped: Breaks(GniManualProgress), "early-request";
    /// A matched wildcard does not keep out a post to its peer.
    WildcardOccupiesNothing: Breaks(GniBusyPeer), "two-wildcards";

    /// A wildcard that is cancelled unmatched calls back.
    CancelledWildcardCallsBack: Breaks(GniCancelIsSilent), "failures";
    /// A cancelled post's request stays parked at its target.
    CancelLeavesRequest: Breaks(GniCancelTerminates), "failures";
    /// A teardown cancels nothing, so its requests stay parked.
    TeardownLeavesRequests: Breaks(GniTeardownCancels), "teardown";
    /// A teardown does not wait for the progress thread.
    ThreadNotJoined: Breaks(GniTeardownIsSilent), "teardown-races-callback";

    /// Each callback runs twice.
    CallbackTwice: Breaks(GniCallbackOnce), "early-request";
    /// A poll reaps all that has finished.
    PollReapsAll: Breaks(GniPollReapsOne), "two-wildcards";
    /// A blocking poll does not wait.
    PollNeverBlocks: Breaks(GniPollBlocks), "blocked-poll";
    /// A progress call reaps under automatic progress too.
    ProgressCallAlwaysReaps: Breaks(GniCallbackThread), "exchange";

    /// No wildcard is posted a second time.
    WildcardsUsedOnce: Breaks(GniRepostsWildcards), "departed-senders";
    /// A message is looked for only in wildcards, and so is lost if two cross.
    CrossedMessageLost: Breaks(GniDelivers), "crossing-messages";
    /// Two sides that have each sent a request both wait for a reply.
    CrossedRequestIgnored: Breaks(GniSimultaneous), "simultaneous-connect";
}
