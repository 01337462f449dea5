//! What the driver owes, and by which rule.

use crate::run::{OTHER, Run, reading, standard};
use tenure_model::*;

#[test]
fn only_a_command_that_overtakes_a_stuck_one_is_owed_under_the_disputed_rule() {
    let run = Run::new(
        standard(),
        "o = CreateCommandQueue context=c out_of_order; g = CreateUserEvent context=c",
    );
    let (fill, gated) =
        ("e = EnqueueFillBuffer queue=o buffer=b", "EnqueueFillBuffer queue=o buffer=b after=g");
    let obligations =
        |first, second| run.then(first).then(second).then("Flush queue=o").obligations();
    assert_eq!(obligations(gated, fill), ["e reaches CL_COMPLETE: queue.independent-progress"]);
    assert_eq!(obligations(fill, gated), ["e reaches CL_COMPLETE: flush.starts-commands"]);
    let unhindered = obligations("EnqueueFillBuffer queue=o buffer=b", fill);
    assert_eq!(unhindered[1], "e reaches CL_COMPLETE: flush.starts-commands");
}

#[test]
fn commands_are_owed_beneath_a_callback_only_while_it_blocks() {
    let script =
        "p = CreateProgramWithSource context=c; built = BuildProgram program=p notify; settle;
        gone = SetMemObjectDestructorCallback memory=b notify; ReleaseMemObject memory=b;
        e = EnqueueMarkerWithWaitList queue=q; Flush queue=q";
    let begin = |run: &Run, name| {
        let (mut run, callback) = (run.clone(), run.id(name));
        run.take(&Step::BeginCallback { thread: OTHER, callback, handle: None, status: None });
        run
    };
    let is_owed =
        |run: &Run| run.obligations().iter().any(|obligation| obligation.starts_with("e reaches"));

    let inside = begin(&Run::new(reading("some-callbacks-may-block"), script), "built");
    assert!(!is_owed(&inside));
    assert!(!is_owed(&inside.then("@1! Flush queue=q")));
    assert!(!is_owed(&inside.then("@2! Finish queue=q")));
    let blocked = inside.then("@1! Finish queue=q");
    assert!(is_owed(&blocked));
    assert!(!is_owed(&begin(&blocked, "gone")));
}
