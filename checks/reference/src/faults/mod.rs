//! Wrong variants of the reference driver, which show that the checks can fail.
//!
//! A [`Fault`] replaces one of the driver's decisions, so no faulty code is in the driver itself.

mod fabric;
mod gni;
mod mistakes;

pub use fabric::FabricFault;
pub use gni::GniFault;

use crate::{Assertion, Primitives, Reference};
use std::sync::Arc;
use tenure_model::Rule;

/// The reference driver with at most one fault, chosen at run time.
pub type Faulty<P> = Reference<P, Option<Fault>>;

/// How a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// The judge blames the driver under this rule.
    Breaks(Rule),
    /// Two calls race. Each of their orders breaks a different rule, and the judge names one.
    BreaksEither(Rule, Rule),
    /// No trace can show it, but this assertion inside the driver fails.
    Asserts(Assertion),
    /// Two threads use an object's memory with nothing to order them. Only loom can tell.
    DataRace,
}

impl Fault {
    /// A new driver that has this fault.
    pub fn plant<P: Primitives>(self) -> Arc<Faulty<P>> {
        Reference::deciding(Some(self))
    }
}

/// Defines one driver's faults. Their scenarios are in `scenarios/`, beside the file that uses this.
macro_rules! faults {
    (
        $(#[$about:meta])* enum $name:ident;
        $($(#[$doc:meta])* $fault:ident: $symptom:expr, $scenario:literal;)*
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* $fault,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$fault,)*];

            pub fn symptom(self) -> $crate::faults::Symptom {
                #[allow(unused_imports, reason = "a table need not use every kind of symptom")]
                use {$crate::Assertion::*, $crate::faults::Symptom::*, tenure_model::Rule::*};
                match self { $($name::$fault => $symptom,)* }
            }

            /// The text of a scenario that exposes it, on some schedule.
            pub fn scenario(self) -> &'static str {
                match self {
                    $($name::$fault => {
                        include_str!(concat!("scenarios/", $scenario, ".scenario"))
                    })*
                }
            }
        }
    };
}
pub(crate) use faults;

faults! {
    /// A mistake that the author of an OpenCL driver could make.
    enum Fault;

    /// A retain tests the count and then adds to it, in two steps.
    CheckThenIncrement: BreaksEither(OutlivesReferences, HandleIsChecked), "retain-races-release";
    /// The decrement that ends an object's life has relaxed ordering.
    RelaxedDecrement: DataRace, "sampler-races-context";
    /// A count query leaves out one reference.
    CountTooLow: Breaks(CountCoversReferences), "count";
    /// A count query includes a reference of the driver's own.
    CountTooHigh: Breaks(CountExactWhenIdle), "count";
    /// A new object gets the very handle that a destroyed one had.
    HandleReused: Breaks(HandleIsChecked), "stale-handle";

    /// A sampler's context is read after the sampler's hold on it has been dropped.
    ContextReadAfterLettingGo: Asserts(NoUseAfterFree), "sampler-races-context";
    /// The code of a failed creation is overwritten with success.
    ErrorOverwritten: Breaks(CreationAllOrNothing), "failed-creation";
    /// Undoing a failed creation calls the release hook of devices that were never set up.
    ReleaseOnEveryDevice: Asserts(DeviceWasSetUp), "failed-creation";

    /// A sub-buffer does not hold its buffer.
    SubBufferHoldsNothing: Breaks(BufferOutlivesSubBuffers), "parents-released-first";
    /// An image does not hold its buffer.
    ImageHoldsNothing: Breaks(BufferOutlivesImages), "parents-released-first";
    /// A kernel does not hold its program.
    KernelHoldsNothing: Breaks(ProgramOutlivesKernels), "parents-released-first";
    /// A sampler does not hold its context.
    SamplerHoldsNothing: Breaks(ContextOutlivesAttached), "context-keeps-sampler";
    /// A queue does not hold its sub-device.
    QueueForgetsDevice: Asserts(NoUseAfterFree), "launch-then-release";
    /// A command does not hold its sampler.
    CommandForgetsSampler: Asserts(NoUseAfterFree), "launch-then-release";
    /// A command does not hold its queue.
    CommandForgetsQueue: Asserts(NoUseAfterFree), "launch-then-release";
    /// A command does not hold the user events in its wait list.
    CommandForgetsWaitList: Asserts(NoUseAfterFree), "launch-then-release";
    /// An event lasts only while the application wants it, even if its command has not run.
    QueueForgetsEvent: Asserts(NoUseAfterFree), "launch-then-release";
    /// Setting a kernel argument retains it.
    ArgumentRetained: Breaks(ArgumentsNotRetained), "released-argument";

    /// Destructor callbacks run in the order of their registration.
    DestructorsOldestFirst: Breaks(DestructorReverseOrder), "destructors";
    /// Each destructor callback runs twice.
    DestructorsTwice: Breaks(CallbackOnce), "destructors";
    /// Destructor callbacks never run.
    DestructorsNever: Breaks(DestructorEventually), "destructors";
    /// Destructor callbacks run at the first release.
    DestructorsAtFirstRelease: Breaks(OutlivesReferences), "destructors";
    /// Destructor callbacks run at the last release, even if a command still needs the object.
    DestructorsAtLastRelease: Breaks(MemoryOutlivesCommands), "write-then-release";

    /// A registration gives up the lock between reading the status and adding the callback.
    RegistrationRacesStatus: BreaksEither(CallbackEventually, CallbackLateRegistration),
        "registration-races-status";
    /// A callback that is already due when it is registered is dropped.
    LateCallbackDropped: Breaks(CallbackLateRegistration), "late-registration";
    /// A command's callback runs on a thread other than its queue's.
    CallbackOnWrongThread: Breaks(QueueThread), "gated-write";
    /// A callback runs whatever status the event has.
    CallbackEarly: Breaks(CallbackNotEarly), "gated-write";
    /// A callback is passed the handle of another object.
    CallbackGetsWrongHandle: Breaks(CallbackHandle), "gated-write";
    /// A late callback is passed the event's present status.
    CallbackGetsPresentStatus: Breaks(CallbackStatusArgument), "late-registration";
    /// An event that fails calls nobody back.
    NoCallbackOnFailure: Breaks(CallbackOnFailure), "failed-gate";
    /// The callback of an event that failed is passed the status that it was registered for.
    CallbackHidesError: Breaks(CallbackErrorArgument), "failed-gate";

    /// A command does not wait for its wait list.
    WaitListIgnored: Breaks(CommandWaitsForList), "wait-list";
    /// An in-order queue runs a command past one that is waiting.
    InOrderQueueReorders: Breaks(QueueInOrder), "in-order";
    /// A marker does not wait for earlier commands.
    MarkerWaitsForNothing: Breaks(MarkerWaitsForEarlier), "out-of-order";
    /// A barrier does not hold later commands back.
    BarrierHoldsNothing: Breaks(BarrierHoldsLater), "out-of-order";
    /// An out-of-order queue stalls behind a command that is waiting.
    OutOfOrderQueueStalls: Breaks(IndependentProgress), "out-of-order";
    /// A command runs although an event in its wait list failed.
    FailureIgnored: Breaks(FailureTerminatesDependants), "failed-gate";
    /// Setting a user event does not wake the worker whose command waits for it.
    LostWakeUp: Breaks(CallReturns), "gated-write";

    /// `clFinish` returns once every command has started.
    FinishReturnsEarly: Breaks(FinishWaitsForCommands), "finish";
    /// A blocking enqueue does not wait.
    BlockingIgnored: Breaks(BlockingEnqueueWaits), "blocking-write";
    /// A wait for an event that failed returns success.
    WaitHidesFailure: Breaks(WaitReportsFailure), "failed-gate";

    /// A program is built again although it has kernels.
    BuildUnderKernels: Breaks(BuildWithoutKernels), "released-argument";
    /// Two builds of one program run at once.
    OverlappingBuilds: Asserts(SoleBuild), "racing-builds";
}
