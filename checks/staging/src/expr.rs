//! The arguments of a call in C, in a form that can be either evaluated or printed.

use tenure_api::c::Callback;
use tenure_api::{Class, Code};
use tenure_scenario::Operand;

/// One call of a C function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lowered {
    pub args: Vec<Expr>,
    /// The pointers that a native kernel is given. [`Expr::InBlock`] points into them.
    pub block: Vec<Expr>,
    /// What a NULL result stands for, if the function reports no code.
    pub code_if_null: Option<Code>,
}

/// One argument, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Null,
    Number(i64),
    /// A number, with the way that C writes it.
    Named(String, i64),
    /// A handle of the scenario's, with the class that the function expects, if it expects one.
    Handle(Operand, Option<Class>),
    /// The address this many bytes into an allocation or a mapping.
    Within(Operand, usize),
    /// The platform under test, and its first device.
    Platform,
    FirstDevice,
    /// The address of an array of this type, whose items are as wide as pointers.
    Array(&'static str, Vec<Expr>),
    /// The address of this many zeroed items of a type that is no wider than a pointer.
    Zeros(&'static str, usize),
    /// The address of a structure of this type, with all its fields in order.
    Struct(&'static str, Vec<Field>),
    Text(String),
    /// The address of a pointer to a program's source, with a name for that pointer.
    Source {
        name: String,
        text: String,
    },
    /// This many bytes that are never freed, since nothing knows when a command is done with them.
    HostMemory(usize),
    /// The address of the count that makes a kernel long on this device.
    LongSpins,
    /// A function that runs the call's callback, when it is given `UserData`.
    Function(Trampoline),
    UserData,
    /// The address of the nth pointer in [`Lowered::block`].
    InBlock(usize),
    /// Where the driver is to write a result.
    Out(Output),
}

/// A field of a structure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Empty if the type is a plain number.
    pub name: &'static str,
    /// Whether it has 32 bits. Otherwise it is as wide as a pointer.
    pub is_narrow: bool,
    pub value: Expr,
}

/// The type of a function that the driver calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trampoline {
    Callback(Callback),
    /// Its user data is the first pointer of its block.
    NativeKernel,
}

/// A result that the trace gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Code,
    Event,
    Handle(Class),
    Number,
    Thread,
}

/// The type of a handle in C.
pub fn c_type(class: Option<Class>) -> &'static str {
    match class {
        Some(Class::Platform) => "cl_platform_id",
        Some(Class::Device) => "cl_device_id",
        Some(Class::Context) => "cl_context",
        Some(Class::Queue) => "cl_command_queue",
        Some(Class::Memory) => "cl_mem",
        Some(Class::Sampler) => "cl_sampler",
        Some(Class::Program) => "cl_program",
        Some(Class::Kernel) => "cl_kernel",
        Some(Class::Event) => "cl_event",
        _ => "void *",
    }
}
