//! The hook provider that records libfabric's calls.
//!
//! libfabric shows a hook each fabric that is opened. From there the hook [`patch`]es the tables of
//! functions that each object points to, so objects keep their identity. Providers use the same
//! tables for themselves, so only the outermost call on one of the program's [`objects`] counts.

// Only the shared library has an entry point. The crate checks the rest, and compiles no code for it.
#![cfg_attr(not(shared_library), allow(dead_code))]

pub mod abi;
mod buffers;
mod control;
mod defaults;
mod objects;
mod patch;
mod posts;
mod queues;
pub mod wire;

use crate::modules::Module;
use crate::session::Session;
use crate::thread::Local;
use crate::unwind::Frame;
use crate::wire::{BodyWriter, Header, Tag};
use crate::{stacks, sys, thread};
use abi::{FabricAttributes, Provider};
use objects::Object;
use patch::{Arguments, Function};
use std::ffi::CString;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use wire::Event;

/// The variables in which libfabric finds its hooks' names, and the directories of its providers.
pub const HOOKS: &str = "FI_HOOK";
pub const PROVIDER_PATH: &str = "FI_PROVIDER_PATH";

/// How many more links to the layer it takes to load the providers in libfabric's default places.
pub const DEFAULT_PROVIDERS: usize = 32;

/// The hook of one `tenure run`, which may itself run under another.
pub fn hook_name(recorder: u32) -> String {
    format!("ofi_hook_tenure{recorder}")
}

/// libfabric calls this once for each link to the layer. The first call gives the hook.
#[cfg_attr(shared_library, unsafe(no_mangle))]
extern "C" fn fi_prov_ini() -> *mut Provider {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if IS_REGISTERED.swap(true, Relaxed) {
        return defaults::next_provider();
    }
    // Every path to the layer begins with the recorder's `/proc/PID`.
    let recorder = || Module::of_layer()?.name.iter().nth(2)?.to_str()?.parse().ok();
    let Some(name) = recorder().and_then(|id| CString::new(hook_name(id)).ok()) else {
        return std::ptr::null_mut();
    };
    Box::into_raw(Box::new(Provider::hook(name.into_raw(), open_fabric)))
}

/// `attributes` has the fabric that `provider` has just opened, and that the program is to get.
extern "C" fn open_fabric(
    attributes: &FabricAttributes,
    fabric: &mut usize,
    provider: &Provider,
) -> i32 {
    *fabric = attributes.fabric;
    let local = thread::local();
    if let Some(session) = (!local.is_in_provider.get()).then(Session::get).flatten() {
        stacks::hide_layer();
        crate::python::local::Python::find();
        let stack = local.stack(session, None);
        sys::keeping_errno(|| control::adopt_fabric(attributes.fabric, provider, stack));
    }
    0
}

/// A call that the program makes on one of its objects.
struct Call<'a> {
    session: &'static Session,
    local: &'static Local,
    caller: Option<Frame>,
    object: &'static Object,
    args: &'a Arguments,
    /// The provider's function.
    next: usize,
}

/// Records a call if it is the program's, and passes it on.
#[inline(never)]
fn intercept(function: Function, next: usize, args: &Arguments, caller: Option<Frame>) -> usize {
    let local = thread::local();
    let object = (!local.is_in_provider.get()).then(|| Object::called(args[0], local)).flatten();
    let Some((object, session)) = object.and_then(|object| Some((object, Session::get()?))) else {
        return patch::call(next, args);
    };
    local.is_in_provider.set(true);
    local.uses_fabric.set(true);
    let call = Call { session, local, caller, object, args, next };
    let result = match function {
        Function::Post(verb) => posts::post(&call, verb),
        Function::Cancel => posts::cancel(&call),
        Function::Read(read) => queues::read(&call, read),
        Function::Count { blocks } => queues::count(&call, blocks),
        Function::Control(control) => control::perform(&call, control),
        Function::Unmodelled(feature) => {
            if !call.object.has_noted(feature) {
                call.note_unmodelled(feature);
            }
            call.pass_on()
        }
    };
    local.is_in_provider.set(false);
    result
}

impl Call<'_> {
    #[inline]
    fn pass_on(&self) -> usize {
        patch::call(self.next, self.args)
    }

    /// The result of a function that returns an `int`, whose upper half is unspecified.
    fn pass_on_for_code(&self) -> (usize, i32) {
        let result = self.pass_on();
        (result, result as i32)
    }

    #[inline]
    fn stack(&self) -> u64 {
        self.local.check_test(self.session);
        self.local.stack(self.session, self.caller)
    }

    fn subject(&self) -> u64 {
        self.args[0] as u64
    }

    #[inline]
    fn write<E: Event>(&self, event: E) {
        self.write_with(event, None);
    }

    #[inline]
    fn write_with<E: Event>(&self, event: E, name: Option<&[u8]>) {
        let mut body = BodyWriter::new();
        body.word(self.session.ticket());
        event.write(&mut body);
        name.into_iter().for_each(|name| body.list(Ok(name)));
        let header = Header { tag: Tag::Fabric, row: E::ROW, thread: self.local.id() };
        self.session.write(header, body.words());
    }

    fn note_unmodelled(&self, feature: wire::Feature) {
        self.write(wire::Unmodelled { object: self.subject(), feature: feature as u64 });
    }
}
