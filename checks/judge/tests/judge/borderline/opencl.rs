//! OpenCL.

use super::{Case, assert_verdicts, opencl};
use crate::faulty_traces::AMD;

#[rustfmt::skip]
const HANDLES: &[Case] = &[
    // NULL is a value for a platform, an image's buffer and a kernel's buffer, and for no other.
    ("", "GetPlatformInfo platform=null info=CL_PLATFORM_PROFILE = 0"),
    ("", "GetPlatformInfo platform=null info=CL_PLATFORM_PROFILE = -32"),
    ("", "CreateImage context=c buffer=null = 0 handle=i"),
    ("", "$kernel; SetKernelArg kernel=k index=0 value=null = 0"),
    ("handle.null-is-refused", "EnqueueWriteBuffer queue=q buffer=null = 0"),
    ("handle.use-after-release", "$kernel; $drop; SetKernelArg kernel=k index=0 value=b"),
    ("svm.use-after-free", "EnqueueSVMMemFill queue=q svm=b"),
    // Two threads that ask for the platform or a device at once each keep their name for it.
    ("", "@1 GetDeviceIDs name=one; GetDeviceIDs name=two = 0 handle=d; @1 = 0 handle=d; RetainDevice device=one = 0; RetainDevice device=two = 0"),
    ("", "@1 GetPlatformIDs name=one; GetPlatformIDs name=two; @1 = 0 handle=p; @1 GetPlatformInfo platform=one info=CL_PLATFORM_PROFILE = 0; = 0 handle=p"),
    // The text names no code for these mixtures of contexts.
    ("handle.own-context", "CreateContext = 0 handle=d; CreateImage context=d buffer=b = -65"),
    ("handle.own-context", "CreateContext = 0 handle=d; CreateUserEvent context=d = 0 handle=g; SVMAlloc context=c = 0 handle=v; EnqueueSVMFree queue=q pointers=[v] after=[g] = -57"),
    // A region is out of bounds in the other sort of memory object, but not in a sub-buffer.
    ("", "EnqueueReadImage queue=q image=b = -30"),
    ("", "CreateImage context=c = 0 handle=i; EnqueueWriteBuffer queue=q buffer=i = -30; CreateSubBuffer buffer=i = -30"),
    ("memory.kind-is-checked", "CreateSubBuffer buffer=b = 0 handle=s; CreateSubBuffer buffer=s = -30"),
    ("memory.kind-is-checked", "$kernel; CreateImage context=c = 0 handle=i; SetKernelArg kernel=k index=0 value=i = -30"),
    // A device may lack SVM, and a fill refuses NULL.
    ("", "SVMAlloc context=c = 0 handle=v; EnqueueSVMMemFill queue=q svm=v = -59"),
    ("call.succeeds", "EnqueueWriteBuffer queue=q buffer=b = -59"),
    ("", "EnqueueSVMMemFill queue=q svm=null = -30"),
    // Maps for writing are refused only if they overlap.
    ("", "EnqueueMapBuffer queue=q buffer=b bytes=[0,8] access=write = 0 handle=m; EnqueueMapBuffer queue=q buffer=b bytes=[8,8] access=write = 0 handle=n"),
    // A mapping ends as its unmap is enqueued.
    ("memory.unmap-needs-mapping", "EnqueueMapBuffer queue=q buffer=b blocking=true = 0 handle=m name=m;
        EnqueueUnmapMemObject queue=q memory=b mapping=m = 0; EnqueueUnmapMemObject queue=q memory=b mapping=m = 0"),
    ("", "$kernel; @1 RetainKernel kernel=k; SetKernelArg kernel=k index=0 value=b = 0"),
    ("kernel.one-setter-at-a-time", "$kernel; @1 CloneKernel kernel=k; SetKernelArg kernel=k index=0 value=b"),
    ("call.succeeds", "$kernel; SetKernelArg kernel=k index=0 value=b = 0; EnqueueNDRangeKernel queue=q kernel=k = -52"),
    ("", "GetCommandQueueInfo queue=q info=CL_QUEUE_THREAD_HANDLE_AMD = -30"),
    ("call.succeeds", "GetCommandQueueInfo queue=q info=CL_QUEUE_THREAD_HANDLE_AMD = -36"),
];

#[rustfmt::skip]
const DELETION: &[Case] = &[
    // Neither an allocation nor a released event keeps a context.
    ("", "SVMAlloc context=c = 0 handle=v; $drop; ReleaseCommandQueue queue=q = 0; $context; run 1"),
    ("callback.event-needs-reference?", "$gate; SetEventCallback event=g status=0 notify=2 = 0; SetUserEventStatus event=g status=0 = 0;
        ReleaseEvent event=g = 0; $drop; ReleaseCommandQueue queue=q = 0; $context; @8 in 1; @9 in 2 status=0; @9 RetainEvent event=g = 0"),
    // No reading lets a query bring back an object whose deletion has begun.
    ("handle.use-after-release", "CreateImage context=c buffer=b = 0 handle=i; $destructor=1 = 0; $drop; GetMemObjectInfo memory=i info=CL_MEM_ASSOCIATED_MEMOBJECT = 0 handle=b;
        ReleaseMemObject memory=i = 0; @9 in 1; RetainMemObject memory=b"),
    // The driver has deleted the buffer under its image, rather than the context over the buffer.
    ("buffer.outlives-images? context.outlives-attached", "CreateImage context=c buffer=b = 0 handle=i; $drop; ReleaseCommandQueue queue=q = 0; $context; run 1"),
    // The limits on callbacks are spelt out for a buffer's destructor, and not for a program's.
    ("callback.no-blocking-calls", "$destructor=1 = 0; $drop; in 1; Finish queue=q"),
    ("callback.limits-bind-every-kind?", "$program; SetProgramReleaseCallback program=p notify=1 = 0; ReleaseProgram program=p = 0; in 1; Finish queue=q"),
    // A gate holds as long as one command waits for it.
    ("user-event.release-while-gated", "CreateUserEvent context=c = 0 handle=h; $gate; CreateCommandQueue context=c = 0 handle=r; $write after=[g] = 0 event=e;
        EnqueueMarkerWithWaitList queue=r after=[g,h] want_event=true = 0 event=f; SetUserEventStatus event=h status=-5 = 0; WaitForEvents events=[f] = -14; ReleaseMemObject memory=b"),
];

#[rustfmt::skip]
const PROGRESS: &[Case] = &[
    // A command may be submitted ahead of what it waits for.
    ("", "$written; $write = 0 event=f; $status event=f = 0 value=2; $status event=e = 0 value=3"),
    ("", "$written; $write after=[e] = 0 event=f; $status event=f = 0 value=2; $status event=e = 0 value=3"),
    // It may fail by itself, until something has shown that it succeeded.
    ("", "$written; Finish queue=q = 0; $status event=e = 0 value=-5"),
    ("failure.needs-a-cause", "$written; $status event=e = 0 value=0; $status event=e = 0 value=-5"),
    ("failure.needs-a-cause", "$late status=0 = 0; run 1 status=0; $status event=e = 0 value=-5"),
    ("", "$late status=2 = 0; run 1 status=2; $status event=e = 0 value=-5"),
    ("", "$gate; SetUserEventStatus event=g status=-5 = 0; $write after=[g] blocking=true = -14"),
    // Overlapping enqueues have some order.
    ("queue.in-order", "$write; @1 $write; = 0 event=e; @1 = 0 event=f; $status event=e = 0 value=1; $status event=f = 0 value=1; $status event=e = 0 value=1"),
    // A hang is put down to the command only if nothing but that is awaited.
    ("flush.starts-commands", "$written; SetEventCallback event=e status=0 notify=1 = 0; Flush queue=q = 0; await 1; $hang"),
    ("callback.eventually", "$written; SetEventCallback event=e status=0 notify=1 = 0; Flush queue=q = 0; $gate; WaitForEvents events=[g]; $hang"),
    ("call.returns", "$written; Flush queue=q = 0; $status event=e; $hang"),
];

/// A build may fail incidentally, and one in the background may do so unseen.
#[rustfmt::skip]
const BYTES: &[Case] = &[
    // A later write stands for an earlier one only where it covers it.
    ("command.needs-order", "$apart; EnqueueWriteBuffer queue=o buffer=b bytes=[0,16] want_event=true = 0 event=e; EnqueueWriteBuffer queue=o buffer=b bytes=[0,8] after=[e] = 0;
        EnqueueReadBuffer queue=q buffer=b bytes=[8,8]"),
    // The end of one command leaves the claims of the others in its queue.
    ("command.needs-order", "$apart; $write bytes=[0,8] = 0 event=e; $write bytes=[8,8] = 0 event=f; WaitForEvents events=[e] = 0; EnqueueReadBuffer queue=o buffer=b bytes=[8,8]"),
    // A marker with no wait list orders all that came before it in an out-of-order queue.
    ("", "$apart; EnqueueWriteBuffer queue=o buffer=b bytes=[0,8] = 0; EnqueueWriteBuffer queue=o buffer=b bytes=[8,8] = 0;
        EnqueueMarkerWithWaitList queue=o want_event=true = 0 event=m; EnqueueReadBuffer queue=q buffer=b bytes=[0,16] after=[m] = 0"),
    // An event of an in-order queue stands for the commands before its own too.
    ("", "$apart; $write bytes=[0,8] = 0 event=e; $write bytes=[8,8] = 0 event=f; EnqueueReadBuffer queue=o buffer=b bytes=[0,8] after=[f] = 0"),
    // A thread's launch ends its claim to the argument that it has set.
    ("", "$kernel; CreateBuffer context=c = 0 handle=x; SetKernelArg kernel=k index=0 value=b access=read = 0; EnqueueNDRangeKernel queue=q kernel=k = 0;
        @1 SetKernelArg kernel=k index=0 value=x access=read = 0; EnqueueNDRangeKernel queue=q kernel=k = 0"),
];

#[rustfmt::skip]
const BUILDS: &[Case] = &[
    ("", "$program; BuildProgram program=p = -11"),
    ("", "$program; BuildProgram program=p notify=1 = 0; run 1; CreateKernel program=p = -45"),
    ("", "$program; BuildProgram program=p notify=1 = 0; run 1; GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS = 0 value=-2"),
    ("call.succeeds", "$program; BuildProgram program=p notify=1 = 0; run 1; RetainProgram program=p = -45"),
    ("call.succeeds", "$built; CreateKernel program=p = -45"),
    // An executable is no input for a link.
    ("link.needs-compiled-inputs", "$compiled; CreateProgramWithSource context=c = 0 handle=x; BuildProgram program=x = 0; LinkProgram context=c programs=[p,x] = 0 handle=l"),
    // Only the last reference is needed by a build in progress.
    ("", "$program; RetainProgram program=p = 0; BuildProgram program=p notify=1; in 1; ReleaseProgram program=p = 0; out 1; = 0"),
    ("build.status", "$built; GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS = 0 value=-2"),
    ("build.status", "GetDeviceIDs = 0 handle=d; GetDeviceIDs index=1 = 0 handle=e; CreateContext devices=[d,e] = 0 handle=x;
        CreateProgramWithSource context=x = 0 handle=p; BuildProgram program=p = 0; GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS = 0 value=-1"),
];

#[test]
fn under_the_standard() {
    assert_verdicts(opencl(""), &[HANDLES, DELETION, PROGRESS, BYTES, BUILDS].concat());
}

#[test]
#[rustfmt::skip]
fn from_3_1_a_kernel_checks_its_argument_exactly() {
    assert_verdicts(opencl("version=\"3.1\""), &[
        ("memory.kind-is-checked", "$kernel; CreateImage context=c = 0 handle=i; SetKernelArg kernel=k index=0 value=i = -50"),
        ("handle.same-context", "$kernel; CreateContext = 0 handle=d; CreateBuffer context=d = 0 handle=m; SetKernelArg kernel=k index=0 value=m = 0"),
    ]);
}

#[test]
#[rustfmt::skip]
fn under_profiles() {
    assert_verdicts(opencl("profiles=[checked-handles]"), &[
        ("", "$drop; CreateImage context=c buffer=b = -65"),
        ("handle.checked", "$drop; CreateImage context=c buffer=b = -38"),
    ]);
    assert_verdicts(opencl(AMD), &[
        ("", "$written; $write = 0 event=f; $status event=f = 0 value=2; $status event=e = 0 value=3"),
        ("command.waits-for-list", "$written; $write after=[e] = 0 event=f; $status event=f = 0 value=2; $status event=e = 0 value=3"),
    ]);
}

#[test]
fn a_command_that_is_needed_in_two_ways_is_visited_once() {
    let link = |n: u32| format!("$write after=[e{n}] = 0 event=e{};", n + 1);
    let chain: String = (0..60).map(link).collect();
    let judgement =
        opencl("")(&format!("$write = 0 event=e0; {chain} WaitForEvents events=[e60] = 0"));
    assert_eq!(judgement.findings, []);
}

#[test]
#[rustfmt::skip]
fn a_call_that_is_wrongly_accepted_is_the_only_fault() {
    let foreign = "$kernel; CreateContext = 0 handle=d; CreateBuffer context=d = 0 handle=x; SetKernelArg kernel=k index=0 value=x = 0";
    let judge = |trace: &str| opencl("version=\"3.1\"")(&trace.replace("$foreign", foreign));
    assert_verdicts(judge, &[
        ("handle.same-context", "$foreign; EnqueueNDRangeKernel queue=q kernel=k = 0"),
        ("handle.same-context", "$foreign; EnqueueNDRangeKernel queue=q kernel=k = -52"),
        ("memory.kind-is-checked", "$kernel; CreateImage context=c = 0 handle=i; SetKernelArg kernel=k index=0 value=i = 0; EnqueueNDRangeKernel queue=q kernel=k = 0"),
        // An argument that the kernel does not have stands for no other.
        ("kernel.arguments-are-set", "$kernel; SetKernelArg kernel=k index=1 value=b = 0; EnqueueNDRangeKernel queue=q kernel=k = -52"),
        ("build.needs-source", "$compiled; LinkProgram context=c programs=[p] = 0 handle=l; BuildProgram program=l notify=1 = 0; run 1; CreateKernel program=l = -45"),
        ("build.no-attached-kernels", "$kernel; BuildProgram program=p notify=1 = 0; GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS = 0 value=-3; run 1"),
        ("build.no-attached-kernels", "$kernel; CompileProgram program=p = 0; LinkProgram context=c programs=[p] = 0 handle=l"),
        ("callback.registration-is-checked", "$written; SetEventCallback event=e status=3 notify=1 = 0; run 1 status=3"),
        ("kernel.needs-built-program", "$program; CreateKernel program=p = 0 handle=k; EnqueueNDRangeKernel queue=q kernel=k = -45; ReleaseKernel kernel=k = 0"),
        ("memory.kind-is-checked", "CreateSubBuffer buffer=b = 0 handle=s; CreateSubBuffer buffer=s = 0 handle=t; SetMemObjectDestructorCallback memory=t notify=1 = 0; ReleaseMemObject memory=t = 0; run 1"),
        ("handle.same-context", "CreateContext = 0 handle=d; CreateUserEvent context=d = 0 handle=g; $write after=[g] = 0 event=e; SetEventCallback event=e status=0 notify=1 = 0;
            SetUserEventStatus event=g status=0 = 0; WaitForEvents events=[e] = 0; run 1 status=0"),
        ("map.overlap-is-refused", "EnqueueMapBuffer queue=q buffer=b blocking=true bytes=[0,8] access=write = 0 handle=m name=m; EnqueueMapBuffer queue=q buffer=b blocking=true bytes=[0,8] access=write = 0 handle=n name=n;
            EnqueueUnmapMemObject queue=q memory=b mapping=n = 0; EnqueueUnmapMemObject queue=q memory=b mapping=m = 0"),
        // A driver that does refuse the call gets no such allowance.
        ("kernel.arguments-are-set", "$kernel; CreateImage context=c = 0 handle=i; SetKernelArg kernel=k index=0 value=i = -38; EnqueueNDRangeKernel queue=q kernel=k = 0"),
        ("callback.once", "$written; SetEventCallback event=e status=3 notify=1 = -30; run 1 status=3"),
    ]);
}
