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

    /// Automatic progress is granted, but made only when the queue is read.
    AutomaticNeedsPolling: Breaks("progress.automatic"), "automatic";
    /// A long send is never told that its message was taken.
    NoAcknowledgement: Breaks("send.completes"), "long-message";
    /// A packet does not wake a thread that is blocked on its endpoint's queue.
    LostWakeUp: BreaksEither("receive.takes-unexpected", "message.arrives"), "blocked-reader";
    /// Progress handles one packet, and nothing asks for the rest.
    OnePacketPerVisit: BreaksEither("receive.takes-unexpected", "message.arrives"), "unexpected";
}
