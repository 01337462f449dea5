//! Traces that a judge gets wrong if it only keeps the least advanced state.

use crate::shorthand::{broken, judge};

const WRITE: &str = "EnqueueWriteBuffer queue=q buffer=b want_event=true";
const STATUS: &str = "GetEventInfo info=CL_EVENT_COMMAND_EXECUTION_STATUS";
const GATE: &str = "CreateUserEvent context=c = 0 handle=g";

#[track_caller]
fn assert_breaks(trace: &str, rules: &[&str]) {
    let judgement = judge("", trace);
    assert_eq!(broken(&judgement), rules, "{judgement:#?}");
    assert!(judgement.inconclusive.is_none_or(|why| why.contains("no end record")));
}

#[test]
fn a_status_may_be_as_old_as_its_query() {
    let write = format!("{WRITE} = 0 event=e");
    assert_breaks(
        &format!("{write}; @1 {STATUS} event=e; Finish queue=q = 0; @1 = 0 value=3"),
        &[],
    );
    assert_breaks(
        &format!("{write}; Finish queue=q = 0; @1 {STATUS} event=e = 0 value=3"),
        &["finish.waits-for-commands"],
    );
}

#[test]
fn either_of_two_awaited_events_may_have_failed() {
    let wait =
        format!("{WRITE} = 0 event=e; {WRITE} = 0 event=f; WaitForEvents events=[e,f] = -14");
    let statuses =
        |e, f| format!("{wait}; {STATUS} event=e = 0 value={e}; {STATUS} event=f = 0 value={f}");
    assert_breaks(&statuses(-5, 0), &[]);
    assert_breaks(&statuses(0, -5), &[]);
    assert_breaks(&statuses(0, 0), &["failure.terminates-dependants?"]);
}

#[test]
fn overlapping_enqueues_keep_their_order_open() {
    let gated = format!("{WRITE} after=[g]");
    let seen = format!("{STATUS} event=f = 0 value=0");
    assert_breaks(
        &format!("{GATE}; {gated}; @1 {WRITE}; = 0 event=e; @1 = 0 event=f; {seen}"),
        &[],
    );
    assert_breaks(
        &format!("{GATE}; {gated} = 0 event=e; @1 {WRITE} = 0 event=f; {seen}"),
        &["queue.in-order"],
    );
    // In the other order the second write is stuck behind the gate, so the hang is not the driver's.
    assert_breaks(
        &format!(
            "{GATE}; @1 {WRITE}; {gated} = 0 event=e; @1 = 0 event=f; join 1;
            @1 WaitForEvents events=[f]; timeout waited_ms=2000"
        ),
        &["user-event.never-set"],
    );
}

#[test]
fn any_number_of_overlapping_enqueues_leave_no_order_open() {
    let pair = |n| format!("{WRITE}; @1 {WRITE}; = 0 event=e{n}; @1 = 0 event=f{n};");
    let pairs: String = (0..200).map(pair).collect();
    let seen = |done, queued| {
        format!("{pairs} {STATUS} event={done} = 0 value=0; {STATUS} event={queued} = 0 value=3")
    };
    assert_breaks(&seen("e100", "f100"), &[]);
    assert_breaks(&seen("e100", "f99"), &["queue.in-order"]);
}

#[test]
fn overlapping_enqueues_still_run_one_at_a_time() {
    let seen = |statuses: &[(&str, i32)]| {
        let query =
            |&(event, status): &(&str, i32)| format!("{STATUS} event={event} = 0 value={status};");
        let queries: String = statuses.iter().map(query).collect();
        format!("{WRITE}; @1 {WRITE}; = 0 event=e; @1 = 0 event=f; {queries}")
    };
    assert_breaks(&seen(&[("e", 1), ("f", 1), ("f", 1), ("e", 0)]), &[]);
    assert_breaks(&seen(&[("e", 1), ("f", 3), ("e", 1), ("f", 1)]), &[]);
    assert_breaks(&seen(&[("e", 1), ("f", 1), ("e", 1)]), &["queue.in-order"]);
    assert_breaks(&seen(&[("e", 1), ("f", 3), ("f", 0), ("e", 1)]), &["queue.in-order"]);
}

#[test]
fn too_many_open_orders_are_inconclusive() {
    let register = "SetMemObjectDestructorCallback memory=b";
    let pair = |n| format!("{register} notify=1{n}; @1 {register} notify=2{n}; = 0; @1 = 0;");
    let judgement = judge("", &(0..12).map(pair).collect::<String>());
    assert!(judgement.findings.is_empty());
    assert!(judgement.inconclusive.unwrap().contains("orders open"));
}

#[test]
fn a_crash_after_a_possible_misuse_is_not_the_drivers() {
    let race = "@1 RetainMemObject memory=b; ReleaseMemObject memory=b; crash";
    assert_breaks(race, &["handle.use-after-release"]);
    assert_breaks(&format!("RetainMemObject memory=b = 0; {race}"), &["call.does-not-crash"]);
}

#[test]
fn a_handle_need_only_be_valid_until_its_call_takes_effect() {
    assert_breaks(
        &format!(
            "{GATE}; SetUserEventStatus event=g status=0 = 0;
            SetEventCallback event=g status=0 notify=1;
            @9 in 1 status=0; @9 ReleaseEvent event=g = 0; @9 out 1; = 0"
        ),
        &[],
    );
}

#[test]
fn an_address_may_be_reused_before_its_release_returns() {
    let create = "CreateBuffer context=c = 0 handle=b";
    assert_breaks(
        &format!("@1 ReleaseMemObject memory=b; {create}; @1 = 0; RetainMemObject memory=b = 0"),
        &[],
    );
    assert_breaks(create, &["handle.unique"]);
}

#[test]
fn late_is_told_from_never_only_by_a_recorded_wait() {
    let owed =
        "SetMemObjectDestructorCallback memory=b notify=1 = 0; ReleaseMemObject memory=b = 0";
    let waited = judge("", &format!("{owed}; finished waited_ms=2000"));
    assert_eq!(broken(&waited), ["destructor.eventually"]);
    assert_eq!(waited.findings[0].waited_ms, Some(2000));

    let hasty = judge("", &format!("{owed}; finished"));
    assert!(hasty.findings.is_empty() && hasty.inconclusive.is_some());
}

#[test]
fn a_flush_is_missing_only_if_no_thread_could_supply_it() {
    let wait = format!("{WRITE} = 0 event=e; SetEventCallback event=e status=0 notify=1 = 0");
    assert_breaks(&format!("{wait}; await 1; timeout waited_ms=2000"), &["flush.missing"]);

    let running = judge("", &format!("{wait}; spawn 1; await 1; timeout waited_ms=2000"));
    assert!(running.findings.is_empty() && running.inconclusive.is_some());
}

#[test]
fn a_deep_queue_with_callbacks_needs_no_search() {
    let command =
        |n| format!("{WRITE} = 0 event=e{n}; SetEventCallback event=e{n} status=0 notify={n} = 0;");
    let commands: String = (0..5000).map(command).collect();
    let callbacks: String = (0..5000).rev().map(|n| format!("@9 run {n} status=0;")).collect();
    assert_breaks(&format!("{commands} {callbacks}"), &[]);
}

#[test]
fn many_threads_releasing_at_once_need_no_search() {
    let each = |text: &str| (1..=40).map(|n| format!("@{n} {text};")).collect::<String>();
    let (retains, releases) =
        (each("RetainMemObject memory=b = 0"), each("ReleaseMemObject memory=b"));
    let destructor = "SetMemObjectDestructorCallback memory=b notify=1 = 0";
    let last = "ReleaseMemObject memory=b = 0";
    assert_breaks(
        &format!("{destructor}; {retains} {last}; {releases} @99 run 1; {}", each("= 0")),
        &[],
    );
}

#[test]
fn objects_long_dead_are_forgotten_and_live_ones_are_not() {
    let churn =
        |n| format!("CreateSampler context=c = 0 handle=s{n}; ReleaseSampler sampler=s{n} = 0;");
    let churn: String = (0..30_000).map(churn).collect();
    let live = "RetainMemObject memory=b = 0";
    assert_breaks(
        &format!("{churn} {live}; RetainSampler sampler=s29999"),
        &["handle.use-after-release"],
    );
    assert_breaks(&format!("{churn} {live}; RetainSampler sampler=s0"), &["handle.never-valid"]);
}

#[test]
fn running_out_of_memory_changes_nothing() {
    let release_all = "ReleaseMemObject memory=b = 0; ReleaseCommandQueue queue=q = 0; ReleaseContext context=c = 0";
    assert_breaks(
        &format!(
            "CreateSampler context=c = -6; RetainContext context=c = -5; {release_all}; finished"
        ),
        &[],
    );
}

#[test]
fn judging_goes_on_after_a_violation() {
    assert_breaks(
        "ReleaseMemObject memory=null = 0; GetMemObjectInfo memory=b info=CL_MEM_REFERENCE_COUNT = 0 value=0",
        &["handle.null-is-refused", "count.covers-references"],
    );
}

#[test]
fn a_fault_after_a_disputed_misuse_is_only_disputed() {
    assert_breaks(
        &format!(
            "{GATE}; CreateSampler context=c = 0 handle=s; {WRITE} after=[g] = 0 event=e;
            ReleaseSampler sampler=s; crash"
        ),
        &["user-event.release-while-awaited?", "call.does-not-crash?"],
    );
}

#[test]
fn what_the_standard_leaves_to_the_driver_is_no_fault() {
    let kernel = "CreateProgramWithSource context=c = 0 handle=p; BuildProgram program=p = 0;
        CreateKernel program=p parameters=[buffer] = 0 handle=k; SetKernelArg kernel=k index=0 value=b";
    let unmap = "EnqueueUnmapMemObject queue=q memory=b mapping=m";
    for trace in [
        "GetDeviceIDs = 0 handle=d; CreateSubDevices device=d = 0 handle=s; CreateCommandQueue context=c device=s = -33".to_owned(),
        format!("{kernel} = 0; SetKernelArg kernel=k index=0 value=b = -5; EnqueueNDRangeKernel queue=q kernel=k = -52"),
        format!("{kernel} = 0; CreateImage context=c = 0 handle=i; SetKernelArg kernel=k index=0 value=i = -50"),
        format!("EnqueueMapBuffer queue=q buffer=b blocking=true = 0 handle=m; {unmap} = -6; {unmap} = 0"),
        format!("{GATE}; CreateUserEvent context=c = 0 handle=h; {WRITE} after=[g,h] = 0 event=e;
            SetUserEventStatus event=g status=-5 = 0; WaitForEvents events=[e] = -14; ReleaseEvent event=h = 0"),
        format!("{GATE}; SVMAlloc context=c = 0 handle=v; EnqueueSVMFree queue=q pointers=[v] after=[g] = 0;
            SetUserEventStatus event=g status=-5 = 0; Finish queue=q = 0; SVMFree context=c svm=v = 0"),
    ] {
        assert_breaks(&trace, &[]);
    }
}

#[test]
fn an_odd_error_from_a_wait_may_be_a_command_that_failed() {
    assert_breaks(&format!("{WRITE} = 0 event=e; Finish queue=q = -36"), &["call.succeeds?"]);
    assert_breaks("Finish queue=q = -36", &["call.succeeds"]);
}

#[test]
fn svm_is_in_use_through_a_buffer_made_on_it() {
    assert_breaks(
        "SVMAlloc context=c = 0 handle=v; CreateBuffer context=c svm=v = 0 handle=w;
        EnqueueWriteBuffer queue=q buffer=w = 0; ReleaseMemObject memory=w = 0; SVMFree context=c svm=v",
        &["svm.free-after-commands"],
    );
}

#[test]
fn a_crash_between_calls_names_no_call() {
    let judgement = judge("", "crash");
    assert_eq!(broken(&judgement), ["call.does-not-crash"]);
    assert_eq!(judgement.findings[0].call, None);
}

#[test]
fn a_destructor_that_follows_an_early_one_needs_no_release() {
    let register = "SetMemObjectDestructorCallback memory=b";
    assert_breaks(
        &format!(
            "{register} notify=1 = 0; {register} notify=2 = 0; @1 run 2;
            ReleaseMemObject memory=b; @1 run 1; = -5"
        ),
        &["object.outlives-references"],
    );
}
