//! What the judge of a program asks about the bytes that commands use.

use crate::run::{Run, standard};

#[test]
#[rustfmt::skip]
fn enqueues_contend_only_where_their_order_can_matter() {
    let write = "EnqueueWriteBuffer queue=q buffer=b bytes=0+8";
    let read = "EnqueueReadBuffer queue=q buffer=b bytes=0+8";
    let map = "EnqueueMapBuffer queue=q buffer=b bytes=0+8 access=write";
    for (one, other, contend) in [
        (write, "EnqueueReadBuffer queue=r buffer=b bytes=4+8", true),
        (write, "EnqueueReadBuffer queue=r buffer=b bytes=8+8", false),
        (write, "EnqueueReadBuffer queue=r buffer=b2 bytes=0+8", false),
        (write, read, false),
        (read, "EnqueueReadBuffer queue=r buffer=b bytes=0+8", false),
        (write, "Flush queue=r", false),
        // A map stands for all of its object, even in its own queue, except to another map.
        (map, "EnqueueReadBuffer queue=q buffer=b bytes=8+8", true),
        (map, "EnqueueReadBuffer queue=q buffer=b2 bytes=0+8", false),
        (map, "EnqueueMapBuffer queue=q buffer=b bytes=4+8 access=write", true),
        (map, "EnqueueMapBuffer queue=q buffer=b bytes=8+8 access=write", false),
    ] {
        let mut run = Run::new(standard(), "");
        let calls = [run.call(one), run.call(other)];
        assert_eq!(run.state.may_contend(&calls[0], &calls[1]), contend, "{one}; {other}");
        assert_eq!(run.state.may_contend(&calls[1], &calls[0]), contend, "{other}; {one}");
    }
}

#[test]
fn an_allocation_is_being_freed_from_the_enqueue_of_its_free() {
    for (script, is_being_freed) in [
        ("", false),
        ("EnqueueSVMMemFill queue=q svm=v", false),
        ("EnqueueSVMFree queue=q pointers=v", true),
        ("SVMFree context=c svm=v", true),
    ] {
        let run = Run::new(standard(), "v = SVMAlloc context=c").then(script);
        assert_eq!(run.state.is_being_freed(run.id("v")), is_being_freed, "{script}");
    }
}

#[test]
fn a_driver_has_a_newer_copy_of_host_memory_only_once_a_command_has_written_its_buffer() {
    for (script, has_copy) in [
        ("", false),
        ("EnqueueReadBuffer queue=q buffer=w bytes=0+8", false),
        ("EnqueueWriteBuffer queue=q buffer=w bytes=0+8", true),
    ] {
        let run =
            Run::new(standard(), "h = malloc; w = CreateBuffer context=c host=h").then(script);
        let bytes = run.state.extent(run.id("h")).unwrap();
        assert_eq!(run.state.is_under_written_wrapper(bytes), has_copy, "{script}");
    }
}
