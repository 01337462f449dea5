//! The functions that a vendor's library calls back.

use tenure_model::c::Callback as Kind;
use tenure_reference::{Callback, RawHandle};
use tenure_staging::Trampoline;

/// Never freed, since a faulty driver may call back at any time.
pub(super) fn user_data(callback: Callback) -> usize {
    Box::into_raw(Box::new(callback)).expose_provenance()
}

/// The address of a function of this type that calls its [`user_data`].
pub(super) fn trampoline(kind: Trampoline) -> usize {
    let function = match kind {
        Trampoline::Callback(Kind::Destructor | Kind::Build) => on_object as *const (),
        Trampoline::Callback(Kind::Event) => on_event as *const (),
        Trampoline::Callback(Kind::Error) => on_error as *const (),
        Trampoline::Callback(Kind::SvmFree) => on_svm_free as *const (),
        Trampoline::NativeKernel => on_native_kernel as *const (),
    };
    function.expose_provenance()
}

extern "C" fn on_object(object: usize, callback: &Callback) {
    callback(object as RawHandle, None);
}

extern "C" fn on_event(event: usize, status: i32, callback: &Callback) {
    callback(event as RawHandle, Some(status));
}

extern "C" fn on_error(
    _message: usize,
    _details: usize,
    _size: usize,
    callback: Option<&Callback>,
) {
    // A C program that used its data would crash too, but would not say why.
    let Some(callback) = callback else {
        eprintln!("the error callback was passed NULL in place of its user data");
        std::process::abort();
    };
    callback(0, None);
}

extern "C" fn on_svm_free(queue: usize, _count: u32, _pointers: usize, callback: &Callback) {
    callback(queue as RawHandle, None);
}

unsafe extern "C" fn on_native_kernel(block: *const &Callback) {
    // SAFETY: the driver passes its copy of a block that begins with the user data.
    let callback = unsafe { block.read_unaligned() };
    callback(0, None);
}
