//! The loader's dispatch table: each function's place, and what each of its arguments is.

use crate::intercept::wrapper;
use Arg::*;

/// The length of the table in OpenCL 3.1. It only ever grows at the end.
pub const SLOTS: usize = 150;

/// What an argument is. A name is the one that the trace format gives it.
///
/// Unless it says otherwise, an argument is one word of its call's entry and none of its return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// Not recorded: it has no bearing on lifetimes, or belongs to a neighbour.
    X,
    Handle(&'static str),
    /// Handles, counted by the argument before. The entry has a list.
    List(&'static str),
    Number(&'static str),
    Blocking,
    QueueFlags,
    /// The entry has a list of names and values.
    QueueProperties,
    MemoryFlags,
    /// The memory that a buffer is made from.
    HostPointer,
    /// The entry has the description's `mem_object`, or 0.
    ImageDescription,
    SvmFlags,
    SvmSize,
    /// An address anywhere in an SVM allocation.
    SvmPointer(&'static str),
    /// An address in an SVM allocation or in host memory.
    AnyPointer,
    /// The function that frees SVM in the driver's place.
    FreeFunction,
    /// Sized by the argument before. The entry has the value if it is as wide as a handle, or 0.
    ArgumentValue,
    /// A function, followed by its user data. The entry has the callback's number, or 0 for NULL.
    Notify(Callback),
    /// A native kernel's function, followed by its arguments. The entry has a number for it, or 0.
    NativeFunction,
    Query,
    /// Sized by the argument before. The entry has the room in bytes, and the return up to 8.
    Answer,
    /// Room for handles, between its size and a place for their number. Only the return has them,
    /// as a list.
    Products,
    /// The return has the event, or 0.
    EventOut,
    /// Not recorded as an argument: it gives the return's code.
    CodeOut,
}

/// When a callback is called, and so with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callback {
    Destructor,
    Build,
    Event,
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
pub enum Inquiry {
    Driver,
    Source,
    Kernel,
}

#[derive(Debug)]
pub struct Slot {
    pub index: u8,
    pub name: &'static str,
    pub args: &'static [Arg],
    pub returns: Returns,
    pub inquiry: Option<Inquiry>,
}

const PLATFORM: Arg = Handle("platform");
const DEVICE: Arg = Handle("device");
const CONTEXT: Arg = Handle("context");
const QUEUE: Arg = Handle("queue");
const MEMORY: Arg = Handle("memory");
const BUFFER: Arg = Handle("buffer");
const TARGET: Arg = Handle("target");
const IMAGE: Arg = Handle("image");
const SAMPLER: Arg = Handle("sampler");
const PROGRAM: Arg = Handle("program");
const KERNEL: Arg = Handle("kernel");
const EVENT: Arg = Handle("event");
const DEVICES: Arg = List("devices");
const MEMORIES: Arg = List("memories");
const PROGRAMS: Arg = List("programs");
const AFTER: Arg = List("after");
const INDEX: Arg = Number("index");
const STATUS: Arg = Number("status");
const SVM: Arg = SvmPointer("svm");
const REGION: Arg = SvmPointer("regions");
const ON_BUILD: Arg = Notify(Callback::Build);
const ON_DELETION: Arg = Notify(Callback::Destructor);

macro_rules! slots {
    (@returns) => { Returns::Code };
    (@returns $returns:ident) => { Returns::$returns };
    (@inquiry) => { None };
    (@inquiry $inquiry:ident) => { Some(Inquiry::$inquiry) };
    ($($index:literal $name:ident($($arg:expr),*) $(-> $returns:ident)? $(=> $inquiry:ident)?;)*) => {
        /// Every function but `clUnloadCompiler`, which neither takes nor returns a handle.
        pub const TABLE: &[Slot] = &[$(Slot {
            index: $index,
            name: stringify!($name),
            args: &[$($arg),*],
            returns: slots!(@returns $($returns)?),
            inquiry: slots!(@inquiry $($inquiry)?),
        }),*];

        /// The address of the wrapper for each row of [`TABLE`].
        pub(crate) fn wrappers() -> [*const (); TABLE.len()] {
            [$(const { wrapper::<$index>() }),*]
        }
    };
}

/// The row for a place in the dispatch table.
pub(crate) const fn slot(index: u8) -> &'static Slot {
    let mut row = 0;
    while TABLE[row].index != index {
        row += 1;
    }
    &TABLE[row]
}

slots! {
    0 clGetPlatformIDs(X, Products, X);
    1 clGetPlatformInfo(PLATFORM, Query, X, Answer, X);
    2 clGetDeviceIDs(PLATFORM, X, X, Products, X);
    3 clGetDeviceInfo(DEVICE, Query, X, Answer, X);
    4 clCreateContext(X, X, DEVICES, X, X, CodeOut) -> Pointer => Driver;
    5 clCreateContextFromType(X, X, X, X, CodeOut) -> Pointer => Driver;
    6 clRetainContext(CONTEXT);
    7 clReleaseContext(CONTEXT);
    8 clGetContextInfo(CONTEXT, Query, X, Answer, X);
    9 clCreateCommandQueue(CONTEXT, DEVICE, QueueFlags, CodeOut) -> Pointer;
    10 clRetainCommandQueue(QUEUE);
    11 clReleaseCommandQueue(QUEUE);
    12 clGetCommandQueueInfo(QUEUE, Query, X, Answer, X);
    13 clSetCommandQueueProperty(QUEUE, X, X, X);
    14 clCreateBuffer(CONTEXT, MemoryFlags, X, HostPointer, CodeOut) -> Pointer;
    15 clCreateImage2D(CONTEXT, X, X, X, X, X, X, CodeOut) -> Pointer;
    16 clCreateImage3D(CONTEXT, X, X, X, X, X, X, X, X, CodeOut) -> Pointer;
    17 clRetainMemObject(MEMORY);
    18 clReleaseMemObject(MEMORY);
    19 clGetSupportedImageFormats(CONTEXT, X, X, X, X, X);
    20 clGetMemObjectInfo(MEMORY, Query, X, Answer, X);
    21 clGetImageInfo(MEMORY, X, X, X, X);
    22 clCreateSampler(CONTEXT, X, X, X, CodeOut) -> Pointer;
    23 clRetainSampler(SAMPLER);
    24 clReleaseSampler(SAMPLER);
    25 clGetSamplerInfo(SAMPLER, Query, X, Answer, X);
    26 clCreateProgramWithSource(CONTEXT, X, X, X, CodeOut) -> Pointer => Source;
    27 clCreateProgramWithBinary(CONTEXT, X, DEVICES, X, X, X, CodeOut) -> Pointer;
    28 clRetainProgram(PROGRAM);
    29 clReleaseProgram(PROGRAM);
    30 clBuildProgram(PROGRAM, X, DEVICES, X, ON_BUILD, X);
    32 clGetProgramInfo(PROGRAM, Query, X, Answer, X);
    33 clGetProgramBuildInfo(PROGRAM, DEVICE, Query, X, Answer, X);
    34 clCreateKernel(PROGRAM, X, CodeOut) -> Pointer => Kernel;
    35 clCreateKernelsInProgram(PROGRAM, X, Products, X) => Kernel;
    36 clRetainKernel(KERNEL);
    37 clReleaseKernel(KERNEL);
    38 clSetKernelArg(KERNEL, INDEX, X, ArgumentValue);
    39 clGetKernelInfo(KERNEL, Query, X, Answer, X);
    40 clGetKernelWorkGroupInfo(KERNEL, DEVICE, X, X, X, X);
    41 clWaitForEvents(X, List("events"));
    42 clGetEventInfo(EVENT, Query, X, Answer, X);
    43 clRetainEvent(EVENT);
    44 clReleaseEvent(EVENT);
    45 clGetEventProfilingInfo(EVENT, X, X, X, X);
    46 clFlush(QUEUE);
    47 clFinish(QUEUE);
    48 clEnqueueReadBuffer(QUEUE, BUFFER, Blocking, X, X, X, X, AFTER, EventOut);
    49 clEnqueueWriteBuffer(QUEUE, BUFFER, Blocking, X, X, X, X, AFTER, EventOut);
    50 clEnqueueCopyBuffer(QUEUE, BUFFER, TARGET, X, X, X, X, AFTER, EventOut);
    51 clEnqueueReadImage(QUEUE, IMAGE, Blocking, X, X, X, X, X, X, AFTER, EventOut);
    52 clEnqueueWriteImage(QUEUE, IMAGE, Blocking, X, X, X, X, X, X, AFTER, EventOut);
    53 clEnqueueCopyImage(
        QUEUE, Handle("memories"), Handle("memories"), X, X, X, X, AFTER, EventOut
    );
    54 clEnqueueCopyImageToBuffer(QUEUE, IMAGE, BUFFER, X, X, X, X, AFTER, EventOut);
    55 clEnqueueCopyBufferToImage(QUEUE, BUFFER, IMAGE, X, X, X, X, AFTER, EventOut);
    56 clEnqueueMapBuffer(QUEUE, BUFFER, Blocking, X, X, X, X, AFTER, EventOut, CodeOut) -> Pointer;
    57 clEnqueueMapImage(
        QUEUE, IMAGE, Blocking, X, X, X, X, X, X, AFTER, EventOut, CodeOut
    ) -> Pointer;
    58 clEnqueueUnmapMemObject(QUEUE, MEMORY, Handle("mapping"), X, AFTER, EventOut);
    59 clEnqueueNDRangeKernel(QUEUE, KERNEL, X, X, X, X, X, AFTER, EventOut);
    60 clEnqueueTask(QUEUE, KERNEL, X, AFTER, EventOut);
    61 clEnqueueNativeKernel(QUEUE, NativeFunction, X, X, X, MEMORIES, X, X, AFTER, EventOut);
    62 clEnqueueMarker(QUEUE, EventOut);
    63 clEnqueueWaitForEvents(QUEUE, X, AFTER);
    64 clEnqueueBarrier(QUEUE);
    65 clGetExtensionFunctionAddress(X) -> Function;
    66 clCreateFromGLBuffer(CONTEXT, X, X, CodeOut) -> Pointer;
    67 clCreateFromGLTexture2D(CONTEXT, X, X, X, X, CodeOut) -> Pointer;
    68 clCreateFromGLTexture3D(CONTEXT, X, X, X, X, CodeOut) -> Pointer;
    69 clCreateFromGLRenderbuffer(CONTEXT, X, X, CodeOut) -> Pointer;
    70 clGetGLObjectInfo(MEMORY, X, X);
    71 clGetGLTextureInfo(MEMORY, X, X, X, X);
    72 clEnqueueAcquireGLObjects(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    73 clEnqueueReleaseGLObjects(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    74 clGetGLContextInfoKHR(X, X, X, X, X);
    75 clGetDeviceIDsFromD3D10KHR(PLATFORM, X, X, X, X, Products, X);
    76 clCreateFromD3D10BufferKHR(CONTEXT, X, X, CodeOut) -> Pointer;
    77 clCreateFromD3D10Texture2DKHR(CONTEXT, X, X, X, CodeOut) -> Pointer;
    78 clCreateFromD3D10Texture3DKHR(CONTEXT, X, X, X, CodeOut) -> Pointer;
    79 clEnqueueAcquireD3D10ObjectsKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    80 clEnqueueReleaseD3D10ObjectsKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    81 clSetEventCallback(EVENT, STATUS, Notify(Callback::Event), X);
    82 clCreateSubBuffer(BUFFER, X, X, X, CodeOut) -> Pointer;
    83 clSetMemObjectDestructorCallback(MEMORY, ON_DELETION, X);
    84 clCreateUserEvent(CONTEXT, CodeOut) -> Pointer;
    85 clSetUserEventStatus(EVENT, STATUS);
    86 clEnqueueReadBufferRect(QUEUE, BUFFER, Blocking, X, X, X, X, X, X, X, X, X, AFTER, EventOut);
    87 clEnqueueWriteBufferRect(
        QUEUE, BUFFER, Blocking, X, X, X, X, X, X, X, X, X, AFTER, EventOut
    );
    88 clEnqueueCopyBufferRect(QUEUE, BUFFER, TARGET, X, X, X, X, X, X, X, X, AFTER, EventOut);
    89 clCreateSubDevicesEXT(DEVICE, X, X, Products, X);
    90 clRetainDeviceEXT(DEVICE);
    91 clReleaseDeviceEXT(DEVICE);
    92 clCreateEventFromGLsyncKHR(CONTEXT, X, CodeOut) -> Pointer;
    93 clCreateSubDevices(DEVICE, X, X, Products, X);
    94 clRetainDevice(DEVICE);
    95 clReleaseDevice(DEVICE);
    96 clCreateImage(CONTEXT, X, X, ImageDescription, X, CodeOut) -> Pointer;
    97 clCreateProgramWithBuiltInKernels(CONTEXT, X, DEVICES, X, CodeOut) -> Pointer;
    98 clCompileProgram(PROGRAM, X, DEVICES, X, X, PROGRAMS, X, ON_BUILD, X);
    99 clLinkProgram(CONTEXT, X, DEVICES, X, X, PROGRAMS, ON_BUILD, X, CodeOut) -> Pointer;
    100 clUnloadPlatformCompiler(PLATFORM);
    101 clGetKernelArgInfo(KERNEL, X, X, X, X, X);
    102 clEnqueueFillBuffer(QUEUE, BUFFER, X, X, X, X, X, AFTER, EventOut);
    103 clEnqueueFillImage(QUEUE, IMAGE, X, X, X, X, AFTER, EventOut);
    104 clEnqueueMigrateMemObjects(QUEUE, X, MEMORIES, X, X, AFTER, EventOut);
    105 clEnqueueMarkerWithWaitList(QUEUE, X, AFTER, EventOut);
    106 clEnqueueBarrierWithWaitList(QUEUE, X, AFTER, EventOut);
    107 clGetExtensionFunctionAddressForPlatform(PLATFORM, X) -> Function;
    108 clCreateFromGLTexture(CONTEXT, X, X, X, X, CodeOut) -> Pointer;
    109 clGetDeviceIDsFromD3D11KHR(PLATFORM, X, X, X, X, Products, X);
    110 clCreateFromD3D11BufferKHR(CONTEXT, X, X, CodeOut) -> Pointer;
    111 clCreateFromD3D11Texture2DKHR(CONTEXT, X, X, X, CodeOut) -> Pointer;
    112 clCreateFromD3D11Texture3DKHR(CONTEXT, X, X, X, CodeOut) -> Pointer;
    113 clCreateFromDX9MediaSurfaceKHR(CONTEXT, X, X, X, X, CodeOut) -> Pointer;
    114 clEnqueueAcquireD3D11ObjectsKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    115 clEnqueueReleaseD3D11ObjectsKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    116 clGetDeviceIDsFromDX9MediaAdapterKHR(PLATFORM, X, X, X, X, X, Products, X);
    117 clEnqueueAcquireDX9MediaSurfacesKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    118 clEnqueueReleaseDX9MediaSurfacesKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    119 clCreateFromEGLImageKHR(CONTEXT, X, X, X, X, CodeOut) -> Pointer;
    120 clEnqueueAcquireEGLObjectsKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    121 clEnqueueReleaseEGLObjectsKHR(QUEUE, X, MEMORIES, X, AFTER, EventOut);
    122 clCreateEventFromEGLSyncKHR(CONTEXT, X, X, CodeOut) -> Pointer;
    123 clCreateCommandQueueWithProperties(CONTEXT, DEVICE, QueueProperties, CodeOut) -> Pointer;
    124 clCreatePipe(CONTEXT, X, X, X, X, CodeOut) -> Pointer;
    125 clGetPipeInfo(MEMORY, X, X, X, X);
    126 clSVMAlloc(CONTEXT, SvmFlags, SvmSize, X) -> Pointer;
    127 clSVMFree(CONTEXT, Handle("svm")) -> Nothing;
    128 clEnqueueSVMFree(QUEUE, X, List("pointers"), FreeFunction, X, X, AFTER, EventOut);
    129 clEnqueueSVMMemcpy(QUEUE, Blocking, AnyPointer, AnyPointer, X, X, AFTER, EventOut);
    130 clEnqueueSVMMemFill(QUEUE, SVM, X, X, X, X, AFTER, EventOut);
    131 clEnqueueSVMMap(QUEUE, Blocking, X, REGION, X, X, AFTER, EventOut);
    132 clEnqueueSVMUnmap(QUEUE, REGION, X, AFTER, EventOut);
    133 clCreateSamplerWithProperties(CONTEXT, X, CodeOut) -> Pointer;
    134 clSetKernelArgSVMPointer(KERNEL, INDEX, SVM);
    135 clSetKernelExecInfo(KERNEL, X, X, X);
    136 clGetKernelSubGroupInfoKHR(KERNEL, DEVICE, X, X, X, X, X, X);
    137 clCloneKernel(KERNEL, CodeOut) -> Pointer => Kernel;
    138 clCreateProgramWithIL(CONTEXT, X, X, CodeOut) -> Pointer;
    139 clEnqueueSVMMigrateMem(QUEUE, X, List("regions"), X, X, X, AFTER, EventOut);
    140 clGetDeviceAndHostTimer(DEVICE, X, X);
    141 clGetHostTimer(DEVICE, X);
    142 clGetKernelSubGroupInfo(KERNEL, DEVICE, X, X, X, X, X, X);
    143 clSetDefaultDeviceCommandQueue(CONTEXT, DEVICE, QUEUE);
    144 clSetProgramReleaseCallback(PROGRAM, ON_DELETION, X);
    145 clSetProgramSpecializationConstant(PROGRAM, X, X, X);
    146 clCreateBufferWithProperties(CONTEXT, X, MemoryFlags, X, HostPointer, CodeOut) -> Pointer;
    147 clCreateImageWithProperties(CONTEXT, X, X, X, ImageDescription, X, CodeOut) -> Pointer;
    148 clSetContextDestructorCallback(CONTEXT, ON_DELETION, X);
    149 clGetKernelSuggestedLocalWorkSize(QUEUE, KERNEL, X, X, X, X);
}
