//! Crashes, hangs and leaks: who is blamed, and what the report says.

use super::bench::{Bench, build, findings, marked_line, result, rules};
use crate::common::Ran;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

super::tests![
    a_crash_in_a_call_is_the_drivers_with_a_caution,
    a_crash_on_another_thread_is_not_laid_on_a_call,
    a_hang_in_a_call_is_the_drivers,
    a_busy_driver_does_not_hang,
    a_callback_that_comes_twice_is_the_drivers,
    an_error_callback_after_a_destructor_is_the_drivers,
    a_timeout_explains_each_thread,
    a_thread_that_has_made_no_call_may_yet_end_a_wait,
    a_wait_that_needs_a_flush_is_the_programs,
    an_interrupt_explains_the_call_in_progress,
    leaks_are_reported_after_status_zero_or_on_request,
    stacks_go_beyond_the_site,
    without_debug_information_a_site_is_a_module_and_an_offset,
    a_suppression_silences_only_its_rule_and_site,
];

fn waits(ran: &Ran) -> Vec<&str> {
    let waits = result(ran)["waits"].as_array().into_iter().flatten();
    waits.filter_map(|wait| wait["call"].as_str()).collect()
}

fn a_crash_in_a_call_is_the_drivers_with_a_caution() {
    let ran = Bench::with_fault("crash").run_and_judge(&build("ordinary", &[])).exits(1);
    assert_eq!(rules(&ran), ["call.does-not-crash"]);
    assert_eq!(findings(&ran)[0]["line"], marked_line("ordinary", "FAULT").unwrap());
    ran.complains(&["(driver)", "clFlush", "caution", "SIGABRT"]);
}

fn a_crash_on_another_thread_is_not_laid_on_a_call() {
    let ran =
        Bench::with_fault("hang").run(&format!("{} crash-beside-a-call", build("endings", &[])));
    assert_eq!((ran.status, rules(&ran)), (Some(3), vec![]), "{}", ran.stderr);
}

fn a_hang_in_a_call_is_the_drivers() {
    let has_hung = |ran: &Ran| !rules(ran).is_empty();
    let ran = Bench::with_fault("hang").run_into_hang(&build("ordinary", &[]), has_hung).exits(1);
    assert_eq!((rules(&ran), waits(&ran)), (vec!["call.returns"], vec!["clFlush"]));
    ran.complains(&["rests on", "caution"]);
}

fn a_busy_driver_does_not_hang() {
    let is_in_call = |ran: &Ran| !waits(ran).is_empty();
    let ran = Bench::with_fault("busy").run_into_hang(&build("ordinary", &[]), is_in_call).exits(3);
    assert_eq!((rules(&ran), waits(&ran)), (vec![], vec!["clFlush"]));
}

fn an_error_callback_after_a_destructor_is_the_drivers() {
    let (bench, program) = (Bench::with_fault("late-error"), build("error-and-destructor", &[]));
    let ran = bench.run_and_judge(&format!("{program} 1")).exits(1);
    assert_eq!(rules(&ran), ["context.no-error-after-destructor"]);
    ran.says(&["in time, with data\ndestroyed\ntoo late, with data\n"]);

    let ran = bench.run(&format!("{program} 258")).exits(1);
    assert_eq!(ran.stdout.matches("too late, with data").count(), 258);
    assert_eq!(findings(&ran)[0]["count"], 256);
    ran.complains(&["unchecked: context.no-error-after-destructor", "more than 256 contexts"]);
}

fn a_callback_that_comes_twice_is_the_drivers() {
    let ran = Bench::with_fault("twice").run_and_judge(&build("ordinary", &[])).exits(1);
    assert_eq!(rules(&ran), ["callback.once"]);
    ran.says(&["destroyed\ndestroyed\n"]);
}

fn a_timeout_explains_each_thread() {
    let has_hung = |ran: &Ran| waits(ran).len() == 2 && !rules(ran).is_empty();
    let program = build("hang-on-user-event", &[]);
    let ran = Bench::on("pocl").run_into_hang(&program, has_hung).exits(1);
    assert_eq!(rules(&ran), ["user-event.never-set"]);
    assert_eq!(waits(&ran), ["clWaitForEvents", "clFinish"]);
    ran.complains(&["waiting: thread 1", "waiting: thread 2", "event#1", "hang-on-user-event.c:"]);
}

fn a_thread_that_has_made_no_call_may_yet_end_a_wait() {
    for delay in ["computes", "sleeps", "polls", "waits"] {
        let program = format!("{} {delay}", build("hang-until-later", &[]));
        let ran = Bench::on("pocl").run_into_hang(&program, |ran| !waits(ran).is_empty());
        assert_eq!(rules(&ran.exits(3)), [""; 0]);
    }
}

fn a_wait_that_needs_a_flush_is_the_programs() {
    let program = build("hang-without-flush", &[]);
    let ran = Bench::with_fault("lazy").run_into_hang(&program, |ran| !rules(ran).is_empty());
    assert_eq!(rules(&ran.exits(1)), ["flush.missing"]);
}

fn an_interrupt_explains_the_call_in_progress() {
    // The second program ignores the signal, as Python in effect does while it is in a call.
    for prelude in ["", "trap \"\" INT;"] {
        let (bench, program) = (Bench::with_fault("hang"), build("ordinary", &[]));
        let line = format!("tenure run --json results.json sh -c '{prelude} exec {program}'");
        let mut command = bench.command(&line);
        let mut tenure = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(tenure.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "the other layer was called"));
        bench.output(&format!("sh -c 'kill -INT {}'", tenure.id()));

        let ran = bench.collect(tenure.wait_with_output().unwrap());
        assert_eq!(waits(&ran), ["clFlush"], "{}", ran.stderr);
        ran.complains(&["the program was interrupted"]);
    }
}

fn leaks_are_reported_after_status_zero_or_on_request() {
    let (bench, program) = (Bench::on("pocl"), build("endings", &[]));
    for (flags, ending, status, leaks) in [
        ("", "0", 1, 1),
        ("--error-exitcode 42", "_exit", 42, 1),
        ("", "5", 5, 0),
        ("", "exec", 7, 0),
        ("--leaks", "kill", 1, 1),
        ("--leaks=never", "0", 0, 0),
    ] {
        let ran = bench.run_and_judge(&format!("{flags} {program} {ending}")).exits(status);
        assert_eq!(rules(&ran), vec!["leak.reference"; leaks], "{flags} {ending}");
    }
}

fn stacks_go_beyond_the_site() {
    let ran = Bench::on("pocl").run(&format!("--stacks {}", build("app-leak-in-a-loop", &[])));
    let [finding] = findings(&ran) else { panic!("{}", ran.stderr) };
    let frames = finding["created"].as_array().unwrap();
    let functions: Vec<_> = frames.iter().map(|frame| &frame["function"]).take(3).collect();
    assert_eq!(functions, ["new_buffer", "forget_a_buffer", "main"]);
    assert!(frames.len() > 3 && finding["count"] == 300, "{}", ran.stderr);
}

fn without_debug_information_a_site_is_a_module_and_an_offset() {
    let (bench, name) = (Bench::on("pocl"), "app-use-after-release");
    let ran = bench.run(&build(name, &["-s"])).exits(1);
    let offset = findings(&ran)[0]["at"][0]["offset"].as_u64().unwrap();
    ran.complains(&[&format!("{name}-s+{offset:#x}"), "buffer#1"]);

    let located = bench.output(&format!("addr2line -e {} {offset:#x}", build(name, &[])));
    let expected = format!("{name}.c:{}", marked_line(name, "FAULT").unwrap());
    assert!(String::from_utf8_lossy(&located.stdout).contains(&expected), "{located:?}");
}

fn a_suppression_silences_only_its_rule_and_site() {
    let (bench, name) = (Bench::on("pocl"), "app-leak-intermediate-event");
    let line = marked_line(name, "FAULT").unwrap();
    let near_misses = format!("leak.svm *\nleak.reference {name}.c:{}\n", line + 1);
    let hit = format!("\u{feff}# Known.\r\nleak.reference {name}.c:{line}");
    let bare_returns = hit.replace("\r\n", "\r");
    for (text, status, suppressed) in [(near_misses, 1, 0), (hit, 0, 1), (bare_returns, 0, 1)] {
        std::fs::write(bench.path("known"), text).unwrap();
        let ran = bench.run(&format!("--suppressions known {}", build(name, &[]))).exits(status);
        assert_eq!(result(&ran)["suppressed"], suppressed);
    }
}
