//! Each mistake is reported once, at its place, with its cause.

use crate::{after_set_up, only_mistake};
use tenure_scenario::{parse, suggest};

/// Each case is a text with `^` before the place to be reported, and part of the report.
#[track_caller]
fn assert_reports(wrap: fn(&str) -> String, cases: &[(&str, &str)]) {
    for (marked, expected) in cases {
        let marked = wrap(marked);
        let text = marked.replace('^', "");
        let mistake = only_mistake(&text);
        assert!(mistake.to_string().contains(expected), "{marked}\ngave: {mistake}");
        assert_eq!(Some(mistake.span.start), marked.find('^'), "{marked}\ngave: {mistake}");
    }
}

#[test]
fn a_real_function_that_is_not_modelled_is_no_misspelling() {
    assert_reports(
        str::to_owned,
        &[
            ("opencl 1.1\n^clCreateImage2D(ctx)", "function of OpenCL that scenarios cannot call"),
            ("libfabric rdm\n^fi_mr_reg(a)", "function of libfabric that scenarios cannot call"),
            ("opencl 1.1\n^clCreateBufer(ctx)", "did you mean `clCreateBuffer`?"),
        ],
    );
}

#[test]
fn in_ranges_of_bytes() {
    assert_reports(
        |text| format!("opencl 2.0\ndata = malloc()\n{text}"),
        &[
            ("host_read(data, bytes: ^64)", "not a range of bytes"),
            ("host_read(data, bytes: ^8..8)", "not a range of bytes"),
            ("host_read(data, bytes: ^0..65537)", "past the limit"),
            ("host_read(data, bytes: 0..8 every ^4 times 2)", "a pitch"),
            ("^clEnqueueFillBuffer(NULL, NULL, bytes: 0..8 every 16 times 2)", "no rows"),
            ("^clEnqueueCopyBuffer(NULL, NULL, NULL, bytes: 0..8)", "needs `target_bytes`"),
            ("^clEnqueueReadBuffer(NULL, NULL, host_bytes: 0..8)", "needs `host`"),
            ("^clEnqueueMapBuffer(NULL, NULL, access: write)", "needs `bytes`"),
        ],
    );
}

#[test]
fn in_what_only_some_functions_and_callbacks_have() {
    assert_reports(
        |text| format!("opencl 2.0\nctx = clCreateContext(notify: complaint)\n{text}"),
        &[
            ("clEnqueueCopyImage(NULL, ^[NULL])", "takes exactly 2 in `memories`"),
            ("clEnqueueSVMMap(NULL, ^[])", "takes exactly 1 in `regions`"),
            ("label: ^event = clEnqueueBarrier(NULL)", "returns no handle"),
            ("never ^complaint repeats", "may come any number of times"),
            ("always ^complaint given ctx", "a callback that is passed a handle"),
        ],
    );
}

#[test]
fn in_the_header() {
    assert_reports(
        str::to_owned,
        &[
            ("^", "begins with a line such as `opencl 1.2`"),
            ("^ctx = clCreateContext()", "begins with a line such as `opencl 1.2`"),
            ("^OpenCL 1.2", "did you mean `opencl`?"),
            ("opencl^\n", "expected a version"),
            ("opencl ^1.0", "use one of: 1.1, 1.2"),
            ("# Receives match in order.\nlibfabric ^msg", "use one of: dgram, rdm"),
            ("libfabric ^1.17", "expected an endpoint type"),
            ("^libfabrik rdm", "did you mean `libfabric`?"),
            ("libfabric rdm\n^gni", "named already"),
            ("libfabric rdm\nprofile ^checked-handles", "does not apply to libfabric"),
            ("gni\nreading ^queries-revive", "does not apply to GNI"),
            ("^\u{1b}[32mopencl 1.2", "colour codes"),
            ("gni ^2.0", "use one of: 1.19"),
            ("format ^2\nopencl 1.2", "reads format 1"),
            ("opencl 1.2\nprofile ^checked-handle", "did you mean `checked-handles`?"),
            ("opencl 1.2\nreading ^querys-revive", "did you mean `queries-revive`?"),
            ("opencl 1.2\nreading ^recovered-handles", "`released-is-gone` and `queries-revive`"),
            ("opencl 1.2\nreading queries-revive\nreading ^released-is-gone", "contradicts"),
            ("^\u{fffd}\u{fffd}o\0p\0", "save the file as UTF-8"),
        ],
    );
}

#[test]
fn in_calls() {
    assert_reports(
        after_set_up,
        &[
            ("^clRelaseContext(ctx)", "did you mean `clReleaseContext`?"),
            ("^clSetContextDestructorCallback(ctx, gone)", "needs OpenCL 3.0, not 2.1"),
            ("^clEnqueueReadBuffer(queue)", "lacks its `buffer` argument"),
            ("clFlush(queue, ^-5)", "too many arguments"),
            ("clFlush(queue, ^queue)", "write `clFlush(queue)`"),
            ("clFlush(queue^\nclFinish(queue)", "expected `,` or `)`"),
            ("clFlush^", "expected `(`"),
            ("clFlush(queue) ^// now", "a comment starts with `#`"),
            ("^cl_mem other = clCreateBuffer(ctx)", "leave out the type"),
            ("clFlush(queue, ^queue: queue)", "given twice"),
            ("clFlush(queue, fail: ^0)", "cannot be a failure code"),
            ("clEnqueueReadBuffer(queue: queue, ^buf)", "needs a name"),
            ("clEnqueueReadBuffer(queue, buf, ^blokcing: true)", "did you mean `blocking`?"),
            ("clEnqueueReadBuffer(queue, buf, blocking: ^yes)", "use one of: true, false"),
            ("clWaitForEvents(^buf)", "a list stands in brackets"),
            ("clSetUserEventStatus(NULL, ^CL_COMPLETED)", "did you mean `CL_COMPLETE`?"),
            ("clSetUserEventStatus(NULL, ^-99999999999)", "whole number"),
            ("clGetContextInfo(ctx, ^CL_MEM_REFERENCE_COUNT)", "use `clGetMemObjectInfo`"),
            ("^clGetEventInfo(NULL, CL_EVENT_CONTEXT, until: CL_COMPLETE)", "can poll only"),
            ("one, ^two = clCreateBuffer(ctx)", "no handle for `two`"),
            ("^e = clEnqueueReadBuffer(queue, buf, want_event: false)", "names an event"),
        ],
    );
}

#[test]
fn in_names() {
    assert_reports(
        after_set_up,
        &[
            ("clFlush(^qeueu)", "unknown name `qeueu`"),
            ("clFlush(^queu)", "did you mean `queue`?"),
            ("clFlush(^null)", "did you mean `NULL`?"),
            ("^buf = clCreateBuffer(ctx)", "is a handle already"),
            ("^leak = clCreateBuffer(ctx)", "reserved word"),
            ("^my-buffer = clCreateBuffer(ctx)", "write `my_buffer`"),
            ("^über = clCreateBuffer(ctx)", "only comments may go beyond ASCII"),
            ("clFlush(^later)\nlater = clCreateCommandQueue(ctx)", "line 4 defines it"),
            ("sub = clCreateSubBuffer(^sub)", "used before it is defined"),
            ("done: clFinish(queue); clReleaseEvent(^done)", "is a label, not a handle"),
            ("repeat 12 { b = clCreateBuffer(ctx) }; clReleaseMemObject(^b)", "`b[1]` to `b[12]`"),
            ("repeat 99 { clFlush(^nothing) }", "unknown name"),
            ("clBuildProgram(NULL, built); clBuildProgram(NULL, ^built)", "a callback of its own"),
        ],
    );
}

#[test]
fn in_blocks() {
    assert_reports(
        after_set_up,
        &[
            ("^thraed worker {\n clFlush(queue)\n}", "did you mean `thread`?"),
            ("thread worker ^{\n clFlush(queue)", "never closed"),
            ("^}", "closes no block"),
            ("repeat ^0 { clFlush(queue) }", "from 1 to"),
            ("join ^main", "cannot be joined"),
            ("thread worker { join ^worker }", "cannot join itself"),
            ("join ^worker; thread worker {}", "before it is started"),
            ("await ^buf", "is a handle, not a callback"),
            ("clBuildProgram(NULL, built); callback ^biult {}", "did you mean `built`?"),
            (
                "clBuildProgram(NULL, built); callback built {}; callback ^built {}",
                "a block already",
            ),
            ("clBuildProgram(NULL, built); callback built { ^thread t {} }", "inside a callback"),
            ("repeat 2 { clBuildProgram(NULL, built) }; callback ^built {}", "into the `repeat`"),
            ("thread worker { ^never leak }", "outside every block"),
            ("^profile checked-handles", "before the first statement"),
        ],
    );
}

#[test]
fn in_claims() {
    let wrap = |claim: &str| {
        after_set_up(&format!(
            "clSetMemObjectDestructorCallback(buf, gone); device = clGetDeviceIDs()
             count: clGetContextInfo(ctx, CL_CONTEXT_REFERENCE_COUNT)
             owner = clGetMemObjectInfo(buf, CL_MEM_CONTEXT)\n{claim}"
        ))
    };
    assert_reports(
        wrap,
        &[
            ("^somtimes gone runs", "did you mean `sometimes`?"),
            ("always^", "expected a name"),
            ("never ^deadlok", "did you mean `deadlock`?"),
            ("always ^goen runs", "did you mean `gone`?"),
            ("always gone ^befor count", "did you mean `before`?"),
            ("never leak ^or deadlock", "expected `and`, `under` or the end of the line"),
            ("always ^gone returns CL_SUCCESS", "needs a call's label"),
            ("always count returns ^CL_SUCESS", "did you mean `CL_SUCCESS`?"),
            ("always ^count on main", "needs a callback"),
            ("never ^count repeats", "needs a callback"),
            ("always ^count given buf", "needs a callback"),
            ("always gone on ^buf", "not a thread or a created queue"),
            ("always ^gone gets CL_COMPLETE", "needs an event callback"),
            ("always ^buf answers 1", "needs a query"),
            ("always count answers ^CL_COMPLETE", "expected a count"),
            ("always start of ^buf runs", "not an enqueued command"),
            ("always deletion of ^owner runs", "a query's answer"),
            ("always deletion of ^device runs", "never deleted"),
            ("never misuse ^handle.double-free", "did you mean `handle.double-release`?"),
            ("never misuse ^destructor.reverse-order", "binds the driver"),
        ],
    );
}

#[test]
fn in_libfabric() {
    let wrap = |text: &str| {
        let posts = "r = fi_recv(a); s = fi_send(a, to: a); closed: fi_close(a)";
        format!("libfabric rdm\na = fi_endpoint(); {posts}\n{text}")
    };
    assert_reports(
        wrap,
        &[
            ("^clFlush(a)", "begins with `opencl`"),
            ("^fi_trcv(a)", "did you mean `fi_trecv`?"),
            ("fi_recv(a, ^tag: 1)", "has no parameter `tag`"),
            ("fi_recv(a, ^fail: -5)", "has no parameter `fail`"),
            ("fi_trecv(a, tag: ^-1)", "up to 64 bits"),
            ("fi_trecv(a, tag: ^0x10000000000000000)", "up to 64 bits"),
            ("fi_recv(a, len: ^67108865)", "from 0 to 67108864"),
            ("fi_recvmsg(a, flags: [^FI_PEEK])", "flag of this call"),
            ("fi_trecvmsg(a, flags: ^FI_PEEK)", "a list stands in brackets"),
            ("^fi_trecvmsg(a, flags: [FI_DISCARD])", "exactly one of FI_PEEK and FI_CLAIM"),
            ("^fi_trecvmsg(a, flags: [FI_CLAIM])", "`claim` goes with"),
            ("^fi_trecvmsg(a, until: found)", "only a peek"),
            ("^fi_recvmsg(a, iov_count: 2, flags: [FI_MULTI_RECV])", "in one piece"),
            ("^fi_sendv(a, a, iov_count: 0)", "add `len: 0`"),
            ("^fi_senddata(a, a)", "lacks its `data`"),
            ("fi_endpoint(progress: ^auto)", "FI_PROGRESS_MANUAL, FI_PROGRESS_AUTO"),
            ("^fi_endpoint(a, progress: FI_PROGRESS_AUTO)", "give it to `fi_domain`"),
            ("^b = fi_endpoint(by_hand: false); fi_cq_read(b)", "reads its queue"),
            ("^r = fi_recv(a)", "is a handle already"),
            ("await ^a", "not an operation"),
            ("always ^s matches r", "the result of `fi_recv` or `fi_trecv`"),
            ("always r matches ^r", "not a send"),
            ("always r from ^s", "not an endpoint"),
            ("always r from ^FI_ADDR_NOTAVAL", "did you mean `FI_ADDR_NOTAVAIL`?"),
            (r#"always r carries ^"x""#, "expected data"),
            ("always ^closed completes", "needs an operation"),
            ("always ^closed gets error", "needs an operation"),
            ("always closed returns ^-FI_EBUZY", "did you mean `FI_EBUSY`?"),
            ("always closed returns ^CL_SUCCESS", "unknown code"),
            ("always closed returns ^16", "cannot be a code"),
            ("always deletion of ^a runs", "label the call"),
            ("never misuse ^handle.double-release", "does not apply to libfabric"),
        ],
    );
}

#[test]
fn in_bytes() {
    assert_reports(
        |data| format!("gni\n_gnix_cm_nic_send(NULL, NULL, {data})\n"),
        &[
            ("^hello", "double quotes"),
            (r#"^"hello"#, "never closed"),
            (r#"^"hello\""#, "never closed"),
            (r#""é^\n""#, "unknown escape"),
            (r#""^\x4""#, "unknown escape"),
            (&format!("^\"{}\"", "a".repeat(257)), "limit of 256 bytes"),
        ],
    );
}

#[test]
fn several_are_reported_together_in_order() {
    let text = after_set_up("never leek\nthread t {\n\tclFlush(qeue)\n}\nclFinish(nowhere)");
    let places: Vec<_> = parse(&text).unwrap_err().iter().map(|m| m.position(&text)).collect();
    assert_eq!(places, [(3, 7), (5, 10), (7, 10)]);
}

#[test]
fn a_suggestion_is_the_nearest_candidate_and_never_a_distant_one() {
    assert_eq!(suggest("clflsuh", ["clFinish", "clFlush"]), Some("clFlush"));
    assert_eq!(suggest("sampler", ["queue", "buffer"]), None);
    assert_eq!(suggest("a", ["b"]), None);
}
