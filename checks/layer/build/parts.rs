//! Works out each function's `Part`, in the terms of `src/table.rs`, from the roles of its arguments.

use tenure_api::c::{Access, Operand, Role};
use tenure_api::{Effect, Function, Kind, Operation, Param};

fn place(function: Function, role: Role) -> Option<usize> {
    function.roles().position(|own| own == role)
}

pub fn part(function: Function) -> String {
    let at = |role| place(function, role);
    let name = match (function.operation(), function) {
        (Operation::Enqueue, _) if at(Role::Handle(Param::Queue)) == Some(0) => {
            return enqueue(function);
        }
        (Operation::Create(Kind::Queue), _) => {
            return format!(
                "MakeQueue {{ has_properties: {} }}",
                at(Role::QueueProperties).is_some()
            );
        }
        (Operation::Create(Kind::Buffer | Kind::Image), _) => {
            let sizes = function.roles().filter(|&role| role == Role::Size).count();
            let sizes = at(Role::ImageDescription).is_none().then_some(sizes);
            return match (at(Role::MemoryFlags), at(Role::ImageFlags)) {
                (Some(flags), _) => format!("MakeBuffer {{ flags: {flags} }}"),
                (_, Some(flags)) => format!("MakeImage {{ flags: {flags}, sizes: {sizes:?} }}"),
                _ => "None".to_owned(),
            };
        }
        (Operation::Create(Kind::SubBuffer), _) => "MakeSubBuffer",
        (Operation::Create(Kind::Kernel), _) if !function.makes_several() => "MakeKernel",
        (Operation::Flush | Operation::SetUserEventStatus, _) => "Flush",
        (Operation::Finish, _) => "Finish",
        (Operation::Wait, _) => "Wait",
        (Operation::Profile, _) => "AskTimes",
        (_, Function::GetEventInfo) => "AskStatus",
        (_, Function::ReleaseCommandQueue) => "ReleaseQueue",
        (_, Function::RetainMemObject) => "RetainMemory",
        (_, Function::ReleaseMemObject) => "ReleaseMemory",
        (_, Function::SetKernelArg) => "SetArgument",
        _ => "None",
    };
    name.to_owned()
}

fn enqueue(function: Function) -> String {
    let at = |role| place(function, role);
    // The entries number the operands, so a function has all of them or none.
    let operands: Option<String> = function.operands().map(|one| operand(function, one)).collect();
    format!(
        "Enqueue(Enqueue {{ operands: &[{}], blocking: {:?}, wait_list: {:?}, event: {:?}, \
         kernel: {:?}, mapping: {:?}, is_marker: {}, is_barrier: {} }})",
        operands.unwrap_or_default(),
        at(Role::Blocking),
        at(Role::List(Param::After)),
        at(Role::EventOut),
        at(Role::Handle(Param::Kernel)),
        at(Role::Handle(Param::Mapping)),
        function.has(Effect::Marker),
        function.has(Effect::Barrier),
    )
}

fn operand(function: Function, operand: Operand) -> Option<String> {
    let at = |role| place(function, role);
    let is_image = |role| matches!(role, Role::Handle(Param::Image) | Role::NthImage(_));
    let is_second = matches!(operand.role, Role::Handle(Param::Target) | Role::NthImage(1));
    let (offset, origin) = match is_second {
        true => (Role::TargetOffset, Role::TargetOrigin),
        false => (Role::Offset, Role::Origin),
    };
    let (owner, start) = match (operand.role, operand.access) {
        (Role::Handle(_) | Role::NthImage(_), _) => (format!("Object({})", operand.at), at(offset)),
        (Role::SvmPointer(_), _) => ("Svm".to_owned(), Some(operand.at)),
        (_, Access::Read) => ("Source".to_owned(), Some(operand.at)),
        (_, Access::Write) => ("Destination".to_owned(), Some(operand.at)),
    };
    let layout = match (at(Role::Region), function.roles().position(is_image), operand.role) {
        (None, ..) => format!("Run {{ start: {}, size: {} }}", start?, at(Role::Size)?),
        (Some(region), _, role) if is_image(role) => {
            format!("Pixels {{ image: {}, origin: {}, region: {region} }}", operand.at, at(origin)?)
        }
        (Some(region), Some(image), _) => format!(
            "Unpacked {{ image: {image}, start: {}, region: {region}, pitch: {:?} }}",
            start?,
            at(Role::Pitch)
        ),
        // No document gives the order of the pitches in PoCL's rectangles of SVM.
        (_, _, Role::NthPointer(_)) => return None,
        (Some(region), None, role) => {
            let origin = at(if role == Role::Host { Role::HostOrigin } else { origin })?;
            let pitch = at(Role::Pitch)? + if is_second || role == Role::Host { 2 } else { 0 };
            format!(
                "Rectangle {{ start: {start:?}, origin: {origin}, region: {region}, pitch: {pitch} }}"
            )
        }
    };
    Some(format!("Operand {{ owner: Owner::{owner}, layout: Layout::{layout} }}, "))
}
