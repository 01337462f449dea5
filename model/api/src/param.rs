//! The arguments that matter to lifetimes, and their types.

use crate::Code;

named! {
    /// The C type of a handle, with the code that reports an invalid one.
    Class: Code {
        Platform = "platform" => Code::INVALID_PLATFORM,
        Device = "device" => Code::INVALID_DEVICE,
        Context = "context" => Code::INVALID_CONTEXT,
        Queue = "queue" => Code::INVALID_COMMAND_QUEUE,
        Memory = "memory object" => Code::INVALID_MEM_OBJECT,
        Sampler = "sampler" => Code::INVALID_SAMPLER,
        Program = "program" => Code::INVALID_PROGRAM,
        Kernel = "kernel" => Code::INVALID_KERNEL,
        Event = "event" => Code::INVALID_EVENT,
        Svm = "SVM pointer" => Code::INVALID_VALUE,
        Mapping = "mapped pointer" => Code::INVALID_VALUE,
        Host = "host pointer" => Code::INVALID_VALUE,
        CommandBuffer = "command buffer" => Code::INVALID_COMMAND_BUFFER_KHR,
        Fid = "fabric object" => -Code::FI_EINVAL,
        Operation = "operation" => -Code::FI_EINVAL,
        Nic = "NIC" => -Code::FI_EINVAL,
        Datagram = "datagram" => -Code::FI_EINVAL,
        Address = "address" => -Code::FI_EINVAL,
    }
}

impl Class {
    /// The code with which a call refuses an invalid handle of this class.
    pub fn invalid(self) -> Code {
        self.row()
    }
}

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Handle(Class),
    Handles(Class),
    /// A handle whose class the kernel's signature decides.
    KernelArgument,
    /// A small count from zero.
    Index,
    /// An execution status.
    Status,
    Code,
    Flag,
    /// A function pointer, which may be NULL.
    Callback,
    Info,
    /// The kinds of a kernel's parameters.
    Signature,
    /// A number from zero up to this one.
    UpTo(i32),
    /// One of these names. Its value is the name's index, as a number.
    Choice(&'static [&'static str]),
    /// A tag or a mask.
    Bits,
    /// A list of libfabric's [flags](crate::Flag). Its value is their bits.
    Flags,
    /// At most this many bytes.
    Bytes(usize),
    /// Some of the bytes of a memory object or an allocation.
    Region,
}

named! {
    /// A parameter. One name has one type in every function of an API.
    Param: Type {
        Platform = "platform" => Type::Handle(Class::Platform),
        Device = "device" => Type::Handle(Class::Device),
        Devices = "devices" => Type::Handles(Class::Device),
        Context = "context" => Type::Handle(Class::Context),
        Queue = "queue" => Type::Handle(Class::Queue),
        Memory = "memory" => Type::Handle(Class::Memory),
        Buffer = "buffer" => Type::Handle(Class::Memory),
        Target = "target" => Type::Handle(Class::Memory),
        Image = "image" => Type::Handle(Class::Memory),
        Sampler = "sampler" => Type::Handle(Class::Sampler),
        Program = "program" => Type::Handle(Class::Program),
        Kernel = "kernel" => Type::Handle(Class::Kernel),
        Event = "event" => Type::Handle(Class::Event),
        Events = "events" => Type::Handles(Class::Event),
        After = "after" => Type::Handles(Class::Event),
        Svm = "svm" => Type::Handle(Class::Svm),
        Pointers = "pointers" => Type::Handles(Class::Svm),
        Mapping = "mapping" => Type::Handle(Class::Mapping),
        Value = "value" => Type::KernelArgument,
        Index = "index" => Type::Index,
        Status = "status" => Type::Status,
        Until = "until" => Type::Status,
        Fail = "fail" => Type::Code,
        Blocking = "blocking" => Type::Flag,
        Long = "long" => Type::Flag,
        Abort = "abort" => Type::Flag,
        Broken = "broken" => Type::Flag,
        OutOfOrder = "out_of_order" => Type::Flag,
        WantEvent = "want_event" => Type::Flag,
        Notify = "notify" => Type::Callback,
        Info = "info" => Type::Info,
        Parameters = "parameters" => Type::Signature,
        Memories = "memories" => Type::Handles(Class::Memory),
        Programs = "programs" => Type::Handles(Class::Program),
        Regions = "regions" => Type::Handles(Class::Svm),
        CommandBuffer = "command_buffer" => Type::Handle(Class::CommandBuffer),
        Profiling = "profiling" => Type::Flag,
        Unseen = "unseen" => Type::Flag,
        IsObject = "is_object" => Type::Flag,
        Host = "host" => Type::Handle(Class::Host),
        Bytes = "bytes" => Type::Region,
        TargetBytes = "target_bytes" => Type::Region,
        HostBytes = "host_bytes" => Type::Region,
        HostTargetBytes = "host_target_bytes" => Type::Region,
        Access = "access" => Type::Choice(&["read", "write"]),
        FineGrained = "fine_grained" => Type::Flag,
        Loan = "loan" => Type::Index,

        Fabric = "fabric" => Type::Handle(Class::Fid),
        Domain = "domain" => Type::Handle(Class::Fid),
        AddressVector = "av" => Type::Handle(Class::Fid),
        CompletionQueue = "cq" => Type::Handle(Class::Fid),
        Endpoint = "endpoint" => Type::Handle(Class::Fid),
        Fid = "fid" => Type::Handle(Class::Fid),
        Posted = "operation" => Type::Handle(Class::Operation),
        From = "from" => Type::Handle(Class::Address),
        To = "to" => Type::Handle(Class::Address),
        Tag = "tag" => Type::Bits,
        Ignore = "ignore" => Type::Bits,
        Length = "len" => Type::UpTo(i32::MAX),
        Progress = "progress" => Type::Choice(&["FI_PROGRESS_MANUAL", "FI_PROGRESS_AUTO"]),
        Directed = "directed" => Type::Choice(&["false", "true"]),
        ByHand = "by_hand" => Type::Flag,
        Counter = "cntr" => Type::Handle(Class::Fid),
        Claim = "claim" => Type::Handle(Class::Operation),
        Flags = "flags" => Type::Flags,
        OpFlags = "op_flags" => Type::Flags,
        Counted = "counts" => Type::Flags,
        Selective = "selective" => Type::Flag,
        InjectSize = "inject_size" => Type::UpTo(i32::MAX),
        MinMultiRecv = "min_multi_recv" => Type::UpTo(i32::MAX),
        Threshold = "threshold" => Type::UpTo(i32::MAX),
        IovCount = "iov_count" => Type::UpTo(1024),
        CqData = "data" => Type::Bits,
        UntilFound = "until" => Type::Choice(&["found"]),
        OpContext = "op_context" => Type::Bits,
        ContextIsFree = "context_is_free" => Type::Flag,
        Digest = "digest" => Type::Bits,

        Nic = "nic" => Type::Handle(Class::Nic),
        Datagram = "dgram" => Type::Handle(Class::Datagram),
        Awaiting = "awaiting" => Type::Handle(Class::Operation),
        Node = "node" => Type::Index,
        Service = "service" => Type::UpTo(u16::MAX as i32),
        Pool = "type" => Type::Choice(&["GNIX_DGRAM_BND", "GNIX_DGRAM_WC"]),
        Side = "buf" => Type::Choice(&["GNIX_DGRAM_IN_BUF", "GNIX_DGRAM_OUT_BUF"]),
        Data = "data" => Type::Bytes(256),
        Timeout = "timeout" => Type::Flag,
    }
}

impl Param {
    #[inline]
    pub fn ty(self) -> Type {
        self.row()
    }
}

/// What a query asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Count,
    Context,
    /// The object that this one was made from or on.
    Parent(Class),
    Status,
    BuildStatus,
    Thread,
    /// Text, which the model does not look at.
    Text,
}

named! {
    /// A query, with its number in C and the class of object that it is put to.
    Info: (u32, Class, Topic) {
        PlatformProfile = "CL_PLATFORM_PROFILE" => (0x0900, Class::Platform, Topic::Text),
        DeviceCount = "CL_DEVICE_REFERENCE_COUNT" => (0x1047, Class::Device, Topic::Count),
        DeviceParent = "CL_DEVICE_PARENT_DEVICE" => (0x1042, Class::Device, Topic::Parent(Class::Device)),
        ContextCount = "CL_CONTEXT_REFERENCE_COUNT" => (0x1080, Class::Context, Topic::Count),
        QueueCount = "CL_QUEUE_REFERENCE_COUNT" => (0x1092, Class::Queue, Topic::Count),
        QueueContext = "CL_QUEUE_CONTEXT" => (0x1090, Class::Queue, Topic::Context),
        QueueDevice = "CL_QUEUE_DEVICE" => (0x1091, Class::Queue, Topic::Parent(Class::Device)),
        QueueThread = "CL_QUEUE_THREAD_HANDLE_AMD" => (0x403e, Class::Queue, Topic::Thread),
        MemoryCount = "CL_MEM_REFERENCE_COUNT" => (0x1105, Class::Memory, Topic::Count),
        MemoryContext = "CL_MEM_CONTEXT" => (0x1106, Class::Memory, Topic::Context),
        MemoryParent = "CL_MEM_ASSOCIATED_MEMOBJECT" => (0x1107, Class::Memory, Topic::Parent(Class::Memory)),
        SamplerCount = "CL_SAMPLER_REFERENCE_COUNT" => (0x1150, Class::Sampler, Topic::Count),
        SamplerContext = "CL_SAMPLER_CONTEXT" => (0x1151, Class::Sampler, Topic::Context),
        ProgramCount = "CL_PROGRAM_REFERENCE_COUNT" => (0x1160, Class::Program, Topic::Count),
        ProgramContext = "CL_PROGRAM_CONTEXT" => (0x1161, Class::Program, Topic::Context),
        BuildStatus = "CL_PROGRAM_BUILD_STATUS" => (0x1181, Class::Program, Topic::BuildStatus),
        KernelCount = "CL_KERNEL_REFERENCE_COUNT" => (0x1192, Class::Kernel, Topic::Count),
        KernelContext = "CL_KERNEL_CONTEXT" => (0x1193, Class::Kernel, Topic::Context),
        KernelProgram = "CL_KERNEL_PROGRAM" => (0x1194, Class::Kernel, Topic::Parent(Class::Program)),
        EventCount = "CL_EVENT_REFERENCE_COUNT" => (0x11d2, Class::Event, Topic::Count),
        EventContext = "CL_EVENT_CONTEXT" => (0x11d4, Class::Event, Topic::Context),
        EventQueue = "CL_EVENT_COMMAND_QUEUE" => (0x11d0, Class::Event, Topic::Parent(Class::Queue)),
        EventStatus = "CL_EVENT_COMMAND_EXECUTION_STATUS" => (0x11d3, Class::Event, Topic::Status),
    }
}

impl Info {
    /// The answers to [`Info::BuildStatus`].
    pub const BUILD_STATUSES: &[(&str, i32)] = &[
        ("CL_BUILD_SUCCESS", 0),
        ("CL_BUILD_NONE", -1),
        ("CL_BUILD_ERROR", -2),
        ("CL_BUILD_IN_PROGRESS", -3),
    ];

    pub fn number(self) -> u32 {
        self.row().0
    }

    pub fn class(self) -> Class {
        self.row().1
    }

    pub fn topic(self) -> Topic {
        self.row().2
    }

    pub fn is_count(self) -> bool {
        self.topic() == Topic::Count
    }

    /// The class of the answer, if that is a handle.
    pub fn handle_class(self) -> Option<Class> {
        match self.topic() {
            Topic::Context => Some(Class::Context),
            Topic::Parent(class) => Some(class),
            _ => None,
        }
    }

    /// A numeric answer as people write it.
    pub fn describe(self, number: i32) -> String {
        let build_status = Info::BUILD_STATUSES.iter().find(|(_, value)| *value == number);
        match (self.topic(), build_status) {
            (Topic::Status, _) => crate::Stage::describe(number),
            (Topic::BuildStatus, Some((name, _))) => (*name).to_owned(),
            _ => number.to_string(),
        }
    }
}
