//! What a run must not pass in silence, and what it must not fail.

use super::bench::{Bench, build, findings, marked_line, result, rules};
use crate::common::Ran;
use serde_json::Value;

super::tests![
    known_findings_hide_no_new_one,
    a_program_that_a_signal_ends_is_inconclusive,
    a_worker_that_a_signal_ends_is_named,
    a_call_of_an_extension_is_named_with_the_checks_that_it_costs,
    the_children_of_a_program_with_its_own_layer_are_judged,
    what_is_kept_until_exit_is_a_warning_unless_one_site_made_many,
    a_daemon_is_judged,
    a_child_without_the_variable_is_named,
    leaks_beside_a_running_callback_are_warnings,
    leaks_that_are_not_reported_are_named,
    a_jump_out_of_a_callback_is_inconclusive,
    a_second_call_of_a_callback_is_caught_however_late,
];

fn unchecked(ran: &Ran) -> Vec<&str> {
    let all = result(ran)["unchecked"].as_array().unwrap().iter();
    all.filter_map(|entry| entry["what"].as_str()).collect()
}

fn failing(ran: &Ran) -> Vec<&Value> {
    findings(ran).iter().filter(|finding| finding["warning"] == false).collect()
}

fn known_findings_hide_no_new_one() {
    // Without debug information, each call of a macro is a site of its own.
    let (bench, program) = (Bench::on("pocl"), build("many-sites", &["-g0"]));
    let ran = bench.run(&program).exits(1);
    assert_eq!(findings(&ran).len(), 150);
    assert_eq!(ran.stderr.matches("misuse: leak.reference").count(), 100);
    ran.complains(&["not shown: 50 more findings of leak.reference"]);

    std::fs::rename(bench.path("results.json"), bench.path("known.json")).unwrap();
    let site =
        |finding: &Value| format!("leak.* *+{:#x}\n", finding["at"][0]["offset"].as_u64().unwrap());
    std::fs::write(bench.path("known"), String::from_iter(findings(&ran).iter().map(site)))
        .unwrap();
    for flags in ["--expect known.json", "--suppressions known"] {
        bench.run(&format!("{flags} {program}")).exits(0);
        bench.run(&format!("{flags} {program} more")).exits(1).complains(&["user-event#1"]);
    }
}

fn a_program_that_a_signal_ends_is_inconclusive() {
    let (bench, program) = (Bench::on("pocl"), build("endings", &[]));
    for ending in ["term", "abort", "kill", "crash"] {
        for command in [format!("{program} {ending}"), format!("sh -c '{program} {ending}; exit'")]
        {
            let ran = bench.run_and_judge(&format!("--junit junit.xml {command}")).exits(3);
            assert!(result(&ran)["reason"].as_str().unwrap().contains("SIG"), "{}", ran.stderr);
            assert!(std::fs::read_to_string(bench.path("junit.xml")).unwrap().contains("<error"));
        }
    }
}

fn a_worker_that_a_signal_ends_is_named() {
    let script = format!("{} term; true", build("endings", &[]));
    let ran = Bench::on("pocl").run_and_judge(&format!("sh -c '{script}'")).exits(0);
    ran.complains(&["unchecked: the rest of", "SIGTERM"]);
}

fn a_call_of_an_extension_is_named_with_the_checks_that_it_costs() {
    let ran = Bench::with_fault("none").run_and_judge(&build("ordinary", &[])).exits(0);
    for what in ["svm.free-after-commands", "memory object handles"] {
        assert!(unchecked(&ran).contains(&what), "{}", ran.stderr);
    }
    ran.complains(&["unchecked: ", "the program calls clCreateBufferTENURE"]);
}

fn the_children_of_a_program_with_its_own_layer_are_judged() {
    let ran = Bench::with_fault("none").run(&build("app-leak-in-a-child", &[])).exits(1);
    assert_eq!(findings(&ran)[0]["process"], 2);
}

fn what_is_kept_until_exit_is_a_warning_unless_one_site_made_many() {
    let (bench, program) = (Bench::on("pocl"), build("keeps", &[]));
    for ending in ["exit", "exec"] {
        let ran = bench.run_and_judge(&format!("{program} {ending} 99")).exits(0);
        assert_eq!((rules(&ran), failing(&ran)), (vec!["leak.reference"; 3], vec![]));
        assert_eq!(result(&ran)["verdict"], "allowed");
        ran.complains(&["warning: leak.reference", "never released"]);
    }
    let ran = bench.run_and_judge(&format!("{program} exit 100")).exits(1);
    assert_eq!(Vec::from_iter(failing(&ran).iter().map(|finding| &finding["count"])), [100]);
    assert_eq!(
        failing(&bench.run_and_judge(&format!("--leaks {program} exit 1")).exits(1)).len(),
        3
    );
    bench.run(&format!("--strict {program} exit 1")).exits(1);
    // Each process is counted by itself.
    bench.run(&format!("sh -c '{program} exit 60; {program} exit 60'")).exits(0);
}

fn a_child_without_the_variable_is_named() {
    let (lingers, other) = (build("drv-callback-never-comes", &[]), build("endings", &[]));
    let script = format!("env -u OPENCL_LAYERS {lingers}; {other} 5");
    let ran = Bench::on("pocl").run(&format!("sh -c '{script}'")).exits(5);
    ran.complains(&["unchecked: any calls of drv-callback", "without Tenure's entry"]);
}

fn a_daemon_is_judged() {
    let ran = Bench::on("pocl").run(&format!("{} daemon 1", build("keeps", &[]))).exits(1);
    let lines = Vec::from_iter(failing(&ran).iter().map(|finding| &finding["line"]));
    assert_eq!(lines, [marked_line("keeps", "DAEMON").unwrap()], "{}", ran.stderr);
}

fn leaks_beside_a_running_callback_are_warnings() {
    let ran = Bench::on("pocl").run(&format!("{} callback 1", build("keeps", &[]))).exits(0);
    ran.complains(&["warning: leak.reference (application), buffer#1", "a callback was running"]);
}

fn leaks_that_are_not_reported_are_named() {
    let ran = Bench::on("pocl").run(&format!("{} 5", build("endings", &[]))).exits(5);
    assert_eq!(unchecked(&ran), ["leaks"]);
}

fn a_jump_out_of_a_callback_is_inconclusive() {
    let ran = Bench::on("pocl").run(&build("callback-jumps", &[])).exits(3);
    assert_eq!(rules(&ran), [""; 0]);
    ran.complains(&["by a jump"]);
}

fn a_second_call_of_a_callback_is_caught_however_late() {
    let ran = Bench::with_fault("again").run(&build("many-callbacks", &[])).exits(1);
    assert_eq!(rules(&ran), ["callback.once"]);
    assert_eq!(ran.stdout.matches("the first").count(), 2);
}

pub mod on_rusticl {
    use super::*;

    crate::run::tests![
        a_free_where_there_is_no_svm_does_nothing,
        a_thread_of_the_drivers_will_set_no_event
    ];

    fn a_free_where_there_is_no_svm_does_nothing() {
        let program = build("svm-free-without-svm", &[]);
        assert_eq!(rules(&Bench::on("rusticl").run_and_judge(&program).exits(0)), [""; 0]);
    }

    /// rusticl's own thread waits for a user event in a timed sleep.
    fn a_thread_of_the_drivers_will_set_no_event() {
        let program = format!("{} never", build("hang-until-later", &[]));
        let ran = Bench::on("rusticl").run_into_hang(&program, |ran| !rules(ran).is_empty());
        assert_eq!(rules(&ran), ["user-event.never-set"]);
    }
}
