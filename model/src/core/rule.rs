//! The rules' names, whom each binds, and when. `spec/rules/` has their prose.

use crate::Profile::{AmdQueueThread, CheckedHandles};
use crate::{Api, Profile, Question, Question as Q, Version};
use Basis::{Before, Disputed, Only, Promised, Since, Standard};
use Party::{Application, Driver};

tenure_api::named! {
    /// Whose fault it is when a rule is broken.
    Party {
        Driver = "driver",
        Application = "application",
    }
}

/// What puts a rule in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Standard,
    Since(Version),
    Before(Version),
    Only(Version),
    /// The strict reading of this question.
    Disputed(Question),
    Promised(Profile),
}

tenure_api::named! {
    /// A rule of the specification.
    Rule: (Party, Basis) {
        CallSucceeds = "call.succeeds" => (Driver, Standard),
        CallReturns = "call.returns" => (Driver, Standard),
        CallDoesNotCrash = "call.does-not-crash" => (Driver, Standard),
        CreationAllOrNothing = "creation.all-or-nothing" => (Driver, Standard),
        ProgramDeadlock = "deadlock.circular-wait" => (Application, Standard),

        NullIsRefused = "handle.null-is-refused" => (Driver, Standard),
        SameContext = "handle.same-context" => (Driver, Standard),
        HandleIsUnique = "handle.unique" => (Driver, Standard),
        HandleIsChecked = "handle.checked" => (Driver, Promised(CheckedHandles)),
        UseAfterRelease = "handle.use-after-release" => (Application, Standard),
        DoubleRelease = "handle.double-release" => (Application, Standard),
        WrongType = "handle.wrong-type" => (Application, Standard),
        NeverValid = "handle.never-valid" => (Application, Standard),
        OwnContext = "handle.own-context" => (Application, Standard),
        RecoveredByQuery = "handle.recovered-by-query" => (Application, Disputed(Q::RecoveredHandles)),

        CountCoversReferences = "count.covers-references" => (Driver, Standard),
        CountExactWhenIdle = "count.exact-when-idle" => (Driver, Disputed(Q::IdleCount)),
        RootDeviceIsPermanent = "count.root-device-is-one" => (Driver, Since(Version::V1_2)),
        QueryNamesOwner = "query.names-owner" => (Driver, Standard),
        LeakedReference = "leak.reference" => (Application, Standard),
        LeakedSvm = "leak.svm" => (Application, Since(Version::V2_0)),
        LeakedMapping = "leak.mapping" => (Application, Standard),

        OutlivesReferences = "object.outlives-references" => (Driver, Standard),
        BufferOutlivesSubBuffers = "buffer.outlives-sub-buffers" => (Driver, Standard),
        BufferOutlivesImages = "buffer.outlives-images" => (Driver, Disputed(Q::ImageSource)),
        MemoryOutlivesCommands = "memory.outlives-commands" => (Driver, Standard),
        SamplerOutlivesCommands = "sampler.outlives-commands" => (Driver, Standard),
        KernelOutlivesCommands = "kernel.outlives-commands" => (Driver, Standard),
        QueueOutlivesCommands = "queue.outlives-commands" => (Driver, Standard),
        EventOutlivesWaiters = "event.outlives-waiters" => (Driver, Standard),
        EventOutlivesItsWork = "event.outlives-its-work" => (Driver, Standard),
        ProgramOutlivesKernels = "program.outlives-kernels" => (Driver, Standard),
        DeviceOutlivesQueues = "device.outlives-queues" => (Driver, Since(Version::V1_2)),
        ContextOutlivesAttached = "context.outlives-attached" => (Driver, Standard),
        ContextOutlivesEvents = "context.outlives-events" => (Driver, Disputed(Q::AttachedEvents)),
        ContextOutlivesReleased = "context.outlives-released" => (Driver, Disputed(Q::ContextDeletion)),
        ContextDespiteUnsetEvents = "context.despite-unset-events" => (Driver, Disputed(Q::UnsetEvents)),

        DestructorReverseOrder = "destructor.reverse-order" => (Driver, Standard),
        DestructorNoOverlap = "destructor.no-overlap" => (Driver, Standard),
        DestructorEventually = "destructor.eventually" => (Driver, Standard),
        DestructorDespiteEvents = "destructor.despite-events" => (Driver, Disputed(Q::LingeringEvents)),
        DestructorHandleIsDead = "destructor.handle-is-dead" => (Application, Standard),
        NoErrorAfterDestructor = "context.no-error-after-destructor" => (Driver, Since(Version::V3_0)),

        ContextNeedsDevice = "context.needs-a-device" => (Driver, Standard),
        QueueDeviceInContext = "queue.device-in-context" => (Driver, Standard),
        CommandArguments = "command.arguments-are-checked" => (Driver, Standard),
        MemoryKindIsChecked = "memory.kind-is-checked" => (Driver, Standard),
        UnmapNeedsMapping = "memory.unmap-needs-mapping" => (Driver, Standard),
        UnmapAfterMap = "memory.unmap-after-map" => (Application, Disputed(Q::PendingMap)),
        SvmUseAfterFree = "svm.use-after-free" => (Application, Since(Version::V2_0)),
        SvmSameContext = "svm.same-context" => (Application, Since(Version::V2_0)),
        SvmFreeAfterCommands = "svm.free-after-commands" => (Application, Since(Version::V2_0)),
        SvmFreeAfterRelease = "svm.free-after-buffer-release" => (Application, Since(Version::V2_0)),
        SvmFreeAfterDeletion = "svm.free-after-buffer-deletion" => (Application, Disputed(Q::SvmUnderBuffer)),
        SvmCallsFreeFunction = "svm.calls-free-function" => (Driver, Since(Version::V2_0)),

        StatusAdvances = "event.status-advances" => (Driver, Standard),
        CommandWaitsForList = "command.waits-for-list" => (Driver, Standard),
        QueueInOrder = "queue.in-order" => (Driver, Standard),
        MarkerWaitsForEarlier = "marker.waits-for-earlier" => (Driver, Standard),
        BarrierHoldsLater = "barrier.holds-later" => (Driver, Standard),
        NativeRunsAsCommand = "native.runs-as-command" => (Driver, Standard),
        ProfilingNeedsFlag = "profiling.needs-flag" => (Driver, Standard),
        ProfilingNeedsCompletion = "profiling.needs-completion" => (Driver, Standard),
        ProfilingIsAvailable = "profiling.is-available" => (Driver, Standard),
        IndependentProgress = "queue.independent-progress" => (Driver, Disputed(Q::OutOfOrderProgress)),
        FlushStartsCommands = "flush.starts-commands" => (Driver, Standard),
        FlushOnBlockingCall = "flush.on-blocking-call" => (Driver, Standard),
        FlushOnQueueRelease = "flush.on-queue-release" => (Driver, Standard),
        FlushMissing = "flush.missing" => (Application, Standard),
        FlushCrossQueue = "flush.cross-queue" => (Application, Standard),
        ReleaseDoesNotBlock = "queue.release-does-not-block" => (Driver, Disputed(Q::BlockingRelease)),
        FinishWaitsForCommands = "finish.waits-for-commands" => (Driver, Standard),
        BlockingEnqueueWaits = "command.blocking-waits" => (Driver, Standard),
        WaitWaitsForEvents = "wait.waits-for-events" => (Driver, Standard),
        WaitReportsFailure = "wait.reports-failure" => (Driver, Standard),
        WaitNeedsEvent = "wait.needs-an-event" => (Driver, Standard),
        FailureNeedsCause = "failure.needs-a-cause" => (Driver, Standard),
        FailureTerminatesDependants = "failure.terminates-dependants" => (Driver, Standard),
        FailureStaysLocal = "failure.stays-local" => (Driver, Disputed(Q::FailureScope)),

        UserEventStatus = "user-event.status" => (Driver, Standard),
        UserEventSetOnce = "user-event.set-once" => (Driver, Standard),
        UserEventArguments = "user-event.arguments-are-checked" => (Driver, Standard),
        UserEventNeverSet = "user-event.never-set" => (Application, Standard),
        ReleaseWhileGated = "user-event.release-while-gated" => (Application, Standard),
        ReleaseWhileAwaited = "user-event.release-while-awaited" => (Application, Disputed(Q::GatedRelease)),

        CallbackOnce = "callback.once" => (Driver, Standard),
        CallbackHandle = "callback.handle-argument" => (Driver, Standard),
        CallbackArguments = "callback.registration-is-checked" => (Driver, Standard),
        CallbackNotEarly = "callback.not-early" => (Driver, Standard),
        CallbackEventually = "callback.eventually" => (Driver, Standard),
        CallbackLateRegistration = "callback.late-registration" => (Driver, Standard),
        CallbackOnFailure = "callback.on-failure" => (Driver, Standard),
        CallbackSkippedStatus = "callback.skipped-status" => (Driver, Disputed(Q::SkippedStatus)),
        CallbackDespiteLaterCommands = "callback.despite-later-commands" => (Driver, Disputed(Q::WithheldCallbacks)),
        CallbackStatusArgument = "callback.status-argument" => (Driver, Since(Version::V2_0)),
        CallbackStatusReached = "callback.status-reached" => (Driver, Before(Version::V2_0)),
        CallbackErrorArgument = "callback.error-argument" => (Driver, Standard),
        CallbackNoBlocking = "callback.no-blocking-calls" => (Application, Standard),
        CallbackNoSetUp = "callback.no-context-or-queue" => (Application, Standard),
        CallbackAnyKind = "callback.limits-bind-every-kind" => (Application, Disputed(Q::BlockingCallbacks)),
        CallbackNeedsReference = "callback.event-needs-reference" => (Application, Disputed(Q::CallbackEvent)),
        QueueThread = "affinity.queue-thread" => (Driver, Promised(AmdQueueThread)),
        SubmittedAfterWaitList = "affinity.submitted-after-wait-list" => (Driver, Promised(AmdQueueThread)),

        BuildBlocks = "build.blocks-without-callback" => (Driver, Standard),
        BuildCallsBack = "build.calls-back" => (Driver, Standard),
        BuildStatus = "build.status" => (Driver, Standard),
        BuildOneAtATime = "build.one-at-a-time" => (Driver, Standard),
        BuildWithoutKernels = "build.no-attached-kernels" => (Driver, Standard),
        BuildDespiteBusyKernels = "build.despite-busy-kernels" => (Driver, Disputed(Q::BusyKernels)),
        BuildNeedsReference = "build.needs-reference" => (Application, Disputed(Q::ReleaseDuringBuild)),
        BuildNeedsSource = "build.needs-source" => (Driver, Since(Version::V1_2)),
        LinkNeedsCompiledInputs = "link.needs-compiled-inputs" => (Driver, Since(Version::V1_2)),
        KernelNeedsBuild = "kernel.needs-built-program" => (Driver, Standard),
        KernelArgumentsSet = "kernel.arguments-are-set" => (Driver, Standard),
        ArgumentsNotRetained = "kernel.arguments-not-retained" => (Driver, Standard),
        ArgumentReleased = "kernel.argument-released" => (Application, Standard),
        ArgumentContext = "kernel.argument-context" => (Application, Before(Version::V3_1)),
        KernelOneSetter = "kernel.one-setter-at-a-time" => (Application, Standard),
        KernelOwnArguments = "kernel.own-arguments" => (Application, Standard),

        HostInUse = "host.in-use" => (Application, Standard),
        HostFreeAfterCommands = "host.free-after-commands" => (Application, Standard),
        HostFreeAfterBuffer = "host.free-after-buffer" => (Application, Standard),
        HostUseAfterFree = "host.use-after-free" => (Application, Standard),
        HostOneBuffer = "host.one-buffer" => (Application, Standard),
        HostNeverAwaited = "host.never-awaited" => (Application, Standard),
        CommandNeedsOrder = "command.needs-order" => (Application, Standard),
        UnmapBeforeUse = "map.unmap-before-use" => (Application, Standard),
        MapOverlapIsRefused = "map.overlap-is-refused" => (Driver, Standard),
        SvmUnmapNeedsMap = "svm.unmap-needs-map" => (Application, Since(Version::V2_0)),

        AnySchedule = "timing.any-schedule" => (Application, Standard),
        LateCommand = "timing.late-command" => (Application, Standard),
        EarlyCommand = "timing.early-command" => (Application, Standard),
        LateCallback = "timing.late-callback" => (Application, Standard),
        InlineCallback = "timing.inline-callback" => (Application, Standard),

        FidIsOpen = "fid.is-open" => (Application, Standard),
        BindBeforeEnable = "endpoint.bind-before-enable" => (Application, Standard),
        EnableBeforeUse = "endpoint.enable-before-use" => (Application, Standard),
        AddressIsInserted = "address.is-inserted" => (Application, Standard),
        CloseIsRefused = "close.busy-is-refused" => (Driver, Standard),
        RefusalChangesNothing = "close.refusal-changes-nothing" => (Driver, Disputed(Q::RefusedClose)),
        CloseDiscardsSilently = "close.discards-silently" => (Driver, Standard),
        DependantsCloseFirst = "close.dependants-first" => (Application, Standard),
        FabricClosesLast = "close.fabric-last" => (Application, Standard),

        PostedOrder = "receive.posted-order" => (Driver, Standard),
        SameKind = "receive.same-kind" => (Driver, Standard),
        TagMatches = "receive.tag-matches" => (Driver, Standard),
        SourceMatches = "receive.source-matches" => (Driver, Standard),
        SourceIsIgnored = "receive.source-is-ignored" => (Driver, Standard),
        KnowsLateSender = "receive.knows-late-sender" => (Driver, Disputed(Q::LateAddress)),
        TakesUnexpected = "receive.takes-unexpected" => (Driver, Only(Version::Rdm)),
        PassesUnexpected = "message.passes-unexpected" => (Driver, Disputed(Q::EarlyMessages)),
        MessageArrives = "message.arrives" => (Driver, Only(Version::Rdm)),
        SenderOrder = "message.sender-order" => (Driver, Only(Version::Rdm)),
        DeliveredOnce = "message.delivered-once" => (Driver, Standard),
        MessageIsIntact = "message.intact" => (Driver, Standard),
        MessageMayBeLost = "message.may-be-lost" => (Application, Only(Version::Dgram)),
        SendCompletes = "send.completes" => (Driver, Standard),
        SendEndsIfPeerCloses = "send.ends-if-peer-closes" => (Driver, Disputed(Q::ClosedPeer)),
        SendMayWait = "send.may-wait-for-receive" => (Application, Only(Version::Rdm)),

        CompletionOnce = "completion.once" => (Driver, Standard),
        CompletionQueue = "completion.own-queue" => (Driver, Standard),
        ReadNeedsEndpoint = "completion.read-needs-endpoint" => (Application, Standard),
        ErrorNeedsCause = "completion.error-needs-a-cause" => (Driver, Standard),
        ErrorIsPositive = "completion.error-is-positive" => (Driver, Standard),
        ReportsTag = "completion.reports-tag" => (Driver, Standard),
        SourceNamesSender = "source.names-sender" => (Driver, Standard),
        SourceOfStranger = "source.unknown-sender" => (Driver, Standard),
        TruncatedLength = "truncation.reports-length" => (Driver, Standard),
        TruncatedOverflow = "truncation.reports-overflow" => (Driver, Standard),
        MessageMayBeRefused = "truncation.may-refuse-message" => (Application, Only(Version::Rdm)),
        EndpointSurvives = "truncation.endpoint-survives" => (Driver, Disputed(Q::Overrun)),
        CancelCompletes = "cancel.completes" => (Driver, Standard),
        CancelDespitePeer = "cancel.does-not-wait-for-peer" => (Driver, Disputed(Q::CancelUnderWay)),
        CancelOnRequest = "cancel.only-on-request" => (Driver, Standard),
        OnlyOnRequest = "completion.only-on-request" => (Driver, Standard),
        SilentIsNotAwaited = "completion.needs-request" => (Application, Standard),
        InjectWithinLimit = "inject.within-limit" => (Application, Standard),
        DataReachesEntry = "data.reaches-entry" => (Driver, Standard),
        DataOnlyIfSent = "data.only-if-sent" => (Driver, Standard),
        BufferInUse = "operation.buffer-in-use" => (Application, Standard),
        ContextInUse = "operation.context-in-use" => (Application, Standard),
        CounterCounts = "counter.counts-completions" => (Driver, Standard),
        CounterWaitEnds = "counter.wait-ends" => (Driver, Standard),

        PeekCompletes = "peek.completes" => (Driver, Standard),
        PeekReportsMessage = "peek.reports-message" => (Driver, Standard),
        PeekNamesSender = "peek.names-sender" => (Driver, Disputed(Q::PeekSource)),
        PeekFindsArrived = "peek.finds-arrived" => (Driver, Standard),
        PeekFindsWaiting = "peek.finds-waiting" => (Driver, Only(Version::Rdm)),
        ClaimReserves = "claim.reserves" => (Driver, Standard),
        ClaimGetsReserved = "claim.gets-reserved" => (Driver, Standard),
        ClaimNeedsReservation = "claim.needs-reservation" => (Application, Standard),
        LeakedClaim = "leak.claim" => (Application, Standard),

        PoolPacksMessages = "multi-receive.packs-messages" => (Driver, Standard),
        PoolIsKept = "multi-receive.kept-until-full" => (Driver, Standard),
        PoolIsNotPassedOver = "multi-receive.not-passed-over" => (Driver, Disputed(Q::NoRoom)),
        PoolIsReleased = "multi-receive.released-when-full" => (Driver, Standard),
        ReleaseIsLast = "multi-receive.release-is-last" => (Driver, Standard),

        ProgressIsAutomatic = "progress.automatic" => (Driver, Only(Version::Rdm)),
        ProgressNeedsPolling = "progress.needs-polling" => (Application, Standard),

        GniHandleIsLive = "gni-handle.is-live" => (Application, Standard),
        GniNullIsRefused = "gni-handle.null-is-refused" => (Driver, Standard),
        GniAddressFromService = "gni-address.from-service" => (Driver, Standard),
        GniAddressIsUnique = "gni-address.unique" => (Application, Standard),
        GniPoolExhaustion = "gni-pool.exhaustion" => (Driver, Standard),
        GniPoolReuse = "gni-pool.reuse" => (Driver, Standard),
        GniDoubleFree = "gni-pool.double-free" => (Application, Standard),
        GniFreeWhilePosted = "gni-pool.free-while-posted" => (Application, Standard),
        LeakedDatagram = "leak.datagram" => (Application, Standard),
        LeakedNic = "leak.nic" => (Application, Standard),
        GniPackFits = "gni-buffer.pack-fits" => (Driver, Standard),
        GniKeepsBytes = "gni-buffer.keeps-bytes" => (Driver, Standard),
        GniUnpackClips = "gni-buffer.unpack-clips" => (Driver, Standard),
        GniRewind = "gni-buffer.rewind" => (Driver, Standard),
        GniOutIsBusy = "gni-buffer.out-is-busy" => (Application, Standard),

        GniOwnPool = "gni-post.own-pool" => (Application, Standard),
        GniOnePost = "gni-post.one-at-a-time" => (Application, Standard),
        GniBusyPeer = "gni-post.busy-peer" => (Driver, Standard),
        GniAddressee = "gni-match.addressee" => (Driver, Standard),
        GniBoundFirst = "gni-match.bound-first" => (Driver, Standard),
        GniOldestWildcard = "gni-match.oldest-wildcard" => (Driver, Standard),
        GniParked = "gni-match.parked" => (Driver, Standard),
        GniCrossing = "gni-match.crossing" => (Driver, Standard),
        GniSelfPost = "gni-match.self" => (Driver, Disputed(Q::SelfPost)),
        GniSwapsPayloads = "gni-match.swaps-payloads" => (Driver, Standard),
        GniNeedsPartner = "gni-match.needs-a-partner" => (Application, Standard),
        GniRequestMayBeDropped = "gni-match.request-may-be-dropped" => (Application, Standard),
        GniCancelNeedsPost = "gni-cancel.needs-a-post" => (Driver, Standard),
        GniCancelIsSilent = "gni-cancel.wildcard-is-silent" => (Driver, Standard),
        GniCancelTerminates = "gni-cancel.terminates" => (Driver, Standard),
        GniTimeout = "gni-failure.timeout" => (Driver, Standard),
        GniFailureNeedsCause = "gni-failure.needs-a-cause" => (Driver, Standard),
        GniFailureCallsBack = "gni-failure.calls-back" => (Driver, Disputed(Q::FailedPosts)),

        GniCallbackOnce = "gni-callback.once" => (Driver, Standard),
        GniCallbackAfterMatch = "gni-callback.after-match" => (Driver, Standard),
        GniCallbackNamesPeer = "gni-callback.names-peer" => (Driver, Standard),
        GniCallbackThread = "gni-callback.thread" => (Driver, Standard),
        GniAutomaticProgress = "gni-progress.automatic" => (Driver, Standard),
        GniManualProgress = "gni-progress.manual" => (Driver, Standard),
        GniNeedsPolling = "gni-progress.needs-polling" => (Application, Standard),
        GniPollReapsOne = "gni-poll.reaps-one" => (Driver, Standard),
        GniPollResult = "gni-poll.result" => (Driver, Standard),
        GniPollBlocks = "gni-poll.blocks" => (Driver, Standard),
        GniTeardownCancels = "gni-teardown.cancels-posts" => (Driver, Standard),
        GniTeardownIsSilent = "gni-teardown.is-silent" => (Driver, Standard),
        GniIdleAtTeardown = "gni-teardown.nic-is-idle" => (Application, Standard),

        GniOneLayer = "gni-cm.owns-the-nic" => (Application, Standard),
        GniEnableFirst = "gni-cm.enable-first" => (Application, Standard),
        GniEnableTakesWildcards = "gni-cm.takes-wildcards" => (Driver, Standard),
        GniRepostsWildcards = "gni-cm.reposts-wildcards" => (Driver, Standard),
        GniMessageFits = "gni-cm.message-fits" => (Driver, Standard),
        GniSendMayBeBusy = "gni-cm.busy-peer" => (Driver, Standard),
        GniDelivers = "gni-cm.delivers" => (Driver, Standard),
        GniConnects = "gni-vc.connects" => (Driver, Standard),
        GniSimultaneous = "gni-vc.simultaneous" => (Driver, Standard),
        GniBacklogDrains = "gni-vc.backlog-drains" => (Driver, Standard),
    }
}

impl Rule {
    pub fn party(self) -> Party {
        self.row().0
    }

    pub fn basis(self) -> Basis {
        self.row().1
    }

    /// Whether the rule has anything to say about this API. A few hold for them all.
    pub fn concerns(self, api: Api) -> bool {
        use Rule::*;
        // The table has OpenCL's rules first, then libfabric's, then GNI's.
        match self {
            CallSucceeds | CallReturns | CallDoesNotCrash | ProgramDeadlock => true,
            HostUseAfterFree => api != Api::Gni,
            _ if self < FidIsOpen => api == Api::OpenCl,
            _ if self <= ProgressNeedsPolling => api == Api::Fabric,
            _ => api == Api::Gni,
        }
    }

    /// Whether breaking it leaves something behind, rather than ending the run.
    pub fn is_leak(self) -> bool {
        self.name().starts_with("leak.") || self == Rule::HostNeverAwaited
    }

    /// Whether breaking it shows only in what a program computes, so that no step has a guard for it.
    pub fn concerns_results(self) -> bool {
        (Rule::AnySchedule..=Rule::InlineCallback).contains(&self)
    }

    /// Whether it guards what memory holds, and no handle. A call that fails cannot break it.
    pub fn guards_contents(self) -> bool {
        use Rule::*;
        matches!(
            self,
            KernelOwnArguments
                | HostInUse
                | HostFreeAfterCommands
                | HostFreeAfterBuffer
                | HostOneBuffer
                | CommandNeedsOrder
                | UnmapBeforeUse
                | SvmUnmapNeedsMap
                | BufferInUse
                | ContextInUse
        )
    }

    /// The open question that this rule hangs on.
    pub fn question(self) -> Option<Question> {
        match self.basis() {
            Disputed(question) => Some(question),
            _ => None,
        }
    }
}

/// A set of rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet([u64; Rule::ALL.len().div_ceil(64)]);

impl RuleSet {
    pub fn insert(&mut self, rule: Rule) {
        self.0[rule as usize / 64] |= 1 << (rule as usize % 64);
    }

    pub fn contains(self, rule: Rule) -> bool {
        self.0[rule as usize / 64] & (1 << (rule as usize % 64)) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Rule> {
        Rule::ALL.iter().copied().filter(move |&rule| self.contains(rule))
    }
}

impl std::ops::BitOrAssign for RuleSet {
    fn bitor_assign(&mut self, other: RuleSet) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}
