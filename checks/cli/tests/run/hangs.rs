//! A hang gives the stack of each thread.

use super::bench::{Bench, SOURCES, build, marked_line, result};
use super::sites::{line_with, place, python_bench};
use crate::common::Ran;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

super::tests![
    a_hang_in_a_callback_names_its_function_registration_and_call,
    ctrl_c_gives_the_stacks_of_a_hang_at_exit,
];

const PROGRAM: &str = "hangs-anywhere";
const IDLE: &[&str] = &["DOZE", "IDLE"];

fn waits(ran: &Ran) -> &[Value] {
    result(ran)["waits"].as_array().map_or(&[], Vec::as_slice)
}

/// The places in one of a wait's lists that lie in `file`.
fn places(list: &Value, file: &str) -> Vec<String> {
    let all = list.as_array().unwrap().iter().map(place);
    all.filter(|place| place.starts_with(file)).collect()
}

/// The program's own lines in each thread's stack.
fn stacks(ran: &Ran, file: &str) -> Vec<Vec<String>> {
    waits(ran).iter().map(|wait| places(&wait["stack"], file)).collect()
}

fn lines(marks: &[&str]) -> Vec<String> {
    let line = |mark: &&str| format!("{PROGRAM}.c:{}", marked_line(PROGRAM, mark).unwrap());
    marks.iter().map(line).collect()
}

fn is_in_callback(ran: &Ran) -> bool {
    waits(ran).first().is_some_and(|wait| wait["callback"].is_object())
}

fn a_hang_in_a_callback_names_its_function_registration_and_call() {
    let (bench, program) = (Bench::on("pocl"), build(PROGRAM, &[]));
    let ran = bench.run_into_hang(&format!("{program} callback"), is_in_callback).exits(3);
    // The driver's own threads are not among them.
    let expected = [&["STUCK", "RELEASE"], IDLE, IDLE, IDLE, &["SPIN"]];
    assert_eq!(stacks(&ran, PROGRAM), expected.map(lines), "{}", ran.stderr);
    assert_eq!(waits(&ran)[0]["callback"]["function"], "on_free");
    assert_eq!(places(&waits(&ran)[0]["related"], PROGRAM), lines(&["REGISTRATION", "RELEASE"]));
    let said = ["(on_free), which runs in clReleaseMemObject", "thread 2 and 2 more like it"];
    ran.complains(&said);

    bench.output("tenure judge --html page.html trace.jsonl");
    let page = std::fs::read_to_string(bench.path("page.html")).unwrap();
    assert!(said.iter().all(|text| page.contains(text)) && page.contains(&lines(&["SPIN"])[0]));
}

/// The signal goes to the whole group, as a terminal's does, so the program dies at once.
fn ctrl_c_gives_the_stacks_of_a_hang_at_exit() {
    let (bench, program) = (Bench::on("pocl"), build(PROGRAM, &[]));
    let interrupt_after = |seconds| {
        // A shell has its background jobs ignore the signal.
        let line =
            format!("env --default-signal=INT tenure run --json results.json {program} exit");
        let mut command = bench.command(&line);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut tenure = command.spawn().unwrap();
        let mut said = BufReader::new(tenure.stdout.take().unwrap()).lines();
        assert!(said.any(|line| line.unwrap() == "hanging"));
        std::thread::sleep(Duration::from_secs(seconds));
        bench.output(&format!("sh -c 'kill -INT -{}'", tenure.id()));
        bench.collect(tenure.wait_with_output().unwrap())
    };
    let expected = [&["HANDLER", "EXIT"], IDLE, IDLE, IDLE].map(lines);
    // A loaded machine may need longer to look.
    let ran = [1, 5].into_iter().map(interrupt_after).find(|ran| stacks(ran, PROGRAM) == expected);
    let ran = ran.unwrap_or_else(|| interrupt_after(20));
    assert_eq!(stacks(&ran, PROGRAM), expected, "{}", ran.stderr);
    ran.complains(&["(exit)", "sleeps outside the API"]);
}

pub mod with_python {
    use super::*;

    crate::run::tests![a_python_hang_gives_each_threads_lines];

    fn a_python_hang_gives_each_threads_lines() {
        let program = format!("python3 {SOURCES}/script.py hang");
        let ran = python_bench().run_into_hang(&program, is_in_callback).exits(3);
        let line = |mark| format!("script.py:{}", line_with("script.py", mark));
        let [main, other] = &stacks(&ran, "script.py")[..] else { panic!("{}", ran.stderr) };
        assert_eq!(main[..2], [line("STUCK"), line("RELEASE")]);
        assert_eq!(other[..], [line("BYSTANDER")]);
        assert_eq!(waits(&ran)[0]["callback"]["function"], "on_free");
        let related = places(&waits(&ran)[0]["related"], "script.py");
        assert_eq!(related, [line("REGISTRATION"), line("RELEASE")]);
    }
}
