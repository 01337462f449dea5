//! Guards on steps that no record shows, and steps that a judge goes on from though they are wrong.

use crate::run::{KERNEL, MAIN, OTHER, Run, reading, standard};
use std::sync::Arc;
use tenure_model::*;

#[test]
fn a_sub_device_need_only_outlive_a_queue_that_is_valid() {
    let script = "d = GetDeviceIDs; part = CreateSubDevices device=d;
        own = CreateCommandQueue context=c device=part; EnqueueMarkerWithWaitList queue=own; ReleaseDevice device=part";
    let run = Run::new(standard(), script);
    let deletion = Step::Delete(run.id("part"));
    assert_eq!(run.breaks(&deletion), [Rule::DeviceOutlivesQueues]);
    assert_eq!(run.then("ReleaseCommandQueue queue=own").breaks(&deletion), []);
}

#[test]
fn a_command_may_be_terminated_once_its_context_is_gone() {
    let script =
        "e = EnqueueMarkerWithWaitList queue=q; ReleaseCommandQueue queue=q; ReleaseCommandQueue queue=r;
        ReleaseMemObject memory=b; ReleaseMemObject memory=b2; ReleaseContext context=c";
    let mut run = Run::new(reading("context-awaits-release"), script);
    let termination = Step::Terminate(run.id("e"));
    assert_eq!(run.breaks(&termination), [Rule::FailureNeedsCause]);
    run.take(&Step::Delete(run.id("c")));
    assert_eq!(run.breaks(&termination), []);
}

#[test]
fn a_termination_may_spread_to_the_next_command_and_no_further() {
    let script = "e = EnqueueMarkerWithWaitList queue=q abort; f = EnqueueMarkerWithWaitList queue=q; g = EnqueueMarkerWithWaitList queue=q";
    let mut run = Run::new(standard(), script);
    run.take(&Step::Terminate(run.id("e")));
    assert_eq!(run.breaks(&Step::Terminate(run.id("f"))), []);
    run.take(&Step::Advance(run.id("f"), Stage::Complete));
    assert_eq!(run.breaks(&Step::Terminate(run.id("g"))), [Rule::FailureNeedsCause]);
}

#[test]
fn a_wait_reports_the_failure_of_an_event_that_is_released_meanwhile() {
    let script = "g = CreateUserEvent context=c; @1! WaitForEvents events=g;
        SetUserEventStatus event=g status=-5; ReleaseEvent event=g";
    assert_eq!(Run::new(standard(), script).returning(Code::SUCCESS), [Rule::WaitReportsFailure]);
}

#[test]
fn a_call_that_is_misuse_may_return_anything() {
    let run = Run::new(standard(), "@1! EnqueueCopyBuffer queue=q buffer=null target=garbage");
    assert_eq!(run.returning(Code::SUCCESS), []);
}

#[test]
fn a_creation_that_gives_no_handle_leaves_no_object() {
    let mut run = Run::new(standard(), "@1! s = CreateSampler context=c");
    let success = Step::Return(OTHER, Reply::code(Code::SUCCESS));
    assert_eq!(run.step(&success), [Rule::CreationAllOrNothing]);
    assert!(!run.state.remembers(run.id("s")));
}

#[test]
fn an_advance_to_the_stage_that_a_command_has_does_nothing() {
    let script = "g = CreateUserEvent context=c; e = EnqueueMarkerWithWaitList queue=q after=g";
    let run = Run::new(standard().with_profiles(&[Profile::AmdQueueThread]), script);
    let advance = |stage| run.breaks(&Step::Advance(run.id("e"), stage));
    assert_eq!(advance(Stage::Queued), []);
    assert_eq!(advance(Stage::Submitted), [Rule::SubmittedAfterWaitList]);
}

#[test]
fn a_callback_and_a_completion_stand_for_each_other() {
    let run = Run::new(standard(), "gone = SetMemObjectDestructorCallback memory=b notify");
    let (operation, completion) = (run.id("gone"), Arc::new(Completion::new(Code::SUCCESS)));
    let early = Step::Complete { thread: MAIN, operation, completion };
    assert_eq!(run.breaks(&early), [Rule::OutlivesReferences]);

    let run = Run::of(Version::Rdm, "a = fi_endpoint; r = fi_recv endpoint=a");
    let early =
        Step::BeginCallback { thread: MAIN, callback: run.id("r"), handle: None, status: None };
    assert_eq!(run.breaks(&early), [Rule::DeliveredOnce]);
}

#[test]
fn a_wait_has_one_code_for_a_failed_event_but_a_blocking_command_may_give_its_own() {
    let (failed, resources) =
        (Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, Code::OUT_OF_RESOURCES);
    let run = Run::new(standard().with_incidental_failures(), "g = CreateUserEvent context=c");

    let good = run.then("SetUserEventStatus event=g status=0; @1! WaitForEvents events=g");
    assert_eq!(good.returning(resources), []);
    assert_eq!(good.returning(failed), [Rule::WaitReportsFailure]);
    assert_eq!(good.returning(Code::INVALID_VALUE), [Rule::CallSucceeds]);

    let bad = run.then("SetUserEventStatus event=g status=-5; @1! WaitForEvents events=g");
    assert_eq!(bad.returning(failed), []);
    assert_eq!(bad.returning(resources), [Rule::WaitReportsFailure]);

    let mut own = run.then("@1! e = EnqueueReadBuffer queue=q buffer=b blocking abort");
    own.take(&Step::Terminate(own.id("e")));
    assert_eq!(own.returning(resources), []);
    assert_eq!(own.returning(Code::INVALID_VALUE), [Rule::WaitReportsFailure]);
}

#[test]
fn a_kernel_that_is_released_during_a_build_may_still_be_busy() {
    let script = "EnqueueTask queue=q kernel=k; @1 BuildProgram program=p; ReleaseKernel kernel=k";
    let run = Run::new(standard(), KERNEL).then(script);
    assert_eq!(run.returning(Code::INVALID_OPERATION), [Rule::BuildDespiteBusyKernels]);
}

#[test]
fn a_source_that_cannot_compile_has_the_status_of_an_error() {
    let script =
        "p = CreateProgramWithSource context=c broken; BuildProgram program=p notify; settle;
        @1! GetProgramBuildInfo program=p info=CL_PROGRAM_BUILD_STATUS";
    let run = Run::new(standard(), script);
    let answering =
        |status| run.breaks(&Step::Return(OTHER, Reply::success(Answer::Number(status))));
    assert_eq!([answering(-2), answering(0)], [vec![], vec![Rule::BuildStatus]]);
}
