//! Which calls in progress a judge must order. Too few give false findings, and too many explode.

use super::run::{KERNEL, OTHER, Run, standard};
use tenure_model::*;

const OBJECTS: &str = "g = CreateUserEvent context=c; h = CreateUserEvent context=c;
    m = EnqueueMapBuffer queue=q buffer=b blocking; n = EnqueueMapBuffer queue=q buffer=b blocking;
    e = EnqueueMarker queue=q want_event; f = EnqueueMarker queue=r want_event";

const COUNT: &str = "GetMemObjectInfo memory=b info=CL_MEM_REFERENCE_COUNT";
const LAUNCH: &str = "EnqueueTask queue=q kernel=k";
const MARK: &str = "EnqueueMarkerWithWaitList queue=q";
const UNMAP: &str = "EnqueueUnmapMemObject queue=q memory=b mapping=m";
const DESTRUCTOR: &str = "SetMemObjectDestructorCallback memory=b notify";
const SET: &str = "SetKernelArg kernel=k index=0 value=b2";
const RETAIN: &str = "RetainMemObject memory=b";
const RELEASE: &str = "ReleaseMemObject memory=b";

fn are_dependent(run: &Run, calls: [&str; 2]) -> bool {
    let mut run = run.clone();
    let a = Step::TakeEffect(run.enter(Thread::Numbered(8), calls[0]).id);
    let b = Step::TakeEffect(run.enter(Thread::Numbered(9), calls[1]).id);
    run.hypothesis().are_dependent(&run.semantics, &a, &b)
}

#[test]
fn calls_are_dependent_if_their_order_shows() {
    let run = Run::new(standard(), KERNEL).then(OBJECTS);
    for calls in [
        [UNMAP, "EnqueueUnmapMemObject queue=r memory=b mapping=m"],
        [DESTRUCTOR, DESTRUCTOR],
        ["SetUserEventStatus event=g status=0", "SetUserEventStatus event=g status=-1"],
        [SET, LAUNCH],
        ["BuildProgram program=p", "CreateKernel program=p"],
        ["BuildProgram program=p", "ReleaseKernel kernel=k"],
        [COUNT, RETAIN],
        [COUNT, LAUNCH],
    ] {
        assert!(are_dependent(&run, calls), "{calls:?}");
    }
    for calls in [
        // The model keeps the partial order of these.
        [MARK, MARK],
        [MARK, "Flush queue=q"],
        [MARK, "WaitForEvents events=e"],
        [MARK, "EnqueueMarkerWithWaitList queue=r"],
        [MARK, "RetainCommandQueue queue=q"],
        [MARK, "WaitForEvents events=f"],
        [UNMAP, "EnqueueUnmapMemObject queue=r memory=b mapping=n"],
        [DESTRUCTOR, "SetMemObjectDestructorCallback memory=b2 notify"],
        [DESTRUCTOR, RETAIN],
        [SET, "RetainKernel kernel=k"],
        [SET, MARK],
        ["BuildProgram program=p", MARK],
        [COUNT, COUNT],
        [COUNT, MARK],
        ["GetMemObjectInfo memory=b info=CL_MEM_CONTEXT", RETAIN],
        // The order in which the retain comes last is misuse.
        [RELEASE, RETAIN],
    ] {
        assert!(!are_dependent(&run, calls), "{calls:?}");
    }
}

#[test]
fn where_handles_are_checked_a_release_has_dependent_calls_if_it_could_be_the_last() {
    let once = Run::new(standard().with_profiles(&[Profile::CheckedHandles]), "");
    assert!(are_dependent(&once, [RELEASE, RETAIN]));
    assert!(!are_dependent(&once, [RELEASE, MARK]));

    let twice = once.then(RETAIN);
    assert!(!are_dependent(&twice, [RELEASE, RELEASE]));
    for (meanwhile, could_be_last) in [
        ("", false),
        ("@1 ReleaseMemObject memory=b", true),
        ("@1 ReleaseMemObject memory=b2", false),
        ("@1 RetainMemObject memory=b", false),
        ("RetainMemObject memory=b; @1! ReleaseMemObject memory=b", false),
    ] {
        let found = are_dependent(&twice.then(meanwhile), [RELEASE, RETAIN]);
        assert_eq!(found, could_be_last, "{meanwhile}");
    }
}

#[test]
fn a_call_enables_others_if_it_can_free_something_or_make_a_command_fail() {
    let mut run = Run::new(standard(), OBJECTS);
    run = run.then("v = SVMAlloc context=c; x = EnqueueMarker queue=r want_event abort");
    run.take(&Step::Advance(run.id("f"), Stage::Complete));
    run.take(&Step::Terminate(run.id("x")));
    for (text, enables) in [
        (RELEASE, true),
        (RETAIN, false),
        (MARK, false),
        ("EnqueueSVMFree queue=q pointers=v", true),
        ("EnqueueMarkerWithWaitList queue=q after=f", false),
        ("EnqueueMarkerWithWaitList queue=q after=g", true),
        ("EnqueueMarkerWithWaitList queue=q after=x", true),
    ] {
        let mut run = run.clone();
        let effect = Step::TakeEffect(run.enter(OTHER, text).id);
        assert_eq!(run.hypothesis().may_enable(&effect), enables, "{text}");
    }
}
