//! The functions that a vendor's library calls back.

use super::library::Pointer;
use tenure_reference::{Callback, RawHandle};

/// Never freed, since a faulty driver may call back at any time.
pub(super) fn user_data(callback: Callback) -> Pointer {
    Box::into_raw(Box::new(callback)).cast()
}

/// A destructor or build callback.
pub(super) unsafe extern "C" fn on_object(object: Pointer, user_data: Pointer) {
    // SAFETY: the driver hands back what the function `user_data` made.
    let callback: &Callback = unsafe { &*user_data.cast() };
    callback(object.addr() as RawHandle, None);
}

pub(super) unsafe extern "C" fn on_event(event: Pointer, status: i32, user_data: Pointer) {
    // SAFETY: the driver hands back what the function `user_data` made.
    let callback: &Callback = unsafe { &*user_data.cast() };
    callback(event.addr() as RawHandle, Some(status));
}
