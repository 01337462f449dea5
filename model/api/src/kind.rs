//! The kinds of object.

use crate::Class;

named! {
    /// What an object is.
    Kind: Class {
        Platform = "platform" => Class::Platform,
        RootDevice = "device" => Class::Device,
        SubDevice = "sub-device" => Class::Device,
        Context = "context" => Class::Context,
        Queue = "queue" => Class::Queue,
        Buffer = "buffer" => Class::Memory,
        SubBuffer = "sub-buffer" => Class::Memory,
        Image = "image" => Class::Memory,
        Sampler = "sampler" => Class::Sampler,
        Program = "program" => Class::Program,
        Kernel = "kernel" => Class::Kernel,
        Event = "event" => Class::Event,
        UserEvent = "user-event" => Class::Event,
        Svm = "svm" => Class::Svm,
        Mapping = "mapping" => Class::Mapping,
        HostMemory = "host-memory" => Class::Host,
        CommandBuffer = "command-buffer" => Class::CommandBuffer,
        Fabric = "fabric" => Class::Fid,
        Domain = "domain" => Class::Fid,
        AddressVector = "address-vector" => Class::Fid,
        CompletionQueue = "completion-queue" => Class::Fid,
        Counter = "counter" => Class::Fid,
        Endpoint = "endpoint" => Class::Fid,
        Operation = "operation" => Class::Operation,
        Nic = "nic" => Class::Nic,
        Datagram = "datagram" => Class::Datagram,
    }
}

impl Kind {
    /// The kinds that a kernel's parameter can have.
    pub const PARAMETERS: &[Kind] = &[Kind::Buffer, Kind::Image, Kind::Sampler];

    #[inline]
    pub fn class(self) -> Class {
        self.row()
    }

    pub fn is_permanent(self) -> bool {
        matches!(self, Kind::Platform | Kind::RootDevice)
    }
}
