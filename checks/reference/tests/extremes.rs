//! What the judge cannot see or scenarios do not reach: leaks, depth and malformed calls.

use std::sync::Arc;
use tenure_api::{Call, Code, Function, Id, Param, Type, Value};
use tenure_reference::{Callback, Driver, RawHandle, Reference, Std};

fn call(function: Function, param: Param, handle: RawHandle) -> Call<RawHandle> {
    Call::new(Id::nth(0), function).with(param, Value::Handle(handle))
}

fn make(driver: &Arc<Reference<Std>>, function: Function, from: RawHandle) -> RawHandle {
    let param = function.required().first().copied().unwrap_or(Param::Platform);
    let returned = driver.call(&call(function, param, from), None);
    assert_eq!(returned.code, Code::SUCCESS, "{function}");
    returned.handle
}

#[test]
fn a_long_line_of_sub_devices_is_destroyed_without_recursion() {
    let driver = Reference::<Std>::new();
    let mut device = make(&driver, Function::GetDeviceIDs, 0);
    for _ in 0..100_000 {
        let part = make(&driver, Function::CreateSubDevices, device);
        make(&driver, Function::ReleaseDevice, device);
        device = part;
    }
    make(&driver, Function::ReleaseDevice, device);
}

#[test]
fn shutting_down_frees_a_stuck_command_and_a_callback_that_refers_to_the_driver() {
    let driver = Reference::<Std>::new();
    let context = make(&driver, Function::CreateContext, 0);
    let queue = make(&driver, Function::CreateCommandQueue, context);
    let gate = make(&driver, Function::CreateUserEvent, context);
    let marker = call(Function::EnqueueMarkerWithWaitList, Param::Queue, queue);
    driver.call(&marker.with(Param::After, Value::Handles(vec![gate])), None);
    let own = driver.clone();
    let callback: Callback = Arc::new(move |_, _| own.shut_down());
    let register = call(Function::SetContextDestructorCallback, Param::Context, context);
    assert_eq!(driver.call(&register, Some(callback)).code, Code::SUCCESS);

    driver.shut_down();
    assert_eq!(Arc::strong_count(&driver), 1);
}

#[test]
fn every_function_refuses_handles_that_it_never_gave_out() {
    let driver = Reference::<Std>::new();
    // No driver sees what the host does with its own memory.
    let reaches_driver =
        |function: &&Function| function.operation() != tenure_api::Operation::Touch;
    for &function in Function::ALL.iter().filter(reaches_driver) {
        let Some(&first) = function.required().first() else { continue };
        for garbage in [1, 1 << 32 | 9, RawHandle::MAX] {
            let value = match first.ty() {
                Type::Handles(_) => Value::Handles(vec![garbage]),
                _ => Value::Handle(garbage),
            };
            let mut call = Call::new(Id::nth(0), function).with(first, value);
            if let Some(info) = function.infos().next() {
                call.set(Param::Info, Value::Info(info));
            }
            assert_ne!(driver.call(&call, None).code, Code::SUCCESS, "{function}");
        }
    }
}
