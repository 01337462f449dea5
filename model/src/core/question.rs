//! Where the standard can be read in two ways.

use crate::{Api, Rule};

tenure_api::named! {
    /// An open question. Its strict reading makes some rules binding; its lenient one drops them.
    Question: [&'static str; 2] {
        RecoveredHandles = "recovered-handles" => ["released-is-gone", "queries-revive"],
        IdleCount = "idle-count" => ["idle-count-is-exact", "count-may-exceed"],
        CallbackEvent = "callback-event" => ["callback-needs-reference", "callback-borrows-event"],
        FailureScope = "failure-scope" => ["failure-stays-local", "failure-spoils-context"],
        SkippedStatus = "skipped-status" => ["skipped-status-calls-back", "skipped-status-is-silent"],
        GatedRelease = "gated-release" => ["gate-forbids-any-release", "gate-guards-its-objects"],
        ContextDeletion = "context-deletion" => ["context-awaits-deletion", "context-awaits-release"],
        AttachedEvents = "attached-events" => ["events-are-attached", "events-are-detached"],
        ImageSource = "image-source" => ["image-keeps-buffer", "image-keeps-nothing"],
        SvmUnderBuffer = "svm-under-buffer" => ["svm-free-after-deletion", "svm-free-after-release"],
        BlockingRelease = "blocking-release" => ["release-returns-at-once", "release-may-drain"],
        OutOfOrderProgress = "out-of-order-progress" => ["independent-work-proceeds", "queue-may-stall"],
        BusyKernels = "busy-kernels" => ["released-kernels-detach", "busy-kernels-stay-attached"],
        BlockingCallbacks = "blocking-callbacks" => ["no-callback-may-block", "some-callbacks-may-block"],
        PendingMap = "pending-map" => ["unmap-needs-finished-map", "unmap-may-be-queued-early"],
        LingeringEvents = "lingering-events" => ["deletion-is-prompt", "events-may-keep-objects"],
        UnsetEvents = "unset-events" => ["unset-event-is-dropped", "unset-event-may-stay"],
        WithheldCallbacks = "withheld-callbacks" => ["callback-comes-alone", "callbacks-may-wait-for-queue"],
        ReleaseDuringBuild = "release-during-build" => ["build-needs-reference", "build-keeps-program"],
        EarlyMessages = "early-messages" => ["early-messages-are-buffered", "early-message-may-block"],
        Overrun = "overrun" => ["endpoint-survives-overrun", "overrun-may-disable"],
        RefusedClose = "refused-close" => ["refusal-is-harmless", "refusal-may-do-harm"],
        LateAddress = "late-address" => ["insertion-names-waiting-messages", "source-is-fixed-on-arrival"],
        ClosedPeer = "closed-peer" => ["send-to-closed-peer-ends", "send-may-be-retried-for-ever"],
        CancelUnderWay = "cancel-under-way" => ["cancel-needs-no-peer", "transfer-may-run-its-course"],
        NoRoom = "no-room" => ["long-message-is-truncated", "buffer-may-be-passed-over"],
        PeekSource = "peek-source" => ["peek-names-sender", "peek-has-no-source"],
        SelfPost = "self-post" => ["post-pairs-with-itself", "post-may-take-own-wildcard"],
        FailedPosts = "failed-posts" => ["failure-calls-back", "failure-may-be-silent"],
    }
}

/// One answer to a [`Question`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reading {
    pub question: Question,
    pub strict: bool,
}

impl Question {
    /// Whether it is a question about this API.
    pub fn concerns(self, api: Api) -> bool {
        Rule::ALL.iter().any(|rule| rule.question() == Some(self) && rule.concerns(api))
    }

    /// The strict reading, then the lenient one.
    pub fn readings(self) -> [Reading; 2] {
        [true, false].map(|strict| Reading { question: self, strict })
    }
}

impl Reading {
    pub fn all() -> impl Iterator<Item = Reading> {
        Question::ALL.iter().flat_map(|question| question.readings())
    }

    pub fn name(self) -> &'static str {
        self.question.row()[usize::from(!self.strict)]
    }

    pub fn from_name(name: &str) -> Option<Reading> {
        Reading::all().find(|reading| reading.name() == name)
    }
}

impl std::fmt::Display for Reading {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name())
    }
}
