//! The families of objects: where each search starts, and which calls it makes from there.

use tenure_model::Function::{self, *};
use tenure_model::Param::{self, *};

/// A fixed set-up, and the functions that the client then calls in every way.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Family {
    pub name: &'static str,
    /// Statements of the scenario language, which run in order on one thread.
    pub set_up: &'static str,
    pub functions: &'static [Function],
    /// The optional parameters that the client also varies.
    pub optional: &'static [Param],
    /// How many objects the client may make. Commands and mappings count.
    pub new_objects: usize,
    /// How many callbacks it may register.
    pub new_callbacks: usize,
}

impl Family {
    pub const ALL: &[Family] = &[
        MEMORY, TRANSFERS, DEVICES, CONTEXTS, PROGRAMS, BUILDS, KERNELS, EVENTS, WAITS, QUEUES,
        SVM, MAPPINGS,
    ];
}

const MEMORY: Family = Family {
    name: "memory",
    set_up: "ctx = clCreateContext()
             buf = clCreateBuffer(ctx)",
    functions: &[
        CreateBuffer,
        CreateSubBuffer,
        CreateImage,
        RetainMemObject,
        ReleaseMemObject,
        GetMemObjectInfo,
        SetMemObjectDestructorCallback,
        ReleaseContext,
    ],
    optional: &[Buffer],
    new_objects: 2,
    new_callbacks: 2,
};

const TRANSFERS: Family = Family {
    name: "transfers",
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             buf = clCreateBuffer(ctx)
             sub = clCreateSubBuffer(buf)
             image = clCreateImage(ctx)
             clSetMemObjectDestructorCallback(buf, gone)
             clReleaseContext(ctx)",
    functions: &[
        EnqueueReadBuffer,
        EnqueueWriteBuffer,
        EnqueueCopyBuffer,
        EnqueueFillBuffer,
        EnqueueReadImage,
        EnqueueWriteImage,
        RetainMemObject,
        ReleaseMemObject,
        ReleaseCommandQueue,
    ],
    optional: &[Blocking],
    new_objects: 1,
    new_callbacks: 0,
};

const DEVICES: Family = Family {
    name: "devices",
    set_up: "root = clGetDeviceIDs()
             part = clCreateSubDevices(root)
             ctx = clCreateContext(devices: [part])
             clSetContextDestructorCallback(ctx, gone)",
    functions: &[
        GetPlatformIDs,
        GetPlatformInfo,
        GetDeviceIDs,
        GetDeviceInfo,
        CreateSubDevices,
        RetainDevice,
        ReleaseDevice,
        CreateContext,
        ReleaseContext,
        CreateCommandQueue,
        CreateCommandQueueWithProperties,
        ReleaseCommandQueue,
    ],
    optional: &[Device, Devices],
    new_objects: 2,
    new_callbacks: 0,
};

const CONTEXTS: Family = Family {
    name: "contexts",
    set_up: "ctx = clCreateContext()",
    functions: &[
        CreateContext,
        RetainContext,
        ReleaseContext,
        GetContextInfo,
        SetContextDestructorCallback,
        CreateSampler,
        RetainSampler,
        ReleaseSampler,
        GetSamplerInfo,
        CreateUserEvent,
        ReleaseEvent,
    ],
    optional: &[Fail],
    new_objects: 4,
    new_callbacks: 2,
};

const PROGRAMS: Family = Family {
    name: "programs",
    set_up: "ctx = clCreateContext()
             program = clCreateProgramWithSource(ctx)
             clBuildProgram(program)",
    functions: &[
        CreateProgramWithSource,
        RetainProgram,
        ReleaseProgram,
        GetProgramInfo,
        SetProgramReleaseCallback,
        CreateKernel,
        ReleaseKernel,
        GetKernelInfo,
        ReleaseContext,
    ],
    optional: &[],
    new_objects: 4,
    new_callbacks: 1,
};

const BUILDS: Family = Family {
    name: "builds",
    set_up: "ctx = clCreateContext()
             program = clCreateProgramWithSource(ctx)
             bad = clCreateProgramWithSource(ctx, broken: true)
             clSetProgramReleaseCallback(program, gone)
             clReleaseContext(ctx)",
    functions: &[
        BuildProgram,
        RetainProgram,
        ReleaseProgram,
        GetProgramBuildInfo,
        CreateKernel,
        ReleaseKernel,
    ],
    optional: &[Notify],
    new_objects: 1,
    new_callbacks: 1,
};

const KERNELS: Family = Family {
    name: "kernels",
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             buf = clCreateBuffer(ctx)
             sampler = clCreateSampler(ctx)
             program = clCreateProgramWithSource(ctx)
             clBuildProgram(program)
             kernel = clCreateKernel(program, parameters: [buffer, sampler])
             clSetKernelArg(kernel, 1, sampler)
             clSetMemObjectDestructorCallback(buf, gone)
             clReleaseProgram(program)
             clReleaseContext(ctx)",
    functions: &[
        CloneKernel,
        RetainKernel,
        ReleaseKernel,
        SetKernelArg,
        EnqueueNDRangeKernel,
        ReleaseMemObject,
        ReleaseSampler,
        ReleaseCommandQueue,
    ],
    optional: &[],
    new_objects: 2,
    new_callbacks: 0,
};

const EVENTS: Family = Family {
    name: "events",
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             gate = clCreateUserEvent(ctx)
             clReleaseContext(ctx)
             marker = clEnqueueMarkerWithWaitList(queue, after: [gate])",
    functions: &[
        SetUserEventStatus,
        RetainEvent,
        ReleaseEvent,
        GetEventInfo,
        SetEventCallback,
        ReleaseCommandQueue,
    ],
    optional: &[],
    new_objects: 0,
    new_callbacks: 1,
};

const WAITS: Family = Family {
    name: "waits",
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             gate = clCreateUserEvent(ctx)
             clReleaseContext(ctx)
             marker = clEnqueueMarkerWithWaitList(queue, after: [gate])
             clSetEventCallback(marker, CL_COMPLETE, done)",
    functions: &[
        SetUserEventStatus,
        RetainEvent,
        ReleaseEvent,
        WaitForEvents,
        Flush,
        Finish,
        ReleaseCommandQueue,
    ],
    optional: &[],
    new_objects: 0,
    new_callbacks: 0,
};

const QUEUES: Family = Family {
    name: "queues",
    set_up: "ctx = clCreateContext()
             ordered = clCreateCommandQueue(ctx)
             unordered = clCreateCommandQueue(ctx, out_of_order: true)
             first = clEnqueueMarkerWithWaitList(ordered)
             clSetContextDestructorCallback(ctx, gone)
             clReleaseContext(ctx)",
    functions: &[
        EnqueueMarkerWithWaitList,
        EnqueueBarrierWithWaitList,
        Flush,
        Finish,
        RetainCommandQueue,
        ReleaseCommandQueue,
        GetCommandQueueInfo,
        ReleaseEvent,
    ],
    optional: &[After, Abort],
    new_objects: 1,
    new_callbacks: 0,
};

const SVM: Family = Family {
    name: "svm",
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             pointer = clSVMAlloc(ctx)
             buf = clCreateBuffer(ctx, svm: pointer)
             clSetMemObjectDestructorCallback(buf, gone)
             program = clCreateProgramWithSource(ctx)
             clBuildProgram(program)
             kernel = clCreateKernel(program, parameters: [buffer])
             clReleaseProgram(program)",
    functions: &[
        SvmAlloc,
        SvmFree,
        EnqueueSvmMemFill,
        EnqueueSvmFree,
        SetKernelArgSvmPointer,
        EnqueueNDRangeKernel,
        ReleaseKernel,
        CreateBuffer,
        RetainMemObject,
        ReleaseMemObject,
        ReleaseCommandQueue,
        ReleaseContext,
    ],
    optional: &[Svm],
    new_objects: 1,
    new_callbacks: 0,
};

const MAPPINGS: Family = Family {
    name: "mappings",
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             buf = clCreateBuffer(ctx)
             sub = clCreateSubBuffer(buf)
             clSetMemObjectDestructorCallback(buf, gone)
             clReleaseContext(ctx)",
    functions: &[
        EnqueueMapBuffer,
        EnqueueUnmapMemObject,
        RetainMemObject,
        ReleaseMemObject,
        ReleaseCommandQueue,
    ],
    optional: &[Blocking, Abort],
    new_objects: 4,
    new_callbacks: 0,
};
