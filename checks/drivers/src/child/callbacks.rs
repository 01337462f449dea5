//! The functions that the driver calls back.

use super::library::Pointer;
use super::runner::Runner;

/// What a callback's `user_data` points to.
struct Registration {
    runner: &'static Runner,
    routine: usize,
}

impl Runner {
    /// Never freed, since a faulty driver may call back at any time.
    pub(super) fn user_data(&'static self, routine: usize) -> Pointer {
        Box::into_raw(Box::new(Registration { runner: self, routine })).cast()
    }
}

/// A destructor or build callback.
pub(super) unsafe extern "C" fn on_object(object: Pointer, user_data: Pointer) {
    // SAFETY: the driver hands back what `Runner::user_data` made.
    let Registration { runner, routine } = unsafe { &*user_data.cast() };
    runner.run_callback(*routine, object.addr(), None);
}

pub(super) unsafe extern "C" fn on_event(event: Pointer, status: i32, user_data: Pointer) {
    // SAFETY: the driver hands back what `Runner::user_data` made.
    let Registration { runner, routine } = unsafe { &*user_data.cast() };
    runner.run_callback(*routine, event.addr(), Some(status));
}
