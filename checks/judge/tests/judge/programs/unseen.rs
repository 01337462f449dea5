//! Arguments and calls that a program's trace does not show.

use super::recorder::{KERNEL, TEAR_DOWN, assert_breaks, assert_undecided};
use tenure_model::{Function, Param};

#[track_caller]
fn assert_clean(text: &str) {
    assert_breaks(&format!("{text}; {TEAR_DOWN}"), &[]);
}

#[test]
fn a_failure_that_an_unrecorded_argument_may_explain_is_nobodys_fault() {
    assert_clean(
        "CreateBuffer context=c = -61; CreateBuffer context=null = -30; GetMemObjectInfo memory=b = -30
        EnqueueReadBuffer queue=q buffer=b blocking=true want_event=true = -30
        EnqueueMapBuffer queue=q buffer=b blocking=true = 0 handle=p
        EnqueueUnmapMemObject queue=q memory=b mapping=p = -57
        EnqueueUnmapMemObject queue=q memory=b mapping=p = 0",
    );
}

#[test]
fn a_failure_that_nothing_explains_is_still_the_drivers() {
    assert_breaks("RetainMemObject memory=b = -30; finished", &["call.succeeds"]);
    assert_breaks("EnqueueFillImage queue=q image=b = 0; finished", &["memory.kind-is-checked"]);
}

#[test]
fn calls_may_make_several_objects_or_none() {
    assert_clean(
        "GetDeviceIDs = 0; GetDeviceIDs = 0 handle=d; GetDeviceIDs = 0 handle=other
        GetCommandQueueInfo queue=q info=CL_QUEUE_DEVICE = 0 handle=d
        CreateCommandQueue context=c device=other = -33
        CreateProgramWithBinary context=c devices=[d] = 0 handle=p; CreateKernelsInProgram program=p = 0
        CreateKernelsInProgram program=p = 0 handle=k; CreateKernelsInProgram program=p = 0 handle=l
        ReleaseKernel kernel=k = 0; ReleaseKernel kernel=l = 0; ReleaseProgram program=p = 0",
    );
    let text = "GetDeviceIDs = 0 handle=other; CreateCommandQueue context=c device=other = 0 handle=r; finished";
    assert_breaks(text, &["queue.device-in-context"]);
}

#[test]
fn a_link_callback_sees_the_program_first_and_a_failed_link_still_makes_one() {
    let link = "CreateProgramWithSource context=c = 0 handle=o; CompileProgram program=o = 0
        CreateSampler context=c = 0 handle=p; ReleaseSampler sampler=p = 0
        LinkProgram context=c programs=[o] notify=1; in 1 handle=p
        GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS = 0 value=-2; out 1; = -17 handle=p
        ReleaseProgram program=o = 0";
    assert_clean(&format!("{link}; ReleaseProgram program=p = 0"));
    assert_breaks(&format!("{link}; {TEAR_DOWN}"), &["leak.reference"]);
}

#[test]
fn a_build_may_call_back_and_then_be_refused_for_its_options() {
    assert_clean(
        "CreateProgramWithSource context=c = 0 handle=p; BuildProgram program=p notify=1; run 1 handle=p; = -43
        CompileProgram program=p notify=2; run 2 handle=p; = -66; ReleaseProgram program=p = 0",
    );
}

#[test]
fn each_device_of_a_context_may_have_its_own_build() {
    assert_clean(
        "GetDeviceIDs = 0 handle=e; CreateContext devices=[d,e] = 0 handle=x
        CreateProgramWithSource context=x = 0 handle=p; BuildProgram program=p devices=[d] = 0
        GetProgramBuildInfo program=p device=e info=CL_PROGRAM_BUILD_STATUS = 0 value=-1
        ReleaseProgram program=p = 0; ReleaseContext context=x = 0",
    );
}

#[test]
fn a_number_passed_to_a_kernel_replaces_a_handle() {
    assert_clean(&format!(
        "{KERNEL}; CreateBuffer context=c = 0 handle=m; SetKernelArg kernel=k index=0 value=m = 0
        ReleaseMemObject memory=m = 0; SetKernelArg kernel=k index=0 value=number = 0
        SetKernelArgSVMPointer kernel=k index=1 svm=host = 0
        EnqueueNDRangeKernel queue=q kernel=k = 0; ReleaseKernel kernel=k = 0"
    ));
}

#[test]
fn a_handle_is_unknown_only_if_an_extension_could_have_made_it() {
    let uses = "EnqueueMarker queue=r want_event=true = 0 event=e; SetEventCallback event=e status=0 notify=1 = 0
        @9 run 1 handle=e status=0; GetEventInfo event=e info=CL_EVENT_COMMAND_QUEUE = 0 handle=r
        EnqueueBarrierWithWaitList queue=q after=[e] = 0; ReleaseEvent event=e = 0; ReleaseCommandQueue queue=r = 0";
    assert_clean(&format!("note extension name=clCreateCommandQueueWithPropertiesKHR; {uses}"));
    for harmless in ["clGetKernelSuggestedLocalWorkSizeKHR", "clEnqueueCommandBufferKHR"] {
        let text = format!("note extension name={harmless}; Flush queue=r; crash");
        assert_breaks(&text, &["handle.never-valid"]);
    }
}

#[test]
fn an_extension_may_reuse_the_address_of_a_released_object_of_its_class() {
    let again = "EnqueueMarker queue=q want_event=true = 0 event=e; ReleaseEvent event=e = 0
        WaitForEvents events=[e] = 0; ReleaseEvent event=e = 0";
    assert_clean(&format!("note extension name=clEnqueueMemcpyINTEL; {again}"));
    let text = format!("note extension name=clImportMemoryARM; {again}; finished");
    assert_breaks(&text, &["handle.use-after-release"]);
}

#[test]
fn an_unseen_call_may_have_waited() {
    let free = "SVMAlloc context=c = 0 handle=s; EnqueueSVMMemcpy queue=q regions=[s] = 0; SVMFree context=c svm=s = 0";
    assert_breaks(&format!("{free}; finished"), &["svm.free-after-commands"]);
    assert_clean(&format!("note extension name=clEnqueueMemcpyINTEL; {free}"));
}

#[test]
fn the_driver_is_not_blamed_for_what_unseen_calls_may_cause() {
    assert_undecided("note extension name=clImportMemoryARM; RetainMemObject memory=x; crash");
    assert_undecided("note extension name=clEnqueueWaitSemaphoresKHR; Finish queue=q; timeout");
}

#[test]
fn the_manual_lists_every_function_that_only_a_program_calls() {
    let manual = include_str!("../../../../../docs/trace-format.md");
    for function in Function::RECORDED_ONLY {
        let params = function.recorded_params().filter(|&param| param != Param::Unseen);
        let params = params.map(|param| format!("`{param}`")).collect::<Vec<_>>().join(", ");
        let has_it = |row: &str| {
            row.contains(&format!("`{function}`")) && row.ends_with(&format!("| {params} |"))
        };
        assert!(manual.lines().any(has_it), "docs/trace-format.md lacks {function} with {params}");
    }
}
