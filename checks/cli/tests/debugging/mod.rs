//! What comes with a finding, `--wrap` and `--device`. `driver.c` stands in for a faulty driver.

mod devices;
mod wrappers;

use crate::common::{Ran, Sandbox, is_ci};
use libtest_mimic::Trial;
use serde_json::Value;

const SCENARIO: &str = "opencl 1.1\nctx = clCreateContext()\nclReleaseContext(ctx)\n";
const REPLAY: &str = "replay a.scenario --driver ./libacme.so --runs 1 --patience 0.2";

/// The tests of these functions, each with the program that it needs.
macro_rules! needing {
    ($($program:literal: $test:path,)*) => {
        vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })
            .with_ignored_flag(which::which($program).is_err() && !is_ci())),*]
    };
}

pub fn trials() -> Vec<Trial> {
    let mut trials = needing![
        "cc": each_kind_of_crash_names_its_place,
        "cc": output_reaches_every_report_as_text,
        "cc": a_drivers_own_handler_is_left_alone,
        "cc": a_hang_shows_who_waits_and_counts_the_idle,
        "cc": endless_output_is_bounded,
        "cc": a_sanitizers_build_loads_and_its_report_is_kept,
        "cc": a_hunt_keeps_the_evidence,
        "cc": devices::all_are_listed_and_one_is_chosen,
        "cc": devices::a_device_that_is_not_there_is_an_error,
        "cc": wrappers::a_wrapper_keeps_its_streams_and_may_take_its_time,
        "cc": wrappers::a_wrapper_that_cannot_start_is_an_error,
        "cc": wrappers::the_driver_does_not_outlive_tenure,
        "gdb": wrappers::under_gdb_only_a_crash_is_a_crash,
        "gdb": wrappers::gdb_on_a_terminal_may_wait_and_run_again,
        "valgrind": wrappers::valgrinds_errors_count_and_its_slowness_does_not,
    ];
    trials.extend(
        crate::trials!["fabric:rxm@1.17": a_providers_crash_has_a_stack_in_either_process,],
    );
    trials
}

fn with_driver(flags: &str) -> Sandbox {
    let sandbox = Sandbox::without_drivers().file("driver.c", include_str!("driver.c"));
    let arguments = format!("-g -shared -fPIC -pthread {flags} driver.c -o libacme.so");
    Ran::from(sandbox.command("cc", &arguments).output().unwrap()).exits(0);
    sandbox.file("a.scenario", SCENARIO)
}

fn replay(sandbox: &Sandbox, fault: &str, flags: &str) -> Ran {
    let arguments = format!("{REPLAY} --json results.json {flags}");
    let output = sandbox.command(crate::common::TENURE, &arguments).env("FAULT", fault).output();
    sandbox.with_results(output.unwrap().into())
}

fn finding(ran: &Ran) -> &Value {
    &ran.json["results"][0]["findings"][0]
}

fn output(ran: &Ran) -> &str {
    ran.json["results"][0]["driver_output"].as_str().unwrap()
}

/// The names in a stack.
fn functions(stack: &Value) -> String {
    let names =
        stack.as_array().unwrap().iter().map(|frame| frame["function"].as_str().unwrap_or("?"));
    Vec::from_iter(names).join(" ")
}

fn each_kind_of_crash_names_its_place() {
    let sandbox = with_driver("");
    for (fault, how, top, site) in [
        ("segv", "SIGSEGV", "", "poke misbehave create_context"),
        ("thread", "SIGSEGV", "", "poke"),
        ("null-call", "SIGSEGV", "? ", "misbehave create_context"),
        ("abort", "SIGABRT", "abort ", "misbehave create_context"),
        ("exit", "exit status 3", "exit ", "misbehave create_context"),
    ] {
        let ran = replay(&sandbox, fault, "").exits(1);
        let found = finding(&ran);
        assert_eq!(found["seen"], format!("the process died in clCreateContext ({how})"));
        assert_eq!(functions(&found["crash_site"]), site);
        assert_eq!(found["threads"][0]["activity"], "crashed");
        assert_eq!(functions(&found["threads"][0]["stack"]), format!("{top}{site}"));
    }
}

fn output_reaches_every_report_as_text() {
    let sandbox = with_driver("");
    let ran = replay(&sandbox, "segv", "--html page.html --junit junit.xml").exits(1);
    assert_eq!(
        output(&ran),
        "context on Small, preloading nothing\n<b>about to \u{fffd} fail]]>\n"
    );
    let line = include_str!("driver.c").lines().position(|line| line.contains("*poke(")).unwrap();
    let place = format!("driver.c:{} (poke)", line + 1);
    ran.says(&[&place, "  output     context on Small", "             <b>about to \u{fffd} fail"]);
    for file in ["page.html", "junit.xml"] {
        let text = std::fs::read_to_string(sandbox.path(file)).unwrap();
        assert!(
            text.contains(&place) && text.contains("&lt;b&gt;about to \u{fffd} fail]]&gt;"),
            "{text}"
        );
    }
}

fn a_drivers_own_handler_is_left_alone() {
    let ran = replay(&with_driver(""), "handled", "").exits(0);
    assert!(ran.json["results"][0]["driver_output"].is_null() && !ran.stdout.contains("recovered"));
}

fn a_hang_shows_who_waits_and_counts_the_idle() {
    let ran = replay(&with_driver(""), "deadlock", "").exits(1);
    let threads = finding(&ran)["threads"].as_array().unwrap();
    let describe = |group: &Value| {
        let (activity, stack) = (group["activity"].as_str().unwrap(), functions(&group["stack"]));
        // The C library's frame has a name only in some builds.
        format!("{} {activity}: {}", group["count"], stack.split_once(' ').unwrap().1)
    };
    let expected =
        ["1 in a call: in_thread misbehave create_context", "1 working: take_lock", "2 idle: idle"];
    assert_eq!(Vec::from_iter(threads.iter().map(describe)), expected);
    ran.says(&["(take_lock)", "2 more threads"]);
    assert!(!ran.stdout.contains("(idle)"));
}

fn endless_output_is_bounded() {
    let ran = replay(&with_driver(""), "flood", "--deadline 0.2").exits(1);
    assert_eq!(finding(&ran)["rule"], "call.returns");
    assert!(output(&ran).starts_with("context on Small") && output(&ran).len() <= 16 << 10);
    ran.says(&["some output is left out"]);
}

fn a_sanitizers_build_loads_and_its_report_is_kept() {
    let sandbox = with_driver("-fsanitize=address");
    replay(&sandbox, "none", "").exits(0);
    for (fault, error, function) in
        [("freed", "heap-use-after-free", "use_after_free"), ("segv", "SEGV", "poke")]
    {
        let ran = replay(&sandbox, fault, "").exits(1);
        let (found, text) = (finding(&ran), output(&ran));
        assert!(found["seen"].as_str().unwrap().contains(&format!("(AddressSanitizer: {error} ")));
        assert_eq!(found["crash_site"][0]["function"], function);
        assert!(text.contains(&format!("ERROR: AddressSanitizer: {error}")), "{text}");
        assert!(text.contains("preloading nothing") && !text.contains("Shadow"), "{text}");
    }
}

fn a_hunt_keeps_the_evidence() {
    let sandbox = with_driver("").env("FAULT", "segv");
    let ran = sandbox
        .report("hunt --driver ./libacme.so --device 1 --faults 1 --seconds 60 --jobs 1")
        .exits(1);
    assert_eq!(finding(&ran)["crash_site"][0]["function"], "poke");
    assert!(output(&ran).starts_with("context on Large"));
    ran.says(&["(poke)", "context on Large", " --device 1"]);
}

fn a_providers_crash_has_a_stack_in_either_process() {
    let sites = ["", "--separate"].map(|flag| {
        let arguments =
            format!("replay provider-read-before-enable --driver fabric:rxm --runs 1 {flag}");
        finding(&Sandbox::with_drivers().report(&arguments).exits(1))["crash_site"].clone()
    });
    assert!(sites[0][0]["module"].as_str().unwrap().contains("libfabric"));
    assert_eq!(sites[0], sites[1]);
}
