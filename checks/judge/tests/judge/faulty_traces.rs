//! For each rule that binds drivers and that a trace can show, a trace that breaks it alone.

use crate::shorthand::{broken, judge};
use tenure_model::{Api, Party, Rule};

const ABBREVIATIONS: &[(&str, &str)] = &[
    ("$compiled", "$program; CompileProgram program=p = 0"),
    ("$native", "EnqueueNativeKernel queue=q notify=1 want_event=true"),
    (
        "$timed",
        "CreateCommandQueue context=c profiling=true = 0 handle=t; EnqueueWriteBuffer queue=t buffer=b want_event=true",
    ),
    ("$free", "SVMAlloc context=c = 0 handle=s; EnqueueSVMFree queue=q pointers=[s] notify=1"),
    ("$gated", "$gate; $write after=[g] = 0 event=e"),
    ("$late", "$written; Finish queue=q = 0; SetEventCallback event=e notify=1"),
    ("$written", "$write = 0 event=e"),
    ("$write", "EnqueueWriteBuffer queue=q buffer=b want_event=true"),
    (
        "$unordered",
        "CreateCommandQueue context=c out_of_order=true = 0 handle=o; $gate; EnqueueWriteBuffer queue=o buffer=b after=[g] = 0",
    ),
    ("$apart", "CreateCommandQueue context=c out_of_order=true = 0 handle=o"),
    ("$gate", "CreateUserEvent context=c = 0 handle=g"),
    ("$kernel", "$built; CreateKernel program=p parameters=[buffer] = 0 handle=k"),
    ("$built", "$program; BuildProgram program=p = 0"),
    ("$program", "CreateProgramWithSource context=c = 0 handle=p"),
    ("$status", "GetEventInfo info=CL_EVENT_COMMAND_EXECUTION_STATUS"),
    ("$destructor", "SetMemObjectDestructorCallback memory=b notify"),
    ("$drop", "ReleaseMemObject memory=b = 0"),
    (
        "$context",
        "SetContextDestructorCallback context=c notify=1 = 0; ReleaseContext context=c = 0",
    ),
    ("$hang", "timeout waited_ms=2000"),
];

pub fn spell_out(trace: &str) -> String {
    ABBREVIATIONS.iter().fold(trace.to_owned(), |text, (short, long)| text.replace(short, long))
}

pub const AMD: &str = "profiles=[amd-queue-thread]";

/// The rule, with `?` if it is disputed; the header's further fields; the trace.
#[rustfmt::skip]
const FAULTS: &[(&str, &str, &str)] = &[
    ("call.succeeds", "", "Flush queue=q = -30"),
    ("call.returns", "", "$written; Finish queue=q; $hang"),
    ("call.does-not-crash", "", "Flush queue=q; crash"),
    ("creation.all-or-nothing", "", "CreateSampler context=c = 0"),
    ("handle.null-is-refused", "", "RetainSampler sampler=null = 0"),
    ("handle.same-context", "", "CreateContext = 0 handle=d; CreateUserEvent context=d = 0 handle=g; $write after=[g] = 0 event=e"),
    ("handle.unique", "", "CreateSampler context=c = 0 handle=q"),
    ("handle.checked", "profiles=[checked-handles]", "$drop; $drop"),
    ("count.covers-references", "", "RetainContext context=c = 0; GetContextInfo context=c info=CL_CONTEXT_REFERENCE_COUNT = 0 value=1"),
    ("count.exact-when-idle?", "", "GetMemObjectInfo memory=b info=CL_MEM_REFERENCE_COUNT = 0 value=2"),
    ("count.root-device-is-one", "", "GetDeviceIDs = 0 handle=d; RetainDevice device=d = 0; GetDeviceInfo device=d info=CL_DEVICE_REFERENCE_COUNT = 0 value=2"),
    ("query.names-owner", "", "GetMemObjectInfo memory=b info=CL_MEM_CONTEXT = 0 handle=q"),
    ("object.outlives-references", "", "$destructor=1 = 0; run 1"),
    ("buffer.outlives-sub-buffers", "", "CreateSubBuffer buffer=b = 0 handle=s; $destructor=1 = 0; $drop; run 1"),
    ("buffer.outlives-images?", "", "CreateImage context=c buffer=b = 0 handle=i; $destructor=1 = 0; $drop; run 1"),
    ("memory.outlives-commands", "", "$written; $destructor=1 = 0; $drop; run 1; $status event=e = 0 value=3"),
    ("kernel.outlives-commands", "", "$kernel; SetKernelArg kernel=k index=0 value=b = 0; EnqueueNDRangeKernel queue=q kernel=k want_event=true = 0 event=e;
        SetProgramReleaseCallback program=p notify=1 = 0; ReleaseKernel kernel=k = 0; ReleaseProgram program=p = 0; run 1; $status event=e = 0 value=3"),
    ("program.outlives-kernels", "", "$kernel; SetProgramReleaseCallback program=p notify=1 = 0; ReleaseProgram program=p = 0; run 1"),
    ("context.outlives-attached", "", "$context; run 1"),
    ("context.outlives-events?", "", "$gate; $drop; ReleaseCommandQueue queue=q = 0; $context; run 1"),
    ("context.outlives-released?", "", "$destructor=2 = 0; $drop; ReleaseCommandQueue queue=q = 0; $context; run 1"),
    ("destructor.reverse-order", "", "$destructor=1 = 0; $destructor=2 = 0; $drop; run 1; run 2"),
    ("destructor.no-overlap", "", "$destructor=1 = 0; $destructor=2 = 0; $drop; @8 in 2; @9 in 1"),
    ("destructor.eventually", "", "$destructor=1 = 0; $drop; await 1; $hang"),
    ("destructor.despite-events?", "", "$written; Finish queue=q = 0; $destructor=1 = 0; $drop; await 1; $hang"),
    ("context.despite-unset-events?", "", "$gate; ReleaseEvent event=g = 0; $drop; ReleaseCommandQueue queue=q = 0; ReleaseContext context=c; $hang"),
    ("callback.despite-later-commands?", "", "$written; SetEventCallback event=e status=0 notify=1 = 0; $gate; EnqueueMarkerWithWaitList queue=q after=[g] = 0; Flush queue=q = 0; await 1; $hang"),
    ("call.does-not-crash", "", "$gated; SetUserEventStatus event=g status=-5 = 0; WaitForEvents events=[e]; crash"),
    ("call.succeeds?", "", "$gate; SetUserEventStatus event=g status=-5 = 0; EnqueueMarkerWithWaitList queue=q after=[g] = -14"),
    ("callback.error-argument?", "", "$gate; SetUserEventStatus event=g status=-5 = 0; SetEventCallback event=g status=0 notify=1 = 0; run 1 status=0"),
    ("context.needs-a-device", "", "CreateContext devices=[] = -33"),
    ("queue.device-in-context", "", "GetDeviceIDs index=1 = 0 handle=d; CreateCommandQueue context=c device=d = 0 handle=r"),
    ("memory.kind-is-checked", "", "CreateSubBuffer buffer=b = 0 handle=s; CreateSubBuffer buffer=s = 0 handle=t"),
    ("memory.unmap-needs-mapping", "", "EnqueueUnmapMemObject queue=q memory=b mapping=m = 0"),
    ("event.status-advances", "", "$written; $status event=e = 0 value=1; $status event=e = 0 value=2"),
    ("command.waits-for-list", "", "$gated; $status event=e = 0 value=1"),
    ("queue.in-order", "", "$written; $write = 0 event=f; $status event=f = 0 value=0; $status event=e = 0 value=1"),
    ("marker.waits-for-earlier", "", "$unordered; EnqueueMarkerWithWaitList queue=o want_event=true = 0 event=e; $status event=e = 0 value=0"),
    ("barrier.holds-later", "", "$unordered; EnqueueBarrierWithWaitList queue=o = 0; EnqueueWriteBuffer queue=o buffer=b want_event=true = 0 event=e; $status event=e = 0 value=0"),
    ("queue.independent-progress?", "", "$unordered; EnqueueReadBuffer queue=o buffer=b blocking=true; $hang"),
    ("flush.starts-commands", "", "$written; Flush queue=q = 0; $status event=e until=0; $hang"),
    ("flush.on-blocking-call", "", "$written; @1 Finish queue=q; SetEventCallback event=e status=0 notify=1 = 0; $status event=e until=0; $hang"),
    ("flush.on-queue-release", "", "$written; ReleaseCommandQueue queue=q = 0; $status event=e until=0; $hang"),
    ("queue.release-does-not-block?", "", "$written; CreateCommandQueue context=c = 0 handle=r; EnqueueMarkerWithWaitList queue=r after=[e] = 0; ReleaseCommandQueue queue=r; $hang"),
    ("finish.waits-for-commands", "", "$gated; Finish queue=q = 0"),
    ("command.blocking-waits", "", "$gate; EnqueueReadBuffer queue=q buffer=b after=[g] blocking=true = 0"),
    ("wait.waits-for-events", "", "$gate; WaitForEvents events=[g] = 0"),
    ("wait.reports-failure", "", "$gate; SetUserEventStatus event=g status=-5 = 0; WaitForEvents events=[g] = 0"),
    ("wait.needs-an-event", "", "WaitForEvents events=[] = 0"),
    ("failure.needs-a-cause", "", "$gated; $status event=e = 0 value=-5"),
    ("failure.terminates-dependants", "readings=[failure-stays-local]", "$gated; SetUserEventStatus event=g status=-5 = 0; $status event=e = 0 value=0"),
    ("failure.terminates-dependants?", "", "$gated; SetUserEventStatus event=g status=-5 = 0; $status event=e = 0 value=0"),
    ("user-event.status", "", "$gate; $status event=g = 0 value=3"),
    ("user-event.status", "profiles=[checked-handles]", "$gate; @1 $status event=g; ReleaseEvent event=g; @1 = 0 value=3"),
    ("user-event.set-once", "", "$gate; SetUserEventStatus event=g status=0 = 0; SetUserEventStatus event=g status=0 = 0"),
    ("user-event.arguments-are-checked", "", "$gate; SetUserEventStatus event=g status=1 = 0"),
    ("callback.once", "", "$destructor=1 = 0; $drop; run 1; run 1"),
    ("callback.handle-argument", "", "$destructor=1 = 0; $drop; run 1 handle=q"),
    ("callback.registration-is-checked", "", "$destructor=null = 0"),
    ("callback.not-early", "", "$gated; SetEventCallback event=e status=0 notify=1 = 0; run 1 status=0"),
    ("callback.eventually", "", "$written; SetEventCallback event=e status=0 notify=1 = 0; Finish queue=q = 0; await 1; $hang"),
    ("callback.late-registration", "", "$late status=0 = 0; await 1; $hang"),
    ("callback.on-failure", "", "$gate; SetEventCallback event=g status=0 notify=1 = 0; SetUserEventStatus event=g status=-5 = 0; await 1; $hang"),
    ("callback.skipped-status?", "", "$gate; SetEventCallback event=g status=1 notify=1 = 0; SetUserEventStatus event=g status=0 = 0; await 1; $hang"),
    ("callback.status-argument", "", "$late status=2 = 0; run 1 status=0"),
    ("callback.status-argument", "", "$late status=2; run 1 status=0; = 0"),
    ("marker.waits-for-earlier", "", "CreateCommandQueue context=c out_of_order=true = 0 handle=o; EnqueueWriteBuffer queue=o buffer=b want_event=true = 0 event=e;
        EnqueueMarkerWithWaitList queue=o want_event=true = 0 event=m; WaitForEvents events=[m] = 0; $status event=e = 0 value=3"),
    ("callback.status-reached", "version=\"1.2\"", "$late status=1 = 0; run 1 status=2"),
    ("callback.error-argument", "", "$gate; SetEventCallback event=g status=0 notify=1 = 0; SetUserEventStatus event=g status=-5 = 0; run 1 status=0"),
    ("callback.error-argument", "", "$gate; SetEventCallback event=g status=0 notify=1 = 0; SetUserEventStatus event=g status=-5; run 1 status=0; = 0"),
    ("affinity.queue-thread", AMD, "GetCommandQueueInfo queue=q info=CL_QUEUE_THREAD_HANDLE_AMD = 0 queue_thread=8; $late status=0 = 0; @9 run 1 status=0"),
    ("affinity.submitted-after-wait-list", AMD, "$gated; $status event=e = 0 value=2"),
    ("build.calls-back", "", "$program; BuildProgram program=p notify=1 = 0; await 1; $hang"),
    ("build.status", "", "$built; GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS = 0 value=-3"),
    ("build.no-attached-kernels", "", "$kernel; BuildProgram program=p = 0"),
    ("build.despite-busy-kernels?", "", "$kernel; SetKernelArg kernel=k index=0 value=b = 0; EnqueueNDRangeKernel queue=q kernel=k = 0; ReleaseKernel kernel=k = 0; BuildProgram program=p = -59"),
    ("build.status", "", "CreateProgramWithSource context=c broken=true = 0 handle=p; CompileProgram program=p = -11"),
    ("build.calls-back", "", "$compiled; LinkProgram context=c programs=[p] notify=1 = 0 handle=l; await 1; $hang"),
    ("build.needs-source", "", "$compiled; LinkProgram context=c programs=[p] = 0 handle=l; BuildProgram program=l = 0"),
    ("link.needs-compiled-inputs", "", "$compiled; CreateProgramWithSource context=c = 0 handle=o; LinkProgram context=c programs=[p,o] = 0 handle=l"),
    ("link.needs-compiled-inputs", "", "LinkProgram context=c programs=[] = -59"),
    ("kernel.needs-built-program", "", "$compiled; CreateKernel program=p = 0 handle=k"),
    ("command.arguments-are-checked", "", "EnqueueMarker queue=q = 0"),
    ("command.arguments-are-checked", "", "EnqueueNativeKernel queue=q notify=null = 0"),
    ("command.arguments-are-checked", "", "EnqueueSVMMigrateMem queue=q regions=[] = 0"),
    ("command.arguments-are-checked", "", "CreateImage context=c buffer=b = 0 handle=i; EnqueueCopyImageToBuffer queue=q image=i buffer=b = 0"),
    ("map.overlap-is-refused", "", "EnqueueMapBuffer queue=q buffer=b bytes=[0,8] access=write = 0 handle=m; EnqueueMapBuffer queue=q buffer=b bytes=[4,8] access=write = 0 handle=n"),
    ("wait.needs-an-event", "", "EnqueueWaitForEvents queue=q after=[] = 0"),
    ("memory.kind-is-checked", "", "CreateImage context=c = 0 handle=i; EnqueueCopyImage queue=q memories=[i,b] = 0"),
    ("handle.null-is-refused", "", "EnqueueSVMUnmap queue=q regions=[null] = 0"),
    ("barrier.holds-later", "version=\"1.1\"", "$unordered; EnqueueBarrier queue=o = 0; EnqueueWriteBuffer queue=o buffer=b want_event=true = 0 event=e; $status event=e = 0 value=0"),
    ("native.runs-as-command", "", "$gate; $native after=[g] = 0 event=e; run 1"),
    ("native.runs-as-command", "", "$native = 0 event=e; Finish queue=q = 0"),
    ("native.runs-as-command", "", "$native = 0 event=e; @9 in 1; $status event=e = 0 value=0"),
    ("native.runs-as-command", "", "$native = 0 event=e; Finish queue=q; $hang"),
    ("memory.outlives-commands", "", "$native memories=[b] = 0 event=e; $destructor=2 = 0; $drop; @9 in 1; run 2"),
    ("context.outlives-released?", "", "EnqueueNativeKernel queue=q notify=1 = 0; $drop; ReleaseCommandQueue queue=q = 0; ReleaseContext context=c = 0; await 1; $hang"),
    ("svm.calls-free-function", "", "$gate; $free after=[g] = 0; run 1"),
    ("svm.calls-free-function", "", "$free = 0; Finish queue=q = 0; await 1; $hang"),
    ("callback.handle-argument", "", "$free = 0; run 1 handle=c"),
    ("context.no-error-after-destructor", "", "CreateContext notify=1; run 1; = 0 handle=d; run 1; SetContextDestructorCallback context=d notify=2 = 0; ReleaseContext context=d = 0; run 2; run 1"),
    ("profiling.needs-flag", "", "$written; Finish queue=q = 0; GetEventProfilingInfo event=e = 0"),
    ("profiling.needs-completion", "", "$gate; $timed after=[g] = 0 event=e; GetEventProfilingInfo event=e = 0"),
    ("profiling.needs-completion", "", "$timed = 0 event=e; GetEventProfilingInfo event=e = 0; $status event=e = 0 value=1"),
    ("profiling.is-available", "", "$timed = 0 event=e; WaitForEvents events=[e] = 0; GetEventProfilingInfo event=e = -7"),
    ("kernel.needs-built-program", "", "$program; CreateKernel program=p = 0 handle=k"),
    ("kernel.arguments-are-set", "", "$kernel; EnqueueNDRangeKernel queue=q kernel=k = 0"),
    ("kernel.arguments-not-retained", "", "$kernel; SetKernelArg kernel=k index=0 value=b = 0; $destructor=1 = 0; $drop; await 1; $hang"),
];

/// Whether the rule is about a moment that no record shows, as its prose then says.
pub fn is_unseen(rule: Rule) -> bool {
    tenure_spec::entry(rule.name()).unwrap().field("Traces").is_some()
}

#[test]
fn each_faulty_trace_breaks_its_rule() {
    let mut wrong = Vec::new();
    for &(rule, header, trace) in FAULTS {
        let trace = spell_out(trace);
        let mut found = broken(&judge(header, &trace));
        // Where a second thread makes the blocking call, that hangs too.
        found.retain(|other| other == rule || other != "call.returns" || !trace.contains("@1"));
        if found != [rule] {
            wrong.push(format!("{rule}: found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_the_standard_leaves_free_breaks_no_rule() {
    let failed_link = "$compiled; LinkProgram context=c programs=[p] = -17 handle=l";
    for (header, trace) in [
        ("", "CreateContext notify=1; run 1; = -6; run 1"),
        ("", "CreateContext notify=1 = 0 handle=d; ReleaseContext context=d = 0; run 1; run 1"),
        ("", "$free = 0; Finish queue=q = 0; @9 in 1 handle=q; @9 SVMFree context=c svm=s = 0"),
        ("", "$native = 0 event=e; WaitForEvents events=[e] = -14"),
        (
            "",
            "EnqueueFillBuffer queue=q buffer=b abort=true want_event=true = 0 event=f;
            $native after=[f] = 0 event=e; Finish queue=q = 0",
        ),
        ("", "EnqueueNativeKernel queue=q notify=1 memories=[null]; run 1; = 0"),
        ("", "$timed = 0 event=e; Flush queue=t = 0; GetEventProfilingInfo event=e = -7"),
        ("", &format!("{failed_link}; ReleaseProgram program=l = 0")),
        ("", "$program; LinkProgram context=c programs=[p] = -59"),
        ("", "$program; LinkProgram context=c programs=[p] = 0 handle=l; CreateKernel program=l = -45"),
        (
            "version=\"2.0\"",
            "CreateCommandQueue context=c profiling=true = 0 handle=t; SVMAlloc context=c = 0 handle=s;
            EnqueueSVMFree queue=t pointers=[s] want_event=true = 0 event=e;
            WaitForEvents events=[e] = 0; GetEventProfilingInfo event=e = -7",
        ),
    ] {
        assert_eq!(broken(&judge(header, &spell_out(trace))), [""; 0], "{trace}");
    }
}

#[test]
fn each_rule_on_drivers_has_a_faulty_trace_or_cannot_be_seen() {
    let binds = |rule: &&Rule| rule.party() == Party::Driver && rule.concerns(Api::OpenCl);
    for rule in Rule::ALL.iter().filter(binds) {
        let has_trace = FAULTS.iter().any(|fault| fault.0.trim_end_matches('?') == rule.name());
        assert_ne!(has_trace, is_unseen(*rule), "{rule}");
    }
}
