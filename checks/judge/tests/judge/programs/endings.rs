//! Crashes and hangs: whose fault they are, and what each thread was waiting for.

use super::recorder::{TEAR_DOWN, assert_breaks, assert_undecided};

const GATED: &str = "CreateUserEvent context=c = 0 handle=u; EnqueueMarkerWithWaitList queue=q after=[u] want_event=true = 0 event=e";
const UNFLUSHED: &str = "EnqueueFillBuffer queue=q buffer=b want_event=true = 0 event=e";
/// Thread 1 has shown itself, and is outside the API.
const BYSTANDER: &str = "@1 GetContextInfo context=c = 0";

fn polls(times: usize) -> String {
    "GetEventInfo event=e info=CL_EVENT_COMMAND_EXECUTION_STATUS = 0 value=3;".repeat(times)
}

#[test]
fn a_crash_in_a_legal_call_is_the_drivers_with_a_caution() {
    let finding = &assert_breaks("\nFlush queue=q; crash detail=SIGSEGV", &["call.does-not-crash"])
        .findings[0];
    assert_eq!(finding.at[0].line, Some(2));
    assert!(finding.seen.contains("clFlush (SIGSEGV)"), "{}", finding.seen);
    assert!(finding.caution.as_ref().unwrap().contains("memory errors"));
}

#[test]
fn a_crash_in_the_programs_own_code_is_not_the_drivers() {
    assert_breaks("crash", &[]);
    let in_callback = "SetMemObjectDestructorCallback memory=b notify=1 = 0; ReleaseMemObject memory=b; in 1 handle=b";
    assert_breaks(&format!("{in_callback}; crash"), &[]);
    assert_undecided(&format!("{BYSTANDER}; Finish queue=q; crash"));
    assert_breaks(&format!("{BYSTANDER}; Finish queue=q; @1 note crashed; crash"), &[]);
    assert_breaks(
        &format!("{BYSTANDER}; Finish queue=q; note crashed; crash"),
        &["call.does-not-crash"],
    );
}

#[test]
fn a_wait_on_an_unset_event_says_what_it_needs() {
    let judgement =
        assert_breaks(&format!("{GATED}\nFinish queue=q; timeout"), &["user-event.never-set"]);
    let wait = &judgement.waits[0];
    assert_eq!(
        wait.explanation,
        "waits for event#1, which needs user-event#1, which has not been set"
    );
    assert_eq!((wait.at[0].line, judgement.findings[0].created[0].line), (Some(2), Some(1)));
}

#[test]
fn nothing_is_missing_while_another_thread_could_supply_it() {
    let stuck = [
        (format!("{GATED}; Finish queue=q"), "user-event.never-set"),
        (format!("{UNFLUSHED}; {}", polls(20)), "flush.missing"),
        (
            format!(
                "{UNFLUSHED}; CreateCommandQueue context=c device=d = 0 handle=r
                EnqueueReadBuffer queue=r buffer=b after=[e] blocking=true"
            ),
            "flush.cross-queue",
        ),
    ];
    for (wait, rule) in stuck {
        let with = |other: &str| format!("{BYSTANDER}; {wait}; {other}; timeout");
        assert_eq!(assert_undecided(&with("")).waits[1].explanation, "runs outside the API");
        assert_undecided(&with("@1 note asleep timed=true"));
        assert_breaks(&with("@1 note asleep timed=false"), &[rule]);
        assert_breaks(&with("@1 exit"), &[rule]);
        assert_undecided(&with("@1 exit; @2 note asleep timed=true"));
    }
}

#[test]
fn an_unset_event_is_not_the_cause_if_a_callback_that_may_set_it_lacks_a_flush() {
    let text = format!(
        "{UNFLUSHED}; SetEventCallback event=e status=0 notify=1 = 0
        CreateUserEvent context=c = 0 handle=u; WaitForEvents events=[u]; timeout"
    );
    assert_breaks(&text, &["flush.missing"]);
}

#[test]
fn a_native_kernel_that_still_runs_is_no_hang_of_the_drivers() {
    let waits = "EnqueueNativeKernel queue=q notify=1 = 0; Finish queue=q; note native id=2";
    assert_undecided(&format!("{waits}; timeout"));
    assert_breaks(&format!("{waits}; note native_return id=2; timeout"), &["call.returns"]);
}

#[test]
fn the_callback_of_a_command_that_must_be_terminated_is_due_with_no_wait() {
    let text = format!(
        "{GATED}; SetEventCallback event=e status=0 notify=1 = 0; Flush queue=q = 0
        SetUserEventStatus event=u status=-5 = 0; note idle ms=2000; note leaks report=false; finished"
    );
    assert_breaks(&text, &["callback.on-failure?"]);
}

#[test]
fn a_few_looks_at_an_event_are_no_wait() {
    assert_undecided(&format!("{UNFLUSHED}; {} timeout", polls(3)));
}

#[test]
fn a_poller_that_is_caught_inside_a_query_is_still_polling() {
    let caught = "GetEventInfo event=e info=CL_EVENT_COMMAND_EXECUTION_STATUS; timeout";
    assert_breaks(&format!("{UNFLUSHED}; {} {caught}", polls(20)), &["flush.missing"]);
    assert_breaks(
        &format!("{UNFLUSHED}; Flush queue=q = 0; {} {caught}", polls(20)),
        &["flush.starts-commands"],
    );
}

#[test]
fn a_sleeper_may_be_waiting_for_a_callback() {
    let sleeps = "SetEventCallback event=e status=0 notify=1 = 0; note asleep timed=true; timeout";
    assert_breaks(&format!("{UNFLUSHED}; {sleeps}"), &["flush.missing"]);
    let judgement = assert_undecided(&format!("{GATED}; {sleeps}"));
    assert!(
        judgement.waits[0].explanation.contains("may be waiting for callback#1"),
        "{judgement:?}"
    );
}

#[test]
fn a_call_that_nothing_holds_up_is_the_drivers_unless_it_has_only_just_begun() {
    let text = format!("{UNFLUSHED}; Finish queue=q; timeout");
    assert!(assert_breaks(&text, &["call.returns"]).findings[0].caution.is_some());
    assert_undecided(&format!("{text} waited_ms=3"));
}

#[test]
fn a_hang_after_a_misuse_is_explained_and_not_charged() {
    let text = format!("{GATED}; ReleaseEvent event=u = 0; Finish queue=q; timeout");
    assert_eq!(assert_breaks(&text, &["user-event.never-set"]).waits.len(), 1);
}

#[test]
fn a_callback_is_missed_only_if_it_was_due_and_the_program_lingered() {
    let failed =
        "CreateUserEvent context=c = 0 handle=u; SetEventCallback event=u status=0 notify=1 = 0
        SetUserEventStatus event=u status=-5 = 0; ReleaseEvent event=u = 0";
    assert_breaks(&format!("{failed}; {TEAR_DOWN} waited_ms=2000"), &["callback.on-failure"]);
    assert_breaks(&format!("{failed}; {TEAR_DOWN} waited_ms=20"), &[]);
    assert_breaks(&format!("{failed}; note idle ms=2000; {TEAR_DOWN}"), &["callback.on-failure"]);
    let late = "note idle ms=2000; @9 run 1 handle=u status=-5";
    assert_breaks(&format!("{failed}; {late}; {TEAR_DOWN}"), &[]);
    let running = format!(
        "{UNFLUSHED}; SetEventCallback event=e status=0 notify=1 = 0; ReleaseEvent event=e = 0"
    );
    assert_breaks(&format!("{running}; {TEAR_DOWN} waited_ms=2000"), &[]);
}

#[test]
fn a_trace_that_breaks_off_is_judged_as_far_as_it_goes() {
    assert_undecided("Flush queue=q");
    let judgement = assert_breaks("\nRetainEvent event=b", &["handle.wrong-type"]);
    assert_eq!(judgement.findings[0].at[0].line, Some(2));
}

#[test]
fn a_driver_that_is_at_work_has_not_hung_but_cannot_end_a_deadlock() {
    let end = "Finish queue=q; note silent ms=3000; timeout waited_ms=0";
    assert_undecided(&format!("{UNFLUSHED}; {end}"));
    assert_breaks(&format!("{GATED}; {end}"), &["user-event.never-set"]);
}
