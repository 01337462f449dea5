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

/// The reference driver with at most one fault, chosen at run time.
pub type Faulty<P> = Reference<P, Option<Fault>>;

/// How a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The judge blames the driver under the rule of this name.
    Breaks(&'static str),
    /// Two calls race. Each of their orders breaks a different rule, and the judge names one.
    BreaksEither(&'static str, &'static str),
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
        pub enum $name { $($(#[$doc])* $fault,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$fault,)*];

            pub fn symptom(self) -> $crate::faults::Symptom {
                #[allow(unused_imports, reason = "a table need not use every kind of symptom")]
                use {$crate::Assertion::*, $crate::faults::Symptom::*};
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
    CheckThenIncrement: BreaksEither("object.outlives-references", "handle.checked"),
        "retain-races-release";
    /// The decrement that ends an object's life has relaxed ordering.
    RelaxedDecrement: DataRace, "sampler-races-context";
    /// A count query leaves out one reference.
    CountTooLow: Breaks("count.covers-references"), "count";
    /// A count query includes a reference of the driver's own.
    CountTooHigh: Breaks("count.exact-when-idle"), "count";
    /// A new object gets the very handle that a destroyed one had.
    HandleReused: Breaks("handle.checked"), "stale-handle";

    /// A sampler's context is read after the sampler's hold on it has been dropped.
    ContextReadAfterLettingGo: Asserts(NoUseAfterFree), "sampler-races-context";
    /// The code of a failed creation is overwritten with success.
    ErrorOverwritten: Breaks("creation.all-or-nothing"), "failed-creation";
    /// Undoing a failed creation calls the release hook of devices that were never set up.
    ReleaseOnEveryDevice: Asserts(DeviceWasSetUp), "failed-creation";

    /// A sub-buffer does not hold its buffer.
    SubBufferHoldsNothing: Breaks("buffer.outlives-sub-buffers"), "parents-released-first";
    /// An image does not hold its buffer.
    ImageHoldsNothing: Breaks("buffer.outlives-images"), "parents-released-first";
    /// A kernel does not hold its program.
    KernelHoldsNothing: Breaks("program.outlives-kernels"), "parents-released-first";
    /// A sampler does not hold its context.
    SamplerHoldsNothing: Breaks("context.outlives-attached"), "context-keeps-sampler";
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
    ArgumentRetained: Breaks("kernel.arguments-not-retained"), "released-argument";

    /// Destructor callbacks run in the order of their registration.
    DestructorsOldestFirst: Breaks("destructor.reverse-order"), "destructors";
    /// Each destructor callback runs twice.
    DestructorsTwice: Breaks("callback.once"), "destructors";
    /// Destructor callbacks never run.
    DestructorsNever: Breaks("destructor.eventually"), "destructors";
    /// Destructor callbacks run at the first release.
    DestructorsAtFirstRelease: Breaks("object.outlives-references"), "destructors";
    /// Destructor callbacks run at the last release, even if a command still needs the object.
    DestructorsAtLastRelease: Breaks("memory.outlives-commands"), "write-then-release";
    /// A context's error callback is called after its destructor callbacks.
    ErrorAfterDestructors: Breaks("context.no-error-after-destructor"), "error-callback";

    /// A registration gives up the lock between reading the status and adding the callback.
    RegistrationRacesStatus: BreaksEither("callback.eventually", "callback.late-registration"),
        "registration-races-status";
    /// A callback that is already due when it is registered is dropped.
    LateCallbackDropped: Breaks("callback.late-registration"), "late-registration";
    /// A command's callback runs on a thread other than its queue's.
    CallbackOnWrongThread: Breaks("affinity.queue-thread"), "gated-write";
    /// A callback runs whatever status the event has.
    CallbackEarly: Breaks("callback.not-early"), "gated-write";
    /// A callback is passed the handle of another object.
    CallbackGetsWrongHandle: Breaks("callback.handle-argument"), "gated-write";
    /// A late callback is passed the event's present status.
    CallbackGetsPresentStatus: Breaks("callback.status-argument"), "late-registration";
    /// An event that fails calls nobody back.
    NoCallbackOnFailure: Breaks("callback.on-failure"), "failed-gate";
    /// The callback of an event that failed is passed the status that it was registered for.
    CallbackHidesError: Breaks("callback.error-argument"), "failed-gate";

    /// A command does not wait for its wait list.
    WaitListIgnored: Breaks("command.waits-for-list"), "wait-list";
    /// An in-order queue runs a command past one that is waiting.
    InOrderQueueReorders: Breaks("queue.in-order"), "in-order";
    /// A marker does not wait for earlier commands.
    MarkerWaitsForNothing: Breaks("marker.waits-for-earlier"), "out-of-order";
    /// A barrier does not hold later commands back.
    BarrierHoldsNothing: Breaks("barrier.holds-later"), "out-of-order";
    /// An out-of-order queue stalls behind a command that is waiting.
    OutOfOrderQueueStalls: Breaks("queue.independent-progress"), "out-of-order";
    /// A command runs although an event in its wait list failed.
    FailureIgnored: Breaks("failure.terminates-dependants"), "failed-gate";
    /// Setting a user event does not wake the worker whose command waits for it.
    LostWakeUp: Breaks("call.returns"), "gated-write";
    /// A command's event is complete before the application's function has been called.
    FunctionAfterCompletion: Breaks("native.runs-as-command"), "native-kernel";
    /// A command never calls the application's function.
    FunctionNeverCalled: Breaks("svm.calls-free-function"), "free-function";

    /// A profiling query succeeds whatever the status of its command.
    TimesBeforeCompletion: Breaks("profiling.needs-completion"), "profiling";
    /// A profiling query succeeds on a queue that was not made for it.
    EveryQueueIsTimed: Breaks("profiling.needs-flag"), "profiling";
    /// A profiling query never succeeds.
    NoQueueIsTimed: Breaks("profiling.is-available"), "profiling";

    /// `clFinish` returns once every command has started.
    FinishReturnsEarly: Breaks("finish.waits-for-commands"), "finish";
    /// A blocking enqueue does not wait.
    BlockingIgnored: Breaks("command.blocking-waits"), "blocking-write";
    /// A wait for an event that failed returns success.
    WaitHidesFailure: Breaks("wait.reports-failure"), "failed-gate";

    /// A map for writing is refused only if it starts where another does.
    MapsComparedByStart: Breaks("map.overlap-is-refused"), "maps";
    /// A program is built again although it has kernels.
    BuildUnderKernels: Breaks("build.no-attached-kernels"), "released-argument";
    /// Two builds of one program run at once.
    OverlappingBuilds: Asserts(SoleBuild), "racing-builds";
    /// A link leaves out the inputs that are not compiled.
    LinkSkipsUncompiled: Breaks("link.needs-compiled-inputs"), "link";
    /// A program that the linker made can be built again.
    LinkedProgramRebuilt: Breaks("build.needs-source"), "link";
}
