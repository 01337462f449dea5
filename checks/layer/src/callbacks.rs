//! Trampolines, which stand between the driver and the program's callbacks.

use crate::session::Session;
use crate::table::Callback;
use crate::wire::Tag;
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

/// One callback that the program has registered. The driver holds it as its user data.
pub(crate) struct Registration {
    number: u64,
    function: usize,
    user_data: usize,
    is_retired: AtomicBool,
}

impl Registration {
    /// Registers a function and its user data. Returns the callback's number, and the function
    /// and user data to give the driver instead.
    pub fn substitute(kind: Callback, function: usize, user_data: usize) -> (u64, usize, usize) {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (number, is_retired) = (NEXT.fetch_add(1, Relaxed), AtomicBool::new(false));
        let registration = Box::new(Registration { number, function, user_data, is_retired });
        let trampoline = match kind {
            Callback::Destructor | Callback::Build => on_object as *const (),
            Callback::Event => on_event as *const (),
        };
        (number, trampoline as usize, Box::into_raw(registration) as usize)
    }

    /// Frees a registration that should not be called again, but not before thousands more have
    /// followed it. A driver that calls back twice is then recorded, and does not crash here.
    ///
    /// # Safety
    /// `user_data` must come from [`Registration::substitute`], and not have been freed.
    pub unsafe fn retire(user_data: usize) {
        static RETIRED: [AtomicPtr<Registration>; 1 << 14] =
            [const { AtomicPtr::new(null_mut()) }; 1 << 14];
        static TURN: AtomicUsize = AtomicUsize::new(0);

        let registration = user_data as *mut Registration;
        // SAFETY: the caller promises that it is alive.
        if unsafe { &*registration }.is_retired.swap(true, Relaxed) {
            return;
        }
        let oldest = RETIRED[TURN.fetch_add(1, Relaxed) % RETIRED.len()].swap(registration, AcqRel);
        if !oldest.is_null() {
            // SAFETY: it came from a box, and is put in the array only once.
            drop(unsafe { Box::from_raw(oldest) });
        }
    }
}

/// Records the callback around `call`, which is given the program's function and user data.
///
/// # Safety
/// As for [`Registration::retire`].
unsafe fn relay(user_data: usize, handle: usize, status: Option<i32>, call: impl Fn(usize, usize)) {
    // SAFETY: the caller promises that it is alive.
    let &Registration { number, function, user_data: own_data, .. } =
        unsafe { &*(user_data as *const Registration) };
    // SAFETY: as above. It is not touched again, however long the callback takes.
    unsafe { Registration::retire(user_data) };

    let session = Session::get();
    if let Some(session) = session {
        let body = [number, handle as u64, status.unwrap_or(0) as u64];
        session.note(Tag::Callback, &body[..2 + usize::from(status.is_some())]);
    }
    call(function, own_data);
    if let Some(session) = session.filter(|session| session.is_current()) {
        session.note(Tag::CallbackReturn, &[number]);
    }
}

unsafe extern "C-unwind" fn on_object(object: usize, user_data: usize) {
    type Function = extern "C-unwind" fn(usize, usize);
    // SAFETY: the driver passes back the registration, whose function has this type.
    unsafe {
        relay(user_data, object, None, |own, data| transmute::<usize, Function>(own)(object, data));
    }
}

unsafe extern "C-unwind" fn on_event(event: usize, status: i32, user_data: usize) {
    type Function = extern "C-unwind" fn(usize, i32, usize);
    // SAFETY: the driver passes back the registration, whose function has this type.
    unsafe {
        let call = |own, data| transmute::<usize, Function>(own)(event, status, data);
        relay(user_data, event, Some(status), call);
    }
}
