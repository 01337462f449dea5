//! What may not be concluded when arguments are unknown, as in the recording of a program.

use crate::run::{KERNEL, MAIN, OTHER, Run, call, standard};
use tenure_model::*;

fn program(script: &str) -> Run {
    Run::of_program(script)
}

#[test]
fn an_error_is_excused_only_if_an_unknown_argument_could_explain_it() {
    let failed_list = Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    let semantics = Semantics::new(Version::V2_2);
    for (text, code, is_explained) in [
        ("BuildProgram", Code::BUILD_PROGRAM_FAILURE, false),
        ("CompileProgram", Code::BUILD_PROGRAM_FAILURE, true),
        ("CompileProgram", Code::COMPILE_PROGRAM_FAILURE, false),
        ("RetainEvent", Code::INVALID_EVENT, false),
        ("RetainEvent unseen", Code::INVALID_EVENT, true),
        ("SetProgramReleaseCallback", Code::INVALID_OPERATION, false),
        ("SetContextDestructorCallback", Code::INVALID_OPERATION, true),
        ("EnqueueReadBuffer blocking", failed_list, false),
        ("EnqueueReadBuffer", failed_list, true),
    ] {
        let (mut call, reply) = (call(text), Reply::code(code));
        assert!(!semantics.unknown_argument_explains(&call, reply));
        call.has_unknown_arguments = true;
        assert_eq!(semantics.unknown_argument_explains(&call, reply), is_explained, "{text}");
    }
}

#[test]
fn such_an_error_may_come_after_a_refusal_or_a_flush_only() {
    let failing = |script| program(script).returning(Code::INVALID_VALUE);
    assert_eq!(failing("@1! CreateBuffer context=null"), []);
    assert_eq!(failing("@1! Finish queue=q"), []);
    assert_eq!(failing("@1! CreateBuffer context=c"), [Rule::CallSucceeds]);
}

#[test]
fn a_recorded_search_for_devices_names_its_platform() {
    assert!(Function::GetDeviceIDs.recorded_params().any(|param| param == Param::Platform));
}

#[test]
fn a_call_with_an_unknown_handle_has_an_effect_only_if_its_subject_is_enough() {
    let run = program("m = EnqueueMapBuffer queue=q buffer=b blocking");
    for (text, has_effect) in [
        ("EnqueueFillBuffer queue=q want_event", true),
        ("EnqueueMapBuffer queue=q", false),
        ("EnqueueUnmapMemObject queue=q memory=b mapping=m want_event", false),
        ("CreateImage context=c", false),
    ] {
        let run = run.then(&format!("@1! x = {text} unseen"));
        assert_eq!(run.state.is_valid(run.id("x")), has_effect, "{text}");
    }
}

#[test]
fn misuse_voids_a_call_only_if_it_leaves_no_object_to_work_on() {
    let mut run =
        program("g = CreateUserEvent context=c; EnqueueFillBuffer queue=q buffer=b after=g");
    let mut voids = |text| {
        let effect = Step::TakeEffect(run.enter(MAIN, text).id);
        run.state.step(&run.semantics, &effect).breaches[0].voids_call()
    };
    assert!(!voids("ReleaseMemObject memory=b"));
    assert!(voids("ReleaseMemObject memory=b"));
}

#[test]
fn a_context_made_from_a_type_may_have_any_device() {
    let run = program("d = GetDeviceIDs index=5; x = CreateContextFromType");
    assert_eq!(run.then("@1! CreateCommandQueue context=x device=d").codes(), [Code::SUCCESS]);
}

#[test]
fn a_kernel_of_unknown_signature_is_not_held_to_an_argument_that_it_failed_to_replace() {
    let arguments_after_failure = |kernel: &str| {
        let mut run = program(kernel).then("@1 SetKernelArg kernel=k index=0 value=b2");
        run.take(&Step::Return(OTHER, Reply::code(Code::OUT_OF_RESOURCES)));
        run.state.kernel_arguments().count()
    };
    assert_eq!(arguments_after_failure(KERNEL), 0);
    assert_eq!(
        arguments_after_failure(
            &KERNEL.replace("k = CreateKernel", "k = CreateKernel parameters=buffer")
        ),
        1
    );
}

#[test]
fn a_build_that_is_turned_down_may_call_back_and_in_a_program_may_have_built() {
    let declined = |run: Run, text: &str| {
        let mut run = run.then("p = CreateProgramWithSource context=c").then(text);
        run.take(&Step::Return(OTHER, Reply::code(Code::OUT_OF_HOST_MEMORY)));
        let callback = run.id("x");
        run.take(&Step::BeginCallback { thread: MAIN, callback, handle: None, status: None });
        run.then("@1! CreateKernel program=p").codes()[0]
    };
    let (build, link) =
        ("@1 x = BuildProgram program=p notify", "@1 x = LinkProgram context=c notify");
    assert_eq!(
        declined(Run::new(standard().with_incidental_failures(), ""), build),
        Code::INVALID_PROGRAM_EXECUTABLE
    );
    assert_eq!(declined(program(""), build), Code::SUCCESS);
    assert_eq!(declined(program(""), link), Code::INVALID_PROGRAM_EXECUTABLE);
}

#[test]
fn a_linked_program_may_have_an_executable_and_a_compiled_one_has_none() {
    let run = program(
        "p = CreateProgramWithSource context=c; CompileProgram program=p;
        l = LinkProgram context=c programs=p",
    );
    assert_eq!(run.then("@1! CreateKernel program=l").codes(), [Code::SUCCESS]);
    assert_eq!(run.then("@1! CreateKernel program=p").codes()[0], Code::INVALID_PROGRAM_EXECUTABLE);
}

#[test]
fn a_gate_that_is_released_and_still_valid_still_guards() {
    let script = "g = CreateUserEvent context=c; EnqueueFillBuffer queue=q buffer=b after=g;
        RetainEvent event=g; ReleaseEvent event=g; @1 x = ReleaseMemObject memory=b";
    let run = program(script);
    assert_eq!(run.breaks(&Step::TakeEffect(run.id("x"))), [Rule::ReleaseWhileGated]);
}

#[test]
fn a_command_is_not_owed_while_one_that_may_be_ahead_of_it_needs_a_flush_elsewhere() {
    let mut run = program(
        "x = EnqueueMarker queue=r want_event; @1 peer = EnqueueMarkerWithWaitList queue=q after=x;
        e = EnqueueMarkerWithWaitList queue=q",
    );
    run.take(&Step::TakeEffect(run.id("peer")));
    let is_owed =
        |script| run.then(script).obligations().iter().any(|owed| owed.starts_with("e reaches"));
    assert!(!is_owed("Flush queue=q"));
    assert!(is_owed("Flush queue=q; Flush queue=r; EnqueueMarkerWithWaitList queue=r"));
}

#[test]
fn another_contexts_object_is_an_error_only_where_one_is_listed() {
    let run = program(
        "d = CreateContext; m = CreateBuffer context=d; g = CreateUserEvent context=d;
         SetUserEventStatus event=g status=0",
    );
    for (text, error) in [
        ("EnqueueNativeKernel queue=q memories=b after=g", Some(Code::INVALID_CONTEXT)),
        ("EnqueueNativeKernel queue=q memories=m after=g", Some(Code::INVALID_CONTEXT)),
        ("EnqueueNativeKernel queue=q memories=m", None),
        ("EnqueueAcquireEGLObjectsKHR queue=q memories=m", Some(Code::INVALID_MEM_OBJECT)),
        ("EnqueueAcquireEGLObjectsKHR queue=q memories=b after=g", None),
        ("EnqueueReleaseGLObjects queue=q memories=m", None),
        ("CreateImageWithProperties context=c buffer=m", None),
    ] {
        let mut run = run.clone();
        let effect = Step::TakeEffect(run.enter(OTHER, text).id);
        let misuse = run.step(&effect);
        match error {
            Some(code) => assert_eq!((misuse, run.codes()), (vec![], vec![code]), "{text}"),
            None => assert_eq!(misuse, [Rule::OwnContext], "{text}"),
        }
    }
}

#[test]
fn a_command_buffer_keeps_what_was_recorded_and_uses_it_only_while_enqueued() {
    let run = program(
        "v = SVMAlloc context=c; x = CreateCommandBufferKHR queue=q;
        CommandFillBufferKHR command_buffer=x buffer=b; CommandSVMMemFillKHR command_buffer=x regions=v;
        ReleaseMemObject memory=b; ReleaseCommandQueue queue=q",
    );
    let freeing = |script: &str| {
        let run = run.then(script).then("@1 free = SVMFree context=c svm=v");
        run.breaks(&Step::TakeEffect(run.id("free")))
    };
    assert_eq!(freeing(""), []);
    let enqueue = "e = EnqueueCommandBufferKHR command_buffer=x want_event";
    assert_eq!(freeing(enqueue), [Rule::SvmFreeAfterCommands]);
    assert_eq!(freeing(&format!("{enqueue}; WaitForEvents events=e")), []);

    assert!(run.state.remembers(run.id("b")));
    assert!(!run.then("ReleaseCommandBufferKHR command_buffer=x").state.remembers(run.id("b")));
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_a_plain_one_may_not_overtake() {
    let run = program("v = HostMemAllocINTEL context=c; e = EnqueueMemFillINTEL queue=q regions=v");
    let plain = run.then("@1 x = MemFreeINTEL context=c svm=v");
    assert_eq!(plain.breaks(&Step::TakeEffect(plain.id("x"))), [Rule::SvmFreeAfterCommands]);

    let mut blocking = run.then("@1 x = MemBlockingFreeINTEL context=c svm=v");
    blocking.take(&Step::TakeEffect(blocking.id("x")));
    assert_eq!((blocking.codes(), blocking.then("settle").codes()), (vec![], vec![Code::SUCCESS]));
}

#[test]
fn an_image_of_unknown_type_may_be_copied_to_its_own_buffer() {
    let script =
        "i = CreateImage context=c buffer=b; @1! EnqueueCopyImageToBuffer queue=q image=i buffer=b";
    assert_eq!(program(script).returning(Code::SUCCESS), []);
    assert_eq!(Run::new(standard(), script).returning(Code::SUCCESS), [Rule::CommandArguments]);
}
