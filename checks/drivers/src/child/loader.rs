//! What an ICD loader answers by itself. It finds the driver through one argument of each call,
//! so with NULL there the driver never hears of the call.

use super::library::{Platform, Pointer};
use tenure_model::{Call, Class, Code, Function, Param, Type};

fn dispatching_param(function: Function) -> Option<Param> {
    match function {
        Function::CreateContext => Some(Param::Devices),
        function => function.required().first().copied(),
    }
}

/// The class of the object whose table a loader takes the function from.
pub(super) fn dispatching_class(function: Function) -> Option<Class> {
    match dispatching_param(function).map(Param::ty) {
        _ if matches!(function, Function::GetDeviceIDs | Function::CreateContextFromType) => {
            Some(Class::Platform)
        }
        Some(Type::Handle(class) | Type::Handles(class)) => Some(class),
        _ => None,
    }
}

/// The object whose table a loader takes the function from.
pub(super) fn dispatching_object(call: &Call<usize>, platform: &Platform) -> Pointer {
    match dispatching_param(call.function).and_then(|param| call.handles(param).first()) {
        Some(&address) => std::ptr::with_exposed_provenance_mut(address),
        None if dispatching_class(call.function) == Some(Class::Device) => platform.first_device,
        None => platform.handle,
    }
}

pub(super) fn answer(call: &Call<usize>) -> Option<Code> {
    let (param, class) = (dispatching_param(call.function)?, dispatching_class(call.function)?);
    match call.get(param)?.handles().first() {
        None => Some(Code::INVALID_VALUE),
        Some(0) if call.function == Function::SvmFree => Some(Code::SUCCESS),
        Some(0) if matches!(class, Class::Svm | Class::Mapping) => None,
        Some(0) => Some(class.invalid()),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tenure_model::{Id, Value};

    #[test]
    fn only_the_dispatching_argument_is_checked() {
        let write = |queue, buffer| {
            Call::new(Id::nth(0), Function::EnqueueWriteBuffer)
                .with(Param::Queue, Value::Handle(queue))
                .with(Param::Buffer, Value::Handle(buffer))
        };
        assert_eq!(answer(&write(0, 8)), Some(Code::INVALID_COMMAND_QUEUE));
        assert_eq!(answer(&write(8, 0)), None);

        let wait = |events: &[usize]| {
            let call = Call::new(Id::nth(0), Function::WaitForEvents);
            answer(&call.with(Param::Events, Value::Handles(events.to_vec())))
        };
        assert_eq!(wait(&[]), Some(Code::INVALID_VALUE));
        assert_eq!(wait(&[0, 8]), Some(Code::INVALID_EVENT));
        assert_eq!(wait(&[8, 0]), None);
    }
}
