//! What `tenure replay` makes of real runs. Each test names the driver that it needs.

use crate::common::{DESTRUCTORS, Sandbox};
use libtest_mimic::Trial;
use serde_json::json;
use std::collections::BTreeSet;

const PARENT_FIRST: &str = "opencl 1.1
ctx = clCreateContext()
parent = clCreateBuffer(ctx)
part = clCreateSubBuffer(parent)
clSetMemObjectDestructorCallback(parent, parent_gone)
clSetMemObjectDestructorCallback(part, part_gone)
clReleaseMemObject(parent)
clReleaseMemObject(part)
clReleaseContext(ctx)
always part_gone before parent_gone
";

const DOUBLE_RELEASE: &str = "opencl 1.1
ctx = clCreateContext()
buf = clCreateBuffer(ctx)
clReleaseMemObject(buf)
clReleaseMemObject(buf)
";

const MESSAGE: &str = "libfabric rdm
a = fi_endpoint()
b = fi_endpoint()
anyone = fi_trecv(a, tag: 1)
hello = fi_tsend(b, to: a, tag: 1)
always anyone matches hello and anyone from b
";

pub fn trials() -> Vec<Trial> {
    crate::trials![
        "pocl": outcomes_are_counted_beside_the_allowed_ones,
        "pocl": a_misuse_is_never_the_drivers_fault,
        "pocl": a_misuse_that_the_runs_miss_still_counts,
        "pocl": a_stranded_user_event_is_no_deadlock,
        "pocl": a_timeout_is_not_repeated,
        "pocl": a_profile_needs_the_drivers_promise,
        "pocl": a_saved_trace_can_be_judged_and_replayed,
        "oclgrind": a_violation_comes_with_a_command_that_reproduces_it,
        "oclgrind": many_scenarios_end_with_one_row_for_each_cause,
        "oclgrind": each_cause_gets_one_verified_report,
        "pocl": a_driver_that_is_left_out_is_named_with_the_reason,
        "fabric:tcp@1.17": the_provider_that_was_given_is_named,
        "fabric:shm": separate_processes_spare_a_sender_whose_peer_has_closed,
        "fabric:udp": a_missing_capability_is_unsupported,
        "fabric:udp": only_drivers_of_the_same_api_are_tried_unasked,
        "fabric:sockets": a_providers_trace_can_be_judged_and_replayed,
    ]
}

fn with(text: &str) -> Sandbox {
    Sandbox::with_drivers().file("a.scenario", text)
}

fn outcomes_are_counted_beside_the_allowed_ones() {
    let ran = with(DESTRUCTORS).report("replay a.scenario --driver pocl --runs 4").exits(0);
    let result = &ran.json["results"][0];
    let outcomes = json!([{"outcome": "second before first", "count": 4, "in_model": true}]);
    assert_eq!(result["outcomes"], outcomes);
    assert_eq!(result["claims"][0]["result"], "holds");
    ran.says(&["second before first  4"]);
}

fn a_misuse_is_never_the_drivers_fault() {
    for (claim, verdict, status) in [("", "misuse", 1), ("always misuse", "allowed", 0)] {
        let sandbox = with(&format!("{DOUBLE_RELEASE}{claim}"));
        let ran = sandbox.report("replay a.scenario --driver pocl").exits(status);
        let result = &ran.json["results"][0];
        assert_eq!(result["verdict"], verdict);
        assert_eq!(result["findings"].as_array().unwrap().len(), 1);
        ran.says(&["handle.double-release", "a.scenario:5", "not blamed"]);
    }
}

fn a_misuse_that_the_runs_miss_still_counts() {
    // PoCL runs a command that was never flushed, so no run of this hangs.
    let unflushed = "opencl 1.2
        ctx = clCreateContext()
        queue = clCreateCommandQueue(ctx)
        marker = clEnqueueMarkerWithWaitList(queue)
        clSetEventCallback(marker, CL_COMPLETE, done)
        await done
        clReleaseEvent(marker)
        clReleaseCommandQueue(queue)
        clReleaseContext(ctx)";
    let ran = with(unflushed).run("replay a.scenario --driver pocl").exits(1);
    ran.says(&["misuse: flush.missing", "tenure check a.scenario"]);
}

fn a_stranded_user_event_is_no_deadlock() {
    let ran = Sandbox::with_drivers().run("replay user-event/never-set --driver pocl").exits(0);
    assert!(!ran.stdout.contains("not among"), "{}", ran.stdout);
}

fn a_timeout_is_not_repeated() {
    let stuck = "opencl 1.2
        ctx = clCreateContext()
        gate = clCreateUserEvent(ctx)
        clWaitForEvents([gate])
        always deadlock";
    let ran = with(stuck).report("replay a.scenario --driver pocl --runs 50").exits(0);
    assert_eq!(ran.json["results"][0]["runs"], 1);
    ran.says(&["as claimed: user-event.never-set"]);
}

fn a_profile_needs_the_drivers_promise() {
    let sandbox = with(&DESTRUCTORS.replace("1.1\n", "1.1\nprofile checked-handles\n"));
    sandbox.run("replay a.scenario --driver pocl").exits(3).says(&["unsupported", "--profile"]);
    sandbox.run("replay a.scenario --driver pocl --profile checked-handles").exits(0);
}

fn a_saved_trace_can_be_judged_and_replayed() {
    let sandbox = with(DESTRUCTORS);
    sandbox.run("replay a.scenario --driver pocl --seed 7 --runs 2 --save kept").exits(0);
    sandbox.run("judge kept").exits(0).says(&["a.pocl.7.jsonl: allowed", "a.pocl.8.jsonl"]);

    // As if from a driver that ran out of memory at the last call.
    let saved =
        std::fs::read_to_string(sandbox.directory.path().join("kept/a.pocl.7.jsonl")).unwrap();
    let (before, after) = saved.rsplit_once(r#""return":0"#).unwrap();
    let sandbox = sandbox.file("b.jsonl", format!(r#"{before}"return":-6{after}"#));
    sandbox.run("replay b.jsonl --driver pocl").exits(0).says(&[
        "-main: clReleaseContext returns CL_OUT_OF_HOST_MEMORY",
        "+main: clReleaseContext returns CL_SUCCESS",
    ]);
}

fn a_violation_comes_with_a_command_that_reproduces_it() {
    let sandbox = Sandbox::with_drivers().file("it's a.scenario", PARENT_FIRST);
    let ran = sandbox.report("replay . --driver oclgrind").exits(1);
    let result = &ran.json["results"][0];
    assert_eq!(result["findings"][0]["rule"], "buffer.outlives-sub-buffers");
    assert_eq!(result["claims"][0]["result"], "broken");

    let command = result["findings"][0]["reproduce"].as_str().unwrap();
    let again = sandbox.run(command.strip_prefix("tenure ").unwrap()).exits(1);
    again.says(&["violation: buffer.outlives-sub-buffers", command, "not among"]);
}

/// Ten scenarios, of which three break one rule on Oclgrind. `small` has the fewest calls.
fn ten_scenarios() -> Sandbox {
    let larger = PARENT_FIRST.replace(
        "clReleaseContext(ctx)",
        "clRetainContext(ctx)\nclReleaseContext(ctx)\nclReleaseContext(ctx)",
    );
    let sandbox = Sandbox::with_drivers().file("all/small.scenario", PARENT_FIRST);
    let sandbox = sandbox.file("all/a.scenario", &larger).file("all/z.scenario", &larger);
    let sandbox = sandbox.file("all/mistake.scenario", DOUBLE_RELEASE);
    (0..6).fold(sandbox, |sandbox, number| {
        sandbox.file(&format!("all/{number}.scenario"), DESTRUCTORS)
    })
}

fn many_scenarios_end_with_one_row_for_each_cause() {
    let (sandbox, command) = (ten_scenarios(), "replay all --driver oclgrind --runs 1");
    let ran = sandbox.report(command).exits(1);
    let rows = ran.stdout.lines().filter(|line| line.starts_with("  ") && !line.contains("tenure"));
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")));
    let expected = [
        "violation 3 buffer.outlives-sub-buffers all/small.scenario",
        "misuse 1 handle.double-release all/mistake.scenario",
    ];
    assert_eq!(rows, expected);
    assert!(!ran.stdout.contains("all/z.scenario"), "{}", ran.stdout);
    sandbox
        .run(&format!("{command} --verbose"))
        .exits(1)
        .says(&["all/z.scenario:7", "violation    3"]);

    // Only what is new is printed in full.
    let sandbox = sandbox.file("all/new.scenario", PARENT_FIRST);
    let ran = sandbox.run(&format!("{command} --expect results.json")).exits(1);
    ran.says(&["all/new.scenario:7", "handle.double-release (expected)"]);
    assert_eq!(ran.stdout.matches("  seen  ").count(), 1, "{}", ran.stdout);
}

fn each_cause_gets_one_verified_report() {
    let (sandbox, command) =
        (ten_scenarios(), "replay all --driver oclgrind --runs 1 --report out");
    let ran = sandbox.report(command).exits(1);
    ran.says(&["out/buffer.outlives-sub-buffers.small.oclgrind.md  reproduces it"]);
    let results = ran.json["results"].as_array().unwrap();
    let has_report = |result: &&serde_json::Value| result["findings"][0]["reproducer"].is_object();
    let reported =
        Vec::from_iter(results.iter().filter(has_report).map(|result| &result["subject"]));
    assert_eq!(reported, ["all/small.scenario"]);
    sandbox.run(command).exits(1).complains(&["has a verified report already"]);
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 2);
}

fn a_driver_that_is_left_out_is_named_with_the_reason() {
    let pocl = std::fs::read("/etc/OpenCL/vendors/pocl.icd").unwrap_or("libpocl.so.2".into());
    let sandbox = with(DESTRUCTORS).file("icd/pocl.icd", pocl).file("icd/acme.icd", "libabsent.so");
    let ran = sandbox.env("OCL_ICD_VENDORS", "icd").report("replay a.scenario --runs 1").exits(0);
    ran.complains(&["left out: acme: ", "libabsent.so"]);
    assert_eq!(ran.json["left_out"][0]["driver"], "acme");
}

fn the_provider_that_was_given_is_named() {
    // The user's own choice of provider and interface must not count.
    let sandbox = with(MESSAGE).env("FI_PROVIDER", "shm").env("FI_TCP_IFACE", "no-such-interface");
    let ran = sandbox.report("replay a.scenario --driver fabric:tcp --runs 1").exits(0);
    let result = &ran.json["results"][0];
    assert_eq!(result["driver"], "fabric:tcp");
    assert_eq!(result["provider"], "tcp;ofi_rxm");
    assert_eq!(result["separate"], false);
    assert_eq!(result["claims"][0]["result"], "holds");
    ran.says(&["fabric:tcp is tcp;ofi_rxm 1.17"]);
}

/// In one process, shm follows a pointer into the closed endpoint's memory and crashes.
fn separate_processes_spare_a_sender_whose_peer_has_closed() {
    let scenarios = "cases/provider-send-to-a-closed-peer cases/provider-insert-before-enable";
    let command = format!("replay {scenarios} --driver fabric:shm --runs 1 --separate");
    let ran = Sandbox::with_drivers().report(&command).exits(1);
    let [spared, crashed] = [0, 1].map(|index| &ran.json["results"][index]);
    assert_eq!((&spared["verdict"], &spared["separate"]), (&json!("allowed"), &json!(true)));
    assert_eq!(crashed["findings"][0]["rule"], "call.does-not-crash");
    ran.says(&[", in separate processes", "--runs 1 --separate"]);
}

fn a_missing_capability_is_unsupported() {
    let sandbox = with(MESSAGE)
        .file("b.scenario", MESSAGE.replace("rdm", "dgram"))
        .file("c.scenario", DESTRUCTORS)
        .file("d.scenario", "libfabric dgram\na = fi_endpoint()\nr = fi_recv(a)\nfi_cancel(r)");
    let ran = sandbox.report("replay . --driver fabric:udp").exits(3);
    let results = ran.json["results"].as_array().unwrap();
    let reasons: Vec<_> = results.iter().map(|result| &result["reason"]).collect();
    let expected = [
        "needs rdm endpoints",
        "needs FI_TAGGED",
        "needs OpenCL, not libfabric",
        "fi_cancel is refused with -FI_ENOSYS",
    ];
    assert_eq!(reasons, expected);
}

fn only_drivers_of_the_same_api_are_tried_unasked() {
    let sandbox = with("libfabric dgram\nfi_endpoint()").file("b.scenario", "gni\n");
    let ran = sandbox.report("replay . --runs 1").exits(0);
    let results = ran.json["results"].as_array().unwrap();
    let drivers = |api: &str| -> Vec<_> {
        let own = results.iter().filter(|result| result["api"] == api);
        own.map(|result| result["driver"].as_str().unwrap()).collect()
    };
    assert_eq!(drivers("gni"), ["reference"]);
    assert_eq!(drivers("libfabric")[..2], ["reference", "fabric:udp"]);
    assert!(drivers("libfabric")[1..].iter().all(|name| name.starts_with("fabric:")));
    let given: Vec<_> = results.iter().filter_map(|result| result["provider"].as_str()).collect();
    assert_eq!(given.len(), BTreeSet::from_iter(&given).len(), "{given:?}");
}

fn a_providers_trace_can_be_judged_and_replayed() {
    let sandbox = with(MESSAGE);
    sandbox.run("replay a.scenario --driver fabric:sockets --runs 1 --save kept").exits(0);
    sandbox.run("judge kept").exits(0).says(&["a.fabric:sockets.0.jsonl: allowed"]);
    sandbox.run("replay kept --driver fabric:sockets --driver reference --runs 1").exits(0);
}
