//! The small decisions that drivers get wrong, each with its right answer.
//!
//! These bodies are the driver's own code. They are gathered in a trait only so that a planted
//! fault can replace one; a real driver would write each where it is called.

use super::context::{COMPLETE, Context, Events, Listener, Lists, Locked};
use super::device::Resource;
use super::handles::GENERATION;
use super::object::{Object, Ref};
use super::queue::Fence;
use super::{Reference, count};
use crate::{AtomicU32, Callback, Primitives, RawHandle};
use std::sync::atomic::Ordering::AcqRel;
use tenure_api::{Call, Code, Effect, Kind, Param, Region};

/// Takes every decision rightly.
#[derive(Clone, Copy, Debug, Default)]
pub struct Correct;

impl Decisions for Correct {}

pub trait Decisions: Sized + Send + Sync + 'static {
    // Counts and handles

    /// Gives whether the handle was valid.
    fn retain(&self, references: &impl AtomicU32) -> bool {
        count::increment_if_positive(references)
    }

    /// Gives whether the handle was valid. The object may live on, and its destructors wait.
    fn release<P: Primitives>(&self, driver: &Reference<P, Self>, object: &Ref<P>) -> bool {
        driver.disown(object)
    }

    /// Gives whether that was the last hold. Each decrement releases, and the last acquires, so
    /// that whatever other threads did to the object comes before its destruction.
    fn drop_hold(&self, holds: &impl AtomicU32) -> bool {
        holds.fetch_sub(1, AcqRel) == 1
    }

    /// The application sees its own references and none of the driver's.
    fn reported_count(&self, references: u32) -> u32 {
        references
    }

    /// The handle of the next object in the same slot. A slot out of generations is retired.
    fn next_handle(&self, handle: RawHandle) -> Option<RawHandle> {
        handle.checked_add(GENERATION)
    }

    // Who holds what

    /// An object holds its context and whatever it was made from.
    fn object_holds(&self, _object: Kind, _owner: Kind) -> bool {
        true
    }

    /// A command holds all that it was given, until it has ended.
    fn command_holds(&self, _used: Kind) -> bool {
        true
    }

    /// A command's event lasts until its callbacks have run, even if nobody else wants it.
    fn queue_holds_event(&self) -> bool {
        true
    }

    /// A kernel takes no hold on its argument.
    fn store_argument<P: Primitives>(&self, argument: &Object<P>) -> RawHandle {
        argument.handle
    }

    // Creation and destruction

    /// The caller learns why a creation failed.
    fn creation_error(&self, code: Code) -> Code {
        code
    }

    /// After a failed creation, some devices have nothing to release.
    fn needs_release(&self, resource: Option<&Resource>) -> bool {
        resource.is_some()
    }

    /// Freeing reads the context, and letting go of the context may destroy it.
    fn dismantle(&self, free: impl FnOnce(), let_go_of_context: impl FnOnce()) {
        free();
        let_go_of_context();
    }

    /// Once each, newest first, one at a time.
    fn call_destructors(&self, stack: &[Callback], object: RawHandle) {
        stack.iter().rev().for_each(|destructor| destructor(object, None));
    }

    /// The destructors have run, and may have freed what the error callback uses. Nothing more
    /// is reported to it.
    fn close_context<P: Primitives>(&self, _context: &Context<P>) {}

    // Mappings

    /// Two maps for writing cannot share a byte.
    fn write_maps_clash(&self, one: Region, other: Region) -> bool {
        one.overlaps(other)
    }

    // Programs

    /// A program that the linker made has no source.
    fn has_source(&self, is_linked: bool) -> bool {
        !is_linked
    }

    fn may_link(&self, mut are_compiled: impl Iterator<Item = bool>) -> bool {
        are_compiled.all(|is_compiled| is_compiled)
    }

    fn may_build(&self, is_building: bool, has_kernels: bool) -> bool {
        !is_building && !has_kernels
    }

    // Event callbacks

    /// Statuses count down, so this covers those that were skipped, and every failure.
    fn is_due(&self, wanted: i32, status: i32) -> bool {
        status <= wanted
    }

    /// The lock is still the one under which the callback was found not to be due.
    fn add_listener<'c, P: Primitives>(
        &self,
        _context: &'c Context<P>,
        mut lists: Locked<'c, P>,
        event: RawHandle,
        listener: Listener,
    ) {
        lists.events.listen(event, listener);
    }

    /// A callback runs on the thread that changed the status: for a command, its queue's.
    fn call_listener<P: Primitives>(&self, listener: &Listener, event: RawHandle, status: i32) {
        listener.call(event, status);
    }

    /// A callback that is due as it is registered runs inside the registration.
    fn call_late(&self, listener: &Listener, event: RawHandle, status: i32) {
        listener.call(event, status);
    }

    // Commands

    fn wait_list(&self, enqueue: &Call<RawHandle>) -> Vec<RawHandle> {
        enqueue.handles(Param::After).to_vec()
    }

    fn fence(&self, in_order: bool, enqueue: &Call<RawHandle>) -> Fence {
        let is_barrier = enqueue.function.has(Effect::Barrier);
        let awaits_all =
            enqueue.function.has(Effect::Marker) && enqueue.handles(Param::After).is_empty();
        Fence { follows_earlier: in_order || awaits_all, holds_back_later: in_order || is_barrier }
    }

    /// A native kernel's function, or one that frees SVM, is the work of its command.
    fn run_function(&self, function: impl FnOnce(), end_command: impl FnOnce()) {
        function();
        end_command();
    }

    fn has_times(&self, is_timed: bool, status: i32) -> bool {
        is_timed && status == COMPLETE
    }

    /// A failure spreads along wait lists, and nowhere else.
    fn is_doomed(&self, events: &Events, wait_list: &[RawHandle]) -> bool {
        events.any_failed(wait_list)
    }

    /// A command of any queue in the context may have been waiting for the event that ended.
    fn wake_dependants<P: Primitives>(&self, lists: &mut Lists<P>) {
        lists.wake_workers();
    }

    // Waiting

    fn blocks(&self, enqueue: &Call<RawHandle>) -> bool {
        enqueue.flag(Param::Blocking)
    }

    /// A command that is running has left the queue's backlog but has not ended.
    fn delays_finish(&self, status: i32) -> bool {
        status > COMPLETE
    }

    fn wait_result(&self, any_failed: bool) -> Result<(), Code> {
        if any_failed { Err(Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) } else { Ok(()) }
    }
}
