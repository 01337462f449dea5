//! A program behaves under the layer as it does without.

use super::bench::{Bench, build, result, rules};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

super::tests![
    other_layers_stay_and_their_extensions_handles_are_not_invalid,
    the_exit_status_is_the_programs,
    ignored_signals_stay_ignored,
    a_signal_for_tenure_goes_to_the_program,
    killing_tenure_kills_the_program,
    a_wild_pointer_that_the_driver_never_follows_is_not_followed,
    a_new_loader_with_a_table_of_any_length_is_served,
    more_processes_than_rings_can_follow_one_another,
    one_run_can_watch_another,
];

fn other_layers_stay_and_their_extensions_handles_are_not_invalid() {
    let ran = Bench::with_fault("none").run_and_judge(&build("ordinary", &[])).exits(0);
    ran.says(&["the other layer was called"]);
}

fn the_exit_status_is_the_programs() {
    Bench::on("pocl").run(&format!("{} 9", build("endings", &[]))).exits(9);
}

fn ignored_signals_stay_ignored() {
    let (bench, program) = (Bench::on("pocl"), build("clean-refused-arguments", &[]));
    let shell = "sh -c 'trap \"\" PIPE INT; exec \"$@\"' sh";
    let bare = bench.output(&format!("{shell} {program}"));
    assert_eq!(bench.output(&format!("{shell} tenure run {program}")), bare);
}

fn a_signal_for_tenure_goes_to_the_program() {
    let (bench, program) = (Bench::on("pocl"), build("endings", &[]));
    let script =
        format!("{program} 1; trap \"exit 21\" TERM; echo ready; while sleep 0.05; do :; done");
    let mut command = bench.command(&format!("tenure run sh -c '{script}'"));
    let mut tenure = command.stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(tenure.stdout.take().unwrap()).lines().next();
    bench.output(&format!("sh -c 'kill -TERM {}'", tenure.id()));
    assert_eq!(tenure.wait().unwrap().code(), Some(21));
}

fn killing_tenure_kills_the_program() {
    let bench = Bench::with_fault("hang");
    let mut command = bench.command(&format!("tenure run {}", build("ordinary", &[])));
    let mut tenure = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tenure.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "the other layer was called"));
    tenure.kill().unwrap();
    tenure.wait().unwrap();
    assert_eq!(lines.next(), None);
}

fn a_wild_pointer_that_the_driver_never_follows_is_not_followed() {
    let ran = Bench::on("pocl").run(&format!("{} wild-list", build("endings", &[])));
    ran.exits(1).says(&["-> -36"]);
}

fn a_new_loader_with_a_table_of_any_length_is_served() {
    for (offered, served) in [(8, 8), (149, 149), (200, 150)] {
        let ran = Bench::without_driver().run(&format!("{} {offered}", build("new-loader", &[])));
        assert_eq!(rules(&ran), ["handle.double-release"], "{}", ran.stderr);
        ran.says(&[&format!("slots: {served}")]);
    }
}

fn more_processes_than_rings_can_follow_one_another() {
    let script = format!("for i in $(seq 300); do {} 8; done", build("new-loader", &[]));
    let ran = Bench::without_driver().run(&format!("sh -c '{script}'"));
    assert_eq!(result(&ran)["findings"][0]["count"], 300, "{}", ran.stderr);
    assert!(result(&ran)["reason"].is_null());
}

fn one_run_can_watch_another() {
    let program = build("app-leak-intermediate-event", &[]);
    let ran = Bench::on("pocl").run(&format!("tenure run {program}")).exits(1);
    assert_eq!(ran.stderr.matches("misuse: leak.reference").count(), 2, "{}", ran.stderr);
}

pub fn a_real_program_is_undisturbed(tool: &str, arguments: &str) {
    // These depend on the moment: a time, and what PoCL derives from the free memory.
    let steady = |output: &str| {
        let varies = |line: &&str| line.contains("latency") || line.contains("iB)");
        output.lines().filter(|line| !varies(line)).collect::<Vec<_>>().join("\n")
    };
    let (bench, line) = (Bench::on("pocl"), format!("{tool} {arguments}"));
    let bare = bench.output(&line);
    let ran = bench.run(&format!("--error-exitcode 0 -- {line}"));
    // clinfo asks for a context of GPUs, and PoCL returns one together with the error.
    let known = |rule: &&str| tool == "clinfo" && *rule == "creation.all-or-nothing";
    assert!(rules(&ran).iter().all(known) && result(&ran)["reason"].is_null(), "{}", ran.stderr);
    assert_eq!(ran.status, bare.status.code());
    assert_eq!(steady(&ran.stdout), steady(&String::from_utf8_lossy(&bare.stdout)));
    ran.says(&["Portable Computing Language"]);
}

/// Of Debian's drivers, only Oclgrind reports errors this way.
pub fn an_error_callback_gets_its_arguments() {
    let (bench, program) = (Bench::on("oclgrind"), build("error-callback", &[]));
    let ran = bench.run_and_judge(&program).exits(0);
    assert_eq!(ran.stdout, String::from_utf8_lossy(&bench.output(&program).stdout));
    assert_eq!((ran.stdout.matches("told").count(), rules(&ran)), (2, vec![]));
}
