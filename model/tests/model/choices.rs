//! The steps that a search is offered. One too few loses outcomes, and one too many costs states.

use crate::run::{OTHER, Run, standard};
use tenure_model::*;

#[test]
fn a_command_is_offered_its_later_stages_and_termination() {
    let mut run = Run::new(standard(), "e = EnqueueMarker queue=q want_event");
    run.take(&Step::Advance(run.id("e"), Stage::Running));
    assert_eq!(run.hidden_steps(), ["e reaches CL_COMPLETE", "e is terminated"]);
}

#[test]
fn an_early_deletion_is_offered_where_something_could_show_it() {
    let deletions = |script| {
        let mut steps = Run::new(standard(), script).hidden_steps();
        steps.retain(|step| step.ends_with("is deleted"));
        steps
    };
    assert_eq!(deletions("ReleaseContext context=c"), [""; 0]);
    assert_eq!(
        deletions("EnqueueMarker queue=q want_event; ReleaseContext context=c"),
        ["c is deleted"]
    );
    assert_eq!(deletions("CreateSubBuffer buffer=b; ReleaseMemObject memory=b"), ["b is deleted"]);
}

#[test]
fn a_call_is_offered_a_return_without_effect_only_where_that_could_be_right() {
    let run = Run::new(standard(), "g = CreateUserEvent context=c");
    let (wait, fail) =
        ("@1 EnqueueMarkerWithWaitList queue=q after=g", "SetUserEventStatus event=g status=-5");
    assert_eq!(run.then(wait).codes(), []);
    assert_eq!(run.then(fail).then(wait).codes(), []);
    assert_eq!(
        run.then(fail).then("@1 EnqueueReadBuffer queue=q buffer=b after=g blocking").codes(),
        [Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]
    );
    assert_eq!(run.then("@1 GetPlatformInfo platform=null").codes(), [Code::INVALID_PLATFORM]);
    assert_eq!(run.then("@1 CreateCommandQueue context=c").codes(), [Code::INVALID_DEVICE]);
}

#[test]
fn a_query_is_offered_each_answer_once() {
    let numbers = |run: &Run, samples| -> Vec<Answer> {
        run.state.replies(&run.semantics, OTHER, samples).iter().map(|reply| reply.answer).collect()
    };
    let count = Run::new(standard(), "@1! GetMemObjectInfo memory=b info=CL_MEM_REFERENCE_COUNT");
    assert_eq!(numbers(&count, &[0, 1, 2]), [1, 2].map(Answer::Number));

    let mut run = Run::new(standard(), "e = EnqueueMarker queue=q want_event abort");
    run.take(&Step::Terminate(run.id("e")));
    let status = run.then("@1! GetEventInfo event=e info=CL_EVENT_COMMAND_EXECUTION_STATUS");
    assert_eq!(numbers(&status, &[-7, 0, 7]), [3, 2, 1, 0, -7].map(Answer::Number));
}

#[test]
fn the_query_of_a_queues_thread_may_be_lacking_unless_it_is_promised() {
    let query = "@1! GetCommandQueueInfo queue=q info=CL_QUEUE_THREAD_HANDLE_AMD";
    assert_eq!(Run::new(standard(), query).codes(), [Code::SUCCESS, Code::INVALID_VALUE]);
    let promised = standard().with_profiles(&[Profile::AmdQueueThread]);
    assert_eq!(Run::new(promised, query).codes(), [Code::SUCCESS]);
}

#[test]
fn a_destructor_is_offered_after_the_last_release_on_every_thread_that_could_run_it() {
    let threads = |run: &Run| -> Vec<Thread> {
        let thread = |step: &Step| match *step {
            Step::BeginCallback { thread, .. } => thread,
            _ => panic!("{step:?}"),
        };
        run.state.callback_starts(&run.semantics, &[], &|_| true).iter().map(thread).collect()
    };
    let run = Run::new(standard(), "gone = SetMemObjectDestructorCallback memory=b notify");
    assert_eq!(threads(&run), []);
    let [q, r] = ["q", "r"].map(|queue| Thread::OfQueue(run.id(queue)));
    let released = run.then("@1! ReleaseMemObject memory=b");
    assert_eq!(threads(&released), [Thread::Spare(run.id("gone")), OTHER, q, r]);
}

#[test]
fn a_post_that_succeeds_hands_out_its_operation() {
    let run = Run::of(Version::Rdm, "a = fi_endpoint; @1! fi_recv endpoint=a");
    let created = Reply::success(Answer::Created { reuses: None });
    assert_eq!(run.state.replies(&run.semantics, OTHER, &[]), [created]);
}
