//! Many threads and many calls.

use super::recorder::{KERNEL, Recorder, TEAR_DOWN, assert_breaks, started};
use crate::shorthand::broken;
use tenure_judge::Returned;
use tenure_model::{Function, Param};

const STATUS: &str = "GetEventInfo info=CL_EVENT_COMMAND_EXECUTION_STATUS";

/// Each of `threads` enters `call`, and then each returns.
fn abreast(threads: usize, call: &str) -> String {
    let entries = (1..=threads).map(|thread| format!("@{thread} {call};"));
    entries.chain((1..=threads).map(|thread| format!("@{thread} = 0;"))).collect()
}

#[test]
fn threads_may_share_a_queue_for_as_long_as_they_like() {
    let enqueues = abreast(8, "EnqueueFillBuffer queue=q buffer=b").repeat(100);
    assert_breaks(&format!("{enqueues} Finish queue=q = 0; {TEAR_DOWN}"), &[]);
}

#[test]
fn a_count_may_overlap_any_number_of_retains() {
    let query = "GetMemObjectInfo memory=b info=CL_MEM_REFERENCE_COUNT";
    let (retains, releases) =
        (abreast(20, "RetainMemObject memory=b"), abreast(20, "ReleaseMemObject memory=b"));
    assert_breaks(&format!("{query}; {retains} = 0 value=7; {releases} {TEAR_DOWN}"), &[]);
    assert_breaks(
        &format!("{retains} {query} = 0 value=7; finished"),
        &["count.covers-references"],
    );
}

#[test]
fn overlapping_enqueues_are_unordered_among_themselves_only() {
    let enqueue = "EnqueueFillBuffer queue=q buffer=b want_event=true";
    let run = |done: &str, queued: &str, rules| {
        let text = format!(
            "{enqueue} = 0 event=first; @1 {enqueue}; @2 {enqueue}; @1 = 0 event=x; @2 = 0 event=y
            {enqueue} = 0 event=last; {STATUS} event={done} = 0 value=0; {STATUS} event={queued} = 0 value=3
            note leaks report=false; finished"
        );
        assert_breaks(&text, rules);
    };
    run("x", "y", &[]);
    run("y", "x", &[]);
    for (done, queued) in [("x", "first"), ("y", "first"), ("last", "x"), ("last", "y")] {
        run(done, queued, &["queue.in-order"]);
    }
}

#[test]
fn a_finish_need_not_wait_for_an_enqueue_that_it_overlaps() {
    let text = format!(
        "@1 Finish queue=q; EnqueueFillBuffer queue=q buffer=b want_event=true = 0 event=e; @1 = 0
        {STATUS} event=e = 0 value=3; ReleaseEvent event=e = 0; {TEAR_DOWN}"
    );
    assert_breaks(&text, &[]);
}

#[test]
fn a_command_may_be_stuck_behind_one_whose_enqueue_it_overlaps() {
    let text =
        "CreateUserEvent context=c = 0 handle=u; @1 EnqueueFillBuffer queue=q buffer=b after=[u]
        EnqueueFillBuffer queue=q buffer=b want_event=true = 0 event=e; @1 = 0; @1 exit
        WaitForEvents events=[e]; timeout";
    assert_breaks(text, &["user-event.never-set"]);
}

/// Makes and releases a buffer at the address of `m`, again and again.
fn churn(recorder: &mut Recorder, times: usize) {
    let [context, memory] = ["c", "m"].map(|name| recorder.address(&Some(name.to_owned())));
    let judge = &mut recorder.judge;
    for _ in 0..times {
        judge.enter(0, 70, Function::CreateBuffer, &[(Param::Context, context)]).unwrap();
        judge.leave(0, Returned::new(0).handle(memory)).unwrap();
        judge.enter(0, 71, Function::ReleaseMemObject, &[(Param::Memory, memory)]).unwrap();
        judge.leave(0, Returned::new(0)).unwrap();
    }
}

#[test]
fn a_fault_after_a_long_loop_is_found_and_named() {
    let after_churn = |text: &str| {
        let mut recorder = started();
        churn(&mut recorder, 20_000);
        recorder.write(text);
        recorder.finish()
    };
    let finding = &after_churn("ReleaseMemObject memory=m; crash").findings[0];
    assert_eq!(
        (finding.rule.name(), finding.object.as_deref()),
        ("handle.double-release", Some("buffer#20001"))
    );
    assert_eq!((finding.created[0].line, finding.released[0].line), (Some(70), Some(71)));

    for (text, rule) in [
        ("CreateBuffer context=c = 0 handle=b; ReleaseMemObject memory=b = 0", "handle.unique"),
        ("CreateBuffer context=c = 0 handle=m; ReleaseMemObject memory=m = -30", "call.succeeds"),
        ("CreateBuffer context=c = 0 handle=m; ReleaseEvent event=m = 0", "handle.wrong-type"),
        (
            "CreateBuffer context=c; @1 ReleaseContext context=c = 0; = 0 handle=m",
            "handle.use-after-release",
        ),
        (
            "ReleaseContext context=c = 0; CreateBuffer context=c = 0 handle=m; ReleaseMemObject memory=m = 0",
            "handle.use-after-release",
        ),
    ] {
        assert_eq!(broken(&after_churn(&format!("{text}; finished"))), [rule], "{text}");
    }
}

#[test]
fn a_breach_in_a_loop_is_counted_every_time() {
    let mut recorder = started();
    recorder.write(
        "CreateUserEvent context=c = 0 handle=u; EnqueueMarkerWithWaitList queue=q after=[u] = 0",
    );
    churn(&mut recorder, 3000);
    let judgement = recorder.finish();
    assert_eq!(broken(&judgement), ["user-event.release-while-awaited?"]);
    assert_eq!(judgement.findings[0].count, 3000);
}

#[test]
fn commands_without_events_are_numbered_apart() {
    let round = "EnqueueBarrier queue=q = 0; EnqueueMarker queue=q want_event=true = 0 event=e;
        WaitForEvents events=[e] = 0; ReleaseEvent event=e = 0;";
    let text = format!(
        "{} CreateUserEvent context=c = 0 handle=u; EnqueueWaitForEvents queue=q after=[u] = 0
        Finish queue=q; timeout",
        round.repeat(9)
    );
    let waits = assert_breaks(&text, &["user-event.never-set"]).waits;
    assert!(waits[0].explanation.starts_with("waits for command#10,"), "{waits:?}");
}

#[test]
fn old_objects_keep_their_names_while_thousands_come_and_go() {
    let mut recorder = started();
    recorder.write(&format!(
        "{KERNEL}; CreateBuffer context=c = 0 handle=old; SetKernelArg kernel=k index=0 value=old = 0
        ReleaseMemObject memory=old = 0"
    ));
    let [context, queue] = ["c", "q"].map(|name| recorder.address(&Some(name.to_owned())));
    let mut call = |function, args: &[(Param, u64)], returned| {
        recorder.judge.enter(0, 9, function, args).unwrap();
        recorder.judge.leave(0, returned).unwrap();
    };
    for address in (0..15_000).map(|round| 0x10_0000 + 0x10 * round) {
        let (done, buffer) = (Returned::new(0), (Param::Buffer, address));
        call(Function::CreateBuffer, &[(Param::Context, context)], done.handle(address));
        call(Function::EnqueueFillBuffer, &[(Param::Queue, queue), buffer], done);
        call(Function::Flush, &[(Param::Queue, queue)], done);
        call(Function::ReleaseMemObject, &[(Param::Memory, address)], done);
    }
    recorder.write("EnqueueTask queue=q kernel=k = 0; finished");
    let judgement = recorder.finish();
    assert_eq!(broken(&judgement), ["kernel.argument-released"]);
    assert_eq!(judgement.findings[0].object.as_deref(), Some("buffer#2"));
}

#[test]
fn a_queue_may_be_full_of_frees() {
    let round = |n| {
        format!(
            "SVMAlloc context=c = 0 handle=s{n}; EnqueueSVMMemFill queue=q svm=s{n} = 0
            EnqueueSVMFree queue=q pointers=[s{n}] = 0;"
        )
    };
    let rounds: String = (0..1000).map(round).collect();
    assert_breaks(&format!("{rounds} Finish queue=q = 0; {TEAR_DOWN}"), &[]);
    assert_breaks(
        &format!(
            "{rounds} EnqueueSVMMemFill queue=q svm=s5 = 0; note leaks report=false; finished"
        ),
        &["svm.free-after-commands"],
    );
}
