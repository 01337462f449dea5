//! What each fault does. Every method gives the right answer unless its fault is planted.

use super::Fault::{self, *};
use crate::driver::context::{COMPLETE, Context, Events, Listener, Lists, Locked};
use crate::driver::decisions::{Correct, Decisions};
use crate::driver::device::Resource;
use crate::driver::object::{Object, Ref};
use crate::driver::queue::Fence;
use crate::{AtomicU32, Callback, JoinHandle, Primitives, RawHandle, Reference};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use tenure_api::{Call, Code, Function, Kind, Stage};

impl Decisions for Option<Fault> {
    fn retain(&self, references: &impl AtomicU32) -> bool {
        match self {
            Some(CheckThenIncrement) => {
                let is_valid = references.fetch_add(0, Acquire) > 0;
                if is_valid {
                    references.fetch_add(1, AcqRel);
                }
                is_valid
            }
            _ => Correct.retain(references),
        }
    }

    fn release<P: Primitives>(&self, driver: &Reference<P, Self>, object: &Ref<P>) -> bool {
        let is_early = match self {
            Some(DestructorsAtFirstRelease) => true,
            Some(DestructorsAtLastRelease) => object.references.load(Acquire) == 1,
            _ => false,
        };
        if is_early && object.kind == Kind::Buffer {
            driver.run_destructors(object);
        }
        driver.disown(object)
    }

    fn drop_hold(&self, holds: &impl AtomicU32) -> bool {
        match self {
            Some(RelaxedDecrement) => holds.fetch_sub(1, Relaxed) == 1,
            _ => Correct.drop_hold(holds),
        }
    }

    fn reported_count(&self, references: u32) -> u32 {
        match self {
            Some(CountTooLow) => references - 1,
            Some(CountTooHigh) => references + 1,
            _ => Correct.reported_count(references),
        }
    }

    fn next_handle(&self, handle: RawHandle) -> Option<RawHandle> {
        match self {
            Some(HandleReused) => Some(handle),
            _ => Correct.next_handle(handle),
        }
    }

    fn object_holds(&self, object: Kind, owner: Kind) -> bool {
        match (self, object, owner) {
            (Some(SubBufferHoldsNothing), Kind::SubBuffer, Kind::Buffer)
            | (Some(ImageHoldsNothing), Kind::Image, Kind::Buffer)
            | (Some(KernelHoldsNothing), Kind::Kernel, Kind::Program)
            | (Some(SamplerHoldsNothing), Kind::Sampler, Kind::Context)
            | (Some(QueueForgetsDevice), Kind::Queue, Kind::SubDevice) => false,
            _ => Correct.object_holds(object, owner),
        }
    }

    fn command_holds(&self, used: Kind) -> bool {
        match (self, used) {
            (Some(CommandForgetsSampler), Kind::Sampler)
            | (Some(CommandForgetsQueue), Kind::Queue)
            | (Some(CommandForgetsWaitList), Kind::UserEvent) => false,
            _ => Correct.command_holds(used),
        }
    }

    fn queue_holds_event(&self) -> bool {
        *self != Some(QueueForgetsEvent) && Correct.queue_holds_event()
    }

    fn store_argument<P: Primitives>(&self, argument: &Object<P>) -> RawHandle {
        if *self == Some(ArgumentRetained) {
            argument.hold();
        }
        Correct.store_argument(argument)
    }

    fn creation_error(&self, code: Code) -> Code {
        match self {
            Some(ErrorOverwritten) => Code::SUCCESS,
            _ => Correct.creation_error(code),
        }
    }

    fn needs_release(&self, resource: Option<&Resource>) -> bool {
        *self == Some(ReleaseOnEveryDevice) || Correct.needs_release(resource)
    }

    fn dismantle(&self, free: impl FnOnce(), let_go_of_context: impl FnOnce()) {
        match self {
            Some(ContextReadAfterLettingGo) => {
                let_go_of_context();
                free();
            }
            _ => Correct.dismantle(free, let_go_of_context),
        }
    }

    fn call_destructors(&self, stack: &[Callback], object: RawHandle) {
        match self {
            Some(DestructorsOldestFirst) => {
                stack.iter().for_each(|destructor| destructor(object, None))
            }
            Some(DestructorsTwice) => (0..2).for_each(|_| Correct.call_destructors(stack, object)),
            Some(DestructorsNever) => {}
            _ => Correct.call_destructors(stack, object),
        }
    }

    fn close_context<P: Primitives>(&self, context: &Context<P>) {
        match self {
            Some(ErrorAfterDestructors) => context.report_error(),
            _ => Correct.close_context(context),
        }
    }

    fn write_maps_clash(&self, one: tenure_api::Region, other: tenure_api::Region) -> bool {
        match self {
            Some(MapsComparedByStart) => one.start == other.start,
            _ => Correct.write_maps_clash(one, other),
        }
    }

    fn has_source(&self, is_linked: bool) -> bool {
        *self == Some(LinkedProgramRebuilt) || Correct.has_source(is_linked)
    }

    fn may_link(&self, mut are_compiled: impl Iterator<Item = bool>) -> bool {
        match self {
            Some(LinkSkipsUncompiled) => are_compiled.any(|is_compiled| is_compiled),
            _ => Correct.may_link(are_compiled),
        }
    }

    fn may_build(&self, is_building: bool, has_kernels: bool) -> bool {
        match self {
            Some(BuildUnderKernels) => !is_building,
            Some(OverlappingBuilds) => !has_kernels,
            _ => Correct.may_build(is_building, has_kernels),
        }
    }

    fn is_due(&self, wanted: i32, status: i32) -> bool {
        match self {
            Some(CallbackEarly) => true,
            Some(NoCallbackOnFailure) if status < COMPLETE => false,
            _ => Correct.is_due(wanted, status),
        }
    }

    fn add_listener<'c, P: Primitives>(
        &self,
        context: &'c Context<P>,
        mut lists: Locked<'c, P>,
        event: RawHandle,
        listener: Listener,
    ) {
        if *self == Some(RegistrationRacesStatus) {
            drop(lists);
            lists = context.lock();
        }
        Correct.add_listener(context, lists, event, listener);
    }

    fn call_listener<P: Primitives>(&self, listener: &Listener, event: RawHandle, status: i32) {
        match self {
            Some(CallbackOnWrongThread) => {
                let listener = listener.clone();
                P::spawn(move || listener.call(event, status)).join();
            }
            Some(CallbackGetsWrongHandle) => listener.call(event - 1, status),
            Some(CallbackHidesError) => listener.call(event, listener.wanted),
            _ => Correct.call_listener::<P>(listener, event, status),
        }
    }

    fn call_late(&self, listener: &Listener, event: RawHandle, status: i32) {
        match self {
            Some(LateCallbackDropped) => {}
            Some(CallbackGetsPresentStatus) => (listener.callback)(event, Some(status)),
            _ => Correct.call_late(listener, event, status),
        }
    }

    fn wait_list(&self, enqueue: &Call<RawHandle>) -> Vec<RawHandle> {
        match self {
            Some(WaitListIgnored) => Vec::new(),
            _ => Correct.wait_list(enqueue),
        }
    }

    fn fence(&self, in_order: bool, enqueue: &Call<RawHandle>) -> Fence {
        let right = Correct.fence(in_order, enqueue);
        match (self, enqueue.function) {
            (Some(InOrderQueueReorders), _) => Correct.fence(false, enqueue),
            (Some(OutOfOrderQueueStalls), _) => Correct.fence(true, enqueue),
            (Some(MarkerWaitsForNothing), Function::EnqueueMarkerWithWaitList) => {
                Fence { follows_earlier: in_order, ..right }
            }
            (Some(BarrierHoldsNothing), _) => Fence { holds_back_later: in_order, ..right },
            _ => right,
        }
    }

    fn run_function(&self, function: impl FnOnce(), end_command: impl FnOnce()) {
        match self {
            Some(FunctionAfterCompletion) => {
                end_command();
                function();
            }
            Some(FunctionNeverCalled) => end_command(),
            _ => Correct.run_function(function, end_command),
        }
    }

    fn has_times(&self, is_timed: bool, status: i32) -> bool {
        match self {
            Some(TimesBeforeCompletion) => is_timed,
            Some(EveryQueueIsTimed) => Correct.has_times(true, status),
            Some(NoQueueIsTimed) => Correct.has_times(false, status),
            _ => Correct.has_times(is_timed, status),
        }
    }

    fn is_doomed(&self, events: &Events, wait_list: &[RawHandle]) -> bool {
        *self != Some(FailureIgnored) && Correct.is_doomed(events, wait_list)
    }

    fn wake_dependants<P: Primitives>(&self, lists: &mut Lists<P>) {
        if *self != Some(LostWakeUp) {
            Correct.wake_dependants(lists);
        }
    }

    fn blocks(&self, enqueue: &Call<RawHandle>) -> bool {
        *self != Some(BlockingIgnored) && Correct.blocks(enqueue)
    }

    fn delays_finish(&self, status: i32) -> bool {
        match self {
            Some(FinishReturnsEarly) => status > Stage::Running.number(),
            _ => Correct.delays_finish(status),
        }
    }

    fn wait_result(&self, any_failed: bool) -> Result<(), Code> {
        Correct.wait_result(any_failed && *self != Some(WaitHidesFailure))
    }
}
