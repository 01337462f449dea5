//! What a finding says, and what is left out as a consequence.

use super::recorder::{KERNEL, TEAR_DOWN, assert_breaks, header, started};
use tenure_judge::{Finding, Frame, Judge, Reader, Returned};
use tenure_model::{Function, Param, Question};

/// The lines at which it shows, at which its object was made, and of the last release.
fn lines(finding: &Finding) -> [Option<u32>; 3] {
    let line = |frames: &Vec<Frame>| frames.first()?.line;
    [&finding.at, &finding.created, &finding.released].map(line)
}

#[test]
fn a_finding_names_the_object_and_its_three_sites() {
    let text = "
        CreateBuffer context=c = 0 handle=m
        ReleaseMemObject memory=m = 0
        ReleaseMemObject memory=m
        crash";
    let finding = &assert_breaks(text, &["handle.double-release"]).findings[0];
    assert_eq!(finding.object.as_deref(), Some("buffer#2"));
    assert!(finding.seen.contains("buffer#2"), "{}", finding.seen);
    assert_eq!(lines(finding), [Some(4), Some(2), Some(3)]);
}

#[test]
fn a_release_that_races_a_use_is_where_the_object_was_released() {
    let text = "
        @1 Finish queue=q
        @2 ReleaseCommandQueue queue=q
        crash";
    let finding = &assert_breaks(text, &["handle.use-after-release"]).findings[0];
    assert_eq!(lines(finding), [Some(2), Some(1), Some(3)]);
}

#[test]
fn a_released_argument_is_named_after_its_address_is_reused() {
    let text = format!(
        "CreateBuffer context=c = 0 handle=m
        ReleaseMemObject memory=b = 0; CreateBuffer context=c = 0 handle=b
        {KERNEL}; SetKernelArg kernel=k index=0 value=m = 0
        ReleaseMemObject memory=m = 0; CreateBuffer context=c = 0 handle=m
        EnqueueTask queue=q kernel=k = 0; finished"
    );
    let finding = &assert_breaks(&text, &["kernel.argument-released"]).findings[0];
    assert_eq!(finding.object.as_deref(), Some("buffer#2"));
    assert_eq!(lines(finding), [Some(6), Some(1), Some(5)]);
}

#[test]
fn repeats_from_one_site_are_counted_and_other_sites_are_not_hidden() {
    let twice = "CreateSampler context=c = 0 handle=s; ReleaseSampler sampler=s = 0; ReleaseSampler sampler=s = -41;";
    let text = format!("{}\nRetainEvent event=b = 0\n{TEAR_DOWN}", twice.repeat(3));
    let findings = assert_breaks(&text, &["handle.double-release", "handle.wrong-type"]).findings;
    assert_eq!([findings[0].count, findings[1].count], [3, 1]);
}

#[test]
fn one_early_release_is_one_finding_however_its_object_is_used() {
    let text = "ReleaseContext context=c = 0
        CreateBuffer context=c = 0 handle=m
        EnqueueFillBuffer queue=q buffer=m = 0; ReleaseMemObject memory=m = 0
        RetainContext context=c = 0
        ReleaseContext context=c = -34
        RetainMemObject memory=b = -38; crash";
    assert_breaks(text, &["handle.use-after-release"]);
}

#[test]
fn the_teardown_behind_a_stranded_gate_is_no_second_finding() {
    let text = format!(
        "CreateUserEvent context=c = 0 handle=u; EnqueueMarkerWithWaitList queue=q after=[u] = 0
        ReleaseEvent event=u = 0; {TEAR_DOWN}"
    );
    assert_breaks(&text, &["user-event.never-set"]);
}

#[test]
fn a_wait_that_is_misuse_has_waited_all_the_same() {
    let text = format!(
        "SVMAlloc context=c = 0 handle=s; EnqueueSVMMemFill queue=q svm=s = 0;
        CreateUserEvent context=c = 0 handle=u; SetEventCallback event=u status=0 notify=1 = 0
        SetUserEventStatus event=u status=0; in 1 handle=u status=0; Finish queue=q = 0; out 1; = 0
        SVMFree context=c svm=s = 0; ReleaseEvent event=u = 0; note leaks report=true; {TEAR_DOWN}"
    );
    assert_breaks(&text, &["callback.no-blocking-calls"]);
}

#[test]
fn leaks_are_one_for_each_site_and_not_for_what_they_hold() {
    let text = format!(
        "EnqueueMarker queue=q want_event=true = 0 event=e; EnqueueMarker queue=q want_event=true = 0 event=f
        SVMAlloc context=c = 0 handle=s
        EnqueueMapBuffer queue=q buffer=b blocking=true = 0 handle=p
        {TEAR_DOWN}"
    );
    let findings = assert_breaks(&text, &["leak.reference", "leak.svm", "leak.mapping"]).findings;
    assert_eq!((findings[0].count, findings[0].object.as_deref()), (2, Some("event#1")));
    assert_eq!(lines(&findings[2]), [Some(3), Some(3), None]);
}

#[test]
fn leaks_wait_for_a_clean_end_or_a_request() {
    assert_breaks("note leaks report=false; finished", &[]);
    let fault = "ReleaseMemObject memory=b = 0; ReleaseMemObject memory=b = 0; ReleaseContext context=c = 0";
    assert_breaks(&format!("{fault}; finished"), &["handle.double-release"]);
    let asked = format!("{fault}; note leaks report=true; crash");
    assert_breaks(&asked, &["handle.double-release", "leak.reference"]);
}

#[test]
fn what_a_late_callback_may_release_is_a_warning() {
    let text = format!(
        "EnqueueMarker queue=q want_event=true = 0 event=e; SetEventCallback event=e status=0 notify=1 = 0
        Finish queue=q = 0; {TEAR_DOWN}"
    );
    assert!(assert_breaks(&text, &["leak.reference"]).findings[0].warning);
}

#[test]
fn each_process_has_its_own_objects_and_one_site_is_one_finding() {
    let child = |id| {
        format!("note process id={id}; note started program=app forked=true; RetainMemObject memory=b = 0;
            GetDeviceIDs = 0 handle=d; CreateContext devices=[d] = 0 handle=own; finished")
    };
    let text = format!(
        "{}\nnote process id=0; {TEAR_DOWN}",
        [child(1), child(2)].join(";").replace('\n', "")
    );
    let finding = &assert_breaks(&text, &["leak.reference"]).findings[0];
    assert_eq!((finding.count, finding.process), (2, Some(1)));
}

#[test]
fn the_rules_are_those_that_every_driver_in_use_shares() {
    let run = |versions: &[&str], rules| {
        let notes: String = versions
            .iter()
            .map(|version| format!("note driver version=\"{version}\" name=x;"))
            .collect();
        let text = format!(
            "{notes} EnqueueMarker queue=q want_event=true = 0 event=e;
            SetEventCallback event=e status=2 notify=1 = 0; @9 run 1 handle=e status=0
            ReleaseEvent event=e = 0; {TEAR_DOWN}"
        );
        assert_breaks(&text, rules);
    };
    run(&["3.0"], &["callback.status-argument"]);
    run(&["1.2"], &[]);
    run(&["3.0", "1.2"], &[]);
}

#[test]
fn a_malformed_trace_is_refused() {
    let first_error = |records: &str| {
        let trace = format!("{}\n{records}\n", header().to_line());
        let mut judge = Judge::for_program(header().semantics());
        let feed = |record: Result<_, tenure_judge::TraceError>| match record {
            Ok((line, record)) => judge.feed(line, &record).err(),
            Err(error) => Some(error.message),
        };
        Reader::new(trace.as_bytes()).unwrap().find_map(feed).unwrap()
    };
    for (records, message) in [
        (r#"{"thread":1,"return":0}"#, "is not in a call"),
        (r#"{"thread":1,"callback_return":1}"#, "is not in it"),
        (r#"{"thread":1,"call":"clFlush","args":{"queue":"q"}}"#, "an address such as"),
        (r#"{"thread":1,"call":"clFlush"}"#, "needs the argument `queue`"),
        (r#"{"thread":1,"join":2}"#, "has no `spawn`"),
        (r#"{"note":"sight"}"#, "unknown note"),
        (r#"{"note":"site","site":1,"frames":[3]}"#, "a list of objects"),
        ("{\"end\":\"finished\"}\n{\"thread\":1,\"exit\":true}", "follows the end of process 0"),
    ] {
        assert!(first_error(records).contains(message), "{records}: {}", first_error(records));
    }
}

#[test]
fn one_fault_of_the_driver_is_one_finding_wherever_it_is_seen() {
    let query = "GetEventInfo event=u info=CL_EVENT_COMMAND_EXECUTION_STATUS = 0 value=0";
    let text = format!("CreateUserEvent context=c = 0 handle=u\n{query}\n{query}\nfinished");
    assert_eq!(assert_breaks(&text, &["user-event.status"]).findings[0].count, 2);
}

#[test]
fn a_released_handle_as_an_argument_is_misuse_only_if_the_parameter_takes_an_object() {
    let set = |flag: &str| {
        let text = format!(
            "{KERNEL}; ReleaseMemObject memory=b = 0; SetKernelArg kernel=k index=0 value=b {flag} = 0
            EnqueueTask queue=q kernel=k = 0; note leaks report=false; finished"
        );
        assert_breaks(&text, &["handle.use-after-release"]).findings[0].warning
    };
    assert_eq!([set("is_object=true"), set("")], [false, true]);
}

#[test]
fn a_free_is_only_a_warning_where_a_kernel_can_signal_to_the_host() {
    let text = format!(
        "note svm_atomics; SVMAlloc context=c = 0 handle=s; EnqueueSVMMemFill queue=q svm=s = 0
        SVMFree context=c svm=s = 0; {TEAR_DOWN}"
    );
    assert!(assert_breaks(&text, &["svm.free-after-commands"]).findings[0].warning);
}

#[test]
fn a_disputed_finding_has_its_question_even_if_it_only_inherits_one() {
    let text = "CreateUserEvent context=c = 0 handle=u; EnqueueMarkerWithWaitList queue=q after=[u] = 0
        ReleaseMemObject memory=b = 0; RetainEvent event=u = -30; note leaks report=false; finished";
    let judgement = assert_breaks(text, &["user-event.release-while-awaited?", "call.succeeds?"]);
    assert!(
        judgement.findings.iter().all(|finding| finding.question == Some(Question::GatedRelease))
    );
}

#[test]
fn past_the_bound_on_findings_nothing_passes() {
    let mut recorder = started();
    let context = [(Param::Context, recorder.address(&Some("c".to_owned())))];
    for site in 1..=10_005 {
        recorder.judge.enter(0, 100 + site, Function::CreateSampler, &context).unwrap();
        recorder.judge.leave(0, Returned::new(0).handle(site << 20)).unwrap();
    }
    recorder.write(TEAR_DOWN);
    let judgement = recorder.finish();
    assert_eq!(judgement.findings.len(), 10_000);
    assert!(judgement.inconclusive.unwrap().starts_with("5 findings were dropped"));
}

#[test]
fn a_builds_callback_may_leave_its_program_to_a_kernel() {
    let build = |inside: &str| {
        format!(
            "CreateProgramWithSource context=c = 0 handle=p; BuildProgram program=p notify=1
            in 1 handle=p; {inside}; ReleaseProgram program=p = 0; out 1; = 0
            note leaks report=false; finished"
        )
    };
    assert_breaks(&build("CreateKernel program=p = 0 handle=k"), &[]);
    assert_breaks(&build(""), &["build.needs-reference?"]);
}
