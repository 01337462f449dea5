//! Wrong variants of the libfabric provider.

mod mistakes;

use crate::{FabricReference, Primitives};
use std::sync::Arc;
use tenure_api::Version;

impl FabricFault {
    /// A new provider of reliable endpoints that has this fault.
    pub fn plant<P: Primitives>(self) -> Arc<FabricReference<P, Option<FabricFault>>> {
        FabricReference::deciding(Some(self), Version::Rdm)
    }
}

super::faults! {
    /// A mistake that the author of a libfabric provider could make.
    enum FabricFault;

    /// A receive that names its source is preferred to an older one that does not.
    DirectedOvertakesWildcard: Breaks("receive.posted-order"), "wildcard-then-directed";
    /// The head of a list is taken for a receive when both kinds of receive are posted.
    ListHeadTakenForReceive: Asserts(MatchedReceiveIsPosted), "wildcard-then-directed";
    /// A message takes the newest receive that fits.
    NewestReceiveFirst: Breaks("receive.posted-order"), "wildcard-then-directed";
    /// A receive takes the newest unexpected message that fits.
    NewestMessageFirst: Breaks("message.sender-order"), "unexpected";
    /// A receive does not look at the unexpected messages.
    UnexpectedNotSearched: BreaksEither("receive.takes-unexpected", "message.arrives"),
        "unexpected";
    /// An unexpected message stays in its list when it is taken.
    UnexpectedKept: Breaks("message.delivered-once"), "unexpected";
    /// An unexpected message still points into a packet buffer that has been used again.
    UnexpectedNotCopied: Breaks("message.intact"), "unexpected";
    /// A receive gives up the lock between finding no message and being posted.
    PostRacesArrival: BreaksEither("receive.takes-unexpected", "message.arrives"),
        "post-races-arrival";

    /// Tagged and untagged traffic share their lists.
    KindsMix: Breaks("receive.same-kind"), "kinds";
    /// Only the low 32 bits of a tag are compared.
    TagsCutShort: Breaks("receive.tag-matches"), "high-tag";
    /// Ignored bits are cleared from the message's tag, but not from the receive's.
    MaskAppliedToOneSide: Breaks("message.arrives"), "mask";
    /// A sender that is not in the address vector fits every directed receive.
    StrangerFitsDirected: Breaks("receive.source-matches"), "stranger";
    /// A source address counts even without `FI_DIRECTED_RECV`.
    SourceAlwaysFilters: Breaks("receive.source-is-ignored"), "undirected";

    /// An entry has the tag that the receive asked for.
    ReceivesOwnTagReported: Breaks("completion.reports-tag"), "mask";
    /// Every source is reported as the first address in the vector.
    SourceAlwaysFirst: Breaks("source.names-sender"), "wildcard-then-directed";
    /// An unknown sender is reported as the first address in the vector.
    StrangerReportedAsFirst: Breaks("source.unknown-sender"), "stranger";
    /// A message that just fits is reported as truncated.
    ExactFitTruncated: Breaks("completion.error-needs-a-cause"), "wildcard-then-directed";
    /// A truncated receive succeeds, with the length of the whole message.
    WholeLengthReported: Breaks("truncation.reports-length"), "truncation";
    /// A truncated receive reports that nothing was discarded.
    OverflowLeftZero: Breaks("truncation.reports-overflow"), "truncation";
    /// An error entry has a negative code.
    NegativeError: Breaks("completion.error-is-positive"), "truncation";

    /// A receive that is cancelled gets no entry.
    CancelIsSilent: Breaks("cancel.completes"), "cancel";
    /// A receive that is cancelled stays posted.
    CancelledStaysPosted: Breaks("completion.once"), "cancel";
    /// A cancel takes the newest receive, whichever it names.
    CancelTakesNewest: Breaks("cancel.only-on-request"), "cancel";
    /// Closing an endpoint reports its receives as cancelled.
    CloseCancelsReceives: Breaks("close.discards-silently"), "close-with-receive";
    /// An object that is in use can be closed.
    UsersNotCounted: Breaks("close.busy-is-refused"), "refused-close";
    /// A close tears the object down before it finds that it is in use.
    RefusedCloseTearsDown: Breaks("close.refusal-changes-nothing"), "refused-close";

    /// An injected message is read from its buffer after the call has returned.
    InjectNotCopied: Breaks("message.intact"), "inject";
    /// An inject gets an entry, as a send does.
    InjectCompletes: Breaks("completion.only-on-request"), "inject";
    /// A send with the flag `FI_INJECT` gets no entry, as an inject does not.
    InjectFlagSilences: Breaks("send.completes"), "inject";
    /// `FI_SELECTIVE_COMPLETION` is accepted, and every operation still gets an entry.
    SelectiveIgnored: Breaks("completion.only-on-request"), "selective";
    /// An endpoint's `op_flags` do not reach the functions that take no flags.
    DefaultFlagsIgnored: Breaks("send.completes"), "selective";
    /// The entries of sends go to the queue that is bound for receives.
    SendsUseReceiveQueue: Breaks("completion.own-queue"), "two-queues";
    /// Only the first piece of a vector is sent.
    FirstPieceOnly: Breaks("message.intact"), "data";

    /// A message that has to wait for its receive loses its remote data.
    UnexpectedLosesData: Breaks("data.reaches-entry"), "data";
    /// Only the low 32 bits of the remote data arrive.
    DataCutShort: Breaks("data.reaches-entry"), "data";
    /// `FI_REMOTE_CQ_DATA` is set in every entry.
    DataAlwaysFlagged: Breaks("data.only-if-sent"), "inject";

    /// A peek that finds nothing gets no entry.
    MissIsSilent: Breaks("peek.completes"), "miss";
    /// A peek reports the length of its own buffer, which is empty.
    PeekReportsNoLength: Breaks("peek.reports-message"), "peek";
    /// A peek's entry has no remote data.
    PeekOmitsData: Breaks("peek.reports-message"), "peek";
    /// A peek compares the bits that it was told to ignore.
    PeekIgnoresMask: Breaks("peek.finds-arrived"), "peek";
    /// A peek never sees a message that arrives after its first attempt.
    ArrivalMissesPeek: Breaks("peek.finds-waiting"), "peek";
    /// A reserved message stays among the unexpected ones.
    ReservedStaysUnexpected: Breaks("claim.reserves"), "reserved";
    /// A peek gives up the lock between finding a message and reserving it.
    ReserveRacesReceive: BreaksEither("claim.reserves", "message.delivered-once"),
        "reserve-races-receive";
    /// A claim takes the oldest reserved message, whichever peek it names.
    ClaimTakesOldest: Breaks("claim.gets-reserved"), "two-claims";
    /// A discarded message stays among the unexpected ones.
    DiscardedKept: Breaks("message.delivered-once"), "discard";
    /// A long send is never told that its message was discarded.
    DiscardNotAcknowledged: Breaks("send.completes"), "discard";

    /// Each entry of a multi-receive buffer has `FI_MULTI_RECV`.
    EveryEntryReleases: Breaks("multi-receive.kept-until-full"), "minimum-is-left";
    /// No entry has `FI_MULTI_RECV`, so the application never gets its buffer back.
    ReleaseNotFlagged: Breaks("multi-receive.released-when-full"), "multi-receive";
    /// `FI_OPT_MIN_MULTI_RECV` is accepted, and the default stays in force.
    MinimumIgnored: Breaks("multi-receive.released-when-full"), "multi-receive";
    /// A buffer is released when exactly the minimum is left.
    ReleasedAtMinimum: Breaks("multi-receive.kept-until-full"), "minimum-is-left";
    /// A buffer is released because a waiting message would not fit in it.
    BufferPassedOver: Breaks("multi-receive.not-passed-over"), "no-room";
    /// The entry that releases a buffer overtakes those of its earlier messages.
    ReleaseOvertakes: Breaks("multi-receive.release-is-last"),
        "multi-receive-late";
    /// Every entry points at the start of the buffer.
    OffsetAlwaysZero: Breaks("multi-receive.packs-messages"), "multi-receive";
    /// A buffer that has taken a message goes behind the receives that were posted after it.
    BufferLosesItsPlace: Breaks("receive.posted-order"), "multi-receive";
    /// A buffer takes only the first of the messages that were waiting for it.
    BufferTakesOneUnexpected: BreaksEither("receive.takes-unexpected", "message.arrives"),
        "multi-receive-late";

    /// An operation that has no entry is not counted either.
    SilentNotCounted: Breaks("counter.wait-ends"), "counter";
    /// An operation is counted when it ends, and again when its entry is written.
    EntryCountsAgain: Breaks("counter.counts-completions"), "counter";
    /// A wait ends when the counter is one short.
    WaitEndsOneEarly: Breaks("counter.counts-completions"), "blocked-on-counter";
    /// A counter is read and then written, in two steps.
    CountRacesCount: Breaks("counter.wait-ends"), "count-races-count";
    /// A packet does not wake a thread that waits on its endpoint's counter.
    CounterSleepsThroughTraffic: Breaks("counter.wait-ends"), "blocked-on-counter";

    /// Automatic progress is granted, but made only when the queue is read.
    AutomaticNeedsPolling: Breaks("progress.automatic"), "automatic";
    /// A long send is never told that its message was taken.
    NoAcknowledgement: Breaks("send.completes"), "long-message";
    /// A packet does not wake a thread that is blocked on its endpoint's queue.
    LostWakeUp: BreaksEither("receive.takes-unexpected", "message.arrives"), "blocked-reader";
    /// Progress handles one packet, and nothing asks for the rest.
    OnePacketPerVisit: BreaksEither("receive.takes-unexpected", "message.arrives"), "unexpected";
}
