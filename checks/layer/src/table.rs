//! What the layer does with each function. The build script generates the rows from `tenure-api`.

/// The length of a dispatch table in OpenCL 3.1. It only ever grows at the end.
pub const SLOTS: usize = 150;

/// Indexed by `tenure_api::Function as usize`.
pub const ROWS: &[Row] = &include!(concat!(env!("OUT_DIR"), "/rows.rs"));

#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    /// Its place in a dispatch table. A function that has none can only be looked up by name.
    pub slot: Option<usize>,
    /// The row fits only these revisions, if the function's signature has changed.
    pub revisions: Option<Revisions>,
    pub args: &'static [Capture],
    pub returns: Returns,
    pub follow_up: Option<FollowUp>,
    pub part: Part,
}

/// What a function has to do with the memory that a program lends. Numbers are places of arguments.
#[derive(Debug)]
pub enum Part {
    None,
    Enqueue(Enqueue),
    /// It lets commands start.
    Flush,
    Finish,
    ReleaseQueue,
    Wait,
    /// It may tell that an event's command has ended.
    AskStatus,
    AskTimes,
    MakeQueue {
        has_properties: bool,
    },
    MakeBuffer {
        flags: usize,
    },
    MakeSubBuffer,
    /// Without a description, it takes this many sizes and one pitch fewer.
    MakeImage {
        flags: usize,
        sizes: Option<usize>,
    },
    MakeKernel,
    RetainMemory,
    ReleaseMemory,
    SetArgument,
}

#[derive(Debug)]
pub struct Enqueue {
    pub operands: &'static [Operand],
    pub blocking: Option<usize>,
    /// Its count comes before it.
    pub wait_list: Option<usize>,
    pub event: Option<usize>,
    pub kernel: Option<usize>,
    /// The pointer that it unmaps.
    pub mapping: Option<usize>,
    /// With no wait list, it waits for all the earlier commands of its queue.
    pub is_marker: bool,
    pub is_barrier: bool,
}

/// Something that a command reads or writes.
#[derive(Debug)]
pub struct Operand {
    pub owner: Owner,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The memory object in this argument.
    Object(usize),
    Svm,
    /// Any memory of the program's, which the command reads or writes.
    Source,
    Destination,
}

/// The arguments that say which bytes. A start is an offset or an address, and a row pitch is
/// followed by a slice pitch.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Run {
        start: usize,
        size: usize,
    },
    Rectangle {
        start: Option<usize>,
        origin: usize,
        region: usize,
        pitch: usize,
    },
    /// Pixels in their image.
    Pixels {
        image: usize,
        origin: usize,
        region: usize,
    },
    /// Pixels of an image, in other memory.
    Unpacked {
        image: usize,
        start: usize,
        region: usize,
        pitch: Option<usize>,
    },
}

/// A range of an extension's revisions, as major, minor and patch.
#[derive(Debug)]
pub struct Revisions {
    pub extension: &'static str,
    pub oldest: [u32; 3],
    pub newest: [u32; 3],
}

/// What the entries for a call and its return hold of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// Nothing: it has no bearing on lifetimes, or only qualifies another argument.
    Skip,
    /// The call has the argument itself.
    Word,
    /// The call has a list of as many handles as the argument before says.
    Handles,
    /// The call has a list of as many bytes as the argument before says.
    Bytes,
    /// The call has a list of names and values.
    Properties,
    /// The call has the description's `mem_object`, or 0.
    ImageDescription,
    /// The call has the value if the argument before says that it is as wide as a handle, or 0.
    ArgumentValue,
    /// A function, followed by its user data. The call has the callback's number, or 0 for NULL.
    Callback(Callback),
    /// A context's error callback. The call has a number for it, or 0.
    ErrorCallback,
    /// A native kernel's function, followed by its arguments. The call has a number for it, or 0.
    NativeFunction,
    /// The call has the room for the answer in bytes, and the return up to 8 of those bytes.
    Answer,
    /// Room for handles, between its size and a place for their number. The return has a list.
    Products,
    /// The call has the pointer, and the return the event or 0.
    EventOut,
    /// It gives the return's code.
    CodeOut,
}

/// The C type of a callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callback {
    Object,
    Event,
    SvmFree,
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Code,
    Nothing,
    /// A handle, or an address in SVM or mapped memory.
    Pointer,
    /// The address of the function that the last argument names.
    Function,
}

/// What the layer asks the driver about each object that a function makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FollowUp {
    Driver,
    Source,
    Kernel,
}

/// The index of the row with this name.
pub(crate) fn find(name: &[u8]) -> Option<usize> {
    ROWS.iter().position(|row| row.name.as_bytes() == name)
}
