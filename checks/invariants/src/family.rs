//! The families of objects: where each search starts, and which calls it makes from there.

use crate::ledger::objects_made_by;
use tenure_model::Function::{self, *};
use tenure_model::Group;
use tenure_model::Param::{self, *};

/// A fixed set-up, and the functions that the client then calls in every way.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    pub name: &'static str,
    /// The client calls every function of this group that scenarios can call.
    pub group: Option<Group>,
    /// Statements of the scenario language, which run in order on one thread.
    pub set_up: &'static str,
    /// Functions of other groups that it also calls, mostly to release what the set-up has made.
    pub borrowed: &'static [Function],
    /// The optional parameters that the client also varies.
    pub optional: &'static [Param],
    /// How many objects the client may make. Commands and mappings count.
    pub new_objects: usize,
    /// How many callbacks it may register.
    pub new_callbacks: usize,
}

impl Family {
    pub const ALL: &[Family] = &[
        MEMORY,
        TRANSFERS,
        DEVICES,
        CONTEXTS,
        PROGRAMS,
        BUILDS,
        LINKS,
        KERNELS,
        EVENTS,
        WAITS,
        QUEUES,
        SVM,
        MAPPINGS,
        IMAGE_MAPPINGS,
        HOST,
    ];

    /// The functions that the client calls, less those that would make too many objects.
    pub fn functions(&self) -> impl Iterator<Item = Function> {
        let own = Function::ALL.iter().filter(|function| Some(function.group()) == self.group);
        let fits = |&function: &Function| objects_made_by(function) <= self.new_objects;
        own.chain(self.borrowed).copied().filter(fits)
    }
}

const MEMORY: Family = Family {
    name: "memory",
    group: Some(Group::Memory),
    set_up: "ctx = clCreateContext()
             buf = clCreateBuffer(ctx)",
    borrowed: &[ReleaseContext],
    optional: &[Buffer],
    new_objects: 2,
    new_callbacks: 2,
};

const TRANSFERS: Family = Family {
    name: "transfers",
    group: Some(Group::Transfers),
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             buf = clCreateBuffer(ctx)
             sub = clCreateSubBuffer(buf)
             image = clCreateImage(ctx)
             clSetMemObjectDestructorCallback(buf, gone)
             clReleaseContext(ctx)",
    borrowed: &[RetainMemObject, ReleaseMemObject, ReleaseCommandQueue, EnqueueNativeKernel],
    optional: &[Blocking],
    new_objects: 1,
    new_callbacks: 1,
};

const DEVICES: Family = Family {
    name: "devices",
    group: Some(Group::Devices),
    set_up: "root = clGetDeviceIDs()
             part = clCreateSubDevices(root)
             ctx = clCreateContext(devices: [part])
             clSetContextDestructorCallback(ctx, gone)",
    borrowed: &[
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
    group: Some(Group::Contexts),
    set_up: "ctx = clCreateContext()",
    borrowed: &[CreateUserEvent, ReleaseEvent],
    optional: &[Fail],
    new_objects: 3,
    new_callbacks: 2,
};

const PROGRAMS: Family = Family {
    name: "programs",
    group: Some(Group::Programs),
    set_up: "ctx = clCreateContext()
             program = clCreateProgramWithSource(ctx)
             clBuildProgram(program)",
    borrowed: &[CreateKernel, ReleaseKernel, GetKernelInfo, ReleaseContext],
    optional: &[],
    new_objects: 4,
    new_callbacks: 1,
};

const BUILDS: Family = Family {
    name: "builds",
    group: Some(Group::Builds),
    set_up: "ctx = clCreateContext()
             program = clCreateProgramWithSource(ctx)
             bad = clCreateProgramWithSource(ctx, broken: true)
             clSetProgramReleaseCallback(program, gone)
             clReleaseContext(ctx)",
    borrowed: &[RetainProgram, ReleaseProgram, CreateKernel, ReleaseKernel],
    optional: &[Notify],
    new_objects: 1,
    new_callbacks: 1,
};

const LINKS: Family = Family {
    name: "links",
    group: None,
    set_up: "ctx = clCreateContext()
             part = clCreateProgramWithSource(ctx)
             source = clCreateProgramWithSource(ctx)
             clCompileProgram(part)",
    borrowed: &[LinkProgram, RetainProgram, ReleaseProgram, ReleaseContext],
    optional: &[Notify],
    new_objects: 1,
    new_callbacks: 1,
};

const KERNELS: Family = Family {
    name: "kernels",
    group: Some(Group::Kernels),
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
    borrowed: &[ReleaseMemObject, ReleaseSampler, ReleaseCommandQueue],
    optional: &[],
    new_objects: 2,
    new_callbacks: 0,
};

const EVENTS: Family = Family {
    name: "events",
    group: Some(Group::Events),
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx, profiling: true)
             gate = clCreateUserEvent(ctx)
             clReleaseContext(ctx)
             marker = clEnqueueMarkerWithWaitList(queue, after: [gate])",
    borrowed: &[ReleaseCommandQueue],
    optional: &[],
    new_objects: 0,
    new_callbacks: 1,
};

const WAITS: Family = Family {
    name: "waits",
    group: Some(Group::Waits),
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             gate = clCreateUserEvent(ctx)
             clReleaseContext(ctx)
             marker = clEnqueueMarkerWithWaitList(queue, after: [gate])
             clSetEventCallback(marker, CL_COMPLETE, done)",
    borrowed: &[SetUserEventStatus, RetainEvent, ReleaseEvent, ReleaseCommandQueue],
    optional: &[],
    new_objects: 0,
    new_callbacks: 0,
};

const QUEUES: Family = Family {
    name: "queues",
    group: Some(Group::Queues),
    set_up: "ctx = clCreateContext()
             ordered = clCreateCommandQueue(ctx)
             unordered = clCreateCommandQueue(ctx, out_of_order: true)
             first = clEnqueueMarkerWithWaitList(ordered)
             clSetContextDestructorCallback(ctx, gone)
             clReleaseContext(ctx)",
    borrowed: &[Flush, Finish, ReleaseEvent],
    optional: &[After, Abort],
    new_objects: 1,
    new_callbacks: 0,
};

const SVM: Family = Family {
    name: "svm",
    group: Some(Group::Svm),
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             pointer = clSVMAlloc(ctx)
             buf = clCreateBuffer(ctx, svm: pointer)
             clSetMemObjectDestructorCallback(buf, gone)
             program = clCreateProgramWithSource(ctx)
             clBuildProgram(program)
             kernel = clCreateKernel(program, parameters: [buffer])
             clReleaseProgram(program)",
    borrowed: &[
        EnqueueNDRangeKernel,
        ReleaseKernel,
        CreateBuffer,
        RetainMemObject,
        ReleaseMemObject,
        ReleaseCommandQueue,
        ReleaseContext,
    ],
    optional: &[Svm, Notify],
    new_objects: 1,
    new_callbacks: 1,
};

const MAPPINGS: Family = Family {
    name: "mappings",
    group: Some(Group::Mappings),
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             buf = clCreateBuffer(ctx)
             sub = clCreateSubBuffer(buf)
             clSetMemObjectDestructorCallback(buf, gone)
             clReleaseContext(ctx)",
    borrowed: &[RetainMemObject, ReleaseMemObject, ReleaseCommandQueue],
    optional: &[Blocking, Abort],
    new_objects: 4,
    new_callbacks: 0,
};

const IMAGE_MAPPINGS: Family = Family {
    name: "image_mappings",
    group: None,
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             image = clCreateImage(ctx)
             clSetMemObjectDestructorCallback(image, gone)
             clReleaseContext(ctx)",
    borrowed: &[
        EnqueueMapImage,
        EnqueueUnmapMemObject,
        RetainMemObject,
        ReleaseMemObject,
        ReleaseCommandQueue,
    ],
    optional: &[Blocking, Abort],
    new_objects: 3,
    new_callbacks: 0,
};

const HOST: Family = Family {
    name: "host",
    group: Some(Group::Host),
    set_up: "ctx = clCreateContext()
             queue = clCreateCommandQueue(ctx)
             data = malloc()
             buf = clCreateBuffer(ctx, host: data)
             clSetMemObjectDestructorCallback(buf, gone)
             clReleaseContext(ctx)",
    borrowed: &[EnqueueReadBuffer, RetainMemObject, ReleaseMemObject, ReleaseCommandQueue],
    optional: &[Host, Blocking],
    new_objects: 1,
    new_callbacks: 0,
};
