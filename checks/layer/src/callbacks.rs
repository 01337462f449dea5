//! Trampolines, which stand between the driver and the program's callbacks.

use crate::peek;
use crate::registrations::Registration;
use crate::session::Session;
use crate::table::Callback;
use crate::thread::{self, Local};
use crate::unwind::mix;
use crate::wire::Tag;
use std::cell::Cell;
use std::mem::transmute;

/// The function to give the driver, with a registration's token as its user data.
pub(crate) fn trampoline(kind: Callback) -> usize {
    let function = match kind {
        Callback::Object => on_object as *const (),
        Callback::Event => on_event as *const (),
        Callback::SvmFree => on_svm_free as *const (),
    };
    function as usize
}

/// Records the callback around `call`, which is given the program's function and user data.
pub(crate) fn relay(
    Registration { number, function, user_data }: Registration,
    handle: usize,
    status: Option<i32>,
    call: impl Fn(usize, usize),
) {
    let session = Session::get();
    if let Some(session) = session {
        if status.is_some_and(|status| status <= 0) && session.loans.has_commands() {
            session.loans.learn_of_events(session, &[handle]);
        }
        let body = [number.into(), function as u64, handle as u64, status.unwrap_or(0) as u64];
        session.note(Tag::Callback, &body[..3 + usize::from(status.is_some())]);
        session.checkpoint();
    }

    let (local, canary) = (thread::local(), Cell::new(0));
    let address = std::hint::black_box(&canary).as_ptr() as usize;
    canary.set(canary_at(address));
    let outer = local.canary.replace(address);
    call(function, user_data);
    std::hint::black_box(&canary);
    local.canary.set(outer);

    if let Some(session) = session.filter(|session| session.is_current()) {
        session.note(Tag::CallbackReturn, &[number.into()]);
    }
}

fn canary_at(address: usize) -> usize {
    mix(address as u64) as usize
}

impl Local {
    /// Tells the reader if the thread has left a callback by `longjmp` or an exception, so that its
    /// later calls are not taken for the callback's. `frame` is an address in the calling frame.
    #[inline]
    pub fn check_callback(&self, session: &Session, frame: usize) {
        let canary = self.canary.get();
        if canary != 0 && (frame > canary || peek::word(canary) != Some(canary_at(canary))) {
            self.canary.set(0);
            session.note(Tag::Jumped, &[]);
        }
    }
}

unsafe extern "C-unwind" fn on_object(object: usize, token: usize) {
    type Function = extern "C-unwind" fn(usize, usize);
    // SAFETY: the driver passes back the token of a registration whose function has this type.
    let call = |own, data| unsafe { transmute::<usize, Function>(own)(object, data) };
    relay(Registration::from_token(token), object, None, call);
}

unsafe extern "C-unwind" fn on_event(event: usize, status: i32, token: usize) {
    type Function = extern "C-unwind" fn(usize, i32, usize);
    // SAFETY: the driver passes back the token of a registration whose function has this type.
    let call = |own, data| unsafe { transmute::<usize, Function>(own)(event, status, data) };
    relay(Registration::from_token(token), event, Some(status), call);
}

unsafe extern "C-unwind" fn on_svm_free(queue: usize, count: u32, list: usize, token: usize) {
    type Function = extern "C-unwind" fn(usize, u32, usize, usize);
    // SAFETY: the driver passes back the token of a registration whose function has this type.
    let call = |own, data| unsafe { transmute::<usize, Function>(own)(queue, count, list, data) };
    relay(Registration::from_token(token), queue, None, call);
}
