//! Works out what chaos does with each function, in the terms of `src/chaos/act.rs`.

use tenure_api::c::Role;
use tenure_api::{Class, Code, Effect, Function, Group, Info, Kind, Operation, Param, Type};

/// One `Conduct`.
pub fn conduct(function: Function) -> String {
    let handles: String =
        function.roles().enumerate().filter_map(|(at, role)| handle(function, at, role)).collect();
    let at = |wanted: fn(Role) -> bool| function.roles().position(wanted);
    format!(
        "Conduct {{ act: Act::{}, handles: &[{handles}], answer: {:?}, callback: {:?} }},\n",
        act(function),
        at(|role| matches!(role, Role::Answer | Role::OtherAnswer)),
        at(|role| matches!(role, Role::Notify(_))),
    )
}

/// The names of the queries for a reference count.
pub fn counts() -> String {
    let counts = Info::ALL.iter().filter(|info| info.is_count()).map(|info| info.number());
    format!("{:?}", Vec::from_iter(counts))
}

fn is_counted(class: Class) -> bool {
    !matches!(class, Class::Platform | Class::Svm | Class::Mapping | Class::Host)
}

fn handle(function: Function, at: usize, role: Role) -> Option<String> {
    let is_list = match role {
        Role::Handle(_) | Role::NthImage(_) => false,
        Role::List(_) | Role::Queues => true,
        _ => return None,
    };
    let param = role.param()?;
    let (Type::Handle(class) | Type::Handles(class)) = param.ty() else { return None };
    let refusal = match param {
        Param::After if function != Function::EnqueueWaitForEvents => Code::INVALID_EVENT_WAIT_LIST,
        _ => class.invalid(),
    };
    is_counted(class).then(|| {
        format!(
            "Handle {{ at: {at}, is_list: {is_list}, class: Class::{class:?}, refusal: {} }}, ",
            refusal.0
        )
    })
}

fn act(function: Function) -> String {
    let at = |role| function.roles().position(|own| own == role);
    let name = match function.operation() {
        _ if function.has(Effect::Untracked) => "Untracked",
        _ if function.has(Effect::Links) => "Link",
        Operation::Create(Kind::Svm) => {
            let size = at(Role::SvmSize).expect("an allocation has a size");
            return format!("Allocate {{ size: {size}, flags: {:?} }}", at(Role::SvmFlags));
        }
        Operation::Create(kind) => return format!("Create(Class::{:?})", kind.class()),
        Operation::Enqueue if at(Role::Handle(Param::Queue)) != Some(0) => {
            let event = at(Role::EventOut).expect("a command buffer has an event");
            return format!("EnqueueUnseen {{ event: {event} }}");
        }
        Operation::Enqueue => return format!("Enqueue(Reach::{})", reach(function)),
        Operation::Record if has_pointers(function) => "LendAnything",
        Operation::SvmFree => return format!("Free {{ blocks: {} }}", function.blocks()),
        Operation::SetArgument if at(Role::ArgumentValue).is_some() => "SetArgument",
        Operation::SetArgument if at(Role::ExecInfo).is_some() => "SetExecInfo",
        Operation::SetArgument => "SetPointer",
        Operation::Query if function == Function::GetEventInfo => "AskEvent",
        Operation::Query if function == Function::GetProgramBuildInfo => "AskBuild",
        Operation::Profile => "AskTimes",
        Operation::Retain => "Retain",
        Operation::Release => "Release",
        Operation::SetDestructor => "SetDestructor",
        Operation::SetEventCallback => "SetEventCallback",
        Operation::SetUserEventStatus => "SetUserEventStatus",
        Operation::Build => "Build",
        Operation::Flush => "Flush",
        Operation::Finish => "Finish",
        Operation::Wait => "Wait",
        _ => "Use",
    };
    name.to_owned()
}

fn has_pointers(function: Function) -> bool {
    function.roles().any(|role| matches!(role, Role::Host | Role::NthPointer(_)))
}

fn reach(function: Function) -> &'static str {
    let calls_back =
        function.roles().any(|role| matches!(role, Role::Notify(_) | Role::NativeFunction));
    match function.group() {
        Group::Sharing => "OtherApi",
        _ if calls_back => "Program",
        _ if has_pointers(function) => "Pointers",
        _ => "Objects",
    }
}
