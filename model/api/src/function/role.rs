//! What the arguments of OpenCL's C functions are for.
//!
//! A role tells the layer what to record, the recorder what that means, and the lowering what a
//! scenario passes. A row names a role, or one of the constants at the end of this file.

use crate::Param;
use Role::*;

/// What one argument of a C function is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    // ---- Arguments that scenarios and traces give ----
    Handle(Param),
    /// An array of handles. A `Count` comes before it.
    List(Param),
    /// An array of queues, of which `queue` is the first. A `Count` comes before it.
    Queues,
    /// The nth of two images, which `memories` lists.
    NthImage(usize),
    /// The nth address that may lie in SVM or in host memory. `regions` lists those in SVM.
    NthPointer(usize),
    /// An address anywhere in an SVM allocation.
    SvmPointer(Param),
    /// A kernel's argument that may be any address. `svm` is the allocation that it lies in, if any.
    AnyPointer,
    Number(Param),
    Blocking,
    QueueFlags,
    QueueProperties,
    /// They name the platform.
    ContextProperties,
    /// The memory that a buffer is made from, if the `MemoryFlags` say so.
    HostPointer,
    /// It may name the buffer that the image is made from.
    ImageDescription,
    /// The bytes of a kernel's argument. A `ValueSize` comes before them.
    ArgumentValue,
    /// The value of what `ExecInfoName` names, which may be an array of SVM pointers.
    ExecInfo,
    /// A function. Its `UserData` follows.
    Notify(Callback),
    /// A native kernel. Its `NativeBlock` and `NativeBlockSize` follow.
    NativeFunction,
    /// The name of a query, as an [`Info`](crate::Info) knows it.
    Query,

    // ---- Outputs ----
    /// The answer to a `Query`. Its `Room` comes before it.
    Answer,
    /// The handles that the call makes, between their `Room` and a `CountOut`.
    Products,
    EventOut,
    CodeOut,

    // ---- Arguments that qualify another ----
    Count,
    Room,
    ValueSize,
    UserData,
    /// The flags of a new buffer, of a new image, and of a sub-buffer.
    MemoryFlags,
    ImageFlags,
    SubBufferFlags,
    MapFlags,
    SvmFlags,
    SvmSize,
    ExecInfoName,
    /// The arguments of a native kernel, which the driver copies.
    NativeBlock,
    NativeBlockSize,
    /// Where in the `NativeBlock` the memory objects lie.
    NativePlaces,

    // ---- Arguments for which a scenario's call gets legal values, unless it names its bytes ----
    /// What a scenario always passes, by its name in C.
    Constant(&'static str, u64),
    Partition,
    BufferSize,
    SubBufferRegion,
    ImageFormat,
    /// Where the command's bytes start in a buffer, and where a copy puts them.
    Offset,
    TargetOffset,
    Size,
    /// The same in three dimensions. They count pixels if the function takes an image.
    Origin,
    TargetOrigin,
    HostOrigin,
    Region,
    /// The program's memory that a transfer reads or writes.
    Host,
    Pattern,
    PatternSize,
    Color,
    PitchOut,
    Sources,
    Name,
    Names,
    WorkOffset,
    WorkSize,
    /// A query that the model does not follow, and its answer.
    OtherQuery,
    OtherAnswer,

    // ---- The same, but 0 or NULL will do ----
    Flags,
    Pitch,
    Alignment,
    Options,
    Properties,
    Sizes,
    SizeOut,
    CountOut,
    /// An object of another API.
    Foreign,
    /// The memory that an image is made from, if the `ImageFlags` say so.
    ImagePointer,
    Other,
}

/// When a callback is called, and so with which arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callback {
    /// `(object, user_data)`
    Destructor,
    /// `(program, user_data)`
    Build,
    /// `(event, status, user_data)`
    Event,
    /// `(message, private_info, size, user_data)`
    Error,
    /// `(queue, count, pointers, user_data)`
    SvmFree,
}

/// Who must give an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Required,
    Optional,
    /// Only a program's trace gives it. A scenario gets the default.
    Implied,
}

/// What a command does to the memory behind an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
}

/// An argument behind which a command reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Its place among the arguments in C.
    pub at: usize,
    pub role: Role,
    pub access: Access,
    /// The parameter that says which bytes.
    pub bytes: Param,
}

impl Operand {
    /// The parameter for its bytes if it is an address that lies in no SVM allocation.
    pub fn host_bytes(self) -> Param {
        match self.role {
            NthPointer(0) => Param::HostTargetBytes,
            _ => Param::HostBytes,
        }
    }
}

/// One argument of a C function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arg {
    pub role: Role,
    pub need: Need,
    pub access: Option<Access>,
}

impl Role {
    /// The parameter under which scenarios and traces give it.
    pub const fn param(self) -> Option<Param> {
        Some(match self {
            Handle(param) | List(param) | SvmPointer(param) | Number(param) => param,
            NthImage(_) => Param::Memories,
            NthPointer(_) => Param::Regions,
            Blocking => Param::Blocking,
            QueueFlags | QueueProperties => Param::OutOfOrder,
            ContextProperties => Param::Platform,
            HostPointer | AnyPointer => Param::Svm,
            ImageDescription => Param::Buffer,
            ArgumentValue => Param::Value,
            ExecInfo => Param::Regions,
            Queues => Param::Queue,
            Notify(_) | NativeFunction => Param::Notify,
            Query => Param::Info,
            EventOut => Param::WantEvent,
            _ => return None,
        })
    }

    pub(super) const fn arg(self) -> Arg {
        let is_flag = matches!(self, Blocking | QueueFlags | QueueProperties | EventOut);
        Arg {
            role: self,
            need: if is_flag { Need::Optional } else { Need::Required },
            access: None,
        }
    }
}

impl Arg {
    /// Lets a row write an `Arg` wherever it can write a [`Role`].
    pub(super) const fn arg(self) -> Arg {
        self
    }
}

pub(super) const fn optional(role: Role) -> Arg {
    Arg { need: Need::Optional, ..role.arg() }
}

pub(super) const fn implied(role: Role) -> Arg {
    Arg { need: Need::Implied, ..role.arg() }
}

pub(super) const fn reads(role: Role) -> Arg {
    Arg { access: Some(Access::Read), ..role.arg() }
}

pub(super) const fn writes(role: Role) -> Arg {
    Arg { access: Some(Access::Write), ..role.arg() }
}

pub(super) const PLATFORM: Role = Handle(Param::Platform);
pub(super) const DEVICE: Role = Handle(Param::Device);
pub(super) const CONTEXT: Role = Handle(Param::Context);
pub(super) const QUEUE: Role = Handle(Param::Queue);
pub(super) const MEMORY: Role = Handle(Param::Memory);
pub(super) const BUFFER: Role = Handle(Param::Buffer);
pub(super) const TARGET: Role = Handle(Param::Target);
pub(super) const IMAGE: Role = Handle(Param::Image);
pub(super) const MAPPING: Role = Handle(Param::Mapping);
pub(super) const SAMPLER: Role = Handle(Param::Sampler);
pub(super) const PROGRAM: Role = Handle(Param::Program);
pub(super) const KERNEL: Role = Handle(Param::Kernel);
pub(super) const EVENT: Role = Handle(Param::Event);
pub(super) const COMMANDS: Role = Handle(Param::CommandBuffer);
pub(super) const SVM: Role = Handle(Param::Svm);
pub(super) const IN_SVM: Role = SvmPointer(Param::Svm);
pub(super) const MAPPED_SVM: Role = SvmPointer(Param::Regions);
pub(super) const CONTEXT_PROPERTIES: Arg = implied(ContextProperties);

pub(super) const DEVICES: Role = List(Param::Devices);
pub(super) const MEMORIES: Role = List(Param::Memories);
pub(super) const EVENTS: Role = List(Param::Events);
pub(super) const POINTERS: Role = List(Param::Pointers);
pub(super) const REGIONS: Role = List(Param::Regions);
pub(super) const PROGRAMS: Role = List(Param::Programs);
pub(super) const AFTER: Arg = optional(List(Param::After));

pub(super) const INDEX: Role = Number(Param::Index);
pub(super) const STATUS: Role = Number(Param::Status);

pub(super) const ON_DELETION: Role = Notify(Callback::Destructor);
pub(super) const ON_STATUS: Role = Notify(Callback::Event);
pub(super) const ON_BUILD: Arg = optional(Notify(Callback::Build));
pub(super) const ON_ERROR: Arg = optional(Notify(Callback::Error));
pub(super) const ON_FREE: Arg = optional(Notify(Callback::SvmFree));

pub(super) const ONE: Role = Constant("1", 1);
pub(super) const ANY_DEVICE: Role = Constant("CL_DEVICE_TYPE_ALL", 0xffff_ffff);
pub(super) const BY_REGION: Role = Constant("CL_BUFFER_CREATE_TYPE_REGION", 0x1220);
pub(super) const ADDRESSING_MODE: Role = Constant("CL_ADDRESS_CLAMP_TO_EDGE", 0x1131);
pub(super) const FILTER_MODE: Role = Constant("CL_FILTER_NEAREST", 0x1140);
pub(super) const END_TIME: Role = Constant("CL_PROFILING_COMMAND_END", 0x1283);
