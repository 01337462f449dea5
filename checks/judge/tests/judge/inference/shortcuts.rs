//! When a judge may skip work. A shortcut that is missed shows only as time or memory.

use super::run::{KERNEL, MAIN, Run, standard};
use tenure_judge::inference::Sight;
use tenure_model::*;

const GATE: &str = "g = CreateUserEvent context=c";

#[test]
fn a_call_is_isolated_unless_some_order_could_make_it_misuse() {
    let run = Run::new(standard(), KERNEL).then(GATE);
    let run = run.then("v = SVMAlloc context=c; e = EnqueueMarker queue=r want_event");
    let (retain, set) = ("RetainMemObject memory=b2", "@1 SetKernelArg kernel=k index=0 value=b2");
    for (before, text, is_isolated) in [
        ("", retain, true),
        ("@1 Flush queue=q", retain, true),
        ("@1 ReleaseMemObject memory=b", retain, true),
        ("@1 ReleaseMemObject memory=b2", retain, false),
        ("@1 ReleaseMemObject memory=b", "EnqueueTask queue=q kernel=k", false),
        (set, retain, true),
        (set, "ReleaseMemObject memory=b2", false),
        (set, "Flush queue=q", true),
        ("", "EnqueueMarkerWithWaitList queue=q after=e", true),
        ("", "EnqueueMarkerWithWaitList queue=q after=g", false),
        ("", "SVMFree context=c svm=v", false),
        ("EnqueueMarkerWithWaitList queue=q after=g", retain, false),
        ("EnqueueSVMFree queue=q pointers=v", retain, false),
    ] {
        let mut run = run.then(before);
        let call = run.enter(Thread::Numbered(9), text);
        assert_eq!(
            run.hypothesis().is_isolated(&run.semantics, &call),
            is_isolated,
            "{before}; {text}"
        );
    }
}

#[test]
fn a_call_is_taken_in_place_unless_another_order_might_explain_its_return() {
    let run = Run::new(standard(), GATE).then("p = CreateProgramWithSource context=c");
    let (flush, building) = ("Flush queue=q", "BuildProgram program=p notify");
    let status = "GetEventInfo event=g info=CL_EVENT_COMMAND_EXECUTION_STATUS";
    for (before, text, answer, is_in_place) in [
        ("", flush, Answer::Nothing, true),
        ("", status, Answer::Number(2), true),
        ("", status, Answer::Number(-5), false),
        ("@1 RetainMemObject memory=b", flush, Answer::Nothing, true),
        ("@1 ReleaseMemObject memory=b", flush, Answer::Nothing, true),
        ("@1 SetUserEventStatus event=g status=0", flush, Answer::Nothing, false),
        ("@1 EnqueueMarkerWithWaitList queue=q", flush, Answer::Nothing, true),
        (building, flush, Answer::Nothing, true),
        (building, "RetainProgram program=p", Answer::Nothing, false),
    ] {
        let mut run = run.then(before);
        run.enter(MAIN, text);
        let breaches = run.hypothesis().observe_in_place(
            &run.semantics,
            &Step::Return(MAIN, Reply::success(answer)),
            Sight::NONE,
        );
        assert_eq!(breaches, is_in_place.then(Default::default), "{before}; {text}");
    }
}

#[test]
fn an_address_that_a_queued_free_may_have_given_back_takes_the_long_way() {
    let mut run = Run::new(standard(), "v = SVMAlloc context=c; EnqueueSVMFree queue=q pointers=v");
    run.enter(MAIN, "SVMAlloc context=c");
    let reply = Reply::success(Answer::Created { reuses: Some(run.id("v")) });
    let (mut hypothesis, step) = (run.hypothesis(), Step::Return(MAIN, reply));
    assert_eq!(hypothesis.observe_in_place(&run.semantics, &step, Sight::NONE), None);
    hypothesis.step(&run.semantics, &hypothesis.pending_steps()[0]);
    assert_eq!(hypothesis.observe(&run.semantics, &step, Sight::NONE)[0].1, []);
}

#[test]
fn a_callback_that_cannot_be_taken_in_place_leaves_no_mark() {
    let script = "x = SetMemObjectDestructorCallback memory=b notify; RetainMemObject memory=b;
        EnqueueFillBuffer queue=q buffer=b; @1 ReleaseMemObject memory=b";
    let run = Run::new(standard(), script);
    let (thread, callback) = (Thread::Numbered(9), run.id("x"));
    let early = Step::BeginCallback { thread, callback, handle: None, status: None };
    let mut hypothesis = run.hypothesis();
    assert_eq!(hypothesis.observe_in_place(&run.semantics, &early, Sight::NONE), None);
    assert!(hypothesis == run.hypothesis());
}

#[test]
fn a_command_is_ended_if_it_is_bound_to_end_and_no_record_can_tell_of_it() {
    let run = Run::new(standard(), GATE);
    let run = run.then("v = SVMAlloc context=c; w = CreateBuffer context=c svm=v");
    for (script, is_ended) in [
        ("x = EnqueueFillBuffer queue=q buffer=b", true),
        ("x = EnqueueFillBuffer queue=r buffer=b", false),
        ("x = EnqueueFillBuffer queue=q buffer=b after=g", false),
        ("x = EnqueueFillBuffer queue=q buffer=b want_event", false),
        ("x = EnqueueFillBuffer queue=q buffer=w", false),
        ("x = EnqueueMapBuffer queue=q buffer=b", false),
        (
            "x = EnqueueMarker queue=q want_event; SetEventCallback event=x status=0 notify;
            ReleaseEvent event=x",
            false,
        ),
    ] {
        let run = run.then(script).then("Flush queue=q");
        let mut hypothesis = run.hypothesis();
        hypothesis.end_unobservable_commands(&run.semantics);
        assert_eq!(*hypothesis != run.state, is_ended, "{script}");
    }
}
