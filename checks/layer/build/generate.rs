//! Writes OpenCL's rows of `tenure-api` in the terms of `src/table.rs`.

use tenure_api::c::{Binding, Callback, Role};
use tenure_api::{Function, Group, Kind};

/// They come first in the table, so a function has the same index here as there.
fn functions() -> impl Iterator<Item = Function> {
    Function::TABLE.iter().copied().take_while(|function| function.group() != Group::Host)
}

/// An array of `Row`s.
pub fn rows() -> String {
    format!("[\n{}]", functions().map(row).collect::<String>())
}

/// An array of `Conduct`s.
pub fn conducts() -> String {
    format!("[\n{}]", functions().map(crate::acts::conduct).collect::<String>())
}

/// A call of `wrappers!`, with each row's index and a name and index for each of its arguments.
pub fn wrappers() -> String {
    let wrapper = |function: Function| {
        let args: String = (0..function.args().len()).map(|at| format!("a{at} {at} ")).collect();
        format!("{} {function}({args})\n", function as usize)
    };
    format!("wrappers! {{\n{}}}", functions().map(wrapper).collect::<String>())
}

fn row(function: Function) -> String {
    let revisions = match function.binding() {
        Binding::Extension { name, revisions: Some(range) } => {
            let (oldest, newest) = (range.start(), range.end());
            format!(
                "Some(Revisions {{ extension: {name:?}, oldest: {oldest:?}, newest: {newest:?} }})"
            )
        }
        _ => "None".to_owned(),
    };
    let args: String =
        function.roles().map(|role| format!("Capture::{}, ", capture(role))).collect();
    let follow_up = match function.makes() {
        Some(Kind::Context) => "Some(FollowUp::Driver)",
        Some(Kind::Kernel) => "Some(FollowUp::Kernel)",
        _ if function.roles().any(|role| role == Role::Sources) => "Some(FollowUp::Source)",
        _ => "None",
    };
    format!(
        "Row {{ name: {:?}, slot: {:?}, revisions: {revisions}, args: &[{args}], \
         returns: Returns::{:?}, follow_up: {follow_up}, part: Part::{} }},\n",
        function.name(),
        function.slot(),
        function.returns(),
        crate::parts::part(function),
    )
}

fn capture(role: Role) -> &'static str {
    match role {
        Role::List(_) | Role::Queues => "Handles",
        Role::ExecInfo => "Bytes",
        Role::QueueProperties => "Properties",
        Role::ImageDescription => "ImageDescription",
        Role::ArgumentValue => "ArgumentValue",
        Role::Notify(Callback::Destructor | Callback::Build) => "Callback(Callback::Object)",
        Role::Notify(Callback::Event) => "Callback(Callback::Event)",
        Role::Notify(Callback::Error) => "ErrorCallback",
        Role::Notify(Callback::SvmFree) => "Callback(Callback::SvmFree)",
        Role::NativeFunction => "NativeFunction",
        Role::Answer => "Answer",
        Role::Products => "Products",
        Role::EventOut => "EventOut",
        Role::CodeOut => "CodeOut",
        Role::MemoryFlags | Role::ImageFlags | Role::SubBufferFlags | Role::MapFlags => "Word",
        Role::SvmFlags | Role::SvmSize | Role::ExecInfoName => "Word",
        // Platforms are never released, so no rule needs the one that these name.
        Role::ContextProperties => "Skip",
        _ if role.param().is_some() => "Word",
        _ => "Skip",
    }
}
