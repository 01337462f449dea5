//! The APIs' functions. Scenarios and traces are both read against this one table.

use crate::Param::{self, *};
use crate::Version::{self, *};
use crate::{Api, Info as Query, Kind as K};
use Operation as Op;

/// The family of rules that governs a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Hands out the platform or a root device.
    Discover(K),
    Create(K),
    Retain,
    Release,
    Query,
    SetDestructor,
    SetEventCallback,
    SetUserEventStatus,
    SetArgument,
    Build,
    Enqueue,
    Flush,
    Finish,
    Wait,
    SvmFree,
    /// Starts something that ends in a [`Completion`](crate::Completion).
    Post,
    /// Makes progress on the caller's thread, and may hand over completions before it returns.
    Poll,
    Cancel,
    /// Reads or changes an object at once.
    Configure,
    /// Changes a program's executable in a way that is not modelled.
    Compile,
    /// Needs its handles to be valid, and changes nothing that is modelled.
    Use,
}

/// The first version, the operation, the required parameters and the optional ones.
type Row = (Version, Operation, &'static [Param], &'static [Param]);

const COMMAND: &[Param] = &[After, Long, Abort, WantEvent];
const TRANSFER: &[Param] = &[After, Blocking, Long, Abort, WantEvent];
const BRIEF: &[Param] = &[After, Abort, WantEvent];
const PLAIN: &[Param] = &[After, WantEvent];
const MAY_BLOCK: &[Param] = &[After, Blocking, WantEvent];

named! {
    /// A function of one of the APIs. Scenarios can call those in `ALL`; only the trace of a program
    /// has those in `RECORDED_ONLY`.
    Function: Row {
        GetPlatformIDs = "clGetPlatformIDs" => (V1_1, Op::Discover(K::Platform), &[], &[]),
        GetPlatformInfo = "clGetPlatformInfo" => (V1_1, Op::Query, &[Platform, Info], &[]),
        GetDeviceIDs = "clGetDeviceIDs" => (V1_1, Op::Discover(K::RootDevice), &[], &[Index]),
        GetDeviceInfo = "clGetDeviceInfo" => (V1_2, Op::Query, &[Device, Info], &[]),
        CreateSubDevices = "clCreateSubDevices" => (V1_2, Op::Create(K::SubDevice), &[Device], &[]),
        RetainDevice = "clRetainDevice" => (V1_2, Op::Retain, &[Device], &[]),
        ReleaseDevice = "clReleaseDevice" => (V1_2, Op::Release, &[Device], &[]),

        CreateContext = "clCreateContext" => (V1_1, Op::Create(K::Context), &[], &[Devices]),
        RetainContext = "clRetainContext" => (V1_1, Op::Retain, &[Context], &[]),
        ReleaseContext = "clReleaseContext" => (V1_1, Op::Release, &[Context], &[]),
        GetContextInfo = "clGetContextInfo" => (V1_1, Op::Query, &[Context, Info], &[]),
        SetContextDestructorCallback = "clSetContextDestructorCallback" => (V3_0, Op::SetDestructor, &[Context, Notify], &[]),

        CreateCommandQueue = "clCreateCommandQueue" => (V1_1, Op::Create(K::Queue), &[Context], &[Device, OutOfOrder]),
        CreateCommandQueueWithProperties = "clCreateCommandQueueWithProperties" => (V2_0, Op::Create(K::Queue), &[Context], &[Device, OutOfOrder]),
        RetainCommandQueue = "clRetainCommandQueue" => (V1_1, Op::Retain, &[Queue], &[]),
        ReleaseCommandQueue = "clReleaseCommandQueue" => (V1_1, Op::Release, &[Queue], &[]),
        GetCommandQueueInfo = "clGetCommandQueueInfo" => (V1_1, Op::Query, &[Queue, Info], &[]),
        Flush = "clFlush" => (V1_1, Op::Flush, &[Queue], &[]),
        Finish = "clFinish" => (V1_1, Op::Finish, &[Queue], &[]),

        CreateBuffer = "clCreateBuffer" => (V1_1, Op::Create(K::Buffer), &[Context], &[Svm]),
        CreateSubBuffer = "clCreateSubBuffer" => (V1_1, Op::Create(K::SubBuffer), &[Buffer], &[]),
        CreateImage = "clCreateImage" => (V1_2, Op::Create(K::Image), &[Context], &[Buffer]),
        RetainMemObject = "clRetainMemObject" => (V1_1, Op::Retain, &[Memory], &[]),
        ReleaseMemObject = "clReleaseMemObject" => (V1_1, Op::Release, &[Memory], &[]),
        GetMemObjectInfo = "clGetMemObjectInfo" => (V1_1, Op::Query, &[Memory, Info], &[]),
        SetMemObjectDestructorCallback = "clSetMemObjectDestructorCallback" => (V1_1, Op::SetDestructor, &[Memory, Notify], &[]),
        SvmAlloc = "clSVMAlloc" => (V2_0, Op::Create(K::Svm), &[Context], &[]),
        SvmFree = "clSVMFree" => (V2_0, Op::SvmFree, &[Context, Svm], &[]),

        CreateSampler = "clCreateSampler" => (V1_1, Op::Create(K::Sampler), &[Context], &[]),
        RetainSampler = "clRetainSampler" => (V1_1, Op::Retain, &[Sampler], &[]),
        ReleaseSampler = "clReleaseSampler" => (V1_1, Op::Release, &[Sampler], &[]),
        GetSamplerInfo = "clGetSamplerInfo" => (V1_1, Op::Query, &[Sampler, Info], &[]),

        CreateProgramWithSource = "clCreateProgramWithSource" => (V1_1, Op::Create(K::Program), &[Context], &[Broken]),
        BuildProgram = "clBuildProgram" => (V1_1, Op::Build, &[Program], &[Notify]),
        RetainProgram = "clRetainProgram" => (V1_1, Op::Retain, &[Program], &[]),
        ReleaseProgram = "clReleaseProgram" => (V1_1, Op::Release, &[Program], &[]),
        GetProgramInfo = "clGetProgramInfo" => (V1_1, Op::Query, &[Program, Info], &[]),
        GetProgramBuildInfo = "clGetProgramBuildInfo" => (V1_1, Op::Query, &[Program, Info], &[]),
        SetProgramReleaseCallback = "clSetProgramReleaseCallback" => (V2_2, Op::SetDestructor, &[Program, Notify], &[]),

        CreateKernel = "clCreateKernel" => (V1_1, Op::Create(K::Kernel), &[Program], &[Parameters]),
        CloneKernel = "clCloneKernel" => (V2_1, Op::Create(K::Kernel), &[Kernel], &[]),
        RetainKernel = "clRetainKernel" => (V1_1, Op::Retain, &[Kernel], &[]),
        ReleaseKernel = "clReleaseKernel" => (V1_1, Op::Release, &[Kernel], &[]),
        GetKernelInfo = "clGetKernelInfo" => (V1_1, Op::Query, &[Kernel, Info], &[]),
        SetKernelArg = "clSetKernelArg" => (V1_1, Op::SetArgument, &[Kernel, Index, Value], &[]),
        SetKernelArgSvmPointer = "clSetKernelArgSVMPointer" => (V2_0, Op::SetArgument, &[Kernel, Index, Svm], &[]),

        CreateUserEvent = "clCreateUserEvent" => (V1_1, Op::Create(K::UserEvent), &[Context], &[]),
        SetUserEventStatus = "clSetUserEventStatus" => (V1_1, Op::SetUserEventStatus, &[Event, Status], &[]),
        RetainEvent = "clRetainEvent" => (V1_1, Op::Retain, &[Event], &[]),
        ReleaseEvent = "clReleaseEvent" => (V1_1, Op::Release, &[Event], &[]),
        GetEventInfo = "clGetEventInfo" => (V1_1, Op::Query, &[Event, Info], &[Until]),
        SetEventCallback = "clSetEventCallback" => (V1_1, Op::SetEventCallback, &[Event, Status, Notify], &[]),
        WaitForEvents = "clWaitForEvents" => (V1_1, Op::Wait, &[Events], &[]),

        EnqueueReadBuffer = "clEnqueueReadBuffer" => (V1_1, Op::Enqueue, &[Queue, Buffer], TRANSFER),
        EnqueueWriteBuffer = "clEnqueueWriteBuffer" => (V1_1, Op::Enqueue, &[Queue, Buffer], TRANSFER),
        EnqueueCopyBuffer = "clEnqueueCopyBuffer" => (V1_1, Op::Enqueue, &[Queue, Buffer, Target], COMMAND),
        EnqueueFillBuffer = "clEnqueueFillBuffer" => (V1_2, Op::Enqueue, &[Queue, Buffer], COMMAND),
        EnqueueReadImage = "clEnqueueReadImage" => (V1_1, Op::Enqueue, &[Queue, Image], &[After, Blocking, Abort, WantEvent]),
        EnqueueWriteImage = "clEnqueueWriteImage" => (V1_1, Op::Enqueue, &[Queue, Image], &[After, Blocking, Abort, WantEvent]),
        EnqueueMapBuffer = "clEnqueueMapBuffer" => (V1_1, Op::Enqueue, &[Queue, Buffer], &[After, Blocking, Abort, WantEvent]),
        EnqueueUnmapMemObject = "clEnqueueUnmapMemObject" => (V1_1, Op::Enqueue, &[Queue, Memory, Mapping], BRIEF),
        EnqueueNDRangeKernel = "clEnqueueNDRangeKernel" => (V1_1, Op::Enqueue, &[Queue, Kernel], COMMAND),
        EnqueueMarkerWithWaitList = "clEnqueueMarkerWithWaitList" => (V1_2, Op::Enqueue, &[Queue], BRIEF),
        EnqueueBarrierWithWaitList = "clEnqueueBarrierWithWaitList" => (V1_2, Op::Enqueue, &[Queue], BRIEF),
        EnqueueSvmMemFill = "clEnqueueSVMMemFill" => (V2_0, Op::Enqueue, &[Queue, Svm], COMMAND),
        EnqueueSvmFree = "clEnqueueSVMFree" => (V2_0, Op::Enqueue, &[Queue, Pointers], BRIEF),

        FiFabric = "fi_fabric" => (Dgram, Op::Create(K::Fabric), &[], &[]),
        FiDomain = "fi_domain" => (Dgram, Op::Create(K::Domain), &[Fabric], &[Progress]),
        FiAvOpen = "fi_av_open" => (Dgram, Op::Create(K::AddressVector), &[Domain], &[]),
        FiCqOpen = "fi_cq_open" => (Dgram, Op::Create(K::CompletionQueue), &[Domain], &[ByHand]),
        FiEndpoint = "fi_endpoint" => (Dgram, Op::Create(K::Endpoint), &[], &[Domain, Directed, Progress, ByHand]),
        FiEpBind = "fi_ep_bind" => (Dgram, Op::Configure, &[Endpoint, Fid], &[]),
        FiEnable = "fi_enable" => (Dgram, Op::Configure, &[Endpoint], &[]),
        FiAvInsert = "fi_av_insert" => (Dgram, Op::Configure, &[AddressVector, Endpoint], &[]),
        FiClose = "fi_close" => (Dgram, Op::Release, &[Fid], &[]),
        FiRecv = "fi_recv" => (Dgram, Op::Post, &[Endpoint], &[From, Length]),
        FiTrecv = "fi_trecv" => (Dgram, Op::Post, &[Endpoint], &[From, Tag, Ignore, Length]),
        FiSend = "fi_send" => (Dgram, Op::Post, &[Endpoint, To], &[Length]),
        FiTsend = "fi_tsend" => (Dgram, Op::Post, &[Endpoint, To], &[Tag, Length]),
        FiCancel = "fi_cancel" => (Dgram, Op::Cancel, &[Posted], &[Endpoint]),
        FiCqRead = "fi_cq_read" => (Dgram, Op::Poll, &[CompletionQueue], &[]),
        FiCqSread = "fi_cq_sread" => (Dgram, Op::Poll, &[CompletionQueue], &[]),

        NicAlloc = "_gnix_cm_nic_alloc" => (Gni, Op::Create(K::Nic), &[], &[Service, Node, Progress]),
        NicFree = "_gnix_cm_nic_free" => (Gni, Op::Release, &[Nic], &[]),
        NicName = "fi_getname" => (Gni, Op::Configure, &[Nic], &[]),
        DgramAlloc = "_gnix_dgram_alloc" => (Gni, Op::Create(K::Datagram), &[Nic, Pool], &[]),
        DgramFree = "_gnix_dgram_free" => (Gni, Op::Release, &[Datagram], &[]),
        DgramPack = "_gnix_dgram_pack_buf" => (Gni, Op::Configure, &[Datagram, Side, Data], &[Length]),
        DgramUnpack = "_gnix_dgram_unpack_buf" => (Gni, Op::Post, &[Datagram, Side, Length], &[]),
        DgramRewind = "_gnix_dgram_rewind_buf" => (Gni, Op::Configure, &[Datagram, Side], &[]),
        WildcardPost = "_gnix_dgram_wc_post" => (Gni, Op::Post, &[Datagram], &[]),
        BoundPost = "_gnix_dgram_bnd_post" => (Gni, Op::Post, &[Datagram, To], &[Timeout]),
        PostCancel = "GNI_EpPostDataCancel" => (Gni, Op::Cancel, &[Datagram], &[]),
        DgramPoll = "_gnix_dgram_poll" => (Gni, Op::Poll, &[Nic], &[Blocking]),
        NicProgress = "_gnix_cm_nic_progress" => (Gni, Op::Poll, &[Nic], &[Awaiting]),
        NicEnable = "_gnix_cm_nic_enable" => (Gni, Op::Configure, &[Nic], &[]),
        NicSend = "_gnix_cm_nic_send" => (Gni, Op::Post, &[Nic, To, Data], &[Length]),
        VcConnect = "_gnix_vc_connect" => (Gni, Op::Post, &[Nic, To], &[]),
    }
    also RECORDED_ONLY {
        GetSupportedImageFormats = "clGetSupportedImageFormats" => (V1_1, Op::Use, &[Context], &[]),
        CreateContextFromType = "clCreateContextFromType" => (V1_1, Op::Create(K::Context), &[], &[Platform]),
        GetGlContextInfoKhr = "clGetGLContextInfoKHR" => (V1_1, Op::Use, &[], &[Platform]),
        UnloadPlatformCompiler = "clUnloadPlatformCompiler" => (V1_2, Op::Use, &[Platform], &[]),
        GetExtensionFunctionAddressForPlatform = "clGetExtensionFunctionAddressForPlatform" => (V1_2, Op::Use, &[Platform], &[]),
        CreateSubDevicesExt = "clCreateSubDevicesEXT" => (V1_1, Op::Create(K::SubDevice), &[Device], &[]),
        RetainDeviceExt = "clRetainDeviceEXT" => (V1_1, Op::Retain, &[Device], &[]),
        ReleaseDeviceExt = "clReleaseDeviceEXT" => (V1_1, Op::Release, &[Device], &[]),
        GetDeviceAndHostTimer = "clGetDeviceAndHostTimer" => (V2_1, Op::Use, &[Device], &[]),
        GetHostTimer = "clGetHostTimer" => (V2_1, Op::Use, &[Device], &[]),
        SetCommandQueueProperty = "clSetCommandQueueProperty" => (V1_1, Op::Use, &[Queue], &[]),
        SetDefaultDeviceCommandQueue = "clSetDefaultDeviceCommandQueue" => (V2_1, Op::Use, &[Context, Device, Queue], &[]),

        CreateBufferWithProperties = "clCreateBufferWithProperties" => (V3_0, Op::Create(K::Buffer), &[Context], &[Svm]),
        CreateImageWithProperties = "clCreateImageWithProperties" => (V3_0, Op::Create(K::Image), &[Context], &[Buffer]),
        CreateImage2D = "clCreateImage2D" => (V1_1, Op::Create(K::Image), &[Context], &[]),
        CreateImage3D = "clCreateImage3D" => (V1_1, Op::Create(K::Image), &[Context], &[]),
        CreatePipe = "clCreatePipe" => (V2_0, Op::Create(K::Buffer), &[Context], &[]),
        CreateFromGlBuffer = "clCreateFromGLBuffer" => (V1_1, Op::Create(K::Buffer), &[Context], &[]),
        CreateFromGlTexture = "clCreateFromGLTexture" => (V1_2, Op::Create(K::Image), &[Context], &[]),
        CreateFromGlTexture2D = "clCreateFromGLTexture2D" => (V1_1, Op::Create(K::Image), &[Context], &[]),
        CreateFromGlTexture3D = "clCreateFromGLTexture3D" => (V1_1, Op::Create(K::Image), &[Context], &[]),
        CreateFromGlRenderbuffer = "clCreateFromGLRenderbuffer" => (V1_1, Op::Create(K::Image), &[Context], &[]),
        CreateFromEglImageKhr = "clCreateFromEGLImageKHR" => (V1_1, Op::Create(K::Image), &[Context], &[]),
        GetImageInfo = "clGetImageInfo" => (V1_1, Op::Use, &[Memory], &[]),
        GetPipeInfo = "clGetPipeInfo" => (V2_0, Op::Use, &[Memory], &[]),
        GetGlObjectInfo = "clGetGLObjectInfo" => (V1_1, Op::Use, &[Memory], &[]),
        GetGlTextureInfo = "clGetGLTextureInfo" => (V1_1, Op::Use, &[Memory], &[]),
        CreateSamplerWithProperties = "clCreateSamplerWithProperties" => (V2_0, Op::Create(K::Sampler), &[Context], &[]),

        CreateProgramWithBinary = "clCreateProgramWithBinary" => (V1_1, Op::Create(K::Program), &[Context], &[Devices]),
        CreateProgramWithBuiltInKernels = "clCreateProgramWithBuiltInKernels" => (V1_2, Op::Create(K::Program), &[Context], &[Devices]),
        CreateProgramWithIl = "clCreateProgramWithIL" => (V2_1, Op::Create(K::Program), &[Context], &[]),
        CompileProgram = "clCompileProgram" => (V1_2, Op::Compile, &[Program], &[Devices, Programs, Notify]),
        LinkProgram = "clLinkProgram" => (V1_2, Op::Create(K::Program), &[Context], &[Devices, Programs, Notify]),
        SetProgramSpecializationConstant = "clSetProgramSpecializationConstant" => (V2_2, Op::Use, &[Program], &[]),
        CreateKernelsInProgram = "clCreateKernelsInProgram" => (V1_1, Op::Create(K::Kernel), &[Program], &[]),
        SetKernelExecInfo = "clSetKernelExecInfo" => (V2_0, Op::Use, &[Kernel], &[]),
        GetKernelArgInfo = "clGetKernelArgInfo" => (V1_2, Op::Use, &[Kernel], &[]),
        GetKernelWorkGroupInfo = "clGetKernelWorkGroupInfo" => (V1_1, Op::Use, &[Kernel], &[Device]),
        GetKernelSubGroupInfo = "clGetKernelSubGroupInfo" => (V2_1, Op::Use, &[Kernel], &[Device]),
        GetKernelSubGroupInfoKhr = "clGetKernelSubGroupInfoKHR" => (V2_0, Op::Use, &[Kernel], &[Device]),
        GetKernelSuggestedLocalWorkSize = "clGetKernelSuggestedLocalWorkSize" => (V3_1, Op::Use, &[Queue, Kernel], &[]),

        GetEventProfilingInfo = "clGetEventProfilingInfo" => (V1_1, Op::Use, &[Event], &[]),
        CreateEventFromGlsyncKhr = "clCreateEventFromGLsyncKHR" => (V1_1, Op::Use, &[Context], &[]),
        CreateEventFromEglSyncKhr = "clCreateEventFromEGLSyncKHR" => (V1_1, Op::Use, &[Context], &[]),

        EnqueueReadBufferRect = "clEnqueueReadBufferRect" => (V1_1, Op::Enqueue, &[Queue, Buffer], MAY_BLOCK),
        EnqueueWriteBufferRect = "clEnqueueWriteBufferRect" => (V1_1, Op::Enqueue, &[Queue, Buffer], MAY_BLOCK),
        EnqueueCopyBufferRect = "clEnqueueCopyBufferRect" => (V1_1, Op::Enqueue, &[Queue, Buffer, Target], PLAIN),
        EnqueueFillImage = "clEnqueueFillImage" => (V1_2, Op::Enqueue, &[Queue, Image], PLAIN),
        EnqueueCopyImage = "clEnqueueCopyImage" => (V1_1, Op::Enqueue, &[Queue, Memories], PLAIN),
        EnqueueCopyImageToBuffer = "clEnqueueCopyImageToBuffer" => (V1_1, Op::Enqueue, &[Queue, Image, Buffer], PLAIN),
        EnqueueCopyBufferToImage = "clEnqueueCopyBufferToImage" => (V1_1, Op::Enqueue, &[Queue, Buffer, Image], PLAIN),
        EnqueueMapImage = "clEnqueueMapImage" => (V1_1, Op::Enqueue, &[Queue, Image], MAY_BLOCK),
        EnqueueMigrateMemObjects = "clEnqueueMigrateMemObjects" => (V1_2, Op::Enqueue, &[Queue, Memories], PLAIN),
        EnqueueTask = "clEnqueueTask" => (V1_1, Op::Enqueue, &[Queue, Kernel], PLAIN),
        EnqueueNativeKernel = "clEnqueueNativeKernel" => (V1_1, Op::Enqueue, &[Queue, Memories], &[After, WantEvent, Notify]),
        EnqueueMarker = "clEnqueueMarker" => (V1_1, Op::Enqueue, &[Queue], &[WantEvent]),
        EnqueueBarrier = "clEnqueueBarrier" => (V1_1, Op::Enqueue, &[Queue], &[]),
        EnqueueWaitForEvents = "clEnqueueWaitForEvents" => (V1_1, Op::Enqueue, &[Queue, After], &[]),
        EnqueueAcquireGlObjects = "clEnqueueAcquireGLObjects" => (V1_1, Op::Enqueue, &[Queue, Memories], PLAIN),
        EnqueueReleaseGlObjects = "clEnqueueReleaseGLObjects" => (V1_1, Op::Enqueue, &[Queue, Memories], PLAIN),
        EnqueueAcquireEglObjectsKhr = "clEnqueueAcquireEGLObjectsKHR" => (V1_1, Op::Enqueue, &[Queue, Memories], PLAIN),
        EnqueueReleaseEglObjectsKhr = "clEnqueueReleaseEGLObjectsKHR" => (V1_1, Op::Enqueue, &[Queue, Memories], PLAIN),
        EnqueueSvmMemcpy = "clEnqueueSVMMemcpy" => (V2_0, Op::Enqueue, &[Queue, Regions], MAY_BLOCK),
        EnqueueSvmMap = "clEnqueueSVMMap" => (V2_0, Op::Enqueue, &[Queue, Regions], MAY_BLOCK),
        EnqueueSvmUnmap = "clEnqueueSVMUnmap" => (V2_0, Op::Enqueue, &[Queue, Regions], PLAIN),
        EnqueueSvmMigrateMem = "clEnqueueSVMMigrateMem" => (V2_1, Op::Enqueue, &[Queue, Regions], PLAIN),
    }
}

impl Function {
    /// The first version that has this function.
    pub fn since(self) -> Version {
        self.row().0
    }

    pub fn api(self) -> Api {
        self.since().api()
    }

    #[inline]
    pub fn operation(self) -> Operation {
        self.row().1
    }

    pub fn required(self) -> &'static [Param] {
        self.row().2
    }

    /// Every parameter, the required ones first. Any OpenCL call can have a failure injected.
    pub fn params(self) -> impl Iterator<Item = Param> {
        let injected = (self.api() == Api::OpenCl).then_some(Fail);
        self.required().iter().chain(self.row().3).copied().chain(injected)
    }

    /// Whether a call that succeeds gives a count or an id, where the C function returns one.
    pub fn answers_number(self) -> bool {
        matches!(self, Function::NicName | Function::DgramPack | Function::DgramUnpack)
    }

    /// Whether something can depend on how long a call lasts, and not only on its effect. Kernel
    /// setters clash by overlapping, a build's reply depends on when it returns, a poll makes
    /// progress for as long as it lasts, and a NIC's callbacks may begin until its free returns.
    pub fn duration_matters(self) -> bool {
        matches!(self.operation(), Op::SetArgument | Op::Build | Op::Poll)
            || matches!(self, Function::CloneKernel | Function::NicFree)
    }

    /// The kind of handle that the function returns, not counting a command's event.
    pub fn makes(self) -> Option<K> {
        match self.operation() {
            Op::Discover(kind) | Op::Create(kind) => Some(kind),
            Op::Post => Some(K::Operation),
            _ if matches!(self, Function::EnqueueMapBuffer | Function::EnqueueMapImage) => {
                Some(K::Mapping)
            }
            _ => None,
        }
    }

    /// The queries that this function takes.
    pub fn infos(self) -> impl Iterator<Item = Query> {
        Query::ALL.iter().copied().filter(move |&info| {
            self.operation() == Op::Query
                && self.required()[0].ty() == crate::Type::Handle(info.class())
                && (info == Query::BuildStatus) == (self == Function::GetProgramBuildInfo)
        })
    }
}
