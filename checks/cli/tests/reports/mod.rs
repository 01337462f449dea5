//! `--html`, `--junit`, `--expect`, `tenure report`, and colour.

mod comparison;
mod gate;
mod outputs;
mod page;

use crate::common::{Sandbox, TENURE, is_ci};
use libtest_mimic::Trial;
use serde_json::{Value, json};
use std::process::Stdio;

/// Markup for HTML, XML and Markdown, and what a terminal would obey.
const HOSTILE: &str = "<img src=x>\"'&amp;]]>|[a](b)</style>\u{1b}[2J\u{202e}";
/// What is left of it once it has been made harmless.
const DEFUSED: &str = "<img src=x>\"'&amp;]]>|[a](b)</style>\u{fffd}[2J\u{fffd}";

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials! {
        "reference": colour_follows_the_environment,
        "reference": a_closed_pipe_is_quiet_and_costs_no_file,
        "reference": a_bad_path_is_refused_before_the_work,
    };
    trials.extend(gate::trials());
    trials.extend(outputs::trials());
    trials.extend(comparison::trials());
    trials.extend(page::trials().into_iter().map(|trial| trial.with_ignored_flag(!is_ci())));
    trials
}

/// A trace in which thread 2 destroys a buffer that the application still holds. So many other
/// buffers come and go between its creation and that, and again afterwards.
fn early_destructor(name: &str, others: usize) -> String {
    let call = |function: &str, args: Value, name: Option<&str>, handle: Option<&str>| {
        let entry = json!({"thread": 1, "call": function, "args": args, "name": name});
        format!("{entry}\n{}\n", json!({"thread": 1, "return": 0, "handle": handle}))
    };
    let other = call("clCreateBuffer", json!({"context": "0x1"}), None, Some("0x3"))
        + &call("clReleaseMemObject", json!({"memory": "0x3"}), None, None);
    [
        json!({"tenure_trace": 1, "api": "opencl", "version": "3.0", "driver": name}).to_string(),
        "\n".to_owned(),
        call("clCreateContext", json!({}), None, Some("0x1")),
        call("clCreateBuffer", json!({"context": "0x1"}), Some(name), Some("0x2")),
        call("clSetMemObjectDestructorCallback", json!({"memory": "0x2", "notify": 1}), None, None),
        other.repeat(others),
        "{\"thread\":2,\"callback\":1}\n{\"thread\":2,\"callback_return\":1}\n".to_owned(),
        other.repeat(others),
        call("clReleaseMemObject", json!({"memory": "0x2"}), None, None),
        call("clReleaseContext", json!({"context": "0x1"}), None, None),
        "{\"end\":\"finished\"}\n".to_owned(),
    ]
    .concat()
}

fn with_a_fault() -> Sandbox {
    Sandbox::without_drivers().file("t.jsonl", early_destructor("buf", 0))
}

/// With one of the small programs compiled as `app`, to run on PoCL.
fn with_program(name: &str) -> Sandbox {
    let sandbox = Sandbox::with_drivers().env("OCL_ICD_VENDORS", "pocl.icd");
    let source = format!("{}/tests/programs/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let mut cc = sandbox.command("cc", "-g -DCL_TARGET_OPENCL_VERSION=300 -pthread -o app");
    assert!(cc.args([&source, "-lOpenCL"]).status().unwrap().success());
    sandbox
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

fn colour_follows_the_environment() {
    let output = |arguments, variables: &[&str]| {
        let sandbox = with_a_fault();
        let mut command = sandbox.command(TENURE, arguments);
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    for (arguments, painted) in [
        ("judge t.jsonl", "\x1b[31mviolation\x1b[0m: object.outlives-references"),
        ("check reverse-order", "\x1b[32mallowed\x1b[0m "),
        (
            "replay reverse-order --driver reference",
            "reverse-order.scenario  \x1b[32mallowed\x1b[0m\n",
        ),
        ("--help", "\x1b["),
    ] {
        assert!(output(arguments, &["CLICOLOR_FORCE"]).contains(painted), "{arguments}");
        assert!(!output(arguments, &["CLICOLOR_FORCE", "NO_COLOR"]).contains('\x1b'));
        assert!(!output(arguments, &[]).contains('\x1b'), "{arguments} colours a pipe");
    }
}

fn a_closed_pipe_is_quiet_and_costs_no_file() {
    let sandbox = with_a_fault();
    let judge = "judge t.jsonl --json r.json --html r.html";
    for (arguments, status) in [(judge, 1), ("report r.json", 0), ("explain", 0), ("--help", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(TENURE, arguments);
        let ran = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((ran.status.code(), &ran.stderr[..]), (Some(status), &b""[..]), "{arguments}");
    }
    assert!(read(&sandbox, "r.html").ends_with("</html>"));
}

fn a_bad_path_is_refused_before_the_work() {
    let sandbox = with_a_fault().file("old.json", "kept");
    for command in ["judge t.jsonl", "replay reverse-order"] {
        for flag in ["--html", "--junit", "--expect"] {
            let ran = sandbox.run(&format!("{command} --json old.json {flag} gone/file")).exits(2);
            ran.complains(&["gone/file"]);
            assert_eq!((&*ran.stdout, &*read(&sandbox, "old.json")), ("", "kept"));
        }
    }
}
